"""Networks by name. A weights file names its network and can choose nothing but an entry of this table."""

import inspect
from typing import Any

from crowdkit.errors import check_choice
from crowdkit.networks.base import CountingNetwork
from crowdkit.networks.density import DensityNet
from crowdkit.networks.p2pnet import P2PNet

NETWORKS: dict[str, type[CountingNetwork]] = {"p2pnet": P2PNet, "density": DensityNet}


def build_network(name: str, *, pretrained: bool = False, **arguments: Any) -> CountingNetwork:
    check_choice("The network", name, NETWORKS)
    for argument in arguments:
        check_choice(f"A setting of {name}", argument, inspect.signature(NETWORKS[name]).parameters)
    network = NETWORKS[name](pretrained=pretrained, **arguments)
    network.description = {"name": name, **arguments}
    return network
