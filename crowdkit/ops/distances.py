"""Distances between embeddings, a block of queries at a time."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from crowdkit.errors import InputError
from crowdkit.ops.allocation import large_empty

Values: TypeAlias = Tensor | ArrayLike

# 256 MB, which leaves enough rows for a fast matrix product against half a million vectors.
BLOCK_ELEMENTS = 2**26
_CACHED_ROWS = 512
_LONGEST = 1e18  # squared distances stay finite in float32


def as_embeddings(query: Values, gallery: Values) -> tuple[Tensor, Tensor]:
    """Check the vectors and give them as float32 [Q,D] and [G,D] on the gallery's device."""
    query, gallery = _as_vectors("query", query), _as_vectors("gallery", gallery)
    if query.shape[1] != gallery.shape[1]:
        raise InputError(
            f"Query vectors have {query.shape[1]} values and gallery vectors {gallery.shape[1]}. "
            "Embed both with the same weights."
        )
    return query.to(gallery.device), gallery


def _as_vectors(name: str, values: Values) -> Tensor:
    if not isinstance(values, Tensor):
        try:
            values = torch.from_numpy(np.require(values, np.float32, ["C_CONTIGUOUS", "WRITEABLE"]))
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must hold equally long vectors of numbers: {error}") from error
    vectors = values.detach().float()
    if vectors.ndim != 2 or not vectors.numel():
        raise InputError(f"{name} must be one or more vectors of shape [N, D], not {list(vectors.shape)}.")
    broken = (~(vectors.norm(dim=1) < _LONGEST)).nonzero()
    if len(broken):
        raise InputError(f"{name} vector {int(broken[0])} holds a NaN, an infinity or a huge value.")
    return vectors


def block_rows(gallery: Tensor) -> int:
    """How many queries make one block of distances."""
    return max(1, BLOCK_ELEMENTS // len(gallery))


def products(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right.T` in the type of its inputs, even under autocast."""
    return torch.mm(left, right.T, out=large_empty((len(left), len(right)), left))


def find_centre(vectors: Tensor) -> Tensor:
    """A point [D] amid the vectors. Unlike a mean, it keeps equal and whole-number vectors exact."""
    return vectors[:: max(1, len(vectors) // 64)].cpu().median(dim=0).values.to(vectors.device)


def lift(vectors: Tensor, centre: Tensor) -> Tensor:
    """Rewrite [N,D] as (x, |x|², 1), so that `products(partner(a), b)` are squared distances.

    x is measured from `centre`, because rounding errors grow with |x|² and distances do not.
    """
    lifted = large_empty((len(vectors), vectors.shape[1] + 2), vectors)
    for source, target in zip(vectors.split(_CACHED_ROWS), lifted.split(_CACHED_ROWS), strict=True):
        target[:, -2] = torch.sub(source, centre, out=target[:, :-2]).square().sum(dim=1)
    lifted[:, -1] = 1
    return lifted


def partner(lifted: Tensor) -> Tensor:
    """Turn (x, |x|², 1) into (-2x, 1, |x|²)."""
    result = -2 * lifted
    result[:, -2:] = lifted[:, -2:].flip(1)
    return result


def squared_blocks(query: Tensor, gallery: Tensor) -> Iterator[Tensor]:
    """Yield squared Euclidean distances [q,G] in query order. Rounding can take one just below 0."""
    centre = find_centre(gallery)
    gallery = lift(gallery, centre)
    for block in query.split(block_rows(gallery)):
        yield products(partner(lift(block, centre)), gallery)


def euclidean_blocks(query: Tensor, gallery: Tensor) -> Iterator[Tensor]:
    """Yield Euclidean distances [q,G] in query order."""
    return (block.clamp_(min=0).sqrt_() for block in squared_blocks(query, gallery))


def cosine_blocks(query: Tensor, gallery: Tensor) -> Iterator[Tensor]:
    """Yield 1 - cosine [q,G] in query order, without copying the gallery. A zero vector is 1 from all."""
    scale = -1 / gallery.norm(dim=1).clamp(min=1e-12)
    for block in torch.nn.functional.normalize(query).split(block_rows(gallery)):
        yield products(block, gallery).mul_(scale).add_(1)
