"""FSC-147 (Ranjan et al., CVPR 2021): a dot on every object of one class, and boxes around a few."""

import json
from pathlib import Path

import numpy as np

from crowdkit.datasets.faults import images_at_hand, parsing, read_each
from crowdkit.datasets.layout import find_folder, images_in, missing_dataset
from crowdkit.io.tables import read_lines
from crowdkit.structures import Record, Splits

PUBLISHED_SIZES = {"train": 3659, "val": 1286, "test": 1190}
SUBSETS = ("val_coco", "test_coco")  # the images of classes that COCO detectors know
IMAGES = "images_384_VarV2"
LABELS = "annotation_FSC147_384.json"
SPLITS = "Train_Test_Val_FSC_147.json"
CLASSES = "ImageClasses_FSC147.txt"


def read_fsc147(root: str | Path) -> Splits:
    root = Path(root)
    images = {path.name: path for path in images_in(find_folder(root, IMAGES))}
    if not (images and all((root / name).is_file() for name in (LABELS, SPLITS, CLASSES))):
        raise missing_dataset(
            "FSC-147",
            root,
            layout=f"{IMAGES}/, {LABELS}, {SPLITS} and {CLASSES}",
            source="https://github.com/cvlab-stonybrook/LearningToCountEverything",
        )
    with parsing(root / SPLITS, "FSC-147's splits"):
        lists = json.loads((root / SPLITS).read_bytes())
        listed = [images_at_hand(lists[split], images, root / SPLITS) for split in PUBLISHED_SIZES]
    with parsing(root / CLASSES, "lines of an image and its class"):
        classes = dict(line.strip().split(maxsplit=1) for line in read_lines(root / CLASSES) if line.strip())
    with parsing(root / LABELS, "FSC-147's labels"):
        labels = json.loads((root / LABELS).read_bytes())

    def record(image: Path) -> Record:
        with parsing(root / CLASSES, "FSC-147's classes"):
            category = classes[image.name]
        with parsing(root / LABELS, f"the labels of {image.name}"):
            points = np.array(labels[image.name]["points"], np.float32).reshape(-1, 2)
            corners = np.array(labels[image.name]["box_examples_coordinates"], np.float32).reshape(-1, 4, 2)
        return Record(image, points, np.hstack([corners.min(axis=1), corners.max(axis=1)]), category)

    train, val, test = (read_each(record, paths) for paths in listed)
    subsets = {name: frozenset(lists[name]) for name in SUBSETS if lists.get(name)}
    return Splits(train=train, val=val, test=test, published_sizes=PUBLISHED_SIZES, subsets=subsets)
