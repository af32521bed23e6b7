import struct

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from crowdkit.errors import InputError
from crowdkit.io import images
from crowdkit.io.files import replacing
from crowdkit.io.images import check_image, find_images, image_size, read_image

PIXELS = np.random.default_rng(0).integers(256, size=(40, 60, 3), dtype=np.uint8)


def exif_of(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


@pytest.fixture(autouse=True)
def several_bands(monkeypatch):
    monkeypatch.setattr(images, "BAND_PIXELS", 420)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("suffix", "options"),
    [(".png", {}), (".webp", {"lossless": True}), (".tif", {}), (".tif", {"compression": "tiff_lzw"})],
)
def test_exif_orientation_is_applied(tmp_path, suffix, options, orientation):
    path = tmp_path / f"turned{suffix}"
    mirrored = PIXELS[:, ::-1] if orientation in (2, 4, 5, 7) else PIXELS
    expected = np.rot90(mirrored, [0, 0, 2, 2, 1, 3, 3, 1][orientation - 1])
    Image.fromarray(PIXELS).save(path, exif=exif_of(orientation), **options)
    np.testing.assert_array_equal(read_image(path), expected)
    assert image_size(path) == expected.shape[1::-1]
    with Image.open(path) as image:
        np.testing.assert_array_equal(read_image(image), expected)


def test_a_turned_jpeg_under_another_suffix(tmp_path):
    Image.fromarray(PIXELS).save(path := tmp_path / "photo.png", "JPEG", exif=exif_of(6))
    with Image.open(path) as image:
        np.testing.assert_array_equal(read_image(path), np.rot90(np.asarray(image), -1))


@pytest.mark.parametrize(
    ("white", "dtype"),
    [(255, "u1"), (65535, "u2"), (65535, ">u2"), (4095, "u2"), (65535, "i4"), (1, "f4"), (255, "f4")],
)
def test_grey_of_any_depth_becomes_rgb(tmp_path, white, dtype):
    Image.fromarray((PIXELS[..., 0] * (white / 255)).astype(dtype)).save(tmp_path / "grey.tif")
    np.testing.assert_array_equal(read_image(tmp_path / "grey.tif"), PIXELS[..., [0, 0, 0]])


def test_missing_values_do_not_darken_a_float_image():
    image = Image.fromarray(np.float32([[np.nan, np.inf, -9999, 0.2]]))
    assert read_image(image)[0, :, 0].tolist() == [0, 255, 0, 51]


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("white", [1023, 4095, 65535])
def test_deep_colour(tmp_path, suffix, white):
    cv2.imwrite(path := tmp_path / f"deep{suffix}", (PIXELS[..., ::-1] * (white / 255)).astype(np.uint16))
    np.testing.assert_array_equal(read_image(path), PIXELS)


def test_cmyk(tmp_path):
    Image.fromarray(PIXELS).convert("CMYK").save(tmp_path / "print.tif")
    np.testing.assert_array_equal(read_image(tmp_path / "print.tif"), PIXELS)


def test_transparent_pixels_lie_on_white(tmp_path):
    alpha = PIXELS[::-1, :, :1]
    Image.fromarray(np.dstack([PIXELS, alpha])).save(tmp_path / "alpha.png")
    expected = PIXELS * (alpha / 255) + (255 - alpha)
    np.testing.assert_allclose(read_image(tmp_path / "alpha.png"), expected, atol=1)

    indexed = Image.fromarray(PIXELS).quantize(4)
    indexed.save(tmp_path / "palette.png", transparency=2)
    expected = np.where(np.asarray(indexed)[..., None] == 2, 255, indexed.convert("RGB"))
    np.testing.assert_array_equal(read_image(tmp_path / "palette.png"), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".bmp"])
def test_pillows_limit_neither_applies_nor_changes(tmp_path, monkeypatch, suffix):
    Image.fromarray(PIXELS).save(path := tmp_path / f"large{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 500)
    assert read_image(path).shape == PIXELS.shape
    assert Image.MAX_IMAGE_PIXELS == 500


def test_the_limit_is_applied_to_the_header(tmp_path):
    Image.fromarray(PIXELS).save(path := tmp_path / "huge.jpg")
    small = path.read_bytes()
    path.write_bytes(small.replace(struct.pack(">HH", 40, 60), struct.pack(">HH", 20000, 25000), 1))
    assert image_size(path) == (25000, 20000)
    path.write_bytes(small.replace(struct.pack(">HH", 40, 60), struct.pack(">HH", 20000, 25001), 1))
    with pytest.raises(InputError, match=r"huge\.jpg.*25001 x 20000.*500 megapixels"):
        read_image(path)


@pytest.mark.filterwarnings("ignore:.*(EXIF|Truncated)")
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("length", [0, 5, 20, 100, 1000])
def test_a_file_that_is_cut_short_is_named(tmp_path, suffix, length):
    Image.fromarray(PIXELS).save(path := tmp_path / f"cut{suffix}")
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=path.name):
        read_image(path)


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


