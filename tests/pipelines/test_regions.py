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
    doubled = np.array([[4, 4], [14, 4], [38, 18], [42, 4]])
    assert zones.fitted_to((80, 60)).count(doubled, (80, 60)) == {"Café": 3}
    with pytest.raises(InputError, match="another shape, 40 x 30"):
        zones.fitted_to((30, 40))
    with pytest.raises(InputError, match="'Café' reaches far outside"):
        Zones(zones.polygons).fitted_to((15, 15))


def rectangle(x1, y1, x2, y2):
    return read_zones({"gate": [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]})


@pytest.mark.parametrize(
    ("corners", "expected"),
    [((300, 0, 690, 520), 2), ((-200, -200, 320, 480), 1), ((-100, -100, 740, 580), 3)],
)
def test_zones_without_a_size_may_be_drawn_past_the_edge(corners, expected):
    points = np.array([[0, 0], [400, 200], [640, 480]])
    assert rectangle(*corners).fitted_to((640, 480)).count(points, (640, 480)) == {"gate": expected}


@pytest.mark.parametrize(
    "corners", [(0, 0, 720, 480), (0, 0, 600, 600), (-20, -20, 1300, 740), (650, 0, 690, 90), (-90, 0, 0, 90)]
)
def test_zones_without_a_size_that_are_for_another_picture_are_refused(corners):
    with pytest.raises(InputError, match="outside it"):
        rectangle(*corners).fitted_to((640, 480))


@given(st.integers(0, 10**6), st.integers(4, 12))
def test_corners_in_order_are_accepted_and_two_swapped_are_refused(seed, number):
    angles = (np.arange(number) + np.random.default_rng(seed).uniform(0, 0.3, number)) * 2 * np.pi / number
    corners = 100 + 90 * np.column_stack([np.cos(angles), np.sin(angles)])
    closed = np.vstack([corners, corners[-1], corners[0]])
    np.testing.assert_array_equal(read_zones({"a": closed}).polygons["a"], [closed])
    corners[[0, number // 2 - 1]] = corners[[number // 2 - 1, 0]]
    with pytest.raises(InputError, match="crosses itself at"):
        read_zones({"a": corners})


def test_a_double_clicks_loop_and_a_zone_named_size_are_accepted():
    zones = read_zones({"size": [[1, 0], [100, 0], [100, 100], [2, 100], [2, -1]]})
    assert zones.count(np.array([[50, 50]]), (100, 100)) == {"size": 1}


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
        ('{"a": [[0, 0], [90, 0], [20, 90], [50, 90]]}', r"crosses itself at \(38, 68\)"),
        (f'{{"size": [0, 5], "a": {SQUARE}}}', "cannot be 0 x 5"),
        (f'{{"size": "640x480", "a": {SQUARE}}}', '"size" is not two numbers'),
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
