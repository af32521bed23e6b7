import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from crowdkit.core.resizing import Resize
from crowdkit.crowd.pixel_cache import cache_pixels
from crowdkit.engine.build import build_data
from crowdkit.io.images import read_image
from crowdkit.structures import Record
from tests.miniatures import (
    batches_of_rank,
    config_of,
    write_scene,
    write_shanghaitech,
    write_shanghaitech_labels,
)


@pytest.fixture
def root(tmp_path):
    write_shanghaitech(tmp_path, train=10)
    return tmp_path


def data_at(root, *overrides):
    return build_data(config_of(f"data.root={root}", "data.crop_size=48", *overrides))


def names(records):
    return [record.path.name for record in records]


def test_validation_is_held_out_whatever_the_seed(root):
    first, second = (data_at(root, f"seed={seed}", "data.val_fraction=0.3").splits for seed in (0, 1))
    assert names(first.val) == names(second.val)
    assert len(first.val) == 3
    assert len(first.train) == 7
    assert not set(names(first.val)) & set(names(first.train))


def test_copy_of_a_test_image_is_not_trained_on(root, caplog):
    part = root / "part_A"
    shutil.copy(part / "test_data/images/IMG_1.jpg", part / "train_data/images/IMG_4.jpg")
    with caplog.at_level("INFO", "crowdkit"):
        splits = data_at(root).splits
    assert "IMG_4.jpg" not in names(splits.train + splits.val)
    assert len(splits.train + splits.val) == 9
    assert "IMG_4.jpg" in caplog.text


def test_outside_points_move_to_the_edge_and_are_reported(root):
    write_shanghaitech_labels(
        root / "part_A/test_data/ground-truth/GT_IMG_1.mat", [[-3, 5], [50, 400], [7, 8]]
    )
    data = data_at(root)
    assert data.splits.test[0].points.tolist() == [[0, 5], [50, 80], [7, 8]]
    assert data.facts == {"subset": True, "own": False, "points_moved_inside": 2}


def test_ranks_share_the_batch_of_a_single_process(root):
    data = data_at(root, "data.batch_size=4")
    whole = data.training_batches()[5]
    halves = [batches_of_rank(data, rank, 2)[5] for rank in (0, 1)]
    assert torch.equal(whole.images, torch.cat([half.images for half in halves]))
    assert not torch.equal(halves[0].images, halves[1].images)
    assert not torch.equal(whole.images, data.training_batches()[6].images)


def test_an_epoch_visits_every_image_once(root):
    data = data_at(root, "data.batch_size=3", "data.even_coverage=false")
    batches = data.training_batches()
    files = [file for step in range(3) for file in batches[step].files]
    assert sorted(files) == sorted(str(record.path) for record in data.splits.train)


def test_even_coverage_visits_crowded_images_more(root):
    for number in range(1, 11):
        labels = root / f"part_A/train_data/ground-truth/GT_IMG_{number}.mat"
        write_shanghaitech_labels(labels, np.full((375 if number == 1 else 0, 2), 5))
    batches = data_at(root, "data.val_fraction=0", "data.batch_size=1").training_batches()
    visits = Counter(Path(batches[step].files[0]).name for step in range(20 + 9 * 5))
    assert (visits["IMG_1.jpg"], visits["IMG_2.jpg"]) == (20, 5)  # the roots of 375 + 25 and of 25


def test_close_ups_are_halved_for_training_as_they_are_for_counting(root):
    data, sizes = data_at(root, "data.search_scales=true"), []
    Image.new("L", (4000, 3000)).save(root / "large.png")
    for spacing in (20, 100, 400):
        heads = np.array([(x, y) for x in range(5) for y in range(5)], np.float32) * spacing
        sizes.append(data.training_size(Record(root / "large.png", heads)))
    assert sizes == [(4000, 3000), (2000, 1500), (1000, 750)]


def test_cache_is_lossless_and_notices_a_changed_image(root):
    record, resize = data_at(root).splits.train[0], Resize(max_long_side=50)
    for seed in (1, 2):
        write_scene(record.path, seed)
        (file,) = cache_pixels({record: resize.size(*record.size)})
        np.testing.assert_array_equal(np.load(file), resize(read_image(record.path)))
