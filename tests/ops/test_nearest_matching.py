import torch
from hypothesis import given
from hypothesis import strategies as st

from crowdkit.ops.nearest_matching import match_nearest_head, match_nearest_proposal


def pairs(match, proposals, heads, radius):
    [(proposal, head)] = match(proposals[None], torch.zeros(1, len(proposals)), [heads], radius=radius)
    assert proposal.dtype == head.dtype == torch.int64
    return sorted(zip(proposal.tolist(), head.tolist(), strict=True))


def test_shared_neighbours_and_the_inclusive_radius():
    proposals = torch.tensor([[0.0, 0], [20, 0], [26, 0], [90, 0]])
    heads = torch.tensor([[2.0, 0], [1, 0], [22, 0], [60, 0]])
    assert pairs(match_nearest_proposal, proposals, heads, 4) == [(0, 1), (1, 2)]
    assert pairs(match_nearest_head, proposals, heads, 4) == [(0, 1), (1, 2), (2, 2)]


@given(seed=st.integers(0, 1000), count=st.integers(0, 50), radius=st.sampled_from([3, 10, torch.inf]))
def test_against_all_distances(seed, count, radius):
    points = 64 * torch.rand(
        40 + count, 2, generator=torch.Generator().manual_seed(seed), dtype=torch.float64
    )
    proposals, heads = points[:40], points[40:]
    distance = torch.cdist(proposals, heads)
    close = (distance <= radius).nonzero().tolist()

    by_proposal = [(p, h) for p, h in close if h == distance[p].argmin()]
    assert pairs(match_nearest_head, proposals, heads, radius) == by_proposal
    taken = [(p, h) for p, h in close if p == distance[:, h].argmin()]
    closest = dict(sorted(taken, key=lambda pair: -distance[pair]))
    assert pairs(match_nearest_proposal, proposals, heads, radius) == sorted(closest.items())
