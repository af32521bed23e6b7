"""Training images, decoded and resized once.

They are kept as raw arrays: nothing is lost to a second compression, and a crop reads only its own rows from
disk, however large the image is.
"""

import hashlib
import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from crowdkit.core.resizing import resize_to
from crowdkit.errors import InputError
from crowdkit.io.files import cache_folder, replacing
from crowdkit.io.images import read_image
from crowdkit.structures import Record

log = logging.getLogger(__name__)


def cache_pixels(sizes: dict[Record, tuple[int, int]]) -> list[Path]:
    """Return a `.npy` file of [H, W, 3] uint8 per record, at its width and height."""
    folder = cache_folder("pixels")
    files = [folder / f"{_key(record, size)}.npy" for record, size in sizes.items()]
    missing = {file: record for file, record in zip(files, sizes, strict=True) if not file.exists()}
    if not missing:
        return files

    needed = sum(3 * np.prod(sizes[record]) for record in missing.values())
    if needed > shutil.disk_usage(folder).free:
        raise InputError(
            f"The image cache needs {needed / 1e9:.1f} GB, more than is free in {folder}. "
            "Set CROWDKIT_CACHE to a folder on a larger disk."
        )
    log.info("Caching %d images (%.2f GB) in %s", len(missing), needed / 1e9, folder)

    def write(file: Path) -> None:
        with replacing(file) as stream:
            np.save(stream, resize_to(read_image(missing[file].path), sizes[missing[file]]))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, missing))
    return files


def _key(record: Record, size: tuple[int, int]) -> str:
    status = record.path.stat()
    source = (record.path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return hashlib.sha256(repr((*source, size)).encode()).hexdigest()[:32]
