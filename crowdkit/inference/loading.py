"""`crowdkit.load`."""

import os
from pathlib import Path

import torch

from crowdkit.inference.counters import Counter, build_counter
from crowdkit.inference.hardware import best_device, choose_precision, tune
from crowdkit.inference.weights import Weights
from crowdkit.networks.catalogue import build_network


def load(weights: str | os.PathLike[str], *, device: str | None = None, precision: str = "auto") -> Counter:
    """Open a run's `weights.safetensors` as a counter. Nothing is downloaded.

    Args:
        device: A torch device; by default the best one present.
        precision: "float32", "bfloat16", or "auto" for the faster of the two on that device.
    """
    target = torch.device(device) if device else best_device()
    counter = restore(Weights.open(Path(weights)))
    counter.network.to(target)
    counter.precision = choose_precision(precision, target)
    return counter


def restore(weights: Weights) -> Counter:
    """The counter that the weights were saved from, on the CPU and in float32."""
    network = build_network(**weights.network)
    weights.copy_into(network)
    tune(network.eval())
    return build_counter(network, **weights.prediction)
