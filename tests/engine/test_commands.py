"""With real processes: commands as users run them, and ranks as those start them."""

import json
import os
import signal
import struct

import pytest
import torch
from wandb.proto.wandb_internal_pb2 import Record

from crowdkit.errors import InputError
from tests.miniatures import (
    TINY,
    TINY_OBJECTS,
    TINY_PEOPLE,
    TOY_OBJECTS,
    run_evaluation,
    run_training,
    start_command,
)

pytestmark = pytest.mark.slow

TOY_CROWD = [*TINY, "data=toy_crowd", "data.reader.train=6", "data.reader.test=1"]


def finish(process):
    output, _ = process.communicate(timeout=300)
    return process.returncode, output


def wandb_records(log):
    """A run's log is a 7-byte header, then protobuf records in fragments that stay within 32 KiB blocks."""
    position, pending = 7, b""
    while position < len(log):
        if -position % 32768 < 7:
            position += -position % 32768
        length, kind = struct.unpack_from("<4xHB", log, position)
        pending += log[position + 7 : position + 7 + length]
        position += 7 + length
        if kind in (1, 4):  # a whole record, or its last fragment
            yield Record.FromString(pending)
            pending = b""


def test_a_mistake_is_a_message_and_leaves_nothing(tmp_path):
    status, output = finish(start_command("crowdkit.train", "data.root=nowhere", cwd=tmp_path))
    assert status == 2
    assert output.startswith(f"Error: ShanghaiTech Part A was not found in {tmp_path}/nowhere")
    assert "Traceback" not in output
    assert list(tmp_path.iterdir()) == []


def test_a_sweep_needs_multirun(tmp_path):
    status, output = finish(start_command("crowdkit.train", "sweep=p2pnet_stride", cwd=tmp_path))
    assert (status, "needs -m" in output) == (2, True)


def test_a_sweep_outlives_a_failed_job_and_then_does_only_what_is_left(tmp_path, tiny):
    shared = ["-m", *tiny, "logger=wandb", "logger.offline=true", "out=seeds"]
    status, output = finish(start_command("crowdkit.train", *shared, "seed=-1,1", cwd=tmp_path))
    assert status == 1
    assert "seed must be at least 0" in output
    assert "Traceback" not in output
    assert "experiment=cpu/p2pnet_sha" in output or "x cuda" in output

    status, output = finish(start_command("crowdkit.train", *shared, "seed=1,2", cwd=tmp_path))
    assert (status, output.count("already finished")) == (0, 1), output
    for seed in (1, 2):
        (log_file,) = tmp_path.glob(f"seeds/seed={seed}-*/wandb/offline-run-*/*.wandb")
        records = list(wandb_records(log_file.read_bytes()))
        config = {item.key: item.value_json for record in records for item in record.run.config.update}
        logged = {item.key or item.nested_key[0] for record in records for item in record.history.item}
        assert json.loads(config["seed"]) == seed
        assert {record.run.run_group for record in records} == {"", "seeds"}
        assert {"train/total", "val/mae", "val/worst_1"} <= logged


@pytest.mark.parametrize("model", ["p2pnet", "uot", "objects"])
def test_two_processes_score_as_one_does(tmp_path, tiny, model, capfd):
    data = [tiny[-2], "data.val_fraction=0.1"]  # fewer images than ranks
    if model == "objects":
        tiny, data = [*TINY_OBJECTS, "data.batch_size=2"], TOY_OBJECTS
    shared = run_training(f"model={model}", *tiny, *data, "strategy=ddp_cpu", f"out={tmp_path}/run")
    assert "2 x cpu" in capfd.readouterr().out
    alone = run_evaluation(f"weights={tmp_path}/run/weights.safetensors", *data, f"out={tmp_path}/alone")
    scores = {key: value for key, value in alone.items() if isinstance(value, int | float)}
    assert "test/mae" in scores
    assert {key: shared[key] for key in scores} == pytest.approx(scores)


