"""MAE of exemplar counters on the validation list of an FSC-147 folder, beside the training-free method.

Usage: python -m experiments.exemplar_scores FOLDER [WEIGHTS...]
Every other class, in alphabetical order, is for choosing between designs; the rest is reported apart.
"""

import sys
import time
from functools import partial
from itertools import product

import numpy as np

import crowdkit
from crowdkit.datasets import fsc147
from crowdkit.io.images import read_image
from experiments.textbook.exemplar_counting import count_without_training


def count(counter, pixels, boxes):
    return counter.density(pixels, boxes).sum().item()


def main(folder, *weights):
    records = fsc147.read_fsc147(folder).val
    true = np.array([len(record.points) for record in records])
    categories = [record.category for record in records]
    chosen_on = np.isin(categories, sorted(set(categories))[::2])
    parts = {"all": np.full(len(true), True), "chosen_on": chosen_on, "held_out": ~chosen_on}

    def report(name, counts):
        errors = [f"{part} {abs(counts - true)[images].mean():.1f}" for part, images in parts.items()]
        print(f"{name}: {', '.join(errors)}", flush=True)

    counters = {name: crowdkit.load(name) for name in ("objects", *weights)}
    methods = {name: partial(count, counter) for name, counter in counters.items()}
    methods["no training"] = partial(count_without_training, counters["objects"])
    report("best constant", np.median(true))
    for (name, method), boxes in product(methods.items(), (1, 3)):
        start = time.perf_counter()
        counts = np.array([method(read_image(record.path), record.boxes[:boxes]) for record in records])
        report(f"{name}, {boxes} boxes, {(time.perf_counter() - start) / len(records):.2f} s each", counts)


if __name__ == "__main__":
    main(*sys.argv[1:])
