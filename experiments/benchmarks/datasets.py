"""Scanning a dataset, and loading batches from large photos."""

import shutil
from functools import partial
from itertools import count

import numpy as np
from PIL import Image

from crowdkit.engine.build import build_data
from crowdkit.io.images import read_image
from crowdkit.io.point_files import write_points
from experiments.benchmarks.inputs import config_of, shanghaitech_part, street_photos
from experiments.benchmarks.measuring import Case, measure

LARGE = (4000, 3000)


def labelled(photos, heads):
    """Put random points on the photos. Returns the overrides that train on them."""
    rng, labels = np.random.default_rng(0), photos[0].with_name("labels.csv")
    size = Image.open(photos[0]).size
    write_points(labels, {photo.name: (rng.uniform(0, size, (heads, 2)), None) for photo in photos})
    return ["model=uot", "data=points", f"data.root={labels}"]


def distinct_copies(folder, number):
    folder.mkdir()
    for index in range(number):
        shutil.copy(shanghaitech_part("B")[0].path, photo := folder / f"{index}.jpg")
        with photo.open("ab") as file:
            file.write(bytes(index))  # or they would be taken for one photo
    return sorted(folder.iterdir())


def scanning(overrides):
    config = config_of(overrides)
    return measure(lambda: build_data(config).splits)


def loading(overrides):
    batches, steps = build_data(config_of(overrides)).training_batches(), count()
    return measure(lambda: batches[next(steps)])


def decoding(overrides):
    data = build_data(config_of(overrides))
    return measure(lambda: [data.resize(read_image(r.path)) for r in data.splits.train[: data.batch_size]])


def cases(scratch):
    yield Case("Scanning a dataset", "ShanghaiTech A", partial(scanning, ["data=sha"]))
    for number in (300, 3000):
        overrides = labelled(distinct_copies(scratch / f"copies{number}", number), heads=100)
        yield Case("Scanning a dataset", f"{number:,} own photos", partial(scanning, overrides))
    overrides = [*labelled(street_photos(scratch / "large", 6, LARGE), heads=5000), "data.batch_size=4"]
    yield Case(
        "Loading a batch",
        "4 crops of 12-megapixel photos",
        partial(loading, overrides),
        {"decoding": partial(decoding, overrides)},
    )
