"""Comparing an exported file with crowdkit's own prediction.

An export can succeed and yet be right only at the size that it was traced with.
"""

from dataclasses import replace

import numpy as np
import onnxruntime
import torch
from scipy.spatial import KDTree

from crowdkit.errors import InputError
from crowdkit.inference.counters import Counter, PointCounter
from crowdkit.inference.embedder import Embedder
from crowdkit.inference.resizing import resize_to

SIZES = ((1, 256, 192), (3, 131, 203))  # batch, width and height; a counter sees the first image alone
ONE_TILE = 2**31
# The two resizes round a few pixels differently, which is more than float32 alone would allow for.
TOLERANCES = {"count": 0.01, "points": 0.5, "scores": 0.02, "density": 0.02, "embeddings": 0.01}


def check_model(model: bytes, predictor: Counter | Embedder) -> dict[str, float]:
    """The largest difference in each output. One above its tolerance raises `InputError`.

    Points differ in pixels and scores in their own unit; the other differences are relative.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    largest: dict[str, float] = {}
    for batch, width, height in SIZES:
        differences = _differences(session, predictor, _pictures(batch, width, height))
        for name, difference in differences.items():
            if not difference <= TOLERANCES[name]:
                raise InputError(
                    f"The export disagrees with PyTorch at {width}x{height} px: a difference of "
                    f"{difference:.2g} in its {name}, where {TOLERANCES[name]} is allowed. "
                    "Nothing was written. Try another backbone, or a newer torch and onnxscript."
                )
            largest[name] = max(difference, largest.get(name, 0))
    return largest


def _differences(
    session: onnxruntime.InferenceSession, predictor: Counter | Embedder, images: np.ndarray
) -> dict[str, float]:
    if isinstance(predictor, Embedder):
        (embeddings,) = session.run(None, {"images": images})
        return {"embeddings": _relative(embeddings, predictor(list(images)))}
    counter, image = replace(predictor, tile=ONE_TILE, search_scales=False), images[0]
    count, *outputs = session.run(None, {"image": image})
    if isinstance(counter, PointCounter):
        return _point_differences(counter, image, count, *outputs)
    density = counter.maps(image)[0, 0].numpy()
    return {"count": _relative(count, density.sum(), least=1), "density": _relative(outputs[0], density)}


def _point_differences(
    counter: PointCounter,
    image: np.ndarray,
    count: np.ndarray,
    points: np.ndarray,
    scores: np.ndarray,
    proposals: np.ndarray,
) -> dict[str, float]:
    """Every proposal is compared, as a trained model may find nobody in a made-up picture."""
    with torch.inference_mode():
        expected = counter.network.decode(counter.maps(image))
    size = np.array(image.shape[1::-1])
    all_points = (expected.points[0].numpy() * size / counter.resize.size(*size)).clip(0, size)
    all_scores = expected.scores[0].numpy()
    # Near ties may fall either way, so the chosen points are compared by rank of score and by nearness.
    ranked = np.sort(all_scores)[::-1][: int(count)]
    strays = KDTree(all_points).query(points)[0]
    return {
        "count": _relative(count, np.array(counter(image).count), least=100),  # lets one person through
        "points": max(_absolute(proposals[:, :2], all_points), strays.max(initial=0)),
        "scores": max(_absolute(proposals[:, 2], all_scores), _absolute(scores, ranked)),
    }


def _absolute(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.abs(found - expected).max(initial=0)) if found.shape == expected.shape else np.inf


def _relative(found: np.ndarray, expected: np.ndarray, least: float = 1e-3) -> float:
    """Over the largest expected value, or over `least` where that is larger."""
    return _absolute(found, expected) / max(float(np.abs(expected).max()), least)


def _pictures(count: int, width: int, height: int) -> np.ndarray:
    """[count, height, width, 3] blots of colour, about the size of small heads."""
    coarse = np.random.default_rng(0).integers(256, size=(count, height // 6, width // 6, 3), dtype=np.uint8)
    return np.stack([resize_to(picture, (width, height)) for picture in coarse])
