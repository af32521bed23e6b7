"""Pictures of single objects: float32 [H, W, 4], RGB and opacity between 0 and 1."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from crowdkit.datasets.synthetic.scenes.textures import colour, noise, scribble, surface

SIDE = 96
OUTLINES = {"round": 0.36, "block": 0.2, "vessel": 0.16, "ring": 0.07, "bent": 0.11, "spiky": 0.1}


def read_cutout(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        cutout = image.convert("RGBA")
    cutout = cutout.crop(cutout.getbbox())
    cutout.thumbnail((SIDE, SIDE))
    return np.asarray(cutout, np.float32) / 255


def draw_solid(kind: Generator, individual: Generator) -> np.ndarray:
    """A shaded object. `kind` decides what a class shares, and `individual` how its members differ."""
    mask = _outline(kind, individual)
    depth = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    bevel = depth.max() * kind.choice([1, 1, 0.5, 0.2])
    relief = cv2.GaussianBlur(bevel * np.sqrt(1 - (1 - depth / bevel).clip(0) ** 2), (0, 0), 2.5)
    relief += kind.choice([0, 0, 0.5, 1.2]) * noise(individual, SIDE, SIDE, *[kind.uniform(4, 20)] * 2)
    normals = np.dstack([*np.gradient(-relief), np.ones_like(relief)])
    light = np.array([-kind.uniform(0, 0.8), kind.uniform(-0.6, 0.6), 1])
    facing = (normals @ light / np.linalg.norm(normals, axis=2) / np.linalg.norm(light)).clip(0)[..., None]

    paint, ambient = surface(kind, SIDE, SIDE), kind.uniform(0.25, 0.75)
    paint *= 1 + kind.uniform(0, 0.15) * noise(individual, SIDE, SIDE, 5, 5)[..., None]
    if kind.random() < 0.3:  # a cap or a label
        top, length = kind.choice([0, 0, int(kind.integers(SIDE * 7 // 10))]), int(kind.integers(12, 44))
        paint[top : top + length] = surface(kind, length, SIDE)[: SIDE - top]
    if kind.random() < 0.2:  # a stem, a stud or a hole
        spot = (SIDE / 2 + individual.normal(0, kind.uniform(0, 14), 2)).astype(int).tolist()
        cv2.circle(paint, spot, int(kind.integers(3, 20)), (0.6 * colour(kind)).tolist(), cv2.FILLED)
    gloss = kind.choice([0, 0.25, 0.7]) * facing ** kind.uniform(15, 150)
    return _trim(np.dstack([paint * (ambient + (1.1 - ambient) * facing) + gloss, mask]))


def draw_card(kind: Generator, individual: Generator, motif: np.ndarray) -> np.ndarray:
    """A framed picture, as on a book or a packet: the members of its class share only size and frame."""
    height, width = kind.permutation([SIDE, int(SIDE * kind.uniform(0.5, 1))])
    frame, is_round = kind.integers(1, 9), kind.random() < 0.15
    card = np.ones((height, width, 4), np.float32)
    card[..., :3] = colour(kind) if kind.random() < 0.4 else kind.uniform(0.8, 1)
    face = card[frame:-frame, frame:-frame, :3]
    face[:] = surface(individual if kind.random() < 0.75 else kind, *face.shape[:2])
    margin = individual.integers(1, 8)
    middle = face[margin:-margin, margin:-margin]
    motif = cv2.resize(motif, middle.shape[1::-1])
    middle += motif[..., 3:] * (motif[..., :3] - middle)
    scribble(individual, face, int(kind.integers(4)))
    if is_round:
        card[..., 3] = np.hypot(*np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))) < 1
    return card


def _outline(kind: Generator, individual: Generator) -> np.ndarray:
    x, y = np.meshgrid(*[np.linspace(-1.15, 1.15, SIDE)] * 2)
    irregularity = kind.choice([0, 0.02, 0.05])
    x, y = (axis + irregularity * noise(individual, SIDE, SIDE, 4, 4) for axis in (x, y))
    outline = kind.choice(list(OUTLINES), p=list(OUTLINES.values()))
    slimness = 1 + kind.exponential({"round": 0.25, "block": 1.3, "vessel": 1.4}.get(outline, 0.15))
    x = x * min(slimness, 7)
    match outline:
        case "round":
            return np.hypot(x * (1 + kind.uniform(0, 0.2) * y), y) < 1
        case "block":
            power = kind.uniform(3, 14)
            return abs(x) ** power + abs(y) ** power < 1
        case "vessel":
            heights, radii = np.sort(kind.uniform(-0.9, 0.7, 4)), np.sort(kind.uniform(0.25, 1.3, 4))
            return (abs(x) < np.interp(y, heights, radii.clip(max=1))) & (abs(y) < 1)
        case "ring":
            return abs(np.hypot(x, y) - 0.7) < kind.uniform(0.12, 0.38)
        case "bent":
            return np.hypot((x + kind.uniform(0.3, 1) * (y**2 - 0.4)) / kind.uniform(0.25, 0.55), y) < 1
        case _:
            return np.hypot(x, y) < 0.8 + kind.uniform(0.05, 0.3) * np.cos(
                kind.integers(3, 9) * np.arctan2(x, y)
            )


def _trim(sprite: np.ndarray) -> np.ndarray:
    left, top, width, height = cv2.boundingRect(sprite[..., 3].astype(np.uint8))
    return sprite[top : top + height, left : left + width].clip(0, 1).astype(np.float32)
