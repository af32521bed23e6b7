"""Generated crowd scenes, for trying the suite without a dataset."""

import numpy as np

from crowdkit.datasets.synthetic.drawing import HAIR, SKIN, draw_ellipse, draw_ground, save_if_changed
from crowdkit.io.files import cache_folder
from crowdkit.structures import Record, Splits


def read_toy_crowd(train: int, test: int, width: int, height: int, most_people: int) -> Splits:
    """Draw the scenes into the cache. The same arguments always give the same scenes."""
    folder = cache_folder(f"toy_crowd/{width}x{height}-{most_people}")

    def scenes(split: str, count: int) -> list[Record]:
        records = []
        for number in range(count):
            rng = np.random.default_rng([split == "test", number])
            image, points = draw_scene(rng, width, height, most_people)
            path = folder / f"{split}_{number}.png"
            save_if_changed(image, path)
            records.append(Record(path, points))
        return records

    return Splits(train=scenes("train", train), test=scenes("test", test))


def draw_scene(
    rng: np.random.Generator, width: int, height: int, most_people: int
) -> tuple[np.ndarray, np.ndarray]:
    """People in groups on a littered square, smaller toward the top: [H, W, 3] pixels and [N, 2] heads."""
    image = draw_ground(rng, width, height)
    for _ in range(rng.integers(5, 25)):
        draw_ellipse(image, rng.uniform(0, (width, height)), rng.uniform(2, 12, 2), rng.integers(40, 220, 3))

    count = rng.integers(most_people, endpoint=True)
    groups = rng.uniform(0, (width, height), (4, 2))
    wanted = rng.choice(groups, count) + rng.normal(0, min(width, height) / 5, (count, 2))
    heads = np.empty((0, 2))
    for head in sorted(wanted % (width, height), key=lambda point: point[1]):  # far to near
        radius = 3 + 2.5 * head[1] / height
        if (np.hypot(*(heads - head).T) > 2 * radius).all():
            _draw_person(image, head, radius, rng)
            heads = np.vstack([heads, head])
    return image, heads.astype(np.float32)


def _draw_person(image: np.ndarray, head: np.ndarray, radius: float, rng: np.random.Generator) -> None:
    down = np.array([0, radius])
    draw_ellipse(image, head + 3 * down, radius * np.array([1.5, 2.3]), rng.integers(0, 256, 3))
    draw_ellipse(image, head, radius * np.array([1.0, 1.1]), rng.choice(HAIR))
    draw_ellipse(image, head + 0.3 * down, radius * np.array([0.8, 0.8]), rng.choice(SKIN))
