"""Bringing what an earlier release stored in a run folder to today's format. The files themselves stay."""

from copy import deepcopy
from typing import Any

from crowdkit.core.migrations import needs_legacy_backbone
from crowdkit.runs.scores import Score
from crowdkit.runs.settings import CONFIG_VERSION

# Format 1 named classes by their modules. Format 2 has their public names, which do not move.
_PUBLIC_NAMES = {
    "crowdkit.data.crowds.CrowdData": "crowdkit.crowd.CrowdData",
    "crowdkit.data.exemplars.ExemplarData": "crowdkit.objects.ObjectsData",
    "crowdkit.data.people.PeopleData": "crowdkit.reid.ReidData",
    "crowdkit.io.datasets.ucf.read_qnrf": "crowdkit.datasets.read_qnrf",
    "crowdkit.io.datasets.ucf.read_cc50": "crowdkit.datasets.read_ucf50",
    **{
        f"crowdkit.io.datasets.{name}.read": f"crowdkit.datasets.read_{name}"
        for name in ("coco", "fsc147", "identities", "market1501", "nwpu", "points", "shanghaitech")
    },
    **{
        f"crowdkit.data.{name}.read": f"crowdkit.datasets.read_{name}"
        for name in ("crowd_mixture", "toy_crowd", "toy_objects", "toy_people")
    },
    "crowdkit.tasks.optimisation.Optimisation": "crowdkit.fit.Optimisation",
    "crowdkit.tasks.muon.Muon": "crowdkit.fit.Muon",
    "crowdkit.training.loggers.WandbLogger": "lightning.pytorch.loggers.WandbLogger",
    # A network now declares its own task.
    "crowdkit.tasks.point_matching.PointMatchingTask": None,
    "crowdkit.tasks.density.DensityTask": None,
    "crowdkit.tasks.exemplar.ExemplarTask": None,
    "crowdkit.tasks.reid.ReidTask": None,
}
# Format 1 stored any other key too, and ignored it.
_KEYS_READ = (
    "seed resume init test select_on recipe variant trainer out sweep_name "
    "data loss backbone optim model strategy logger"
)
# Format 1 had no say in these, so they do not make one of its jobs another job.
NEW_IN_FORMAT_2 = ("code", "init_digest", "data.reader.split_column", "model.network.backbone_options.legacy")
_COUNT_SCORES = [Score("mae", "MAE", "min", True), Score("rmse", "RMSE", "min", True)]
_SCORES_BY_KIND = {
    "crowd": [*_COUNT_SCORES, Score("nap", "nAP", "max", True), Score("f1_8px", "F1 at 8 px", "max", True)],
    "objects": _COUNT_SCORES,
    "people": [Score("map", "mAP", "max", True), Score("rank1", "rank-1", "max", True)],
}


def migrate_config(stored: dict[str, Any]) -> dict[str, Any]:
    """The settings of a training run. Those of format 1 have no `config_version`."""
    if "config_version" in stored:
        return stored
    config = _with_public_names({key: value for key, value in stored.items() if key in _KEYS_READ.split()})
    config["model"].pop("fits", None)
    network = config["model"].get("network")
    if network and needs_legacy_backbone(network | {"backbone": config["backbone"]["name"]}):
        network["backbone_options"] = {"legacy": True}
    if config["data"]["kind"] == "crowd":
        config["data"]["tile"] = 1536
    if config["data"]["name"] == "identities":
        config["data"].setdefault("reader", {})["split_column"] = False
    if config["data"]["name"] == "points":
        config["data"].setdefault("reader", {}).update(checked=False, split_column=False)
    if config["data"]["name"] == "ucf50":
        config["data"]["folds"] = 5
    return config | {"callbacks": {}, "compile": False, "redo": False, "config_version": CONFIG_VERSION}


def migrate_checkpoint(checkpoint: dict[str, Any], version: int) -> dict[str, Any]:
    """Format 1 took a whole run for one epoch. It goes on as the start of an ordinary one."""
    if version == 1:
        checkpoint = checkpoint | {"loops": deepcopy(checkpoint["loops"])}
        checkpoint["loops"]["fit_loop"]["epoch_loop.batch_progress"]["current"]["completed"] = 0
    return checkpoint


def migrate_metrics(metrics: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    return {"data/own": config["data"]["name"] in ("points", "identities")} | metrics


def scores_of_format_1(config: dict[str, Any]) -> list[Score]:
    """Such a run has no `scores.json`."""
    return _SCORES_BY_KIND[config["data"]["kind"]]


def _with_public_names(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    renamed = {key: _with_public_names(value) for key, value in node.items()}
    if "_target_" in renamed:
        renamed["_target_"] = _PUBLIC_NAMES.get(renamed["_target_"], renamed["_target_"])
    return renamed
