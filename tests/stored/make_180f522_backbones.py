"""Writes 180f522_backbones.tar.xz, with backbones that are now built otherwise. See `make_180f522.py`."""

import json
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import torch
from crowdkit.data.toy_people import draw_person
from make_180f522 import (
    CROWD,
    MODELS,
    NARROW,
    PEOPLE,
    answer,
    command,
    short_run,
    stopping_at,
    write_weights,
)
from PIL import Image

import crowdkit

CONVNEXT = PEOPLE.replace("test_resnet", "test_convnext")
OTHERS = {
    "pcb": f"model=pcb {CONVNEXT} {NARROW}",
    "mgn": f"model=mgn {CONVNEXT} {NARROW}",
    "uot": f"model=uot {CROWD.replace('test_resnet', 'inception_v3')}",
}


def main():
    MODELS.update(OTHERS)
    for folder in ("stored/weights", "stored/crops"):
        Path(folder).mkdir(parents=True)
    os.chdir("stored")
    for identity in range(3):
        Image.fromarray(draw_person(identity, 0, np.random.default_rng(0))).save(f"crops/{identity}_0.png")
    Image.open("crops/0_0.png").resize((128, 96)).save("scene.png")

    expected = {}
    for model in OTHERS:
        write_weights(model)
        expected[model] = answer(f"weights/{model}.safetensors")

    expected["run"] = short_run("pcb")
    with stopping_at(3):
        command(*short_run("pcb"), "out=stopped")
    command(*short_run("pcb"), "out=../whole")
    state = torch.load("../whole/last.ckpt")["state_dict"]
    expected["variances"] = state["network.reductions.0.1.running_var"].tolist()

    shutil.copytree("crops", "/tmp/people", dirs_exist_ok=True)  # a gallery holds absolute paths
    shutil.copy("weights/pcb.safetensors", "/tmp/pcb.safetensors")
    gallery = crowdkit.Gallery.new("/tmp/pcb.safetensors")
    gallery.add("/tmp/people")
    gallery.save("people.gallery")

    Path("expected.json").write_text(json.dumps(expected))
    with tarfile.open("../180f522_backbones.tar.xz", "w:xz") as archive:
        archive.add(".")


if __name__ == "__main__":
    main()
