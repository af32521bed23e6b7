"""Checkpoints of the papers' own code, as crowdkit weights. Nothing in them is ever run."""

import pickle
import re
import warnings
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from crowdkit.errors import InputError
from crowdkit.inference.loading import build_predictor
from crowdkit.inference.weights import Weights
from crowdkit.networks.catalogue import build_network

State = dict[str, Tensor]

CONTAINERS = ("model", "model_state_dict", "state_dict")  # where training code keeps its state dict
UNKNOWN = "unknown"
RESNETS = {  # by the number of blocks in layer3, and of convolutions in a block
    (2, 2): "resnet18",
    (6, 2): "resnet34",
    (6, 3): "resnet50",
    (23, 3): "resnet101",
    (36, 3): "resnet152",
}


class Translation(NamedTuple):
    """How one project's checkpoint reads in crowdkit's terms."""

    project: str
    network: dict[str, Any]
    prediction: dict[str, Any]
    layers: dict[str, str | None]  # their names to ours; None for a layer that never affects the output
    assumed: str  # what the checkpoint does not say
    selected_on: str = UNKNOWN


def convert_checkpoint(path: Path, *, last_stride: int | None = None) -> Weights:
    """Import a checkpoint of P2PNet, the Generalized Loss or the strong baseline.

    Args:
        last_stride: Of a strong baseline, whose checkpoint does not hold it; by default 1.
    """
    state = _read_state(path)
    if "classifier.weight" in state and any(key.startswith("base.") for key in state):
        translation = _strong_baseline(state, last_stride or 1)
    elif last_stride:
        raise InputError(f"The last stride is a setting of the strong baseline, and {path} is not one.")
    elif "fpn.P4_1.weight" in state and "regression.output.bias" in state:
        translation = _p2pnet(state)
    elif "reg_layer.0.weight" in state:
        translation = _generalized_loss()
    else:
        raise InputError(
            f"{path} is not a checkpoint of P2PNet, the Generalized Loss or the strong baseline. "
            f"Its first tensor is {next(iter(state))}."
        )

    network = build_network(**translation.network)
    network.load_state_dict(_translate(state, translation, network.state_dict()))
    training = {
        "data": UNKNOWN,
        "splits": {},
        "selected_on": translation.selected_on,
        "step": UNKNOWN,
        "converted_from": {"project": translation.project, "file": path.name, "assumed": translation.assumed},
    }
    prediction = build_predictor(network, **translation.prediction).settings()
    return Weights(network.state_dict(), network.description, prediction, training)


def _p2pnet(state: State) -> Translation:
    has_norm = "backbone.body1.1.weight" in state
    starts = (0, 13, 23, 33, 43) if has_norm else (0, 9, 16, 23, 30)  # of the four parts, in VGG's layers
    layers: dict[str, str | None] = {
        f"backbone.body{part}.{index - start}": f"backbone.layers.features_{index}"
        for part, (start, stop) in enumerate(pairwise(starts), 1)
        for index in range(start, stop)
    }
    layers |= {"fpn.P4_1": "neck.laterals.0", "fpn.P5_1": "neck.laterals.1", "fpn.P4_2": "neck.output"}
    layers |= dict.fromkeys(["fpn.P3_1", "fpn.P3_2", "fpn.P5_2"])
    for head in ("regression", "classification"):
        layers |= {f"{head}.conv1": f"{head}.0", f"{head}.conv2": f"{head}.2", f"{head}.output": f"{head}.4"}
        layers |= dict.fromkeys([f"{head}.conv3", f"{head}.conv4"])
    points = state["regression.output.bias"].numel() // 2
    network = {
        "name": "p2pnet",
        "backbone": "vgg16_bn.tv_in1k" if has_norm else "vgg16.tv_in1k",
        "stride": 8,
        "points_per_cell": points,
        "layout": "grid",
        "width": 256,
        "offset_scale": 100.0,
    }
    assumed = (
        f"each cell's {points} reference points form the squarest grid, no taller than wide; "
        "the weights were chosen on the test images, as that code does"
    )
    return Translation("P2PNet", network, {"resize": {}, "threshold": 0.5}, layers, assumed, "test")


