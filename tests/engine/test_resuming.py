import multiprocessing
import random
import signal
import time
from contextlib import suppress

import pytest
import torch

from crowdkit.errors import InputError
from crowdkit.fit.task import Task
from tests.miniatures import TINY_PEOPLE, run_training, write_scene, write_shanghaitech_labels

pytestmark = pytest.mark.slow

LONGER = [
    "trainer.max_steps=9",
    "trainer.validations=3",
    "trainer.log_every_n_steps=2",
    "optim.freeze_norm_after=0.7",
]


def interrupt(monkeypatch, step, action):
    """Do `action` in the middle of a training step, the first time that it comes."""
    pending, training_step = {step}, Task.training_step

    def interrupted(task, batch, batch_idx):
        if task.global_step in pending:
            pending.clear()
            action()
        return training_step(task, batch)

    monkeypatch.setattr(Task, "training_step", interrupted)


def die():
    raise MemoryError


def assert_same_run(first, second):
    assert (first / "weights.safetensors").read_bytes() == (second / "weights.safetensors").read_bytes()
    ours, theirs = (torch.load(run / "last.ckpt")["state_dict"] for run in (first, second))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    validations = [
        [row for row in (run / "curves.csv").read_text().split() if "val/" in row] for run in (first, second)
    ]
    assert validations[0] == validations[1]


@pytest.mark.parametrize(
    ("model", "more"),
    [
        ("p2pnet", ["trainer.accumulate_grad_batches=2", "callbacks=weight_averaging"]),
        ("p2pnet", ["trainer.max_epochs=3", "trainer.check_val_every_n_epoch=1"]),
        ("pcb_rpp", []),
    ],
)
def test_a_run_that_dies_at_every_step_is_the_uninterrupted_run(tmp_path, tiny, monkeypatch, model, more):
    staged = [*TINY_PEOPLE, "model.stages=[0.3,0.6]", "loss=identity_triplet_centre", "loss.mining=random"]
    settings = [f"model={model}", *(tiny if model == "p2pnet" else staged), *LONGER, *more]
    run_training(*settings, f"out={tmp_path}/whole")
    arguments = [*settings, "trainer.checkpoint_minutes=0", f"out={tmp_path}/broken"]
    for step in range(9):
        with monkeypatch.context() as patch:
            interrupt(patch, step, die)
            with pytest.raises(MemoryError):
                run_training(*arguments)
        arguments = [f"resume={tmp_path}/broken"]
    run_training(*arguments)
    assert_same_run(tmp_path / "whole", tmp_path / "broken")


def train_on_one_thread(*arguments):
    torch.set_num_threads(1)
    run_training(*arguments)


@pytest.mark.parametrize("model", ["p2pnet", "pcb_rpp"])
def test_a_run_killed_at_ten_random_moments_is_the_uninterrupted_run(tmp_path, tiny, model):
    processes = multiprocessing.get_context("forkserver")  # which imports torch only once
    processes.set_forkserver_preload(["crowdkit.engine.jobs", "crowdkit.core.zoo"])

    def start(*arguments):
        process = processes.Process(target=train_on_one_thread, args=arguments)
        process.start()
        return process

    def last_save():
        return checkpoint.stat().st_mtime_ns if checkpoint.exists() else None

    staged = [*TINY_PEOPLE, "model.stages=[0.1,0.3]"]
    settings = [f"model={model}", *(tiny if model == "p2pnet" else staged), *LONGER, "trainer.max_steps=60"]
    whole, moments = start(*settings, f"out={tmp_path}/whole"), random.Random(0)
    arguments = [*settings, "trainer.checkpoint_minutes=0", f"out={tmp_path}/broken"]
    checkpoint = tmp_path / "broken/last.ckpt"
    for _ in range(10):
        saved, process = last_save(), start(*arguments)
        while last_save() == saved and process.is_alive():
            time.sleep(0.005)
        time.sleep(moments.uniform(0, 0.08))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        arguments = [f"resume={tmp_path}/broken"]
    start(*arguments).join()
    whole.join()
    assert_same_run(tmp_path / "whole", tmp_path / "broken")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_exits_non_zero(tmp_path, tiny, monkeypatch, caplog, number):
    run_training(*tiny, *LONGER, f"out={tmp_path}/whole")
    interrupt(monkeypatch, 3, lambda: signal.raise_signal(number))
    with pytest.raises(SystemExit) as stop:
        run_training(*tiny, *LONGER, f"out={tmp_path}/broken")
    assert stop.value.code == 128 + number
    assert f"resume={tmp_path}/broken" in caplog.text
    assert torch.load(tmp_path / "broken/last.ckpt")["global_step"] == 4

    run_training(f"resume={tmp_path}/broken", "data.workers=1")
    assert_same_run(tmp_path / "whole", tmp_path / "broken")


