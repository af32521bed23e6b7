"""The tasks and data modules under a plain Trainer."""

from functools import partial

import lightning as L
import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping, EMAWeightAveraging, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.plugins import MixedPrecision
from torch import nn

import crowdkit
from crowdkit.crowd import CrowdData, DensityNetwork, DensityTask, P2PNet, P2PNetTask
from crowdkit.engine.build import build_data, build_task
from crowdkit.errors import InputError
from crowdkit.fit import Optimisation
from crowdkit.losses import GeneralizedLoss, PoissonLoss
from crowdkit.objects import LaoNet, ObjectsData, ObjectsTask
from crowdkit.reid import ReidData, ReidTask
from tests.miniatures import config_of, run_evaluation

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

READERS = {
    "toy_crowd": {"train": 7, "test": 2, "width": 96, "height": 64, "most_people": 20},
    "toy_objects": {"train": 3, "val": 1, "test": 1, "side": 96, "classes": 60},
    "toy_people": {"identities": 12, "images_each": 6},
}
SMALL = {"backbone": "test_resnet", "pretrained": False}


def crowds(**settings):
    return CrowdData(reader=READERS["toy_crowd"], **{"batch_size": 2, "crop_size": 32} | settings)


def points_task(**arguments):
    return P2PNetTask(P2PNet(backbone="test_resnet", width=8), **arguments)


