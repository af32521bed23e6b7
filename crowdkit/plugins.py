"""Other packages that extend crowdkit: by a `crowdkit.plugins` entry point, or in $CROWDKIT_PLUGINS."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from crowdkit.errors import InputError


def import_plugins() -> None:
    """Let each plugin register its classes."""
    for module in _plugin_modules():
        try:
            import_module(module)
        except ImportError as error:
            raise InputError(f"The crowdkit plugin {module} cannot be imported: {error}") from error


def plugin_conf_folders() -> list[Path]:
    """The `conf` folder of each plugin's package, found without importing the package."""
    specs = [find_spec(module.partition(".")[0]) for module in _plugin_modules()]
    packages = [folder for spec in specs if spec for folder in spec.submodule_search_locations or []]
    return [folder for package in dict.fromkeys(packages) if (folder := Path(package, "conf")).is_dir()]


def _plugin_modules() -> list[str]:
    return [*_installed_plugins(), *os.environ.get("CROWDKIT_PLUGINS", "").replace(",", " ").split()]


@cache
def _installed_plugins() -> list[str]:
    from importlib.metadata import entry_points  # slow to import, and slow to search

    return [point.module for point in entry_points(group="crowdkit.plugins")]
