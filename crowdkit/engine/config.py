"""Composing a configuration from a command line, with a short message for each mistyped option."""

import difflib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, OverrideType, ValueType
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf

from crowdkit.errors import InputError, check_choice
from crowdkit.fit.options import CONF, option_files, options
from crowdkit.plugins import plugin_conf_folders
from crowdkit.runs.settings import is_under, leaves

OmegaConf.register_new_resolver("sweep_folder", lambda out, name: out or f"runs/sweeps/{name}")


class PluginSearchPath(SearchPathPlugin):
    """Makes the options in each plugin's `conf` folder options of the commands."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in plugin_conf_folders():
            search_path.append("crowdkit plugin", f"file://{folder}")


Plugins.instance().register(PluginSearchPath)


def compose_config(name: str, arguments: Sequence[str], config_dirs: Sequence[Path] = ()) -> DictConfig:
    """The configuration that `python -m crowdkit.NAME ARGUMENTS` runs with."""
    arguments = for_hydra(arguments, config_dirs)
    overrides = parse_overrides(arguments)
    choices = [o for o in overrides if option_files(o.key_or_group, config_dirs)]
    for choice in choices:
        _check_options(choice, config_dirs)
    search = [f"hydra.searchpath={json.dumps([f'file://{d}' for d in config_dirs])}"] if config_dirs else []
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            chosen = compose(name, [*search, *(choice.input_line or "" for choice in choices)])
            defaults = dict(leaves(OmegaConf.to_container(chosen)))
            for override in overrides:
                if override not in choices and override.type == OverrideType.CHANGE:
                    _check_setting(override.key_or_group, override.value(), defaults)
            return compose(name, [*search, *arguments])
    except HydraException as error:
        raise InputError(str(error)) from error


def for_hydra(arguments: Sequence[str], config_dirs: Sequence[Path] = ()) -> list[str]:
    """Let a command name any backbone and any argument of the Trainer, though no file lists them all."""
    for argument in arguments:
        group, _, names = argument.partition("=")
        if group == "backbone":  # the network checks that the name means something
            for name in set(names.split(",")) - set(options(group, config_dirs)):
                ConfigStore.instance().store(name, {"name": name, "pretrained": True}, group)
    with_trainer = [re.sub(r"^\+?(trainer\.[\w.]+=)", r"++\1", argument) for argument in arguments]
    return [re.sub(r"^\+(callbacks=)", r"\1", argument) for argument in with_trainer]


def plain(node: Any) -> Any:
    return OmegaConf.to_container(node, resolve=True)


def typed_keys(overrides: Sequence[str]) -> list[str]:
    return [override.key_or_group for override in parse_overrides(overrides)]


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


def _check_options(choice: Override, config_dirs: Sequence[Path]) -> None:
    group, value = choice.key_or_group, choice.value()
    if group != "backbone" and not choice.is_delete() and value is not None:
        for option in value if isinstance(value, list) else [value]:
            check_choice(group, option, options(group, config_dirs))


def _check_setting(key: str, value: Any, defaults: dict[str, Any]) -> None:
    if key.startswith("hydra") or any(name.startswith(f"{key}.") for name in defaults):
        return
    if key not in defaults:
        ending = [name for name in defaults if name.split(".")[-1] == key.split(".")[-1]]
        closest = ending or difflib.get_close_matches(key, defaults, n=3, cutoff=0)
        raise InputError(f"There is no setting {key}. The closest: {', '.join(closest)}.")
    if value is None or "${" in str(value) or key.endswith("_target_"):
        return
    default = defaults[key]
    is_ours = is_under(key, ("model", "data", "loss", "optim")) and not _is_from_elsewhere(key, defaults)
    if default is None and isinstance(value, str) and is_ours:
        raise InputError(f"{key} needs a number, or null for its default, not {value!r}.")
    accepted = {bool: (bool,), int: (int,), float: (int, float), list: (list,)}.get(type(default))
    if accepted and type(value) not in accepted:
        raise InputError(f"{key} needs a value like its default, {default}, not {value!r}.")


def _is_from_elsewhere(key: str, defaults: dict[str, Any]) -> bool:
    """Whether the setting is that of another package's class, which may well take text."""
    target = defaults.get(f"{key.rpartition('.')[0]}._target_")
    return isinstance(target, str) and not target.startswith("crowdkit.")
