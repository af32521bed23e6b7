"""Networks by name. A weights file names its network and can choose nothing but an entry of this table."""

import inspect
from typing import Any

from crowdkit.errors import check_choice
from crowdkit.networks.base import Network
from crowdkit.networks.density import DensityNet
from crowdkit.networks.exemplar.laonet import LaoNet
from crowdkit.networks.exemplar.similarity import SimilarityNet
from crowdkit.networks.p2pnet import P2PNet
from crowdkit.networks.reid.baseline import StrongBaseline
from crowdkit.networks.reid.hybrid import Hybrid
from crowdkit.networks.reid.mgn import MGN
from crowdkit.networks.reid.pcb import PCB

NETWORKS: dict[str, type[Network]] = {
    "p2pnet": P2PNet,
    "density": DensityNet,
    "laonet": LaoNet,
    "similarity": SimilarityNet,
    "reid_baseline": StrongBaseline,
    "pcb": PCB,
    "mgn": MGN,
    "reid_hybrid": Hybrid,
}


def build_network(name: str, *, pretrained: bool = False, **arguments: Any) -> Network:
    check_choice("The network", name, NETWORKS)
    for argument in arguments:
        check_choice(f"A setting of {name}", argument, inspect.signature(NETWORKS[name]).parameters)
    network = NETWORKS[name](pretrained=pretrained, **arguments)
    network.description = {"name": name, **arguments}
    return network
