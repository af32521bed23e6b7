import csv
import json
import re
import shutil
import signal

import numpy as np
import pytest
import torch
from PIL import Image

import crowdkit
from crowdkit.core.weights import Weights
from crowdkit.engine.progress import ScoringProgress
from crowdkit.errors import InputError
from crowdkit.fit.options import options_of_kind
from crowdkit.io.point_files import write_points
from tests.miniatures import (
    TINY,
    run_evaluation,
    run_training,
    write_nwpu,
    write_scene,
    write_shanghaitech_labels,
    write_ucf,
)

pytestmark = pytest.mark.slow


def read_rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_scoring_is_no_success(tmp_path, tiny, monkeypatch, number):
    handler = signal.getsignal(number)
    monkeypatch.setattr(ScoringProgress, "on_test_batch_end", lambda *_: signal.raise_signal(number))
    with pytest.raises(SystemExit) as stop:
        run_training(*tiny, f"out={tmp_path}/run")
    monkeypatch.undo()
    assert (stop.value.code, signal.getsignal(number)) == (128 + number, handler)
    assert "test/mae" in run_training(f"resume={tmp_path}/run")


def test_slow_scoring_shows_a_bar_for_each_split(tmp_path, tiny, monkeypatch, capsys):
    monkeypatch.setattr("crowdkit.engine.progress.QUIET_SCORING_SECONDS", 0)
    metrics = run_training("model=uot", *tiny, f"out={tmp_path}/run")
    finished = re.findall(r"100% .* batch (\d+)/\1,", capsys.readouterr().err)
    assert list(map(int, finished)) == [metrics["val/images"], metrics["test/images"]]


@pytest.mark.parametrize("model", ["p2pnet", "uot", "crowd"])
def test_training_evaluation_and_users_get_the_same_counts(tmp_path, tiny, model):
    run = tmp_path / "run"
    resize = ["data.resize.factor=1.5", "data.resize.min_short_side=null"]
    metrics = run_training(f"model={model}", *tiny, *resize, f"out={run}")
    assert metrics == json.loads((run / "metrics.json").read_text())
    assert (metrics["selected_on"], metrics["resize"]) == ("val", "factor 1.5")

    again = run_evaluation(f"weights={run}/weights.safetensors", tiny[-2], f"out={tmp_path}/again")
    assert {key: metrics[key] for key in again} == again
    native = run_evaluation(f"weights={run}", tiny[-2], "data.resize.factor=1.0", f"out={tmp_path}/native")
    assert native["resize"] == "native size"
    counter = crowdkit.load(run / "weights.safetensors", precision="float32")
    rows = read_rows(tmp_path / "again/test/counts.csv")
    images = tmp_path / "ShanghaiTech/part_A/test_data/images"
    errors = [counter(images / row["image"]).count - int(row["true"]) for row in rows]
    assert metrics["test/mae"] == pytest.approx(np.abs(errors).mean())
    assert {"counts", "worst_1", "typical"} <= {path.stem for path in (tmp_path / "again/test").glob("*.jpg")}


@pytest.mark.parametrize("loss", options_of_kind("loss", "density"))
def test_every_density_loss_trains_in_bfloat16(tmp_path, tiny, loss):
    run_training(
        "model=uot", f"loss={loss}", *tiny, "trainer.precision=bfloat16", "test=false", f"out={tmp_path}/r"
    )
    curves = read_rows(tmp_path / "r/curves.csv")
    assert np.isfinite([float(row["value"]) for row in curves if row["name"] == "train/total"]).sum() == 1


def test_p2pnet_learns(tmp_path):
    metrics = run_training(
        "experiment=demo",
        "backbone=test_resnet",
        "model.network.width=24",
        "optim.lr=4e-3",
        "data.crop_size=64",
        "data.reader.train=40",
        "data.reader.test=10",
        "trainer.max_steps=450",
        "data.val_fraction=0.25",
        f"out={tmp_path}",
    )
    assert metrics["test/mae"] < metrics["test/constant_mae"] / 3
    assert metrics["test/f1_4px"] > 0.7


def test_the_best_validation_is_kept(tmp_path, tiny):
    metrics = run_training(
        "model=uot", *tiny, "trainer.max_steps=7", "trainer.validations=4", f"out={tmp_path}/r"
    )
    curve = {
        int(r["step"]): float(r["value"])
        for r in read_rows(tmp_path / "r/curves.csv")
        if r["name"] == "val/mae"
    }
    assert list(curve) == [2, 4, 6, 7]
    assert metrics["val/mae"] == pytest.approx(min(curve.values()), rel=1e-5)
    assert curve[metrics["step"]] == min(curve.values())


@pytest.mark.parametrize("absent", [False, True])
def test_no_test_figures_unless_scored(tmp_path, tiny, absent):
    if absent:
        shutil.rmtree(tmp_path / "ShanghaiTech/part_A/test_data")
    metrics = run_training(*tiny, f"test={absent}", f"out={tmp_path}/r")
    assert "val/mae" in metrics
    assert not [key for key in metrics if key.startswith("test/")]


def test_choosing_on_the_test_split_is_recorded(tmp_path, tiny):
    metrics = run_training(*tiny, "select_on=test", f"out={tmp_path}/r")
    assert metrics["selected_on"] == "test"
    assert "val/mae" not in metrics


