"""Images with a point per head: random crops for training, whole images for evaluation."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from crowdkit.core.predictor import stack_images
from crowdkit.core.resizing import Resize
from crowdkit.crowd.crops import Crop, RandomCrop
from crowdkit.crowd.pixel_cache import cache_pixels
from crowdkit.crowd.scale_search import USUAL_PIXELS
from crowdkit.datasets.splits import hold_out, is_subset, with_points_inside, without_shared_images
from crowdkit.errors import InputError
from crowdkit.fit.batches import StepBatches, WholeImages
from crowdkit.fit.data import Data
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


class CrowdData(Data):
    """See `conf/data/kind/crowd.yaml` for the settings."""

    def __init__(
        self,
        splits: Splits,
        *,
        val_fraction: float,
        resize: dict[str, Any],
        search_scales: bool,
        batch_size: int,
        crop_size: int,
        crops_per_image: int,
        scale: Sequence[float],
        min_overlap: float | None,
        even_coverage: bool,
        photometry: dict[str, float],
        seed: int,
        workers: int | None,
    ) -> None:
        if crops_per_image < 1:
            raise InputError(f"data.crops_per_image must be at least 1, not {crops_per_image}.")
        subset = is_subset(splits)
        splits, moved = with_points_inside(splits)
        splits = without_shared_images(hold_out(splits, val_fraction))
        super().__init__(splits, batch_size=batch_size, seed=seed, workers=workers)
        self.facts = {"subset": subset, "points_moved_inside": moved}
        self.resize, self.search_scales = Resize(**resize), search_scales
        self.crop = RandomCrop(
            size=crop_size, scale=scale, min_overlap=min_overlap, even_coverage=even_coverage
        )
        self.crops_per_image = crops_per_image
        self.photometry = Photometry(**photometry)

    def training_batches(self, rank: int, world_size: int) -> "CrowdCrops":
        return CrowdCrops(self, rank=rank, world_size=world_size)

    def training_size(self, record: Record) -> tuple[int, int]:
        """A large close-up is halved until it or its heads are of a usual size, as when it is counted."""
        width, height = self.resize.size(*record.size)
        if self.search_scales and len(record.heads):
            relative_spacing = np.median(mean_neighbour_distance(record.heads)) / record.size[0]
            while width * height > USUAL_PIXELS and relative_spacing * width > WIDEST_SPACING:
                width, height = round(width / 2), round(height / 2)
        return width, height

    def evaluation_batches(self, records: list[Record], indices: range) -> "WholeImages":
        return WholeImages(records, indices)

    def prediction_settings(self) -> dict[str, Any]:
        return {"resize": asdict(self.resize), "search_scales": self.search_scales}

    def describe(self) -> str:
        low, high = self.crop.scale
        return (
            f"{self.batch_size} crops of {self.crop.size} px, scaled {low:g}-{high:g}; resize: {self.resize}"
        )


class CrowdCrops(StepBatches[CrowdBatch]):
    def __init__(self, data: CrowdData, *, rank: int, world_size: int) -> None:
        super().__init__(batch_size=data.batch_size, seed=data.seed, rank=rank, world_size=world_size)
        self.crop, self.photometry, self.crops_per_image = data.crop, data.photometry, data.crops_per_image
        self.records = data.splits.train
        sizes = {record: data.training_size(record) for record in self.records}
        self.pixel_files = cache_pixels(sizes)
        self.points = [record.heads * size / record.size for record, size in sizes.items()]
        self.epoch = np.arange(len(self.records))
        if self.crop.even_coverage:  # a crop teaches more the more heads it holds
            self.epoch = self.epoch.repeat(
                [round((len(points) + FEW_HEADS) ** 0.5) for points in self.points]
            )
        self.spacing = [mean_neighbour_distance(points) for points in self.points]

    def load(self, positions: list[int]) -> CrowdBatch:
        visits = [self.shuffled(position // self.crops_per_image, len(self.epoch)) for position in positions]
        indices = self.epoch[visits].tolist()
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
