"""Running under SLURM: as the tasks of `srun`, and again after a requeue."""

import logging
import os
import signal
import subprocess
from pathlib import Path

import torch
from lightning.pytorch.plugins.environments import SLURMEnvironment

from crowdkit.runs.folder import RunFolder

JOB_FILE = "slurm_job.txt"
FIRST_PORT, PORTS = 15_000, 9973

log = logging.getLogger(__name__)


def is_one_of_several_tasks() -> bool:
    """Only `srun` sets this. A batch script is one process, whatever its `--ntasks`."""
    return int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1


def become_a_rank() -> None:
    """Give this task of `srun` the variables that torchrun would."""
    tasks, rank, local_rank = (
        int(os.environ[f"SLURM_{name}"]) for name in ("STEP_NUM_TASKS", "PROCID", "LOCALID")
    )
    on_this_node = tasks // int(os.environ.get("SLURM_STEP_NUM_NODES", 1))
    nodes = os.environ.get("SLURM_STEP_NODELIST", "localhost")
    os.environ.setdefault("MASTER_ADDR", SLURMEnvironment.resolve_root_node_address(nodes))
    # Jobs and steps that share a node need ports of their own.
    step = 100 * int(os.environ["SLURM_JOB_ID"]) + int(os.environ.get("SLURM_STEP_ID", 0))
    os.environ.setdefault("MASTER_PORT", str(FIRST_PORT + step % PORTS))
    if torch.cuda.device_count() == 1:  # as with --gpus-per-task=1, where each task sees only its own
        on_this_node, local_rank = 1, 0
    variables = {
        "RANK": rank,
        "WORLD_SIZE": tasks,
        "LOCAL_RANK": local_rank,
        "LOCAL_WORLD_SIZE": on_this_node,
        "GROUP_RANK": rank // on_this_node,
    }
    os.environ.update({name: str(value) for name, value in variables.items()})


def note_job(folder: RunFolder) -> None:
    if job := os.environ.get("SLURM_JOB_ID"):
        (folder.path / JOB_FILE).write_text(job)


def folders_before_requeue(out: str | None) -> list[RunFolder]:
    """The runs that this very job had started when it was requeued. Its script then starts from the top."""
    if not int(os.environ.get("SLURM_RESTART_COUNT", 0)):
        return []
    notes = [Path(out, JOB_FILE)] if out else sorted(Path("runs").glob(f"*/{JOB_FILE}"))
    job = os.environ.get("SLURM_JOB_ID")
    return [RunFolder(note.parent) for note in notes if note.exists() and note.read_text() == job]


def requeue_if_asked(status: object) -> None:
    """SIGUSR1, from `sbatch --signal=USR1@SECONDS`, warns of the time limit. By now the run has saved."""
    job = os.environ.get("SLURM_JOB_ID")
    is_first = os.environ.get("RANK", os.environ.get("SLURM_PROCID", "0")) == "0"
    if job and is_first and status == 128 + signal.SIGUSR1:
        log.warning("Requeueing job %s.", job)
        subprocess.run(["scontrol", "requeue", job], check=False)
