"""A searchable collection of person crops, kept in one file together with the model that embedded them."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from crowdkit.core.loading import restore
from crowdkit.core.tensor_files import read_tensor_file, write_tensor_file
from crowdkit.core.weights import Weights
from crowdkit.errors import InputError, check_positive
from crowdkit.io.images import ImageSource, find_images
from crowdkit.ops.reranking import rerank as rerank_distances
from crowdkit.reid.embedder import BATCH_SIZE, Embedder

FORMAT_VERSION = 1
RERANKED_CANDIDATES = 2000  # re-ranking takes quadratic time, and far images do not affect the first matches

Stamp = tuple[int, int]  # a file's size and modification time


class Match(NamedTuple):
    path: Path
    similarity: float  # cosine, whether or not the matches were re-ranked
    same_person: bool | None  # None if the weights have no calibrated threshold


@dataclass
class Update:
    """What indexing a folder did. `unreadable` holds a message per file."""

    added: int = 0
    unchanged: int = 0
    removed: int = 0
    unreadable: list[str] = field(default_factory=list)


class Gallery:
    """Start one with `Gallery.new(weights)`, or continue one with `Gallery.open(path)`."""

    def __init__(
        self, weights: Weights, weights_name: str, stamps: dict[str, Stamp], vectors: Tensor
    ) -> None:
        self.weights, self.weights_name = weights, weights_name
        self._stamps = stamps  # by absolute path, in the order of the vectors
        self._vectors = vectors

    @classmethod
    def new(cls, weights: str | os.PathLike[str]) -> "Gallery":
        return cls(Weights.open(Path(weights)), str(Path(weights).absolute()), {}, torch.empty(0))

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Gallery":
        tensors, description = read_tensor_file(Path(path), "gallery", FORMAT_VERSION)
        stamps = json.loads(tensors.pop("gallery/files").numpy().tobytes())
        vectors = tensors.pop("gallery/vectors")
        weights = Weights(tensors, **description["weights"])
        return cls(
            weights, description["weights_name"], {file: tuple(s) for file, s in stamps.items()}, vectors
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        # As a tensor, since the header of a safetensors file is limited to 100 MB.
        files = torch.frombuffer(bytearray(json.dumps(self._stamps).encode()), dtype=torch.uint8)
        tensors = self.weights.tensors | {"gallery/files": files, "gallery/vectors": self._vectors}
        description = {"weights": self.weights.description(), "weights_name": self.weights_name}
        write_tensor_file(Path(path), "gallery", FORMAT_VERSION, tensors, description)

    def __len__(self) -> int:
        return len(self._stamps)

    @cached_property
    def embedder(self) -> Embedder:
        predictor = restore(self.weights, device=None, precision="auto")
        if not isinstance(predictor, Embedder):
            raise InputError(f"{self.weights_name} is a counter. A gallery needs re-identification weights.")
        return predictor

    def check_weights(self, path: str | os.PathLike[str]) -> None:
        """Vectors of different weights cannot be compared."""
        if not Weights.open(Path(path)).same_network_as(self.weights):
            raise InputError(
                f"This gallery was built with other weights ({self.weights_name}) than {path}. "
                "Leave the weights out to use the gallery's own, or index into a new gallery."
            )

    def add(
        self, folder: str | os.PathLike[str], progress: Callable[[list[str]], Iterable[str]] = iter
    ) -> Update:
        """Embed the new and changed images under `folder`, and forget those that are no longer there.

        Args:
            progress: Wraps the list of files to embed, as `tqdm` does.
        """
        root = Path(folder).resolve()
        present = {str(path): _stamp(path) for path in find_images(root)}
        if not present:
            raise InputError(f"There are no images in {root}.")
        inside = os.path.join(root, "")  # noqa: PTH118 (a Path cannot end in a separator)
        kept = [not file.startswith(inside) or present.get(file) == s for file, s in self._stamps.items()]
        stamps = {file: stamp for (file, stamp), keep in zip(self._stamps.items(), kept, strict=True) if keep}
        pending = [file for file in present if file not in stamps]
        gone = sum(file not in stamps and file not in present for file in self._stamps)
        update = Update(unchanged=len(present) - len(pending), removed=gone)

        vectors = [self._vectors[torch.tensor(kept, dtype=torch.bool)]]
        files = iter(progress(pending))
        while batch := list(islice(files, BATCH_SIZE)):
            if images := self._read(batch, update.unreadable):
                vectors.append(self._embed(list(images.values())))
                stamps |= {file: present[file] for file in images}
                update.added += len(images)
        self._stamps, self._vectors = stamps, torch.cat(vectors)
        return update

    def search(self, photo: ImageSource, top: int = 10, *, rerank: bool = False) -> list[Match]:
        """The closest images to a crop of one person, closest first."""
        check_positive(top=top)
        if not self:
            return []
        query = self._embed([photo])
        similarities = self._vectors @ query[0]
        order = similarities.topk(min(len(self), max(top, RERANKED_CANDIDATES * rerank))).indices
        if rerank:
            order = order[rerank_distances(query, self._vectors[order])[0].argsort(stable=True)[:top]]
        files, threshold = list(self._stamps), self.embedder.threshold
        return [
            Match(Path(files[index]), similarity, None if threshold is None else similarity > threshold)
            for index, similarity in zip(order.tolist(), similarities[order].tolist(), strict=True)
        ]

    def _embed(self, sources: list[ImageSource]) -> Tensor:
        return F.normalize(torch.from_numpy(self.embedder(sources)))

    def _read(self, files: list[str], problems: list[str]) -> dict[str, np.ndarray]:
        images, embedder = {}, self.embedder
        for file in files:
            try:
                images[file] = embedder.read(file)
            except InputError as error:
                problems.append(str(error))
        return images


def _stamp(path: Path) -> Stamp:
    status = path.stat() if path.exists() else path.lstat()  # a broken link is reported when it is read
    return status.st_size, status.st_mtime_ns
