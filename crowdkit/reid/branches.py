"""MGN's backbone: a shared trunk and three branches, for each kind of backbone."""

from copy import deepcopy

from torch import Tensor, nn

from crowdkit.core import resnet18
from crowdkit.core.backbone import FeatureSource, pad_to_multiple
from crowdkit.core.backbone_factory import Options, is_staged, last_map_backbone
from crowdkit.core.staged_backbone import Link, StagedBackbone
from crowdkit.core.transformer import Transformer, run_blocks

BRANCHES = 3


def branched_backbone(name: str, *, pretrained: bool, options: Options) -> FeatureSource:
    if is_staged(name):
        source = last_map_backbone(name, pretrained=pretrained, last_stride=2, options=options)
        assert isinstance(source, StagedBackbone)
        chain = source.chain()
        if {16, 32} <= {link.stride for link in chain}:
            return BranchedChain(source, chain)
    source = last_map_backbone(name, pretrained=pretrained, last_stride=1, options=options)
    return BranchedTransformer(source) if isinstance(source, Transformer) else AddedBranches(source)


class BranchedChain(FeatureSource):
    """Shared up to the first block of stride 16 (ResNet's layer3.0), then in three copies.

    The first ends at stride 32, the others at 16.
    """

    def __init__(self, source: StagedBackbone, chain: list[Link]) -> None:
        super().__init__([32, 16, 16], source.channels * BRANCHES, **source.normalisation)
        blocks, strides = [link.block for link in chain], [link.stride for link in chain]
        fork, last_reduction = strides.index(16) + 1, strides.index(32)
        self.layers, self.trunk_strides = nn.Sequential(*blocks[:fork]), strides[:fork]
        coarse = nn.Sequential(*blocks[fork:])
        blocks[last_reduction] = source.without_downsampling(chain[last_reduction])
        fine = nn.Sequential(*blocks[fork:])
        self.branches = nn.ModuleList([coarse, deepcopy(fine), deepcopy(fine)])
        self.output, self.side_multiple = source.output, source.side_multiple

    def forward(self, images: Tensor) -> list[Tensor]:
        trunk = self.layers(pad_to_multiple(self.normalise(images), self.side_multiple))
        # A branch may begin with an activation that works in place.
        return [self.output(branch(trunk.clone())) for branch in self.branches]

    def freeze(self, up_to_stride: int) -> None:
        for block, stride in zip(self.layers, self.trunk_strides, strict=True):
            if stride <= up_to_stride:
                block.requires_grad_(False)


class AddedBranches(FeatureSource):
    """For a backbone that cannot be cut, such as HRNet: all of it is shared, and a branch is a new block."""

    def __init__(self, trunk: FeatureSource) -> None:
        super().__init__(trunk.strides * BRANCHES, trunk.channels * BRANCHES, **trunk.normalisation)
        self.trunk, width = trunk, trunk.channels[0]
        self.branches = nn.ModuleList(resnet18.Block(width, width) for _ in range(BRANCHES))

    def forward(self, images: Tensor) -> list[Tensor]:
        (shared,) = self.trunk(images)
        return [branch(shared) for branch in self.branches]

    def freeze(self, up_to_stride: int) -> None:
        self.trunk.freeze(up_to_stride)


class BranchedTransformer(FeatureSource):
    """The last third of the blocks is in three copies."""

    def __init__(self, trunk: Transformer) -> None:
        super().__init__(trunk.strides * BRANCHES, trunk.channels * BRANCHES, **trunk.normalisation)
        self.trunk, layers = trunk, trunk.layers
        fork = 2 * len(layers.blocks) // 3
        branch = nn.Sequential(*layers.blocks[fork:], layers.norm)
        self.branches = nn.ModuleList(deepcopy(branch) for _ in range(BRANCHES))
        layers.blocks, layers.norm = layers.blocks[:fork], nn.Identity()

    def forward(self, images: Tensor) -> list[Tensor]:
        shared = run_blocks(self.trunk.layers.blocks, self.trunk.embed(images))
        return [self.trunk.as_map(run_blocks(branch, shared), images) for branch in self.branches]

    def freeze(self, up_to_stride: int) -> None:
        self.trunk.freeze(up_to_stride)
