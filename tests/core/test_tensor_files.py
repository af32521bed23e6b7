import json

import pytest
import torch
from safetensors.torch import load_file, save_file

from crowdkit.core.tensor_files import read_tensor_file, write_tensor_file
from crowdkit.core.weights import BUNDLED, Weights
from crowdkit.errors import InputError

TENSORS = {
    "kernel": torch.arange(1.0, 25).reshape(1, 2, 3, 4).to(memory_format=torch.channels_last),
    "hälf": torch.ones(3, dtype=torch.bfloat16),
    "steps": torch.tensor(7),
    "flag": torch.tensor(True),
    "none": torch.empty(0, 4),
}
DESCRIPTION = {"threshold": 0.5, "name": 'é "\\ \udcff'}


@pytest.fixture
def written(tmp_path):
    write_tensor_file(tmp_path / "file", "weights", 1, TENSORS, DESCRIPTION)
    return tmp_path / "file"


def test_the_same_content_gives_the_same_plain_safetensors_file(written):
    content = written.read_bytes()
    for _ in range(12):
        write_tensor_file(written, "weights", 1, TENSORS, DESCRIPTION)
        assert written.read_bytes() == content
    loaded = load_file(written)
    assert all(loaded[name].equal(tensor) for name, tensor in TENSORS.items())
    assert read_tensor_file(written, "weights", 1)[1] == DESCRIPTION


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [
        (torch.tensor([5.0, 6.0]).numpy().tobytes(), bytes(8)),
        (b": 0.5", b": 0.7"),
        (b"[1,2,3,4]", b"[1,3,2,4]"),
    ],
)
def test_a_changed_tensor_setting_or_shape_is_refused(written, sound, damaged):
    written.write_bytes(written.read_bytes().replace(sound, damaged))
    with pytest.raises(InputError, match="does not match its checksum"):
        read_tensor_file(written, "weights", 1)


def test_a_file_without_a_checksum_opens(tmp_path):
    header = json.dumps({"format": "weights", "format_version": 1, "threshold": 0.5})
    save_file({"steps": torch.tensor(7)}, tmp_path / "file", {"crowdkit": header})
    assert read_tensor_file(tmp_path / "file", "weights", 1) == ({"steps": 7}, {"threshold": 0.5})


@pytest.mark.parametrize("name", BUNDLED)
def test_a_zeroed_stretch_in_a_bundled_model_is_noticed(tmp_path, name):
    content = bytearray(BUNDLED[name].read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4096] = bytes(4096)
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        Weights.open(tmp_path / "file")
