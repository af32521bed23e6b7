"""The error that commands report as a message instead of a traceback."""


class InputError(ValueError):
    """A file, option or setting that the user can put right. The message says which, and how."""
