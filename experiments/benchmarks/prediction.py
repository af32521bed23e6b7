"""From files to answers through `crowdkit.load`."""

from functools import partial
from itertools import cycle

import numpy as np
import torch
from PIL import Image

import crowdkit
from crowdkit.datasets.synthetic import toy_objects
from crowdkit.io.images import read_image
from experiments.benchmarks.inputs import (
    FEW_OBJECTS,
    generated_people,
    person_crops,
    street_photos,
    untrained_weights,
)
from experiments.benchmarks.measuring import Case, measure
from experiments.benchmarks.plain import make_plain
from experiments.textbook.exemplar_counting import count_without_training
from experiments.textbook.p2pnet import MEAN, STD, PlainP2PNet


def predicting(weights, inputs, plain=False, precision="auto", keep_memory=False):
    """`inputs` holds the arguments of one call after another."""
    if plain:
        make_plain(training=False)
    if keep_memory:
        crowdkit.keep_freed_memory()
    predictor, arguments = crowdkit.load(weights, device="cpu", precision=precision), cycle(inputs)
    return measure(lambda: predictor(*next(arguments)))


def official_p2pnet(photos):
    network, paths = PlainP2PNet(live_only=True).eval(), cycle(photos)

    @torch.inference_mode()
    def count():
        image = torch.from_numpy(np.array(Image.open(next(paths)).convert("RGB"))).permute(2, 0, 1)
        points, logits = network(((image / 255 - MEAN) / STD)[None].contiguous())
        return points[logits.softmax(-1)[..., 1] > 0.5]

    return measure(count)


def without_training(path, boxes):
    make_plain(training=False)
    counter = crowdkit.load("objects", device="cpu")
    return measure(lambda: count_without_training(counter, read_image(path), boxes))


def cases(scratch):
    yield from crowd_cases(scratch)
    yield from object_cases(scratch)
    yield from paper_cases(scratch)


def crowd_cases(scratch):
    for size, precision in [
        ((640, 480), "auto"),
        ((1024, 768), "auto"),
        ((1024, 768), "float32"),
        ((3232, 2432), "auto"),
    ]:
        photos = street_photos(scratch / f"photos{size[0]}", 4, size)
        yield Case(
            "Counting people" + (" in float32" if precision == "float32" else ""),
            "{}x{} px".format(*size),
            partial(predicting, "crowd", list(zip(photos)), precision=precision),
            {"official P2PNet*": partial(official_p2pnet, photos)} if size[0] <= 1024 else {},
        )
    photos = list(zip(street_photos(scratch / "photos1024", 4)))
    timed = partial(predicting, "crowd", photos, keep_memory=True)
    yield Case("Counting people after `keep_freed_memory()`", "1024x768 px", timed)


def object_cases(scratch):
    scene = toy_objects.read_toy_objects(0, 0, 1, 384, 60, "").test[0]
    pixels, box = read_image(scene.path), scene.boxes[:1]
    for rows, columns in [(1, 1), (2, 5)]:
        Image.fromarray(np.tile(pixels, (rows, columns, 1))).save(path := scratch / f"scene{rows}.jpg")
        yield Case(
            "Counting by example",
            f"{384 * columns}x{384 * rows} px",
            partial(predicting, "objects", [(path, box)]),
            {"no training*": partial(without_training, path, box)} if rows == 1 else {},
        )


def paper_cases(scratch):
    photos = list(zip(street_photos(scratch / "photos", 2)))
    crops = [(person_crops(scratch / "crops", 16),)]
    for name, overrides, inputs in [
        ("p2pnet, 1024x768 px", ["experiment=paper/p2pnet_shb"], photos),
        ("uot, 1024x768 px", ["experiment=paper/uot_shb"], photos),
        (
            "laonet, 512x384 px",
            ["experiment=paper/laonet_fsc147", *FEW_OBJECTS],
            [(*photos[0], [(0, 0, 80, 80)])],
        ),
        (
            "reid_baseline, 16 crops",
            ["experiment=paper/reid_baseline_market1501", *generated_people(256)],
            crops,
        ),
        ("mgn, 16 crops", ["experiment=paper/mgn_market1501", *generated_people(384)], crops),
    ]:
        timed = partial(predicting, untrained_weights(scratch / "paper.safetensors", *overrides), inputs)
        yield Case("Predicting", name, timed, {"plain": partial(timed, plain=True)})
