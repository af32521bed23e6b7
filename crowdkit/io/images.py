"""Images as the user sees them: 8-bit RGB, turned as their EXIF tag says."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from crowdkit.errors import InputError

ImageSource = str | os.PathLike[str] | Image.Image | np.ndarray

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp"}
_QUARTER_TURNS = {5, 6, 7, 8}  # EXIF orientations that swap width and height


def read_image(source: ImageSource) -> np.ndarray:
    """Return a path, PIL image or RGB array as [H, W, 3] uint8."""
    if isinstance(source, np.ndarray):
        if source.dtype != np.uint8 or source.ndim != 3 or source.shape[2] != 3 or not source.size:
            raise InputError(
                f"Expected an RGB array of shape (height, width, 3) and type uint8, "
                f"not {source.shape} and {source.dtype}."
            )
        return source
    if isinstance(source, Image.Image):
        return _to_rgb(ImageOps.exif_transpose(source))
    with _open(Path(source)) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return _to_rgb(image)


def image_size(path: Path) -> tuple[int, int]:
    """Width and height, from the file's header."""
    with _open(path) as image:
        width, height = image.size
        turned = image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
    return (height, width) if turned else (width, height)


def check_image(path: Path) -> None:
    """Raise InputError unless the file decodes to its end."""
    with _open(path) as image:
        image.draft("L", (1, 1))  # a JPEG then skips most of the work, yet reads every byte
        image.load()


def list_images(folder: Path) -> list[Path]:
    """The images directly in `folder`, with IMG_2 before IMG_10. Hidden files are not images."""
    paths = [p for p in folder.iterdir() if p.suffix.lower() in SUFFIXES and not p.name.startswith(".")]
    return sorted(paths, key=lambda path: (len(path.stem), path.name))


def find_images(root: Path) -> list[Path]:
    """The images in `root` and in the folders below it that are not hidden. Links are followed."""
    images, visited = [], set()
    for folder, subfolders, _ in os.walk(root, followlinks=True):
        is_new = (real := Path(folder).resolve()) not in visited
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if is_new and not name.startswith("."))
        images += list_images(Path(folder)) if is_new else []
    return images


@contextmanager
def _open(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            yield image
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the image {path}: {error}") from error


def _to_rgb(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I;16"):  # Pillow's own conversion clips at 255
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))
