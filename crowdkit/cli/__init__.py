"""The `crowdkit` command.

Each verb is a module with `add_arguments(parser)` and `run(args) -> int`, and its docstring is its help.
Verbs import what they need when they run, which keeps `--help` quick.
"""

import argparse
import sys
from collections.abc import Sequence

from crowdkit.cli import convert, count, export, index, inspect, report, score, search, train
from crowdkit.errors import InputError
from crowdkit.io.names import printable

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
    arguments = sys.argv[1:] if argv is None else list(argv)
    if arguments and arguments[0] in train.HELP:
        return train.run(arguments[0], arguments[1:])
    parser = argparse.ArgumentParser(
        prog="crowdkit", description="Count, locate and re-identify people in crowds."
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the version and exit")
    verbs = parser.add_subparsers(dest="verb", required=True)
    for name, verb in VERBS.items():
        verb.add_arguments(verbs.add_parser(name, help=verb.__doc__, description=verb.__doc__))
    for name, text in train.HELP.items():
        verbs.add_parser(name, help=text)
    args = parser.parse_args(arguments)
    try:
        return VERBS[args.verb].run(args)
    except (InputError, OSError) as error:
        print(f"crowdkit {args.verb}: {printable(_describe(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130


class _PrintVersion(argparse.Action):
    """Looks the version up only when asked, as that is slow."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"crowdkit {version('crowdkit')}")
        parser.exit()


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).splitlines())
