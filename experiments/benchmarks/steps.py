"""Timing crowdkit's training steps as a run takes them: in Lightning's loop, loading included."""

import statistics
import time
from itertools import pairwise

from lightning import Callback

from crowdkit.inference.hardware import choose_precision
from crowdkit.training.assembly import build_data, build_task, build_trainer
from crowdkit.training.config import compose_config


class StepClock(Callback):
    def __init__(self):
        self.ticks = []

    def on_train_batch_end(self, *_):
        self.ticks.append(time.perf_counter())


def seconds_per_step(overrides, steps):
    """The median of `steps` steps on the CPU with random weights, after one to warm up."""
    cfg = compose_config("train", [*overrides, "backbone.pretrained=false", "strategy=cpu"])
    data, clock = build_data(cfg), StepClock()
    task = build_task(cfg, data, resuming=False)
    trainer = build_trainer(
        cfg.strategy,
        max_steps=steps + 1,
        limit_val_batches=0,
        gradient_clip_val=cfg.optim.clip_norm,
        callbacks=[clock],
    )
    task.precision = choose_precision(cfg.trainer.precision, trainer.strategy.root_device)
    trainer.fit(task, data)
    return statistics.median(end - start for start, end in pairwise(clock.ticks))
