import numpy as np
import pytest
from PIL import ExifTags, Image

from crowdkit.errors import InputError
from crowdkit.io.files import replacing
from crowdkit.io.images import check_image, image_size, read_image

PIXELS = np.random.default_rng(0).integers(256, size=(40, 60, 3), dtype=np.uint8)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(PIXELS).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / "turned.png"), np.rot90(PIXELS, -1))
    assert image_size(tmp_path / "turned.png") == (40, 60)


@pytest.mark.parametrize("grey", [PIXELS[..., 0], PIXELS[..., 0].astype(np.uint16) * 257])
def test_grey_of_either_depth_becomes_rgb(tmp_path, grey):
    Image.fromarray(grey).save(tmp_path / "grey.png")
    np.testing.assert_array_equal(read_image(tmp_path / "grey.png"), PIXELS[..., [0, 0, 0]])


def test_truncated_jpeg_is_named(tmp_path):
    path = tmp_path / "cut.jpg"
    Image.fromarray(PIXELS).save(path)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match=r"cut\.jpg"):
        check_image(path)


def test_float_array_is_refused():
    with pytest.raises(InputError, match="uint8"):
        read_image(PIXELS / 255)


def test_failed_write_keeps_the_old_file(tmp_path):
    def write_half():
        with replacing(tmp_path / "kept") as file:
            file.write(b"ne")
            raise OSError("disk full")

    (tmp_path / "kept").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
