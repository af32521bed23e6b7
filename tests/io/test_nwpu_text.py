import numpy as np
import pytest

from crowdkit.errors import InputError
from crowdkit.io.nwpu_text import read_predictions, read_truth, write_submissions


def test_submissions(tmp_path):
    points = [np.array([[1.9, 2.1], [30, 40]]), np.empty((0, 2))]
    counting, localisation = write_submissions(tmp_path, ["3610.jpg", "3611"], [2.25, 0], points)
    assert counting.read_text() == "3610 2.2500\n3611 0.0000\n"
    assert localisation.read_text() == "3610 2 1 2 30 40\n3611 0\n"
    found = {name: image.points.tolist() for name, image in read_predictions(localisation).items()}
    assert found == {"3610": [[1, 2], [30, 40]], "3611": []}


def test_nan_is_not_submitted(tmp_path):
    with pytest.raises(ValueError, match="3610"):
        write_submissions(tmp_path, ["3610"], [1], [np.full((1, 2), np.nan)])


def test_truth(tmp_path):
    (tmp_path / "truth.txt").write_bytes(b"\r\n7  2\t1 2 3 4 0 5 6 7 8 1 \r\n")
    image = read_truth(tmp_path / "truth.txt")["7"]
    assert (image.line, image.points.tolist(), image.radii.tolist()) == (
        2,
        [[1, 2], [5, 6]],
        [[3, 4], [7, 8]],
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2", "expected an image id"),
        ("2 1.5", "whole number"),
        ("2 14", "counting submission"),
        ("2 1 1 2 3", "cut short"),
        ("2 1 1 2", "swapped"),
        ("2 1 nan 2 3 4 0", "'nan'"),
        ("2 1 1 2 -3 4 0", "negative"),
        ("1 0", "already on line 1"),
    ],
)
def test_problems_are_located(tmp_path, line, message):
    (tmp_path / "truth.txt").write_text(f"1 0\n{line}\n")
    with pytest.raises(InputError, match=f"truth.txt, line 2: .*{message}"):
        read_truth(tmp_path / "truth.txt")
