import csv

import numpy as np
import pytest
from lightning import Trainer
from PIL import Image

from crowdkit.core.weights import Weights
from crowdkit.crowd import CrowdData, DensityTask
from crowdkit.datasets.synthetic.toy_people import draw_person
from crowdkit.errors import InputError
from crowdkit.io.point_files import write_points
from tests.miniatures import TINY, TINY_PEOPLE, run_evaluation, run_training, write_scene, write_ucf

pytestmark = pytest.mark.slow


def test_a_worse_model_is_never_handed_back(tmp_path, tiny, caplog):
    first = run_training("model=uot", *tiny, f"out={tmp_path}/a")
    ruinous = ["optim.lr=0.5", "optim.warmup=0", "data.resize.factor=2.0"]
    second = run_training("model=uot", *tiny, f"init={tmp_path}/a", *ruinous, f"out={tmp_path}/b")
    assert second["start/val/mae"] == second["val/mae"] == first["val/mae"]
    assert (second["step"], second["resize"]) == (0, "native size")
    assert "before" in caplog.text
    assert (tmp_path / "b/curves.csv").read_text().splitlines()[1].startswith("0,val/mae,")


def test_a_better_model_is_kept(tmp_path, tiny):
    run_training("model=uot", "loss=poisson", *tiny, "optim.lr=0.0", f"out={tmp_path}/a")
    longer = ["optim.lr=3e-3", "trainer.max_steps=20"]
    metrics = run_training(
        "model=uot", "loss=poisson", *tiny, f"init={tmp_path}/a", *longer, f"out={tmp_path}/b"
    )
    assert metrics["val/mae"] < metrics["start/val/mae"]


def test_a_second_fine_tuning_remembers_the_images_of_the_first(tmp_path):
    def labelled(*folders):
        names = [f"{folder}/{number}.jpg" for folder in folders for number in range(4)]
        points = {name: write_scene(tmp_path / name, ord(name[0]) * 10 + int(name[2])) for name in names}
        write_points(tmp_path / "own.csv", {name: (heads, None) for name, heads in points.items()})
        return ["data=points", f"data.root={tmp_path}/own.csv"]

    run_training(*TINY, *labelled("a"), f"out={tmp_path}/.first")
    run_training(
        *TINY, *labelled("b"), f"init={tmp_path}/.first", "select_on=last", f"out={tmp_path}/.second"
    )
    assert len(Weights.open(tmp_path / ".second").training["images"]) == 8
    run_evaluation(f"weights={tmp_path}/.second", *labelled("a", "b", "c"), f"out={tmp_path}/.scores")
    with (tmp_path / ".scores/test/counts.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 4

    before = Weights.open(tmp_path / ".second").training["images"]
    run_training(*TINY, *labelled("a", "b", "c"), f"init={tmp_path}/.second", f"out={tmp_path}/.third")
    after = Weights.open(tmp_path / ".third").training["images"]
    assert "val" in after.values()
    assert all(after[image] == "train" for image, split in before.items() if split == "train")


def test_the_test_split_does_not_tune_the_threshold(tmp_path, tiny):
    assert run_training(*tiny, "select_on=test", f"out={tmp_path}/r")["threshold"] == 0.5


def test_a_score_on_another_dataset_names_the_training_data(tmp_path, tiny):
    toy = ["data=toy_crowd", "data.reader.train=4", "data.reader.test=1"]
    run_training(*tiny, f"out={tmp_path}/a")
    assert run_evaluation(f"weights={tmp_path}/a", *toy, f"out={tmp_path}/e")["trained_on"] == "sha"
    tuned = run_training(*TINY, *toy, f"init={tmp_path}/a", f"out={tmp_path}/b")
    assert tuned["trained_on"] == "toy_crowd after sha"


def own_photos(folder, count):
    points = {f"{n}.jpg": write_scene(folder / f"{n}.jpg", n) for n in range(count)}
    write_points(folder / "own.csv", {name: (heads, None) for name, heads in points.items()})
    return ["data=points", f"data.root={folder}/own.csv"]


def test_validation_images_stay_and_python_scores_the_images_that_evaluate_does(tmp_path):
    own = [*own_photos(tmp_path, 8), "data.val_fraction=0.5"]
    run_training("model=uot", *TINY, *own, f"out={tmp_path}/.a")
    ruinous = ["optim.lr=0.5", "optim.warmup=0"]
    again = run_training("model=uot", *TINY, *own, *ruinous, f"init={tmp_path}/.a", f"out={tmp_path}/.b")
    assert (again["val/images"], again["step"]) == (4, 0)
    assert (
        Weights.open(tmp_path / ".b").training["images"] == Weights.open(tmp_path / ".a").training["images"]
    )

    evaluated = run_evaluation(f"weights={tmp_path}/.a", *own_photos(tmp_path, 11), f"out={tmp_path}/.e")
    trainer = Trainer(accelerator="cpu", logger=False)
    task, data = DensityTask.from_weights(tmp_path / ".a"), CrowdData("points", root=tmp_path / "own.csv")
    assert trainer.test(task, data)[0]["test/mae"] == pytest.approx(evaluated["test/mae"], rel=1e-4)
    assert {record.path.stem for record in task.evaluation.records} == {"8", "9", "10"}


def test_kept_starting_weights_claim_no_training_on_the_new_images(tmp_path, tiny):
    run_training("model=uot", *tiny, f"out={tmp_path}/a")
    own, ruinous = own_photos(tmp_path / "own", 5), ["optim.lr=0.5", "optim.warmup=0"]
    metrics = run_training("model=uot", *TINY, *own, *ruinous, f"init={tmp_path}/a", f"out={tmp_path}/b")
    assert (metrics["trained_on"], list(Weights.open(tmp_path / "b").training["images"].values())) == (
        "sha",
        ["val"],
    )


def test_people_who_were_trained_on_are_not_scored(tmp_path):
    for person, number in np.ndindex(6, 4):
        (tmp_path / f"crops/{person}").mkdir(parents=True, exist_ok=True)
        pixels = draw_person(person, number % 3, np.random.default_rng([person, number]))
        Image.fromarray(pixels).save(tmp_path / f"crops/{person}/{number}.png")
    own = ["data=identities", f"data.root={tmp_path}/crops"]
    everyone = ["data.val_fraction=0", "data.test_fraction=0", "select_on=last"]
    run_training("model=reid_baseline", *TINY_PEOPLE[3:], *own, *everyone, f"out={tmp_path}/r")
    with pytest.raises(InputError, match="trained on all"):
        run_evaluation(f"weights={tmp_path}/r", *own, "data.test_fraction=0.5", f"out={tmp_path}/e")


def test_one_folds_weights_cannot_start_another_fold(tmp_path):
    write_ucf(tmp_path / "ucf", range(1, 8))
    folds = ["data=ucf50", *TINY, f"data.root={tmp_path}/ucf"]
    run_training(*folds, "data.fold=0", f"out={tmp_path}/a")
    with pytest.raises(InputError, match="trained on the test images of fold 1"):
        run_training(*folds, "data.fold=1", f"init={tmp_path}/a", f"out={tmp_path}/b")
