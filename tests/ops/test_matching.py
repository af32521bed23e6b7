import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from crowdkit.ops import match_points, matching
from experiments.textbook.matching import match_whole_batch

POSITIONS = {
    "scattered": lambda rng, n: rng.uniform(0, 64, (n, 2)),
    "lattice": lambda rng, n: 4.0 * rng.integers(0, 8, (n, 2)),
    "cluster": lambda rng, n: rng.normal(30, 2, (n, 2)),
    "coincident": lambda rng, n: np.full((n, 2), 8.0),
    "far away": lambda rng, n: rng.normal(5000, 50, (n, 2)),
}
SCORES = {
    "equal": lambda rng, n: np.full(n, 0.5),
    "tied": lambda rng, n: rng.integers(0, 3, n) / 2,
    "uniform": lambda rng, n: rng.random(n),
    "peaked": lambda rng, n: rng.random(n) ** 20,
}


def assert_optimal(proposals, scores, targets, weight=0.05):
    matches = match_points(proposals, scores, targets, distance_weight=weight)
    for points, score, heads, (proposal, head) in zip(proposals, scores, targets, matches, strict=True):
        assert proposal.dtype == head.dtype == torch.int64
        assert len(proposal) == len(proposal.unique()) == len(head.unique()) == min(len(points), len(heads))
        cost = weight * cdist(points.double(), heads.double()) - score.double().numpy()[:, None]
        best = cost[linear_sum_assignment(cost)].sum()
        assert cost[proposal.numpy(), head.numpy()].sum() == pytest.approx(best, rel=1e-12, abs=1e-9)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    proposal_kind=st.sampled_from(list(POSITIONS)),
    head_kind=st.sampled_from(list(POSITIONS)),
    score_kind=st.sampled_from(list(SCORES)),
    size=st.sampled_from([300, 40, 1, 0]),
    counts=st.lists(st.integers(0, 60), min_size=1, max_size=3),
    weight=st.sampled_from([0.05, 0.0, 0.001, 2.0]),
    first_candidates=st.sampled_from([2, 24]),
)
def test_pruning_keeps_the_optimum(
    seed, proposal_kind, head_kind, score_kind, size, counts, weight, first_candidates
):
    rng = np.random.default_rng(seed)
    proposals = torch.tensor(np.stack([POSITIONS[proposal_kind](rng, size) for _ in counts]))
    scores = torch.tensor(np.stack([SCORES[score_kind](rng, size) for _ in counts]))
    targets = [torch.tensor(POSITIONS[head_kind](rng, count)) for count in counts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matching, "SMALL_PROBLEM", 0)
        patch.setattr(matching, "FIRST_CANDIDATES", first_candidates)
        assert_optimal(proposals, scores, targets, weight)


@pytest.mark.parametrize("score_kind", SCORES)
def test_a_large_crop_with_a_dense_cluster_is_solved_without_the_full_matrix(score_kind, monkeypatch):
    rng = np.random.default_rng(0)
    proposals = torch.cartesian_prod(*[torch.arange(2.0, 256, 4)] * 2)[None]
    heads = np.concatenate([rng.uniform(0, 256, (150, 2)), rng.normal(100, 8, (100, 2))])
    monkeypatch.delattr(matching, "cdist")
    assert_optimal(proposals, torch.tensor(SCORES[score_kind](rng, 4096))[None], [torch.tensor(heads)])


def test_the_pairs_are_those_of_the_whole_batch_method():
    generator = torch.Generator().manual_seed(0)
    proposals = 128 * torch.rand(4, 1024, 2, generator=generator, dtype=torch.float64)
    scores = torch.rand(4, 1024, generator=generator, dtype=torch.float64)
    targets = [128 * torch.rand(n, 2, generator=generator, dtype=torch.float64) for n in (5, 0, 200, 30)]
    ours, theirs = (
        [
            dict(zip(proposal.tolist(), head.tolist(), strict=True))
            for proposal, head in match(proposals, scores, targets)
        ]
        for match in (match_points, match_whole_batch)
    )
    assert ours == theirs


def test_bfloat16_with_gradients_does_not_round_the_targets():
    proposals = torch.tensor([[[512.0, 0], [516, 0]]], dtype=torch.bfloat16, requires_grad=True)
    scores = torch.zeros(1, 2, dtype=torch.bfloat16, requires_grad=True)
    [(proposal, head)] = match_points(proposals, scores, [torch.tensor([[513.0, 0], [512.5, 0]])])
    assert proposal[head.argsort()].tolist() == [1, 0]


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
@pytest.mark.parametrize("culprit", ["proposals", "scores", "targets"])
def test_non_finite_input_is_named(culprit, value):
    inputs = {"proposals": torch.zeros(1, 4, 2), "scores": torch.zeros(1, 4), "targets": torch.zeros(1, 3, 2)}
    inputs[culprit][0, 1] = value
    with pytest.raises(ValueError, match=f"the {culprit} hold NaN"):
        match_points(inputs["proposals"], inputs["scores"], list(inputs["targets"]))


@pytest.mark.parametrize(
    ("scores", "targets", "weight", "message"),
    [
        (torch.zeros(1, 4, 2), [torch.zeros(3, 2)], 1, "Expected proposals"),
        (torch.zeros(1, 4), [torch.zeros(3, 2)] * 2, 1, "Expected proposals"),
        (torch.zeros(1, 4), [torch.zeros(2, 3)], 1, "Targets must"),
        (torch.zeros(1, 4), [torch.zeros(3, 2)], -1, "distance_weight"),
    ],
)
def test_wrong_arguments_are_refused(scores, targets, weight, message):
    with pytest.raises(ValueError, match=message):
        match_points(torch.zeros(1, 4, 2), scores, targets, distance_weight=weight)
