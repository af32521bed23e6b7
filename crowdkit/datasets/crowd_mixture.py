"""What a general crowd counter learns from: both parts of ShanghaiTech, and pictures with nobody in them."""

from pathlib import Path

import numpy as np

from crowdkit.datasets import shanghaitech
from crowdkit.datasets.splits import hold_out
from crowdkit.datasets.synthetic import toy_objects
from crowdkit.errors import InputError
from crowdkit.io.images import find_images
from crowdkit.structures import Record, Splits

SCENE_SIDE, SCENE_CLASSES = 768, 200


def read_crowd_mixture(
    root: str | Path, val_fraction: float, empty: str, scenes: int, artwork: str
) -> Splits:
    """Each part holds out the validation images that `data=sha` and `data=shb` do. Test images are Part A's.

    Args:
        empty: A folder of photos that show nobody, or "".
        scenes: How many generated scenes of objects to add to those.
        artwork: For the scenes: see `toy_objects.read_toy_objects`.
    """
    a, b = (hold_out(shanghaitech.read_shanghaitech(root, part), val_fraction) for part in "AB")
    photos = find_images(Path(empty)) if empty else []
    if empty and not photos:
        raise InputError(f"data.reader.empty names {empty}, which holds no photos.")
    drawn = toy_objects.read_toy_objects(scenes, 0, 0, SCENE_SIDE, SCENE_CLASSES, artwork).train
    paths = dict.fromkeys([*photos, *(record.path for record in drawn)])
    nobody = [Record(path, np.empty((0, 2), np.float32)) for path in paths]
    return Splits(a.train + b.train + nobody, a.val + b.val, a.test)
