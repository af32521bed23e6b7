import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageColor
from scipy.io import savemat

from crowdkit.cli import main
from crowdkit.viz.overlays import BOX_COLOUR, TRUE_COLOUR
from tests.label_files import as_csv, as_cvat, write_coco, write_fsc147, write_image, write_json, write_text

POINT = ("egg", 70, 12)


def inspect(capsys, *arguments):
    status = main(["inspect", *map(str, arguments)])
    return status, re.sub(" +", " ", capsys.readouterr().out)


def test_every_problem_is_listed(tmp_path, capsys):
    scene = {
        "train/sound.jpg": [POINT] * 4,
        "train/slip.jpg": [POINT, ("egg", 85, 3)],
        "train/swapped.jpg": [("egg", 12, 70)] * 3 + [("egg", 1, y) for y in (5, 6, 7)],
        "test/damaged.jpg": [POINT],
    }
    for name in scene:
        write_image(tmp_path / name)
    shutil.copy(tmp_path / "train/sound.jpg", tmp_path / "test/copy.jpg")
    write_text(tmp_path / "test/damaged.jpg", "not an image")
    as_csv(tmp_path, scene | {"test/copy.jpg": []} | {f"gone{n}.jpg": [POINT] for n in range(5)})
    status, out = inspect(capsys, tmp_path)
    assert status == 1
    assert re.findall(r"Fault: .* image (gone\d)", out) == [f"gone{n}" for n in range(5)]
    assert re.search(r"Fault: Cannot read the image .*damaged", out)
    assert "slip.jpg: 1 of 2 points lie outside its 80x50 pixels.\n" in out
    assert "swapped.jpg: 3 of 6 points lie outside its 80x50 pixels. x and y seem swapped." in out
    assert re.search(r"sound.jpg \(train\) is the same file as .*copy.jpg \(test\)", out)
    assert "\nimages 3 1\n" in out
    assert "\npoints 12 0\ncount: min, median, max 2, 4, 6 0, 0, 0\nempty images 0 1\n" in out


def test_samples_show_the_labels_and_overwrite_nothing(tmp_path, capsys):
    Image.new("RGB", (80, 50)).save(tmp_path / "a.png")
    labels = as_cvat(tmp_path, {"a.png": [POINT, ("hen", 3, 3), ("egg", 10, 30, 20, 40)]})
    kept = write_text(tmp_path / "out/samples.png", "mine")
    assert inspect(capsys, labels, "--label", "egg", "--out", kept.parent)[0] == 0
    assert kept.read_text() == "mine"
    sheet = np.asarray(Image.open(tmp_path / "out/samples-2.png"), int)[40:]  # below the caption
    for colour, middle in {TRUE_COLOUR: 70, BOX_COLOUR: 15}.items():
        _, columns = np.nonzero(np.abs(sheet - ImageColor.getrgb(colour)).sum(axis=2) < 60)
        assert columns.mean() / 9 == pytest.approx(middle, abs=1)


def heads(root, image, labels):
    write_image(root / image)
    (root / labels).parent.mkdir(exist_ok=True)
    savemat(root / labels, {"annPoints": [[3.0, 4.0]]})


def nwpu(root):
    write_image(root / "images/0001.jpg")
    write_json(root / "jsons/0001.json", {"points": [[3, 4]]})
    write_text(root / "train.txt", "0001 1 0\n")


def table_of_people(root):
    write_image(root / "a.jpg")
    return write_text(root / "people.csv", "image,identity\na.jpg,Ann\n")


DATASETS = [
    ("shb", lambda r: heads(r / "part_B/train_data", "images/IMG_1.jpg", "ground-truth/GT_IMG_1.mat")),
    ("qnrf", lambda r: heads(r / "Train", "img_0001.jpg", "img_0001_ann.mat")),
    ("ucf50", lambda r: heads(r, "1.jpg", "1_ann.mat")),
    ("nwpu", nwpu),
    ("fsc147", lambda r: write_fsc147(r, {"train": ["2.jpg"], "val": [], "test": []})),
    ("coco", lambda r: write_coco(r, [{"id": 1, "category_id": 1, "bbox": [1, 1, 5, 5]}])),
    ("market1501", lambda r: [write_image(r / "bounding_box_train/0002_c1s1_000451_03.jpg")]),
    ("identities", lambda r: [write_image(r / person / "1.jpg") for person in ("ann", "bob")]),
    ("identities", table_of_people),
]


