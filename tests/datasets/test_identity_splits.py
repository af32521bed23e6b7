from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdkit.datasets.identity_splits import hold_out_people
from crowdkit.errors import InputError
from crowdkit.structures import Record, Splits
from tests.datasets.photos import save, scene


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=7), min_size=1, max_size=20), st.booleans())
def test_splits_share_no_person_and_every_query_has_a_match(people, known_cameras):
    records = [
        Record(Path(f"{identity}_{n}"), identity=identity, camera=camera if known_cameras else None)
        for identity, cameras in enumerate(people)
        for n, camera in enumerate(cameras)
    ]
    records += [
        Record(Path(f"{i}_{n}"), identity=i, camera=n // 2 if known_cameras else None)
        for i in range(20, 40)
        for n in range(3)
    ]
    splits = hold_out_people(Splits(records), val_fraction=0.1, test_fraction=0.2).named().values()
    assert sum(map(len, splits)) == len(records)
    assert sum(len({record.identity for record in split}) for split in splits) == len(people) + 20
    for split in splits:
        for query in (record for record in split if record.is_query):
            matches = [r for r in split if r.identity == query.identity and not r.is_query]
            assert any(match.camera is None or match.camera != query.camera for match in matches)


@given(st.integers(8, 100), st.integers(1, 100))
def test_more_people_never_move_a_trained_one_into_the_test_split(count, added):
    before, after = (
        hold_out_people(
            Splits(
                [Record(Path(f"{i}_{n}"), identity=i) for i in range(first, 100 + count) for n in range(2)]
            ),
            val_fraction=0.1,
            test_fraction=0.2,
        )
        for first in (100, 100 - added)
    )
    assert not {record.identity for record in before.train} & {r.identity for r in after.test}


def crop(folder, identity, picture, quality=90, **labels):
    path = save(scene(picture, (32, 64)), folder / f"{identity}_{picture}_{quality}.jpg", quality=quality)
    return Record(path, identity=identity, **labels)


def split_own(splits, **options):
    return hold_out_people(splits, val_fraction=0.3, test_fraction=0.3, look_alikes=True, **options)


def people_in(records):
    return {record.identity for record in records}


def test_one_person_under_two_names_stays_on_one_side(tmp_path):
    records = [crop(tmp_path, name, 10 * name + shot) for name in range(24) for shot in range(2)]
    records += [crop(tmp_path, name + 12, 10 * name, quality=70) for name in range(12)]
    for split in split_own(Splits(records)).named().values():
        assert len(people_in(split)) >= 4
        assert people_in(split) == {(name + 12) % 24 for name in people_in(split)}


def test_no_near_copy_of_a_query_is_in_the_gallery(tmp_path):
    shots = [(shot, quality) for shot in range(2) for quality in (90, 70)]
    records = [crop(tmp_path, name, 10 * name + shot, q) for name in range(10) for shot, q in shots]
    splits = split_own(Splits(records))
    assert len(splits.train) == 4 * len(people_in(splits.train))
    for name in people_in(splits.test):
        held = [(record.path.stem, record.is_query) for record in splits.test if record.identity == name]
        assert held == [(f"{name}_{10 * name}_90", False), (f"{name}_{10 * name + 1}_90", True)]


@pytest.mark.parametrize("camera", [None, 1])
def test_given_splits_are_scored_with_one_camera_or_none_and_without_near_copies(tmp_path, camera):
    query = crop(tmp_path, 1, 10, camera=camera, is_query=True)
    copy, match = crop(tmp_path, 1, 10, 70, camera=camera), crop(tmp_path, 1, 11, camera=camera)
    splits = split_own(Splits([], test=[query, copy, match]))
    assert [(r.path, r.camera) for r in splits.test] == [(query.path, None), (match.path, None)]
    with pytest.raises(InputError, match="test split cannot be scored"):
        split_own(Splits([], test=[query, copy]))


def test_a_given_split_keeps_its_queries_or_gets_some(tmp_path, caplog):
    test = [crop(tmp_path, 1, shot, camera=shot % 2, is_query=shot == 0) for shot in range(4)]
    val = [crop(tmp_path, 2, 10 + shot, camera=shot % 2) for shot in range(4)]
    splits = split_own(Splits([crop(tmp_path, 2, 20)], val, test))
    assert splits.test == test
    assert [record.is_query for record in splits.val] == [False, False, True, True]
    assert "1 people of the given val split are also trained on" in caplog.text


def test_known_people_are_held_out_only_if_nobody_else_can_be():
    records = [Record(Path(f"{name}_{shot}"), identity=name) for name in range(30) for shot in range(2)]

    def held_out(known):
        paths = [Path(f"{name}_0") for name in range(known)]
        splits = hold_out_people(Splits(records), val_fraction=0, test_fraction=0.3, trained_on=paths)
        return people_in(splits.test)

    assert len(held_out(0)) > 2
    assert held_out(28) == {28, 29}
    assert len(held_out(30)) == 2
