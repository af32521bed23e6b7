"""The user's own person crops: a folder per person, or a CSV file."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from crowdkit.datasets.faults import refuse
from crowdkit.errors import InputError
from crowdkit.io.images import find_images
from crowdkit.io.tables import line_error, read_table
from crowdkit.structures import Record, Splits

# How people, spreadsheets, R and databases fill an empty cell. Case matters, since Na and Nan are names.
_MISSING = re.compile(r"(?i:#?n/a|null|none|unknown)|NA|NaN|nan|[-?]*")


class Label(NamedTuple):
    image: Path
    person: str
    camera: str  # empty where it is not known


def read_identities(root: str | Path, camera_folders: bool = False) -> Splits:
    """Read `root/PERSON/...`, or a CSV file with the columns image, identity and optionally camera.

    With `camera_folders`, the folders inside each person's are named after cameras.
    """
    root = Path(root)
    labels = list(_from_table(root) if root.is_file() else _from_folders(root, camera_folders))
    if not labels:
        raise InputError(
            f"No person crops were found in {root.absolute()}\n"
            "Set data.root= to a folder that holds one folder of images per person, or to a CSV file "
            "with the columns image, identity and optionally camera."
        )
    records = [
        Record(image, identity=_number(person), camera=_number(camera) if camera else None)
        for image, person, camera in sorted(labels)
    ]
    return Splits(train=records, is_users_own=True)


def _number(name: str) -> int:
    """The same for a name whichever other names there are, which keeps the splits stable."""
    return int.from_bytes(hashlib.sha256(name.encode(errors="surrogateescape")).digest()[:7])


def _from_folders(root: Path, camera_folders: bool) -> Iterator[Label]:
    for image in find_images(root):
        folders = image.relative_to(root).parts[:-1]
        if len(folders) < 1 + camera_folders:
            raise InputError(f"{image} must lie in a folder {root}/PERSON{'/CAMERA' * camera_folders}.")
        yield Label(image, folders[0], folders[1] if camera_folders else "")


def _from_table(path: Path) -> Iterator[Label]:
    """Names are compared without regard to letter case, and paths are relative to the file."""
    table = read_table(path, ("image", "identity"), ("camera",))
    cameras = table.columns.get("camera", [""] * len(table.lines))
    has_cameras, seen = not all(map(_MISSING.fullmatch, cameras)), dict[Path, Label]()
    for line, name, person, camera in zip(
        table.lines, table.columns["image"], table.columns["identity"], cameras, strict=True
    ):
        image = _locate(path.parent, name)
        label = Label(image, _canonical(person), _canonical(camera) if has_cameras else "")
        if not image.is_file():
            refuse(line_error(path, line, f"there is no image {image}."))
            continue
        if _MISSING.fullmatch(person):
            raise line_error(path, line, f"the identity is missing ({person!r}). Give it, or delete the row.")
        if has_cameras and _MISSING.fullmatch(camera):
            problem = f"the camera is missing ({camera!r}). Give it in every row, or in none."
            raise line_error(path, line, problem)
        if seen.setdefault(image, label) != label:
            raise line_error(path, line, f"{name} has other labels in an earlier row.")
    yield from seen.values()


def _locate(folder: Path, name: str) -> Path:
    """macOS spells an accented letter as two characters, and other systems as one."""
    spellings = [name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))]
    paths = [folder / spelling.replace("\\", "/") for spelling in spellings]
    return next(filter(Path.is_file, paths), paths[0])


def _canonical(name: str) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
    return re.sub(r"^(\d+)[.,]0$", r"\1", plain)  # a whole number from a column of floats
