"""3x3 convolution on the CPU with a quarter of the multiplications: Winograd's F(4x4, 3x3).

Each 4x4 output tile is ``Aᵀ[(G w Gᵀ) ⊙ (Bᵀ x B)]A`` for the 6x6 input tile ``x`` around it (Lavin
and Gray, 2016). Summed over channels, ``⊙`` becomes 36 matrix products. With channels last, cutting
out the tiles, padding them and transforming them is one sparse matrix applied to rows of channels,
and the gradients use the transposes of the same matrices.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor

TILE = 4
_POSITIONS = 36
_CHUNK_TILES = 256  # enough rows for a fast matrix product, few enough to stay in the cache

# Pairs of opposite points keep B sparse; these round less than the customary 1 and 2.
_POINTS = np.array([0, 0.625, -0.625, 1.5, -1.5])


def _evaluation(terms: int) -> np.ndarray:
    """The [6, terms] matrix that evaluates a polynomial at the five points and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_A, _G = _evaluation(TILE), _evaluation(3)
_B_T = np.linalg.inv(_evaluation(6)).T.round(14)  # rounding makes the zeros exact
_KERNEL_TRANSFORM = torch.from_numpy(np.kron(_G, _G))


class _Chunk(NamedTuple):
    """The shape of a few whole images, or of a band of one with the rows that it borrows."""

    images: int
    height: int
    width: int
    above: int
    below: int


def _chunks(batch: int, height: int, width: int) -> Iterator[tuple[_Chunk, slice, slice]]:
    """Yield each chunk with the pixels that it reads and writes, numbered through the batch."""
    band = TILE * max(1, _CHUNK_TILES // -(-width // TILE))
    group = max(1, band // (TILE * -(-height // TILE)))
    for image in range(0, batch, group):
        for top in range(0, height, band):
            images, rows = min(group, batch - image), min(band, height - top)
            above, below = int(top > 0), int(top + rows < height)
            start = (image * height + top) * width
            stop = start + images * rows * width
            reads = slice(start - above * width, stop + below * width)
            yield _Chunk(images, rows, width, above, below), reads, slice(start, stop)


@lru_cache(maxsize=128)
def _transform(
    chunk: _Chunk, dtype: torch.dtype, *, of_input: bool, transposed: bool = False
) -> Callable[[Tensor], Tensor]:
    """The map from input or output pixels [pixels, C] to transformed tiles [tiles * 36, C].

    Its transpose takes [36 * tiles, C], the order in which `_multiply` leaves them.
    """
    images, height, width, above, below = chunk
    matrix, margin, above, below = (_B_T, 1, above, below) if of_input else (_A, 0, 0, 0)
    rows = above + height + below
    pixels = np.arange(images * rows * width, dtype=np.int32).reshape(images, rows, width)
    padding = (0, 0), (margin - above, margin - below + -height % TILE), (margin, margin + -width % TILE)
    side = TILE + 2 * margin
    padded = np.pad(pixels, padding, constant_values=-1)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), axis=(1, 2))
    tiles = windows[:, ::TILE, ::TILE].reshape(-1, side * side)
    if len(tiles) % 2 == 0:
        # A blank tile: 36 rows that lie a power of two apart would evict each other from the cache.
        tiles = np.pad(tiles, ((0, 1), (0, 0)), constant_values=-1)

    one_tile = sparse.csr_array(np.kron(matrix, matrix))
    columns = tiles.take(one_tile.indices, axis=1)
    ends = np.tile(np.diff(one_tile.indptr), len(tiles)).cumsum()
    whole = sparse.csr_array(
        ((one_tile.data * (columns >= 0)).ravel(), columns.clip(0).ravel(), np.r_[0, ends]),
        shape=(len(ends), pixels.size),
    )
    whole.eliminate_zeros()
    if transposed:
        whole = whole.T.tocsr()
        tile, position = np.divmod(whole.indices, _POSITIONS)
        whole.indices = position * len(tiles) + tile
    # A weighted embedding bag is a sparse-times-dense product, and torch's fastest on the CPU.
    return partial(
        F.embedding_bag,
        torch.tensor(whole.indices, dtype=torch.int32),
        offsets=torch.tensor(whole.indptr, dtype=torch.int32),
        per_sample_weights=torch.tensor(whole.data, dtype=dtype),
        mode="sum",
        include_last_offset=True,
    )


