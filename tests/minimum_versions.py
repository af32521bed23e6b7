"""Prints pip constraints that hold each dependency at the lower bound in pyproject.toml."""

import re
import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = [requirement for extra in project["optional-dependencies"].values() for requirement in extra]
    for requirement in [*project["dependencies"], *extras]:
        if bound := re.match(r"([\w-]+)>=([\d.]+)", requirement):
            print(f"{bound[1]}=={bound[2]}")
