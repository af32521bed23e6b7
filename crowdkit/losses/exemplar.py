"""Losses for counting by example: densities against Gaussians that are drawn from the dots.

Each takes densities of [B, 1, H, W], for each image the [N, 2] dots in pixels, and [B] example sides (the
root of a box's area) in pixels. Every target sums to its count.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchmetrics.functional.image import structural_similarity_index_measure

from crowdkit.errors import check_non_negative, check_positive
from crowdkit.ops.density_targets import gaussian_targets

SSIM_RADIUS = 5  # cells


class EuclideanSSIMLoss(nn.Module):
    """LaoNet's: the squared error summed over cells, plus `ssim_weight` times (1 - SSIM)."""

    def __init__(self, *, stride: int = 8, ssim_weight: float = 1e-4) -> None:
        super().__init__()
        check_non_negative(ssim_weight=ssim_weight)
        self.stride, self.ssim_weight = stride, ssim_weight

    def forward(self, density: Tensor, points: list[Tensor], sides: Tensor) -> dict[str, Tensor]:
        sigmas = torch.stack([_adaptive_sigma(dots, side) for dots, side in zip(points, sides, strict=True)])
        target = gaussian_targets(points, density.shape[2:], self.stride, sigmas)
        euclidean = (density - target).square().sum() / len(density)
        padded = F.pad(torch.stack([density, target]), [SSIM_RADIUS] * 4)  # zeros, not its own mirror image
        ssim = structural_similarity_index_measure(
            padded[0], padded[1], data_range=1.0, return_full_image=True
        )[1]
        dissimilarity = 1 - ssim[..., SSIM_RADIUS:-SSIM_RADIUS, SSIM_RADIUS:-SSIM_RADIUS].mean()
        return {
            "total": euclidean + self.ssim_weight * dissimilarity,
            "euclidean": euclidean,
            "ssim": dissimilarity,
        }


class RelativePoissonLoss(nn.Module):
    """The Poisson deviance of the cells and the error of the count, both relative to the count.

    Args:
        spread: A Gaussian's standard deviation, in example sides.
        few: Added to the count that the errors are divided by, so that empty images weigh a finite amount.
    """

    def __init__(
        self, *, stride: int = 7, spread: float = 0.15, count_weight: float = 0.5, few: float = 20.0
    ) -> None:
        super().__init__()
        check_positive(spread=spread, few=few)
        check_non_negative(count_weight=count_weight)
        self.stride, self.spread, self.count_weight, self.few = stride, spread, count_weight, few

    def forward(self, density: Tensor, points: list[Tensor], sides: Tensor) -> dict[str, Tensor]:
        target = gaussian_targets(points, density.shape[2:], self.stride, self.spread * sides).flatten(1)
        density, scale = density.flatten(1), target.sum(1) + self.few
        excess = (density - target).sum(1)
        deviance = ((target.xlogy(target) - target * (density + 1e-12).log()).sum(1) + excess) / scale
        terms = {"deviance": deviance.mean(), "count": (excess.abs() / scale).mean()}
        return {"total": terms["deviance"] + self.count_weight * terms["count"], **terms}


def _adaptive_sigma(dots: Tensor, side: Tensor) -> Tensor:
    """FSC-147's: a quarter of the mean distance to the nearest other dot."""
    if len(dots) < 2:
        return side / 8
    distances = torch.cdist(dots, dots, compute_mode="donot_use_mm_for_euclid_dist").fill_diagonal_(torch.inf)
    return (distances.amin(1).mean() / 4).clamp(min=0.5)
