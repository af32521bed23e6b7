"""Muon (Jordan et al., 2024): momentum, orthogonalised, so that every direction of a layer learns as fast.

torch's own takes no convolutions, and iterates in bfloat16, which most CPUs only emulate.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim.adamw import adamw
from torch.optim.optimizer import Optimizer, ParamsT

NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # the authors' quintic, which takes singular values to about 1
ITERATIONS = 5
FEWEST_CHANNELS = 32  # narrower layers, such as a stem or an output, are left to AdamW
ADAM_STEP = 0.2  # the typical size of AdamW's update; matching it lets both share one learning rate


class Muon(Optimizer):
    """Muon for wide linear and convolutional weights, and AdamW for all other parameters."""

    def __init__(
        self, params: ParamsT, lr: float = 1e-3, momentum: float = 0.9, weight_decay: float = 0.0
    ) -> None:
        super().__init__(params, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                learning = [parameter for parameter in group["params"] if parameter.grad is not None]
                for weight in filter(_is_wide, learning):
                    self._orthogonal_step(weight, group)
                self._adam_step([parameter for parameter in learning if not _is_wide(parameter)], group)
        return loss

    def _orthogonal_step(self, weight: Tensor, group: dict[str, Any]) -> None:
        assert weight.grad is not None
        if not (state := self.state[weight]):
            state["mean"] = torch.zeros_like(weight)
        state["mean"].lerp_(weight.grad, 1 - group["momentum"])
        ahead = weight.grad.lerp(state["mean"], group["momentum"]).movedim(1, -1)  # Nesterov; channels last
        update = orthogonalise(ahead.flatten(1))
        weight.mul_(1 - group["lr"] * group["weight_decay"])
        weight.sub_(
            update.reshape(ahead.shape).movedim(-1, 1),
            alpha=group["lr"] * ADAM_STEP * max(update.shape) ** 0.5,
        )

    def _adam_step(self, parameters: list[Any], group: dict[str, Any]) -> None:
        for parameter in parameters:
            if not (state := self.state[parameter]):
                state.update(
                    mean=torch.zeros_like(parameter), square=torch.zeros_like(parameter), step=torch.zeros(())
                )
        means, squares, steps = (
            [self.state[p][name] for p in parameters] for name in ("mean", "square", "step")
        )
        adamw(
            parameters,
            [parameter.grad for parameter in parameters],
            means,
            squares,
            [],
            steps,
            amsgrad=False,
            beta1=group["momentum"],
            beta2=0.999,
            lr=group["lr"],
            weight_decay=group["weight_decay"],
            eps=1e-8,
            maximize=False,
        )


def orthogonalise(matrix: Tensor) -> Tensor:
    """The matrix with the same singular vectors and singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    # A GPU may round the factors of a product to TF32, and a CPU can be told to round them too.
    precision = torch.backends.mkldnn.matmul.fp32_precision  # type: ignore[attr-defined]
    has_exact_products = matrix.is_cpu and precision in ("none", "ieee")
    return _iterate_on_gram(matrix) if has_exact_products else _iterate(matrix)


def _iterate(matrix: Tensor) -> Tensor:
    """The authors' form, in which each iteration corrects the rounding errors of those before it."""
    linear, cubic, quintic = NEWTON_SCHULZ
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * (gram @ gram)) @ matrix
    return matrix


def _iterate_on_gram(matrix: Tensor) -> Tensor:
    """Faster, as it meets the wide matrix only twice. Rounding errors grow in it, so it needs float32."""
    linear, cubic, quintic = NEWTON_SCHULZ
    gram = _product(matrix, matrix)
    identity = product = torch.eye(len(matrix), dtype=matrix.dtype)
    for iteration in range(ITERATIONS):  # every square matrix here is symmetric
        factor = linear * identity + cubic * gram + quintic * _product(gram, gram)
        product = _product(factor, product) if iteration else factor
        if iteration < ITERATIONS - 1:
            gram = _product(_product(factor, gram), factor)
    return _product(product, matrix.T)


def _product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right.T`. On AMD's CPUs, oneDNN is twice as fast at it as torch's default, MKL."""
    if left.dtype == torch.float32 and torch.backends.mkldnn.is_available():
        return F.linear(left.to_mkldnn(), right).to_dense()
    return left @ right.T


def _is_wide(parameter: Tensor) -> bool:
    return parameter.ndim > 1 and min(parameter.shape[:2]) >= FEWEST_CHANNELS
