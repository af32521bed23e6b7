"""The files of Hydra's groups, read without Hydra, so that Python knows the names that the commands know."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from crowdkit.errors import check_choice
from crowdkit.plugins import plugin_conf_folders

_PACKAGE = Path(__file__).resolve().parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf/train.yaml").exists() else _PACKAGE.parent / "conf"


def option_files(group: str, config_dirs: Sequence[Path] = ()) -> dict[str, Path]:
    """By what can follow `group=` on the command line. As in Hydra, the first folder that has a name wins."""
    files: dict[str, Path] = {}
    for folder in [CONF, *plugin_conf_folders(), *config_dirs]:
        for file in sorted((folder / group).rglob("*.yaml")):
            files.setdefault(file.relative_to(folder / group).with_suffix("").as_posix(), file)
    return files


def options(group: str, config_dirs: Sequence[Path] = ()) -> list[str]:
    """Without the files of the groups inside it, such as `data/kind`."""
    names = option_files(group, config_dirs)
    return [name for name in names if group == "experiment" or "/" not in name]


def options_of_kind(group: str, kind: str) -> list[str]:
    return [name for name in options(group) if load_option(group, name).get("kind") == kind]


def load_option(group: str, name: str) -> Any:
    """An option's settings, merged over those of the options in its defaults list."""
    files = option_files(group)
    if name not in files:
        check_choice(group, name, options(group))
    own: Any = OmegaConf.load(files[name])
    bases = []
    for entry in own.pop("defaults", []):
        if not isinstance(entry, str):
            bases += [load_option(group, f"{inner}/{choice}") for inner, choice in entry.items()]
        elif entry != "_self_":
            bases.append(load_option(group, entry))
    return OmegaConf.merge(*bases, own)


def resolved_option(group: str, name: str, **overrides: Any) -> Any:
    """The same as plain values, with the overrides applied before its interpolations are resolved."""
    return OmegaConf.to_container(OmegaConf.merge(load_option(group, name), overrides), resolve=True)
