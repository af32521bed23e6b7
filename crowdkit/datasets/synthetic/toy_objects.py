"""Generated scenes of many classes of objects. No class appears in two splits."""

import hashlib
import json
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import trange

from crowdkit.datasets.synthetic import scenes
from crowdkit.datasets.synthetic.scenes.classes import ObjectClass
from crowdkit.datasets.synthetic.scenes.scene import draw_scene
from crowdkit.errors import InputError
from crowdkit.io.files import cache_folder, replacing
from crowdkit.io.images import find_images
from crowdkit.structures import Record, Splits

SPLITS = ("train", "val", "test")
FEWEST_CLASSES = 60  # a tenth goes to each of val and test, and a scene draws on six
BOXES_KEPT = 6


def read_toy_objects(train: int, val: int, test: int, side: int, classes: int, artwork: str = "") -> Splits:
    """Draw the scenes that the cache lacks. The same arguments always give the same scenes.

    Args:
        train, val, test: Numbers of scenes. A scene gives a record for each class that it shows clearly.
        classes: How many classes of shaded shapes and cards to draw.
        artwork: A folder of pictures with transparent backgrounds, each of which becomes one more class.
    """
    cutouts = find_images(Path(artwork)) if artwork else []
    if artwork and not cutouts:
        raise InputError(f"data.reader.artwork names {artwork}, which holds no pictures.")
    if classes < FEWEST_CLASSES or side < 64:
        raise InputError(f"Generated scenes need at least {FEWEST_CLASSES} classes and a side of 64 pixels.")
    every_class = [ObjectClass(number, cutouts) for number in range(len(cutouts) + classes)]
    pools = {
        "train": [c for c in every_class if c.number % 10 > 1],
        "val": every_class[::10],
        "test": every_class[1::10],
    }
    folder = cache_folder(f"toy_objects/{side}-{classes}-{_fingerprint(cutouts)}")

    def records(split: str, count: int) -> list[Record]:
        found = []
        for number in trange(count, desc=f"Drawing {split} scenes", delay=3, leave=False, disable=None):
            path = folder / f"{split}_{number}.jpg"
            if not path.exists():
                _save_scene(path, np.random.default_rng([SPLITS.index(split), number]), side, pools[split])
            for category, labels in json.loads(path.with_suffix(".json").read_bytes()).items():
                points, boxes = (np.array(values, np.float32) for values in labels)
                found.append(Record(path, points.reshape(-1, 2), boxes.reshape(-1, 4), category))
        return found

    return Splits(records("train", train), records("val", val), records("test", test))


def _save_scene(path: Path, rng: np.random.Generator, side: int, classes: list[ObjectClass]) -> None:
    pixels, labels = draw_scene(rng, side, classes)
    clear = {
        number: [points.tolist(), rng.permutation(boxes)[:BOXES_KEPT].tolist()]
        for number, (points, boxes) in labels.items()
        if len(boxes)
    }
    with replacing(path.with_suffix(".json")) as file:
        file.write(json.dumps(clear).encode())
    with replacing(path) as file:  # last, as it marks the scene as done
        Image.fromarray(pixels).save(file, "JPEG", quality=int(rng.integers(65, 96)))


def _fingerprint(cutouts: list[Path]) -> str:
    """Changes with the artwork and with the code that draws, so that the cache is never stale."""
    digest = hashlib.sha256()
    for path in [Path(__file__), *sorted(Path(scenes.__file__).parent.glob("*.py")), *cutouts]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
