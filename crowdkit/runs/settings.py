"""A run's settings, addressed by dotted keys, and which of them decide its result."""

from collections.abc import Iterable, Iterator
from typing import Any

CONFIG_VERSION = 2

# They say where and how a run computes, not what. A resumed run may change them.
INCIDENTAL = (
    "strategy",
    "logger",
    "data.workers",
    "trainer.checkpoint_minutes",
    "trainer.log_every_n_steps",
    "trainer.enable_progress_bar",
)
# These only place a run.
PLACEMENT = ("out", "resume", "redo", "sweep_name", "config_version")
LENGTH = ("trainer.max_steps", "trainer.max_epochs")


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


def deciding(config: dict[str, Any]) -> dict[str, Any]:
    """The settings that decide what a run gives, by dotted key. The reader's root only repeats the data's."""
    ignored = (
        (*INCIDENTAL, *PLACEMENT, "data.reader.root")
        if "root" in config["data"]
        else (*INCIDENTAL, *PLACEMENT)
    )
    return {key: value for key, value in leaves(config) if not is_under(key, ignored)}