FAMILIES = {
    "p2pnet": lambda: (P2PNetTask(**SMALL), crowds(resize={"factor": 0.75})),
    "density": lambda: (DensityTask(**SMALL), crowds()),
    "objects": lambda: (
        ObjectsTask(LaoNet(backbone="test_resnet", width=16)),
        ObjectsData(reader=READERS["toy_objects"], batch_size=2),
    ),
    "reid": lambda: (
        ReidTask(**SMALL),
        ReidData(reader=READERS["toy_people"], batch_size=16, height=64, width=32),
    ),
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def quiet_trainer(**settings):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    has_checkpoints = any(isinstance(callback, ModelCheckpoint) for callback in settings.get("callbacks", []))
    return L.Trainer(accelerator="cpu", enable_checkpointing=has_checkpoints, **quiet | settings)


class Batches(L.Callback):
    def __init__(self):
        self.seen = []

    def on_train_batch_start(self, trainer, task, batch, index):
        self.seen.append(batch.images.numpy().tobytes())


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_fit_test_predict_load_and_evaluate_agree(family):
    task, data = FAMILIES[family]()
    score, mode = task.scores[0].name, task.scores[0].mode
    callbacks = [EarlyStopping(f"val/{score}", mode=mode), ModelCheckpoint()]
    trainer = quiet_trainer(max_epochs=2, callbacks=callbacks, logger=CSVLogger("logs"), log_every_n_steps=1)
    trainer.fit(task, data)
    assert trainer.global_step == 2 * np.ceil(len(data.splits.train) / data.batch_size)
    with open("logs/lightning_logs/version_0/metrics.csv") as file:  # noqa: PTH123
        assert {"train/total", f"val/{score}"} <= set(file.readline().strip().split(","))
    (validated,), (tested,) = trainer.validate(task, data), trainer.test(task, data)
    assert f"val/{score}" in validated

    task.save_weights("mine.safetensors")
    reader = [f"data.reader.{key}={value}" for key, value in READERS[data.name].items()]
    evaluated = run_evaluation("weights=mine.safetensors", f"data={data.name}", *reader, "out=scores")
    assert tested == pytest.approx({name: evaluated[name] for name in tested}, rel=1e-3, abs=1e-3)
    assert (evaluated["step"], evaluated["trained_on"]) == (trainer.global_step, data.name)

    loaded = type(task).load_from_checkpoint(callbacks[1].best_model_path, weights_only=True)
    assert loaded.predictor.settings() == task.predictor.settings()
    assert quiet_trainer().test(loaded, data.test_dataloader()) == [pytest.approx(tested)]

    first, record = trainer.predict(task, data)[0][0], data.splits.test[0]
    predictor = crowdkit.load("mine.safetensors", precision="float32")
    if family == "reid":
        assert first == pytest.approx(predictor([record.path])[0], abs=1e-3)
    else:
        boxes = [record.boxes[:1]] if predictor.prompts else []
        assert first.count == pytest.approx(predictor(record.path, *boxes).count, rel=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_fast_dev_run(family):
    (task, data), trainer = FAMILIES[family](), quiet_trainer(fast_dev_run=True)
    trainer.fit(task, data)
    assert (trainer.global_step, "train/total" in trainer.callback_metrics) == (1, True)
    trainer.test(task, data)
    assert task.evaluation.split == "test"


@pytest.mark.slow
@pytest.mark.usefixtures("random_hub")
@pytest.mark.parametrize(
    ("task_class", "data_class", "settings"),
    [
        (P2PNetTask, CrowdData, ["model=p2pnet", "data=toy_crowd"]),
        (DensityTask, CrowdData, ["model=uot", "data=toy_crowd"]),
        (
            ObjectsTask,
            ObjectsData,
            ["model=laonet", "data=toy_objects", "data.reader={train: 1, val: 1, test: 1}"],
        ),
        (ReidTask, ReidData, ["model=reid_baseline", "data=toy_people"]),
    ],
)
def test_the_defaults_are_those_of_the_command(task_class, data_class, settings):
    config = config_of(*settings, "backbone=test_resnet")
    ours, commands = task_class(backbone="test_resnet"), build_task(config, build_data(config))
    assert data_class().kind == ours.predictor.kind
    assert type(ours.loss) is type(commands.loss)
    for task in (ours, commands):
        task.network.arguments.pop("identities", None)
    assert ours.network.description == commands.network.description
    first, second = (vars(task.optimisation) for task in (ours, commands))
    assert first["optimizer"].func is second["optimizer"].func
    for key in first.keys() - {"optimizer"}:
        assert first[key] == second[key] or list(first[key]) == second[key], key


@pytest.mark.slow
def test_every_epoch_and_every_accumulated_batch_is_new():
    plain, accumulated = Batches(), Batches()
    quiet_trainer(max_steps=8, limit_val_batches=0, callbacks=[plain]).fit(points_task(), crowds())
    trainer = quiet_trainer(
        max_steps=2, accumulate_grad_batches=4, limit_val_batches=0, callbacks=[accumulated]
    )
    trainer.fit(points_task(), crowds())
    assert len(set(plain.seen)) == 8
    assert accumulated.seen == plain.seen


def test_a_loader_passed_by_itself_has_new_batches_in_each_epoch():
    batches = Batches()
    quiet_trainer(max_epochs=2, callbacks=[batches]).fit(points_task(), crowds().train_dataloader())
    assert len(set(batches.seen)) == 6


def test_overfitting_repeats_the_batches():
    batches = Batches()
    quiet_trainer(max_epochs=3, overfit_batches=2, callbacks=[batches]).fit(points_task(), crowds())
    assert batches.seen == batches.seen[:2] * 3
    assert batches.seen[0] != batches.seen[1]


@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, 1])
def test_resuming_in_the_middle_of_an_epoch_is_exact(workers):
    def fit(checkpoint=None):
        torch.manual_seed(0)
        task, saver = points_task(), ModelCheckpoint("saved", "{step}", every_n_train_steps=4, save_top_k=-1)
        trainer = quiet_trainer(max_epochs=3, limit_val_batches=0, callbacks=[saver])
        trainer.fit(task, crowds(workers=workers), ckpt_path=checkpoint)
        return task.state_dict()

    whole = fit()
    torch.testing.assert_close(fit("saved/step=4.ckpt"), whole, rtol=0, atol=0)


def test_a_loss_and_an_optimiser_of_ones_own_are_used_and_asked_for_again():
    own = {"loss": PoissonLoss(), "optimizer": partial(torch.optim.SGD, lr=1e-4)}
    trainer = quiet_trainer(max_steps=2, limit_val_batches=0)
    trainer.fit(DensityTask(**SMALL, **own), crowds())
    assert "train/likelihood" in trainer.callback_metrics
    assert (type(trainer.optimizers[0]), trainer.optimizers[0].param_groups[1]["lr"]) == (
        torch.optim.SGD,
        1e-4,
    )
    trainer.save_checkpoint("own.ckpt")
    with pytest.raises(InputError, match="give loss= and optimizer="):
        quiet_trainer(max_steps=1).fit(DensityTask.load_from_checkpoint("own.ckpt"), crowds())
    quiet_trainer(max_steps=1).fit(DensityTask.load_from_checkpoint("own.ckpt", **own), crowds())


