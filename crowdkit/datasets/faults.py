"""Faults in a dataset. Reading stops at the first, except under `listing_faults`, which gathers them all."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from crowdkit.errors import InputError
from crowdkit.io.names import printable
from crowdkit.io.tables import read_lines

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_NAMED = 3

_listed: ContextVar[list[str] | None] = ContextVar("faults", default=None)
_warned: ContextVar[list[str] | None] = ContextVar("warnings", default=None)

log = logging.getLogger(__name__)


def listing_faults() -> AbstractContextManager[list[str]]:
    """Within this, readers leave out what they cannot use, and say why in the list that it yields."""
    return _listing(_listed)


def listing_warnings() -> AbstractContextManager[list[str]]:
    """Within this, the readers' warnings go into the list that it yields instead of the log."""
    return _listing(_warned)


@contextmanager
def _listing(variable: ContextVar[list[str] | None]) -> Iterator[list[str]]:
    sentences: list[str] = []
    token = variable.set(sentences)
    try:
        yield sentences
    finally:
        variable.reset(token)


def warn(sentence: str) -> None:
    """Say what was left out or changed, or may be a mistake."""
    if (warnings := _warned.get()) is None:
        log.warning("%s", printable(sentence))
    else:
        warnings.append(sentence)


def refuse(error: InputError) -> None:
    """Raise the error, unless faults are being listed."""
    if (faults := _listed.get()) is None:
        raise error
    faults.append(str(error))


def has_faults() -> bool:
    """Whether any have been listed, which would explain why nothing is left to read."""
    return bool(_listed.get())


def read_each(read: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Read every item, refusing each that raises an InputError."""
    results = []
    for item in items:
        try:
            results.append(read(item))
        except InputError as error:
            refuse(error)
    return results


def images_at_hand(names: Iterable[str], images: dict[str, Path], listing: Path) -> list[Path]:
    """The images that a benchmark lists. A subset is accepted, so an absent one never stops the reading."""
    names = list(names)
    if (faults := _listed.get()) is not None:
        faults += [
            f"{listing} lists the image {name}, which is missing." for name in names if name not in images
        ]
    return [images[name] for name in names if name in images]


def name_some(items: Iterable[object]) -> str:
    """The first few items for a message, and how many more there are."""
    names = list(map(str, items))
    return ", ".join(names[:MOST_NAMED]) + f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)


@contextmanager
def parsing(path: Path, form: str) -> Iterator[None]:
    """Turn what goes wrong while taking a file apart into a message that names the file."""
    try:
        yield
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        if isinstance(error, UnicodeDecodeError | SyntaxError):
            read_lines(path)  # says so if the cause is that the file is not UTF-8
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"Cannot read {path} as {form}: {cause}") from error
