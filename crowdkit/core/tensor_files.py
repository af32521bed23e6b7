"""The container of weights and galleries: tensors, versioned JSON and a checksum in a safetensors file.

Opening one runs no code from it.
"""

import json
from pathlib import Path
from typing import Any

import torch
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from crowdkit.errors import InputError
from crowdkit.io.files import replacing

LENGTH_BYTES = 8  # a safetensors file begins with the length of its JSON header


def write_tensor_file(
    path: Path, kind: str, version: int, tensors: dict[str, Tensor], description: dict[str, Any]
) -> None:
    """The same content always gives the same bytes."""
    text = json.dumps({"format": kind, "format_version": version, **description})
    plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    content = memoryview(save(plain, {"crowdkit": text, "checksum": _checksum(text, plain)}))

    # safetensors writes the entries of its metadata in a random order.
    length = int.from_bytes(content[:LENGTH_BYTES], "little")
    header = json.loads(content[LENGTH_BYTES : LENGTH_BYTES + length].tobytes())
    ordered = json.dumps(header, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
    with replacing(path) as file:
        file.writelines([content[:LENGTH_BYTES], ordered.ljust(length), content[LENGTH_BYTES + length :]])


def read_tensor_file(path: Path, kind: str, version: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors, which are mapped from the file, and the description of a file of that kind."""
    if not path.is_file():
        raise InputError(f"There is no {kind} file {path}.")
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            description = json.loads(metadata["crowdkit"])
            if (found := description.pop("format")) != kind:
                raise ValueError(f"it is a {found} file")
            file_version = description.pop("format_version")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except (SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a crowdkit {kind} file ({error}).") from error
    if file_version > version:
        raise InputError(f"{path} has format version {file_version}, which needs a newer crowdkit.")
    if "checksum" in metadata and metadata["checksum"] != _checksum(metadata["crowdkit"], tensors):
        raise InputError(f"{path} is damaged: its content does not match its checksum. Copy it again.")
    return tensors, description


def _checksum(text: str, tensors: dict[str, Tensor]) -> str:
    checksum = xxhash.xxh3_64(text.encode())
    for name, tensor in sorted(tensors.items()):
        checksum.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        if tensor.numel():
            checksum.update(tensor.detach().reshape(-1).view(torch.uint8).numpy().data)
    return checksum.hexdigest()
