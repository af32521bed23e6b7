import json
import os
from pathlib import Path

import pytest

from crowdkit.datasets import coco, fsc147
from crowdkit.datasets.labels.coco import load_without_outlines
from crowdkit.errors import InputError
from tests.label_files import COCO_IDS, write_coco, write_fsc147, write_json, write_text

REAL = Path(os.environ.get("CROWDKIT_DATA", "no data"), "formats/FSC147")


def test_fsc147(tmp_path):
    lists = {"train": ["2.jpg", "3.jpg"], "val": ["4.jpg", "5.jpg"], "test": ["6.jpg"], "val_coco": ["5.jpg"]}
    write_fsc147(tmp_path, lists)
    (tmp_path / fsc147.IMAGES / "3.jpg").unlink()
    splits = fsc147.read_fsc147(tmp_path)
    assert [[r.path.stem for r in records] for records in splits.named().values()] == [
        ["2"],
        ["4", "5"],
        ["6"],
    ]
    assert splits.subsets == {"val_coco": {"5.jpg"}}
    (record,) = splits.test
    assert record.category == "sea shells"
    assert record.points.tolist() == [[7, 9], [70, 50]]
    assert record.boxes.tolist() == [[5, 6, 10, 12], [1, 2, 3, 4]]

    write_json(tmp_path / fsc147.LABELS, {})
    with pytest.raises(InputError, match=r"'2\.jpg' is missing"):
        fsc147.read_fsc147(tmp_path)


@pytest.mark.skipif(not REAL.is_dir(), reason="needs FSC-147's split and class files")
def test_fsc147_official_lists(tmp_path):
    write_fsc147(tmp_path, json.loads((REAL / fsc147.SPLITS).read_text()), write_image=write_empty)
    write_text(tmp_path / fsc147.CLASSES, (REAL / fsc147.CLASSES).read_text())
    splits = fsc147.read_fsc147(tmp_path)
    assert [len(records) for records in splits.named().values()] == [3659, 1286, 1190]
    assert [len({r.category for r in records}) for records in splits.named().values()] == [89, 29, 29]
    assert [len(names) for names in splits.subsets.values()] == [277, 282]


def write_empty(path):
    write_text(path, "")


@pytest.mark.parametrize(
    ("fold", "begins"), [(0, [1, 5, 9, 14]), (1, [2, 6, 10, 15]), (2, [3, 7, 11, 16]), (3, [4, 8, 13, 17])]
)
def test_coco_folds_go_by_position(tmp_path, fold, begins):
    write_coco(tmp_path, [{"id": n, "category_id": n, "bbox": [1, 1, 5, 5]} for n in COCO_IDS])
    splits = coco.read_coco(tmp_path, fold, 1)
    train, test = ([int(record.category) for record in records] for records in (splits.train, splits.test))
    assert (test[:4], len(test), sorted(train + test), splits.val) == (begins, 20, COCO_IDS, [])
    assert (splits.train[0].path.parent.name, splits.test[0].path.parent.name) == ("train2017", "val2017")
    assert splits.published_sizes


def test_coco_pairs(tmp_path):
    instances = [
        {"id": 9, "category_id": 1, "bbox": [10, 20, 4, 6]},
        {"id": 2, "category_id": 1, "bbox": [1, 1, 1.5, 8]},
        {"id": 5, "category_id": 1, "bbox": [30, 30, 2, 2]},
        {"id": 6, "category_id": 5, "bbox": [0, 0, 9, 9]},
        {"id": 7, "category_id": 9, "bbox": [0, 0, 9, 9]},
        {"id": 8, "category_id": 9, "bbox": [0, 0, 9, 9], "iscrowd": 1},
        {"id": 3, "category_id": 14, "bbox": [0, 0, 1, 1]},
    ]
    write_coco(tmp_path, instances)
    assert [record.category for record in coco.read_coco(tmp_path, 0, 1).test] == ["1", "5"]
    (record,) = coco.read_coco(tmp_path, 0, 3).test
    assert record.points.tolist() == [[1.75, 5], [31, 31], [12, 23]]
    assert record.boxes.tolist() == [[30, 30, 32, 32], [10, 20, 14, 26]]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("outline", [[], [[1.5, 2], [3e-9]], {"counts": [1, 2]}, [{"counts": "a]"}]])
def test_only_outlines_are_dropped(tmp_path, indent, outline):
    instances = [{"segmentation": outline, "bbox": [1, 2]}, {"bbox": [3, 4], "segmentation": outline}]
    path = write_text(tmp_path / "a.json", json.dumps({"annotations": instances, "last": [5]}, indent=indent))
    content = load_without_outlines(path)
    assert [instance["bbox"] for instance in content["annotations"]] == [[1, 2], [3, 4]]
    assert content["last"] == [5]


def test_absent_datasets_and_folds(tmp_path):
    with pytest.raises(InputError, match="images_384_VarV2"):
        fsc147.read_fsc147(tmp_path)
    with pytest.raises(InputError, match="train2017/"):
        coco.read_coco(tmp_path, 0, 1)
    with pytest.raises(InputError, match="folds 0 to 3"):
        coco.read_coco(tmp_path, 4, 1)
