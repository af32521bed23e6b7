"""Images as the user sees them: 8-bit RGB, turned as their EXIF tag says."""

import io
import os
import struct
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageSequence, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from crowdkit.errors import InputError
from crowdkit.io.bit_depth import is_dark, to_bytes, white_level
from crowdkit.io.damage import check_not_zeroed
from crowdkit.io.files import find_files, list_files

ImageSource = str | os.PathLike[str] | bytes | bytearray | Image.Image | np.ndarray

SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp"}
SUFFIXES |= {".heic", ".heif", ".hif", ".avif"}
MAX_MEGAPIXELS = 500
BAND_PIXELS = 2**21  # a large image is converted this much at a time, never copied whole

_QUARTER_TURNS = {5, 6, 7, 8}  # EXIF orientations that swap width and height
_MIRRORED_AXES = {2: (1,), 3: (0, 1), 4: (0,), 6: (0,), 7: (0, 1), 8: (1,)}  # of the stored image
_SAMPLE_SIDE = 512  # an image's brightness is judged from this many rows and columns
_USUAL_DELAY = 100  # milliseconds for which browsers show a frame that has no delay of its own
_HEIF_BRANDS = (b"ftyphe", b"ftypmif1", b"ftypmsf1")
# What Pillow and its plugins raise for a damaged file.
_FAULTS = (OSError, SyntaxError, ValueError, TypeError, IndexError, EOFError, RuntimeError, struct.error)
_PILLOW_LIMIT_LOCK = threading.Lock()


def read_image(source: ImageSource) -> np.ndarray:
    """A path, a file's bytes, a PIL image or an RGB array as [H, W, 3] uint8. Transparency lies on white."""
    if isinstance(source, np.ndarray):
        if source.dtype != np.uint8 or source.ndim != 3 or source.shape[2] != 3 or not source.size:
            raise InputError(
                f"Expected an RGB array of shape (height, width, 3) and type uint8, "
                f"not {source.shape} and {source.dtype}."
            )
        return source
    if isinstance(source, Image.Image):
        return _upright_rgb(source, _orientation(source))
    if not isinstance(source, str | os.PathLike | bytes | bytearray):
        raise InputError(
            f"Expected a path, a file's bytes, a PIL image or an RGB array, not a {type(source).__name__}."
        )
    with _open(source) as (image, file):
        is_deep_colour = any(";16" in str(tile[3]) for tile in image.tile) and image.mode in ("RGB", "RGBA")
        _decode(image, file)
        orientation = _orientation(image)
        if is_deep_colour and image.format in ("PNG", "TIFF") and is_dark(_sample(image)[..., :3]):
            return _upright_rgb(_read_deep_colour(file), orientation)
        return _upright_rgb(image, orientation)


def read_stretched(source: ImageSource, height: int, width: int) -> np.ndarray:
    """[height, width, 3] uint8, whatever the image's own aspect ratio."""
    return np.array(Image.fromarray(read_image(source)).resize((width, height), Image.Resampling.BILINEAR))


def read_animation(path: Path) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame of an animated image, after the second at which it appears."""
    with _open(path) as (image, _):
        milliseconds = 0
        for frame in ImageSequence.Iterator(image):
            yield milliseconds / 1000, _upright_rgb(frame, _orientation(frame))
            milliseconds += frame.info.get("duration") or _USUAL_DELAY


def several_images(given: ImageSource | Iterable[ImageSource]) -> Iterable[ImageSource] | None:
    """What was given, if it is a collection of images, and None if it is one image."""
    if isinstance(given, np.ndarray):
        return given if given.ndim == 4 else None
    is_one = isinstance(given, str | bytes | bytearray | io.IOBase) or not isinstance(given, Iterable)
    return None if is_one else cast(Iterable[ImageSource], given)


def size_of(pixels: np.ndarray) -> tuple[int, int]:
    """The width and height of [H, W, 3] pixels."""
    height, width = pixels.shape[:2]
    return width, height


def image_size(path: Path) -> tuple[int, int]:
    """Width and height as displayed."""
    with _open(path) as (image, _):
        return _upright_size(image, _orientation(image))


def megapixels(path: Path) -> float:
    """From the file's header alone."""
    with _open(path) as (image, _):
        return image.width * image.height / 1e6


def has_more_pictures(path: Path) -> bool:
    """Whether it is an animation, or has several pages."""
    with _open(path) as (image, _):
        return getattr(image, "is_animated", False)


def check_image(path: Path) -> None:
    """Raise InputError unless the file decodes to its end."""
    with _open(path) as (image, file):
        if image.format != "HEIF":  # whose draft is a thumbnail
            image.draft("L", (1, 1))  # a JPEG then skips most of the work, yet reads every byte
        _decode(image, file)


