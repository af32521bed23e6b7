"""A device that computes on the CPU but has a GPU's rules, and counts how often the host must wait for it.

It goes by the name "meta", for which torch needs no driver.
"""

from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("meta")
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}  # indices may lie on the host
# The host needs these results, or their sizes, before it can go on.
AWAITED = {"_local_scalar_dense", "equal", "nonzero", "masked_select", "_unique2", "unique_dim", "bincount"}


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, values):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, values.shape, values.stride(), values.storage_offset(), dtype=values.dtype, device=DEVICE
        )
        tensor.held = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, *_, **__):
        raise RuntimeError("Used outside simulated_gpu().")

    def tolist(self):
        return self.cpu().tolist()


class Rules(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.waits = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name, kwargs = operation.overloadpacket.__name__, dict(kwargs or {})
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        there = [tensor for tensor in tensors if isinstance(tensor, OnDevice)]
        here = [tensor for tensor in tensors if not isinstance(tensor, OnDevice) and tensor.ndim]
        indexed_there = name in INDEXING and isinstance(args[0], OnDevice)
        if there and here and name != "copy_" and not (indexed_there and _only_indices(here, args[1])):
            raise RuntimeError(f"{operation} got tensors on two devices.")
        ends_there = kwargs["device"] == DEVICE if kwargs.get("device") else bool(there)
        masked = indexed_there and any(index is not None and index.dtype == torch.bool for index in args[1])
        fills = name != "index" and indexed_there and args[2].numel() == 1
        downloads = not ends_there or (name == "copy_" and not isinstance(args[0], OnDevice))
        downloads = downloads and not kwargs.get("non_blocking")
        if there and (name in AWAITED or downloads or (masked and not fills)):
            self.waits.append(name)
        if _is_blocking_upload(name, args, kwargs, ends_there) or (indexed_there and here):
            self.waits.append("upload")
        if kwargs.get("device"):
            kwargs["device"] = torch.device("cpu")
        args, kwargs = tree_map_only(OnDevice, lambda tensor: tensor.held, (args, kwargs))
        result = operation(*args, **kwargs)
        given = {id(tensor.held if isinstance(tensor, OnDevice) else tensor): tensor for tensor in tensors}
        changed = given if operation._schema.is_mutable else {}

        def placed(values):
            return (
                changed[id(values)] if id(values) in changed else OnDevice(values) if ends_there else values
            )

        return tree_map_only(torch.Tensor, placed, result)


def _is_blocking_upload(name, args, kwargs, ends_there):
    """torch ends such a copy by waiting for all the work that the device has queued."""
    if name == "_to_copy":
        return ends_there and not isinstance(args[0], OnDevice) and not kwargs.get("non_blocking")
    if name == "copy_":
        target, source, non_blocking = (*args, kwargs.get("non_blocking"))[:3]
        return isinstance(target, OnDevice) and not isinstance(source, OnDevice) and not non_blocking
    return False


def _only_indices(tensors, indices):
    return all(any(tensor is index for index in indices) for tensor in tensors)


class Constructors(TorchFunctionMode):
    """On the real "meta" device, these would drop their values."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.Tensor.new_tensor and isinstance(args[0], OnDevice):
            function, args, kwargs = (
                torch.tensor,
                args[1:],
                {"dtype": args[0].dtype, "device": DEVICE} | kwargs,
            )
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return function(*args, **kwargs | {"device": None}).to(DEVICE)
        return function(*args, **kwargs)


@contextmanager
def simulated_gpu():
    """Yields the list, which grows, of the operations that the host waited for."""
    with (
        patch("torch.autocast", lambda *_, **__: nullcontext()),
        patch("torch.inference_mode", torch.no_grad),
        patch("torch.optim.optimizer._get_fused_kernels_supported_devices", lambda: ["cpu", DEVICE.type]),
        Constructors(),
        Rules() as rules,
    ):
        yield rules.waits


class limits_of_mps(TorchFunctionMode):
    """Refuses what Apple's MPS refuses, or gets wrong, in some of the supported releases of torch."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        if name == "grid_sample" and kwargs["padding_mode"] == "border":
            raise RuntimeError("MPS has no border padding.")
        if name.lstrip("_") in ("adaptive_avg_pool2d", "adaptive_max_pool2d") and any(
            before % after for before, after in zip(args[0].shape[-2:], args[1], strict=True)
        ):
            raise RuntimeError("MPS pools only by whole factors.")
        return function(*args, **kwargs)


class tensor_float(TorchDispatchMode):
    """Matrix products keep 10 bits of each factor's mantissa, as TF32 does."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation.overloadpacket.__name__ == "mm":
            args = [((factor.view(torch.int32) + 2**12) & -(2**13)).view(torch.float32) for factor in args]
        return operation(*args, **kwargs or {})
