"""Seeing the whole batch from one of several training processes. In a single process these do nothing."""

from typing import TypeVar

import torch
from torch import Tensor, distributed

Item = TypeVar("Item")


def rank_count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def sum_over_ranks(values: Tensor) -> Tensor:
    """Sum in place, without gradient."""
    if distributed.is_initialized():
        distributed.all_reduce(values)
    return values


def gather_objects(own: Item) -> list[Item]:
    """Every rank's object, in the order of the ranks."""
    objects = [own] * rank_count()
    if distributed.is_initialized():
        distributed.all_gather_object(objects, own)
    return objects


def join_ranks(rows: Tensor) -> Tensor:
    """Every rank's rows in one tensor, for a loss that each rank then computes on all of them.

    A rank's gradient reaches its own rows only, so it is enlarged to outlast the averaging over ranks.
    """
    if not distributed.is_initialized():
        return rows
    shares = [torch.empty_like(rows) for _ in range(rank_count())]
    distributed.all_gather(shares, rows.detach().contiguous())
    shares[distributed.get_rank()] = rows.detach() + rank_count() * (rows - rows.detach())
    return torch.cat(shares)
