"""Finding images that are the same file, byte for byte."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from crowdkit.structures import Record


def look_alike_groups(paths: Iterable[Path]) -> list[list[Path]]:
    """The groups of two or more files that show the same picture."""
    groups = defaultdict(list)
    for path in dict.fromkeys(paths):
        groups[digest(path)].append(path)
    return [group for group in groups.values() if len(group) > 1]


def find_copies(records: list[Record], others: list[Record]) -> dict[Path, Path]:
    """For each image of `records` that is also among `others`, the first such image there."""
    ours, theirs = _lengths(records), _lengths(others)
    shared = set(ours.values()) & set(theirs.values())  # only files of equal length are worth reading
    originals = {digest(path): path for path in reversed(theirs) if theirs[path] in shared}
    digests = {path: digest(path) for path in ours if ours[path] in shared}
    return {path: originals[key] for path, key in digests.items() if key in originals}


def _lengths(records: list[Record]) -> dict[Path, int]:
    return {path: path.stat().st_size for path in dict.fromkeys(record.path for record in records)}


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
