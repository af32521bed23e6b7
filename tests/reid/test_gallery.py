import numpy as np
import pytest
import torch
from PIL import Image

import crowdkit
from crowdkit.cli import main
from crowdkit.core.network import build_network
from crowdkit.core.weights import Weights
from crowdkit.datasets.synthetic.toy_people import draw_person
from crowdkit.errors import InputError
from crowdkit.reid.embedder import Embedder


def write_weights(path, seed=0, threshold=None):
    torch.manual_seed(seed)
    network = build_network("reid_baseline", backbone="test_resnet", identities=2)
    settings = Embedder(network=network, height=64, width=32, threshold=threshold).settings()
    Weights(network.state_dict(), network.description, settings, {}).save(path)
    return str(path)


def write_person(path, identity):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(draw_person(identity, 0, np.random.default_rng(identity))).save(path)


@pytest.fixture
def indexed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for identity in range(5):
        write_person(tmp_path / f"crops/{identity}.png", identity)
    assert (
        main(["index", "crops", "--weights", write_weights(tmp_path / "w"), "--out", "people.gallery"]) == 0
    )
    return tmp_path


@pytest.mark.parametrize("rerank", [False, True])
def test_an_image_finds_itself_in_a_gallery_smaller_than_k1(indexed, rerank):
    (indexed / "w").unlink()
    matches = crowdkit.Gallery.open("people.gallery").search("crops/3.png", top=10, rerank=rerank)
    assert len(matches) == 5
    assert matches[0] == (indexed / "crops/3.png", pytest.approx(1, abs=1e-2), None)


def test_similarities_are_the_cosines_of_the_embedder(indexed):
    vectors = crowdkit.load("w")([f"crops/{n}.png" for n in range(5)])
    cosines = vectors @ vectors[0] / np.linalg.norm(vectors, axis=1) / np.linalg.norm(vectors[0])
    matches = crowdkit.Gallery.open("people.gallery").search("crops/0.png")
    assert [match.similarity for match in matches] == pytest.approx(sorted(cosines, reverse=True), abs=1e-3)


def test_indexing_again_does_only_what_changed(indexed, capsys):
    write_person(indexed / "crops2/9.png", 9)
    assert main(["index", "crops2", "--out", "people.gallery"]) == 0
    write_person(indexed / "crops/1.png", 8)
    (indexed / "crops/2.png").unlink()
    (indexed / "crops/broken.jpg").write_text("no image")
    assert main(["index", "crops", "--weights", "w", "--out", "people.gallery"]) == 1
    output = capsys.readouterr()
    assert "holds 5 images: 1 added, 3 unchanged, 1 removed, 1 unreadable" in output.out
    assert "broken.jpg" in output.err
    gallery = crowdkit.Gallery.open("people.gallery")
    for name in ("crops/1.png", "crops/4.png", "crops2/9.png"):
        assert gallery.search(name, top=1)[0].path == indexed / name


def test_other_weights_and_other_files_are_refused(indexed, capsys):
    other = write_weights(indexed / "other", seed=1)
    assert main(["index", "crops", "--weights", other, "--out", "people.gallery"]) == 2
    assert f"({indexed}/w) than {other}" in capsys.readouterr().err
    assert main(["index", "crops", "--weights", "w", "--out", "other"]) == 2
    with pytest.raises(InputError, match="it is a weights file"):
        crowdkit.Gallery.open("other")


def test_an_interrupted_index_leaves_the_gallery_whole(indexed, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    before = (indexed / "people.gallery").read_bytes()
    write_person(indexed / "crops/9.png", 9)
    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        main(["index", "crops", "--out", "people.gallery"])
    assert (indexed / "people.gallery").read_bytes() == before


def test_search_marks_matches_and_overwrites_nothing(indexed, capsys):
    assert main(["search", "crops/0.png", "--gallery", "people.gallery"]) == 0
    assert "no same-person threshold" in capsys.readouterr().out
    similarities = [m.similarity for m in crowdkit.Gallery.open("people.gallery").search("crops/0.png")]
    weights = write_weights(indexed / "calibrated", threshold=(similarities[1] + similarities[2]) / 2)
    main(["index", "crops", "--weights", weights, "--out", "other.gallery"])
    assert main(["search", "absent.png", "crops/0.png", "--gallery", "other.gallery"]) == 1
    assert capsys.readouterr().out.count(" * /") == 2
    assert sorted(path.name for path in (indexed / "matches").iterdir()) == ["0-2.jpg", "0.jpg"]
