"""An embedder as an ONNX model, and how that model is compared with the embedder."""

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from crowdkit.core.export.building import ANY, LIKE_PILLOW, join, trace
from crowdkit.core.export.checking import Session, relative_difference
from crowdkit.reid.embedder import Embedder


def build_model(embedder: Embedder) -> onnx.ModelProto:
    crops = torch.zeros(2, 3, embedder.height, embedder.width, dtype=torch.uint8)
    rest = trace(EmbeddingGraph(embedder), {"pixels": crops}, {0: ANY}, ["embeddings"])
    return join(person_resizing(embedder.height, embedder.width), rest, {"embeddings": ["batch"]})


def compare(embedder: Embedder, session: Session, images: np.ndarray) -> dict[str, float]:
    (embeddings,) = session.run(None, {"images": images})
    return {"embeddings": relative_difference(embeddings, embedder(list(images)))}


def person_resizing(height: int, width: int) -> onnx.GraphProto:
    """`read_stretched` for a batch of crops of one size."""
    return onnx.parser.parse_graph(f"""
        resize (uint8[batch, height, width, 3] images) => (uint8[batch, 3, {height}, {width}] pixels)
        <int64[3] trailing = {{3, {height}, {width}}}>
        {{
            leading = Shape <end = 1> (images)
            new_shape = Concat <axis = 0> (leading, trailing)
            planes = Transpose <perm = [0, 3, 1, 2]> (images)
            pixels = Resize <mode = "linear", {LIKE_PILLOW}> (planes, "", "", new_shape)
        }}
    """)


class EmbeddingGraph(nn.Module):
    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self.network, self.mirror = embedder.network, embedder.mirror

    def forward(self, pixels: Tensor) -> Tensor:
        views = [pixels, pixels.flip(-1)] if self.mirror else [pixels]
        vectors = self.network(torch.cat(views).float()).descriptor
        return vectors.unflatten(0, (len(views), -1)).mean(0)
