import pytest
import torch

from crowdkit.fit.optimisation import Optimisation


@pytest.mark.parametrize("max_steps", [100, 10_000])
def test_schedules_stretch_to_the_run(max_steps):
    cosine = Optimisation(optimizer=torch.optim.SGD, lr=1, warmup=0.1)
    steps = Optimisation(optimizer=torch.optim.SGD, lr=1, decay="steps", milestones=[0.4, 0.7])
    at = [int(fraction * max_steps) for fraction in (0.05, 0.5, 0.99)]
    assert [cosine.rate_factor(step, max_steps) for step in at] == pytest.approx([0.55, 0.5, 0], abs=0.06)
    assert [steps.rate_factor(step, max_steps) for step in at] == pytest.approx([1, 0.1, 0.01])


def test_backbone_has_its_own_rate():
    model = torch.nn.Sequential(torch.nn.Linear(1, 2), torch.nn.Linear(2, 3))
    optimizer = Optimisation(optimizer=torch.optim.SGD, lr=1, backbone_lr_factor=0.1).build(model, model[0])
    assert {len(group["params"][0]): group["lr"] for group in optimizer.param_groups} == {2: 0.1, 3: 1}
