import json

import numpy as np
import pytest

from crowdkit.datasets.points import read_points as read
from crowdkit.errors import InputError
from crowdkit.io.point_files import write_points
from tests.label_files import (
    HEIGHT,
    WIDTH,
    WITH_BOXES,
    WRITERS,
    as_coco,
    as_csv,
    as_cvat,
    as_label_studio,
    as_labelme,
    as_p2pnet,
    as_via,
    as_via_table,
    counts,
    cvat_image,
    exif,
    studio_result,
    studio_task,
    write_cvat_images,
    write_image,
    write_json,
    write_text,
)

POINT, BOX = ("egg", 70, 12.5), ("egg", 60, 5, 76, 20)
SCENE = {"a.jpg": [POINT, BOX, ("egg", 8, 40), ("egg", 2, 30, 12, 45)], "b.jpg": [("egg", 30, 10)]}


@pytest.fixture
def root(tmp_path):
    for name in ("a.jpg", "b.jpg"):
        write_image(tmp_path / "images" / name)
    return tmp_path


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_from_its_folder_and_from_its_file(root, write):
    for given in (write(root, SCENE), root):
        first, second = read(given).train
        assert (first.path, second.path) == (root / "images/a.jpg", root / "images/b.jpg")
        assert first.points.dtype == np.float32
        np.testing.assert_allclose(first.points, [[70, 12.5], [8, 40]])
        assert second.boxes is None
        if write in WITH_BOXES:
            np.testing.assert_allclose(first.boxes, [[60, 5, 76, 20], [2, 30, 12, 45]])
            assert first.category == "egg"


@pytest.mark.parametrize("write", [*WITH_BOXES, as_csv])
def test_several_labels_need_a_choice(root, write):
    write(root, SCENE | {"b.jpg": [("hen", 5, 5)]})
    with pytest.raises(InputError, match=r"'egg' \(2\), 'hen' \(1\).*data.reader.label"):
        read(root)
    with pytest.raises(InputError, match=r"no label 'Egg'.*'egg', 'hen'"):
        read(root, label="Egg")
    assert counts(read(root, label="egg").train) == {"a.jpg": 2, "b.jpg": 0}
    assert counts(read(root, label="egg+hen").train) == {"a.jpg": 2, "b.jpg": 1}


@pytest.mark.parametrize("write", [*WITH_BOXES, as_csv])
def test_names_that_look_the_same_are_one_label(root, write):
    write(root, {"a.jpg": [("caf\u00e9", 5, 5), (" cafe\u0301 ", 9, 9)]})
    assert counts(read(root).train) == {"a.jpg": 2}


def test_boxes_of_another_label_are_exemplars_only_on_request(root, caplog):
    as_cvat(root, {"a.jpg": [POINT, ("example", 1, 2, 9, 8)]})
    assert read(root).train[0].boxes is None
    assert "label=egg+example" in caplog.text
    (record,) = read(root, label="egg+example").train
    assert (record.boxes.tolist(), record.category) == ([[1, 2, 9, 8]], "egg")


@pytest.mark.parametrize("write", WITH_BOXES)
def test_boxes_alone_are_objects_only_on_request(root, write):
    write(root, {"a.jpg": [BOX]})
    with pytest.raises(InputError, match="box_centres=true"):
        read(root)
    np.testing.assert_allclose(read(root, box_centres=True).train[0].points, [[68, 12.5]])


@pytest.mark.parametrize("write", WITH_BOXES)
def test_an_exemplar_without_points_is_not_an_empty_image(root, write):
    write(root, SCENE | {"b.jpg": [BOX]})
    assert counts(read(root, keep_empty=True).train) == {"a.jpg": 2}


@pytest.mark.parametrize("write", WRITERS)
def test_no_shapes_means_empty_only_where_the_format_tells(root, write, caplog):
    write(root, SCENE | {"b.jpg": []})
    unsure = write in (as_cvat, as_coco, as_via, as_via_table)
    assert ("b.jpg" not in counts(read(root).train)) == unsure == ("keep_empty" in caplog.text)
    assert counts(read(root, keep_empty=True).train) == {"a.jpg": 2, "b.jpg": 0}


def test_cvat_groups_tags_and_turned_boxes(root):
    group = '<points label="egg" points="1,2;3,4"/>'
    turned = '<box label="egg" xtl="10" ytl="20" xbr="30" ybr="24" rotation="90"/>'
    as_cvat(root, {"a.jpg": [group, turned, '<polygon label="nest"/>'], "b.jpg": ['<tag label="Empty"/>']})
    first, second = read(root).train
    assert (first.points.tolist(), len(second.points)) == ([[1, 2], [3, 4]], 0)
    np.testing.assert_allclose(first.boxes, [[18, 12, 22, 32]])


