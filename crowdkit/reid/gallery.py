"""A searchable collection of person crops, kept in one file together with the model that embedded them."""

import glob
import json
import logging
import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, islice
from pathlib import Path
from time import monotonic
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from crowdkit.core.loading import Device, restore
from crowdkit.core.tensor_files import read_tensor_file, write_tensor_file
from crowdkit.core.weights import Weights
from crowdkit.errors import InputError, check_positive
from crowdkit.io.images import ImageSource, find_images
from crowdkit.ops.reranking import rerank as rerank_distances
from crowdkit.reid.embedder import BATCH_SIZE, Embedder

FORMAT_VERSION = 1
RERANKED_CANDIDATES = 2000  # re-ranking takes quadratic time, and far images do not affect the first matches
SECONDS_BETWEEN_SAVES = 120

Stamp = tuple[int, int]  # a file's size and modification time

log = logging.getLogger(__name__)


class Match(NamedTuple):
    path: Path
    similarity: float  # cosine, whether or not the matches were re-ranked
    same_person: bool | None  # None if the weights have no calibrated threshold


@dataclass
class Update:
    """What indexing a folder did.

    Attributes:
        unavailable: Images that were kept although they cannot be reached, as on an unplugged drive.
        unreadable: A message per file or folder.
    """

    added: int = 0
    unchanged: int = 0
    removed: int = 0
    unavailable: int = 0
    unreadable: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Entries:
    """The images of a gallery: their stamps by absolute path, and their unit vectors in that order."""

    stamps: dict[str, Stamp]
    vectors: Tensor

    def without(self, files: Collection[str]) -> "_Entries":
        kept = [file not in files for file in self.stamps]
        if all(kept):
            return self
        return _Entries(dict(compress(self.stamps.items(), kept)), self.vectors[torch.tensor(kept)])

    def joined(self, *others: "_Entries") -> "_Entries":
        """The others must hold none of these files."""
        parts = [part for part in (self, *others) if part.stamps]
        if len(parts) < 2:
            return parts[0] if parts else self
        stamps = {file: stamp for part in parts for file, stamp in part.stamps.items()}
        return _Entries(stamps, torch.cat([part.vectors for part in parts]))


