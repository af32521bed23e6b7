"""An ONNX model in two parts: the resizing, and the rest as PyTorch traces it.

The resizing is written in ONNX's own syntax, as PyTorch's exporter cannot follow a size that is computed from
another. It gives `pixels`, uint8 [B, 3, H, W].
"""

import logging
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnx
import torch
from onnxscript import opset20 as op
from torch import Tensor, nn

from crowdkit.errors import InputError

ANY = torch.export.Dim.DYNAMIC
LIKE_PILLOW = "antialias = 1, exclude_outside = 1, cubic_coeff_a = -0.5"  # attributes of ONNX's Resize


def trace(
    graph: nn.Module, inputs: dict[str, Tensor], free_axes: dict[int, Any], outputs: list[str]
) -> onnx.ModelProto:
    try:
        with _quietly():
            program = torch.onnx.export(
                graph.eval(),
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=outputs,
                dynamic_shapes=[free_axes if name == "pixels" else None for name in inputs],
                opset_version=op.version,
                custom_translation_table={torch.ops.aten.adaptive_max_pool2d.default: _stripe_maxima},
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"PyTorch cannot export this network: {reason}") from error
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # stack traces, with the user's paths in them
    return model


def _stripe_maxima(maps: Any, size: Any) -> tuple[Any, Any]:
    """`adaptive_max_pool2d` to one column, which the exporter refuses where the stripes overlap."""
    rows, count = maps.shape[2], size[0]
    spans: list[Any] = [([n * rows // count], [math.ceil((n + 1) * rows / count)], [2]) for n in range(count)]
    stripes = [op.Slice(maps, *span) for span in spans]
    axes: Any = [2, 3]
    maxima = op.Concat(*(op.ReduceMax(stripe, axes) for stripe in stripes), axis=2)
    return maxima, op.Identity(maxima)  # in the place of the indices, which nothing reads


def join(resizing: onnx.GraphProto, rest: onnx.ModelProto, axes: dict[str, list[str]]) -> onnx.ModelProto:
    """Feed `rest` from `resizing`, and name the leading `axes` of its outputs."""
    first = onnx.compose.add_prefix_graph(resizing, "resize/", rename_inputs=False)
    links = [(f"resize/{value.name}", value.name) for value in rest.graph.input]
    graph = onnx.compose.merge_graphs(first, rest.graph, links, outputs=list(axes), name="crowdkit")
    graph.ClearField("value_info")  # the two parts name their axes differently
    for output in graph.output:
        for axis, name in zip(output.type.tensor_type.shape.dim, axes[output.name], strict=False):
            axis.dim_param = name
    return onnx.helper.make_model(
        graph, producer_name="crowdkit", ir_version=rest.ir_version, opset_imports=rest.opset_import
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter's warnings are about its own workings; the check says whether the file is right."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
