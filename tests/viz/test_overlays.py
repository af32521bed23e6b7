import numpy as np
import pytest
from PIL import Image

from crowdkit.viz import overlays
from crowdkit.viz.overlays import Overlay, heat_cells


@pytest.mark.parametrize("width", [90, 4000])
@pytest.mark.parametrize("draw", ["dots", "heat"])
def test_a_mark_lies_on_its_point(draw, width):
    overlay = Overlay(np.zeros((width // 2, width, 3), np.uint8), (600, 600))
    points = np.array([[0.7, 0.1]]) * width
    if draw == "dots":
        overlay.add_dots(points)
    else:
        overlay.add_heat(heat_cells(points, (width, width // 2)))
    green = np.asarray(overlay.picture)[..., 1]
    np.testing.assert_allclose(np.argwhere(green > 0.8 * green.max()).mean(0), (60, 420), atol=2)


def test_reducing_in_bands_leaves_no_seam(monkeypatch):
    monkeypatch.setattr(overlays, "BAND_PIXELS", 5000)
    pixels = np.random.default_rng(0).integers(256, size=(301, 403, 3), dtype=np.uint8)
    whole = Image.fromarray(pixels).resize((100, 75), Image.Resampling.BICUBIC, reducing_gap=1)
    np.testing.assert_array_equal(Overlay(pixels, (100, 100)).picture, whole)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 1)])
def test_no_points_give_no_heat_at_any_shape(shape):
    overlay = Overlay(np.zeros((*shape, 3), np.uint8))
    overlay.add_heat(heat_cells(np.empty((0, 2)), shape[::-1]))
    assert np.asarray(overlay.picture).max() <= 1
