"""Running a network over an image of any size in bounded memory."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor


class Span(NamedTuple):
    """Along one axis, a tile answers for the pixels from `start` to `stop`, and sees `first` to `last`."""

    first: int
    start: int
    stop: int
    last: int

    @property
    def seen(self) -> slice:
        return slice(self.first, self.last)

    def own_cells(self, stride: int) -> slice:
        return slice((self.start - self.first) // stride, math.ceil((self.stop - self.first) / stride))


def cut_side(length: int, tile: int, *, multiple: int, context: int) -> list[Span]:
    """The fewest near-equal spans, each beginning where one of the network's cells does."""
    step = multiple * math.ceil(length / math.ceil(length / tile) / multiple)
    return [
        Span(max(0, start - context), start, stop, min(length, stop + context))
        for start, stop in pairwise([*range(0, length, step), length])
    ]


def stitch(run: Callable[[Span, Span], Tensor], rows: list[Span], columns: list[Span], stride: int) -> Tensor:
    """Join the maps, [1, C, H, W], that `run` gives for what each tile sees."""
    strips = [
        torch.cat(
            [run(row, column)[..., row.own_cells(stride), column.own_cells(stride)] for column in columns],
            dim=-1,
        )
        for row in rows
    ]
    return torch.cat(strips, dim=-2)
