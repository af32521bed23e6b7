"""Random colours and surfaces. Pictures are float32 [H, W, C] between 0 and 1."""

import cv2
import numpy as np
from numpy.random import Generator


def colour(rng: Generator) -> np.ndarray:
    """Vivid, earthy and neutral colours are about equally likely."""
    hue = rng.uniform(0, 360) if rng.random() < 0.65 else rng.uniform(0, 60)
    hsv = np.array([[[hue, rng.random() ** 0.8, rng.uniform(0.02, 1) ** 0.45]]], np.float32)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0]


def turn_hue(rgb: np.ndarray, degrees: float) -> np.ndarray:
    rotation, _ = cv2.Rodrigues(np.full(3, np.radians(degrees) / np.sqrt(3)))  # about the grey axis
    return cv2.transform(rgb, rotation).clip(0, 1)


def noise(rng: Generator, height: int, width: int, rows: float, columns: float) -> np.ndarray:
    """Smooth noise of unit spread, [height, width], with about that many bumps down and across."""
    coarse = rng.standard_normal((max(2, round(rows)), max(2, round(columns))), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def surface(rng: Generator, height: int, width: int) -> np.ndarray:
    """Two colours, mixed as clouds, grain, spots or stripes, or hardly at all."""
    bumps = 2 ** rng.uniform(1, np.log2(max(5, width / 3)))
    match rng.choice(["plain", "clouds", "grain", "spots", "stripes"], p=[0.3, 0.3, 0.15, 0.12, 0.13]):
        case "plain":
            mix = 0.15 + 0.1 * noise(rng, height, width, 3, 3)
        case "clouds":
            mix = 0.4 + sum(noise(rng, height, width, n, n) for n in (3, 8, bumps)) / 6
        case "grain":
            mix = 0.4 + noise(rng, height, width, *rng.permutation([bumps * 3, 4])) / 3
        case "spots":
            mix = 4 * (noise(rng, height, width, bumps, bumps) - rng.uniform(0, 1.3))
        case _:
            rows, columns = np.ogrid[:height, :width]
            across, down = rng.permutation([1, rng.choice([0, rng.normal()])]) * 2 * bumps / width
            mix = 3 * (np.sin(across * columns + down * rows) - rng.uniform(0, 0.8))
    first = colour(rng)
    second = colour(rng) if rng.random() < 0.35 else first * rng.uniform(0.5, 1.2)
    return (first + mix.clip(0, 1)[..., None] * (second - first)).clip(0, 1).astype(np.float32)


def scribble(rng: Generator, picture: np.ndarray, lines: int) -> None:
    """Write random words over a picture."""
    height, width = picture.shape[:2]
    ink = np.zeros((height, width), np.uint8)
    for _ in range(lines):
        word = "".join(map(chr, rng.integers(48, 123, rng.integers(3, 16))))
        start = int(rng.uniform(-0.1, 0.6) * width), int(rng.uniform(0.1, 1) * height)
        cv2.putText(ink, word, start, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 1.1), 255, 1, cv2.LINE_AA)
    picture += ink[..., None] / np.float32(255) * (colour(rng) - picture)
