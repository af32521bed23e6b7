"""A library call leaves the program that makes it as it was."""

import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import crowdkit

HOST = """
import random, resource, numpy as np, torch, crowdkit
from PIL import Image
from crowdkit.core.hardware import without_tensor_float

def state():
    backends, cudnn = torch.backends, torch.backends.cudnn
    flags = [each.fp32_precision for each in (backends, cudnn, cudnn.conv, cudnn.rnn, backends.cuda.matmul)]
    randomness = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()
    return flags, randomness, Image.MAX_IMAGE_PIXELS, torch.get_num_threads(), torch.is_grad_enabled()

def predict():
    before = state()
    crowdkit.load(device="cpu")(np.zeros((16, 16, 3), np.uint8))
    with without_tensor_float(torch.device("cuda")):
        assert torch.backends.cudnn.conv.fp32_precision == "ieee"
    assert state() == before

torch.backends.fp32_precision = "ieee"
inherits = torch.backends.cudnn.conv.fp32_precision == "ieee"  # not in torch 2.12
torch.backends.fp32_precision = "none"
predict()
assert torch.backends.cudnn.allow_tf32
for precision in ("tf32", "ieee"):
    torch.backends.fp32_precision = precision
    assert torch.backends.cudnn.conv.fp32_precision == (precision if inherits else "tf32")
    predict()
torch.backends.cudnn.conv.fp32_precision = "tf32"
predict()

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * 4096

blocks = [np.ones(2**23, np.uint8) for _ in range(30)]
full = resident()
del blocks
assert full - resident() > 2**27, "freed memory was not returned"

counter, photo = crowdkit.load(device="cpu", precision="float32"), np.zeros((768, 1024, 3), np.uint8)
before = resident()
counter([photo] * 3)
faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
counter(photo)
assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults < 10_000, "memory was not reused"
del counter
assert resident() - before < 2**25, "the predictor's memory was not returned"
"""


@pytest.mark.slow
@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it measures glibc's allocator")
def test_flags_random_state_and_allocator_stay_as_they_were():
    root = Path(crowdkit.__file__).parents[1]
    done = subprocess.run([sys.executable, "-c", HOST], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_network_loaded_for_bfloat16_can_be_called_directly():
    image = torch.from_numpy(np.random.default_rng(0).uniform(0, 255, (1, 3, 32, 32))).float()
    with torch.no_grad():
        exact, rounded = (
            crowdkit.load(device="cpu", precision=p).network(image) for p in ("float32", "bfloat16")
        )
    torch.testing.assert_close(rounded, exact, atol=0.03 * exact.abs().max().item(), rtol=0)
