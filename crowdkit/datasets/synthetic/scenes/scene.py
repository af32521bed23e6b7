"""One scene: a background, up to three classes of objects, and the flaws of a camera."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from crowdkit.datasets.synthetic.scenes.canvas import Canvas, Labels
from crowdkit.datasets.synthetic.scenes.classes import ObjectClass
from crowdkit.datasets.synthetic.scenes.layouts import arrange
from crowdkit.datasets.synthetic.scenes.textures import noise, scribble, surface

MEMBERS = 8  # different individuals of a class in one scene; cards get three times as many


def draw_scene(
    rng: Generator, side: int, classes: Sequence[ObjectClass]
) -> tuple[np.ndarray, dict[int, Labels]]:
    """[side, side, 3] uint8 pixels, and the labels of each class that appears, by its number."""
    chosen = [classes[index] for index in rng.choice(len(classes), 6, replace=False)]
    canvas = Canvas(_background(rng, side), shadow=rng.uniform(0, 0.75))
    for prop in chosen[3 : 3 + rng.choice(4, p=[0.35, 0.35, 0.2, 0.1])]:
        _place_prop(canvas, prop, rng)
    counted = chosen[: rng.choice([1, 2, 3], p=[0.42, 0.43, 0.15])]
    for objects, (centre, extent) in zip(counted, _regions(rng, side, len(counted)), strict=True):
        _place_class(canvas, objects, centre, extent, rng)
    if rng.random() < 0.15:
        scribble(rng, canvas.pixels, 2)
    return _photograph(canvas.pixels, rng), canvas.labels()


def _background(rng: Generator, side: int) -> np.ndarray:
    if rng.random() < 0.2:
        return np.full((side, side, 3), rng.choice([1, 1, rng.random()]), np.float32)
    pixels = surface(rng, side, side)
    for _ in range(rng.choice(4, p=[0.45, 0.25, 0.15, 0.15])):
        (top, bottom), (left, right) = np.sort(rng.integers(-side // 2, side * 3 // 2, (2, 2)).clip(0, side))
        pixels[top:bottom, left:right] = surface(rng, side, side)[top:bottom, left:right]
    return pixels


def _regions(rng: Generator, side: int, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The centre and half size of each class's part of the scene: side by side, or over each other."""
    if count > 1 and rng.random() < 0.55:
        cuts = side * (np.arange(count + 1) + np.r_[0, rng.uniform(-0.3, 0.3, count - 1), 0]) / count
        axes = rng.permutation(2)
        middles, halves = (cuts[1:] + cuts[:-1]) / 2, np.diff(cuts) / 2
        return [
            (np.array([m, side / 2])[axes], np.array([h, side / 2])[axes])
            for m, h in zip(middles, halves, strict=True)
        ]
    extents = [side * rng.uniform(0.25, 0.65, 2) / (1 + 0.5 * layer) for layer in range(count)]
    return [(side / 2 + rng.uniform(-1, 1, 2) * (side / 2 - extent).clip(0), extent) for extent in extents]


def _place_prop(canvas: Canvas, prop: ObjectClass, rng: Generator) -> None:
    """Something large to stand for a plate, a crate or a wall."""
    side, (sprite,) = len(canvas.pixels), prop.members(rng, 1)
    stretch = side * rng.uniform(0.5, 1.5) / max(sprite.shape) * rng.uniform(0.8, 1.25, 2)
    canvas.paste(sprite, rng.uniform(0, side, 2), stretch, rng.choice([0, rng.uniform(0, 360)]), None)


def _place_class(
    canvas: Canvas, objects: ObjectClass, centre: np.ndarray, extent: np.ndarray, rng: Generator
) -> None:
    sprites = objects.members(rng, MEMBERS * (3 if objects.is_card else 1))
    shape = np.array(sprites[0].shape[1::-1]) * np.exp(rng.normal(0, 0.1, 2))
    size = (shape * objects.side * rng.uniform(0.85, 1.18) / np.sqrt(shape.prod())).clip(6, 150)
    whole = np.maximum(size.round().astype(int), 2)
    sprites = [cv2.resize(sprite, whole.tolist(), interpolation=cv2.INTER_AREA) for sprite in sprites]
    places = arrange(rng, extent, size, tumbles=objects.tumbles)
    unevenness, mirrored = rng.uniform(0, 0.1), rng.choice([0, 0.5])
    for offset, zoom, angle, light in zip(*places, strict=True):
        sprite = sprites[rng.integers(len(sprites))].copy()
        sprite[..., :3] *= light * np.exp(rng.normal(0, unevenness))
        stretch = zoom * np.exp(rng.normal(0, unevenness, 2)) * (-1 if rng.random() < mirrored else 1, 1)
        canvas.paste(sprite, centre + offset, stretch, angle, objects.number)


def _photograph(pixels: np.ndarray, rng: Generator) -> np.ndarray:
    side = len(pixels)
    pixels = pixels * (1 + rng.uniform(0, 0.2) * noise(rng, side, side, 3, 3)[..., None])
    haze = rng.exponential(0.06)
    pixels = (pixels * (1 - haze) + haze * pixels.mean()).clip(0, 1) ** np.exp(rng.normal(0, 0.15))
    coarse = round(side / min(4, 1 + rng.exponential(0.7)))  # small objects are enlarged for counting
    pixels = cv2.resize(pixels.astype(np.float32), (coarse, coarse), interpolation=cv2.INTER_AREA)
    pixels += rng.uniform(0, 0.025) * rng.standard_normal((coarse, coarse, 1), np.float32)
    pixels = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_CUBIC)
    return (255 * pixels.clip(0, 1)).round().astype(np.uint8)
