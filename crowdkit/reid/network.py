"""What every re-identification network returns, and what they all can do."""

from typing import NamedTuple

from torch import Tensor, nn

from crowdkit.core.network import Network
from crowdkit.errors import check_positive
from crowdkit.reid.embedder import Embedder


class ReidOutput(NamedTuple):
    """A loss averages over the parts of a group, and sums over the groups."""

    descriptor: Tensor  # [B, D]: what images are compared by
    logits: list[Tensor]  # groups of [B, parts, identities], for the identity loss
    features: list[Tensor]  # groups of [B, parts, D], for the triplet loss; the first for the centre loss too


class Classifier(nn.Linear):
    """Tells the training identities apart."""

    def __init__(self, features: int, identities: int, *, bias: bool) -> None:
        super().__init__(features, identities, bias=bias)
        nn.init.normal_(self.weight, std=0.001)
        if bias:
            nn.init.zeros_(self.bias)


class ReidNetwork(Network):
    """Takes RGB crops in 0-255, [B, 3, H, W], and returns a `ReidOutput`."""

    predictor_class = Embedder
    task_name = "reid"

    identities: int
    feature_size: int  # of the first group of features, its parts joined

    def output_sizes(self) -> dict[str, int]:
        return {"identities": self.identities, "feature_size": self.feature_size}

    def per_dataset_tensors(self) -> list[str]:
        return [f"{name}.{tensor}" for name, layer in self._classifiers() for tensor in layer.state_dict()]

    def set_identities(self, count: int) -> None:
        """Give every classifier `count` fresh outputs, unless it has that many already."""
        check_positive(identities=count)
        if count == self.identities:
            return
        for name, old in self._classifiers():
            new = Classifier(old.in_features, count, bias=old.bias is not None)
            self.set_submodule(name, new.to(old.weight))
        self.identities = self.arguments["identities"] = count

    def _classifiers(self) -> list[tuple[str, Classifier]]:
        return [(name, layer) for name, layer in self.named_modules() if isinstance(layer, Classifier)]
