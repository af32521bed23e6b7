"""The error that commands report as a message instead of a traceback, and checks that raise it."""

import math
from collections.abc import Collection


class InputError(ValueError):
    """A file, option or setting that the user can put right. The message says which, and how."""


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise InputError(f"{name} cannot be {value!r}. Choose from: {', '.join(map(str, choices))}.")


def check_positive(**options: float) -> None:
    for name, value in options.items():
        if not 0 < value < math.inf:
            raise InputError(f"{name} must be a number above 0, not {value}.")


def check_non_negative(**options: float) -> None:
    for name, value in options.items():
        if not 0 <= value < math.inf:
            raise InputError(f"{name} must be a number of 0 or more, not {value}.")


def check_fraction(**options: float) -> None:
    for name, value in options.items():
        if not 0 <= value < 1:
            raise InputError(f"{name} must be at least 0 and below 1, not {value}.")
