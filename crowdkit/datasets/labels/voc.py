"""Pascal VOC: an XML file of boxes per image, as LabelImg writes it too."""

import re
from functools import cache
from pathlib import Path

import numpy as np
from defusedxml.ElementTree import parse

from crowdkit.datasets.faults import parsing, read_each
from crowdkit.datasets.labels.shapes import ImageLabels, label_name, stated_size
from crowdkit.datasets.labels.subsets import listed_splits

SUFFIXES = (".xml",)


def recognises(content: bytes) -> bool:
    return bool(re.search(rb"<annotation[\s>]", content)) and b"<annotations" not in content


def read_all(paths: list[Path]) -> list[ImageLabels]:
    splits_in = cache(lambda dataset: listed_splits(dataset / "ImageSets" / "Main"))
    return read_each(lambda path: _read(path, splits_in(path.parent.parent).get(path.stem, "")), paths)


def _read(path: Path, split: str) -> ImageLabels:
    with parsing(path, "Pascal VOC XML"):
        annotation = parse(path).getroot()
        size = stated_size(annotation.findtext("size/width"), annotation.findtext("size/height"))
        labels = ImageLabels.named_after(path, annotation.findtext("filename", "").strip())
        labels.size, labels.subset = size, split
        for instance in annotation.findall("object"):
            label = label_name(instance.findtext("name"))
            if (box := instance.find("bndbox")) is None:
                labels.add_outline(label)
            else:
                sides = {side.tag: side.text for side in box}
                corners = [(sides["xmin"], sides["ymin"]), (sides["xmax"], sides["ymax"])]
                labels.add_box(label, np.array(corners, float))
    return labels