def _pixels(images: Tensor) -> Tensor:
    """[B, C, H, W] as [B * H * W, C]: a view if channels are last, otherwise a copy."""
    return images.detach().permute(0, 2, 3, 1).contiguous().flatten(0, 2)


def _by_position(rows: Tensor) -> Tensor:
    """View [N * 36, C] as the 36 matrices [N, C]."""
    return rows.view(-1, _POSITIONS, rows.shape[-1]).transpose(0, 1)


def _multiply(tiles: Tensor, kernels: Tensor) -> Tensor:
    """[N * 36, C] times [36, C, D], position by position, giving [36 * N, D]."""
    return torch.bmm(_by_position(tiles), kernels).flatten(0, 1)


def _transform_kernels(weight: Tensor) -> Tensor:
    """[D, C, 3, 3] to [36, D, C]."""
    taps = _pixels(weight).view(len(weight), 9, -1)
    return _by_position(_KERNEL_TRANSFORM.to(weight) @ taps)


class _Convolution(torch.autograd.Function):
    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)
    def forward(ctx: Any, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(input, weight)
        batch, _, height, width = input.shape
        output = torch.empty(
            (batch, len(weight), height, width), dtype=input.dtype, memory_format=torch.channels_last
        )
        source, target, kernels = _pixels(input), _pixels(output), _transform_kernels(weight).mT
        bias = input.new_zeros(len(weight)) if bias is None else bias
        for chunk, reads, writes in _chunks(batch, height, width):
            to_tiles = _transform(chunk, input.dtype, of_input=True)
            to_output = _transform(chunk, input.dtype, of_input=False, transposed=True)
            product = _multiply(to_tiles(source[reads]), kernels)
            torch.add(to_output(product), bias, out=target[writes])
        return output

    @staticmethod
    @torch.amp.custom_bwd(device_type="cpu")
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        input, weight = ctx.saved_tensors
        needs_input, needs_weight, needs_bias = ctx.needs_input_grad
        batch, channels, height, width = input.shape
        source, grad_target = _pixels(input), _pixels(grad_output)
        grad_input = grad_weight = None
        if needs_input:
            kernels, grad_source = _transform_kernels(weight), torch.zeros_like(source)
            grad_input = grad_source.view(batch, height, width, channels).permute(0, 3, 1, 2)
        if needs_weight:
            grad_kernels = weight.new_zeros(_POSITIONS, len(weight), channels)
        for chunk, reads, writes in _chunks(batch, height, width):
            grad_product = _transform(chunk, input.dtype, of_input=False)(grad_target[writes])
            if needs_input:
                to_input = _transform(chunk, input.dtype, of_input=True, transposed=True)
                grad_source[reads].add_(to_input(_multiply(grad_product, kernels)))
            if needs_weight:
                # Transformed again, as keeping the tiles would take 2.25 times the input's memory.
                tiles = _transform(chunk, input.dtype, of_input=True)(source[reads])
                grad_kernels.baddbmm_(_by_position(grad_product).mT, _by_position(tiles))
        if needs_weight:
            grad_taps = _KERNEL_TRANSFORM.T.to(weight) @ grad_kernels.transpose(0, 1)
            grad_weight = grad_taps.unflatten(1, (3, 3)).permute(0, 3, 1, 2)
        return grad_input, grad_weight, grad_target.sum(0) if needs_bias else None


def conv3x3(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute ``F.conv2d(input, weight, bias, padding=1)`` on the CPU, differentiable once.

    Args:
        input: [B, C, H, W], of any height and width; copied unless it is channels-last.
        weight: [D, C, 3, 3].
        bias: [D].

    Returns:
        [B, D, H, W], channels-last and safe to modify in place.
    """
    return _Convolution.apply(input, weight, bias)
