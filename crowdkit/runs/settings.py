"""Nested settings, addressed by dotted keys."""

from collections.abc import Iterable, Iterator
from typing import Any


def leaves(node: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The dotted key and the value of each setting in nested dictionaries."""
    for key, value in node.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def is_under(key: str, names: Iterable[str]) -> bool:
    """Whether a key is one of the names, or lies below one."""
    return any(key == name or key.startswith(f"{name}.") for name in names)
