from itertools import combinations

import numpy as np
import pytest
from PIL import ExifTags, Image

from crowdkit.datasets.copies import look_alike_groups, repeated_images
from tests.datasets.photos import frame, save, scene


def test_resaved_copies_are_grouped_and_other_photos_are_not(tmp_path):
    photos = [save(scene(seed), tmp_path / f"{seed}.png") for seed in range(12)]
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    copies = [
        save(scene(0), tmp_path / "recompressed.jpg", quality=30),
        save(scene(1).resize((107, 80)), tmp_path / "small.webp"),
        save(scene(2).crop((4, 3, 320, 240)), tmp_path / "cropped.jpg"),
        save(scene(3).rotate(90, expand=True), tmp_path / "turned.jpg", exif=turned),
        save(scene(4).point(lambda level: level + 12), tmp_path / "brighter.jpg"),
    ]
    assert look_alike_groups(photos + copies) == [list(pair) for pair in zip(photos, copies, strict=False)]


def test_the_next_frame_looks_alike_and_the_same_view_of_other_people_does_not(tmp_path):
    clips = [[save(frame(crowd, t), tmp_path / f"{crowd}_{t}.jpg") for t in range(3)] for crowd in range(10)]
    assert look_alike_groups(path for moment in zip(*clips, strict=True) for path in moment) == clips


def test_noise_blanks_other_colours_and_unreadable_files_resemble_nothing(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(3, 64, 64, 3), dtype=np.uint8)
    images = [*map(Image.fromarray, noise), *(Image.new("L", (40, 40), level) for level in (7, 8))]
    for shirt in ("red", "blue"):
        images.append(Image.new("RGB", (32, 64), "white"))
        images[-1].paste(shirt, (4, 8, 28, 40))
    paths = [save(image, tmp_path / f"{n}.png") for n, image in enumerate(images)]
    (tmp_path / "broken.jpg").write_text("no image")
    assert look_alike_groups([*paths, paths[0], tmp_path / "broken.jpg", tmp_path / "absent.jpg"]) == []


def test_a_replaced_file_is_read_again(tmp_path):
    paths = [save(scene(seed), tmp_path / f"{seed}.png") for seed in range(2)]
    assert look_alike_groups(paths) == []
    save(scene(0), paths[1])
    assert look_alike_groups(paths) == [paths]


@pytest.mark.parametrize(("speed", "kept"), [(0, [1]), (1, range(3, 13))])
def test_no_two_images_look_alike_once_the_repeated_ones_are_left_out(tmp_path, speed, kept):
    video = [save(frame(1, speed * time), tmp_path / f"{time}.jpg") for time in range(24)]
    repeated = repeated_images(video)
    rest = [path for path in video if path not in repeated]
    assert rest[0] == video[0]
    assert len(rest) in kept
    assert not any(map(look_alike_groups, combinations(rest, 2)))
