import csv
import json
import os
import pickle
import runpy
import signal
import subprocess
import sys
import weakref
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageColor
from scipy import ndimage

import crowdkit
from crowdkit import datasets
from crowdkit.cli import main
from crowdkit.core import loading
from crowdkit.core.network import build_network
from crowdkit.core.weights import Weights
from crowdkit.datasets.labels import cvat
from crowdkit.io.images import read_image
from crowdkit.io.point_files import read_points
from crowdkit.io.video import VideoWriter, read_frames
from crowdkit.pipelines import sources, stream
from crowdkit.structures import Count
from crowdkit.viz.overlays import BOX_COLOUR
from tests.miniatures import write_scene


def count_spots(pixels, channel=0):
    spots, number = ndimage.label(pixels[..., channel] > 128)
    centres = ndimage.center_of_mass(spots > 0, spots, range(1, number + 1))
    return Count(number, np.reshape(centres, (-1, 2))[:, ::-1] + 0.5, np.ones(number))


class SpotCounter:
    kind, prompts = "crowd", ()

    def __call__(self, pixels):
        return count_spots(pixels)


class ColourCounter:
    """Counts the spots that have the colour of the one in the first box."""

    kind, prompts = "objects", ("boxes",)

    def mark(self, source, boxes):
        x1, y1, x2, y2 = (max(0, int(side)) for side in boxes[0])
        return read_image(source)[y1:y2, x1:x2].sum((0, 1)).argmax()

    def __call__(self, pixels, boxes=None, exemplar=None):
        return count_spots(pixels, self.mark(pixels, boxes) if boxes else exemplar)


def spots(red, green=0):
    """A row of red squares at x = 8, 24, ... and y = 8, over a row of green ones."""
    pixels = np.zeros((32, 128, 3), np.uint8)
    for channel, number in enumerate([red, green]):
        for x in range(4, 16 * number, 16):
            pixels[4 + 16 * channel : 12 + 16 * channel, x : x + 8, channel] = 255
    return pixels


def write_photo(name, *numbers):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(spots(*numbers)).save(name, "PNG")


def write_video(name, *frames):
    writer = VideoWriter(Path(name), 2)
    for numbers in frames:
        writer.add(spots(*numbers))
    writer.close()


def read_rows(name):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def printed_counts(capsys):
    return [int(line.split()[0]) for line in capsys.readouterr().out.splitlines()]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def models(monkeypatch):
    """The bundled weights, with counters of known answers in the place of their networks."""
    counters = {"crowd": SpotCounter(), "objects": ColourCounter()}
    monkeypatch.setattr(loading, "restore", lambda weights, **_: counters[weights.predictor_class.kind])
    return counters


@pytest.mark.slow
def test_a_folder_with_a_broken_file_and_twin_names(tmp_path, capsys):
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
        rows = read_rows(f"=photos/{table}")
        assert [row["image"] for row in rows] == [f"'{photo}" for photo in photos]
    assert "broken.png" in capsys.readouterr().err
    assert [photo.read_bytes() for photo in photos] == originals

    expected = crowdkit.load("w")(photos[1])
    assert float(rows[1]["count"]) == expected.count > 0
    written = read_points(Path("=photos", rows[1]["outputs"] + ".points.csv"))["b/gate.jpg"]
    np.testing.assert_allclose(written.points, expected.points, atol=0.01)


def test_zones_and_cvat(models, capsys):
    write_photo("photos/day/a.png", 5)
    write_photo("photos/b.png", 0)
    Path("zones.json").write_text('{"count": [[0, 0], [50, 0], [50, 32], [0, 32]]}')
    assert main(["count", "photos", "--zones", "zones.json", "--out", "out"]) == 0
    assert "5  photos/day/a.png  (count: 3)" in capsys.readouterr().out
    rows = read_rows("out/counts.csv")
    assert [(row["count"], row["zone:count"]) for row in rows] == [("0", "0"), ("5", "3")]
    images = cvat.read(Path("out/counts.cvat.xml"))
    assert [(image.name, image.size) for image in images] == [("b.png", (128, 32)), ("day/a.png", (128, 32))]


