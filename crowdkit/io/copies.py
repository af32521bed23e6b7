"""Finding images that are the same file, byte for byte."""

import hashlib
from pathlib import Path

from crowdkit.io.records import Record


def find_copies(records: list[Record], others: list[Record]) -> dict[Path, Path]:
    """For each image of `records` that is also among `others`, the first such image there."""
    ours, theirs = _lengths(records), _lengths(others)
    shared = set(ours.values()) & set(theirs.values())  # only files of equal length are worth reading
    originals = {_digest(path): path for path in reversed(theirs) if theirs[path] in shared}
    digests = {path: _digest(path) for path in ours if ours[path] in shared}
    return {path: originals[digest] for path, digest in digests.items() if digest in originals}


def _lengths(records: list[Record]) -> dict[Path, int]:
    return {path: path.stat().st_size for path in dict.fromkeys(record.path for record in records)}


def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()
