"""From a weights file to a checked ONNX file."""

import json
from functools import partial
from importlib import import_module
from pathlib import Path

import onnx

from crowdkit.core.export.checking import check_model
from crowdkit.core.loading import restore
from crowdkit.core.weights import Weights
from crowdkit.errors import InputError
from crowdkit.io.files import replacing


def export_onnx(weights: Weights, path: Path) -> dict[str, float]:
    """Write the file if it agrees with PyTorch, and return the largest difference in each output."""
    if weights.predictor_class.exporter is None:
        raise InputError(
            f"The network {weights.network['name']} cannot be exported; crowd counters and re-identification "
            "models can. Use crowdkit.load() to run it."
        )
    exporter = import_module(weights.predictor_class.exporter)
    predictor = restore(weights, device="cpu", precision="float32")
    model = exporter.build_model(predictor)
    onnx.helper.set_model_props(model, {"crowdkit": json.dumps(weights.description())})
    content = model.SerializeToString()
    differences = check_model(content, partial(exporter.compare, predictor))
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(content)
    return differences
