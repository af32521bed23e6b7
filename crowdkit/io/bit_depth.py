"""Scaling 16-bit, 32-bit and floating-point pixels to 8 bits.

Files rarely say how many of their bits are in use, so the pixels decide.
"""

import numpy as np

WHITE_LEVELS = [2**bits - 1 for bits in (8, 10, 12, 14, 16)]
OUTLIERS = 0.005  # this share of the values may be hot pixels, and is clipped to white
HIGHLIGHTS = 0.2  # this share of a picture from 0 to 1 may be brighter than 1, such as a lamp or the sky
STAMP_RATIO = 4
DIM = 0.1
DARK = 64  # a quarter of the 8-bit range


def white_level(values: np.ndarray) -> float:
    """The value that stands for white."""
    brightest = _brightest(values)
    if values.dtype.kind == "f":
        if DIM < _brightest(values, HIGHLIGHTS) <= 1:
            return 1
        if brightest < DARK:  # a dim picture from 0 to 1, or light of any strength
            return max(1, brightest)
    return next((level for level in WHITE_LEVELS if brightest <= level), brightest)


def is_dark(upper_bytes: np.ndarray) -> bool:
    """Whether 16-bit values, of which these are the upper bytes, leave their highest bits unused."""
    return _brightest(upper_bytes) < DARK


def to_bytes(values: np.ndarray, white: float) -> np.ndarray:
    return (np.nan_to_num(values.astype(np.float32)).clip(0, white) * (255 / white)).round().astype(np.uint8)


def _brightest(values: np.ndarray, ignored: float = OUTLIERS) -> float:
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0
    brightest = float(np.quantile(finite, 1 - ignored, method="higher"))
    if brightest < finite.max():
        return brightest
    # A stamp or a blown highlight has one value, far above all others, and says nothing of their range.
    others = finite[finite < brightest]
    if others.size < (1 - HIGHLIGHTS) * finite.size:
        return brightest
    below = float(np.quantile(others, 1 - ignored, method="higher"))
    return below if 0 < below < brightest / STAMP_RATIO else brightest
