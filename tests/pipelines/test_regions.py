import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Outline

from crowdkit.errors import InputError
from crowdkit.pipelines.regions import Zones, contains, read_zones

SQUARE = [[0, 0], [10, 0], [10, 10], [0, 10]]


@given(st.integers(0, 10**6), st.integers(3, 12))
def test_containment_agrees_with_matplotlib(seed, corners):
    rng = np.random.default_rng(seed)
    outline, points = rng.uniform(0, 100, (corners, 2)), rng.uniform(0, 100, (200, 2))
    np.testing.assert_array_equal(contains(outline, points), Outline(outline).contains_points(points))


def test_zones_that_tile_a_picture_count_each_point_once():
    halves = {"upper": [np.array(SQUARE[:3], float)], "lower": [np.array([*SQUARE[2:], SQUARE[0]], float)]}
    points = np.mgrid[:11, :11].reshape(2, -1).T.astype(np.float32)
    assert sum(Zones(halves).count(points, (10, 10)).values()) == len(points)


def test_labelme_shapes_with_one_label_are_one_zone(tmp_path):
    shapes = [
        {"label": "Café", "points": SQUARE, "shape_type": "polygon"},
        {"label": "Café", "points": [[20, 10], [5, 0]], "shape_type": "rectangle"},
        {"label": "head", "points": [[3, 3]], "shape_type": "point"},
    ]
    content = {"shapes": shapes, "imagePath": "a.jpg", "imageWidth": 40, "imageHeight": 30}
    (tmp_path / "a.json").write_text(json.dumps(content, ensure_ascii=False), "utf-8-sig")
    zones = read_zones(tmp_path / "a.json")
    assert zones.count(np.array([[2, 2], [7, 2], [15, 2], [25, 2]]), (40, 30)) == {"Café": 3}
    assert zones.misfit((40, 30)) is None
    assert "40 x 30" in zones.misfit((80, 60))
    assert "'Café' reaches outside" in Zones(zones.polygons).misfit((15, 15))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1"),
        ("{}", "no polygon"),
        (f'{{"": {SQUARE}}}', "no name"),
        (f"{SQUARE}", "Expected JSON such as"),
        (f'{{"a": {SQUARE}, "a": {SQUARE}}}', "'a' is there twice"),
        ('{"a": [[0, 0], [9, 9]]}', "three or more"),
        ('{"a": [[0, 0], [9, 9], [0, NaN]]}', "not two numbers"),
        ('{"a": [[0, 0], [9, 9], [0, 4,5]]}', "not two numbers"),
        ('{"a": [[0, 0], [0.5, 0], [0.5, 1]]}', "in pixels"),
        ('{"a": [[0, 0], [9, 0], [0, 9], [9, 9]]}', "crosses itself"),
        ('{"imagePath": "", "shapes": [{"label": "a"}]}', "no 'points'"),
        (
            '{"imagePath": "", "shapes": [{"label": "a", "points": [], "shape_type": "circle"}]}',
            "is a circle",
        ),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(tmp_path, text, cause):
    (tmp_path / "zones.json").write_text(text)
    with pytest.raises(InputError, match=rf"zones\.json.*{cause}"):
        read_zones(tmp_path / "zones.json")
