"""Networks that were described before they took `backbone_options`, and must give the answers of then."""

import re
from functools import cache
from typing import Any

from crowdkit.errors import InputError

_NETWORKS = ("p2pnet", "density", "laonet", "reid_baseline", "pcb", "mgn", "reid_hybrid")
_MAP_SETTINGS = ("name", "backbone", "stride", "neck", "scale_aggregation", "last_stride")
# These are known to be built as before, so that reading the usual run's settings needs no torch.
_UNCHANGED = re.compile(r"(vgg\d+(_bn)?|resnet\d+)(\..*)?")


def migrate_network(stored: dict[str, Any]) -> dict[str, Any]:
    """A network's description, in today's form."""
    if "backbone_options" in stored or stored.get("name") not in _NETWORKS:
        return stored
    return stored | {"backbone_options": {"legacy": True} if needs_legacy_backbone(stored) else None}


def needs_legacy_backbone(network: dict[str, Any]) -> bool:
    """Whether today's rules would refuse the backbone of such a description, or build another."""
    backbone = network["backbone"]
    is_frozen_transformer = network["name"] == "laonet" and backbone.startswith("vit_")
    if is_frozen_transformer or network["name"] not in _NETWORKS or _UNCHANGED.fullmatch(backbone):
        return False
    return _is_built_differently(**{key: network[key] for key in _MAP_SETTINGS if key in network})


@cache
def _is_built_differently(**settings: Any) -> bool:
    import torch

    from crowdkit.core.network import build_network
    from crowdkit.core.staged_backbone import overlaps_patches
    from crowdkit.core.transformer import FrozenTransformer, Transformer

    try:
        with torch.random.fork_rng(devices=[]):
            backbone = build_network(**settings).backbone
    except InputError:
        return True
    if isinstance(backbone, FrozenTransformer):
        return False
    # A stopped run's optimiser holds the parameters that are now frozen as unused.
    has_unused = not all(parameter.requires_grad for parameter in backbone.parameters())
    return has_unused or isinstance(backbone, Transformer) or overlaps_patches(backbone)
