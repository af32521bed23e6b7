import io

import numpy as np
import pytest
from PIL import Image

from crowdkit.core.loading import build_predictor
from crowdkit.core.network import build_network
from crowdkit.errors import InputError


def test_bytes_generators_and_an_empty_list():
    network = build_network("reid_baseline", backbone="test_resnet", identities=3)
    embedder = build_predictor(network, height=64, width=32)
    crop, file = np.random.default_rng(0).integers(256, size=(64, 32, 3), dtype=np.uint8), io.BytesIO()
    Image.fromarray(crop).save(file, "PNG")
    (expected,) = embedder([crop])
    np.testing.assert_allclose(embedder(file.getvalue() for _ in range(33)), [expected] * 33, atol=1e-5)
    assert embedder([]).shape == (0, len(expected))
    for one in (crop, file.getvalue(), "crop.png"):
        with pytest.raises(InputError, match="a list of images"):
            embedder(one)