def test_last_weights_need_no_validation(tmp_path, tiny):
    metrics = run_training(*tiny, "select_on=last", "data.val_fraction=0", f"out={tmp_path}/r")
    assert (metrics["step"], metrics["threshold"]) == (4, 0.5)


def test_awkward_images_train(tmp_path, tiny):
    folder = tmp_path / "ShanghaiTech/part_A/train_data"
    Image.open(folder / "images/IMG_1.jpg").convert("L").save(folder / "images/IMG_1.jpg")
    labels = {
        2: np.empty((0, 2)),
        3: write_scene(folder / "images/IMG_3.jpg", 0, (31, 17)),
        4: np.full((999, 2), 40),
    }
    for number, points in labels.items():
        write_shanghaitech_labels(folder / f"ground-truth/GT_IMG_{number}.mat", points)
    metrics = run_training(*tiny, "select_on=last", "data.val_fraction=0", f"out={tmp_path}/r")
    assert np.isfinite(metrics["test/mae"])


@pytest.mark.parametrize("split", ["train", "test"])
def test_corrupt_image_is_named_before_training(tmp_path, tiny, split):
    image = tmp_path / f"ShanghaiTech/part_A/{split}_data/images/IMG_2.jpg"
    image.write_bytes(image.read_bytes()[:-200])
    with pytest.raises(InputError, match=rf"{split}_data/images/IMG_2\.jpg"):
        run_training(*tiny, f"out={tmp_path}/r")
    assert not (tmp_path / "r").exists()


def test_a_run_is_never_overwritten(tmp_path, tiny):
    run_training(*tiny, f"out={tmp_path}/r")
    with pytest.raises(InputError, match="already holds a run"):
        run_training(*tiny, f"out={tmp_path}/r")
    with pytest.raises(InputError, match="already holds a run"):
        run_evaluation(f"weights={tmp_path}/r/weights.safetensors", tiny[-2], f"out={tmp_path}/r")


def test_init_starts_from_the_weights(tmp_path, tiny):
    run_training(*tiny, f"out={tmp_path}/a")
    start = f"init={tmp_path}/a/weights.safetensors"
    run_training(*tiny, start, "seed=1", "optim.lr=0.0", "select_on=last", f"out={tmp_path}/b")
    first, second = (Weights.open(tmp_path / name / "weights.safetensors").tensors for name in "ab")
    assert torch.equal(first["neck.output.weight"], second["neck.output.weight"])
    with pytest.raises(InputError, match="for another network"):
        run_training("model=uot", *tiny, start, f"out={tmp_path}/c")
    with pytest.raises(InputError, match="offset_scale=100"):
        run_training(*tiny, start, "model.network.offset_scale=8", f"out={tmp_path}/c")


def test_own_labels_are_scored_only_where_the_weights_were_not_trained(tmp_path):
    def label(folders):
        names = [f"{folder}/{number}.jpg" for folder in folders for number in range(4)]
        points = [write_scene(tmp_path / name, seed) for seed, name in enumerate(names)]
        write_points(tmp_path / "own.csv", {name: (p, None) for name, p in zip(names, points, strict=True)})
        return names

    own = ["data=points", f"data.root={tmp_path}/own.csv"]
    label("a")
    run_training(*TINY, *own, f"out={tmp_path}/.r")
    added = label("abc")[4:]
    metrics = run_evaluation(f"weights={tmp_path}/.r", *own, "data.search_scales=true", f"out={tmp_path}/.e")
    assert sorted(row["image"] for row in read_rows(tmp_path / ".e/test/counts.csv")) == added
    assert metrics["search_scales"] is True


def test_non_finite_loss_names_the_batch(tmp_path, tiny):
    with pytest.raises(InputError, match=r"not finite .* from .*IMG_\d\.jpg"):
        run_training(*tiny, "optim.lr=1e30", "trainer.validations=1", f"out={tmp_path}/r")


def test_five_folds_pool_to_the_score_of_all_images(tmp_path):
    write_ucf(tmp_path / "ucf", range(1, 8))
    metrics = run_training("data=ucf50", *TINY, f"data.root={tmp_path}/ucf", f"out={tmp_path}/r")
    rows = [row for fold in range(5) for row in read_rows(tmp_path / f"r/fold_{fold}/test/counts.csv")]
    errors = np.array([float(row["error"]) for row in rows])
    assert metrics["test/images"] == len({row["image"] for row in rows}) == 7
    assert metrics["test/mae"] == pytest.approx(np.abs(errors).mean())
    assert metrics["test/rmse"] == pytest.approx(np.sqrt((errors**2).mean()))

    evaluation = [
        "data=ucf50",
        f"data.root={tmp_path}/ucf",
        f"weights={tmp_path}/r/fold_3/weights.safetensors",
    ]
    assert run_evaluation(*evaluation, f"out={tmp_path}/own")["test/mae"] == abs(float(rows[5]["error"]))
    with pytest.raises(InputError, match="trained on the test images of fold 1"):
        run_evaluation(*evaluation, "data.fold=1", f"out={tmp_path}/other")


def test_nwpu_ends_in_submission_files(tmp_path):
    ids = write_nwpu(tmp_path / "nwpu")["test"]
    metrics = run_training("data=nwpu", *TINY, f"data.root={tmp_path}/nwpu", f"out={tmp_path}/r")
    assert not [key for key in metrics if key.startswith("test/")]
    submissions = list((tmp_path / "r/test").glob("*.txt"))
    assert [[line.split()[0] for line in file.read_text().splitlines()] for file in submissions] == [ids, ids]
