from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdkit.datasets.copies import look_alike_groups
from crowdkit.datasets.splits import hold_out, without_shared_images
from crowdkit.structures import Record, Splits
from tests.datasets.photos import frame, save, scene


def labelled(paths):
    return [Record(path, np.zeros((count, 2))) for count, path in enumerate(paths)]


def paths_of(records):
    return [record.path for record in records]


def split_own(paths, fraction, **options):
    splits = hold_out(Splits(labelled(paths)), fraction, look_alikes=True, **options)
    splits = without_shared_images(splits, look_alikes=True)
    return paths_of(splits.train), paths_of(splits.val)


def clips(folder, crowds, length):
    return [save(frame(crowd, t), folder / f"{crowd}_{t}.jpg") for crowd in crowds for t in range(length)]


@given(st.integers(1, 60), st.floats(0.01, 0.99))
def test_a_benchmark_holds_out_images_at_even_intervals_of_count(total, fraction):
    paths = [Path(str(number)) for number in range(total)]
    wanted = min(max(1, round(fraction * total)), total - 1)
    expected = [paths[int((place + 0.5) * total / wanted)] for place in range(wanted)]
    assert paths_of(hold_out(Splits(labelled(paths)), fraction).val) == expected


def test_images_that_differ_are_split_as_a_benchmark_is(tmp_path):
    paths = clips(tmp_path, range(20), 1)
    assert split_own(paths, 0.1)[1] == [paths[5], paths[15]]


@pytest.mark.parametrize(("fraction", "held"), [(0.05, 3), (0.2, 6)])
def test_neighbouring_frames_are_held_out_together(tmp_path, fraction, held):
    train, val = split_own(clips(tmp_path, range(10), 3), fraction)
    assert (len(train), len(val)) == (30 - held, held)
    assert not {path.name[0] for path in train} & {path.name[0] for path in val}


def test_one_video_is_validated_on_its_end_with_a_gap_before_it(tmp_path):
    video = clips(tmp_path, [1], 30)
    train, val = split_own(video, 0.1)
    assert val == video[-3:]
    assert 15 < len(train) < 27
    assert not any(look_alike_groups([ours, theirs]) for ours in train for theirs in val)


def test_copies_of_one_photo_are_all_trained_on(tmp_path, caplog):
    paths = [save(scene(0), tmp_path / f"{quality}.jpg", quality=quality) for quality in range(50, 90, 5)]
    assert split_own(paths, 0.3) == (paths, [])
    assert "look alike" in caplog.text


def test_known_images_and_their_look_alikes_are_held_out_last(tmp_path):
    old, new = clips(tmp_path, range(8), 2), clips(tmp_path, [8, 9], 1)
    train, val = split_own(old + new, 0.3, trained_on=old[::2])
    assert (train, val) == ([*old, new[0]], [new[1]])
    assert split_own(old, 0.3, trained_on=old) == split_own(old, 0.3)


def test_only_the_frames_that_resemble_a_given_split_leave_training(tmp_path):
    video = clips(tmp_path, [1], 20)
    photo, copy = save(scene(5), tmp_path / "photo.png"), save(scene(5), tmp_path / "copy.jpg")
    splits = Splits(labelled([*video[:-1], copy]), labelled(video[-1:]), labelled([photo]))
    assert without_shared_images(splits) == splits
    train = paths_of(without_shared_images(splits, look_alikes=True).train)
    assert train == video[: len(train)]
    assert 12 < len(train) < 19
