"""`crowdkit.load`: from a weights file to the predictor that suits its network."""

import os
from typing import TYPE_CHECKING, Any, Literal, overload

import torch

from crowdkit.core.allocator import reserve_memory
from crowdkit.core.folding import fold_batch_norms
from crowdkit.core.hardware import choose_device, choose_precision, round_weights, tune
from crowdkit.core.network import Network, build_network
from crowdkit.core.predictor import Predictor
from crowdkit.core.resizing import Resize
from crowdkit.core.weights import Weights

if TYPE_CHECKING:
    from crowdkit.crowd.counter import Counter
    from crowdkit.objects.counter import ExemplarCounter

Device = str | torch.device | None


@overload
def load(weights: Literal["crowd"] = ..., *, device: Device = ..., precision: str = ...) -> "Counter": ...
@overload
def load(weights: Literal["objects"], *, device: Device = ..., precision: str = ...) -> "ExemplarCounter": ...
@overload
def load(weights: str | os.PathLike[str], *, device: Device = ..., precision: str = ...) -> Any: ...
def load(weights: str | os.PathLike[str] = "crowd", *, device: Device = None, precision: str = "auto") -> Any:
    """Open a model as a `Counter`, an `ExemplarCounter` or an `Embedder`.

    Nothing is downloaded but a frozen transformer, such as that of "objects", the first time.

    Args:
        weights: A run's folder or `weights.safetensors`, or the name of a bundled model.
        device: Such as "cpu" or "cuda:1"; by default the best one present.
        precision: "float32", "bfloat16", or "auto" for the faster of the two on that device.
    """
    return restore(Weights.open(weights), device=device, precision=precision)


def restore(weights: Weights, *, device: Device, precision: str) -> Predictor:
    """A predictor whose network is fit for nothing but predicting."""
    target = choose_device(device)
    with torch.random.fork_rng(devices=[]):  # a new network draws random weights
        network = build_network(**weights.network)
    weights.copy_into(network)
    fold_batch_norms(network)
    tune(network.eval().to(target))
    precision = choose_precision(precision, target)
    if precision == "bfloat16" and network.feature_source is not None:
        round_weights(network.feature_source)  # some heads compute in float32
    predictor = build_predictor(network, **weights.prediction, precision=precision, trusts_prompts=False)
    if target.type == "cpu":
        reserve_memory(predictor)
    return predictor


def build_predictor(network: Network, *, trusts_prompts: bool = True, **settings: Any) -> Predictor:
    """By default, one that scores a dataset. `settings` are as `Predictor.settings` gives them."""
    if "resize" in settings:
        settings["resize"] = Resize(**settings["resize"])
    return network.predictor_class(network=network, trusts_prompts=trusts_prompts, **settings)
