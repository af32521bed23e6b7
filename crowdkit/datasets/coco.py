"""COCO 2017 (Lin et al., ECCV 2014) for one-shot counting, in the four folds of Michaelis et al."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from crowdkit.datasets.faults import images_at_hand, parsing
from crowdkit.datasets.labels.coco import load_without_outlines
from crowdkit.datasets.layout import find_folder, images_in, missing_dataset
from crowdkit.errors import InputError, check_positive
from crowdkit.structures import Record, Splits

FOLDS = 4
CLASSES = 80
MIN_BOX_SIDE = 2  # of an exemplar, in pixels
SOURCES = {"train": ("train2017", 118_287), "test": ("val2017", 5_000)}  # folder, and images published


def read_coco(root: str | Path, fold: int, min_count: int = 1) -> Splits:
    """A record per image and class, with a point at the centre of each instance's box.

    Fold k tests on every fourth class in order of id, from the kth on, in val2017. It trains on the other
    classes in train2017. A pair is left out if it has a crowd region, fewer than `min_count` instances or no
    box that could be an exemplar.
    """
    if fold not in range(FOLDS):
        raise InputError(f"COCO has folds 0 to {FOLDS - 1}, not {fold!r}. Try data.fold=0.")
    check_positive(min_count=min_count)
    root = Path(root)
    records: dict[str, list[Record]] = {"train": [], "test": []}
    incomplete = {}  # a whole folder gives no size to compare with, as records are pairs and not images
    for split, (name, published) in SOURCES.items():
        images = images_in(find_folder(root, name) or find_folder(find_folder(root, "images"), name))
        labels = root / "annotations" / f"instances_{name}.json"
        if images:
            with parsing(labels, "COCO's instances"):
                records[split] = _read_pairs(labels, images, fold, min_count, tested=split == "test")
        if len(images) != published:
            incomplete[split] = published
    if not any(records.values()):
        raise missing_dataset(
            f"COCO 2017 with {min_count} or more objects of a class in an image",
            root,
            layout="train2017/, val2017/ and annotations/instances_{train,val}2017.json",
            source="https://cocodataset.org/#download",
        )
    return Splits(train=records["train"], test=records["test"], published_sizes=incomplete)


def _read_pairs(labels: Path, images: list[Path], fold: int, min_count: int, *, tested: bool) -> list[Record]:
    content = load_without_outlines(labels)
    classes = sorted((category["id"], category["name"]) for category in content["categories"])
    if len(classes) != CLASSES:
        raise InputError(f"{labels} has {len(classes)} classes, not COCO's {CLASSES}. Try data=points.")
    names = dict(pair for place, pair in enumerate(classes) if (place % FOLDS == fold) == tested)
    ids = {image["file_name"]: image["id"] for image in content["images"]}
    paths = {ids[path.name]: path for path in images_at_hand(ids, {p.name: p for p in images}, labels)}

    pairs = defaultdict(list)
    for instance in sorted(content.pop("annotations"), key=lambda instance: instance["id"]):
        if instance["category_id"] in names and instance["image_id"] in paths:
            pairs[instance["image_id"], instance["category_id"]].append(instance)

    records = []
    for image, category in sorted(pairs):
        instances = pairs.pop((image, category))
        if len(instances) < min_count or any(instance.get("iscrowd") for instance in instances):
            continue
        boxes = [instance["bbox"] for instance in instances]
        if exemplars := [(x, y, x + w, y + h) for x, y, w, h in boxes if min(w, h) >= MIN_BOX_SIDE]:
            centres = np.array([(x + w / 2, y + h / 2) for x, y, w, h in boxes], np.float32)
            records.append(Record(paths[image], centres, np.array(exemplars, np.float32), names[category]))
    return records
