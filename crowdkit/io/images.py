"""Images as the user sees them: 8-bit RGB, turned as their EXIF tag says."""

import os
import struct
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from crowdkit.errors import InputError

ImageSource = str | os.PathLike[str] | Image.Image | np.ndarray

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp"}
MAX_MEGAPIXELS = 500
BAND_PIXELS = 2**21  # a large image is converted this much at a time, never copied whole

_QUARTER_TURNS = {5, 6, 7, 8}  # EXIF orientations that swap width and height
_MIRRORED_AXES = {2: (1,), 3: (0, 1), 4: (0,), 6: (0,), 7: (0, 1), 8: (1,)}  # of the stored image
_WHITE_LEVELS = [2**bits - 1 for bits in (8, 10, 12, 14, 16)]
_DARK = 64  # a quarter of the 8-bit range
# What Pillow raises for a damaged file.
_FAULTS = (OSError, SyntaxError, ValueError, TypeError, IndexError, EOFError, struct.error)
_PILLOW_LIMIT_LOCK = threading.Lock()


def read_image(source: ImageSource) -> np.ndarray:
    """Return a path, PIL image or RGB array as [H, W, 3] uint8. What is transparent lies on white."""
    if isinstance(source, np.ndarray):
        if source.dtype != np.uint8 or source.ndim != 3 or source.shape[2] != 3 or not source.size:
            raise InputError(
                f"Expected an RGB array of shape (height, width, 3) and type uint8, "
                f"not {source.shape} and {source.dtype}."
            )
        return source
    if isinstance(source, Image.Image):
        return _upright_rgb(source)
    with _open(Path(source)) as image:
        is_deep_colour = any("RGB;16" in str(tile[3]) for tile in image.tile)
        _decode(image)
        pixels = _upright_rgb(image)
        return _read_deep_colour(Path(source)) if is_deep_colour and pixels.max() < _DARK else pixels


def image_size(path: Path) -> tuple[int, int]:
    """Width and height as displayed."""
    with _open(path) as image:
        return _upright_size(image)


def megapixels(path: Path) -> float:
    """From the file's header alone."""
    with _open(path) as image:
        return image.width * image.height / 1e6


def check_image(path: Path) -> None:
    """Raise InputError unless the file decodes to its end."""
    with _open(path) as image:
        image.draft("L", (1, 1))  # a JPEG then skips most of the work, yet reads every byte
        _decode(image)


def list_images(folder: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """The images directly in `folder`, with IMG_2 before IMG_10. Hidden files are not images."""
    paths = [p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith(".")]
    return sorted((p for p in paths if not p.is_dir()), key=lambda path: (len(path.stem), path.name))


def find_images(root: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """The images in `root` and in the folders below it that are not hidden. Links are followed."""
    images, visited = [], set()
    for folder, subfolders, _ in os.walk(root, followlinks=True):
        is_new = (real := Path(folder).resolve()) not in visited
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if is_new and not name.startswith("."))
        images += list_images(Path(folder), suffixes) if is_new else []
    return images


@contextmanager
def _open(path: Path) -> Iterator[ImageFile.ImageFile]:
    try:
        with path.open("rb") as file, _read_header(file) as image:
            if image.width * image.height > MAX_MEGAPIXELS * 1e6:
                raise ValueError(
                    f"its {image.width} x {image.height} pixels are over the limit of "
                    f"{MAX_MEGAPIXELS} megapixels. Shrink it, or cut it into parts."
                )
            yield image
    except UnidentifiedImageError:
        raise InputError(f"Cannot read the image {path}: it is not a JPEG, PNG, WebP or TIFF file.") from None
    except (*_FAULTS, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the image {path}: {reason}") from error


def _read_header(file: BinaryIO) -> ImageFile.ImageFile:
    """`Image.open` without Pillow's size limit, which is below ours. As a global, it is put back."""
    with _PILLOW_LIMIT_LOCK:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return Image.open(file)
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _decode(image: ImageFile.ImageFile) -> None:
    if isinstance(image, TiffImageFile):  # it applies Pillow's limit when it allocates its own memory
        stored_size = image.tag_v2[ExifTags.Base.ImageWidth], image.tag_v2[ExifTags.Base.ImageLength]
        image.im = Image.new(image.mode, stored_size).im
    image.load()


def _orientation(image: Image.Image) -> int:
    """Pillow turns a TIFF by itself."""
    return 1 if isinstance(image, TiffImageFile) else image.getexif().get(ExifTags.Base.Orientation, 1)


def _upright_size(image: Image.Image) -> tuple[int, int]:
    return (image.height, image.width) if _orientation(image) in _QUARTER_TURNS else image.size


def _upright_rgb(image: Image.Image) -> np.ndarray:
    width, height = _upright_size(image)
    pixels = np.empty((height, width, 3), np.uint8)
    # Filling a view that is turned as the file is turns the image at no cost in memory.
    orientation = _orientation(image)
    stored = pixels.swapaxes(0, 1) if orientation in _QUARTER_TURNS else pixels
    stored = np.flip(stored, _MIRRORED_AXES.get(orientation, ()))
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips at 255
        white = _white_level(image)
        for rows, band in _bands(image):
            stored[rows] = _to_bytes(np.asarray(band), white)[..., None]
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


def _white_level(image: Image.Image) -> float:
    """Files rarely say how many of their bits are in use, so the brightest pixel decides."""
    brightest = max(float(np.nan_to_num(np.asarray(band), posinf=0).max()) for _, band in _bands(image))
    if image.mode == "F" and brightest < _DARK:  # 0 to 1, perhaps with highlights above that
        return max(1, brightest)
    return _full_scale(brightest)


def _full_scale(brightest: float) -> float:
    return next((level for level in _WHITE_LEVELS if brightest <= level), brightest)


def _to_bytes(values: np.ndarray, white: float) -> np.ndarray:
    return (np.nan_to_num(values.astype(np.float32)).clip(0, white) * (255 / white)).round().astype(np.uint8)


def _read_deep_colour(path: Path) -> np.ndarray:
    """Pillow keeps the upper byte of 16-bit colour, which leaves 10-bit or 12-bit data almost black."""
    import cv2

    bgr = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if bgr is None:
        raise ValueError("its 16-bit colour cannot be decoded. Save it with 8 bits.")
    return cv2.cvtColor(cv2.convertScaleAbs(bgr, alpha=255 / _full_scale(int(bgr.max()))), cv2.COLOR_BGR2RGB)


def read_stretched(source: ImageSource, height: int, width: int) -> np.ndarray:
    """[height, width, 3] uint8, whatever the image's own aspect ratio."""
    return np.array(Image.fromarray(read_image(source)).resize((width, height), Image.Resampling.BILINEAR))