@pytest.mark.parametrize(("name", "write"), DATASETS)
def test_every_dataset_is_recognised(tmp_path, capsys, name, write):
    table = write(tmp_path / "set")
    status, out = inspect(capsys, table if write is table_of_people else tmp_path / "set", "--out", tmp_path)
    assert (status, re.findall(r"Read as data=(\w+)", out)) == (0, [name])
    assert np.ptp(np.asarray(Image.open(tmp_path / "samples.png")))


def test_all_missing_files_of_a_benchmark_are_named(tmp_path, capsys):
    nwpu(tmp_path)
    write_text(tmp_path / "val.txt", "0002\n0003\n0004\n0005\n")
    for name in ("0002", "0003"):
        write_image(tmp_path / f"images/{name}.jpg")
    status, out = inspect(capsys, tmp_path)
    assert status == 1
    assert set(re.findall(r"(\d{4})(?:\.json\n|, which is missing)", out)) == {"0002", "0003", "0004", "0005"}


@pytest.mark.slow
def test_it_starts_without_torch_or_hydra(tmp_path):
    write_image(tmp_path / "a.jpg")
    arguments = ["inspect", str(as_csv(tmp_path, {"a.jpg": [POINT]})), "--out", str(tmp_path)]
    check = "assert not {'torch', 'hydra'} & set(sys.modules)"
    script = f"import sys; from crowdkit.cli import main; assert main({arguments}) == 0; {check}"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_json_gives_totals_over_all_splits(tmp_path, capsys):
    scene = {"train/a.jpg": [POINT, ("egg", 85, 3)], "val/b.jpg": [POINT]}
    for name in scene:
        write_image(tmp_path / name)
    as_csv(tmp_path, scene | {"gone.jpg": [POINT]})
    status, out = inspect(capsys, tmp_path, "--json")
    found = json.loads(out)
    assert [status, *(found[key] for key in ("images", "points", "faults", "warnings"))] == [1, 2, 3, 1, 1]
    assert found["datasets"]["points"]["splits"]["val"] == {"images": 1, "points": 1}


def test_split_folders_are_not_people_but_may_hold_some(tmp_path, capsys):
    for name in ("plain/train/a.jpg", "plain/val/b.jpg", "deep/train/images/a.jpg", "deep/val/masks/a.png"):
        write_image(tmp_path / name)
    assert inspect(capsys, tmp_path / "plain")[0] == inspect(capsys, tmp_path / "deep")[0] == 2
    for name in ("train/ann/1.jpg", "train/ann/2.jpg", "train/bob/1.jpg"):
        write_image(tmp_path / "crops" / name)
    write_text(tmp_path / "crops/README.txt", "Our crops")
    found = json.loads(inspect(capsys, tmp_path / "crops", "--json")[1])
    assert (found["images"], found["people"]) == (3, 2)


@pytest.mark.parametrize("of_people", [False, True])
def test_look_alikes_across_splits_are_reported(tmp_path, capsys, of_people):
    names = ["train/ann/a.jpg", "test/bob/b.jpg", "train/ann/c.jpg"]
    for name, seed, quality in zip(names, (0, 0, 1), (95, 60, 95), strict=True):
        colours = np.random.default_rng(seed).integers(0, 255, (5, 8, 3), np.uint8)
        Image.fromarray(colours).resize((160, 100)).save(write_image(tmp_path / name), quality=quality)
    if not of_people:
        as_csv(tmp_path, {name: [POINT] for name in names})
    (found,) = json.loads(inspect(capsys, tmp_path, "--json")[1])["datasets"].values()
    assert found["look_alikes"] == [[str(tmp_path / name) for name in names[:2]]]
    assert re.search(r"look alike, such as .*a.jpg \(train\) and .*b.jpg \(test\)", found["warnings"][0])


def test_links_that_point_at_themselves_are_no_crash(tmp_path, capsys):
    write_image(tmp_path / "a.jpg")
    as_csv(tmp_path, {"a.jpg": [POINT]})
    for name in ("loop", "loop.jpg", "loop.csv"):
        (tmp_path / name).symlink_to(name)
    assert json.loads(inspect(capsys, tmp_path, "--json")[1])["points"] == 1