@pytest.mark.parametrize(
    "model",
    [
        ["model=reid_hybrid", *TINY_PEOPLE, "model.stages=[0.25,0.5]", "optim.lr=0.01"],
        ["model=uot", "loss=dm_count", *TOY_CROWD, "optim.lr=1e-4"],
        [
            "model=p2pnet",
            *TOY_CROWD,
            "optim.lr=1e-3",
            "trainer.sync_batchnorm=true",
            "optim.freeze_norm_after=1",
        ],
    ],
    ids=lambda settings: settings[0],
)
def test_two_processes_train_as_one_does(tmp_path, model):
    # With BatchNorm's running or shared statistics, a sample's gradient does not depend on which rank has it.
    settings = [
        "optim=sgd_pcb",
        "optim.freeze_norm_after=0",
        *model,
        "trainer.precision=float32",
        "test=false",
    ]
    run_training(*settings, "strategy=ddp_cpu", f"out={tmp_path}/two")
    run_training(*settings, "strategy=cpu", f"out={tmp_path}/one")
    one, two = (torch.load(tmp_path / name / "last.ckpt")["state_dict"] for name in ("one", "two"))
    torch.testing.assert_close(two, one, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("setting", "number"), [("data.workers=1", signal.SIGTERM), ("strategy=ddp_cpu", signal.SIGINT)]
)
def test_a_signal_to_the_whole_process_group_saves_the_run(tmp_path, tiny, setting, number):
    arguments = [*tiny, setting, "trainer.max_steps=1000000", "out=run"]
    process = start_command("crowdkit.train", *arguments, cwd=tmp_path, start_new_session=True)
    next(line for line in process.stdout if "Estimate" in line)
    with pytest.raises(InputError, match="still training"):
        run_training(f"resume={tmp_path}/run", "strategy=cpu")
    os.killpg(process.pid, number)
    status, output = finish(process)
    assert (status, "resume=run" in output, "Traceback" in output) == (128 + number, True, False), output
    assert torch.load(tmp_path / "run/last.ckpt")["global_step"] > 0


def test_an_error_in_one_process_ends_them_all(tmp_path, tiny):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/val").touch()  # only the first process writes there
    arguments = [*tiny, "strategy=ddp_cpu", "out=run"]
    status, output = finish(start_command("crowdkit.train", *arguments, cwd=tmp_path))
    assert (status, "FileExistsError" in output) == (1, True), output


@pytest.mark.parametrize(
    "launch",
    [
        ["torch.distributed.run", "--standalone", "--nproc-per-node=2", "-m", "crowdkit.train", "--multirun"],
        ["crowdkit.train", "-m", "hydra/launcher=submitit_local"],
    ],
    ids=["torchrun", "submitit"],
)
def test_a_launcher_gives_both_processes_each_job_of_a_sweep(tmp_path, tiny, launch):
    status, output = finish(start_command(*launch, *tiny, "strategy=ddp_cpu", "seed=0,1", cwd=tmp_path))
    assert status == 0, output
    jobs = sorted(tmp_path.glob("runs/sweeps/adhoc/seed=*"))
    assert [job.name.partition("-")[0] for job in jobs] == ["seed=0", "seed=1"]
    for job in jobs:
        alone = run_evaluation(f"weights='{job}'", tiny[-2], f"out='{job}/alone'")
        assert json.loads((job / "metrics.json").read_text())["test/mae"] == pytest.approx(alone["test/mae"])


def test_loader_workers_end_with_a_killed_run(tmp_path, tiny):
    process = start_command(
        "crowdkit.train", *tiny, "data.workers=1", "trainer.max_steps=1000000", cwd=tmp_path
    )
    next(line for line in process.stdout if "Estimate" in line)
    process.kill()
    process.communicate(timeout=60)  # which returns only when no process holds its output open
    assert process.returncode == -signal.SIGKILL
