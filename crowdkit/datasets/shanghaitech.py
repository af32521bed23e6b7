"""ShanghaiTech, Parts A and B (Zhang et al., CVPR 2016)."""

from pathlib import Path

from crowdkit.datasets.head_labels import labelled_records
from crowdkit.datasets.layout import find_folder, images_in, missing_dataset
from crowdkit.errors import InputError
from crowdkit.structures import Record, Splits

PUBLISHED_SIZES = {"A": {"train": 300, "test": 182}, "B": {"train": 400, "test": 316}}


def read_shanghaitech(root: str | Path, part: str) -> Splits:
    """`root` is the dataset's folder, or the part's own."""
    if part not in PUBLISHED_SIZES:
        raise InputError(f"ShanghaiTech has parts A and B, not {part!r}.")
    root = Path(root)
    train, test = (find_folder(part_folder(root, part), f"{split}_data") for split in ("train", "test"))
    splits = Splits(
        train=_read_split(train, labelled=True),
        test=_read_split(test, labelled=_label_folder(test) is not None),
        published_sizes=PUBLISHED_SIZES[part],
    )
    if not splits.train and not splits.test:
        raise missing_dataset(
            f"ShanghaiTech Part {part}",
            root,
            layout=f"part_{part}/{{train,test}}_data/ with images/IMG_1.jpg and ground-truth/GT_IMG_1.mat",
            source="https://github.com/desenzhou/ShanghaiTechDataset",
        )
    return splits


def part_folder(root: Path, part: str) -> Path | None:
    spellings = (f"part_{part}", f"part_{part}_final")
    is_the_part = root.absolute().name.lower() in map(str.lower, spellings)
    return root if is_the_part else find_folder(root, *spellings)


def _label_folder(split: Path | None) -> Path | None:
    return find_folder(split, "ground-truth", "ground_truth")


def _read_split(split: Path | None, *, labelled: bool) -> list[Record]:
    if split is None or not labelled:
        return []
    labels = _label_folder(split) or split / "ground-truth"
    images = images_in(find_folder(split, "images"))
    return labelled_records(images, lambda image: labels / f"GT_{image.stem}.mat")
