import csv
import json

import pytest
import yaml

from crowdkit.cli import main


def write_run(folder, *, lr, seed, val, test, init=None, kind="crowd", **sections):
    folder.mkdir(parents=True)
    config = {
        "seed": seed,
        "out": str(folder),
        "init": init,
        "optim": {"lr": lr, "decay": "cosine"},
        "trainer": {},
    }
    config |= {"model": {"name": "p2pnet"}, "data": {"name": "sha", "kind": kind}} | sections
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    (folder / "curves.csv").write_text(f"step,name,value\n5,train/total,1\n5,val/mae,200\n10,val/mae,{val}\n")
    metrics = {
        "val/mae": val,
        "test/mae": test,
        "selected_on": "val",
        "data/subset": False,
        "train/seconds": 90,
    }
    (folder / "metrics.json").write_text(json.dumps({k: v for k, v in metrics.items() if v is not None}))


def test_ranked_by_validation_with_spread_over_seeds(tmp_path, capsys):
    for n, (lr, val, test) in enumerate(
        [(0.1, 90.0, 10.0), (0.1, 94.0, 12.0), (0.2, 70.0, 50.0), (0.2, 76.0, 50.0)]
    ):
        write_run(tmp_path / f"sweep/{n}", lr=lr, seed=n % 2, val=val, test=test)
    write_run(tmp_path / "sweep/dead", lr=0.3, seed=0, val=1, test=1)
    (tmp_path / "sweep/dead/metrics.json").unlink()
    write_run(tmp_path / "sweep/trial", lr=0.2, seed=0, val=70.0, test=None)
    assert main(["report", str(tmp_path / "sweep"), str(tmp_path / "sweep/0")]) == 0

    output = capsys.readouterr()
    table = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in output.out.splitlines() if "|" in line
    ]
    assert table[0] == ["#", "optim.lr", "seeds", "val MAE", "test MAE", "minutes"]
    assert table[2] == ["1", "0.2", "2", "73.0 ± 4.2", "50.0 ± 0.0", "1.5"]
    assert "p2pnet 52.74 / 85.06" in output.out
    assert "dead" in output.err
    assert "trial" in output.err
    with (tmp_path / "sweep/report.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["val/mae_std"]) for row in csv.DictReader(file)] == pytest.approx([18**0.5, 8**0.5])


def test_settings_stay_text(tmp_path):
    write_run(tmp_path / "a", lr=1, seed=0, val=1.0, test=1.0, init="=1|<script>$\\x$")
    write_run(tmp_path / "b", lr=1, seed=0, val=2.0, test=1.0)
    assert main(["report", str(tmp_path)]) == 0
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page
    assert 'src="data:image/png' in page
    assert r"=1\|\<script\>" in (tmp_path / "report.md").read_text()
    assert "'=1|" in (tmp_path / "report.csv").read_text()


def test_each_kind_of_data_has_its_table(tmp_path, capsys):
    write_run(tmp_path / "a", lr=1, seed=0, val=1.0, test=1.0)
    write_run(tmp_path / "b", lr=1, seed=0, val=2.0, test=1.0, kind="objects")
    assert main(["report", str(tmp_path)]) == 0
    assert capsys.readouterr().out.count("val MAE") == 2
    assert sorted(path.name for path in tmp_path.glob("*.png")) == ["report_1.png", "report_2.png"]


def report_rows(folder):
    assert main(["report", str(folder)]) == 0
    with (folder / "report.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_only_settings_that_follow_from_the_loss_are_hidden(tmp_path, capsys):
    losses = [{"tau": 1}, {"tau": 1, "decay": 0.9}, {"_target_": "losses.DMCountLoss", "iterations": 5}]
    for n, loss in enumerate(losses):
        loss = {"_target_": "losses.GeneralizedLoss"} | loss
        write_run(tmp_path / str(n), lr=1, seed=0, val=n, test=None, model={"name": "uot"}, loss=loss)
    rows = report_rows(tmp_path)
    assert [(row["loss"], row["loss.decay"]) for row in rows] == [
        ("GeneralizedLoss", ""),
        ("GeneralizedLoss", "0.9"),
        ("DMCountLoss", ""),
    ]
    assert not {"loss.tau", "loss.iterations"} & rows[0].keys()
    assert "DMCountLoss 59.7 / 95.7; GeneralizedLoss 61.3 / 95.4" in capsys.readouterr().out


def test_a_row_without_validation_has_no_place(tmp_path):
    write_run(tmp_path / "a", lr=1, seed=0, val=None, test=1.0)
    write_run(tmp_path / "b", lr=2, seed=0, val=5.0, test=9.0)
    (tmp_path / "config.yaml").write_text("another: program")
    assert [(row["place"], row["optim.lr"]) for row in report_rows(tmp_path)] == [("1", "2"), ("", "1")]


def test_own_datasets_are_not_ranked_against_each_other(tmp_path):
    for root in ("shop", "stadium"):
        data = {"name": "points", "kind": "crowd", "root": root}
        write_run(tmp_path / root, lr=1, seed=0, val=len(root), test=None, data=data)
    rows = report_rows(tmp_path)
    assert [(row["data"], row["place"]) for row in rows] == [
        ("points in shop", "1"),
        ("points in stadium", "1"),
    ]


def test_no_run_is_a_message(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 2
    assert "no finished training run" in capsys.readouterr().err
