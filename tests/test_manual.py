"""Each page's commands and Python examples, run in order on miniature data and for one training step."""

import re
import shlex
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from crowdkit.cli import main
from crowdkit.core.weights import BUNDLED
from crowdkit.datasets.synthetic.toy_people import draw_person
from crowdkit.engine.command import run_command
from crowdkit.engine.config import compose_config
from crowdkit.evaluate import evaluate
from crowdkit.io.video import VideoWriter
from crowdkit.train import train
from tests.label_files import as_labelme, write_image
from tests.miniatures import write_scene, write_shanghaitech, write_ucf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SYNOPSIS = re.compile(r" \[")
# Commands that need GPUs, official checkpoints or the bundled models' pictures are only composed.
OUT_OF_REACH = re.compile(r"strategy=ddp|\.pth|=\w+\.safetensors|artwork=|resume=")


def examples(page):
    for language, block in BLOCK.findall(page.read_text()):
        if language == "python":
            yield language, block
        if " " in language:  # a file or a command of the example package, which has its own test
            continue
        for line in block.replace("\\\n", "").splitlines():
            if line.startswith(("crowdkit ", "python -m crowdkit.")) and not SYNOPSIS.search(line):
                yield "shell", line


def train_briefly(cfg, overrides, sweep):
    cfg.trainer.max_steps = cfg.trainer.validations = 1
    cfg.data.batch_size = 8 if cfg.data.kind == "people" else 1
    if cfg.data.kind == "crowd":
        cfg.data.crop_size, cfg.data.resize.min_short_side = 64, None
    if cfg.init not in BUNDLED:
        cfg.backbone.name = "test_resnet"
    return train(cfg, overrides, sweep)


def run_in_shell(line, monkeypatch):
    program, *arguments = shlex.split(line, comments=True)
    if program == "crowdkit" and arguments[0] in ("train", "evaluate"):
        arguments = ["-m", f"crowdkit.{arguments[0]}", *arguments[1:]]
    elif program == "crowdkit":
        assert OUT_OF_REACH.search(line) or main(arguments) == 0, line
        return
    name, arguments = arguments[1].removeprefix("crowdkit."), arguments[2:]
    if OUT_OF_REACH.search(line):
        compose_config(name, arguments)
    else:
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        run_command(name, {"train": train_briefly, "evaluate": evaluate}[name])


def write_people(name_of):
    for identity in range(1, 21):
        for camera in range(3):
            path = Path(name_of(identity, camera))
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(draw_person(identity, camera, np.random.default_rng(camera))).save(path)


def market_name(identity, camera):
    folder = "bounding_box_train" if identity > 4 else "bounding_box_test" if camera else "query"
    return f"data/Market-1501-v15.09.15/{folder}/{identity:04}_c{camera + 1}s1_000001_00.jpg"


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CROWDKIT_DATA", raising=False)
    for seed, name in enumerate(["photo", "folder/a", "shelf", "another_shelf", "shelves/a", "query"]):
        write_scene(Path(f"{name}.jpg"), seed, size=(128, 96))
    with closing(VideoWriter(Path("video.mp4"), 25)) as video:
        video.add(np.zeros((32, 32, 3), np.uint8))
    write_shanghaitech(Path("data/ShanghaiTech"), test=1)
    write_ucf(Path("data/UCF-QNRF/Train"), [f"img_{number}" for number in range(8)])
    write_people(market_name)
    write_people("crops/{}/{}.jpg".format)
    scene = {f"{number}.jpg": [("egg", 20, 20), ("egg", 5, 5, 45, 45)] for number in range(8)}
    for name in scene:
        write_image(Path("FOLDER", name))
    as_labelme(Path("FOLDER"), scene)


@pytest.mark.slow
@pytest.mark.usefixtures("users_files", "random_hub")
@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_examples_run(page, monkeypatch):
    vectors, people = np.random.default_rng(0).normal(size=(2, 30, 8)), np.arange(30) % 5
    names = {"query": vectors[0], "query_ids": people, "query_cameras": np.zeros(30)}
    names |= {"gallery": vectors[1], "gallery_ids": people, "gallery_cameras": np.ones(30)}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        else:
            run_in_shell(code, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
