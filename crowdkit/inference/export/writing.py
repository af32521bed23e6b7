"""From a weights file to a checked ONNX file."""

import json
from pathlib import Path

import onnx

from crowdkit.errors import InputError
from crowdkit.inference.counters import Counter
from crowdkit.inference.embedder import Embedder
from crowdkit.inference.export.building import build_model
from crowdkit.inference.export.checking import check_model
from crowdkit.inference.loading import restore
from crowdkit.inference.weights import Weights
from crowdkit.io.files import replacing


def export_onnx(weights: Weights, path: Path) -> dict[str, float]:
    """Write the file if it agrees with PyTorch, and return the largest difference in each output."""
    # Told by the settings, as building an exemplar counter may download its backbone.
    if "exemplar_side" in weights.prediction:
        raise InputError(
            "This is an exemplar counter, whose example boxes set the size that it works at. It cannot be "
            "exported; crowd counters and re-identification models can. Use crowdkit.load() to run it."
        )
    predictor = restore(weights, device="cpu", precision="float32")
    assert isinstance(predictor, Counter | Embedder)
    model = build_model(predictor)
    onnx.helper.set_model_props(model, {"crowdkit": json.dumps(weights.description())})
    content = model.SerializeToString()
    differences = check_model(content, predictor)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content)
    return differences
