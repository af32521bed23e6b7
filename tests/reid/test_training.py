import pytest
import torch
from lightning import Callback, Trainer

from crowdkit.core.weights import Weights
from crowdkit.engine.build import build_data, build_task
from crowdkit.errors import InputError
from tests.miniatures import TINY_PEOPLE, config_of, run_evaluation, run_training

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("model", ["reid_baseline", "pcb", "pcb_rpp", "mgn", "reid_hybrid"])
def test_every_model_trains_saves_and_evaluates(tmp_path, model):
    metrics = run_training(
        f"model={model}", *TINY_PEOPLE, "trainer.precision=bfloat16", f"out={tmp_path}/run"
    )
    again = run_evaluation(f"weights={tmp_path}/run", *TINY_PEOPLE[:3], f"out={tmp_path}/again")
    assert {key: metrics[key] for key in again} == again
    assert {
        "test/rank1",
        "test/map",
        "test/map_trapezoid",
        "test/minp",
        "test/reranked_map",
        "threshold",
    } <= set(again)
    assert (tmp_path / "again/test/parts.jpg").exists() == (model in ("pcb", "pcb_rpp", "reid_hybrid"))


def test_the_baseline_learns(tmp_path):
    settings = [
        "model=reid_baseline",
        *TINY_PEOPLE,
        "data.reader.identities=80",
        "data.batch_size=32",
        "data.height=48",
    ]
    before = run_training(*settings, "optim.lr=0.0", f"out={tmp_path}/before")
    after = run_training(
        *settings, "optim=adamw_light", "optim.lr=4e-3", "trainer.max_steps=120", f"out={tmp_path}/after"
    )
    assert after["test/map"] > max(0.7, before["test/map"] + 0.3)


def test_each_stage_of_refinement_changes_only_its_own_layers():
    class Changes(Callback):
        def __init__(self):
            self.by_step = []

        def on_train_batch_start(self, trainer, task, *_):
            self.before = {name: tensor.clone() for name, tensor in task.network.state_dict().items()}

        def on_train_batch_end(self, trainer, task, *_):
            now = task.network.state_dict()
            changed = [
                name for name in now if not now[name].equal(self.before[name]) and "refined" not in name
            ]
            self.by_step.append({name.partition(".")[0] for name in changed})

    cfg = config_of("model=pcb_rpp", *TINY_PEOPLE, "model.stages=[0.25,0.75]")
    data, changes = build_data(cfg), Changes()
    trainer = Trainer(
        accelerator="cpu",
        max_steps=4,
        limit_val_batches=0,
        callbacks=[changes],
        logger=False,
        enable_checkpointing=False,
    )
    trainer.fit(build_task(cfg, data), data)
    rest = {"backbone", "reductions", "classifiers"}
    assert changes.by_step == [rest, {"pooling"}, {"pooling"}, rest | {"pooling"}]


def test_weights_from_before_the_refinement_are_never_kept(tmp_path, monkeypatch):
    worsening = ({"map": 1 / n, "rank1": 0} for n in range(1, 9))
    monkeypatch.setattr("crowdkit.reid.task.ReidTask.score", lambda *_: next(worsening))
    staged = ["model.stages=[0.5,0.5]", "trainer.validations=4", "test=false"]
    assert run_training("model=pcb_rpp", *TINY_PEOPLE, *staged, f"out={tmp_path}")["step"] == 3


def test_fine_tuning_on_other_people_keeps_all_but_the_classifier(tmp_path, tiny):
    run_training("model=reid_baseline", *TINY_PEOPLE, f"out={tmp_path}/a")
    other = [
        "data.reader.identities=30",
        "optim.lr=0.0",
        "seed=1",
        "select_on=last",
        f"init={tmp_path}/a",
        f"out={tmp_path}/b",
    ]
    run_training("model=reid_baseline", *TINY_PEOPLE, *other)
    first, second = (Weights.open(tmp_path / name) for name in "ab")
    assert second.network["identities"] > first.network["identities"]
    assert torch.equal(first.tensors["head.neck.weight"], second.tensors["head.neck.weight"])
    choices = [[], ["descriptor=f_t", "distance=euclidean"]]
    usual, other = (
        run_evaluation(f"weights={tmp_path}/a", *TINY_PEOPLE[:3], *c, f"out={tmp_path}/e{len(c)}")
        for c in choices
    )
    assert (usual["distance"], other["distance"]) == ("cosine", "euclidean")
    assert usual["test/map"] != other["test/map"]
    with pytest.raises(InputError, match="data=market1501"):
        run_evaluation(f"weights={tmp_path}/a", tiny[-2], f"out={tmp_path}/c")
