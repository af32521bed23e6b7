"""Images with a point per head: random crops for training, whole images for evaluation."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from crowdkit.core.arguments import from_settings
from crowdkit.core.predictor import stack_images
from crowdkit.core.resizing import Resize
from crowdkit.crowd.crops import Crop, RandomCrop
from crowdkit.crowd.pixel_cache import cache_pixels
from crowdkit.crowd.scale_search import USUAL_PIXELS
from crowdkit.errors import check_positive
from crowdkit.fit.batches import TrainingBatches
from crowdkit.fit.point_data import PointData, WholeImages
from crowdkit.fit.transforms import Photometry
from crowdkit.ops.neighbours import mean_neighbour_distance
from crowdkit.structures import Record, Splits

WIDEST_SPACING = 64  # pixels between neighbouring heads
FEW_HEADS = 25  # added to each count, so that empty images are drawn too


class CrowdBatch(NamedTuple):
    images: Tensor  # [B, 3, S, S] uint8, channels last
    points: list[Tensor]  # [N, 2] per crop
    shares: list[Tensor]  # [N] per crop: how much of each head lies inside
    files: list[str]


class CrowdData(PointData):
    """`conf/data/kind/crowd.yaml` explains the settings, and `Data` those that every data module has."""

    kind = "crowd"

    def __init__(
        self,
        dataset: str | Splits = "toy_crowd",
        *,
        root: str | os.PathLike[str] | None = None,
        reader: dict[str, Any] | None = None,
        val_fraction: float = 0.1,
        resize: dict[str, Any] | None = None,
        search_scales: bool = False,
        tile: int = 1536,
        batch_size: int = 8,
        crop_size: int = 128,
        crops_per_image: int = 1,
        scale: Sequence[float] = (0.7, 1.3),
        min_overlap: float | None = None,
        even_coverage: bool = True,
        photometry: dict[str, float] | None = None,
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
        check_positive(crops_per_image=crops_per_image, tile=tile)
        self.resize, self.search_scales, self.tile = from_settings(Resize, resize), search_scales, tile
        self.crop = RandomCrop(
            size=crop_size, scale=scale, min_overlap=min_overlap, even_coverage=even_coverage
        )
        self.crops_per_image = crops_per_image
        self.photometry = from_settings(Photometry, photometry)

    @property
    def samples_per_epoch(self) -> int:
        return len(self.splits.train) * self.crops_per_image

    def training_batches(self) -> "CrowdCrops":
        return CrowdCrops(self)

    def training_size(self, record: Record) -> tuple[int, int]:
        """A large close-up is halved until it or its heads are of a usual size, as when it is counted."""
        width, height = self.resize.size(*record.size)
        if self.search_scales and len(record.heads):
            relative_spacing = np.median(mean_neighbour_distance(record.heads)) / record.size[0]
            while width * height > USUAL_PIXELS and relative_spacing * width > WIDEST_SPACING:
                width, height = round(width / 2), round(height / 2)
        return width, height

    def evaluation_batches(self, split: str) -> WholeImages:
        return WholeImages(self, split)

    def prediction_settings(self) -> dict[str, Any]:
        return {"resize": asdict(self.resize), "search_scales": self.search_scales, "tile": self.tile}

    def describe(self) -> str:
        low, high = self.crop.scale
        return (
            f"{self.batch_size} crops of {self.crop.size} px, scaled {low:g}-{high:g}; resize: {self.resize}"
        )


class CrowdCrops(TrainingBatches[CrowdBatch]):
    def __init__(self, data: CrowdData) -> None:
        super().__init__(data)
        self.crop, self.photometry, self.crops_per_image = data.crop, data.photometry, data.crops_per_image
        self.records = data.splits.train
        sizes = {record: data.training_size(record) for record in self.records}
        self.pixel_files = cache_pixels(sizes)
        self.points = [record.heads * size / record.size for record, size in sizes.items()]
        self.visits = np.arange(len(self.records))
        if self.crop.even_coverage:  # a crop teaches more the more heads it holds
            self.visits = self.visits.repeat(
                [round((len(points) + FEW_HEADS) ** 0.5) for points in self.points]
            )
        self.spacing = [mean_neighbour_distance(points) for points in self.points]

    def load(self, positions: list[int]) -> CrowdBatch:
        places = [self.shuffled(position // self.crops_per_image, len(self.visits)) for position in positions]
        indices = self.visits[places].tolist()
        crops = [
            self._draw(i, self.generator(position)) for i, position in zip(indices, positions, strict=True)
        ]
        return CrowdBatch(
            images=stack_images([crop.image for crop in crops]),
            points=[torch.from_numpy(crop.points) for crop in crops],
            shares=[torch.from_numpy(crop.shares) for crop in crops],
            files=[str(self.records[index].path) for index in indices],
        )

    def _draw(self, index: int, rng: np.random.Generator) -> Crop:
        pixels = np.load(self.pixel_files[index], mmap_mode="r")
        crop = self.crop(pixels, self.points[index], self.spacing[index], rng)
        return crop._replace(image=self.photometry(crop.image, rng))
