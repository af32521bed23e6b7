import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdkit.datasets import points
from crowdkit.datasets.labels import cvat
from crowdkit.errors import InputError
from tests.label_files import HEIGHT, WIDTH, write_image, write_text

TEXT = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"], include_characters="\t\n"), min_size=1)
POINTS = st.lists(st.tuples(st.floats(0, 1e4), st.floats(0, 1e4)), max_size=5)


@given(st.dictionaries(TEXT, POINTS, max_size=4), st.sampled_from(["person", '<egg> & "hen"']))
def test_any_names_and_points_survive_writing(tmp_path_factory, scene, label):
    path = tmp_path_factory.mktemp("cvat") / "points.xml"
    images = {name: ((640, 480), np.reshape(found, (-1, 2))) for name, found in scene.items()}
    cvat.write_cvat(path, images, label=label)
    read = {labels.name: labels for labels in cvat.read(path)}
    assert read.keys() == scene.keys()
    for name, (size, written) in images.items():
        assert read[name].size == size
        np.testing.assert_allclose(np.reshape(read[name].points[label], (-1, 2)), written, atol=0.0051)


def test_checked_predictions_can_be_trained_on(tmp_path):
    scene = {'<a> & "b".jpg': [[3, 4.25]], "bell\x07.jpg": [[5, 6]], "nobody.jpg": []}
    images = {write_image(tmp_path / name).name: ((WIDTH, HEIGHT), np.array(scene[name])) for name in scene}
    cvat.write_cvat(tmp_path / "points.xml", images)
    records = points.read_points(tmp_path, checked=True).train
    assert {record.path.name: record.points.tolist() for record in records} == scene


@pytest.mark.parametrize("entity", ['"many"', 'SYSTEM "other.txt"'])
def test_entities_are_refused(tmp_path, entity):
    write_text(tmp_path / "other.txt", "text")
    path = write_text(
        tmp_path / "a.xml", f"<!DOCTYPE a [<!ENTITY e {entity}>]><annotations>&e;</annotations>"
    )
    with pytest.raises(InputError, match="EntitiesForbidden"):
        cvat.read(path)
