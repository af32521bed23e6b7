"""Comparing an exported file with crowdkit's own prediction.

An export can succeed and yet be right only at the size that it was traced with.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import onnxruntime
import torch

from crowdkit.core.resizing import resize_to
from crowdkit.errors import InputError

SIZES = ((1, 256, 192), (3, 131, 203))  # batch, width and height; a counter sees the first image alone
# The two resizes round a few pixels differently, which is more than float32 alone would allow for.
TOLERANCES = {"count": 0.01, "points": 0.5, "scores": 0.02, "density": 0.02, "embeddings": 0.01}

Session: TypeAlias = onnxruntime.InferenceSession
Comparison = Callable[[Session, np.ndarray], dict[str, float]]  # for a batch of pictures, by output


def check_model(model: bytes, compare: Comparison) -> dict[str, float]:
    """The largest difference in each output. One above its tolerance raises `InputError`.

    Points differ in pixels and scores in their own unit; the other differences are relative.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    largest: dict[str, float] = {}
    for batch, width, height in SIZES:
        differences = compare(session, _pictures(batch, width, height))
        for name, difference in differences.items():
            if not difference <= TOLERANCES[name]:
                raise InputError(
                    f"The export disagrees with PyTorch at {width}x{height} px: a difference of "
                    f"{difference:.2g} in its {name}, where {TOLERANCES[name]} is allowed. "
                    "Nothing was written. Try another backbone, or a newer torch and onnxscript."
                )
            largest[name] = max(difference, largest.get(name, 0))
    return largest


def absolute_difference(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.abs(found - expected).max(initial=0)) if found.shape == expected.shape else np.inf


def relative_difference(found: np.ndarray, expected: np.ndarray, least: float = 1e-3) -> float:
    """Over the largest expected value, or over `least` where that is larger."""
    return absolute_difference(found, expected) / max(float(np.abs(expected).max()), least)


def _pictures(count: int, width: int, height: int) -> np.ndarray:
    """[count, height, width, 3] blots of colour, about the size of small heads."""
    coarse = np.random.default_rng(0).integers(256, size=(count, height // 6, width // 6, 3), dtype=np.uint8)
    return np.stack([resize_to(picture, (width, height)) for picture in coarse])
