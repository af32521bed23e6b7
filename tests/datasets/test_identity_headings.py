import pytest
from PIL import Image

from crowdkit.datasets import read_identities


@pytest.mark.parametrize("heading", ["split", "set", "Partition"])
def test_a_split_column_is_known_by_its_values(tmp_path, heading):
    parts = ["train", "train", "query", "gallery"]
    for number in range(4):
        Image.new("RGB", (8, 16), (60 * number, 0, 0)).save(tmp_path / f"{number}.png")
    rows = [f"{number}.png,{number // 2},note,{part}" for number, part in enumerate(parts)]
    (tmp_path / "people.csv").write_text("\n".join([f"image,identity,remark,{heading}", *rows]))
    splits = read_identities(tmp_path / "people.csv")
    assert [record.path.stem for record in splits.train] == ["0", "1"]
    assert [(record.path.stem, record.is_query) for record in splits.test] == [("2", True), ("3", False)]


@pytest.mark.parametrize("headings", ["pid,camid", "person_id,cam", "Identity,camera_id"])
def test_the_usual_headings_of_person_and_camera(tmp_path, headings):
    for number in range(3):
        Image.new("RGB", (8, 16), (60 * number, 0, 0)).save(tmp_path / f"{number}.png")
    (tmp_path / "people.csv").write_text(f"image,{headings}\n0.png,7,1\n1.png,7,2\n2.png,8,2\n")
    first, second, third = read_identities(tmp_path / "people.csv").train
    assert first.identity == second.identity != third.identity
    assert first.camera != second.camera == third.camera
