import csv
from pathlib import Path

import numpy as np
import torch

import crowdkit
from crowdkit.cli import main
from crowdkit.inference.weights import Weights
from crowdkit.io.point_files import read_points
from crowdkit.networks.catalogue import build_network
from tests.miniatures import write_scene


def test_a_folder_with_a_broken_file_and_twin_names(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    network = build_network("p2pnet", backbone="test_resnet", width=8)
    Weights(network.state_dict(), network.description, {"resize": {}, "threshold": 0.3}, {}).save(
        tmp_path / "w"
    )
    photos = [Path("=photos/a/gate.jpg"), Path("=photos/b/gate.jpg")]
    for seed, photo in enumerate(photos):
        write_scene(photo, seed, size=(64 + 16 * seed, 48))
    Path("=photos/broken.png").write_text("no image")
    originals = [photo.read_bytes() for photo in photos]

    for table in ("counts.csv", "counts-2.csv"):  # the second time, the first results lie among the photos
        assert main(["count", "=photos", "--weights", "w", "--out", "=photos"]) == 1
        with Path("=photos", table).open(encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        assert [row["image"] for row in rows] == [f"'{photo}" for photo in photos]
    assert "broken.png" in capsys.readouterr().err
    assert [photo.read_bytes() for photo in photos] == originals

    expected = crowdkit.load("w")(photos[1])
    assert float(rows[1]["count"]) == expected.count > 0
    written = read_points(Path("=photos", rows[1]["points"]))[str(photos[1])]
    np.testing.assert_allclose(written.points, expected.points, atol=0.01)