def list_images(folder: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """The images directly in `folder`, in the order of `list_files`."""
    return [path for path in list_files(folder) if path.suffix.lower() in suffixes]


def find_images(
    root: Path, suffixes: Collection[str] = SUFFIXES, on_error: Callable[[InputError], None] | None = None
) -> list[Path]:
    """The images among `find_files(root, on_error)`."""
    return [path for path in find_files(root, on_error) if path.suffix.lower() in suffixes]


@contextmanager
def _open(
    source: str | os.PathLike[str] | bytes | bytearray,
) -> Iterator[tuple[ImageFile.ImageFile, BinaryIO]]:
    in_memory = isinstance(source, bytes | bytearray)
    try:
        with io.BytesIO(source) if isinstance(source, bytes | bytearray) else Path(source).open("rb") as file:
            image = _read_header(file)
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise ValueError(
                    f"its {image.width} x {image.height} pixels are over the limit of "
                    f"{MAX_MEGAPIXELS} megapixels. Shrink it, or cut it into parts."
                )
            yield image, file
    except (*_FAULTS, Image.DecompressionBombError) as error:
        name, reason = "in these bytes" if in_memory else source, getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the image {name!s}: {reason}") from error


def _read_header(file: BinaryIO) -> ImageFile.ImageFile:
    """`Image.open` without Pillow's size limit, which is below ours. As a global, it is put back."""
    start = file.read(12)
    with _PILLOW_LIMIT_LOCK:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            with suppress(UnidentifiedImageError):
                return Image.open(file)
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    if not start[4:].startswith(_HEIF_BRANDS):
        raise ValueError("it is damaged, or not a JPEG, PNG, WebP, TIFF or HEIC file.")
    from pillow_heif import HeifImageFile  # not registered as a plugin, which would change the host's Pillow

    file.seek(0)
    return HeifImageFile(file)


def _decode(image: ImageFile.ImageFile, file: BinaryIO) -> None:
    check_not_zeroed(file, image.format)
    if isinstance(image, TiffImageFile):  # it applies Pillow's limit when it allocates its own memory
        stored_size = image.tag_v2[ExifTags.Base.ImageWidth], image.tag_v2[ExifTags.Base.ImageLength]
        image.im = Image.new(image.mode, stored_size).im
    image.load()


def _orientation(image: Image.Image) -> int:
    """Pillow turns a TIFF by itself."""
    return 1 if isinstance(image, TiffImageFile) else image.getexif().get(ExifTags.Base.Orientation, 1)


def _upright_size(image: Image.Image, orientation: int) -> tuple[int, int]:
    return (image.height, image.width) if orientation in _QUARTER_TURNS else image.size


def _upright_rgb(image: Image.Image, orientation: int) -> np.ndarray:
    width, height = _upright_size(image, orientation)
    pixels = np.empty((height, width, 3), np.uint8)
    # Filling a view that is turned as the file is turns the image at no cost in memory.
    stored = pixels.swapaxes(0, 1) if orientation in _QUARTER_TURNS else pixels
    stored = np.flip(stored, _MIRRORED_AXES.get(orientation, ()))
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips at 255
        white = white_level(_sample(image))
        for rows, band in _bands(image):
            stored[rows] = to_bytes(np.asarray(band), white)[..., None]
    else:
        for rows, band in _bands(image):
            stored[rows] = np.asarray(_on_white(band))
    return pixels


def _bands(image: Image.Image) -> Iterator[tuple[slice, Image.Image]]:
    step = max(1, BAND_PIXELS // max(1, image.width))
    for top in range(0, image.height, step):
        bottom = min(top + step, image.height)
        yield slice(top, bottom), image if step >= image.height else image.crop((0, top, image.width, bottom))


def _on_white(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _sample(image: Image.Image) -> np.ndarray:
    size = min(image.width, _SAMPLE_SIDE), min(image.height, _SAMPLE_SIDE)
    return np.asarray(image.resize(size, Image.Resampling.NEAREST))


def _read_deep_colour(file: BinaryIO) -> Image.Image:
    """Pillow keeps the upper byte of 16-bit colour, which leaves 10-bit or 12-bit data almost black."""
    import cv2

    file.seek(0)
    deep = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if deep is None or deep.ndim != 3:
        raise ValueError("its 16-bit colour cannot be decoded. Save it with 8 bits.")
    step = max(1, min(deep.shape[:2]) // _SAMPLE_SIDE)
    pixels = cv2.convertScaleAbs(deep, alpha=255 / white_level(deep[::step, ::step, :3]))
    if deep.shape[2] == 3:
        return Image.fromarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))
    opacity = deep[..., 3]  # may use more bits than the colours do
    pixels[..., 3] = to_bytes(opacity, white_level(opacity.max(keepdims=True)))
    return Image.fromarray(cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA))
