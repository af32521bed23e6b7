"""From a predictor to an ONNX model."""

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
from crowdkit.inference.counters import Counter, PointCounter
from crowdkit.inference.embedder import Embedder
from crowdkit.inference.export.graphs import DensityGraph, EmbeddingGraph, PointGraph
from crowdkit.inference.export.resizing import person_resizing, photo_resizing

ANY = torch.export.Dim.DYNAMIC


def build_model(predictor: Counter | Embedder) -> onnx.ModelProto:
    if isinstance(predictor, Embedder):
        crops = torch.zeros(2, 3, predictor.height, predictor.width, dtype=torch.uint8)
        rest = _trace(EmbeddingGraph(predictor), {"pixels": crops}, {0: ANY}, ["embeddings"])
        return _join(person_resizing(predictor.height, predictor.width), rest, {"embeddings": ["batch"]})

    inputs = {"pixels": torch.zeros(1, 3, 101, 149, dtype=torch.uint8)}
    graph: nn.Module = DensityGraph(predictor)
    outputs = {"count": [], "density": ["rows", "columns"]}
    if isinstance(predictor, PointCounter):
        graph = PointGraph(predictor)
        inputs["size"] = torch.ones(2)
        outputs = {"count": [], "points": ["people"], "scores": ["people"], "proposals": ["candidates"]}
    rest = _trace(graph, inputs, {2: ANY, 3: ANY}, list(outputs))
    return _join(photo_resizing(predictor.resize), rest, outputs)


def _trace(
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


def _join(resizing: onnx.GraphProto, rest: onnx.ModelProto, axes: dict[str, list[str]]) -> onnx.ModelProto:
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
