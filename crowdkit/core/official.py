"""Checkpoints of the papers' own code, as crowdkit weights. Nothing in them is ever run."""

import pickle
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from crowdkit.core.loading import build_predictor
from crowdkit.core.network import build_network
from crowdkit.core.weights import Weights
from crowdkit.errors import InputError

State = dict[str, Tensor]

CONTAINERS = ("model", "model_state_dict", "state_dict")  # where training code keeps its state dict
UNKNOWN = "unknown"


class Translation(NamedTuple):
    """How one project's checkpoint reads in crowdkit's terms."""

    project: str
    network: dict[str, Any]
    prediction: dict[str, Any]
    layers: dict[str, str | None]  # their names to ours; None for a layer that never affects the output
    assumed: str  # what the checkpoint does not say
    selected_on: str = UNKNOWN


def converted_weights(state: State, translation: Translation, file_name: str) -> Weights:
    network = build_network(**translation.network)
    network.load_state_dict(_translate(state, translation, network.state_dict()))
    training = {
        "data": UNKNOWN,
        "splits": {},
        "selected_on": translation.selected_on,
        "step": UNKNOWN,
        "converted_from": {"project": translation.project, "file": file_name, "assumed": translation.assumed},
    }
    prediction = build_predictor(network, **translation.prediction).settings()
    return Weights(network.state_dict(), network.description, prediction, training)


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


def read_state(path: Path) -> State:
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
