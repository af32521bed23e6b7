"""Training on what `crowdkit count --out` writes."""

import re

import numpy as np
import pytest

from crowdkit.datasets.labels.cvat import write_cvat
from crowdkit.datasets.points import read_points as read
from crowdkit.errors import InputError
from crowdkit.io.point_files import write_points
from tests.label_files import HEIGHT, WIDTH, counts

FOUND = {"a.jpg": np.float32([[11.4999, 12.3], [22, 24], [33, 36]]), "b.jpg": np.empty((0, 2))}
EXAMPLES = {"a.jpg": [[18, 20, 26, 28.5], [30, 30, 40, 40]]}


@pytest.fixture(params=["csv", "xml"])
def predictions(request, root):
    path = root / f"counts.{request.param}"
    if request.param == "csv":
        write_points(path, {name: (p, np.full(len(p), 0.9)) for name, p in FOUND.items()}, EXAMPLES)
    else:
        write_cvat(path, {name: ((WIDTH, HEIGHT), p) for name, p in FOUND.items()}, examples=EXAMPLES)
    return path


def edit_first_point(path, edit):
    path.write_text(re.sub(r".*11\.[45].*\n", lambda line: edit(line[0]), path.read_text()))


def test_predictions_are_no_truth_until_checked(predictions):
    with pytest.raises(InputError, match=r"nobody has corrected: a\.jpg, b\.jpg.*checked=true"):
        read(predictions)
    assert counts(read(predictions, checked=True).train) == {"a.jpg": 3, "b.jpg": 0}


@pytest.mark.parametrize(
    ("edit", "count"),
    [
        (lambda line: "", 2),
        (lambda line: line.replace("11.", "15."), 3),
        (lambda line: line + ('<points label="person" points="5,5"/>' if "<" in line else "a.jpg,5,5\n"), 4),
    ],
)
def test_a_corrected_image_is_used_with_its_examples(predictions, edit, count):
    edit_first_point(predictions, edit)
    (record,) = read(predictions).train
    assert (len(record.points), record.boxes.tolist()) == (count, EXAMPLES["a.jpg"])


def test_saving_again_is_no_correction(predictions):
    lines = predictions.read_text().splitlines()
    if predictions.suffix == ".csv":  # sorted, and with decimal commas
        text = "\n".join([lines[0], *reversed(lines[1:])]).replace(",", ";")
        text = re.sub(r"(;\d+)\.", r"\1,", text)
    else:  # as CVAT exports it
        text = "\n".join(lines).replace(' empty="true"', "").replace("<points ", '<points source="file" ')
    predictions.write_text(text)
    with pytest.raises(InputError, match="nobody has corrected"):
        read(predictions)
