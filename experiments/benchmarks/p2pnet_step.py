"""A whole P2PNet training step: VGG16-BN with random weights, 32 crops of 128 px of Part A, loading included.

Each contender has its own process, because crowdkit changes the allocator's settings for the process.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import torch

from crowdkit.inference.allocator import keep_freed_memory
from crowdkit.inference.hardware import choose_precision
from experiments.benchmarks.steps import seconds_per_step
from experiments.benchmarks.timing import median_seconds, part_a, report
from experiments.textbook.p2pnet import PlainP2PNet, training_step

STEPS = 3


def official(same_allocator):
    if same_allocator:
        keep_freed_memory()
    torch.manual_seed(0)
    records, network = part_a(), PlainP2PNet()
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-4)

    def step():
        training_step(network, optimizer, [records[index] for index in torch.randperm(len(records))[:8]])

    return median_seconds({"step": step}, STEPS)["step"]


def main():
    contenders = {
        "official": partial(official, same_allocator=False),
        "official, with crowdkit's allocator settings": partial(official, same_allocator=True),
    }
    for precision in dict.fromkeys(["float32", choose_precision("auto", torch.device("cpu"))]):
        overrides = ["experiment=paper/p2pnet_sha", "seed=0", f"trainer.precision={precision}"]
        contenders[f"crowdkit, {precision}"] = partial(seconds_per_step, overrides, STEPS)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        seconds = {name: pool.submit(run).result() for name, run in contenders.items()}
    rows = [
        {"form": name, "seconds": time, "speedup": seconds["official"] / time}
        for name, time in seconds.items()
    ]
    report("p2pnet_step", rows)


if __name__ == "__main__":
    main()
