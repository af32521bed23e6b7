import pytest

from tests.miniatures import TINY, write_shanghaitech


@pytest.fixture
def tiny(tmp_path):
    """Overrides for a run of a few steps on a miniature ShanghaiTech."""
    write_shanghaitech(tmp_path / "ShanghaiTech")
    return [*TINY, f"data.root={tmp_path}/ShanghaiTech", "data.val_fraction=0.25"]
