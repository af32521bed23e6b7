"""A training step of every model, as `crowdkit.train` takes it: loading, loss and logging included."""

import logging
import os
import tempfile
import time
from contextlib import redirect_stderr, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from lightning import Callback
from torch.utils._pytree import tree_leaves

from crowdkit.engine import run
from crowdkit.engine.config import compose_config
from crowdkit.train import train
from experiments.benchmarks.inputs import FEW_OBJECTS, LIGHT_REID, generated_people, shanghaitech_part
from experiments.benchmarks.measuring import Case, Measurement, measure, peak_gb
from experiments.benchmarks.plain import make_plain
from experiments.textbook.p2pnet import PlainP2PNet, training_step

ENOUGH_SECONDS = 2.0
WARM_UP_STEPS = 2  # the heap grows until the optimiser's state and the activations have both been there
LAST_STAGE = "model.stages=[0,0]"
PAPERS = {
    "p2pnet, 32 x 128 px": ["experiment=paper/p2pnet_sha"],
    "uot, 1 x 512 px": ["experiment=paper/uot_shb"],
    "laonet, 1 x 384 px": ["experiment=paper/laonet_fsc147", *FEW_OBJECTS, "data.batch_size=1"],
    "reid_baseline, 16 crops": ["experiment=paper/reid_baseline_market1501", *generated_people(256)],
    "pcb, 16 crops": ["experiment=paper/pcb_market1501", *generated_people(384)],
    "pcb_rpp, 16 crops": ["experiment=paper/pcb_rpp_market1501", *generated_people(384), LAST_STAGE],
    "mgn, 16 crops": ["experiment=paper/mgn_market1501", *generated_people(384)],
    "reid_hybrid, 16 crops": ["experiment=paper/reid_hybrid_market1501", *generated_people(384), LAST_STAGE],
}
LIGHT = {
    "crowd, 8 x 192 px": ["model=crowd", "data=sha"],
    "crowd, 80 x 192 px": ["model=crowd", "data=sha", "data.batch_size=80"],
    "light uot, 10 x 160 px": ["experiment=cpu/uot_sha"],
    "light reid_baseline, 48 crops": LIGHT_REID,
    "objects, 8 x 336 px": ["model=objects", *FEW_OBJECTS],
}


class TimedEnough(Exception):
    pass


class StepClock(Callback):
    """Times whole steps, and within them the network: its two passes and the optimiser."""

    def __init__(self):
        self.step_ends, self.network_seconds = [], []

    def on_train_start(self, trainer, task):
        task.register_forward_pre_hook(self._start)
        task.register_forward_hook(self._after_forward)
        trainer.optimizers[0].register_step_post_hook(self._stop)

    def on_train_batch_start(self, *_):
        self.network_seconds.append(0.0)

    def on_train_batch_end(self, *_):
        self.step_ends.append(time.perf_counter())
        if self._timed_steps().sum() > ENOUGH_SECONDS:
            raise TimedEnough

    def measurement(self):
        step = self._timed_steps().mean()
        outside = 1 - np.mean(self.network_seconds[WARM_UP_STEPS:]) / step
        return Measurement(float(step), peak_gb(), f"{outside:.0%} outside the network")

    def _timed_steps(self):
        return np.diff(self.step_ends[WARM_UP_STEPS - 1 :])

    def _after_forward(self, task, inputs, outputs):
        self._stop()
        tensors = [leaf for leaf in tree_leaves(outputs) if getattr(leaf, "requires_grad", False)]
        torch.autograd.graph.register_multi_grad_hook(tensors, self._start, mode="any")

    def _start(self, *_):
        self.started = time.perf_counter()

    def _stop(self, *_):
        self.network_seconds[-1] += time.perf_counter() - self.started


def step(overrides, plain=False):
    if plain:
        make_plain(training=True)
    clock, fitting_trainer = StepClock(), run.fitting_trainer

    def with_clock(config, data, folder, callbacks, loggers):
        return fitting_trainer(config, data, folder, [*callbacks, clock], loggers)

    logging.disable()
    with (
        tempfile.TemporaryDirectory() as out,
        Path(os.devnull).open("w") as nowhere,
        redirect_stderr(nowhere),
        patch.object(run, "fitting_trainer", with_clock),
        suppress(TimedEnough),
    ):
        settings = ["backbone.pretrained=false", "strategy=cpu", "trainer.precision=auto", f"out={out}"]
        train(compose_config("train", [*overrides, *settings]))
    return clock.measurement()


def official_p2pnet_step():
    records, network = shanghaitech_part("A"), PlainP2PNet()
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-4)
    return measure(
        lambda: training_step(network, optimizer, [records[i] for i in torch.randperm(len(records))[:8]])
    )


def cases(scratch):
    for name, overrides in PAPERS.items():
        official = {"official*": official_p2pnet_step} if name.startswith("p2pnet") else {}
        baselines = {"plain": partial(step, overrides, plain=True)} | official
        yield Case("Training step", name, partial(step, overrides), baselines)
    for name, overrides in LIGHT.items():
        yield Case("Training step", name, partial(step, overrides))