@pytest.mark.parametrize(("white", "outlier", "dtype"), [(4095, 65535, "u2"), (1, 50, "f4"), (1, 1e4, "f4")])
def test_a_hot_pixel_or_a_highlight_does_not_darken_the_rest(tmp_path, white, outlier, dtype):
    values, expected = (PIXELS[..., 0] * (white / 255)).astype(dtype), PIXELS[..., 0].copy()
    values[3:5, 7:9], expected[3:5, 7:9] = outlier, 255
    Image.fromarray(values).save(tmp_path / "grey.tif")
    np.testing.assert_array_equal(read_image(tmp_path / "grey.tif")[..., 0], expected)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("opaque", [None, 4095, 65535])
def test_12_bit_colour_with_a_hot_pixel_and_opacity(tmp_path, suffix, opaque):
    deep, expected = (PIXELS[..., ::-1] * (4095 / 255)).astype(np.uint16), PIXELS.copy()
    deep[3, 7], expected[3, 7] = 65535, 255
    if opaque:
        deep = np.dstack([deep, np.full(deep.shape[:2], opaque, np.uint16)])
        deep[:5, :, 3], expected[:5] = 0, 255
    cv2.imwrite(path := tmp_path / f"deep{suffix}", deep)
    np.testing.assert_array_equal(read_image(path), expected)


@pytest.mark.parametrize(
    ("suffix", "options", "stop"),
    [
        *[(".jpg", options, stop) for options in ({}, {"optimize": True}) for stop in (0.7, 1)],
        (".jpg", {"progressive": True}, 1),
        (".png", {}, 0.7),
        (".png", {}, 1),
        (".webp", {}, 1),
        (".webp", {"lossless": True}, 1),
    ],
)
def test_a_stretch_of_zeros_is_refused(tmp_path, suffix, options, stop):
    Image.fromarray(PIXELS).resize((480, 320)).save(path := tmp_path / f"zeros{suffix}", **options)
    content = np.fromfile(path, np.uint8)
    content[len(content) // 2 : int(stop * len(content))] = 0
    content.tofile(path)
    for read in (read_image, check_image):
        with pytest.raises(InputError, match="part of the file is zeros"):
            read(path)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        (".jpg", {}),
        (".jpg", {"optimize": True}),
        (".jpg", {"progressive": True}),
        (".png", {"compress_level": 0}),
        (".webp", {}),
        (".webp", {"lossless": True, "method": 0}),
    ],
)
def test_zeros_that_are_data_or_padding_are_accepted(tmp_path, suffix, options):
    picture = Image.new("RGB", (900, 700))
    picture.paste(Image.fromarray(PIXELS))
    picture.save(path := tmp_path / f"flat{suffix}", icc_profile=bytes(2000), **options)
    padding = bytes(3000 * (suffix != ".webp"))
    with Image.open(path) as image:
        np.testing.assert_array_equal(read_image(path.read_bytes() + padding), image)


@pytest.mark.parametrize(("white", "dtype"), [(4095, np.uint16), (255, np.float32)])
def test_a_saturated_stamp_does_not_darken_the_rest(white, dtype):
    values = (PIXELS[..., 0] * (white / 255)).astype(dtype)
    values[:2] = 65535
    np.testing.assert_array_equal(read_image(Image.fromarray(values))[2:, :, 0], PIXELS[2:, :, 0])


def test_a_wide_highlight_does_not_darken_a_float_image():
    values = np.float32(PIXELS[..., 0] / 255)
    values[:4] = 30
    np.testing.assert_array_equal(read_image(Image.fromarray(values))[4:, :, 0], PIXELS[4:, :, 0])


def test_heic_is_read_upright_without_registering_a_plugin(tmp_path):
    photo = Image.new("RGB", (96, 64), "blue")
    photo.paste("red", (0, 0, 48, 64))
    pillow_heif.from_pillow(photo).save(path := tmp_path / "phone.HEIC", exif=exif_of(6).tobytes())
    assert find_images(tmp_path) == [path]
    assert image_size(path) == (64, 96)
    np.testing.assert_allclose(read_image(path)[[10, 80], 30], [(255, 0, 0), (0, 0, 255)], atol=6)
    assert "HEIF" not in Image.OPEN


def test_bytes_that_are_no_image_are_not_printed():
    with pytest.raises(InputError, match=r"^Cannot read the image in these bytes: it is damaged"):
        read_image(b"secret" * 100)


def test_links_that_point_to_themselves_are_passed_over(tmp_path):
    for name, target in [("loop", "loop"), ("loop.jpg", "loop.jpg"), ("up", "."), ("gone.jpg", "absent.jpg")]:
        (tmp_path / name).symlink_to(target)
    assert find_images(tmp_path) == [tmp_path / "gone.jpg"]
