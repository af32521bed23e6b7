"""What the rest of the suite may assume of a network."""

from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar

import torch
from torch import Tensor, nn

from crowdkit.core.arguments import RemembersArguments, from_settings, is_plain, those_taken_by
from crowdkit.core.backbone import FeatureSource
from crowdkit.core.registry import find_class, name_of
from crowdkit.errors import InputError

if TYPE_CHECKING:
    from crowdkit.core.predictor import Predictor

MEAN_COLOUR = (124, 116, 104)  # ImageNet's


class Network(RemembersArguments, nn.Module):
    """Subclass one of a family's bases, such as `DensityNetwork`, which fill in the two class attributes.

    Attributes:
        predictor_class: What turns an image into its input, and its output into an answer.
        task_name: The registered name of the task that trains and scores it.
        backbone: Its pretrained part, which can be frozen or given a lower rate. It need not have one.
    """

    role: ClassVar[str] = "network"
    predictor_class: ClassVar[type["Predictor"]]
    task_name: ClassVar[str]
    backbone: FeatureSource

    @property
    def description(self) -> dict[str, Any]:
        """Its registered name and its arguments, from which `build_network` makes it again."""
        name, kind = name_of(type(self)), type(self).__name__
        if name is None:
            raise InputError(
                f'A weights file holds the name of its network. Put @crowdkit.register("NAME") above {kind}.'
            )
        arguments = {key: value for key, value in self.arguments.items() if key != "pretrained"}
        if not is_plain(arguments):
            raise InputError(
                f"A weights file holds the arguments of {kind}, so they must be numbers, text, or lists or "
                "dictionaries of those."
            )
        return {"name": name, **arguments}

    @property
    def has_description(self) -> bool:
        return name_of(type(self)) is not None and is_plain(self.arguments)

    @property
    def device(self) -> torch.device:
        return next(chain(self.parameters(), self.buffers())).device

    @property
    def feature_source(self) -> FeatureSource | None:
        """Its backbone, if that is one of crowdkit's."""
        backbone = getattr(self, "backbone", None)
        return backbone if isinstance(backbone, FeatureSource) else None

    @property
    def padding_colour(self) -> Tensor:
        """[1, 3, 1, 1]: the colour that its backbone normalises to zero."""
        if self.feature_source is not None:
            return self.feature_source.mean
        return torch.tensor(MEAN_COLOUR, dtype=torch.float32, device=self.device).view(1, 3, 1, 1)

    def output_sizes(self) -> dict[str, int]:
        """What a loss may need to know about the outputs. It gets those that its constructor names."""
        return {}

    def per_dataset_tensors(self) -> list[str]:
        """The names of the tensors that mean nothing on another dataset."""
        return []


def build_network(name: str, *, pretrained: bool = False, **arguments: Any) -> Network:
    """The network with that registered name."""
    cls = find_class("network", name)
    return from_settings(cls, arguments | those_taken_by(cls, {"pretrained": pretrained}))
