import pytest
import torch
from lightning import Trainer
from lightning.fabric.utilities import move_data_to_device

from crowdkit.engine.build import build_data, build_task
from crowdkit.objects.feature_cache import FeatureCache
from crowdkit.ops.upload import upload
from tests.miniatures import TINY, TINY_OBJECTS, TINY_PEOPLE, TOY_OBJECTS, config_of
from tests.simulated_gpu import DEVICE, simulated_gpu

CROWD = [*TINY, "data=toy_crowd", "data.reader.train=4", "data.reader.test=1"]
# One wait checks that the loss is finite. Matching adds one, and Sinkhorn up to three per group of crops.
MOST_WAITS = [
    (["model=p2pnet", *CROWD], 2),
    (["model=p2pnet", "loss.matching=nearest_head", *CROWD], 2),
    (["model=p2pnet", "loss.matching=nearest_proposal", *CROWD], 2),
    (["model=crowd", *CROWD], 2),
    (["model=uot", *CROWD], 4),
    (["model=uot", "loss=mse", *CROWD], 1),
    (["model=uot", "loss=bayesian", *CROWD], 1),
    (["model=uot", "loss=dm_count", *CROWD], 2),
    (["model=uot", "loss=poisson", *CROWD], 1),
    (["model=laonet", *TINY_OBJECTS, *TOY_OBJECTS], 1),
    (["model=objects", *TINY_OBJECTS, *TOY_OBJECTS], 1),
    (["model=reid_baseline", *TINY_PEOPLE], 1),
    (["model=pcb_rpp", *TINY_PEOPLE], 1),
    (["model=mgn", *TINY_PEOPLE], 1),
    (["model=reid_hybrid", *TINY_PEOPLE], 1),
]


def parameters_of(task):
    return torch.cat([parameter.detach().flatten().cpu() for parameter in task.parameters()])


def test_the_simulation_has_the_rules_of_a_gpu():
    with simulated_gpu() as waits:
        values = torch.arange(3.0, device=DEVICE)
        assert (2 * values)[values > 0].tolist() == [2, 4]
        with pytest.raises(RuntimeError, match="two devices"):
            values + torch.ones(3)
    assert waits == ["index", "_to_copy"]


@pytest.mark.parametrize(
    ("send", "expected"),
    [
        (lambda there: there.new_tensor([1, 2]), ["upload"]),
        (lambda there: torch.ones(2).to(there), ["upload"]),
        (lambda there: there.copy_(torch.ones(2)), ["upload"]),
        (lambda there: there[torch.tensor([1, 0])], ["upload"]),
        (lambda there: torch.ones(2).copy_(there), ["copy_"]),
        (lambda there: there.cpu(), ["_to_copy"]),
        (lambda there: there.to("cpu", non_blocking=True), []),
        (lambda there: upload([1, 2], there), []),
    ],
)
def test_the_simulation_sees_blocking_copies(send, expected):
    with simulated_gpu() as waits:
        send(torch.zeros(2, device=DEVICE))
    assert waits == expected


def test_features_are_kept_and_fetched_without_waiting():
    cache, image = FeatureCache(gigabytes=1), torch.rand(1, 3, 4, 4)
    with simulated_gpu() as waits:
        there = upload(image, torch.zeros(1, device=DEVICE))
        (computed,) = cache.features(lambda image: [2 * image], "view", there)
        (fetched,) = cache.features(None, "view", there)
        assert waits == []
        assert (cache.kept["view"][0].device.type, fetched.device) == ("cpu", DEVICE)
        assert computed.tolist() == fetched.tolist() == (2 * image).half().tolist()


@pytest.mark.slow
@pytest.mark.parametrize(("settings", "most_waits"), MOST_WAITS, ids=[" ".join(s[:2]) for s, _ in MOST_WAITS])
def test_a_step_on_another_device_seldom_waits_for_it(settings, most_waits):
    cfg = config_of(*settings, "data.batch_size=8")
    data = build_data(cfg)
    batch = data.training_batches()[0]

    twin, task = (build_task(cfg, data) for _ in range(2))
    twin.trainer = task.trainer = Trainer(accelerator="cpu", max_steps=4, logger=False)
    twin.log = task.log = lambda *_, **__: None  # only a running Trainer takes logs

    def step(task, batch):
        optimizer = task.configure_optimizers()["optimizer"]
        task.trainer.optimizers = [optimizer]
        task.on_train_batch_start(batch, 0)
        loss = task.training_step(batch)
        loss.backward()
        task.configure_gradient_clipping(optimizer)
        optimizer.step()
        return loss

    start = parameters_of(twin)
    expected = step(twin, batch).item()
    with simulated_gpu() as waits:
        task, batch = task.to(DEVICE), move_data_to_device(batch, DEVICE)
        waits.clear()  # in training, the loader pins each batch and Lightning sends it without waiting
        loss = step(task, batch)
        assert len(waits) <= most_waits, waits
        assert loss.item() == pytest.approx(expected, rel=1e-3)
        assert [n for n, p in task.named_parameters() if p.requires_grad and p.grad is None] == []
        expected_update = parameters_of(twin) - start
        assert (parameters_of(task) - start - expected_update).norm() < 0.1 * expected_update.norm()
        loader = data.val_dataloader()
        assert task.predict(move_data_to_device(next(iter(loader)), DEVICE))
