"""Choosing, among the names that points are labelled with, those to count."""

import re
import unicodedata
from collections.abc import Collection

from crowdkit.errors import InputError


def named_labels(label: str, known: Collection[str]) -> list[str]:
    """The labels that `NAME` or `NAME+NAME` stands for.

    Raises:
        InputError: One is unknown, or is also there in another spelling, whose objects would be missed.
    """
    chosen = [label] if label in known else list(dict.fromkeys(label.split("+")))
    if unknown := [name for name in chosen if name not in known]:
        listed = ", ".join(map(repr, sorted(known))) or "none"
        raise InputError(f"There is no label {unknown[0]!r}. The labels: {listed}.")
    spellings = {_as_spoken(name): name for name in chosen}
    for other in sorted(set(known) - set(chosen)):
        if name := spellings.get(_as_spoken(other)):
            raise InputError(
                f"The labels {name!r} and {other!r} look like one class. Spell them alike, or choose both "
                "by joining their names with +. If they are two classes, rename one."
            )
    return chosen


def _as_spoken(name: str) -> str:
    """Regardless of case, width, spacing, a full stop and a number's zero decimals."""
    return re.sub(r"[\s_]|\.0*$", "", unicodedata.normalize("NFKC", name).casefold())
