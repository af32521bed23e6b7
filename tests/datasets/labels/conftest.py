import pytest

from tests.label_files import write_image


@pytest.fixture
def root(tmp_path):
    """A folder with the 80x50 photos images/a.jpg and images/b.jpg."""
    for name in ("a.jpg", "b.jpg"):
        write_image(tmp_path / "images" / name)
    return tmp_path
