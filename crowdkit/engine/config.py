"""Composing a configuration from a command line, with a short message for each mistyped option."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, OverrideType, ValueType
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from crowdkit.errors import InputError, check_choice
from crowdkit.runs.settings import is_under, leaves

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf/train.yaml").exists() else _PACKAGE.parent / "conf"


OmegaConf.register_new_resolver("sweep_folder", lambda out, name: out or f"runs/sweeps/{name}")


def options(group: str) -> list[str]:
    """What can follow `group=` on the command line."""
    files = (CONF / group).glob("**/*.yaml" if group == "experiment" else "*.yaml")
    return sorted(file.relative_to(CONF / group).with_suffix("").as_posix() for file in files)


def options_of_kind(group: str, kind: str) -> list[str]:
    return [name for name in options(group) if _kind_of(group, name) == kind]


def compose_config(name: str, arguments: Sequence[str]) -> DictConfig:
    """The configuration that `python -m crowdkit.NAME ARGUMENTS` runs with."""
    register_backbones(arguments)
    overrides = parse_overrides(arguments)
    choices = [override for override in overrides if (CONF / override.key_or_group).is_dir()]
    for choice in choices:
        if choice.key_or_group != "backbone" and not choice.is_delete():
            check_choice(choice.key_or_group, choice.value(), options(choice.key_or_group))
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            defaults = dict(
                leaves(OmegaConf.to_container(compose(name, [c.input_line or "" for c in choices])))
            )
            for override in overrides:
                if override not in choices and override.type == OverrideType.CHANGE:
                    _check_setting(override.key_or_group, override.value(), defaults)
            return compose(name, list(arguments))
    except HydraException as error:
        raise InputError(str(error)) from error


def first_job(arguments: Sequence[str]) -> list[str]:
    """The arguments of a multirun, with each list or range cut to its first value and each glob left out."""
    return [
        f"{o.get_key_element()}={next(o.sweep_string_iterator())}" if o.is_sweep_override() else argument
        for argument, o in zip(arguments, parse_overrides(arguments), strict=True)
        if o.value_type not in (ValueType.GLOB_CHOICE_SWEEP, ValueType.INTERVAL_SWEEP)
    ]


def parse_overrides(arguments: Sequence[str]) -> list[Override]:
    try:
        return OverridesParser.create().parse_overrides(list(arguments))
    except HydraException as error:
        raise InputError(
            f"Cannot read the argument {getattr(error, 'override', '')!r}. Write key=value, and quote a "
            "value with special characters twice, as in data.root=\"'photos (old)'\"."
        ) from error


def register_backbones(arguments: Sequence[str]) -> None:
    """Make any timm name an option of the `backbone` group. The network checks that timm knows it."""
    for argument in arguments:
        group, _, names = argument.partition("=")
        if group == "backbone":
            for name in set(names.split(",")) - set(options(group)):
                ConfigStore.instance().store(name, {"name": name, "pretrained": True}, group)


def _kind_of(group: str, option: str) -> str:
    node: Any = OmegaConf.load(CONF / group / f"{option}.yaml")
    if "kind" in node:
        return node.kind
    base = node.defaults[0]
    return _kind_of(group, base) if isinstance(base, str) else base.kind


def _check_setting(key: str, value: Any, defaults: dict[str, Any]) -> None:
    if key.startswith("hydra") or any(name.startswith(f"{key}.") for name in defaults):
        return
    if key not in defaults:
        ending = [name for name in defaults if name.split(".")[-1] == key.split(".")[-1]]
        closest = ending or difflib.get_close_matches(key, defaults, n=3, cutoff=0)
        raise InputError(f"There is no setting {key}. The closest: {', '.join(closest)}.")
    default = defaults[key]
    accepted = {bool: (bool,), int: (int,), float: (int, float), list: (list,)}.get(type(default))
    if default is None and isinstance(value, str) and is_under(key, ("model", "data", "loss", "optim")):
        raise InputError(f"{key} needs a number, or null for its default, not {value!r}.")
    if accepted and value is not None and "${" not in str(value) and type(value) not in accepted:
        raise InputError(f"{key} needs a value like its default, {default}, not {value!r}.")
