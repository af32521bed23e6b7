"""Images with a dot per object and boxes around a few examples."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from crowdkit.core.arguments import from_settings
from crowdkit.core.predictor import stack_images
from crowdkit.core.resizing import Resize
from crowdkit.errors import InputError, check_fraction, check_positive
from crowdkit.fit.batches import TrainingBatches
from crowdkit.fit.point_data import PointData, WholeImages
from crowdkit.objects.scale import (
    MOST_BOXES,
    checked_boxes,
    in_whole_cells,
    typical_side,
    working_zoom,
)
from crowdkit.objects.views import Pair, View
from crowdkit.structures import Record, Splits

USUAL_RESIZE = Resize(max_short_side=384)  # FSC-147's height

log = logging.getLogger(__name__)


class Query(NamedTuple):
    """A view to count in, with example boxes in a support view, which is mostly the same one."""

    view: View
    support: View
    boxes: list[tuple[float, ...]]
    points: Tensor  # [N, 2]: the objects in `view` that the boxes stand for


class ExemplarBatch(NamedTuple):
    queries: list[Query]
    images: dict[View, Tensor]  # each [1, 3, H, W] uint8
    files: list[str]


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """See `conf/data/kind/objects.yaml`."""

    crop_size: int | None = None
    scale: Sequence[float] = (0.75, 1.25)
    zoom_step: float | None = None
    mirror: bool = True
    most_boxes: int = 1
    box_jitter: float = 0.0
    borrowed: float = 0.0
    absent: float = 0.0

    def __post_init__(self) -> None:
        check_positive(most_boxes=self.most_boxes, scale=min(self.scale), crop_size=self.crop_size or 1)
        check_fraction(box_jitter=self.box_jitter, borrowed=self.borrowed, absent=self.absent)
        if self.zoom_step is not None and self.zoom_step <= 1:
            raise InputError(f"data.zoom_step must be above 1, or null, not {self.zoom_step}.")


class ObjectsData(PointData):
    """`conf/data/kind/objects.yaml` explains the settings, and `Data` those that every data module has."""

    kind = "objects"

    def __init__(
        self,
        dataset: str | Splits = "toy_objects",
        *,
        root: str | os.PathLike[str] | None = None,
        reader: dict[str, Any] | None = None,
        val_fraction: float = 0.1,
        resize: dict[str, Any] | None = None,
        exemplar_side: list[float] | None = None,
        tile: int = 2048,
        boxes: int = 1,
        batch_size: int = 1,
        sampling: dict[str, Any] | None = None,
        seed: int | None = None,
        workers: int | None = None,
    ) -> None:
        super().__init__(
            dataset,
            root=root,
            reader=reader,
            val_fraction=val_fraction,
            batch_size=batch_size,
            seed=seed,
            workers=workers,
        )
        check_positive(boxes=boxes, tile=tile)
        self.resize = USUAL_RESIZE if resize is None else from_settings(Resize, resize)
        self.exemplar_side, self.tile, self.boxes = exemplar_side, tile, boxes
        self.sampling = from_settings(Sampling, sampling)
        self.cell = 16

    def divide(self, splits: Splits) -> Splits:
        self.facts["boxes"] = self.boxes
        return super().divide(_with_examples(splits))

    def adapt_to(self, network: Any) -> None:
        self.cell = network.cell

    def check(self, *, test: bool) -> None:
        self.check_images("train")
        super().check(test=test)

    def training_batches(self) -> "Queries":
        return Queries(self)

    def evaluation_batches(self, split: str) -> WholeImages:
        return WholeImages(self, split, self.boxes)

    def prediction_settings(self) -> dict[str, Any]:
        return {"resize": asdict(self.resize), "exemplar_side": self.exemplar_side, "tile": self.tile}

    def describe(self) -> str:
        crop, (low, high) = self.sampling.crop_size, self.sampling.scale
        shown = f"crops of {crop} px" if crop else "whole images"
        return (
            f"{self.batch_size} {shown}, scaled {low:g}-{high:g}, with up to {self.sampling.most_boxes} boxes"
        )


class Queries(TrainingBatches[ExemplarBatch]):
    def __init__(self, data: ObjectsData) -> None:
        super().__init__(data)
        self.records, self.sampling, self.cell = data.splits.train, data.sampling, data.cell
        self.resize, self.exemplar_side = data.resize, data.exemplar_side
        self.of_category, self.categories_in = defaultdict(list), defaultdict(set)
        for record in self.records:
            self.of_category[record.category].append(record)
            self.categories_in[record.path].add(record.category)

    def load(self, positions: list[int]) -> ExemplarBatch:
        queries = [
            self._draw(self.records[self.shuffled(p, len(self.records))], self.generator(p))
            for p in positions
        ]
        views = dict.fromkeys(view for query in queries for view in (query.view, query.support))
        images = {view: stack_images([view.pixels()]) for view in views}
        return ExemplarBatch(queries, images, [str(view.path) for view in views])

    def _draw(self, record: Record, rng: Generator) -> Query:
        jitter = rng.uniform(min(self.sampling.scale), max(self.sampling.scale))
        support = view = self._view(record, jitter, rng)
        support_record = self._support_record(record, rng)
        if support_record is not record or not len(view.boxes(record.examples)):
            support = self._view(support_record, jitter, rng, around=rng.choice(support_record.examples))
        boxes = rng.permutation(support.boxes(support_record.examples))[
            : rng.integers(self.sampling.most_boxes) + 1
        ]
        sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        boxes += self.sampling.box_jitter * sides * rng.uniform(-0.5, 0.5, boxes.shape)
        points = view.points(record.heads) if support_record.category == record.category else np.empty((0, 2))
        return Query(view, support, list(map(tuple, boxes.tolist())), torch.from_numpy(points).float())

    def _support_record(self, record: Record, rng: Generator) -> Record:
        """The record that the examples come from."""
        draw = rng.random()
        if draw < self.sampling.absent:
            stranger = self.records[rng.integers(len(self.records))]
            return record if stranger.category in self.categories_in[record.path] else stranger
        peers = self.of_category[record.category]
        return (
            peers[rng.integers(len(peers))]
            if draw < self.sampling.absent + self.sampling.borrowed
            else record
        )

    def _view(self, record: Record, jitter: float, rng: Generator, around: np.ndarray | None = None) -> View:
        zoom = jitter * working_zoom(
            record.size, typical_side(record.examples), self.resize, self.exemplar_side
        )
        if step := self.sampling.zoom_step:
            zoom = step ** round(np.log(zoom) / np.log(step))
        scaled = in_whole_cells(record.size, zoom, self.cell)
        side = self.cell * max(1, (self.sampling.crop_size or max(scaled)) // self.cell)
        size = np.minimum(scaled, side)
        centre = (
            rng.uniform(0, scaled) if around is None else (around[:2] + around[2:]) / 2 * scaled / record.size
        )
        # Crops begin at multiples of half their side, so that the same views come back.
        corner = (np.round(2 * centre / side - 1) * side / 2).clip(0, scaled - size).astype(int)
        mirrored = self.sampling.mirror and rng.random() < 0.5
        original, scaled_size, crop_corner, crop_size = (
            Pair(int(x), int(y)) for x, y in (record.size, scaled, corner, size)
        )
        return View(record.path, original, scaled_size, crop_corner, crop_size, mirrored)


def _with_examples(splits: Splits) -> Splits:
    """Leave out the boxes that cannot serve as examples, and the images that then have none."""

    def usable(record: Record) -> Iterator[Record]:
        boxes = []
        for box in record.examples[:MOST_BOXES]:
            try:
                boxes.append(checked_boxes(box, *record.size))
            except InputError as error:
                log.warning("Leaving out a box of %s. %s", record.path, error)
        if boxes:
            yield replace(record, boxes=np.concatenate(boxes))

    named = splits.named()
    train, val, test = ([kept for r in records for kept in usable(r)] for records in named.values())
    if not (kept := len(train + val + test)):
        raise InputError(
            "Counting by example needs a box around at least one object in each image, and these labels have "
            "none. Add boxes, or use data=fsc147, data=coco or data=toy_objects."
        )
    if left_out := sum(map(len, named.values())) - kept:
        log.info("Leaving out %d images that have no example box.", left_out)
    return replace(splits, train=train, val=val, test=test)
