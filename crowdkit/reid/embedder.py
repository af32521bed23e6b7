"""Person crops in, vectors out."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from crowdkit.core.predictor import Predictor, stack_images
from crowdkit.errors import InputError
from crowdkit.io.images import ImageSource, read_stretched

if TYPE_CHECKING:
    from crowdkit.reid.network import ReidNetwork

BATCH_SIZE = 32


@dataclass(kw_only=True)
class Embedder(Predictor):
    """Call it with a list of paths, PIL images or RGB arrays, each a crop of one person.

    Attributes:
        height, width: The size that every crop is stretched to.
        mirror: Average the vectors of the crop and its mirror image.
        distance: "cosine" or "euclidean": the one that the model is scored with.
        threshold: The cosine similarity above which two crops likely show one person, if it was calibrated.
    """

    kind = "people"
    exporter = "crowdkit.reid.export"

    network: "ReidNetwork" = field(repr=False)
    height: int = 256
    width: int = 128
    mirror: bool = False
    distance: str = "cosine"
    threshold: float | None = None

    def __call__(self, sources: Sequence[ImageSource]) -> np.ndarray:
        """[N, D] float32."""
        if isinstance(sources, str | os.PathLike | Image.Image):
            raise InputError("An embedder takes a list of images, such as [photo].")
        batches = (sources[start : start + BATCH_SIZE] for start in range(0, len(sources), BATCH_SIZE))
        return np.concatenate([self.embed(stack_images([self.read(s) for s in batch])) for batch in batches])

    def read(self, source: ImageSource) -> np.ndarray:
        return read_stretched(source, self.height, self.width)

    def embed(self, images: Tensor) -> np.ndarray:
        """[B, 3, height, width] uint8 to [B, D] float32."""
        images = images.to(self.device).float()
        views = [images, images.flip(-1)] if self.mirror else [images]
        with self.computing():
            vectors = torch.stack([self.network(view).descriptor.float() for view in views])
        return vectors.mean(0).cpu().numpy()
