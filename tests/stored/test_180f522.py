"""Files that release 180f522 stored, with the answers that it gave. `make_180f522.py` wrote them."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree

import crowdkit
from crowdkit.cli import main
from tests.miniatures import run_training, start_command

COUNTERS = ["p2pnet", "crowd", "uot", "laonet", "objects"]
EMBEDDERS = ["reid_baseline", "pcb", "pcb_rpp", "mgn", "reid_hybrid"]


@pytest.fixture
def expected(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("180f522.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_text())


@pytest.mark.parametrize("model", COUNTERS)
def test_a_counter_gives_the_same_answer(expected, model):
    counter = crowdkit.load(f"weights/{model}.safetensors", device="cpu", precision="float32")
    boxes = [[(20, 20, 50, 50)]] if model in ("laonet", "objects") else []
    found, stored = counter("scene.png", *boxes), expected["weights"][model]
    assert found.count == pytest.approx(stored["count"], rel=1e-4)
    assert found.scores == pytest.approx(stored["scores"], rel=1e-3)
    assert np.median(KDTree(stored["points"]).query(found.points)[0]) < 0.01  # near ties fall either way


@pytest.mark.parametrize("model", EMBEDDERS)
def test_an_embedder_gives_the_same_vector(expected, model):
    embedder = crowdkit.load(f"weights/{model}.safetensors", device="cpu", precision="float32")
    vector = embedder(["crops/0_0.png"])[0, :32]
    assert vector == pytest.approx(expected["weights"][model]["vector"], abs=1e-4)


def test_a_gallery_finds_the_same_matches(expected):
    matches = crowdkit.Gallery.open("people.gallery").search("crops/0_0.png", include_stale=True)
    assert {m.path.name: m.similarity for m in matches} == pytest.approx(expected["gallery"], abs=0.01)


@pytest.mark.parametrize("model", ["crowd", "uot", "laonet", "pcb_rpp"])
def test_a_stopped_run_ends_as_it_would_have(expected, model):
    metrics, whole = run_training(f"resume=stopped/{model}"), expected["resumed"][model]
    state = torch.load(f"stopped/{model}/last.ckpt")["state_dict"]
    norms = {name: state[name].double().norm().item() for name in whole["norms"]}
    assert norms == pytest.approx(whole["norms"], rel=1e-3, abs=1e-5)
    assert set(whole["metrics"]) <= set(metrics)
    score = "test/map" if model == "pcb_rpp" else "test/mae"
    assert metrics[score] == pytest.approx(whole["metrics"][score], rel=0.05)


@pytest.mark.slow
def test_a_sweep_does_only_what_was_left(expected, capsys):
    jobs = sorted(Path("sweep").glob("seed=*"))
    finished = [(job / "metrics.json").read_bytes() for job in jobs[:2]]
    arguments = [argument.replace("seed=0,1,2", "seed=0,1,2,3") for argument in expected["sweep"]]
    process = start_command("crowdkit.train", *arguments)
    output, _ = process.communicate(timeout=300)
    assert (process.returncode, output.count("already finished")) == (0, 2), output
    assert [(job / "metrics.json").read_bytes() for job in jobs[:2]] == finished
    assert (jobs[2] / "metrics.json").exists()
    assert len(list(Path("sweep").glob("seed=*"))) == 4

    assert main(["report", "sweep"]) == 0
    (row,) = [line for line in capsys.readouterr().out.splitlines() if "±" in line and "|" in line]
    assert [cell.strip() for cell in row.split("|")[1:3]] == ["1", "4"]  # one method, with four seeds
