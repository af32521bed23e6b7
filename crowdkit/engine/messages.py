"""What the commands print."""

import errno
import logging
import sys
import traceback

from crowdkit.errors import InputError


def show_messages() -> None:
    log = logging.getLogger("crowdkit")
    log.handlers = [logging.StreamHandler(sys.stdout)]
    log.setLevel(logging.INFO)
    log.propagate = False


def is_users_to_fix(error: Exception) -> bool:
    is_disk_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return is_disk_full or isinstance(error, InputError)


def describe_error(error: Exception) -> str:
    """What the user can put right needs no traceback."""
    if not is_users_to_fix(error):
        return "".join(traceback.format_exception(error))
    if isinstance(error, OSError):
        return f"Error: {error.strerror}. Free some space, and continue the run with resume=FOLDER."
    return f"Error: {error}"
