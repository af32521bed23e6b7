import pytest
from PIL import Image

from crowdkit.datasets import identities, market1501
from crowdkit.errors import InputError


def write_images(root, names):
    for number, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 16), (number, 0, 0)).save(root / name, "PNG")


def labels(records):
    return [(record.identity, record.camera) for record in records]


def test_market_keeps_distractors_and_drops_junk(tmp_path):
    gallery = ["-1_c1s1_000401_03.jpg", "0000_c2s1_000151_01.jpg", "1488_c6s6_023021_00.jpg.jpg", "Thumbs.db"]
    write_images(tmp_path / "bounding_box_test", gallery)
    write_images(tmp_path, ["query/1488_c1s1_001051_00.jpg", "bounding_box_train/0002_c3s1_000451_03.jpg"])
    splits = market1501.read_market1501(tmp_path)
    assert labels(splits.train) == [(2, 3)]
    assert labels(splits.test) == [(1488, 1), (0, 2), (1488, 6)]
    assert [record.is_query for record in splits.test] == [True, False, False]


def test_folders_and_tables_give_the_same_records(tmp_path):
    write_images(tmp_path / "crops", ["ann/door/1.png", "ann/hall/1.png", "bo/door/1.PNG"])
    rows = [
        "Export",
        "Camera;Identity;Image",
        "door;Bo;crops\\bo\\door\\1.PNG",
        "",
        "Hall;ann;crops/ann/hall/1.png",
    ]
    (tmp_path / "labels.csv").write_text("\r\n".join([*rows, "\uff44oor.; Ann ;crops/ann/door/1.png"]))
    expected = labels(identities.read_identities(tmp_path / "crops", camera_folders=True).train)
    (ann, door), (still_ann, hall), (bo, same_door) = expected
    assert ann == still_ann != bo
    assert door == same_door != hall
    assert labels(identities.read_identities(tmp_path / "labels.csv").train) == expected
    assert labels(identities.read_identities(tmp_path / "crops").train) == [
        (ann, None),
        (ann, None),
        (bo, None),
    ]


def test_a_table_may_spell_numbers_and_accents_in_two_ways(tmp_path):
    write_images(tmp_path, ["\u00e9.png", "b.png"])
    (tmp_path / "labels.csv").write_text("image,identity,camera\ne\u0301.png,7,1.0\nb.png,7.0,1", "utf-8")
    first, second = labels(identities.read_identities(tmp_path / "labels.csv").train)
    assert first == second


def test_a_column_of_missing_cameras_is_no_column_and_na_is_a_name(tmp_path):
    write_images(tmp_path, ["a.png", "b.png"])
    (tmp_path / "marked.csv").write_text("image,identity,camera\na.png,Na,NA\nb.png,Nan,-\n")
    (tmp_path / "plain.csv").write_text("image,identity\na.png,Na\nb.png,Nan\n")
    marked, plain = (
        labels(identities.read_identities(tmp_path / name).train) for name in ("marked.csv", "plain.csv")
    )
    assert marked == plain


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("c.png,x,1", "no image"),
        ("b.png,,1", "identity is missing"),
        ("b.png,#N/A,1", "identity is missing"),
        ("b.png,Unknown,1", "identity is missing"),
        ("b.png,#REF!,1", "identity is missing"),
        ("b.png,1.23457E+11,1", "lost digits"),
        ("b.png,x,", "camera is missing"),
        ("b.png,x,n/a", "camera is missing"),
        ("a.png,y,1", "other"),
    ],
)
def test_bad_row_is_named(tmp_path, row, message):
    write_images(tmp_path, ["a.png", "b.png"])
    (tmp_path / "labels.csv").write_text(f"image,identity,camera\na.png,x,1\n{row}\n")
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        identities.read_identities(tmp_path / "labels.csv")


def parts(splits):
    return {
        name: [record.path.name + "?" * record.is_query for record in records]
        for name, records in splits.named().items()
    }


def test_splits_may_be_folders_or_a_column(tmp_path):
    files = {
        "Train/ann/a.png": "Training",
        "gallery/cy/d.png": "gallery",
        "query/cy/e.png": " QUERY",
        "val/gallery/bo/b.png": "val",
        "val/query/bo/c.png": "val_query",
        "gallery/-1/junk.png": "test",
    }
    write_images(tmp_path / "crops", files)
    rows = [f"crops/{name},{name.split('/')[-2]},{split}" for name, split in files.items()]
    (tmp_path / "labels.csv").write_text("\n".join(["image,identity,Split", *rows]))
    for root in ("crops", "labels.csv"):
        splits = identities.read_identities(tmp_path / root)
        assert parts(splits) == {"train": ["a.png"], "val": ["b.png", "c.png?"], "test": ["d.png", "e.png?"]}
        assert [len(set(labels(records))) for records in splits.named().values()] == [1, 1, 1]
    assert len(identities.read_identities(tmp_path / "labels.csv", split_column=False).train) == 6


def test_an_image_may_be_both_a_query_and_in_the_gallery_with_nothing_to_train_on(tmp_path):
    write_images(tmp_path, ["a.png"])
    (tmp_path / "labels.csv").write_text("image,identity,split\na.png,x,query\na.png,x,gallery\n")
    splits = identities.read_identities(tmp_path / "labels.csv")
    assert parts(splits) == {"train": [], "val": [], "test": ["a.png", "a.png?"]}


@pytest.mark.parametrize("split", ["", "2", "holdout", "train_query"])
def test_an_unknown_split_is_named(tmp_path, split):
    write_images(tmp_path, ["a.png", "b.png"])
    (tmp_path / "labels.csv").write_text(f"image,identity,split\na.png,x,train\nb.png,x,{split}\n")
    with pytest.raises(InputError, match=f"line 3: the split is '{split}'"):
        identities.read_identities(tmp_path / "labels.csv")


@pytest.mark.parametrize("people", [["Val", "ann"], ["test 1", "test 2"]])
def test_a_person_may_be_named_like_a_split(tmp_path, people):
    write_images(tmp_path, [f"{person}/a.png" for person in people])
    assert len(set(labels(identities.read_identities(tmp_path).train))) == 2


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["train/a.png", "val/b.png"], "SPLIT/PERSON"),
        (["train/ann/a.png", "extra/bo/b.png"], r"split folders \(train\) beside others \(extra\)"),
    ],
)
def test_split_folders_are_never_people(tmp_path, files, message):
    write_images(tmp_path, files)
    with pytest.raises(InputError, match=message):
        identities.read_identities(tmp_path)
