"""Import an official P2PNet, Generalized Loss or strong-baseline checkpoint, without running code from it."""

import argparse
from pathlib import Path

from crowdkit.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, metavar="THEIR_CHECKPOINT", help="a .pth or .tar file")
    parser.add_argument("--out", type=Path, metavar="FILE", required=True, help="such as p2pnet.safetensors")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")
    parser.add_argument(
        "--last-stride",
        type=int,
        choices=(1, 2),
        help="of a strong baseline, which does not store it (default: 1)",
    )


def run(args: argparse.Namespace) -> int:
    from crowdkit.io.files import check_replaceable

    if args.out.is_dir():
        raise InputError(f"{args.out} is a folder. Name a file, such as {args.out / 'weights.safetensors'}.")
    if args.out.exists() and args.out.samefile(args.checkpoint):
        raise InputError(f"{args.out} is the checkpoint itself. Choose another --out.")
    check_replaceable(args.out, args.overwrite)

    from crowdkit.pipelines.convert import convert_checkpoint

    weights = convert_checkpoint(args.checkpoint, last_stride=args.last_stride)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    weights.save(args.out)
    origin = weights.training["converted_from"]
    print(f"Wrote {args.out}: {origin['project']}, with the backbone {weights.network['backbone']}.")
    print(f"Assumed, as the checkpoint does not say: {origin['assumed']}.")
    return 0
