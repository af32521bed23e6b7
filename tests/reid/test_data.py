from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crowdkit.datasets import identities, market1501
from crowdkit.datasets.identity_splits import hold_out_people
from crowdkit.engine.build import build_data
from crowdkit.engine.config import compose_config
from crowdkit.errors import InputError
from crowdkit.reid.augmentation import PersonAugmentation
from crowdkit.structures import Record, Splits


def write_images(root, names):
    for number, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 16), (number, 0, 0)).save(root / name, "PNG")


def labels(records):
    return [(record.identity, record.camera) for record in records]


def own_data(root, *overrides):
    return build_data(
        compose_config("train", ["model=pcb", "data=identities", f"data.root={root}", *overrides])
    )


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


def test_each_rank_gets_whole_identities_even_from_single_images(tmp_path):
    write_images(tmp_path, [f"{person}/{n}.png" for person in range(20) for n in range(1 + person % 6)])
    data = own_data(tmp_path, "data.batch_size=16", "data.height=32", "data.width=32")
    for step in range(5):
        whole, halves = data.training_batches(0, 1)[step], [data.training_batches(r, 2)[step] for r in (0, 1)]
        assert list(Counter(whole.labels.tolist()).values()) == [4] * 4
        assert all(len(half.labels.unique()) == 2 for half in halves)
        assert torch.equal(whole.images, torch.cat([half.images for half in halves]))
        assert (
            len(
                {(Path(f).parent, label) for f, label in zip(whole.files, whole.labels.tolist(), strict=True)}
            )
            == 4
        )


def test_fewer_identities_than_a_batch_holds(tmp_path):
    write_images(tmp_path, [f"{person}/{n}.png" for person in range(3) for n in range(2)])
    with pytest.raises(InputError, match=r"only 3 are left.*data\.batch_size=12"):
        own_data(tmp_path, "data.val_fraction=0", "data.test_fraction=0").training_batches(0, 1)


@given(st.integers(0, 10**6))
def test_erasing_paints_one_box_of_the_published_area(seed):
    image = PersonAugmentation(shift=0, erasing=1)(
        np.zeros((256, 128, 3), np.uint8), np.random.default_rng(seed)
    )
    painted = image.any(axis=2)
    assert painted.sum() == painted.any(0).sum() * painted.any(1).sum()
    assert 0.019 < painted.mean() < 0.41
