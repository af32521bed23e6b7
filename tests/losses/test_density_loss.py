"""What every density loss promises."""

import pytest
import torch

from crowdkit.errors import InputError
from crowdkit.losses import BayesianLoss, DMCountLoss, GeneralizedLoss, PixelLoss, PoissonLoss

every_loss = pytest.mark.parametrize(
    "loss", [BayesianLoss, DMCountLoss, GeneralizedLoss, PixelLoss, PoissonLoss]
)
DENSITY = torch.rand(2, 1, 6, 10, generator=torch.Generator().manual_seed(0)) / 10
HEADS = torch.tensor([[10.0, 12], [70, 20], [33, 40]])
NOBODY = torch.empty(0, 2)
AWKWARD = {
    "one empty crop": (DENSITY, [NOBODY, HEADS]),
    "only empty crops": (DENSITY, [NOBODY, torch.tensor([])]),
    "zero density": (DENSITY * 0, [HEADS, NOBODY]),
    "vanishing density": (DENSITY * 1e-35, [HEADS, HEADS]),
    "huge density": (DENSITY * 1e6, [HEADS, HEADS]),
    "one cell with mass": (DENSITY * (DENSITY.max() == DENSITY), [HEADS, HEADS]),
    "duplicate heads": (DENSITY, [HEADS.repeat(5, 1), torch.full((4, 2), 4.0)]),
    "heads outside": (DENSITY, [HEADS - 40, HEADS + 45]),
    "integer heads": (DENSITY, [HEADS.long(), HEADS.long()]),
    "bfloat16": (DENSITY.bfloat16(), [HEADS, HEADS]),
}


@every_loss
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_input_gives_finite_terms_and_gradient(loss, case):
    density, points = AWKWARD[case]
    density = density.clone().requires_grad_()
    terms = loss()(density, points)
    terms["total"].backward()
    assert all(
        term.shape == () and term.dtype == torch.float32 and term.isfinite() for term in terms.values()
    )
    assert density.grad.isfinite().all()


@every_loss
def test_autocast_changes_nothing(loss):
    with torch.autocast("cpu", torch.bfloat16):
        terms = loss()(DENSITY, [HEADS, HEADS[:1]])
    assert terms == loss()(DENSITY, [HEADS, HEADS[:1]])


@every_loss
def test_inputs_are_left_alone(loss):
    density, heads = DENSITY.clone(), HEADS.clone()
    with torch.inference_mode():
        loss()(density, [heads, NOBODY])
    assert density.equal(DENSITY)
    assert heads.equal(HEADS)


@every_loss
def test_diverged_network_is_not_hidden(loss):
    assert loss()(DENSITY * torch.nan, [HEADS, HEADS])["total"].isnan()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((DENSITY[:, 0], [HEADS, HEADS]), r"\[B, 1, H, W\]"),
        ((DENSITY, [HEADS]), "2 density maps but 1"),
        ((DENSITY, [HEADS, HEADS.T]), r"points\[1\]"),
        ((DENSITY, [HEADS, HEADS], [torch.ones(3), torch.ones(2)]), "shares"),
    ],
)
def test_wrong_shapes_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        BayesianLoss()(*arguments)


@pytest.mark.parametrize(
    ("loss", "option", "value"),
    [
        (GeneralizedLoss, "cost", "exp"),
        (GeneralizedLoss, "point_norm", "l3"),
        (GeneralizedLoss, "epsilon", 0),
        (GeneralizedLoss, "tau", -1),
        (GeneralizedLoss, "decay", 1),
        (GeneralizedLoss, "cell_offset", 4),
        (BayesianLoss, "sigma", float("nan")),
        (DMCountLoss, "iterations", 0),
        (PixelLoss, "stride", 0),
        (PoissonLoss, "windows", [32]),
    ],
)
def test_wrong_options_are_named(loss, option, value):
    with pytest.raises(InputError, match=option):
        loss(**{option: value})
