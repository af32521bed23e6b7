"""The container of weights and galleries: tensors and versioned JSON in a safetensors file.

Opening one runs no code from it.
"""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from crowdkit.errors import InputError
from crowdkit.io.files import replacing


def write_tensor_file(
    path: Path, kind: str, version: int, tensors: dict[str, Tensor], description: dict[str, Any]
) -> None:
    header = json.dumps({"format": kind, "format_version": version, **description})
    plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as file:
        file.write(save(plain, {"crowdkit": header}))


def read_tensor_file(path: Path, kind: str, version: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and the description of a file of that kind, up to that version."""
    if not path.is_file():
        raise InputError(f"There is no {kind} file {path}.")
    try:
        with safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {})["crowdkit"])
            if (found := description.pop("format")) != kind:
                raise ValueError(f"it is a {found} file")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except (SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a crowdkit {kind} file ({error}).") from error
    if (newest := description.pop("format_version")) > version:
        raise InputError(f"{path} has format version {newest}, which needs a newer crowdkit.")
    return tensors, description
