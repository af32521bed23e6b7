from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from crowdkit.datasets.identity_splits import hold_out_people
from crowdkit.structures import Record, Splits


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