def test_a_video_gives_counts_over_time(models, capsys):
    write_video("50%d.mp4", [1], [2], [3], [4], [5])
    Path("empty.mov").touch()
    assert main(["count", ".", "--out", "."]) == 1
    assert "empty.mov" in capsys.readouterr().err
    rows = [(row["frame"], float(row["seconds"]), row["count"]) for row in read_rows("counts.csv")]
    assert rows == [("0", 0, "1"), ("2", 1, "3"), ("4", 2, "5")]
    assert len(read_rows("50%d.points.csv")) == 1 + 3 + 5
    assert [frame.seconds for frame in read_frames(Path("50%d.dots.mp4"), 0)] == [0, 1, 2]
    assert read_image("50%d.plot.png").std() > 0
    main(["count", ".", "--every", "0"])  # the annotated video and the plot are now among the inputs
    assert printed_counts(capsys) == [1, 2, 3, 4, 5]


def test_odd_names_print_on_one_line_and_overwrite_nothing(models, capsys):
    names = [
        "a.png",
        "A.jpg",
        "a.heat.jpg",
        "counts.png",
        "caf\udce9.png",
        "two\r\nlines.png",
        "x" * 251 + ".png",
    ]
    for number, name in enumerate(names):
        write_photo(name, number)
    before = {name: Path(name).read_bytes() for name in names}
    assert main(["count", *names, "a.png", "--out", "."]) == 0
    assert printed_counts(capsys) == list(range(len(names)))
    assert {name: Path(name).read_bytes() for name in names} == before
    stems = [row["outputs"] for row in read_rows("counts.csv")]
    assert len({stem.lower() for stem in stems}) == len(names)
    for number, stem in enumerate(stems):
        (written,) = read_points(f"{stem}.points.csv").values()
        assert len(written.points) == number
        assert read_image(f"{stem}.dots.jpg").shape == read_image(f"{stem}.heat.jpg").shape


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_its_results(models, number):
    def interrupt_at_four(pixels):
        if (found := count_spots(pixels)).count == 4:
            assert len(read_rows("out/counts.csv")) == 3  # all that SIGKILL would leave
            signal.raise_signal(number)
        return found

    models["crowd"] = interrupt_at_four
    write_photo("a.png", 1)
    write_video("b.mp4", [2], [3], [4], [5])
    assert main(["count", "a.png", "b.mp4", "--every", "0", "--out", "out"]) == 128 + number
    assert len(cvat.read(Path("out/counts.cvat.xml"))) == 1
    assert len(list(read_frames(Path("out/b.dots.mp4"), 0))) == 2
    assert Path("out/b.plot.png").exists()


def test_a_large_photo_is_read_only_when_the_last_is_written(models, monkeypatch):
    def read_and_look(path):
        written.append(len(list(Path("out").glob("*.heat.jpg"))))
        return read_image(path)

    written = []
    monkeypatch.setattr(sources, "LARGE_MEGAPIXELS", 0)
    monkeypatch.setattr(stream, "LARGE_MEGAPIXELS", 0)
    monkeypatch.setattr(sources, "read_image", read_and_look)
    for number in range(3):
        write_photo(f"in/{number}.png", number)
    assert main(["count", "in", "--out", "out"]) == 0
    assert written == [0, 1, 2]


