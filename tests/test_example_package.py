"""The example of docs/extending.md, installed beside crowdkit's wheel and run away from the checkout."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.miniatures import write_scene

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/tiny_counter"
FILES = [file for pattern in ("*.py", "*.yaml", "*.toml") for file in EXAMPLE.rglob(pattern)]


def test_it_is_short_and_the_manual_shows_all_of_it():
    assert sum(len(file.read_text().splitlines()) for file in FILES) < 100
    blocks = re.findall(
        r"^```\w+ .*?\n(.*?)^```", (ROOT / "docs/extending.md").read_text(), re.MULTILINE | re.DOTALL
    )
    assert [file.name for file in FILES if file.read_text() not in ("", *blocks)] == []


@pytest.mark.slow
def test_from_training_through_report_count_and_export(tmp_path):
    site = tmp_path / "site"
    for project in (ROOT, EXAMPLE):
        (wheel,) = WheelBuilder(str(project)).build(directory=str(tmp_path), versions=["standard"])
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
    for number in range(6):
        np.save(tmp_path / f"{number}.npy", write_scene(tmp_path / f"{number}.jpg", number))

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def crowdkit(line):
        return python("-c", "import sys, crowdkit.cli; sys.exit(crowdkit.cli.main())", *line.split())

    assert python("-c", "import crowdkit; print(crowdkit.__file__)").startswith(str(site))
    small = "backbone=test_resnet backbone.pretrained=false trainer.max_steps=2 trainer.validations=1"
    crowdkit(f"train -m model=tiny data=my_folder data.root=. callbacks=head_norm {small} seed=0,1 out=sweep")
    (run,) = tmp_path.glob("sweep/seed=0*")
    metrics = json.loads((run.rename(tmp_path / "run") / "metrics.json").read_text())
    assert metrics["val/head_norm"] > 0
    assert re.search(r"my_folder.*\| 2 +\|", crowdkit("report sweep run"), re.DOTALL)

    _, row = (tmp_path / "run/val/counts.csv").read_text().splitlines()
    photo, predicted = row.split(",")[:2]
    counted = json.loads(crowdkit(f"count {photo} --weights run --json"))
    assert counted["count"] == pytest.approx(float(predicted), rel=0.02)
    assert "Wrote tiny.onnx" in crowdkit("export run --out tiny.onnx")
