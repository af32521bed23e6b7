"""Importing a checkpoint of a paper's own code."""

from pathlib import Path

from crowdkit.core.official import converted_weights, read_state
from crowdkit.core.weights import Weights
from crowdkit.crowd import official as official_counters
from crowdkit.errors import InputError
from crowdkit.reid import official as official_embedders


def convert_checkpoint(path: Path, *, last_stride: int | None = None) -> Weights:
    """Import a checkpoint of P2PNet, the Generalized Loss or the strong baseline.

    Args:
        last_stride: Of a strong baseline, whose checkpoint does not hold it; by default 1.
    """
    state = read_state(path)
    translation = official_embedders.recognise(state, last_stride or 1)
    if last_stride and not translation:
        raise InputError(f"The last stride is a setting of the strong baseline, and {path} is not one.")
    translation = translation or official_counters.recognise(state)
    if not translation:
        raise InputError(
            f"{path} is not a checkpoint of P2PNet, the Generalized Loss or the strong baseline. "
            f"Its first tensor is {next(iter(state))}."
        )
    return converted_weights(state, translation, path.name)
