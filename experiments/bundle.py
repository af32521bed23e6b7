"""Make a run's weights a bundled model: python -m experiments.bundle RUN_FOLDER crowd|objects"""

import sys
from dataclasses import replace

from crowdkit.core.weights import BUNDLED, Weights

LARGEST_IN_FLOAT32 = 5_000_000  # bytes; the layers of a larger model are rounded to float16


def main(run, name):
    weights = Weights.open(run)
    if sum(tensor.nbytes for tensor in weights.tensors.values()) > LARGEST_IN_FLOAT32:
        layers = {
            key: tensor.half()
            for key, tensor in weights.tensors.items()
            if key.endswith("weight") and tensor.ndim > 1
        }
        weights = replace(weights, tensors=weights.tensors | layers)
    weights.save(BUNDLED[name])


if __name__ == "__main__":
    main(*sys.argv[1:])
