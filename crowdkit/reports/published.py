"""Test scores as the papers report them, by model and dataset.

The counting papers choose their checkpoint on the test split, or may have. The figures for `uot` are those of
the Generalized Loss.
"""

PUBLISHED: dict[tuple[str, str], dict[str, float]] = {
    ("p2pnet", "sha"): {"mae": 52.74, "rmse": 85.06},
    ("p2pnet", "shb"): {"mae": 6.25, "rmse": 9.9},
    ("p2pnet", "ucf50"): {"mae": 172.72, "rmse": 256.18},
    ("p2pnet", "qnrf"): {"mae": 85.32, "rmse": 154.5},
    ("p2pnet", "nwpu"): {"mae": 77.44, "rmse": 362.0},
    ("uot", "sha"): {"mae": 61.3, "rmse": 95.4},
    ("uot", "shb"): {"mae": 7.3, "rmse": 11.7},
    ("uot", "qnrf"): {"mae": 84.3, "rmse": 147.5},
    ("uot", "nwpu"): {"mae": 79.3, "rmse": 346.1},
    ("laonet", "fsc147"): {"mae": 15.78, "rmse": 97.15},
    ("reid_baseline", "market1501"): {"map": 0.859, "rank1": 0.945},
    ("pcb", "market1501"): {"map": 0.774, "rank1": 0.923},
    ("pcb_rpp", "market1501"): {"map": 0.816, "rank1": 0.938},
    ("mgn", "market1501"): {"map": 0.869, "rank1": 0.957},
}
