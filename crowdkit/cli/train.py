"""`crowdkit train` and `crowdkit evaluate`, whose arguments are Hydra's."""

import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

HELP = {
    "train": "Train a model, as in: crowdkit train model=p2pnet data=sha",
    "evaluate": "Score a weights file, as in: crowdkit evaluate weights=crowd data=sha",
}


def run(verb: str, arguments: Sequence[str]) -> int:
    """Do what `python -m crowdkit.VERB ARGUMENTS` does, which includes finding modules in this folder."""
    argv, path = sys.argv, sys.path
    sys.argv, sys.path = [verb, *arguments], [str(Path.cwd()), *path]
    try:
        runpy.run_module(f"crowdkit.{verb}", run_name="__main__", alter_sys=True)
    finally:
        sys.argv, sys.path = argv, path
    return 0
