import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdkit.crowd.crops import RandomCrop
from crowdkit.fit.transforms import Photometry


@given(seed=st.integers(0, 10**6), zoom=st.floats(0.5, 2.0))
def test_a_point_stays_on_its_pixels(seed, zoom):
    head = np.array([[15.3, 13.6]])
    y, x = np.mgrid[:30, :30] + 0.5
    blob = 250 * np.exp(-((x - head[0, 0]) ** 2 + (y - head[0, 1]) ** 2) / 8)
    image = np.pad(blob, ((0, 10), (0, 6))).astype(np.uint8)[..., None].repeat(3, axis=2)
    image = np.pad(image, ((40, 40), (40, 40), (0, 0)))
    size = 16 * int(7 * zoom)
    crop = RandomCrop(size=size, scale=(zoom, zoom))(
        image, head + 40, np.ones(1), np.random.default_rng(seed)
    )
    weights = crop.image[..., 0]
    y, x = np.mgrid[:size, :size] + 0.5
    centroid = [np.average(x, weights=weights), np.average(y, weights=weights)]
    np.testing.assert_allclose(crop.points, [centroid], atol=0.15)


def test_small_empty_image_is_padded():
    crop = RandomCrop(size=64)(
        np.zeros((10, 20, 3), np.uint8), np.empty((0, 2)), np.empty(0), np.random.default_rng(0)
    )
    assert crop.image.shape == (64, 64, 3)
    assert (crop.image == 0).all(axis=2).sum() == 200
    assert crop.points.shape == (0, 2)


def test_overlap_rule_keeps_heads_by_their_share():
    # Squares of side 20: 40% inside, 25% inside, a quarter in the corner, wholly inside.
    points = np.array([[32, -2], [32, 69], [0, 0], [32, 32]])
    draw = RandomCrop(size=64, min_overlap=0.3)
    crop = draw(np.zeros((64, 64, 3), np.uint8), points, np.full(4, 20.0), np.random.default_rng(0))
    assert crop.points.tolist() == [[32, -2], [32, 32]]
    assert crop.shares == pytest.approx([0.4, 1])


def test_photometry_follows_the_generator_alone():
    image = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
    change = Photometry(colour=1, blur=1, noise=1)
    first, other, again = (change(image, np.random.default_rng(seed)) for seed in (1, 2, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
