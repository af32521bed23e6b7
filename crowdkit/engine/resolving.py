"""From the configuration as it was composed to the one that a run stores and follows."""

import ast
import hashlib
import pkgutil
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from crowdkit.core.arguments import those_taken_by
from crowdkit.core.backbone_factory import LEGACY
from crowdkit.core.registry import find_class, name_of, registered_classes
from crowdkit.core.weights import BUNDLED, Weights, weights_file
from crowdkit.datasets.copies import digest
from crowdkit.engine.config import plain, typed_keys
from crowdkit.errors import InputError, check_choice
from crowdkit.fit.options import CONF
from crowdkit.runs.folder import RunFolder
from crowdkit.runs.settings import CONFIG_VERSION, INCIDENTAL, LENGTH, is_under, leaves

Config = dict[str, Any]

GROUPS = {
    "train": ("data", "model", "loss", "backbone", "optim", "strategy", "logger", "callbacks"),
    "evaluate": ("data", "strategy"),
}
LIBRARIES = (
    "crowdkit",
    "lightning",
    "timm",
    "torch",
    "torchmetrics",
    "torchvision",
)  # not the user's own code


def training_config(cfg: DictConfig, overrides: Sequence[str]) -> Config:
    """Plain values, without interpolations, that say the same from any working folder."""
    if cfg.resume:
        return resumed_config(Path(str(cfg.resume)), cfg, overrides)
    config = resolved(cfg, "train")
    trainer, typed = config["trainer"], typed_keys(overrides)
    if trainer.get("max_epochs") is not None and "trainer.max_steps" not in typed:
        trainer["max_steps"] = None
    config["strategy"] |= {key: trainer.pop(key) for key in ("accelerator", "devices") if key in trainer}
    if "_target_" in config["callbacks"]:  # an option that is one callback, and gives it no name
        config["callbacks"] = _with_name(config["callbacks"])
    if config["select_on"] == "test":
        config["data"]["val_fraction"] = 0.0
    _move_root(config["data"], config["data"].get("root"))
    _keep_legacy_backbone(config)
    if code := own_code(config):
        config["code"] = code
    if (
        config["init"]
        and config["init"] not in BUNDLED
        and (start := weights_file(str(config["init"]))).is_file()
    ):
        config["init_digest"] = digest(start)[:8]  # another file under the same name makes another run
    return config | {"config_version": CONFIG_VERSION}


def _keep_legacy_backbone(config: Config) -> None:
    """Fine-tuning goes on with the backbone that the weights had. The config says so, for resuming."""
    if config["init"]:
        with suppress(InputError):  # a finished job needs no weights, and a run reports them itself
            if Weights.open(str(config["init"])).network.get("backbone_options") == LEGACY:
                config["model"]["network"].setdefault("backbone_options", dict(LEGACY))


