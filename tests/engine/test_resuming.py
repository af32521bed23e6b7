import multiprocessing
import random
import signal
import time

import pytest
import torch

from crowdkit.errors import InputError
from crowdkit.fit.task import Task
from tests.miniatures import TINY_PEOPLE, run_training

LONGER = [
    "trainer.max_steps=9",
    "trainer.validations=3",
    "trainer.log_every_n_steps=2",
    "optim.freeze_norm_after=0.7",
]


def interrupt(monkeypatch, step, action):
    """Do `action` in the middle of a training step, the first time that it comes."""
    pending, training_step = {step}, Task.training_step

    def interrupted(task, batch):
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


@pytest.mark.parametrize("model", ["p2pnet", "pcb_rpp"])
def test_a_run_that_dies_at_every_step_is_the_uninterrupted_run(tmp_path, tiny, monkeypatch, model):
    staged = [*TINY_PEOPLE, "model.stages=[0.3,0.6]", "loss=identity_triplet_centre", "loss.mining=random"]
    settings = [f"model={model}", *(tiny if model == "p2pnet" else staged), *LONGER]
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
    processes.set_forkserver_preload(["crowdkit.train", "crowdkit.core.zoo"])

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
