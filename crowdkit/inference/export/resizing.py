"""The first part of an exported graph: from the user's pixels to those that the network sees.

It is written in ONNX's own syntax, as PyTorch's exporter cannot follow a size that is computed from another.
Each graph gives `pixels`, uint8 [B, 3, H, W].
"""

import onnx

from crowdkit.inference.resizing import MOST_ENLARGEMENT, Resize

LIKE_PILLOW = "antialias = 1, exclude_outside = 1, cubic_coeff_a = -0.5"
NO_LIMIT = 2**40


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


def person_resizing(height: int, width: int) -> onnx.GraphProto:
    """`read_person` for a batch of crops of one size."""
    return onnx.parser.parse_graph(f"""
        resize (uint8[batch, height, width, 3] images) => (uint8[batch, 3, {height}, {width}] pixels)
        <int64[3] trailing = {{3, {height}, {width}}}>
        {{
            leading = Shape <end = 1> (images)
            new_shape = Concat <axis = 0> (leading, trailing)
            planes = Transpose <perm = [0, 3, 1, 2]> (images)
            pixels = Resize <mode = "linear", {LIKE_PILLOW}> (planes, "", "", new_shape)
        }}
    """)
