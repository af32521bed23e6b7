import json
import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import crowdkit
from crowdkit.cli import main
from crowdkit.core.network import build_network
from crowdkit.core.weights import BUNDLED, Weights
from crowdkit.datasets.synthetic.toy_people import draw_person
from crowdkit.errors import InputError
from crowdkit.reid.embedder import Embedder
from crowdkit.reid.gallery import Gallery


def write_weights(path, seed=0, threshold=None):
    torch.manual_seed(seed)
    network = build_network("reid_baseline", backbone="test_resnet", identities=2)
    settings = Embedder(network=network, height=64, width=32, threshold=threshold).settings()
    Weights(network.state_dict(), network.description, settings, {}).save(path)
    return str(path)


def write_person(path, identity):
    path.parent.mkdir(parents=True, exist_ok=True)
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
    assert main(["index", "crops", "--out", "people.gallery"]) == 130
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


def names_in(path="people.gallery"):
    """The gallery's files, each checked to be paired with its own vector if it is still there."""
    gallery = Gallery.open(path)
    files = [match.path for match in gallery.search(np.zeros((8, 4, 3), np.uint8), 99, include_stale=True)]
    for file in files:
        assert gallery.is_stale(file) or gallery.search(file, top=1)[0].path == file
    return sorted(file.stem for file in files)


def test_galleries_that_are_saved_at_once_keep_all_the_work(indexed):
    galleries = [Gallery.open("people.gallery"), Gallery.open("people.gallery"), Gallery.new("w")]
    for identity, gallery in enumerate(galleries, 5):
        write_person(indexed / f"camera{identity}/{identity}.png", identity)
        gallery.add(f"camera{identity}")
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda gallery: gallery.save("people.gallery"), galleries))
    assert names_in() == list("01234567")


@pytest.mark.parametrize("order", [1, -1])
def test_a_later_save_undoes_no_deletion_and_no_update(indexed, order):
    idle, busy = Gallery.open("people.gallery"), Gallery.open("people.gallery")
    (indexed / "crops/0.png").unlink()
    write_person(indexed / "crops/1.png", 8)
    busy.add("crops")
    for gallery in [busy, idle][::order]:
        gallery.save("people.gallery")
    assert names_in() == list("1234")
    assert not Gallery.open("people.gallery").is_stale(indexed / "crops/1.png")


def test_a_gallery_that_is_built_anew_forgets_deleted_images_and_replaces_no_other_file(indexed):
    (indexed / "crops/0.png").unlink()
    Gallery.new("w").add("crops", save_to="people.gallery")
    other = Gallery.new(write_weights(indexed / "other", seed=1))
    for path, message in (("people.gallery", "gallery of other weights"), ("w", "it is a weights file")):
        with pytest.raises(InputError, match=message):
            other.save(path)
    assert names_in() == list("1234")


@pytest.mark.parametrize("mounted_as", ["folder", "empty mount point", "linked folder", "linked file"])
def test_an_unplugged_drive_keeps_its_images_until_they_are_pruned(indexed, capsys, mounted_as):
    drive = indexed / ("drive" if "linked" in mounted_as else "crops/drive")
    write_person(drive / "day/9.png", 9)
    if mounted_as == "linked folder":
        (indexed / "crops/drive").symlink_to(drive)
    if mounted_as == "linked file":
        (indexed / "crops/9.png").symlink_to(drive / "day/9.png")

    def index(*options):
        capsys.readouterr()
        assert main(["index", "crops", "--out", "people.gallery", "--json", "--device", "cpu", *options]) == 0
        totals = json.loads(capsys.readouterr().out)
        return [totals[name] for name in ("images", "added", "unchanged", "removed", "unavailable")]

    assert index() == [6, 1, 5, 0, 0]
    drive.rename(indexed / "unplugged")
    if mounted_as == "empty mount point":
        drive.mkdir()
    assert index() == [6, 0, 5, 0, 1]
    (indexed / "unplugged").replace(drive)
    assert index() == [6, 0, 6, 0, 0]
    shutil.rmtree(drive)
    assert index("--prune") == [5, 0, 5, 1, 0]


