"""From file to points through `crowdkit.load()`, on 1024x768 photos of Part B.

Usage: python -m experiments.benchmarks.counting WEIGHTS
Each contender has its own process, as a prediction changes the allocator's settings.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle

import numpy as np
import torch
from PIL import Image

import crowdkit
from crowdkit.io.datasets import shanghaitech
from experiments.benchmarks.timing import DATA, median_seconds, report
from experiments.textbook.p2pnet import MEAN, STD, PlainP2PNet


def photos():
    return cycle(record.path for record in shanghaitech.read(DATA / "ShanghaiTech", part="B").train)


def plain():
    network, paths = PlainP2PNet(live_only=True).eval(), photos()

    @torch.inference_mode()
    def count():
        image = torch.from_numpy(np.array(Image.open(next(paths)).convert("RGB"))).permute(2, 0, 1)
        points, logits = network(((image / 255 - MEAN) / STD)[None].contiguous())
        return points[logits.softmax(-1)[..., 1] > 0.5]

    return median_seconds({"count": count}, 2)["count"]


def light(weights):
    counter, paths = crowdkit.load(weights), photos()
    return median_seconds({"count": lambda: counter(next(paths))}, 21)["count"]


def main(weights):
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        baseline, seconds = (pool.submit(run).result() for run in (plain, partial(light, weights)))
    report(
        "counting",
        [{"plain_p2pnet_seconds": baseline, "crowd_seconds": seconds, "speedup": baseline / seconds}],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
