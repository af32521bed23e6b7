"""The user's own person crops: a folder per person, or a CSV file."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from crowdkit.datasets.faults import name_some, refuse
from crowdkit.datasets.labels.subsets import split_named
from crowdkit.errors import InputError
from crowdkit.io.images import find_images
from crowdkit.io.tables import Table, line_error, read_table
from crowdkit.structures import Record, Splits

# How people, spreadsheets, R and databases fill an empty cell. Case matters, since Na and Nan are names.
_MISSING = re.compile(r"(?i:#?n/a|null|none|unknown)|NA|NaN|nan|[-?]*|#[A-Z/0]+[!?]")
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+")  # as a spreadsheet saves a long number
# Words that each end in a space, such as "validation query set ".
_PART = re.compile(
    r"(bounding box |images? )?(?P<split>(train|training|val|valid|validation|test|testing) )?"
    r"(?P<side>(?P<query>query|queries|probe) |gallery )?((set|data|images) )?"
)
JUNK = "-1"  # in a benchmark's splits, the identity of crops that its protocol ignores


class Part(NamedTuple):
    split: str = "train"
    is_query: bool = False


class Label(NamedTuple):
    image: Path
    person: str
    camera: str  # empty where it is not known
    part: Part


def read_identities(root: str | Path, camera_folders: bool = False, split_column: bool = True) -> Splits:
    """Read `root/[SPLIT/]PERSON/...`, or a CSV file with the columns image, identity, [camera] and [split].

    Args:
        camera_folders: Whether the folders inside each person's are named after cameras.
        split_column: Whether to follow a file's `split` column, if it has one.
    """
    root = Path(root)
    labels = _from_table(root, split_column) if root.is_file() else _from_folders(root, camera_folders)
    splits = Splits(train=[], is_users_own=True)
    for image, person, camera, part in sorted(labels):
        if person != JUNK or part == Part():
            camera_number = _number(camera) if camera else None
            record = Record(image, identity=_number(person), camera=camera_number, is_query=part.is_query)
            splits.named()[part.split].append(record)
    if not any(splits.named().values()):
        raise InputError(
            f"No person crops were found in {root.absolute()}\n"
            "Set data.root= to a folder that holds one folder of images per person, or to a CSV file "
            "with the columns image, identity and optionally camera."
        )
    return splits


def _number(name: str) -> int:
    """The same for a name whichever other names there are, which keeps the splits stable."""
    return int.from_bytes(hashlib.sha256(name.encode(errors="surrogateescape")).digest()[:7])


def _part_named(name: str) -> Part | None:
    """What a name such as `Training`, `query` or `val/gallery` stands for. `Test 1` could be a person."""
    if not (match := _PART.fullmatch(" ".join(re.findall(r"[^\W_]+", name.lower())) + " ")):
        return None
    split, is_query = split_named(match["split"] or ""), match["query"] is not None
    if match["side"] and split == "train":
        return None
    return Part(split or "test", is_query) if split or match["side"] else None


def _from_folders(root: Path, camera_folders: bool) -> Iterator[Label]:
    images = {image: image.relative_to(root).parts[:-1] for image in find_images(root)}
    has_splits = _has_split_folders(root, {folders[0] for folders in images.values() if folders})
    for image, folders in images.items():
        part, folders = _take_part(folders) if has_splits else (Part(), folders)
        if len(folders) < 1 + camera_folders:
            layout = "SPLIT/" * has_splits + "PERSON" + "/CAMERA" * camera_folders
            raise InputError(f"{image} must lie in a folder {root}/{layout}.")
        yield Label(image, folders[0], folders[1] if camera_folders else "", part)


def _has_split_folders(root: Path, folders: set[str]) -> bool:
    """A lone `Val` among other folders is a person."""
    named = sorted(filter(_part_named, folders))
    others = sorted(folders.difference(named))
    if others and (len(named) > 1 or any(_part_named(name) == Part() for name in named)):
        raise InputError(
            f"{root} holds split folders ({name_some(named)}) beside others ({name_some(others)}). "
            "Move the others into a split, or out of this folder."
        )
    return bool(named) and not others


def _take_part(folders: tuple[str, ...]) -> tuple[Part, tuple[str, ...]]:
    """The part that the first folders name, as `train` or `val/query` do, and the folders below them."""
    for depth in (2, 1):
        if part := _part_named("/".join(folders[:depth])):
            return part, folders[depth:]
    return Part(), ()


def _from_table(path: Path, split_column: bool) -> Iterable[Label]:
    """Names are compared without regard to letter case, and paths are relative to the file."""
    table = read_table(path, ("image", "identity"), ("camera", "split") if split_column else ("camera",))
    cameras, splits = (_optional_column(table, name) for name in ("camera", "split"))
    if split_column and "split" not in table.columns:  # under another heading, such as `set`, its values tell
        named = (
            cells
            for cells in table.other_columns.values()
            if all(_part_named(_canonical(c)) for c in {*cells})
        )
        splits = next(named, splits)
    labels, shown = set[Label](), dict[Path, tuple[str, str]]()
    for line, name, person, camera, split in zip(
        table.lines, table.columns["image"], table.columns["identity"], cameras, splits, strict=True
    ):
        image = _locate(path.parent, name)
        if not image.is_file():
            refuse(line_error(path, line, f"there is no image {image}."))
            continue
        if _MISSING.fullmatch(person):
            raise line_error(path, line, f"the identity is missing ({person!r}). Give it, or delete the row.")
        if camera is not None and _MISSING.fullmatch(camera):
            problem = f"the camera is missing ({camera!r}). Give it in every row, or in none."
            raise line_error(path, line, problem)
        if rounded := next(filter(_ROUNDED.fullmatch, (person, camera or "")), None):
            raise line_error(path, line, f"{rounded} may have lost digits. Format its column as text.")
        if (part := Part() if split is None else _part_named(_canonical(split))) is None:
            problem = f"the split is {split!r}. Use train, val, test, query, gallery or val_query."
            raise line_error(path, line, problem)
        person, camera = _canonical(person), _canonical(camera or "")
        if shown.setdefault(image, (person, camera)) != (person, camera):
            raise line_error(path, line, f"{name} has other labels in an earlier row.")
        labels.add(Label(image, person, camera, part))
    return labels


def _optional_column(table: Table, name: str) -> Sequence[str | None]:
    """None for every row, if the column is absent or has only empty cells."""
    cells = table.columns.get(name, [])
    return [None] * len(table.lines) if all(map(_MISSING.fullmatch, cells)) else cells


def _locate(folder: Path, name: str) -> Path:
    """macOS spells an accented letter as two characters, and other systems as one."""
    spellings = [name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))]
    paths = [folder / spelling.replace("\\", "/") for spelling in spellings]
    return next(filter(Path.is_file, paths), paths[0])


def _canonical(name: str) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", name).replace("\0", "").casefold().split()).rstrip(".")
    return re.sub(r"^(\d+)[.,]0$", r"\1", plain)  # a whole number from a column of floats