class Bare(DensityNetwork):
    """No backbone, no name, and a BatchNorm without parameters."""

    stride = 4

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, 1, 4, 4), nn.BatchNorm2d(1, affine=False), nn.Softplus())

    def forward(self, images):
        return self.layers(images / 255) / 100


def test_a_network_of_ones_own_gives_its_stride_to_the_loss_and_trains_its_batch_norm():
    task, trainer = DensityTask(Bare()), quiet_trainer(max_epochs=1)
    trainer.fit(task, crowds())
    assert (task.loss.stride, task.network.layers[1].num_batches_tracked) == (4, 3)
    trainer.save_checkpoint("bare.ckpt")
    loaded = DensityTask.load_from_checkpoint("bare.ckpt", network=Bare())
    torch.testing.assert_close(loaded.state_dict(), task.state_dict())
    with pytest.raises(InputError, match="Give it again"):
        DensityTask.load_from_checkpoint("bare.ckpt", **SMALL)
    with pytest.raises(InputError, match="register"):
        task.save_weights("bare.safetensors")
    with pytest.raises(InputError, match="stride of 8"):
        DensityTask(Bare(), loss=GeneralizedLoss())


def test_a_batch_norm_without_parameters_is_frozen_with_the_layer_before_it():
    network = Bare()
    network.layers[0].requires_grad_(False)
    network.layers.append(nn.Conv2d(1, 1, 1)).append(nn.Softplus())
    quiet_trainer(max_steps=1).fit(DensityTask(network), crowds())
    assert network.layers[1].num_batches_tracked == 0


def test_float16_clips_the_true_gradient_of_a_fused_optimiser():
    def step(plugins):
        torch.manual_seed(0)
        sgd = Optimisation(optimizer=partial(torch.optim.SGD, fused=True), lr=1.0, clip_norm=1e-3)
        task = DensityTask(Bare(), loss=PoissonLoss, optimizer=sgd)
        before = task.network.layers[0].weight.clone()
        quiet_trainer(max_steps=1, limit_val_batches=0, plugins=plugins).fit(task, crowds())
        return (task.network.layers[0].weight - before).norm().item()

    half = MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu", init_scale=64))
    assert step([half]) == pytest.approx(step([]), rel=0.01)


def test_averaged_weights_have_the_classifiers_of_the_data():
    task, data = FAMILIES["reid"]()
    quiet_trainer(max_steps=2, callbacks=[EMAWeightAveraging()]).fit(task, data)
    assert task.network.head.classifier.out_features == len({r.identity for r in data.splits.train})


def test_training_leaves_the_hosts_random_numbers_undecided():
    draws = []
    for seed in (1, 2):
        torch.manual_seed(seed)
        quiet_trainer(max_steps=1).fit(DensityTask(Bare()), crowds())
        draws.append(torch.rand(()))
    assert draws[0] != draws[1]


def test_fine_tuning_starts_from_stored_weights():
    task = P2PNetTask.from_weights("crowd")
    photo = crowds().splits.train[0].path
    assert task.predictor(photo).count == crowdkit.load(precision="float32")(photo).count
    assert P2PNetTask.from_weights("crowd", threshold=0.7).predictor.threshold == 0.7
    task.adapt_to(crowds(search_scales=False))
    assert (task.predictor.resize.min_short_side, task.predictor.search_scales) == (768, False)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: DensityTask(P2PNet(backbone="test_resnet")), "Use P2PNetTask"),
        (lambda: quiet_trainer(max_steps=1).fit(points_task(), ReidData()), "cannot use ReidData"),
        (lambda: quiet_trainer(max_epochs=-1).fit(points_task(), crowds()), "max_steps or max_epochs"),
        (lambda: CrowdData("shanghai").splits, "Choose from: .*sha"),
        (lambda: CrowdData("sha", root="nowhere").splits, "not found in .*nowhere"),
        (lambda: CrowdData(resize={"zoom": 2}), "Choose from: factor"),
    ],
)
def test_mistakes_are_named(action, message):
    with pytest.raises(InputError, match=message):
        action()