def test_boxes_refer_to_the_exemplar_or_to_the_only_input(models, capsys):
    write_photo("in/a.png", 1, 2)
    write_photo("in/b.png", 3, 4)
    write_video("c.mp4", [1, 1], [1, 1], [2, 0])
    green = ["--box", "-2,18,14,30"]
    for arguments in (["in/b.png"], ["c.mp4"], ["in", "--exemplar", "in/a.png", "--out", "out"]):
        assert main(["count", *arguments, *green]) == 0
    assert printed_counts(capsys) == [4, 1, 0, 2, 4]
    distances = [
        abs(read_image(f"out/{stem}.dots.jpg") - np.array(ImageColor.getrgb(BOX_COLOUR))) for stem in "ab"
    ]
    assert [(distance.max(-1) < 40).any() for distance in distances] == [True, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.png --box 1,2,3", "four numbers"),
        ("a.png --box 1,2,3,nan", "four numbers"),
        ("a.png b.png --box 1,2,9,9", "with --exemplar"),
        ("a.png --exemplar a.png", "needs a box"),
        ("a.png --box 1,2,9,9 --weights crowd", "takes no --box"),
        ("a.png --weights objects", "add --box"),
        ("a.png --box 1,2,9,9 --exemplar absent.png", "absent.png"),
        ("a.png --box 1,2,4,5", "under 4 px"),
        ("a.png --every -1", "--every must be"),
        ("a.png --zones absent.json", "absent.json"),
        ("a.png --out a.png", "is a file"),
    ],
)
def test_a_wrong_command_gets_a_message(models, capsys, arguments, message):
    write_photo("a.png", 1)
    assert main(["count", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_nothing_slow_is_imported_before_the_model():
    script = "import sys, crowdkit.cli; crowdkit.cli.main(['count', 'a', '--box', '1']); print(*sys.modules)"
    root = Path(crowdkit.__file__).parents[1]
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).split()
    assert "crowdkit.pipelines.counting" in modules
    assert not {"torch", "cv2", "av", "matplotlib", "scipy"} & {*modules}


def test_an_absent_device_is_named(capsys):
    write_photo("a.png", 1)
    assert main(["count", "a.png", "--device", "cuda:99"]) == 2
    assert "Choose from: cpu" in capsys.readouterr().err


def test_json_is_a_line_for_each_result(models, capsys):
    write_photo("in/a\n.png", 2)
    write_video("in/b.mp4", [1], [2], [3])
    Path("in/notes.txt").touch()
    Path("zones.json").write_text('{"left": [[0, 0], [16, 0], [16, 32], [0, 32]]}')
    assert main(["count", "in", "--json", "--zones", "zones.json"]) == 0
    printed = capsys.readouterr()
    video_start, video_end, photo = map(json.loads, printed.out.splitlines())
    assert photo == {
        "source": "in/a\n.png",
        "frame": None,
        "seconds": None,
        "width": 128,
        "height": 32,
        "count": 2,
        "zones": {"left": 1},
        "points": [[8, 8], [24, 8]],
        "scores": [1, 1],
    }
    assert [(row["frame"], row["seconds"], row["count"]) for row in (video_start, video_end)] == [
        (0, 0, 1),
        (2, 1, 3),
    ]
    assert "not photos or videos: 1 .txt" in printed.err


def test_two_runs_into_one_folder_keep_both_results(models):
    write_photo("one/a.png", 1)
    write_photo("two/a.png", 2)
    runs = [crowdkit.count(folder, out="out") for folder in ("one", "two")]
    assert [next(run).count for run in runs] == [1, 2]
    assert [list(run) for run in runs] == [[], []]
    for number, stem in [(1, "counts"), (2, "counts-2")]:
        (row,) = read_rows(f"out/{stem}.csv")
        assert len(read_points(f"out/{row['outputs']}.points.csv")["a.png"].points) == number
        assert Path(f"out/{stem}.cvat.xml").read_text().count("<points") == number


@pytest.mark.slow
def test_every_usual_suffix_and_every_frame_of_an_animation_is_counted(models):
    write_photo("in/a.jfif", 1)
    for name in ("b.3gp", "c.flv", "d.m2ts"):
        write_video(f"in/{name}", [2])
    first, *others = (Image.fromarray(spots(number)) for number in (3, 4, 5))
    for name in ("e.gif", "f.png", "g.webp"):
        first.save(f"in/{name}", save_all=True, append_images=others, duration=[400, 700, 100], lossless=True)
    found = [(result.count, result.seconds) for result in crowdkit.count("in", out="out")]
    assert found == [(1, None), *[(2, 0)] * 3, *[(3, 0), (5, 1.1)] * 3]
    assert len(list(read_frames(Path("out/e.dots.mp4"), 0))) == 2


def test_an_unreadable_folder_is_named_and_the_rest_is_counted(models, monkeypatch, capsys):
    def scan(folder):  # permissions do not stop root
        if Path(folder).name == "private":
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    scandir = os.scandir
    write_photo("in/private/a.png", 1)
    write_photo("in/public/b.png", 2)
    monkeypatch.setattr(os, "scandir", scan)
    assert main(["count", "in"]) == 1
    printed = capsys.readouterr()
    assert printed.out.split() == ["2", "in/public/b.png"]
    assert "in/private: Permission denied" in printed.err


def test_zones_follow_the_resolution_or_the_picture_is_refused(models):
    write_photo("a.png", 5)
    Image.fromarray(spots(5).repeat(2, 0).repeat(2, 1)).save("double.png")
    Image.fromarray(spots(5)[:, :100]).save("narrow.png")
    photos, left = ["a.png", "double.png", "narrow.png"], [[0, 0], [50, 0], [50, 32], [0, 32]]
    errors = []
    results = crowdkit.count(
        photos, zones={"size": (128, 32), "left": np.array(left)}, on_error=errors.append
    )
    assert [result.zones for result in results] == [{"left": 3}] * 2
    assert "narrow.png is 100 x 32 pixels, and the zones were drawn on one of another shape" in str(*errors)
    with pytest.raises(crowdkit.InputError, match=r'double.png is 256 x 64 .* a.png is 128 x 32.*"size"'):
        list(crowdkit.count(photos[:2], zones={"left": left}))


def test_the_generator_prints_nothing_and_raises_after_the_readable_files(capsys):
    write_photo("b.png", 2)
    results = crowdkit.count(["absent.png", Path("b.png")], weights=SpotCounter())
    assert next(results).count == 2
    with pytest.raises(crowdkit.InputError, match=r"absent\.png"):
        next(results)
    assert capsys.readouterr() == ("", "")
    assert list(crowdkit.count([])) == []


def test_kept_results_hold_no_pixels_and_still_plot():
    class Watcher(stream.Sink):
        def write(self, frame, result):
            seen.append(weakref.ref(frame.pixels))

    write_photo("a.png", 1)
    write_video("b.mp4", [2], [3], [4])
    seen, results, plots = [], [], []
    for result in crowdkit.count(["a.png", "b.mp4"], weights=SpotCounter(), sinks=[Watcher()]):
        results.append(result)
        plots.append(result.plot())
    assert [pixels() for pixels in seen] == [None] * 3
    assert [result.plot() for result in pickle.loads(pickle.dumps(results))] == plots
    assert plots[1] != plots[2]


def test_leaving_the_loop_early_finishes_the_files():
    write_video("a.mp4", [1], [2], [3])
    for _ in crowdkit.count("a.mp4", weights=SpotCounter(), every=0, out="out"):
        break
    assert len(list(read_frames(Path("out/a.dots.mp4"), 0))) == 1
    assert {path.name for path in Path("out").glob("a.*")} == {
        "a.dots.mp4",
        "a.heat.jpg",
        "a.plot.png",
        "a.points.csv",
    }


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"crowdkit {version('crowdkit')}\n"


@pytest.mark.parametrize("verb", ["train", "evaluate"])
def test_hydra_gets_its_arguments_untouched(verb, monkeypatch):
    calls, argv = [], sys.argv
    monkeypatch.setattr(
        runpy, "run_module", lambda name, **_: calls.append((name, sys.argv[1:], sys.path[0]))
    )
    assert main([verb, "-m", "seed=1,2", "--help"]) == 0
    assert calls == [(f"crowdkit.{verb}", ["-m", "seed=1,2", "--help"], str(Path.cwd()))]
    assert sys.argv is argv


@pytest.mark.parametrize("labels", ["a.points.csv", "counts.cvat.xml"])
def test_the_example_boxes_can_be_trained_on(models, labels):
    write_photo("a.png", 1, 2)
    assert main(["count", "a.png", "--box", "2,18,14,30", "--out", "out"]) == 0
    (record,) = datasets.read_points(f"out/{labels}", images=".", checked=True).train
    assert (record.boxes.tolist(), len(record.points)) == ([[2, 18, 14, 30]], 2)
