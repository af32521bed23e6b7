import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.profiler import profile

from crowdkit.losses import GeneralizedLoss
from crowdkit.losses.generalized import COSTS, NORMS
from crowdkit.ops.density_targets import gaussian_targets
from experiments.textbook.generalized_loss import dense_generalized_loss

# From the authors' code: total, transport, pixel, point, entropy, first gradient, sum of gradients.
OFFICIAL = {
    "perspective": [
        1.1148717367,
        0.9970936780,
        0.0190809435,
        1.1618592655,
        -0.0315962157,
        -0.6104995004,
        3.1015807567,
    ],
    "exponential": [
        1.1156613169,
        0.9977545879,
        0.0202791114,
        1.1619263427,
        -0.0313816375,
        -0.6065718892,
        3.1352130663,
    ],
}


def fast_generalized_loss(density, points, **options):
    return GeneralizedLoss(**options)(density, points)


def evaluate(loss, density, points, **options):
    density = density.clone().requires_grad_()
    terms = loss(density, points, **options)
    return terms, torch.autograd.grad(terms["total"], density)[0]


def assert_matches_dense(density, points, value_error, gradient_error, **options):
    terms, gradient = evaluate(fast_generalized_loss, density, points, **options)
    expected, expected_gradient = evaluate(dense_generalized_loss, density.double(), points, **options)
    for name, value in expected.items():
        assert terms[name].item() == pytest.approx(value.item(), rel=value_error, abs=1e-12), name
    assert (gradient - expected_gradient).norm() <= gradient_error * expected_gradient.norm()


@pytest.mark.parametrize("loss", [fast_generalized_loss, dense_generalized_loss])
@pytest.mark.parametrize("cost", OFFICIAL)
def test_official_values(loss, cost):
    density = ((1 + torch.arange(64) % 5).double() / 100).view(1, 1, 8, 8)
    points = [torch.tensor([[10.0, 12], [40, 20], [33, 50]])]
    terms, gradient = evaluate(loss, density, points, cost=cost, cell_offset=1.0)
    values = [terms[name].item() for name in ("total", "transport", "pixel", "point", "entropy")]
    assert [*values, gradient[0, 0, 0, 0].item(), gradient.sum().item()] == pytest.approx(
        OFFICIAL[cost], abs=1e-8
    )


@given(
    seed=st.integers(0, 1000),
    shape=st.tuples(st.integers(1, 9), st.integers(1, 9)),
    counts=st.lists(st.integers(0, 12), min_size=1, max_size=4),
    options=st.fixed_dictionaries(
        {
            "cost": st.sampled_from(COSTS),
            "cell_offset": st.sampled_from([0.5, 1.0]),
            "epsilon": st.sampled_from([0.002, 0.01, 0.3, 2.0]),
            "rho": st.sampled_from([0.2, 0.5, 3.0]),
            "tau": st.sampled_from([0.1, 0.5]),
            "eta": st.sampled_from([0.6, 1.0]),
            "decay": st.sampled_from([0.5, 0.7]),
            "pixel_norm": st.sampled_from(list(NORMS)),
            "point_norm": st.sampled_from(list(NORMS)),
        }
    ),
)
def test_equals_dense_form_for_any_options_and_ragged_batch(seed, shape, counts, options):
    torch.manual_seed(seed)
    density = torch.rand(len(counts), 1, *shape, dtype=torch.float64)
    density.view(len(counts), -1)[:, 1::3] = 0
    points = [(torch.rand(count, 2) * 1.1 - 0.05) * torch.tensor(shape[::-1]) * 8 for count in counts]
    assert_matches_dense(density, points, 1e-9, 1e-9, **options)


def test_crops_of_one_batch_keep_their_own_schedules():
    # Diameters of 1.24 and 1.45 lie on either side of epsilon * 2**7.
    points = [torch.tensor([[30.0, 30.0]]), torch.tensor([[-6.0, -5.0]])]
    assert_matches_dense(torch.full((2, 1, 8, 8), 0.02).double(), points, 1e-10, 1e-10)


@pytest.mark.parametrize("epsilon", [0.01, 0.005, 0.001])
def test_float32_on_clustered_crowds(epsilon):
    torch.manual_seed(0)
    points = [torch.randn(count, 2) * torch.tensor([50, 15]) + 110 for count in (150, 3, 40)]
    density = (gaussian_targets(points, (24, 32), 8, 12.0) + 1e-4) * torch.randn(3, 1, 24, 32).exp()
    assert_matches_dense(density, points, 1e-4, 1e-3, epsilon=epsilon)


@pytest.mark.parametrize("epsilon", [0.01, 0.005])
def test_float32_with_heads_far_from_all_mass(epsilon):
    torch.manual_seed(0)
    density = torch.zeros(1, 1, 16, 16)
    density[..., :2, :2] = 0.5
    assert_matches_dense(density, [torch.rand(30, 2) * 128], 1e-4, 1e-3, epsilon=epsilon)


def test_float32_with_a_head_whose_kernel_entries_all_underflow():
    density = torch.zeros(1, 1, 8, 8)
    density[..., 0, 0] = 0.5
    points = [torch.tensor([[4.0, 4.0], [-60.0, -20.0]])]
    assert_matches_dense(density, points, 1e-4, 1e-3, cost="exponential", eta=0.3)


def test_map_without_mass_is_charged_for_its_count_and_pushed_up():
    terms, gradient = evaluate(fast_generalized_loss, torch.zeros(1, 1, 4, 4), [torch.rand(5, 2) * 32])
    assert terms["total"].item() == pytest.approx(1.2 * 5)
    torch.testing.assert_close(gradient, torch.full_like(gradient, -1.2))


@pytest.mark.parametrize(("cell_offset", "column"), [(0.5, 4), (1.0, 3)])
def test_cell_offset_decides_which_cell_is_nearest(cell_offset, column):
    density, points = torch.full((1, 1, 8, 8), 0.01), [torch.tensor([[35.0, 35.0]])]
    _, gradient = evaluate(fast_generalized_loss, density, points, cell_offset=cell_offset)
    assert gradient.argmin() == column * 8 + column


def test_matrices_allocated_do_not_depend_on_the_number_of_steps():
    torch.manual_seed(0)
    density, points = torch.rand(1, 1, 16, 16), [torch.rand(64, 2) * 128]

    def matrices(decay):
        with profile(profile_memory=True) as run:
            evaluate(fast_generalized_loss, density, points, decay=decay)
        return sum(event.self_cpu_memory_usage >= 64 * 256 * 2 for event in run.events())

    assert 0 < matrices(0.5) == matrices(0.8) <= 2