def test_label_studio_takes_the_latest_submitted_annotation(root):
    def done(count, day, **more):
        return {"result": [studio_result(*POINT)] * count, "updated_at": f"2025-05-0{day}", **more}

    tasks = [
        studio_task("a.jpg", done(1, 1), done(2, 3), done(3, 2), done(4, 4, was_cancelled=True)),
        studio_task("b.jpg", done(0, 1, was_cancelled=True)),
    ]
    assert counts(read(write_json(root / "export.json", tasks)).train) == {"a.jpg": 2}


def test_label_studio_with_separate_labels_and_a_turned_box(root):
    point = studio_result(*POINT) | {"id": "p", "type": "keypoint"}
    name = point | {"type": "labels", "value": {"labels": ["hen"]}}
    box = studio_result("hen", 20, 10, 30, 14)
    box["value"]["rotation"] = 90
    write_json(root / "export.json", [studio_task("a.jpg", {"result": [point, name, box]})])
    (record,) = read(root).train
    assert (len(record.points), record.category) == (1, "hen")
    np.testing.assert_allclose(record.boxes, [[16, 10, 20, 20]])


def test_coco_skeletons_and_crowd_regions(root):
    path = as_coco(root, {"a.jpg": [POINT], "b.jpg": [POINT]})
    content = json.loads(path.read_text())
    content["annotations"].append({"image_id": 1, "category_id": 0, "iscrowd": 1, "bbox": [0, 0, 9, 9]})
    assert counts(read(write_json(path, content)).train) == {"a.jpg": 1}

    content["categories"][0]["keypoints"] = ["nose", "eye", "ear"]
    content["annotations"] = [{"image_id": 0, "category_id": 0, "keypoints": [5, 6, 2, 7, 8, 1, 0, 0, "0"]}]
    with pytest.raises(InputError, match=r"'nose' \(1\), 'eye' \(1\)\."):
        read(write_json(path, content))
    assert read(path, label="nose").train[0].points.tolist() == [[5, 6]]


def test_labelme_after_renaming(tmp_path):
    as_labelme(tmp_path, {"old.jpg": [POINT]})
    (tmp_path / "old.json").rename(tmp_path / "test.json")
    write_image(tmp_path / "test.jpg")
    assert read(tmp_path).train[0].path.name == "test.jpg"
    write_image(tmp_path / "old.jpg")
    with pytest.raises(InputError, match=r"test\.jpg or old\.jpg"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("written", "on_disk"),
    [
        (r"C:\Users\me\shots\a.jpg", "shots/a.jpg"),
        ("/home/me/day2/a.jpg", "deep/day2/a.jpg"),
        ("A.JPG", "images/a.jpg"),
        ("a", "images/a.jpg"),
        ("caf\u00e9.jpg", "cafe\u0301.jpg"),
        ("/data/upload/3/0a1b2c3d-my_photo_1.jpg", "my photo (1).jpg"),
        ("0a1b2c3d-my photo.jpg", "my photo.jpg"),
        ("/data/upload/3/0a1b2c3d-caf%C3%A9.jpg", "images/0a1b2c3d-caf\u00e9.jpg"),
    ],
)
def test_images_are_found_as_they_are_arranged(tmp_path, written, on_disk):
    image = write_image(tmp_path / on_disk)
    if "day2" in written or "shots" in written:
        write_image(tmp_path / "day1/a.jpg")
    assert read(as_csv(tmp_path, {written: [POINT]})).train[0].path.samefile(image)


@pytest.mark.parametrize("address", ["/data/local-files/?d=x/a.jpg", "https://example.org/x/a.jpg?sig=1"])
def test_label_studio_addresses(root, address):
    task = {"data": {"photo": address, "note": 3}, "annotations": [{"result": [studio_result(*POINT)]}]}
    assert counts(read(write_json(root / "export.json", [task])).train) == {"a.jpg": 1}


@pytest.mark.parametrize(
    ("names", "on_disk", "message"),
    [
        (["a.jpg"], ["x/a.jpg", "y/a.jpg"], "could be any of"),
        (["x/a.jpg"], ["x/b.jpg", "y/a.jpg"], "which is not in"),
        (["a.jpg"], ["masks/a.png"], "which is not in"),
        (["20240101-gate.jpg"], ["20240102-gate.jpg"], "which is not in"),
        (["a" * 300 + "/a.jpg"], [], "which is not in"),
        (["x/a.jpg", "y/a.jpg"], ["a.jpg"], "labelled twice"),
    ],
)
def test_no_guess_is_made(tmp_path, names, on_disk, message):
    for name in on_disk:
        write_image(tmp_path / name)
    with pytest.raises(InputError, match=message):
        read(as_csv(tmp_path, {name: [POINT] for name in names}))


def test_images_elsewhere(root):
    labels = as_cvat(root / "download", SCENE)
    with pytest.raises(InputError, match=r"data\.reader\.images"):
        read(labels)
    assert len(read(labels, images=root / "images").train) == 2


