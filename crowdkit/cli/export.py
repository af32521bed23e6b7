"""Write a crowd counter or a re-identification model as one ONNX file, checked against PyTorch."""

import argparse
from pathlib import Path

from crowdkit.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("weights", metavar="WEIGHTS", help="a weights file, a run's folder, or crowd")
    parser.add_argument("--out", type=Path, metavar="FILE.onnx", required=True)
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")


def run(args: argparse.Namespace) -> int:
    from crowdkit.io.files import check_replaceable

    if args.out.suffix.lower() != ".onnx" or args.out.is_dir():
        raise InputError(f"--out must be a file that ends in .onnx, such as model.onnx, not {args.out}.")
    if args.out.exists() and Path(args.weights).exists() and args.out.samefile(args.weights):
        raise InputError(f"{args.out} is the weights file itself. Choose another --out.")
    check_replaceable(args.out, args.overwrite)

    from crowdkit.core.export.writing import export_onnx
    from crowdkit.core.weights import Weights

    weights = Weights.open(args.weights)
    differences = export_onnx(weights, args.out)
    listed = ", ".join(f"{name} {difference:.1g}" for name, difference in differences.items())
    print(f"Wrote {args.out} ({args.out.stat().st_size / 1e6:.1f} MB).")
    print(f"Largest differences from PyTorch: {listed}.")
    if weights.prediction.get("search_scales"):
        print("The file works at one scale, without crowdkit's search over scales: shrink close-ups first.")
    return 0
