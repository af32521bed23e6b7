"""How the official checkpoints of P2PNet and the Generalized Loss read in crowdkit's terms."""

from itertools import pairwise

from crowdkit.core.official import State, Translation


def recognise(state: State) -> Translation | None:
    if "fpn.P4_1.weight" in state and "regression.output.bias" in state:
        return _p2pnet(state)
    return _generalized_loss() if "reg_layer.0.weight" in state else None


def _p2pnet(state: State) -> Translation:
    has_norm = "backbone.body1.1.weight" in state
    starts = (0, 13, 23, 33, 43) if has_norm else (0, 9, 16, 23, 30)  # of the four parts, in VGG's layers
    layers: dict[str, str | None] = {
        f"backbone.body{part}.{index - start}": f"backbone.layers.features_{index}"
        for part, (start, stop) in enumerate(pairwise(starts), 1)
        for index in range(start, stop)
    }
    layers |= {"fpn.P4_1": "neck.laterals.0", "fpn.P5_1": "neck.laterals.1", "fpn.P4_2": "neck.output"}
    layers |= dict.fromkeys(["fpn.P3_1", "fpn.P3_2", "fpn.P5_2"])
    for head in ("regression", "classification"):
        layers |= {f"{head}.conv1": f"{head}.0", f"{head}.conv2": f"{head}.2", f"{head}.output": f"{head}.4"}
        layers |= dict.fromkeys([f"{head}.conv3", f"{head}.conv4"])
    points = state["regression.output.bias"].numel() // 2
    network = {
        "name": "p2pnet",
        "backbone": "vgg16_bn.tv_in1k" if has_norm else "vgg16.tv_in1k",
        "stride": 8,
        "points_per_cell": points,
        "layout": "grid",
        "width": 256,
        "offset_scale": 100.0,
    }
    assumed = (
        f"each cell's {points} reference points form the squarest grid, no taller than wide; "
        "the weights were chosen on the test images, as that code does"
    )
    return Translation("P2PNet", network, {"resize": {}, "threshold": 0.5}, layers, assumed, "test")


def _generalized_loss() -> Translation:
    layers: dict[str, str | None] = {"reg_layer": "head"}
    layers |= {f"features.{index}": f"backbone.layers.features_{index}" for index in range(36)}
    return Translation(
        "Generalized Loss",
        {"name": "density", "backbone": "vgg19.tv_in1k", "width": 256, "neck": False, "activation": "abs"},
        {"resize": {"min_short_side": 512, "max_short_side": 2048}, "cell_offset": 1.0},
        layers,
        "it is not from the Bayesian loss or DM-Count, whose tensors may have the same names but upsample "
        "differently; images were resized as for UCF-QNRF",
    )