def test_a_folder_that_cannot_be_read_is_named_and_keeps_its_images(indexed, monkeypatch):
    def scan_all_but_locked(folder, scan=os.scandir):
        if Path(folder).name == "locked":
            raise PermissionError(13, "Permission denied")
        return scan(folder)

    write_person(indexed / "crops/locked/9.png", 9)
    gallery = Gallery.open("people.gallery")
    gallery.add("crops")
    with monkeypatch.context() as patch:
        patch.setattr("os.scandir", scan_all_but_locked)
        update = gallery.add("crops")
    assert (len(gallery), update.unchanged, update.unavailable) == (6, 5, 1)
    assert update.unreadable == [f"Cannot read the folder {indexed}/crops/locked: Permission denied"]


def test_indexing_saves_as_it_goes_and_when_it_is_interrupted(indexed, monkeypatch):
    def interrupt_after_two(files):
        yield from files[:2]
        sizes.append(len(Gallery.open("new.gallery")) if Path("new.gallery").exists() else None)
        raise KeyboardInterrupt

    sizes, gallery = [], Gallery.new("w")
    monkeypatch.setattr("crowdkit.reid.gallery.BATCH_SIZE", 1)
    for seconds in (120, 0):
        monkeypatch.setattr("crowdkit.reid.gallery.SECONDS_BETWEEN_SAVES", seconds)
        with pytest.raises(KeyboardInterrupt):
            gallery.add("crops", interrupt_after_two, save_to="new.gallery")
        sizes.append(len(Gallery.open("new.gallery")))
    assert sizes == [None, 2, 4, 4]
    assert Gallery.open("new.gallery").add("crops").added == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_command_and_keeps_its_work(indexed, monkeypatch, number):
    def signal_after_two(files, **_):
        yield from files[:2]
        signal.raise_signal(number)

    monkeypatch.setattr("crowdkit.reid.gallery.BATCH_SIZE", 1)
    monkeypatch.setattr("tqdm.tqdm", signal_after_two)
    with pytest.raises(SystemExit, match=str(128 + number)):
        sys.exit(main(["index", "crops", "--weights", "w", "--out", "new.gallery"]))
    assert names_in("new.gallery") == ["0", "1"]


@pytest.mark.parametrize("rerank", [False, True])
def test_search_leaves_out_images_that_have_moved_or_changed(indexed, caplog, rerank):
    (indexed / "crops/0.png").rename("moved.png")
    write_person(indexed / "crops/1.png", 8)
    gallery = Gallery.open("people.gallery")
    assert sorted(match.path.stem for match in gallery.search("moved.png", 3, rerank=rerank)) == list("234")
    assert "moved or changed" in caplog.text
    shutil.rmtree("crops")
    assert gallery.search("moved.png", rerank=rerank) == []
    assert "Left out 5 images" in caplog.text


def test_search_prints_json_and_marks_stale_images(indexed, capsys):
    (indexed / "crops/0.png").rename("moved.png")
    capsys.readouterr()
    options = ["--gallery", "people.gallery", "--json", "--include-stale", "--top", "2", "--device", "cpu"]
    assert main(["search", "moved.png", "crops/1.png", *options]) == 0
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    best = {"path": f"{indexed}/crops/0.png", "same_person": None, "stale": True}
    assert first["matches"][0] == best | {"similarity": pytest.approx(1, abs=1e-2)}
    assert not second["matches"][0]["stale"]
    assert Path(second["contact_sheet"]).is_file()


def test_file_names_cannot_steer_the_terminal(indexed, capsys):
    write_person(indexed / "crops/\x1b[2J.png", 9)
    (indexed / "crops/\x1b[31m.png").write_text("no image")
    main(["index", "crops", "--out", "\x1b[1m.gallery", "--weights", "w"])
    main(["search", "crops/\x1b[2J.png", "crops/\x1b[31m.png", "--gallery", "\x1b[1m.gallery"])
    output = "".join(capsys.readouterr())
    assert "\x1b" not in output
    assert output.count(r"\x1b[2J.png") == output.count(r"\x1b[31m.png") == 2


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's list of mapped files")
def test_an_open_gallery_does_not_keep_its_file_mapped(indexed):
    gallery = Gallery.open("people.gallery")
    assert len(gallery.search("crops/0.png")) == 5
    assert str(indexed / "people.gallery") not in Path("/proc/self/maps").read_text()


def test_a_counter_makes_no_gallery():
    with pytest.raises(InputError, match="is a counter"):
        Gallery.new(BUNDLED["crowd"])