def resolved(cfg: DictConfig, command: str) -> Config:
    """A key at the top must be the command's own, or be used by an interpolation."""
    own = [key for file in (command, "command") for key in OmegaConf.load(CONF / f"{file}.yaml")]
    known = [key for key in dict.fromkeys([*own, *GROUPS[command]]) if key not in ("defaults", "hydra")]
    unresolved = dict(leaves(OmegaConf.to_container(cfg)))
    interpolations = " ".join(str(value) for value in unresolved.values() if "${" in str(value))
    for key in cfg:
        if key not in known and not re.search(
            rf"\$\{{(oc\.select:)?\s*{re.escape(str(key))}\b", interpolations
        ):
            raise InputError(f"Nothing reads the setting {key!s}. Choose from: {', '.join(map(str, known))}.")
    for key in ("data.root", "data.fold"):
        if key in unresolved and key.partition(".")[2] not in interpolations:
            raise InputError(f"Nothing reads {key}: the reader of data={cfg.data.name} does not use it.")
    try:
        config: Any = OmegaConf.to_container(cfg, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise InputError(f"The setting {error.full_key} has no value: {error.msg}".splitlines()[0]) from error
    return {key: value for key, value in config.items() if key in known}


def resumed_config(folder: Path, cfg: DictConfig, overrides: Sequence[str]) -> Config:
    """The folder's stored settings, with those of the overrides that a run can change."""
    config = RunFolder(folder).read_config()
    stored, changeable = OmegaConf.create(config), (*INCIDENTAL, "data.root", *LENGTH)
    typed = [key for key in typed_keys(overrides) if key != "resume"]
    for key in typed:
        if not is_under(key, changeable):
            raise InputError(
                f"A resumed run keeps its settings, so {key} cannot be given; only "
                f"{', '.join(changeable)} can. "
                f"To start a new run from its weights, use init={folder}/weights.safetensors."
            )
        value = OmegaConf.select(cfg, key)
        OmegaConf.update(stored, key, plain(value) if OmegaConf.is_config(value) else value, merge=False)
    resumed = plain(stored) | {"resume": str(folder)}
    if "data.root" in typed:
        check_choice("A setting of this run's data", "root", config["data"])
        _move_root(resumed["data"], resumed["data"]["root"], earlier=config["data"]["root"])
    if length_of(resumed) != length_of(config):
        _check_longer(resumed["trainer"], config["trainer"])
        resumed["lengthened_from"] = [*config.get("lengthened_from", []), length_of(config)]
    return resumed


def length_of(config: Config) -> str:
    """Such as "300_steps"."""
    lengths = {unit: config["trainer"].get(f"max_{unit}") for unit in ("steps", "epochs")}
    return "_".join(f"{length}_{unit}" for unit, length in lengths.items() if length is not None)


def network_class(config: Config) -> Any:
    network = config["model"]["network"]
    if "_target_" not in network:
        return find_class("network", network.get("name"))
    cls = find_target(network["_target_"])
    if getattr(cls, "role", None) != "network" or name_of(cls) is None:
        raise InputError(
            f"{network['_target_']} must be a subclass of one of crowdkit's networks, with "
            '@crowdkit.register("NAME") above it: its weights file will hold that name.'
        )
    return cls


def task_class(config: Config) -> Any:
    if target := config["model"].get("_target_"):
        return find_target(target)
    return find_class("task", network_class(config).task_name)


def find_target(target: str) -> Any:
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The _target_ {target} cannot be imported: {error}") from error


def own_code(config: Config) -> dict[str, str]:
    """A digest of each of the user's own packages that the run names, so that a change of code is seen."""
    targets = [value for key, value in leaves(config) if key.endswith("._target_") and value]
    targets = [target for target in targets if not is_under(target, LIBRARIES)]
    classes = [network_class(config), task_class(config), *map(find_target, targets)]
    if backbone := registered_classes("backbone").get(config["backbone"]["name"]):
        classes.append(backbone)
    packages = {cls.__module__.partition(".")[0] for cls in classes} - set(LIBRARIES)
    return {package: _code_digest(sys.modules[package]) for package in sorted(packages)}


def _code_digest(package: Any) -> str:
    """Comments and layout do not count."""
    files = [
        file for folder in getattr(package, "__path__", []) for file in sorted(Path(folder).rglob("*.py"))
    ]
    if not files and getattr(package, "__file__", "").endswith(".py"):
        files = [Path(package.__file__)]
    code = hashlib.sha256()
    for file in files:
        try:
            code.update(ast.unparse(ast.parse(file.read_bytes())).encode())
        except SyntaxError:  # a file that is being written, and that this run does not import
            continue
    return code.hexdigest()[:8]


def _with_name(callbacks: Config) -> Config:
    """The options that were chosen beside it are those entries that it has no parameter for."""
    own = those_taken_by(find_target(callbacks["_target_"]), callbacks)
    others = {key: node for key, node in callbacks.items() if key not in own and isinstance(node, dict)}
    return {"callback": {key: value for key, value in callbacks.items() if key not in others}} | others


def _move_root(data: Config, root: Any, earlier: Any = None) -> None:
    """Make the root absolute, also in the reader's settings that repeat it."""
    if root is not None:
        data["root"] = absolute = str(Path(str(root)).expanduser().absolute())
        reader = data["reader"]
        reader |= {
            key: absolute for key, value in reader.items() if key == "root" or value == (earlier or root)
        }


def _check_longer(trainer: Config, earlier: Config) -> None:
    for key in ("max_steps", "max_epochs"):
        new, old = trainer.get(key), earlier.get(key)
        if new == old:
            continue
        if old is None:
            raise InputError(f"This run's length was not given by trainer.{key}, so that cannot lengthen it.")
        if not (isinstance(new, int) and new > old):
            raise InputError(f"A run can only be lengthened: trainer.{key} must be above {old}, not {new}.")
