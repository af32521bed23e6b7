import csv
import json
import shutil
import sys
from pathlib import Path

import pytest

from crowdkit.cli import main
from crowdkit.engine.command import run_command
from crowdkit.train import train
from tests.miniatures import TINY, run_evaluation, run_training, write_shanghaitech_labels

pytestmark = pytest.mark.slow

OWN_CODE = """
import crowdkit
from crowdkit.crowd import DensityTask
from crowdkit.fit import Score
from crowdkit.losses import PoissonLoss

WEIGHT = 1


class Loss(PoissonLoss):
    def terms(self, *arguments):
        return {name: WEIGHT * term for name, term in super().terms(*arguments).items()}


@crowdkit.register("worst")
class Task(DensityTask):
    scores = (*DensityTask.scores, Score("worst", "worst error", "min", headline=True))

    def __init__(self, network, loss=None, optimizer=None, cell_offset=None):
        super().__init__(network, loss=loss, optimizer=optimizer, cell_offset=cell_offset)
        self.save_hyperparameters()

    def score(self, evaluation):
        pairs = zip(evaluation.predictions, evaluation.records)
        return super().score(evaluation) | {"worst": max(abs(p.count - len(r.heads)) for p, r in pairs)}
"""


@pytest.fixture
def sweep(tmp_path, tiny, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    Path("mine.py").write_text(OWN_CODE)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["train", "-m", "model=uot", *tiny, "out=sweep", *arguments])
        run_command("train", train)
        return sorted(path.parent for path in Path("sweep").glob("*/metrics.json"))

    return run


def report_rows():
    assert main(["report", "sweep"]) == 0
    with Path("sweep/report.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_job_is_done_again_when_the_users_code_changes(sweep):
    own = ["loss=poisson", "loss._target_=mine.Loss"]
    assert len(sweep(*own)) == 1
    Path("mine.py").write_text(f"# Only a comment.\n{OWN_CODE}")
    assert len(sweep(*own)) == 1
    Path("mine.py").write_text(OWN_CODE.replace("WEIGHT = 1", "WEIGHT = 2"))
    assert len(sweep(*own)) == 2
    assert len({row["code.mine"] for row in report_rows()}) == 2


def test_changed_data_is_noticed_and_redo_keeps_the_earlier_job(sweep, capsys):
    (job,) = sweep()
    write_shanghaitech_labels(Path("ShanghaiTech/part_A/test_data/ground-truth/GT_IMG_1.mat"), [[1, 1]])
    with pytest.raises(SystemExit):
        sweep()
    assert "redo=true" in capsys.readouterr().err
    assert sweep("redo=true") == sweep() == [job]
    (earlier,) = Path("sweep/replaced").glob("*/metrics.json")
    (row,) = report_rows()
    assert float(row["test/mae"]) != json.loads(earlier.read_text())["test/mae"]


def test_a_task_of_ones_own_has_its_row_and_its_scores(sweep, tiny):
    jobs = sweep("model._target_=null,mine.Task")
    rows = {row["task"]: row for row in report_rows()}
    assert [rows[task]["seeds"] for task in ("default", "Task")] == ["1", "1"]
    (own,) = [job for job in jobs if "mine" in job.name]
    with (own / "test/counts.csv").open(encoding="utf-8-sig") as file:
        worst = max(abs(float(row["error"])) for row in csv.DictReader(file))
    assert float(rows["Task"]["test/worst"]) == pytest.approx(worst)
    assert run_evaluation(f"weights='{own}'", tiny[-2], "out=again")["test/worst"] == pytest.approx(worst)
    assert run_training(f"resume='{own}'", "trainer.max_steps=5")["test/worst"] > 0


def test_jobs_differ_by_their_root_and_by_their_starting_weights(sweep):
    shutil.copytree("ShanghaiTech", "old/ShanghaiTech")
    first, _ = sweep("data.root=old/ShanghaiTech,ShanghaiTech", "trainer.max_steps=1")
    starting = ["init=start.safetensors", "trainer.max_steps=1"]
    shutil.copy(first / "weights.safetensors", "start.safetensors")
    assert len(sweep(*starting)) == 3
    run_training("model=uot", *TINY, "data.root=ShanghaiTech", "seed=1", "out=other")
    shutil.copy("other/weights.safetensors", "start.safetensors")
    assert len(sweep(*starting)) == 4


@pytest.mark.filterwarnings("ignore")
def test_optuna_finds_the_job_with_the_best_score(sweep, capsys):
    search = [
        "hydra/sweeper=optuna",
        "hydra.sweeper.n_trials=2",
        "hydra.sweeper.n_jobs=1",
        "optim.lr=interval(1e-4,1e-2)",
    ]
    scores = [json.loads((job / "metrics.json").read_text())["val/mae"] for job in sweep(*search)]
    assert f"best_value: {min(scores)}" in Path("sweep/optimization_results.yaml").read_text()
    with pytest.raises(SystemExit):
        sweep(*search, "hydra.sweeper.direction=maximize")
    assert "direction=minimize" in capsys.readouterr().err
