import torch
from hypothesis import given
from hypothesis import strategies as st

from crowdkit.ops.head_groups import group_heads


@given(counts=st.lists(st.integers(0, 700), min_size=1, max_size=10), cells=st.sampled_from([1, 256, 4096]))
def test_groups_hold_every_head_once(counts, cells):
    points = [torch.rand(count, 2) for count in counts]
    seen = []
    for group in group_heads(points, cells):
        for crop, padded, present in zip(
            group.crops.tolist(), group.points, group.present[:, 0], strict=True
        ):
            assert padded[present == 1].equal(points[crop])
            assert (padded[present == 0] == points[crop][0]).all()
            seen.append(crop)
    assert sorted(seen) == [crop for crop, count in enumerate(counts) if count]


def test_sparse_crops_are_not_padded_to_a_dense_one():
    groups = group_heads([torch.rand(count, 2) for count in (5, 900, 8, 0)], cells=1024)
    assert [group.crops.tolist() for group in groups] == [[1], [2, 0]]