def _generalized_loss() -> Translation:
    layers: dict[str, str | None] = {"reg_layer": "head"}
    layers |= {f"features.{index}": f"backbone.layers.features_{index}" for index in range(36)}
    return Translation(
        "Generalized Loss",
        {"name": "density", "backbone": "vgg19.tv_in1k", "width": 256, "neck": False, "activation": "abs"},
        {"resize": {"min_short_side": 512, "max_short_side": 2048}, "cell_offset": 1.0},
        layers,
        "it is not from the Bayesian loss or DM-Count, whose tensors may have the same names but upsample "
        "differently; images were resized as for UCF-QNRF",
    )


def _strong_baseline(state: State, last_stride: int) -> Translation:
    blocks = sum(bool(re.fullmatch(r"base\.layer3\.\d+\.conv1\.weight", key)) for key in state)
    depth = (blocks, 3 if "base.layer3.0.conv3.weight" in state else 2)
    if depth not in RESNETS:
        raise InputError(f"A strong baseline's backbone must be one of {', '.join(RESNETS.values())}.")
    has_neck = "bottleneck.weight" in state
    network = {
        "name": "reid_baseline",
        "backbone": f"{RESNETS[depth]}.tv_in1k",
        "identities": len(state["classifier.weight"]),
        "last_stride": last_stride,
        "neck": has_neck,
        "stem_relu": False,
    }
    return Translation(
        "strong baseline",
        network,
        {"height": 256, "width": 128, "mirror": False, "distance": "cosine"},
        {"base": "backbone.layers", "bottleneck": "head.neck", "classifier": "head.classifier"},
        f"the last stride is {last_stride}; crops were 128 px wide and 256 px high",
    )


def _translate(state: State, translation: Translation, ours: State) -> State:
    """Their tensors under our names. Any that is left over, missing or of another shape is refused."""

    def mismatch(problem: str) -> InputError:
        return InputError(
            f"This checkpoint resembles the official {translation.project} network on "
            f"{translation.network['backbone']}, but {problem}. Altered networks cannot be converted."
        )

    # Their code keeps the normalisation outside the network, and old PyTorch counts no batches.
    implied = ("backbone.mean", "backbone.std", "num_batches_tracked")
    translated = {name: tensor for name, tensor in ours.items() if name.endswith(implied)}
    for key, tensor in state.items():
        layer = next((layer for layer in translation.layers if key.startswith(f"{layer}.")), None)
        if layer is None:
            raise mismatch(f"has an extra tensor, {key}")
        if (our_layer := translation.layers[layer]) is None:
            continue
        name = our_layer + key.removeprefix(layer)
        if name not in ours:
            raise mismatch(f"has an extra tensor, {key}")
        if tensor.shape != ours[name].shape:
            raise mismatch(f"its {key} has the shape {list(tensor.shape)}, not {list(ours[name].shape)}")
        translated[name] = tensor
    if missing := [name for name in ours if name not in translated]:
        raise mismatch(f"has no tensor for {missing[0]}")
    return translated


def _read_state(path: Path) -> State:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            content = torch.load(file, map_location="cpu", weights_only=True)
        except Exception as error:  # what a damaged file raises depends on where the damage is
            if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
                raise InputError(
                    f"{path} holds Python objects, such as a whole pickled model, and loading them could run "
                    "any code. If you trust the file, load it in the project that wrote it, save the tensors "
                    'alone with torch.save(model.state_dict(), "state.pth"), and convert that.'
                ) from error
            raise InputError(f"{path} is damaged, or is not a checkpoint written by torch.save.") from error
    if isinstance(content, dict):
        content = next((content[key] for key in CONTAINERS if key in content), content)
    if not (isinstance(content, dict) and content and all(isinstance(v, Tensor) for v in content.values())):
        raise InputError(f"{path} holds no state dict, neither alone nor under {', '.join(CONTAINERS)}.")
    return {str(key).removeprefix("module."): tensor for key, tensor in content.items()}
