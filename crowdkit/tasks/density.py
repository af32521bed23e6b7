"""Counters that predict a density map."""

from typing import Any

import numpy as np
from torch import Tensor

from crowdkit.data.crowds import CrowdBatch
from crowdkit.inference.counters import DensityCounter
from crowdkit.io.images import read_image
from crowdkit.io.records import Record
from crowdkit.reports.overlays import draw_density
from crowdkit.tasks.counting import CountingTask


class DensityTask(CountingTask):
    """`cell_offset` is the loss's, so that points are read off the grid that the map was trained on."""

    def __init__(self, predictor: DensityCounter, *, cell_offset: float | None = None, **task: Any) -> None:
        super().__init__(predictor, **task)
        if cell_offset is not None:
            predictor.cell_offset = cell_offset

    def loss_terms(self, outputs: Tensor, batch: CrowdBatch) -> dict[str, Tensor]:
        return self.loss(outputs, batch.points, batch.shares)

    def pictures(self, records: list[Record]) -> dict[str, np.ndarray]:
        pixels = read_image(records[0].path)
        density = self.predictor.maps(pixels)[0, 0].cpu().numpy()
        return super().pictures(records) | {"density": draw_density(pixels, density)}
