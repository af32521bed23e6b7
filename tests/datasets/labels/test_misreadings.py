"""Files that would give a wrong count if they were taken at face value."""

import json

import pytest

from crowdkit.datasets.points import read_points as read
from crowdkit.errors import InputError
from tests.label_files import (
    WRITERS,
    as_csv,
    as_cvat,
    as_labelme,
    counts,
    write_image,
    write_json,
    write_text,
)

POINT = ("egg", 70, 12)


@pytest.mark.parametrize("image", ["image_path", "images", "filename", "File Name"])
@pytest.mark.parametrize("label", ["labels", "Class ID", "species"])
def test_ordinary_headers(root, image, label):
    write_text(root / "l.csv", f"{image},x,y,{label},score\na.jpg,10,21,1,0.9\na.jpg,5,9,2,0.9\n")
    with pytest.raises(InputError, match="several labels"):
        read(root)
    assert read(root, label="1").train[0].points.tolist() == [[10, 21]]


@pytest.mark.parametrize("slip", ["Egg", "egg.", "\uff45gg"])
def test_a_label_in_two_spellings_loses_no_points(root, slip):
    as_csv(root, {"a.jpg": [POINT, (slip, 5, 5), ("hen", 9, 9)]})
    with pytest.raises(InputError, match="look like one class"):
        read(root, label="egg")
    assert counts(read(root, label=f"egg+{slip}").train) == {"a.jpg": 2}


def test_a_split_column_is_followed(root):
    write_text(root / "l.csv", "image,x,y,split\na.jpg,5,5,Train\nb.jpg,5,5,test\n")
    assert counts(read(root).test) == {"b.jpg": 1}


def test_other_columns_do_no_harm(root):
    write_text(
        root / "l.csv", "id,image,x,y,note,user\n1,a.jpg,5,5,hat,ann\n2,a.jpg,50,5,,ann\n3,b.jpg,,,,bob\n"
    )
    assert counts(read(root).train) == {"a.jpg": 2, "b.jpg": 0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,x,y,annotator\nbig.png,412,96,1\nbig.png,430,97,2", "the column annotator divides"),
        ("image,x,y,who\nbig.png,412,96,ann\nbig.png,413,97,bob", r"who divides .* \(ann, bob\)"),
        ("image,x,y\nbig.png,412,96\nimage,x,y\nbig.png,412,96", "repeats line 2, under the repeated header"),
        ("image,x,y\n" + "big.png,412,96\na.jpg,7,9\n" * 2, "pasted or imported twice"),
        ("image,x,y\nbig.png,0.2,0.06\nbig.png,1.002,0.3", "big.png coordinates from 0 to 1"),
        ("image,x,y\nbig.png,412,96\na.jpg,0.7,0.73", "a.jpg coordinates from 0 to 1"),
        ("image,x,y\nbig.png,412,96\na.jpg,0,0", r"a.jpg at \(0, 0\)"),
        ("image,x,y\nbig.png,20.6,6.4\nbig.png,71.5,73.4\nbig.png,99,98", "top-left 100 px"),
        ("image,x,y\na.jpg,83,20", "1 of 1 points lie outside"),
        ("image,x,y\na.jpg,5,5\na.jpg,300,20\na.jpg,200,90", "2 of 3 points lie outside"),
        ("image,x,y,split\na.jpg,5,5,holdout", "the split is 'holdout'"),
    ],
)
def test_tables_that_are_refused(root, text, message):
    if "big.png" in text:
        write_image(root / "big.png", (2000, 1500), compress_level=1)
    with pytest.raises(InputError, match=message):
        read(write_text(root / "l.csv", text))


@pytest.mark.parametrize("write", WRITERS)
def test_labels_imported_twice_are_refused_but_a_double_click_is_not(root, write):
    points = [("egg", x, 9) for x in (10, 20, 30)]
    assert counts(read(write(root, {"a.jpg": points + points[:1]})).train) == {"a.jpg": 4}
    with pytest.raises(InputError, match="twice"):
        read(write(root, {"a.jpg": [*points, *points, POINT]}))


@pytest.mark.parametrize("line", ["0 41 9", "40 8 42 11"])
def test_a_p2pnet_line_has_two_numbers(root, line):
    write_text(root / "a.txt", f"5 5\n{line}\n")
    with pytest.raises(InputError, match=r"a\.txt, line 2: .* has \d numbers"):
        read(write_text(root / "all.list", "a.jpg a.txt"))


@pytest.mark.parametrize(
    ("folder", "name", "on_disk"),
    [
        ("", "cam2/1.jpg", ["cam1/1.jpg"]),
        ("", r"D:\shots\cam2\1.jpg", ["cam1/1.jpg"]),
        ("", "cam2/images/1.jpg", ["cam1/images/1.jpg"]),
        ("", "north/day1/1.jpg", ["south/day1/1.jpg"]),
        ("", "val/1.jpg", ["images/train/1.jpg"]),
        ("cam2", "1.jpg", ["cam1/1.jpg", "cam2/2.jpg"]),
        ("labels/cam2", "1.jpg", ["images/cam1/1.jpg", "images/cam2/2.jpg"]),
    ],
)
def test_a_namesake_in_another_folder_is_another_photo(tmp_path, folder, name, on_disk):
    for image in on_disk:
        write_image(tmp_path / image)
    as_csv(tmp_path / folder, {name: [POINT]})
    with pytest.raises(InputError, match="may be another photo"):
        read(tmp_path)


def test_images_in_a_renamed_folder_are_found_on_request(tmp_path):
    write_image(tmp_path / "renamed/1.jpg")
    as_csv(tmp_path, {"cam2/1.jpg": [POINT]})
    assert counts(read(tmp_path, images=tmp_path / "renamed").train) == {"1.jpg": 1}


def test_a_labelme_circle_marks_its_centre(root):
    path = as_labelme(root, {"a.jpg": [POINT]}) / "a.json"
    content = json.loads(path.read_text())
    content["shapes"].append({"label": "egg", "points": [[40, 30], [43, 34]], "shape_type": "circle"})
    assert read(write_json(path, content)).train[0].points.tolist() == [[70, 12], [40, 30]]


def test_shapes_beside_points_are_counted_or_refused(root):
    def count(*shapes, **options):
        return len(read(as_cvat(root, {"a.jpg": [POINT, *shapes]}), **options).train[0].points)

    around, apart = (f'<ellipse label="egg" cx="{x}" cy="12" rx="4" ry="4"/>' for x in (69, 20))
    polygon = '<polygon label="egg" points="{0},5;{0},20;{1},20"/>'
    boxes = [("egg", x, 30, x + 5, 35) for x in (10, 20)]
    assert (count(around), count(apart), count(polygon.format(60, 75))) == (1, 2, 1)
    assert count(*boxes, ("egg", 65, 9, 75, 15), box_centres=True) == count(*boxes, box_centres=True) == 3
    for shapes, message in [
        ((around, apart), "some circles"),
        ([polygon.format(5, 9)], "polygons"),
        (boxes, "boxes"),
    ]:
        with pytest.raises(InputError, match=message):
            count(*shapes)
