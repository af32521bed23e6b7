"""The error that commands report as a message instead of a traceback."""

from collections.abc import Collection


class InputError(ValueError):
    """A file, option or setting that the user can put right. The message says which, and how."""


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise InputError(f"{name} cannot be {value!r}. Choose from: {', '.join(map(str, choices))}.")
