"""What the command passes on to Lightning."""

import csv
import errno
import sys

import pytest
import torch
from lightning import Callback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from crowdkit.core.weights import Weights
from crowdkit.engine.command import run_command
from crowdkit.errors import InputError
from crowdkit.train import train
from tests.miniatures import TINY_PEOPLE, run_evaluation, run_training

pytestmark = pytest.mark.slow


class Spy(Callback):
    trainers, output_types = [], set()

    def on_train_start(self, trainer, task):
        self.trainers.append(trainer)
        task.network.neck.register_forward_hook(
            lambda layer, _, output: self.output_types.add((layer.training, output.dtype))
        )


@pytest.fixture
def spy(monkeypatch):
    monkeypatch.setitem(sys.modules, "spies", sys.modules[__name__])
    monkeypatch.setattr("crowdkit.engine.resolving.own_code", lambda config: {})
    Spy.trainers.clear()
    Spy.output_types.clear()
    return "+callbacks.spy._target_=spies.Spy"


def test_any_argument_reaches_the_trainer(tmp_path, tiny, spy):
    settings = ["trainer.limit_train_batches=2", "+trainer.max_epochs=1", "trainer.gradient_clip_val=0.5"]
    metrics = run_training(
        *tiny, spy, *settings, "trainer.limit_test_batches=1", "trainer.accelerator=cpu", f"out={tmp_path}/r"
    )
    (trainer,) = Spy.trainers
    assert (trainer.global_step, trainer.gradient_clip_val) == (2, 0.5)
    assert (metrics["test/images"], metrics["data/subset"]) == (1, True)


def test_float16_trains_with_a_scaler_and_validates_in_float32(tmp_path, tiny, spy):
    run_training(
        *tiny, spy, "trainer.precision=16-mixed", "data.crop_size=32", "test=false", f"out={tmp_path}/r"
    )
    assert Spy.output_types == {(True, torch.float16), (False, torch.float32)}
    assert Spy.trainers[0].precision_plugin.scaler.is_enabled()


@pytest.mark.parametrize(
    "setting", ["trainer.fast_dev_run=true", "trainer.overfit_batches=1", "trainer.val_check_interval=20"]
)
def test_lightnings_debugging_runs_finish(tmp_path, setting):
    assert "step" in run_training("model=reid_baseline", *TINY_PEOPLE, setting, f"out={tmp_path}/r")


def test_only_training_is_compiled(tmp_path, tiny, monkeypatch):
    graphs, compile_ = [], torch.compile

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    monkeypatch.setattr(torch, "compile", lambda function: compile_(function, backend=backend))
    plain = run_training(*tiny, f"out={tmp_path}/plain")
    compiled = run_training(*tiny, "compile=true", f"out={tmp_path}/compiled")
    assert len(graphs) == 1
    assert compiled["test/mae"] == pytest.approx(plain["test/mae"], rel=0.01)


def test_the_averaged_weights_are_those_that_are_kept(tmp_path, tiny):
    averaging = ["callbacks=[early_stopping,weight_averaging]", "callbacks.weight_averaging.decay=0.9"]
    metrics = run_training(
        "model=uot", *tiny, *averaging, "optim.lr=0.01", "select_on=last", f"out={tmp_path}/r"
    )
    with (tmp_path / "r/curves.csv").open() as file:
        during = [float(row["value"]) for row in csv.DictReader(file) if row["name"] == "val/mae"]
    assert metrics["val/mae"] == pytest.approx(during[-1], rel=1e-4)
    averaged = torch.load(tmp_path / "r/last.ckpt")["state_dict"]["network.head.0.weight"]
    assert Weights.open(tmp_path / "r").tensors["head.0.weight"].equal(averaged)


def test_tensorboard_gets_curves_and_pictures(tmp_path, tiny):
    metrics = run_training(*tiny, "logger=tensorboard", f"out={tmp_path}/r")
    events = EventAccumulator(str(tmp_path / "r/tensorboard")).Reload()
    assert [event.step for event in events.Scalars("val/mae")] == [2, 4]
    assert events.Scalars("final/test/mae")[0].value == pytest.approx(metrics["test/mae"])
    assert "val/typical" in events.Tags()["images"]


@pytest.mark.parametrize(
    "setting",
    [
        "+model.colour=1",
        "+model.network.colour=1",
        "+loss.colour=1",
        "+optim.optimizer.colour=1",
        "+data.resize.colour=1",
        "+data.reader.colour=1",
        "+callbacks.early_stopping.colour=1",
        "trainer.val_check_interval=colour",
        "backbone=colour",
    ],
)
def test_a_setting_that_nothing_takes_leaves_no_folder(tmp_path, tiny, setting):
    with pytest.raises(InputError, match="colour"):
        run_training("model=crowd", *tiny, "callbacks=early_stopping", setting, f"out={tmp_path}/r")
    assert not (tmp_path / "r").exists()


def test_the_crowd_model_takes_the_papers_loss_and_evaluation_a_tile(tmp_path, tiny):
    run_training(
        "model=crowd", "loss=hungarian", *tiny, "data.resize.min_short_side=null", f"out={tmp_path}/r"
    )
    assert (
        run_evaluation(f"weights={tmp_path}/r", tiny[-2], "data.tile=4096", f"out={tmp_path}/e")["tile"]
        == 4096
    )


def test_a_full_disk_is_a_message(tmp_path, tiny, monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("crowdkit.engine.checkpoints.replacing", full)
    monkeypatch.setattr(sys, "argv", ["train", *tiny, f"out={tmp_path}/r"])
    with pytest.raises(SystemExit, match="2"):
        run_command("train", train)
    assert "Error: No space left on device. Free some space" in capsys.readouterr().err
