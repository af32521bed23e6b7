import logging
import os
import signal

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")
os.environ["HF_HUB_OFFLINE"] = "1"
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["CROWDKIT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def random_hub(monkeypatch):
    """Networks that would be downloaded get random weights."""
    from crowdkit.core import zoo

    create = zoo.create_model

    def create_offline(name, pretrained, **options):
        options.pop("weight_init", None)
        return create(name, False, **options)

    monkeypatch.setattr(zoo, "create_model", create_offline)


@pytest.fixture
def tiny(tmp_path):
    """Overrides for a run of a few steps on a miniature ShanghaiTech."""
    from tests.miniatures import TINY, write_shanghaitech

    write_shanghaitech(tmp_path / "ShanghaiTech")
    return [*TINY, f"data.root={tmp_path}/ShanghaiTech", "data.val_fraction=0.25"]


@pytest.fixture(autouse=True)
def messages_reach_caplog():
    """A command takes over crowdkit's logger, and must not leave it so for the next test."""
    log = logging.getLogger("crowdkit")
    log.handlers, log.propagate = [], True
    log.setLevel(logging.INFO)
