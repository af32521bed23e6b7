"""Person crops in, vectors out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from crowdkit.core.predictor import Predictor, stack_images
from crowdkit.errors import InputError
from crowdkit.io.images import ImageSource, read_stretched, several_images

if TYPE_CHECKING:
    from crowdkit.reid.network import ReidNetwork

BATCH_SIZE = 32


@dataclass(kw_only=True)
class Embedder(Predictor):
    """Call it with a list of paths, files' bytes, PIL images or RGB arrays, each a crop of one person.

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

    def __call__(self, sources: Iterable[ImageSource]) -> np.ndarray:
        """[N, D] float32."""
        if several_images(sources) is None:
            raise InputError("An embedder takes a list of images, such as [photo].")
        crops, vectors = map(self.read, sources), []
        while batch := list(islice(crops, BATCH_SIZE)):
            vectors.append(self.embed(stack_images(batch)))
        if not vectors:  # only the network knows D
            return self.embed(torch.zeros(1, 3, self.height, self.width, dtype=torch.uint8))[:0]
        return np.concatenate(vectors)

    def read(self, source: ImageSource) -> np.ndarray:
        return read_stretched(source, self.height, self.width)

    def embed(self, images: Tensor) -> np.ndarray:
        """[B, 3, height, width] uint8 to [B, D] float32."""
        images = images.to(self.device).float()
        views = [images, images.flip(-1)] if self.mirror else [images]
        with self.computing():
            vectors = torch.stack([self.network(view).descriptor.float() for view in views])
        return vectors.mean(0).cpu().numpy()
