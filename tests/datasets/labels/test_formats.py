"""What is particular to each tool's files. tests/datasets/test_points.py has what they share."""

import json
from base64 import urlsafe_b64encode

import numpy as np
import pytest
from scipy.io import savemat

from crowdkit.datasets.points import read_points as read
from crowdkit.errors import InputError
from tests.label_files import (
    as_coco,
    as_cvat,
    as_labelme,
    counts,
    exif,
    studio_result,
    via_region,
    write_image,
    write_json,
    write_text,
)
from tests.miniatures import write_shanghaitech_labels

POINT = ("egg", 70, 12)


def only_points(root, **options):
    (record,) = read(root, **options).train
    return record.points.round(3).tolist()


def write_voc(path, filename, *boxes):
    sides = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    part = f"<part><name>eye</name>{sides.format(1, 1, 2, 2)}</part>"
    objects = "".join(f"<object><name>{n}</name>{part}{sides.format(*box)}</object>" for n, *box in boxes)
    size = "<size><width>0</width><height>0</height></size>"
    write_text(
        path, f"<annotation verified='yes'><filename>{filename}</filename>{size}{objects}</annotation>"
    )


def test_voc_with_stale_names_and_split_lists(root):
    write_voc(root / "Annotations/a.xml", "b.jpg", ("head", 60, 41, 68, 49), ("dust", 1, 1, 9, 9))
    write_voc(root / "Annotations/second.xml", "b.jpg")
    write_text(root / "ImageSets/Main/val.txt", "second\n")
    splits = read(root, box_centres=True, label="head")
    assert (counts(splits.train), counts(splits.val)) == ({"a.jpg": 1}, {"b.jpg": 0})
    assert splits.train[0].points.tolist() == [[64, 45]]


@pytest.mark.parametrize(
    ("name", "text"),
    [("data.yaml", "names: [hen, no]"), ("farm.yml", "names:\n  1: no"), ("labels/classes.txt", "hen\nno\n")],
)
def test_yolo_boxes(tmp_path, name, text):
    write_text(tmp_path / name, text)
    for split, lines in {"train": "1 0.5 0.2 0.1 0.2\n0 0.1 0.1 0.1 0.1\n", "val": ""}.items():
        write_image(tmp_path / "images" / split / "frame.1.jpg")
        write_text(tmp_path / "labels" / split / "frame.1.txt", lines)
    splits = read(tmp_path, box_centres=True, label="no")
    np.testing.assert_allclose(splits.train[0].boxes, [[36, 5, 44, 15]])
    assert (splits.train[0].points.tolist(), counts(splits.val)) == ([[40, 10]], {"frame.1.jpg": 0})


def test_yolo_key_points(root):
    write_text(root / "labels/a.txt", "0 0.5 0.5 0.2 0.2 0.25 0.4 2\n")
    write_text(root / "labels/b.txt", "0 0.5 0.5 0.2 0.2 0.25 0.4 2\n0 0.2 0.5 0.2 0.2 0 0 0\n")
    with pytest.raises(InputError, match="kpt_shape"):
        read(root)
    write_text(root / "data.yaml", "names: [head]\nkpt_shape: [1, 3]\n")
    assert only_points(root) == [[20, 20]]


@pytest.mark.parametrize(
    ("line", "message"), [("0 40 25 8 8", "not pixels"), ("0 0.5 0.5 0.1 0.1 0.93", "nobody has corrected")]
)
def test_yolo_refusals(root, line, message):
    write_text(root / "labels/a.txt", line)
    with pytest.raises(InputError, match=message):
        read(root, box_centres=True)


def write_markers(root, *slices):
    markers = "".join(
        f"<Marker><MarkerX>{44 + n}</MarkerX><MarkerY>9</MarkerY><MarkerZ>{z}</MarkerZ></Marker>"
        for n, z in enumerate(slices)
    )
    kinds = f"<Marker_Type><Type>1</Type></Marker_Type><Marker_Type><Type>2</Type>{markers}</Marker_Type>"
    title = "<Image_Properties><Image_Filename>Untitled</Image_Filename></Image_Properties>"
    text = f"<CellCounter_Marker_File>{title}<Marker_Data>{kinds}</Marker_Data></CellCounter_Marker_File>"
    write_text(root / "CellCounter_a.xml", text)


def test_cell_counter(root):
    write_markers(root, 1, 1)
    assert only_points(root) == [[44, 9], [45, 9]]
    write_image(root / "images/a.jpg", exif=exif(3))
    with pytest.raises(InputError, match="EXIF rotation"):
        read(root)
    write_markers(root, 1, 2)
    with pytest.raises(InputError, match="several slices"):
        read(root)


