"""Re-ranking against torchreid at Market-1501's size, then alone on larger sets. Needs about 10 GB of memory.

`differing_share` is the share of distances over 1e-5 from crowdkit's. It need not be 0: torchreid orders
neighbours in float32, and one swapped pair changes the encodings around it.
"""

import importlib.util
import runpy
from pathlib import Path

import numpy as np
import torch

from crowdkit.ops import rerank
from experiments.benchmarks.embeddings import GALLERY, QUERIES, in_own_process, make_embeddings, measure
from experiments.benchmarks.timing import report

LARGER = [(3000, 47_000), (3000, 97_000)]


def load_torchreid():
    """Load the one module by path: the package itself imports much that it does not declare."""
    package = Path(importlib.util.find_spec("torchreid").origin).parent
    re_ranking = runpy.run_path(str(next(package.rglob("rerank.py"))))["re_ranking"]

    def run(query, gallery):
        query, gallery = torch.from_numpy(query), torch.from_numpy(gallery)
        pairs = (query, gallery), (query, query), (gallery, gallery)
        return re_ranking(*(torch.cdist(*pair).numpy() for pair in pairs))

    return run


def run_case(method, queries, gallery):
    vectors, _ = make_embeddings(queries, gallery)
    distances, cost = measure(load_torchreid() if method == "torchreid" else rerank, *vectors)
    differing = np.mean(abs(distances - rerank(*vectors).numpy()) > 1e-5) if method == "torchreid" else ""
    return {"method": method, "queries": queries, "gallery": gallery, **cost, "differing_share": differing}


def main():
    peer, ours = (in_own_process(run_case, method, QUERIES, GALLERY) for method in ("torchreid", "crowdkit"))
    rows = [peer | {"speedup": 1}, ours | {"speedup": peer["seconds"] / ours["seconds"]}]
    rows += [in_own_process(run_case, "crowdkit", *sizes) for sizes in LARGER]
    report("reranking", rows)


if __name__ == "__main__":
    main()
