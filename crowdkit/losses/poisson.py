"""A Poisson likelihood of the heads in each cell, with the errors of counts over larger windows."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional

from crowdkit.errors import InputError, check_non_negative, check_positive
from crowdkit.losses.density_loss import DensityLoss
from crowdkit.ops.density_targets import count_targets

_LOG_GUARD = 1e-12


class PoissonLoss(DensityLoss):
    """The terms are `likelihood` and `count_<window>px`, each summed over a crop and averaged over crops.

    Args:
        stride: pixels per cell.
        windows: sides in pixels, rounded to whole cells, of the squares that tile the crop from its
            top-left corner; those at the right and bottom may be cut short.
        window_weights: weight of the absolute count errors for each window size.
    """

    def __init__(
        self,
        *,
        stride: int = 8,
        windows: Sequence[int] = (32, 64, 192),
        window_weights: Sequence[float] = (0.25, 0.25, 0.5),
    ) -> None:
        super().__init__(stride)
        if len(windows) != len(window_weights):
            raise InputError(
                f"Got {len(windows)} windows but {len(window_weights)} window_weights; give one each."
            )
        self.weighted_windows = list(zip(windows, window_weights, strict=True))
        for window, weight in self.weighted_windows:
            check_positive(windows=window)
            check_non_negative(window_weights=weight)

    def terms(self, density: Tensor, points: list[Tensor], shares: Tensor) -> dict[str, Tensor]:
        target = count_targets(points, density.shape[2:], self.stride)
        total = (density - target * (density + _LOG_GUARD).log()).sum() / len(density)
        terms = {"likelihood": total}
        for window, weight in self.weighted_windows:
            cells = max(1, round(window / self.stride))
            errors = functional.avg_pool2d(density - target, cells, ceil_mode=True, divisor_override=1)
            terms[f"count_{window}px"] = error = errors.abs().sum() / len(density)
            total = total + weight * error
        return terms | {"total": total}
