"""Test scores as the papers report them.

The counting papers choose their checkpoint on the test split, or may have. P2PNet's nAP is left out, because
ours is not comparable with it.
"""

from typing import Any

PUBLISHED_SCORES = (("mae", "rmse"), ("map", "rank1"))
# By method and dataset, one of those pairs.
PUBLISHED: dict[str, dict[str, tuple[float, float]]] = {
    "p2pnet": {
        "sha": (52.74, 85.06),
        "shb": (6.25, 9.9),
        "ucf50": (172.72, 256.18),
        "qnrf": (85.32, 154.5),
        "nwpu": (77.44, 362.0),
    },
    "GeneralizedLoss": {
        "sha": (61.3, 95.4),
        "shb": (7.3, 11.7),
        "qnrf": (84.3, 147.5),
        "nwpu": (79.3, 346.1),
    },
    "BayesianLoss": {
        "sha": (62.8, 101.8),
        "shb": (7.7, 12.7),
        "ucf50": (229.3, 308.2),
        "qnrf": (88.7, 154.8),
        "nwpu": (105.4, 454.2),
    },
    "DMCountLoss": {
        "sha": (59.7, 95.7),
        "shb": (7.4, 11.8),
        "ucf50": (211.0, 291.5),
        "qnrf": (85.6, 148.3),
        "nwpu": (88.4, 388.6),
    },
    "laonet": {"fsc147": (15.78, 97.15)},
    "laonet, fold 0": {"coco": (2.20, 3.78)},
    "laonet, fold 1": {"coco": (1.32, 2.66)},
    "laonet, fold 2": {"coco": (1.58, 2.19)},
    "laonet, fold 3": {"coco": (1.84, 2.90)},
    "reid_baseline": {"market1501": (0.859, 0.945)},
    "0_none": {"market1501": (0.740, 0.877)},
    "1_warmup": {"market1501": (0.752, 0.887)},
    "2_erasing": {"market1501": (0.793, 0.913)},
    "3_smoothing": {"market1501": (0.803, 0.914)},
    "4_last_stride": {"market1501": (0.817, 0.920)},
    "5_bnneck": {"market1501": (0.857, 0.941)},
    "6_centre": {"market1501": (0.859, 0.945)},
    "pcb": {"market1501": (0.774, 0.923)},
    "pcb_rpp": {"market1501": (0.816, 0.938)},
    "mgn": {"market1501": (0.869, 0.957)},
}


def method_of(settings: dict[str, Any]) -> str:
    """A run's name in `PUBLISHED`. The density papers share a network, and differ in their loss."""
    model = settings["model.name"]
    if model == "uot":
        return settings["loss._target_"].rpartition(".")[2].removeprefix("Counted")
    if settings["data.name"] == "coco":
        return f"{model}, fold {settings['data.fold']}"
    return settings["variant"] if settings.get("variant") in PUBLISHED else model
