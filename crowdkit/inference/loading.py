"""`crowdkit.load`: from a weights file to the predictor that suits its network."""

import os
from typing import Any

import torch

from crowdkit.inference.counters import DensityCounter, PointCounter
from crowdkit.inference.embedder import Embedder
from crowdkit.inference.exemplars import ExemplarCounter
from crowdkit.inference.hardware import best_device, choose_precision, round_weights, tune
from crowdkit.inference.predictor import Predictor
from crowdkit.inference.resizing import Resize
from crowdkit.inference.weights import Weights
from crowdkit.networks.base import Network
from crowdkit.networks.catalogue import build_network
from crowdkit.networks.density import DensityNet
from crowdkit.networks.exemplar.base import ExemplarNetwork
from crowdkit.networks.folding import fold_batch_norms
from crowdkit.networks.p2pnet import P2PNet
from crowdkit.networks.reid.base import ReidNetwork

PREDICTORS: dict[type[Network], type[Predictor]] = {
    P2PNet: PointCounter,
    DensityNet: DensityCounter,
    ExemplarNetwork: ExemplarCounter,
    ReidNetwork: Embedder,
}


def load(
    weights: str | os.PathLike[str] = "crowd", *, device: str | None = None, precision: str = "auto"
) -> Any:
    """Open a model as a `Counter`, an `ExemplarCounter` or an `Embedder`.

    Nothing is downloaded but a frozen transformer, such as that of "objects", the first time.

    Args:
        weights: A run's folder or `weights.safetensors`, or the name of a bundled model.
        device: A torch device; by default the best one present.
        precision: "float32", "bfloat16", or "auto" for the faster of the two on that device.
    """
    return restore(Weights.open(weights), device=device, precision=precision)


def restore(weights: Weights, *, device: str | None, precision: str) -> Predictor:
    """A predictor whose network is fit for nothing but predicting."""
    target = torch.device(device) if device else best_device()
    network = build_network(**weights.network)
    weights.copy_into(network)
    fold_batch_norms(network)
    tune(network.eval().to(target))
    precision = choose_precision(precision, target)
    if precision == "bfloat16":
        round_weights(network.backbone)  # some heads compute in float32
    return build_predictor(network, **weights.prediction, precision=precision)


def build_predictor(network: Network, **settings: Any) -> Predictor:
    """`settings` are as `Predictor.settings` gives them."""
    if "resize" in settings:
        settings["resize"] = Resize(**settings["resize"])
    predictor = next(predictor for kind, predictor in PREDICTORS.items() if isinstance(network, kind))
    return predictor(network=network, **settings)
