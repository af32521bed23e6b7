import logging

import pytest
import torch
from torch import nn

from crowdkit.core.hardware import best_device, choose_device, tune
from crowdkit.errors import InputError


def pretend(monkeypatch, kind, capability=None, targets=()):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device(kind))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "Some GPU")
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: list(targets))


@pytest.mark.parametrize(
    ("capability", "target"),
    [((8, 9), "sm_86"), ((9, 0), "sm_90a"), ((12, 0), "compute_90"), ((10, 3), "sm_100")],
)
def test_a_gpu_with_kernels_is_chosen(monkeypatch, capability, target):
    pretend(monkeypatch, "cuda", capability, ["sm_75", target])
    assert best_device().type == choose_device("cuda:0").type == "cuda"


@pytest.mark.parametrize("capability", [(7, 0), (8, 0), (10, 0)])
def test_a_gpu_without_kernels_is_named_and_not_chosen(monkeypatch, caplog, capability):
    pretend(monkeypatch, "cuda", capability, ["sm_75", "sm_86", "sm_90", "compute_120"])
    monkeypatch.setattr(logging.getLogger("crowdkit"), "propagate", True)
    assert best_device().type == "cpu"
    assert "cannot run on the Some GPU" in caplog.text
    with pytest.raises(InputError, match="built for sm_75"):
        choose_device("cuda")


def test_mps_is_used_only_on_request(monkeypatch):
    pretend(monkeypatch, "mps")
    assert (best_device().type, choose_device("mps").type) == ("cpu", "mps")


def test_batch_norm_on_mps_gets_contiguous_inputs(monkeypatch):
    class OnMps(torch.Tensor):
        is_mps = True

    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    network, layouts = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4)), []
    tune(network)
    network[1].register_forward_hook(lambda _, inputs, __: layouts.append(inputs[0].is_contiguous()))
    network(torch.rand(2, 3, 8, 8))
    network(torch.rand(2, 3, 8, 8).as_subclass(OnMps))
    assert layouts == [False, True]