def test_death_before_the_first_checkpoint_or_after_the_last(tmp_path, tiny, monkeypatch):
    expected = run_training(*tiny, f"out={tmp_path}/whole")
    interrupt(monkeypatch, 3, die)
    with pytest.raises(MemoryError):
        run_training(*tiny, f"out={tmp_path}/broken")
    run_training(f"resume={tmp_path}/broken")
    (tmp_path / "broken/metrics.json").unlink()
    assert run_training(f"resume={tmp_path}/broken")["test/mae"] == expected["test/mae"]
    assert_same_run(tmp_path / "whole", tmp_path / "broken")


def test_resume_refuses_other_settings_and_other_folders(tmp_path, tiny):
    run_training(*tiny, f"out={tmp_path}/r")
    with pytest.raises(InputError, match=r"optim\.lr cannot be given"):
        run_training(f"resume={tmp_path}/r", "optim.lr=0.1")
    with pytest.raises(InputError, match="not the folder of a training run"):
        run_training(f"resume={tmp_path}")


def curve(run, name):
    rows = [row.split(",") for row in (run / "curves.csv").read_text().split()]
    return {int(step): float(value) for step, logged, value in rows if logged == name}


@pytest.mark.parametrize("stopped", [False, True])
def test_a_run_can_be_lengthened(tmp_path, tiny, monkeypatch, stopped):
    run, steady = tmp_path / "run", [*tiny, "optim=adam", "select_on=last", "trainer.log_every_n_steps=1"]
    run_training(*steady, "trainer.max_steps=8", f"out={tmp_path}/whole")
    if stopped:
        interrupt(monkeypatch, 1, lambda: signal.raise_signal(signal.SIGTERM))
    with suppress(SystemExit):
        run_training(*steady, f"out={run}")
    assert run_training(f"resume={run}", "trainer.max_steps=8")["step"] == 8
    assert (run / "weights.safetensors").read_bytes() == (tmp_path / "whole/weights.safetensors").read_bytes()
    assert curve(run, "train/total") == curve(tmp_path / "whole", "train/total")
    assert (run / "after_4_steps/weights.safetensors").exists() != stopped
    assert run_training(f"resume={run}")["step"] == 8
    with pytest.raises(InputError, match="must be above 8"):
        run_training(f"resume={run}", "trainer.max_steps=6")


def test_a_lengthened_run_follows_the_schedule_of_its_new_length(tmp_path, tiny):
    settings = [*tiny[:5], *tiny[6:], "trainer.log_every_n_steps=1", "optim.warmup=0", "test=false"]
    run_training(*settings, "trainer.max_epochs=1", f"out={tmp_path}/run")
    run_training(f"resume={tmp_path}/run", "trainer.max_epochs=2")
    rates = curve(tmp_path / "run", "train/lr")
    assert list(rates) == [1, 2, 3, 4, 5, 6]
    assert rates[4] == pytest.approx(2e-4 / 2)  # half way down the cosine


def test_a_run_that_stopped_early_trains_no_more(tmp_path, tiny):
    stopping = [
        "callbacks=early_stopping",
        "callbacks.early_stopping.min_delta=1e9",
        "callbacks.early_stopping.patience=1",
    ]
    run_training(*tiny, *stopping, "trainer.max_steps=20", "trainer.validations=10", f"out={tmp_path}/run")
    (tmp_path / "run/metrics.json").unlink()
    run_training(f"resume={tmp_path}/run")
    assert torch.load(tmp_path / "run/last.ckpt")["global_step"] == 4


@pytest.mark.parametrize("change", ["an added photo", "a moved point"])
def test_changed_data_is_noticed(tmp_path, tiny, monkeypatch, change):
    interrupt(monkeypatch, 1, lambda: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit):
        run_training(*tiny, f"out={tmp_path}/run")
    folder, number = tmp_path / "ShanghaiTech/part_A/train_data", 9 if change == "an added photo" else 1
    points = write_scene(folder / f"images/IMG_{number}.jpg", number)
    write_shanghaitech_labels(folder / f"ground-truth/GT_IMG_{number}.mat", points + 1)
    with pytest.raises(InputError, match="The data has changed"):
        run_training(f"resume={tmp_path}/run")
