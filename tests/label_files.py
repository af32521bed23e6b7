"""Small label files, as each labelling tool and each exemplar benchmark writes them.

A scene maps an image's name to its shapes: (label, x, y) is a point, (label, x1, y1, x2, y2) a box.
"""

import csv
import json
import zlib

from PIL import ExifTags, Image

WIDTH, HEIGHT = 80, 50


def write_image(path, size=(WIDTH, HEIGHT), **options):
    """An image unlike any other, or the splits would share it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    colour = tuple(zlib.crc32(bytes(path)).to_bytes(4)[:3])
    Image.new("RGB", size, colour).save(path, **options)
    return path


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def write_json(path, content):
    return write_text(path, json.dumps(content))


def cvat_image(name, shapes, more="", size=(WIDTH, HEIGHT)):
    forms = {
        3: '<points label="{}" points="{},{}"/>',
        5: '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>',
    }
    elements = "".join(s if isinstance(s, str) else forms[len(s)].format(*s) for s in shapes)
    return f'<image id="0" name="{name}" width="{size[0]}" height="{size[1]}" {more}>{elements}</image>'


def write_cvat_images(folder, *elements):
    text = f"<annotations><version>1.1</version>{''.join(elements)}</annotations>"
    return write_text(folder / "annotations.xml", text)


def as_cvat(folder, scene):
    return write_cvat_images(folder, *(cvat_image(name, shapes) for name, shapes in scene.items()))


def as_labelme(folder, scene):
    for name, shapes in scene.items():
        drawn = [
            {"label": label, "points": [xy[2:], xy[:2]], "shape_type": "rectangle"}  # dragged up and left
            if len(xy) == 4
            else {"label": label, "points": [xy], "shape_type": "point"}
            for label, *xy in shapes
        ]
        content = {"shapes": drawn, "imagePath": name, "imageWidth": WIDTH, "imageHeight": HEIGHT}
        write_json((folder / name).with_suffix(".json"), content)
    return folder


def studio_result(label, x, y, *corner):
    value, kind = {"x": 100 * x / WIDTH, "y": 100 * y / HEIGHT, "width": 0.3}, "keypointlabels"
    if corner:
        value |= {"width": 100 * (corner[0] - x) / WIDTH, "height": 100 * (corner[1] - y) / HEIGHT}
        kind = "rectanglelabels"
    return {
        "type": kind,
        "value": {**value, kind: [label]},
        "original_width": WIDTH,
        "original_height": HEIGHT,
    }


def studio_task(name, *annotations):
    return {"data": {"image": f"/data/upload/3/0a1b2c3d-{name}"}, "annotations": annotations}


def as_label_studio(folder, scene):
    results = {name: [studio_result(*shape) for shape in shapes] for name, shapes in scene.items()}
    tasks = [studio_task(name, {"result": results[name], "was_cancelled": False}) for name in scene]
    return write_json(folder / "project-3.json", tasks)


def as_coco(folder, scene):
    labels = sorted({shape[0] for shapes in scene.values() for shape in shapes})
    annotations = [
        {"image_id": number, "category_id": labels.index(label), "segmentation": [[1, 2, 3, 4, 5, 6]]}
        | ({"bbox": [x, y, corner[0] - x, corner[1] - y]} if corner else {"keypoints": [x, y, 2]})
        for number, shapes in enumerate(scene.values())
        for label, x, y, *corner in shapes
    ]
    images = [{"id": n, "file_name": name, "width": WIDTH, "height": HEIGHT} for n, name in enumerate(scene)]
    categories = [{"id": number, "name": label} for number, label in enumerate(labels)]
    content = {"images": images, "annotations": annotations, "categories": categories}
    return write_json(folder / "annotations/instances_default.json", content)


def as_csv(folder, scene):
    rows = [
        f"{name},{x},{y},{label}\n"
        for name, shapes in scene.items()
        for label, x, y in [shape for shape in shapes if len(shape) == 3] or [("", "", "")]
    ]
    return write_text(folder / "points.csv", "image,x,y,label\n" + "".join(rows))


def as_p2pnet(folder, scene, listing="train.list"):
    for name, shapes in scene.items():
        write_text(folder / f"{name}.txt", "".join(f"{s[1]} {s[2]}\n" for s in shapes if len(s) == 3))
    return write_text(folder / listing, "".join(f"{name} {name}.txt\n\n" for name in scene))


def via_region(label, x, y, *corner):
    shape = {"name": "point", "cx": x, "cy": y}
    if corner:
        shape = {"name": "rect", "x": x, "y": y, "width": corner[0] - x, "height": corner[1] - y}
    return {"shape_attributes": shape, "region_attributes": {"animal": label}}


def as_via(folder, scene):
    entries = {
        f"{name}884": {"filename": name, "regions": [via_region(*s) for s in shapes], "file_attributes": {}}
        for name, shapes in scene.items()
    }
    return write_json(folder / "via_project.json", {"_via_settings": {}, "_via_img_metadata": entries})


def as_via_table(folder, scene):
    header = (
        "filename,file_size,file_attributes,region_count,region_id,region_shape_attributes,region_attributes"
    )
    with (folder / "via.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header.split(","))
        for name, shapes in scene.items():
            for number, region in enumerate([via_region(*s).values() for s in shapes] or [({}, {})]):
                writer.writerow([name, 884, "{}", len(shapes), number, *map(json.dumps, region)])
    return folder / "via.csv"


WITH_BOXES = [as_cvat, as_labelme, as_label_studio, as_coco, as_via, as_via_table]
WRITERS = [*WITH_BOXES, as_csv, as_p2pnet]


def counts(records):
    return {record.path.name: len(record.points) for record in records}


def exif(orientation):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    return tags


COCO_IDS = [n for n in range(1, 91) if n not in {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}]


def write_coco(root, instances):
    """COCO 2017 with one image in each split, which holds these instances. A class is named by its id."""
    for split in ("train2017", "val2017"):
        content = {
            "images": [{"id": 7, "file_name": write_image(root / split / "000000000007.jpg").name}],
            "annotations": [{"segmentation": [[1, 2]], "image_id": 7, **instance} for instance in instances],
            "categories": [{"id": n, "name": str(n)} for n in reversed(COCO_IDS)],
        }
        write_json(root / f"annotations/instances_{split}.json", content)


def write_fsc147(root, lists, write_image=write_image):
    names = [name for split in ("train", "val", "test") for name in lists[split]]
    for name in names:
        write_image(root / "images_384_VarV2" / name)
    boxes = [[[5, 6], [5, 12], [10, 12], [10, 6]], [[3, 4], [1, 4], [1, 2], [3, 2]]]
    labels = {"points": [[7, 9], [70, 50]], "box_examples_coordinates": boxes, "H": 999, "ratio_h": 0.3}
    write_json(root / "annotation_FSC147_384.json", dict.fromkeys(names, labels))
    write_json(root / "Train_Test_Val_FSC_147.json", lists)
    write_text(root / "ImageClasses_FSC147.txt", "".join(f"{name}\tsea shells\n" for name in names))
