import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from crowdkit.datasets import nwpu, shanghaitech, ucf
from crowdkit.datasets.stored_pixels import to_stored
from crowdkit.errors import InputError
from crowdkit.io.images import read_image
from tests.label_files import exif, write_image, write_json
from tests.miniatures import write_nwpu, write_shanghaitech, write_shanghaitech_labels, write_ucf


@pytest.mark.parametrize("part", ["part_A", "part_A_final", "Part_a"])
@pytest.mark.parametrize("labels", ["ground-truth", "ground_truth"])
def test_shanghaitech_in_every_spelling(tmp_path, part, labels):
    written = write_shanghaitech(tmp_path, part, labels, train=11, test=1)
    for litter in ("Thumbs.db", "._IMG_1.jpg"):
        (tmp_path / part / "train_data/images" / litter).write_text("not an image")
    for root in (tmp_path, tmp_path / part):
        splits = shanghaitech.read_shanghaitech(root, "A")
        assert [record.path.stem for record in splits.train] == [f"IMG_{n}" for n in range(1, 12)]
        np.testing.assert_array_equal(splits.train[9].points, written["train", 10])
        np.testing.assert_array_equal(splits.test[0].points, written["test", 1])


def test_test_images_without_labels_are_no_test_split(tmp_path):
    write_shanghaitech(tmp_path)
    shutil.rmtree(tmp_path / "part_A/test_data/ground-truth")
    assert shanghaitech.read_shanghaitech(tmp_path, "A").test == []


@pytest.mark.parametrize(
    "read",
    [
        lambda root: shanghaitech.read_shanghaitech(root, "B"),
        ucf.read_qnrf,
        lambda root: ucf.read_ucf50(root, 0),
        nwpu.read_nwpu,
    ],
)
def test_missing_dataset_says_where_what_and_whence(tmp_path, read):
    with pytest.raises(InputError, match=rf"{tmp_path}/absent\nExpected there: .+\n.+https://"):
        read(tmp_path / "absent")


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:150]),
        lambda path: path.write_bytes(b""),
        Path.unlink,
        lambda path: write_shanghaitech_labels(path, [[1, np.nan]]),
        lambda path: write_shanghaitech_labels(path, [[1, 2, 3]]),
        lambda path: write_shanghaitech_labels(path, [[900, 700]] * 30),
    ],
)
def test_bad_label_file_is_named(tmp_path, damage):
    write_shanghaitech(tmp_path, train=2, test=0)
    damage(tmp_path / "part_A/train_data/ground-truth/GT_IMG_2.mat")
    with pytest.raises(InputError, match=r"GT_IMG_2\.mat"):
        shanghaitech.read_shanghaitech(tmp_path, "A")


def test_qnrf_under_the_name_of_its_archive(tmp_path):
    write_ucf(tmp_path / "UCF-QNRF_ECCV18/Train", ["img_0001", "img_0002"])
    write_ucf(tmp_path / "UCF-QNRF_ECCV18/Test", ["img_0001"])
    splits = ucf.read_qnrf(tmp_path / "UCF-QNRF")
    assert (len(splits.train), len(splits.test)) == (2, 1)


def test_cc50_folds_test_each_image_once(tmp_path):
    write_ucf(tmp_path, range(1, 13))
    folds = [ucf.read_ucf50(tmp_path, fold) for fold in range(5)]
    assert [record.path.stem for record in folds[1].test] == ["2", "7", "12"]
    assert sorted(int(record.path.stem) for fold in folds for record in fold.test) == list(range(1, 13))
    assert all(len({record.path for record in fold.train + fold.test}) == 12 for fold in folds)
    assert all(len(fold.train + fold.test) == 12 for fold in folds)


@pytest.mark.parametrize("labels", ["mats", "jsons"])
def test_nwpu_follows_its_lists(tmp_path, labels):
    listed = write_nwpu(tmp_path, labels)
    splits = nwpu.read_nwpu(tmp_path)
    assert {name: [r.path.stem for r in records] for name, records in splits.named().items()} == listed
    assert splits.val[1].points.shape == (0, 2)
    assert splits.test[0].points is None


def test_truncated_nwpu_list_names_the_line(tmp_path):
    write_nwpu(tmp_path)
    (tmp_path / "val.txt").write_text("3098 1 0\n\n31")
    with pytest.raises(InputError, match=r"val\.txt, line 3"):
        nwpu.read_nwpu(tmp_path)


@pytest.mark.skipif("CROWDKIT_DATA" not in os.environ, reason="needs the real dataset")
def test_real_part_a():
    splits = shanghaitech.read_shanghaitech(Path(os.environ["CROWDKIT_DATA"]) / "ShanghaiTech", "A")
    assert (len(splits.train), len(splits.test)) == (300, 182)
    assert sum(len(record.points) for record in splits.train) == 162_413


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("benchmark", ["qnrf", "nwpu"])
def test_labels_on_the_stored_pixels_turn_with_the_photo(tmp_path, benchmark, orientation):
    pixels, head = np.zeros((48, 80, 3), np.uint8), [[68.0, 12.0]]
    pixels[8:16, 64:72] = 255
    photo = write_image(tmp_path / ("Train/img_0001.jpg" if benchmark == "qnrf" else "images/0001.jpg"))
    Image.fromarray(pixels).save(photo, exif=exif(orientation))
    savemat(photo.with_name("img_0001_ann.mat"), {"annPoints": head})
    write_json(tmp_path / "jsons/0001.json", {"points": head})
    (tmp_path / "train.txt").write_text("0001 1 0\n")
    (record,) = (ucf.read_qnrf if benchmark == "qnrf" else nwpu.read_nwpu)(tmp_path).train
    rows, columns = np.nonzero(read_image(photo)[..., 0] > 128)
    assert record.points.tolist() == [[columns.mean() + 0.5, rows.mean() + 0.5]]
    assert to_stored(record.points, photo).tolist() == head


def test_labels_that_fit_only_the_displayed_photo_stay(tmp_path):
    write_image(tmp_path / "Train/img_0001.jpg", (80, 50), exif=exif(6))
    savemat(tmp_path / "Train/img_0001_ann.mat", {"annPoints": [[10.0, 70.0]]})
    assert ucf.read_qnrf(tmp_path).train[0].points.tolist() == [[10, 70]]
