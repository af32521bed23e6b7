"""How the official checkpoints of the strong baseline read in crowdkit's terms."""

import re

from crowdkit.core.official import State, Translation
from crowdkit.errors import InputError

RESNETS = {  # by the number of blocks in layer3, and of convolutions in a block
    (2, 2): "resnet18",
    (6, 2): "resnet34",
    (6, 3): "resnet50",
    (23, 3): "resnet101",
    (36, 3): "resnet152",
}


def recognise(state: State, last_stride: int) -> Translation | None:
    if "classifier.weight" not in state or not any(key.startswith("base.") for key in state):
        return None
    blocks = sum(bool(re.fullmatch(r"base\.layer3\.\d+\.conv1\.weight", key)) for key in state)
    depth = (blocks, 3 if "base.layer3.0.conv3.weight" in state else 2)
    if depth not in RESNETS:
        raise InputError(f"A strong baseline's backbone must be one of {', '.join(RESNETS.values())}.")
    has_neck = "bottleneck.weight" in state
    network = {
        "name": "reid_baseline",
        "backbone": f"{RESNETS[depth]}.tv_in1k",
        "identities": len(state["classifier.weight"]),
        "last_stride": last_stride,
        "neck": has_neck,
        "stem_relu": False,
    }
    return Translation(
        "strong baseline",
        network,
        {"height": 256, "width": 128, "mirror": False, "distance": "cosine"},
        {"base": "backbone.layers", "bottleneck": "head.neck", "classifier": "head.classifier"},
        f"the last stride is {last_stride}; crops were 128 px wide and 256 px high",
    )
