"""Photos, videos and weights to time the features on."""

import os
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from crowdkit.datasets import shanghaitech
from crowdkit.io.images import read_image

SHANGHAITECH = Path(os.environ.get("CROWDKIT_DATA", "data")) / "ShanghaiTech"
FEW_OBJECTS = ["data=toy_objects", "data.reader={train: 8, val: 1, test: 1, side: 384}"]


def generated_people(height, width=128, batch=16):
    """Overrides that stand in for Market-1501. The dataset's own preset would shrink the crops."""
    return ["data=toy_people", f"data.height={height}", f"data.width={width}", f"data.batch_size={batch}"]


LIGHT_REID = ["experiment=cpu/reid_baseline_market1501", *generated_people(192, 96, batch=48)]


@cache
def shanghaitech_part(part):
    """Its training images."""
    return shanghaitech.read_shanghaitech(SHANGHAITECH, part=part).train


def street_photos(folder, count, size=(1024, 768)):
    """Photos of Part B. Larger ones are mosaics, so their heads keep their size."""
    folder.mkdir(parents=True, exist_ok=True)
    sources = iter(shanghaitech_part("B"))
    for number in range(count):
        photo = Image.new("RGB", size)
        for left, top in np.mgrid[: size[0] : 1024, : size[1] : 768].reshape(2, -1).T.tolist():
            photo.paste(Image.open(next(sources).path), (left, top))
        photo.save(folder / f"{number}.jpg", quality=90)
    return sorted(folder.glob("*.jpg"))


def street_video(path, seconds):
    """A pan over one photo, at 960x720 px and 25 frames a second."""
    from crowdkit.io.video import VideoWriter

    pixels = read_image(shanghaitech_part("B")[0].path)
    with closing(VideoWriter(path, 25)) as video:
        for frame in range(25 * seconds):
            video.add(pixels[:720, frame % 64 :][:, :960])
    return path


def person_crops(folder, count):
    """Windows of Market-1501's size on a street photo."""
    folder.mkdir(parents=True)
    pixels, rng = read_image(shanghaitech_part("B")[0].path), np.random.default_rng(0)
    for number, (top, left) in enumerate(rng.integers(640, size=(count, 2))):
        Image.fromarray(pixels[top : top + 128, left : left + 64]).save(folder / f"{number}.jpg")
    return sorted(folder.iterdir())


def config_of(overrides):
    from crowdkit.engine.config import compose_config
    from crowdkit.engine.resolving import training_config

    return training_config(compose_config("train", overrides), overrides)


def untrained_weights(path, *overrides):
    """Speed does not depend on the values, and the papers' backbones then need no download."""
    from crowdkit.engine.build import build_data, build_task

    config = config_of([*overrides, "backbone.pretrained=false"])
    build_task(config, build_data(config)).save_weights(path)
    return path
