"""Loading batches from 4000x3000 photos with 5,000 heads each, beside the training step that they feed."""

import os
import tempfile
import time
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import savemat

from crowdkit.io.images import read_image
from crowdkit.training.assembly import build_data
from crowdkit.training.config import compose_config
from experiments.benchmarks.steps import seconds_per_step
from experiments.benchmarks.timing import median_seconds, part_a, report

SIZE = (4000, 3000)
PHOTOS = 8
RECIPES = [["model=uot"], ["experiment=cpu/uot_sha"]]


def write_photos(folder):
    """Enlarged photos of Part A, in UCF-QNRF's layout."""
    rng = np.random.default_rng(0)
    folder.mkdir()
    for number, record in enumerate(part_a()[:PHOTOS]):
        Image.open(record.path).resize(SIZE).save(folder / f"img_{number}.jpg", quality=95)
        savemat(folder / f"img_{number}_ann.mat", {"annPoints": rng.uniform(0, SIZE, (5000, 2))})


def forget(files):
    """Drop files from Linux's page cache, as happens when a dataset is larger than the memory."""
    for path in files:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(recipe, root):
    overrides = [*recipe, "data=qnrf", f"data.root={root}"]
    data, steps = build_data(compose_config("train", overrides)), count()
    batches = data.training_batches(0, 1)
    paths = [record.path for record in data.splits.train[: data.batch_size]]
    seconds = median_seconds({"decoding": lambda: [data.resize(read_image(path)) for path in paths]}, 1)
    seconds |= median_seconds({"cached": lambda: batches[next(steps)]}, 9)
    forget(batches.pixel_files)
    start = time.perf_counter()
    batches[0]
    seconds["cached_from_disk"] = time.perf_counter() - start
    seconds["step"] = seconds_per_step(overrides, 2)
    return {
        "recipe": " ".join(recipe),
        "batch": f"{data.batch_size} x {data.crop.size} px",
        **{f"{name}_ms": 1000 * value for name, value in seconds.items()},
        "share_of_step": seconds["cached"] / seconds["step"],
    }


def main():
    with tempfile.TemporaryDirectory() as root:
        os.environ["CROWDKIT_CACHE"] = root
        write_photos(Path(root) / "Train")
        report("loading", [measure(recipe, root) for recipe in RECIPES])


if __name__ == "__main__":
    main()