@pytest.mark.parametrize(
    ("points", "boxes"),
    [
        ([{"x": 13, "y": 46}], [{"sx": 70, "sy": 14, "ex": 62, "ey": 4}]),
        ([[13, 46], [66, 9]], [[10, 40, 16, 50], [62, 4, 70, 14]]),  # as NWPU-Crowd was published
    ],
)
def test_cclabeler_counts_each_head_once_and_only_finished_images(root, points, boxes):
    for name, tiles in {"a": [1, 1], "b": [1, 0]}.items():
        content = {"img_id": f"{name}.jpg", "human_num": 2, "points": points, "boxes": boxes}
        write_json(root / f"jsons/{name}.json", content)
        write_json(root / f"marks/{name}.json", tiles)
    assert only_points(root) == [[13, 46], [66, 9]]


@pytest.mark.parametrize(
    "text",
    [
        "egg,19,21,a.jpg,80,50",
        "egg;19,0;21;a.jpg;80;50\r\n",
        "egg,15,20,8,2,a.jpg,80,50",
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height\n"
        "egg,30,40,16,4,a.jpg,160,100",
    ],
)
def test_makesense(root, text):
    write_text(root / "labels_mine.csv", text)
    assert only_points(root, box_centres=text.count(",") > 6) == [[19, 21]]


def test_via_1_with_check_boxes_and_a_circle(root):
    circle = {"shape_attributes": {"name": "circle", "cx": 9, "cy": 8, "r": 3}}
    regions = {"0": via_region(*POINT), "1": circle, "2": via_region("hen", 30, 30)}
    for number, label in enumerate(["egg", "egg", "hen"]):
        regions[str(number)]["region_attributes"] = {"Class": {label: True}, "note": str(number)}
    write_json(
        root / "via.json", {"a.jpg1": {"filename": "a.jpg", "regions": regions, "file_attributes": {}}}
    )
    assert only_points(root, label="egg") == [[70, 12], [9, 8]]


@pytest.mark.parametrize(
    ("name", "variables"), [("GT_a", None), ("a_ann", ["annPoints", "size"]), ("a", ["mine"])]
)
def test_mat_files_in_a_folder_of_any_name(root, name, variables):
    path = write_text(root / "truth" / f"{name}.mat", "")
    if variables:
        savemat(path, dict(zip(variables, [[[51, 30]], [[80, 50]]], strict=False)))
    else:
        write_shanghaitech_labels(path, [[51, 30]])
    assert only_points(root) == [[51, 30]]


def skeleton(**joints):
    form = '<points label="{}" outside="{:d}" points="{},9"/>'
    elements = "".join(form.format(name, not x, x) for name, x in joints.items())
    return f'<skeleton label="person">{elements}</skeleton>'


def test_cvat_skeletons(root):
    (record,) = read(as_cvat(root, {"a.jpg": [skeleton(top=5), skeleton(top=25)]})).train
    assert (record.points.tolist(), record.category) == ([[5, 9], [25, 9]], "person")
    whole = skeleton(nose=5, foot=7)
    as_cvat(root, {"a.jpg": [whole], "b.jpg": [whole, skeleton(nose=0, foot=30)]})
    assert counts(read(root, label="nose").train) == {"a.jpg": 1}
    assert counts(read(root, label="foot").train) == {"a.jpg": 1, "b.jpg": 2}


@pytest.mark.parametrize("joints", [["top"], ["nose", "eye"]])
@pytest.mark.parametrize("box", [[0, 0, 0, 0], [20, 20, 9, 9]])
@pytest.mark.parametrize("blank", [None, [], [0, 0, 0]])
def test_a_coco_person_without_keypoints_leaves_the_count_unknown(root, joints, box, blank):
    path = as_coco(root, {"a.jpg": [POINT], "b.jpg": [POINT]})
    content = json.loads(path.read_text())
    content["categories"][0]["keypoints"] = joints
    for instance in content["annotations"]:
        instance |= {"keypoints": [70, 12, 2] * len(joints), "bbox": [65, 5, 9, 9]}
    unplaced = {"image_id": 1, "category_id": 0, "bbox": box, "keypoints": blank and blank * len(joints)}
    content["annotations"].append(unplaced)
    write_json(path, content)
    assert counts(read(path, label="nose" if len(joints) > 1 else "", keep_empty=True).train) == {"a.jpg": 1}


@pytest.mark.parametrize("route", ["presign", "resolve"])
@pytest.mark.parametrize("address", [b"s3://farm/day 1/a.jpg", b"azure-blob://farm/a.jpg"])
def test_label_studio_cloud_storage(root, route, address):
    data = {"img": f"/tasks/4/{route}/?fileuri={urlsafe_b64encode(address).decode()}"}
    write_json(root / "export.json", [{"data": data, "annotations": [{"result": [studio_result(*POINT)]}]}])
    assert only_points(root) == [[70, 12]]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
@pytest.mark.parametrize("write", [as_labelme, as_cvat])
def test_another_encoding_is_named(root, write, encoding):
    write(root, {"a.jpg": [POINT], "b.jpg": [POINT]})
    path = root / ("b.json" if write is as_labelme else "annotations.xml")
    path.write_bytes(path.read_text().replace("egg", "\u86cb").encode(encoding))
    with pytest.raises(InputError, match=f"{path.name} is not UTF-8"):
        read(root)
