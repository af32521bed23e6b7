import numpy as np
import pytest

from crowdkit.errors import InputError
from crowdkit.io.point_files import read_points, write_points


@pytest.mark.parametrize("scored", [True, False])
def test_round_trip(tmp_path, scored):
    values = np.random.default_rng(0).normal(0, 500, (5, 3)).astype(np.float32)
    images = {"empty.jpg": values[:0], "=a, b.jpg": values, "0007": values[:1]}
    write_points(
        tmp_path / "p.csv", {name: (v[:, :2], v[:, 2] if scored else None) for name, v in images.items()}
    )
    found = read_points(tmp_path / "p.csv")
    assert list(found) == list(images)
    for name, written in images.items():
        np.testing.assert_array_equal(found[name].points.astype(np.float32), written[:, :2])
        assert (
            np.array_equal(np.float32(found[name].scores), written[:, 2])
            if scored
            else found[name].scores is None
        )


def test_no_images(tmp_path):
    write_points(tmp_path / "p.csv", {})
    assert read_points(tmp_path / "p.csv") == {}


def test_a_point_may_be_added_anywhere_without_a_score(tmp_path):
    (tmp_path / "p.csv").write_text("image,x,y,score\na,1,2,0.5\nb,,,\na,3,4,\n")
    images = read_points(tmp_path / "p.csv")
    assert images["a"].points.tolist() == [[1, 2], [3, 4]]
    np.testing.assert_array_equal(images["a"].scores, [0.5, np.nan])
    assert (images["b"].line, images["b"].points.shape) == (3, (0, 2))


@pytest.mark.parametrize(("row", "column"), [("a,1,", "y"), ("a,,2", "x"), (",1,2", "image")])
def test_gaps_are_located(tmp_path, row, column):
    (tmp_path / "p.csv").write_text(f"image,x,y\na,1,2\n{row}\n")
    with pytest.raises(InputError, match=f"p.csv, line 3: {column} is empty"):
        read_points(tmp_path / "p.csv")


def test_an_empty_prediction_keeps_its_score_column(tmp_path):
    write_points(tmp_path / "p.csv", {"a": (np.empty((0, 2)), np.empty(0))})
    assert (tmp_path / "p.csv").read_text().startswith("image,x,y,score,")
    assert read_points(tmp_path / "p.csv")["a"].scores.shape == (0,)


def test_files_of_different_images_can_be_joined(tmp_path):
    (tmp_path / "p.csv").write_text("\ufeffimage,x,y\na,1,2\n\ufeffimage,x,y\nb,1,2\n", encoding="utf-8")
    assert list(read_points(tmp_path / "p.csv")) == ["a", "b"]
