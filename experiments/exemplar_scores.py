"""MAE of exemplar counters on the validation list of an FSC-147 folder, beside the training-free method.

Usage: python -m experiments.benchmarks.exemplar_scores FOLDER [WEIGHTS...]
Every other class, in alphabetical order, is for choosing between designs; the rest is reported apart.
"""

import sys
from functools import partial

import numpy as np

import crowdkit
from crowdkit.io.datasets import fsc147
from crowdkit.io.images import read_image
from experiments.benchmarks.timing import report
from experiments.textbook.exemplar_counting import count_without_training


def count(counter, pixels, boxes):
    return counter.density(pixels, boxes).sum().item()


def main(folder, *weights):
    records = fsc147.read(folder).val
    true = np.array([len(record.points) for record in records])
    categories = [record.category for record in records]
    chosen_on = np.isin(categories, sorted(set(categories))[::2])
    parts = {"all": np.full(len(true), True), "chosen_on": chosen_on, "held_out": ~chosen_on}

    def errors(counts):
        return {name: abs(counts - true)[part].mean() for name, part in parts.items()}

    counters = {name: crowdkit.load(name, precision="float32") for name in ("objects", *weights)}
    methods = {name: partial(count, counter) for name, counter in counters.items()}
    methods["no training"] = partial(count_without_training, counters["objects"])
    rows = [{"method": "best constant", "boxes": 0} | errors(np.median(true))]
    for name, method in methods.items():
        for boxes in (1, 3):
            counts = np.array([method(read_image(record.path), record.boxes[:boxes]) for record in records])
            rows.append({"method": name, "boxes": boxes} | errors(counts))
    report("exemplar_scores", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
