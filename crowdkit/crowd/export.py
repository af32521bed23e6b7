"""A crowd counter as an ONNX model, and how that model is compared with the counter."""

from dataclasses import replace

import numpy as np
import onnx
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn
from torch.nn import functional as F

from crowdkit.core.export.building import ANY, LIKE_PILLOW, join, trace
from crowdkit.core.export.checking import Session, absolute_difference, relative_difference
from crowdkit.core.resizing import MOST_ENLARGEMENT, Resize
from crowdkit.crowd.counter import Counter, PointCounter
from crowdkit.crowd.network import CountingNetwork
from crowdkit.crowd.tiling import SIDE_MULTIPLE

NO_LIMIT = 2**40


def build_model(counter: Counter) -> onnx.ModelProto:
    inputs = {"pixels": torch.zeros(1, 3, 101, 149, dtype=torch.uint8)}
    graph: nn.Module = DensityGraph(counter)
    outputs = {"count": [], "density": ["rows", "columns"]}
    if isinstance(counter, PointCounter):
        graph = PointGraph(counter)
        inputs["size"] = torch.ones(2)
        outputs = {"count": [], "points": ["people"], "scores": ["people"], "proposals": ["candidates"]}
    rest = trace(graph, inputs, {2: ANY, 3: ANY}, list(outputs))
    return join(photo_resizing(counter.resize), rest, outputs)


def compare(counter: Counter, session: Session, images: np.ndarray) -> dict[str, float]:
    counter, image = replace(counter, tile=NO_LIMIT, search_scales=False), images[0]
    count, *outputs = session.run(None, {"image": image})
    if isinstance(counter, PointCounter):
        return _point_differences(counter, image, count, *outputs)
    density = counter.maps(image)[0, 0].numpy()
    return {
        "count": relative_difference(count, density.sum(), least=1),
        "density": relative_difference(outputs[0], density),
    }


def photo_resizing(resize: Resize) -> onnx.GraphProto:
    """`Resize` for one image. It also gives `size`, the original width and height."""
    return onnx.parser.parse_graph(f"""
        resize (uint8[height, width, 3] image) => (uint8[1, 3, rows, columns] pixels, float[2] size)
        <
            double factor = {{{resize.factor}}},
            double min_short = {{{resize.min_short_side or 0}}},
            double most_enlargement = {{{MOST_ENLARGEMENT}}},
            double max_short = {{{resize.max_short_side or NO_LIMIT}}},
            double max_long = {{{resize.max_long_side or NO_LIMIT}}},
            double one = {{1}},
            int64[1] first_axis = {{0}},
            int64[2] reversed = {{1, 0}},
            int64[2] leading = {{1, 3}}
        >
        {{
            shape = Shape <end = 2> (image)
            sides = Cast <to = {onnx.TensorProto.DOUBLE}> (shape)
            short = ReduceMin (sides)
            long = ReduceMax (sides)
            unlimited = Div (min_short, short)
            to_min_short = Min (unlimited, most_enlargement)
            to_max_short = Div (max_short, short)
            to_max_long = Div (max_long, long)
            enlarged = Max (factor, to_min_short)
            zoom = Min (enlarged, to_max_short, to_max_long)
            zoomed = Mul (sides, zoom)
            rounded = Round (zoomed)
            visible = Max (rounded, one)
            new_sides = Cast <to = {onnx.TensorProto.INT64}> (visible)
            new_shape = Concat <axis = 0> (leading, new_sides)

            planes = Transpose <perm = [2, 0, 1]> (image)
            batch = Unsqueeze (planes, first_axis)
            pixels = Resize <mode = "cubic", {LIKE_PILLOW}> (batch, "", "", new_shape)
            width_first = Gather (shape, reversed)
            size = Cast <to = {onnx.TensorProto.FLOAT}> (width_first)
        }}
    """)


class PointGraph(nn.Module):
    def __init__(self, counter: PointCounter) -> None:
        super().__init__()
        self.network, self.threshold = counter.network, counter.threshold

    def forward(self, pixels: Tensor, size: Tensor) -> tuple[Tensor, ...]:
        maps = _maps(self.network, pixels)
        proposals = self.network.decode(maps)
        resized = torch.tensor([pixels.shape[3], pixels.shape[2]])
        points, scores = (
            (proposals.points[0] * (size / resized)).clamp(min=0).minimum(size),
            proposals.scores[0],
        )
        if self.threshold is None:
            count = self.network.density(maps).sum().round().clamp(max=scores.shape[0])
        else:
            count = (scores > self.threshold).sum().float()
        surest = scores.argsort(descending=True)[torch.arange(scores.shape[0]) < count]
        return count, points[surest], scores[surest], torch.cat([points, scores[:, None]], dim=1)


class DensityGraph(nn.Module):
    def __init__(self, counter: Counter) -> None:
        super().__init__()
        self.network = counter.network

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        density = _maps(self.network, pixels)[0, 0]
        return density.sum(), density


def _maps(network: CountingNetwork, pixels: Tensor) -> Tensor:
    """As `tiled_maps` with a single tile, in arithmetic that the exporter can reason about."""
    height, width = pixels.shape[2:]
    below, right = (SIDE_MULTIPLE * _cells(side, SIDE_MULTIPLE) - side for side in (height, width))
    colour = network.padding_colour
    maps = network(F.pad(pixels.float() - colour, (0, right, 0, below)) + colour)
    return maps[..., : _cells(height, network.stride), : _cells(width, network.stride)]


def _cells(length: int, cell: int) -> int:
    return (length + cell - 1) // cell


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
    size = np.array([image.shape[1], image.shape[0]])
    all_points = (expected.points[0].numpy() * size / counter.resize.size(*size)).clip(0, size)
    all_scores = expected.scores[0].numpy()
    # Near ties may fall either way, so the chosen points are compared by rank of score and by nearness.
    ranked = np.sort(all_scores)[::-1][: int(count)]
    strays = KDTree(all_points).query(points)[0]
    return {
        "count": relative_difference(
            count, np.array(counter(image).count), least=100
        ),  # lets one person through
        "points": max(absolute_difference(proposals[:, :2], all_points), strays.max(initial=0)),
        "scores": max(absolute_difference(proposals[:, 2], all_scores), absolute_difference(scores, ranked)),
    }
