"""Generated person crops, for trying re-identification without a dataset."""

import numpy as np

from crowdkit.datasets.synthetic.drawing import HAIR, SKIN, draw_ellipse, draw_ground, save_if_changed
from crowdkit.io.files import cache_folder
from crowdkit.structures import Record, Splits

WIDTH, HEIGHT = 32, 64
CAMERA_TINTS = np.array([(1.0, 1.0, 1.0), (1.0, 0.85, 0.65), (0.55, 0.65, 0.8)])


def read_toy_people(identities: int, images_each: int) -> Splits:
    """Draw the crops into the cache. The same arguments always give the same crops."""
    folder, records = cache_folder("toy_people"), []
    for identity in range(identities):
        for number in range(images_each):
            path, camera = folder / f"{identity}_{number}.png", number % len(CAMERA_TINTS)
            save_if_changed(draw_person(identity, camera, np.random.default_rng([identity, number, 1])), path)
            records.append(Record(path, identity=identity, camera=camera))
    return Splits(train=records)


def draw_person(identity: int, camera: int, rng: np.random.Generator) -> np.ndarray:
    """The clothes depend on the identity alone; place, size, stride and background on `rng`."""
    wardrobe = np.random.default_rng(identity)
    shirt, badge, trousers = wardrobe.integers(256, size=(3, 3))
    skin, hair = wardrobe.choice(SKIN), wardrobe.choice(HAIR)
    image = draw_ground(rng, WIDTH, HEIGHT)
    waist, size, stride = rng.normal((WIDTH / 2, HEIGHT / 2), 2), rng.uniform(0.85, 1.05), rng.uniform(2, 5)
    parts = [
        ((-stride, 14), (3.5, 15), trousers),
        ((stride, 14), (3.5, 15), trousers),
        ((0, -8), (9, 13), shirt),
        ((0, -9), (4, 4), badge),
        ((0, -25), (4.5, 5), hair),
        ((0, -23.5), (3.5, 3.5), skin),
    ]
    for offset, radii, colour in parts:
        draw_ellipse(image, waist + size * np.array(offset), size * np.array(radii), colour)
    return (image * CAMERA_TINTS[camera]).astype(np.uint8)
