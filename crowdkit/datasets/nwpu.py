"""NWPU-Crowd (Wang et al., TPAMI 2020). Its test labels are withheld."""

import re
from pathlib import Path

from crowdkit.datasets.faults import images_at_hand
from crowdkit.datasets.head_labels import labelled_records
from crowdkit.datasets.layout import find_folder, images_in, missing_dataset
from crowdkit.errors import InputError
from crowdkit.structures import Record, Splits

PUBLISHED_SIZES = {"train": 3109, "val": 500, "test": 1500}
IMAGE_FOLDERS = ["images", *(f"images_part{part}" for part in range(1, 6))]


def read_nwpu(root: str | Path) -> Splits:
    root = Path(root)
    images = {path.stem: path for name in IMAGE_FOLDERS for path in images_in(find_folder(root, name))}
    mats, jsons = find_folder(root, "mats"), find_folder(root, "jsons")
    labels, suffix = (mats, ".mat") if mats else (jsons, ".json")
    if not (images and labels and (root / "train.txt").is_file()):
        raise missing_dataset(
            "NWPU-Crowd",
            root,
            layout="images/ or images_part1/ to images_part5/; mats/ or jsons/; train.txt, val.txt, test.txt",
            source="https://gjy3035.github.io/NWPU-Crowd-Sample-Code/",
        )

    def listed(split: str) -> list[Path]:
        return images_at_hand(_read_ids(root / f"{split}.txt"), images, root / f"{split}.txt")

    train, val = (
        labelled_records(listed(split), lambda image: labels / f"{image.stem}{suffix}", on_stored_pixels=True)
        for split in ("train", "val")
    )
    test = [Record(image) for image in listed("test")]
    return Splits(train=train, val=val, test=test, published_sizes=PUBLISHED_SIZES, submission="nwpu")


def _read_ids(path: Path) -> list[str]:
    if not path.is_file():
        return []
    ids = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        if match := re.match(r"\s*(\d{4})\b", line):
            ids.append(match[1])
        elif line.strip():
            raise InputError(f"{path}, line {number}: expected a four-digit image id, not {line[:40]!r}.")
    return ids
