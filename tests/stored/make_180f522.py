"""Writes 180f522.tar.xz into the current folder. It runs only with the crowdkit of that commit.

Large tensors repeat a short random pattern, and training leaves the backbone alone, so the archive is small.
"""

import json
import os
import shutil
import signal
import sys
import tarfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from crowdkit.data.toy_crowd import draw_scene
from crowdkit.data.toy_people import draw_person
from crowdkit.tasks.base import Task
from crowdkit.training.assembly import build_data, build_task
from crowdkit.training.command import run_command
from crowdkit.training.config import compose_config
from PIL import Image

import crowdkit
from crowdkit.train import train

SHARED = "backbone.pretrained=false trainer.precision=float32 strategy=cpu trainer.validations=2"
CROWD = (
    "data=toy_crowd data.reader={train:6,test:2,width:96,height:64,most_people:20} backbone=test_resnet "
    "data.batch_size=2 data.crop_size=64 data.resize.min_short_side=null model.network.width=8"
)
OBJECTS = (
    "data=toy_objects data.reader={train:4,val:1,test:1,side:96,classes:60} data.batch_size=2 "
    "data.resize.max_short_side=96 model.network.width=16"
)
PEOPLE = (
    "data=toy_people data.reader.identities=12 data.reader.images_each=6 backbone=test_resnet "
    "data.batch_size=8"
)
NARROW = "model.network.width=8"
MODELS = {
    "p2pnet": f"model=p2pnet {CROWD} model.threshold=0.02",
    "crowd": f"model=crowd {CROWD}",
    "uot": f"model=uot loss=generalized_counted {CROWD}",
    "laonet": f"model=laonet {OBJECTS} backbone=test_resnet",
    "objects": f"model=objects {OBJECTS} backbone=test_vit",
    "reid_baseline": f"model=reid_baseline {PEOPLE}",
    "pcb": f"model=pcb {PEOPLE} {NARROW}",
    "pcb_rpp": f"model=pcb_rpp {PEOPLE} {NARROW} model.stages=[0.25,0.5] loss=identity_triplet_centre",
    "mgn": f"model=mgn {PEOPLE} {NARROW}",
    "reid_hybrid": f"model=reid_hybrid {PEOPLE} {NARROW}",
}
STOPPED = ("crowd", "uot", "laonet", "pcb_rpp")
BOX = [(20, 20, 50, 50)]
PATTERN = 97


def short_run(model):
    frozen = f"init=weights/{model}.safetensors optim.freeze_stride=32 trainer.max_steps=6"
    return f"{MODELS[model]} {SHARED} {frozen}".split()


def command(*arguments):
    with patch.object(sys, "argv", ["train", *arguments]), suppress(SystemExit):
        run_command("train", train)


def stopping_at(step, seed=0):
    training_step = Task.training_step

    def stop(task, batch):
        if (task.global_step, task.seed) == (step, seed):
            signal.raise_signal(signal.SIGTERM)
        return training_step(task, batch)

    return patch.object(Task, "training_step", stop)


def write_weights(model):
    cfg = compose_config("train", f"{MODELS[model]} {SHARED}".split())
    task = build_task(cfg, build_data(cfg), resuming=False)
    training = {"data": cfg.data.name, "splits": {}, "seed": 0, "selected_on": "last", "step": 0}
    weights = task.weights(training)
    for name, tensor in weights.tensors.items():
        if name.endswith("weight") and not tensor.any():  # the zero that silences a new residual block
            tensor.fill_(0.5)
        elif name.endswith("refined"):
            tensor.fill_(model != "pcb")
        elif tensor.numel() > PATTERN:
            tensor.copy_(torch.tensor(np.resize(tensor.flatten()[:PATTERN].numpy(), tensor.shape)))
    weights.save(Path(f"weights/{model}.safetensors"))


def answer(weights):
    predictor = crowdkit.load(weights, device="cpu", precision="float32")
    if hasattr(predictor, "embed"):
        return {"vector": predictor(["crops/0_0.png"])[0, :32].tolist()}
    found = predictor("scene.png", BOX) if hasattr(predictor, "mark") else predictor("scene.png")
    return {"count": found.count, "points": found.points.tolist(), "scores": found.scores.tolist()}


def main():
    for folder in ("stored/weights", "stored/crops"):
        Path(folder).mkdir(parents=True)
    os.chdir("stored")
    Image.fromarray(draw_scene(np.random.default_rng(0), 96, 80, 20)[0]).save("scene.png")
    for identity, camera in np.ndindex(3, 2):
        pixels = draw_person(identity, camera, np.random.default_rng(camera))
        Image.fromarray(pixels).save(f"crops/{identity}_{camera}.png")

    expected = {"weights": {}, "resumed": {}}
    for model in MODELS:
        write_weights(model)
        expected["weights"][model] = answer(f"weights/{model}.safetensors")
    for model in STOPPED:
        with stopping_at(3):
            command(*short_run(model), f"out=stopped/{model}")
        command(*short_run(model), f"out=../whole/{model}")
        state = torch.load(f"../whole/{model}/last.ckpt")["state_dict"]
        expected["resumed"][model] = {
            "metrics": json.loads(Path(f"../whole/{model}/metrics.json").read_text()),
            "norms": {name: t.double().norm().item() for name, t in state.items() if "backbone" not in name},
        }
    expected["sweep"] = ["-m", *short_run("p2pnet"), "seed=0,1,2", "out=sweep"]
    with stopping_at(3, seed=2):
        command(*expected["sweep"])
    for picture in Path("sweep").rglob("*.jpg"):
        picture.unlink()

    shutil.copytree("crops", "/tmp/crops", dirs_exist_ok=True)  # a gallery holds absolute paths
    shutil.copy("weights/reid_baseline.safetensors", "/tmp/reid.safetensors")
    gallery = crowdkit.Gallery.new("/tmp/reid.safetensors")
    gallery.add("/tmp/crops")
    gallery.save("people.gallery")
    expected["gallery"] = {match.path.name: match.similarity for match in gallery.search("crops/0_0.png")}

    Path("expected.json").write_text(json.dumps(expected))
    with tarfile.open("../180f522.tar.xz", "w:xz") as archive:
        archive.add(".")


if __name__ == "__main__":
    main()
