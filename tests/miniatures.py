"""Tiny datasets in the benchmarks' own layouts, and tiny runs on them."""

import json
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from PIL import Image
from scipy.io import savemat

from crowdkit.datasets.synthetic.toy_crowd import draw_scene
from crowdkit.engine.config import compose_config
from crowdkit.engine.jobs import evaluation_job, training_job
from crowdkit.engine.resolving import training_config

TINY = [
    "backbone=test_resnet",
    "backbone.pretrained=false",
    "model.network.width=8",
    "data.batch_size=2",
    "data.crop_size=64",
    "trainer.max_steps=4",
    "trainer.validations=2",
]
TINY_PEOPLE = [
    "data=toy_people",
    "data.reader.identities=20",
    "data.reader.images_each=6",
    "backbone=test_resnet",
    "backbone.pretrained=false",
    "data.batch_size=8",
    "trainer.max_steps=4",
    "trainer.validations=1",
]
TINY_OBJECTS = [
    "backbone=test_vit",
    "backbone.pretrained=false",
    "model.network.width=32",
    "data.batch_size=3",
    "trainer.max_steps=3",
    "trainer.validations=1",
]
TOY_OBJECTS = ["data=toy_objects", "data.reader={train: 6, val: 2, test: 2, side: 128, classes: 60}"]


def config_of(*overrides):
    return training_config(compose_config("train", overrides), overrides)


def batches_of_rank(data, rank, world_size):
    trainer = SimpleNamespace(global_rank=rank, world_size=world_size, accumulate_grad_batches=1)
    with patch.object(data, "trainer", trainer):
        return data.training_batches()


def run_training(*overrides):
    return training_job(compose_config("train", overrides), overrides)


def run_evaluation(*overrides):
    return evaluation_job(compose_config("evaluate", overrides), overrides)


def start_command(module, *arguments, **options):
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def write_scene(path, seed, size=(96, 80), most_people=20):
    image, points = draw_scene(np.random.default_rng(seed), *size, most_people)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)
    return points


def write_shanghaitech_labels(path, points):
    info = np.empty((1, 1), dtype=object)
    info[0, 0] = {"location": np.asarray(points, dtype=float), "number": len(points)}
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, {"image_info": info})


def write_shanghaitech(root, part="part_A", labels="ground-truth", train=8, test=3):
    written = {}
    for offset, (split, count) in enumerate({"train": train, "test": test}.items()):
        folder = root / part / f"{split}_data"
        for n in range(1, count + 1):
            written[split, n] = write_scene(folder / f"images/IMG_{n}.jpg", 100 * offset + n)
            write_shanghaitech_labels(folder / labels / f"GT_IMG_{n}.mat", written[split, n])
    return written


def write_ucf(folder, names, seed=0, size=(96, 80)):
    for n, name in enumerate(names):
        savemat(
            folder / f"{name}_ann.mat", {"annPoints": write_scene(folder / f"{name}.jpg", seed + n, size)}
        )


def write_nwpu(root, labels="mats"):
    splits = {"train": ["0001", "0002", "3169"], "val": ["3098", "3110"], "test": ["3610", "3611"]}
    (root / labels).mkdir(parents=True)
    for part, (split, ids) in enumerate(splits.items(), 1):
        (root / f"{split}.txt").write_text(
            "".join(f"{i}\n" if split == "test" else f"{i} 1 0\n" for i in ids)
        )
        for i in ids:
            points = write_scene(root / f"images_part{part}/{i}.jpg", int(i), most_people=20 * (i != "3110"))
            if split != "test" and labels == "mats":
                savemat(root / f"mats/{i}.mat", {"annPoints": points if len(points) else []})
            elif split != "test":
                (root / f"jsons/{i}.json").write_text(json.dumps({"points": points.tolist()}))
    return splits
