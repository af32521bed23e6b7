"""The `crowdkit` command.

Each verb is a module with `add_arguments(parser)` and `run(args) -> int`, and its docstring is its help.
Verbs import what they need when they run, which keeps `--help` quick.
"""

import argparse
import sys
from collections.abc import Sequence

from crowdkit.cli import convert, count, export, index, inspect, report, score, search
from crowdkit.errors import InputError

VERBS = {
    "count": count,
    "inspect": inspect,
    "score": score,
    "index": index,
    "search": search,
    "report": report,
    "export": export,
    "convert": convert,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one verb and return the exit status, which is 2 for a problem that the user can put right."""
    parser = argparse.ArgumentParser(
        prog="crowdkit", description="Count, locate and re-identify people in crowds."
    )
    verbs = parser.add_subparsers(dest="verb", required=True)
    for name, verb in VERBS.items():
        verb.add_arguments(verbs.add_parser(name, help=verb.__doc__, description=verb.__doc__))
    args = parser.parse_args(argv)
    try:
        return VERBS[args.verb].run(args)
    except (InputError, OSError) as error:
        print(f"crowdkit {args.verb}: {_describe(error)}", file=sys.stderr)
        return 2


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).splitlines())