class Gallery:
    """Start one with `Gallery.new(weights)`, or continue one with `Gallery.open(path)`.

    Both take a torch `device` to embed on; by default the best one present.
    """

    def __init__(self, weights: Weights, weights_name: str, device: Device = None) -> None:
        if weights.predictor_class.kind != Embedder.kind:
            raise InputError(f"{weights_name} is a counter. A gallery needs re-identification weights.")
        self.weights, self.weights_name, self.device = weights.in_memory(), weights_name, device
        self._entries = _Entries({}, torch.empty(0))
        self._scanned: dict[Path, bool] = {}  # the folders that were added, and whether they were pruned
        self._last_seen: dict[Path, tuple[Stamp | None, dict[str, Stamp]]] = {}  # of each gallery file

    @classmethod
    def new(cls, weights: str | os.PathLike[str], *, device: Device = None) -> "Gallery":
        return cls(Weights.open(Path(weights)), str(Path(weights).absolute()), device)

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, device: Device = None) -> "Gallery":
        file_stamp = _stamp(path)  # first, so that a save in the meantime is noticed
        tensors, description = read_tensor_file(Path(path), "gallery", FORMAT_VERSION)
        listed = json.loads(tensors.pop("gallery/files").numpy().tobytes())
        stamps = {file: tuple(stamp) for file, stamp in listed.items()}
        vectors = tensors.pop("gallery/vectors").clone()  # Windows cannot replace a file that is mapped
        gallery = cls(Weights(tensors, **description["weights"]), description["weights_name"], device)
        gallery._entries = _Entries(stamps, vectors)
        gallery._last_seen[Path(path).resolve()] = file_stamp, stamps
        return gallery

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the gallery, after taking in whatever others have saved to that file.

        Raises:
            InputError: The file exists, and is not a gallery of the same weights.
        """
        from filelock import FileLock

        path = Path(path).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            for left_by_a_kill in path.parent.glob(f".{glob.escape(path.name)}.{'?' * 32}.partial"):
                left_by_a_kill.unlink()
            file_stamp, stamps = self._last_seen.get(path, (None, {}))
            if path.exists() and path.stat().st_size and _stamp(path) != file_stamp:
                self._merge(path, stamps)
            self._write(path)
            self._last_seen[path] = _stamp(path), self._entries.stamps

    def __len__(self) -> int:
        return len(self._entries.stamps)

    @cached_property
    def embedder(self) -> Embedder:
        return cast(Embedder, restore(self.weights, device=self.device, precision="auto"))

    def check_weights(self, path: str | os.PathLike[str]) -> None:
        """Vectors of different weights cannot be compared."""
        if not Weights.open(Path(path)).same_network_as(self.weights):
            raise InputError(
                f"This gallery was built with other weights ({self.weights_name}) than {path}. "
                "Leave the weights out to use the gallery's own, or index into a new gallery."
            )

    def add(
        self,
        folder: str | os.PathLike[str],
        progress: Callable[[list[str]], Iterable[str]] = iter,
        *,
        prune: bool = False,
        save_to: str | os.PathLike[str] | None = None,
    ) -> Update:
        """Embed the new and changed images under `folder`, and forget those that were deleted.

        If this is interrupted, the gallery keeps the images that were embedded so far.

        Args:
            progress: Wraps the list of files to embed, as `tqdm` does.
            prune: Also forget the images whose whole folder is gone or empty. They are otherwise kept, since
                an unplugged drive looks the same.
            save_to: A file to save to every two minutes and at the end, even after an error.
        """
        embedder = self.embedder  # first, so that a bad device changes nothing
        root, known = Path(folder).resolve(), self._entries.stamps
        present, problems = _scan(root)
        deleted, unavailable = _absent(known, root, present, prune=prune)
        if not present and not deleted and not problems:
            advice = f" Use --prune to forget the {len(unavailable)} that were there." if unavailable else ""
            raise InputError(f"There are no images in {root}.{advice}")
        reachable = {
            file: stamp for file, stamp in present.items() if file not in deleted and file not in unavailable
        }
        pending = {
            file: stamp or (0, 0)
            for file, stamp in reachable.items()
            if not stamp or stamp != known.get(file)
        }
        update = Update(0, len(reachable) - len(pending), len(deleted), len(unavailable), problems)

        self._entries = self._entries.without(deleted | pending.keys())
        self._scanned[root] = prune
        files, batches, saved_at = iter(progress(list(pending))), list[_Entries](), monotonic()
        try:
            while batch := list(islice(files, BATCH_SIZE)):
                if images := _read(embedder, batch, update.unreadable):
                    stamps = {file: pending[file] for file in images}
                    batches.append(_Entries(stamps, self._embed(list(images.values()))))
                    update.added += len(images)
                if monotonic() - saved_at >= SECONDS_BETWEEN_SAVES:
                    self._keep(batches, save_to)
                    batches, saved_at = [], monotonic()
        finally:
            self._keep(batches, save_to)
        return update

    def search(
        self, photo: ImageSource, top: int = 10, *, rerank: bool = False, include_stale: bool = False
    ) -> list[Match]:
        """The closest images to a crop of one person, closest first.

        Args:
            include_stale: Also offer images that have moved or changed since they were indexed.
        """
        check_positive(top=top)
        if not self:
            return []
        query, files, vectors = self._embed([photo]), list(self._entries.stamps), self._entries.vectors
        similarities = (vectors @ query[0]).numpy()
        wanted = max(top, RERANKED_CANDIDATES * rerank)
        for nearest in (2 * wanted, len(files)):  # sorting them all is needed only if most are stale
            ranking = torch.from_numpy(similarities).topk(min(nearest, len(files))).indices.tolist()
            offered = (index for index in ranking if include_stale or not self.is_stale(files[index]))
            if len(order := list(islice(offered, wanted))) == wanted or len(ranking) == len(files):
                break
        examined = ranking.index(order[top - 1]) + 1 if len(order) >= top else len(files)
        if stale := examined - len(order[:top]):
            log.warning(
                "Left out %d images that have moved or changed since they were indexed. "
                "Index their folder again, or list them with --include-stale.",
                stale,
            )
        if rerank and order:
            places = rerank_distances(query, vectors[order])[0].argsort(stable=True)
            order = [order[place] for place in places[:top].tolist()]
        threshold = self.embedder.threshold
        return [
            Match(Path(files[index]), similarity, None if threshold is None else similarity > threshold)
            for index, similarity in zip(order, similarities[order].tolist(), strict=True)
        ]

    def is_stale(self, path: str | os.PathLike[str]) -> bool:
        """Whether the image of a match has moved or changed since it was indexed."""
        return _stamp(path) != self._entries.stamps[os.fspath(path)]

    def _embed(self, sources: list[ImageSource]) -> Tensor:
        return F.normalize(torch.from_numpy(self.embedder(sources)))

    def _keep(self, batches: list[_Entries], path: str | os.PathLike[str] | None) -> None:
        embedded = {file for batch in batches for file in batch.stamps}
        self._entries = self._entries.without(embedded).joined(*batches)
        if path is not None:
            self.save(path)

    def _merge(self, path: Path, before: dict[str, Stamp]) -> None:
        """Take over what has changed in a gallery file since it held the images `before`."""
        saved = Gallery.open(path)
        same_settings = saved.weights.prediction == self.weights.prediction
        if not (same_settings and saved.weights.same_network_as(self.weights)):
            raise InputError(
                f"{path} is a gallery of other weights ({saved.weights_name}). "
                "Delete it first, or save to another file."
            )
        ours, theirs = self._entries.stamps, saved._entries.stamps
        changed = {file for file in before.keys() | theirs.keys() if theirs.get(file) != before.get(file)}
        changed -= {  # where both sides have changed an image, ours stands unless theirs agrees with the disk
            file
            for file in changed
            if ours.get(file) != before.get(file) and (file not in theirs or saved.is_stale(file))
        }
        taken = saved._entries.without(theirs.keys() - changed)
        for root, prune in self._scanned.items():
            taken = taken.without(_absent(taken.stamps, root, _scan(root)[0], prune=prune)[0])
        self._entries = self._entries.without(changed).joined(taken)

    def _write(self, path: Path) -> None:
        # As a tensor, since the header of a safetensors file is limited to 100 MB.
        files = torch.frombuffer(bytearray(json.dumps(self._entries.stamps).encode()), dtype=torch.uint8)
        tensors = self.weights.tensors | {"gallery/files": files, "gallery/vectors": self._entries.vectors}
        description = {"weights": self.weights.description(), "weights_name": self.weights_name}
        write_tensor_file(path, "gallery", FORMAT_VERSION, tensors, description)


def _scan(root: Path) -> tuple[dict[str, Stamp | None], list[str]]:
    """The images under a folder, and a message per folder that cannot be read. A broken link has no stamp."""
    errors: list[InputError] = []
    images = find_images(root, on_error=errors.append)
    return {str(path): _stamp(path) for path in images}, [str(error) for error in errors]


def _absent(
    files: Iterable[str], root: Path, present: dict[str, Stamp | None], *, prune: bool
) -> tuple[set[str], set[str]]:
    """Of the files under `root` that are not there, those that were deleted and those that may come back."""
    inside = os.path.join(root, "")  # noqa: PTH118 (a Path cannot end in a separator)
    absent = {file for file in files if file.startswith(inside) and present.get(file) is None}
    if prune or not absent:
        return absent, set()
    in_use = {Path(file).parent for file in present}
    deleted = {file for file in absent if file not in present and Path(file).parent in in_use}
    return deleted, absent - deleted


def _read(embedder: Embedder, files: list[str], problems: list[str]) -> dict[str, np.ndarray]:
    images = {}
    for file in files:
        try:
            images[file] = embedder.read(file)
        except InputError as error:
            problems.append(str(error))
    return images


def _stamp(path: str | os.PathLike[str]) -> Stamp | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
