import numpy as np
import pytest

import crowdkit
from crowdkit.errors import InputError
from crowdkit.inference.weights import BUNDLED
from crowdkit.networks import zoo


def test_size():
    assert BUNDLED["objects"].stat().st_size <= 5e6


def test_a_crowd_counter_must_be_named():
    with pytest.raises(InputError, match="--weights"):
        crowdkit.load()


def test_the_object_counter_fits_its_network(monkeypatch):
    create = zoo.create_model  # with random weights, as the tests download nothing
    monkeypatch.setattr(
        zoo,
        "create_model",
        lambda name, _, **options: create(name, False, **options | {"weight_init": ""}),
    )
    found = crowdkit.load("objects")(np.zeros((70, 90, 3), np.uint8), boxes=[(5, 5, 45, 45)])
    assert len(found.points) == round(found.count)
