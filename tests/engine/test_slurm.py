"""With SLURM's variables and a stand-in for `scontrol`. No test here has run on a real cluster."""

import json
import os
import shutil
import signal
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest

from crowdkit.fit.loaders import _spare_cores
from crowdkit.fit.task import Task
from tests.miniatures import run_evaluation, run_training, start_command

pytestmark = pytest.mark.slow


@pytest.fixture
def batch_job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {"JOB_ID": 77, "JOB_NAME": "train", "NTASKS": 4, "PROCID": 0, "LOCALID": 0, "NODEID": 0}
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))


@pytest.mark.usefixtures("batch_job")
def test_another_runs_checkpoint_in_the_working_folder_is_ignored(tiny):
    run_training("model=uot", *tiny, "out=a")
    shutil.copy("a/last.ckpt", "hpc_ckpt_1.ckpt")
    other = run_training("model=uot", *tiny, "seed=1", "out=b")
    scored = run_evaluation("weights=b", tiny[-2], "out=scores")
    assert (
        scored["test/mae"] == other["test/mae"] != json.loads(Path("a/metrics.json").read_text())["test/mae"]
    )


@pytest.mark.usefixtures("batch_job")
@pytest.mark.parametrize("out", [[], ["out=runs/named"]])
def test_a_requeued_job_resumes_its_run(tmp_path, tiny, monkeypatch, out):
    Path("scontrol").write_text('#!/bin/sh\necho "$@" > asked\n')
    Path("scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    steps, training_step = [], Task.training_step

    def warned(task, batch, batch_idx):
        steps.append(task.global_step)
        if steps == [0, 1]:
            signal.raise_signal(signal.SIGUSR1)
        return training_step(task, batch)

    monkeypatch.setattr(Task, "training_step", warned)
    with pytest.raises(SystemExit):
        run_training(*tiny, *out)
    assert Path("asked").read_text() == "requeue 77\n"
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    run_training(*tiny, *out)
    assert (steps, len(list(Path("runs").iterdir()))) == ([0, 1, 2, 3], 1)


@pytest.mark.usefixtures("batch_job")
def test_the_tasks_of_srun_are_the_ranks(tiny):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    step = {"SLURM_STEP_NUM_TASKS": "2", "SLURM_NTASKS": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    tasks = [
        start_command(
            "crowdkit.train",
            *tiny,
            "strategy=ddp_cpu",
            env=os.environ | step | {"SLURM_PROCID": n, "SLURM_LOCALID": n},
        )
        for n in "01"
    ]
    outputs = [task.communicate(timeout=300)[0] for task in tasks]
    assert [task.returncode for task in tasks] == [0, 0], outputs
    assert ["2 x cpu" in output for output in outputs] == [True, False]
    assert len(list(Path("runs").glob("*/metrics.json"))) == 1


def test_workers_are_counted_from_the_jobs_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 128)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)))
    assert _spare_cores(SimpleNamespace(num_devices=1)) == 5
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    assert _spare_cores(SimpleNamespace(num_devices=2)) == 1
