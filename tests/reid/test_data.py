from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crowdkit.engine.build import build_data
from crowdkit.errors import InputError
from crowdkit.reid.augmentation import PersonAugmentation
from tests.miniatures import batches_of_rank, config_of


def write_images(root, names):
    for number, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 16), (number, 0, 0)).save(root / name, "PNG")


def own_data(root, *overrides):
    return build_data(config_of("model=pcb", "data=identities", f"data.root={root}", *overrides))


def test_each_rank_gets_whole_identities_even_from_single_images(tmp_path):
    write_images(tmp_path, [f"{person}/{n}.png" for person in range(20) for n in range(1 + person % 6)])
    data = own_data(tmp_path, "data.batch_size=16", "data.height=32", "data.width=32")
    for step in range(5):
        whole, halves = data.training_batches()[step], [batches_of_rank(data, r, 2)[step] for r in (0, 1)]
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
        own_data(tmp_path, "data.val_fraction=0", "data.test_fraction=0").training_batches()


@given(st.integers(0, 10**6))
def test_erasing_paints_one_box_of_the_published_area(seed):
    image = PersonAugmentation(shift=0, erasing=1)(
        np.zeros((256, 128, 3), np.uint8), np.random.default_rng(seed)
    )
    painted = image.any(axis=2)
    assert painted.sum() == painted.any(0).sum() * painted.any(1).sum()
    assert 0.019 < painted.mean() < 0.41