def test_the_output_of_count(root):
    out = write_image(root / "out/a.dots.jpg").parent
    write_text(out / "counts.csv", "image,count\na.jpg,1\n")
    write_points(out / "a.points.csv", {"a.jpg": (np.array([[3.0, 4.0]]), np.array([0.9]))})
    write_points(out / "test.points.csv", {"test.jpg": (np.empty((0, 2)), None)})
    write_image(root / "images/test.jpg")
    assert counts(read(out, images=root / "images", checked=True).train) == {"a.jpg": 1, "test.jpg": 0}


def test_a_folder_of_two_formats_names_both(root):
    as_cvat(root, SCENE)
    as_csv(root, {"a.jpg": [POINT]})
    with pytest.raises(InputError, match=r"cvat in .*annotations\.xml; csv in .*points\.csv"):
        read(root)
    assert counts(read(root, format="csv").train) == {"a.jpg": 1}


@pytest.mark.parametrize("stated_by", ["subset", "list", "file", "folder"])
def test_stated_splits_are_kept(tmp_path, stated_by):
    parts = {"Train": 1, "Validation": 2, "test": 3}
    images = [write_image(tmp_path / "images" / part / "a.jpg") for part in parts]
    for part, count in parts.items():
        if stated_by == "list":
            as_p2pnet(
                tmp_path, {f"images/{part}/a.jpg": [POINT] * count}, f"shanghai_tech_part_a_{part}.list"
            )
        elif stated_by == "file":
            as_csv(tmp_path, {"a.jpg": [POINT] * count}).rename(tmp_path / f"{part}_points.csv")
        elif stated_by == "folder":
            as_labelme(tmp_path / "images" / part, {"a.jpg": [POINT] * count})
    if stated_by == "subset":
        write_cvat_images(
            tmp_path, *(cvat_image("a.jpg", [POINT] * n, f'subset="{p}"') for p, n in parts.items())
        )
    found = [(record.path, len(record.points)) for (record,) in read(tmp_path).named().values()]
    assert found == list(zip(images, parts.values(), strict=True))


def test_labels_refer_to_the_image_as_displayed(tmp_path):
    write_image(tmp_path / "a.jpg", (HEIGHT, WIDTH), exif=exif(6))
    assert read(as_cvat(tmp_path, {"a.jpg": [POINT]})).train[0].points.tolist() == [[70, 12.5]]
    with pytest.raises(InputError, match="EXIF"):
        read(write_cvat_images(tmp_path, cvat_image("a.jpg", [("egg", 5, 5)], size=(HEIGHT, WIDTH))))


def test_labels_of_a_resized_copy_are_scaled_and_those_of_a_crop_refused(tmp_path, caplog):
    as_cvat(tmp_path, {"a.jpg": [POINT, BOX]})
    write_image(tmp_path / "a.jpg", (2 * WIDTH, 2 * HEIGHT))
    (record,) = read(tmp_path).train
    assert (record.points.tolist(), record.boxes.tolist()) == ([[140, 25]], [[120, 10, 152, 40]])
    assert "scaled" in caplog.text
    write_image(tmp_path / "a.jpg", (WIDTH, HEIGHT - 5))
    with pytest.raises(InputError, match=r"80x50.*80x45"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.csv", "image,x,y\n" + "a.jpg,5,70\n" * 3, "x and y seem swapped"),
        ("p.csv", "image,x,y\na.jpg,0.5,0.25\n", "pixels"),
        ("p.csv", "image,x,y,width,height\na.jpg,5,5,9,9\n", "corners of boxes"),
        ("p.csv", "shot,x,y\na.jpg,5,5\n", "line 1: the header 'shot,x,y' has no column image"),
        ("p.json", '{"shapes": [{"label": "eg', "as LabelMe JSON"),
        ("p.json", '[{"image": "a.jpg", "kp": [{"original_width": 80}]}]', "JSON-MIN"),
        ("p.xml", "<annotations><track/></annotations>", "video tracks"),
        ("p.xml", "<annotations><image/></annotations>", "'name' is missing"),
        ("p.xml", f"<annotations>{cvat_image('a.jpg', [('egg', 'nan', 1)])}</annotations>", "coordinate nan"),
        ("p.xml", f"<annotations>{cvat_image('a.jpg', ['<polygon/>'])}</annotations>", "only polygons"),
        ("p.xml", "<annotations/>", "No image"),
        ("p.list", "a.jpg\n", "line 1"),
        ("p.list", "a.jpg a.txt\n", "there is no file"),
        ("p.list", "a.jpg p.list\n", "expected x, a space and y"),
    ],
)
def test_bad_labels_get_a_message(root, name, text, message):
    with pytest.raises(InputError, match=message):
        read(write_text(root / name, text))


def test_a_rotated_view_is_refused(root):
    path = as_label_studio(root, SCENE)
    write_text(path, path.read_text().replace('"type"', '"image_rotation": 90, "type"'))
    with pytest.raises(InputError, match="rotated view"):
        read(root)
