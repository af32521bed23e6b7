import struct

import numpy as np
import pytest

from crowdkit.errors import InputError
from crowdkit.io.video import VideoWriter, read_frames


def write_fade(path, frames=30):
    """Ten frames a second, whose red is eight times their index."""
    writer = VideoWriter(path, 10)
    for index in range(frames):
        writer.add(np.full((31, 47, 3), (8 * index, 0, 100), np.uint8))
    writer.close()
    return path


@pytest.mark.parametrize(
    ("every", "indices"),
    [(0, range(30)), (0.1, range(30)), (1, [0, 10, 20]), (0.75, [0, 8, 15, 23]), (60, [0])],
)
def test_sampling_does_not_drift(tmp_path, every, indices):
    frames = list(read_frames(write_fade(tmp_path / "a.mp4"), every))
    assert [frame.index for frame in frames] == list(indices)
    for frame in frames:
        assert frame.seconds == pytest.approx(frame.index / 10)
        np.testing.assert_allclose(frame.pixels.mean((0, 1)), (8 * frame.index, 0, 100), atol=6)


def test_times_are_the_frames_own(tmp_path):
    path = write_fade(tmp_path / "a.mp4", frames=6)
    # Replace the MP4's one run of equal durations by two: three frames of 0.1 s and three of 1 s.
    data = bytearray(path.read_bytes())
    table = data.rindex(b"stts")
    (tenth,) = struct.unpack_from(">I", data, table + 16)
    data[table + 8 : table + 20] = struct.pack(">5I", 2, 3, tenth, 3, 10 * tenth)
    for box in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts"):
        start = data.rindex(box) - 4
        struct.pack_into(">I", data, start, struct.unpack_from(">I", data, start)[0] + 8)
    path.write_bytes(data.replace(b"edts", b"free"))
    frames = list(read_frames(path, 1))
    assert [(frame.index, round(frame.seconds, 3)) for frame in frames] == [(0, 0), (4, 1.3), (5, 2.3)]


@pytest.mark.parametrize("name", ["100%d.mp4", "12:30.mp4", "caf\udce9\n.mp4"])
def test_any_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    path = write_fade((tmp_path / name).relative_to(tmp_path), frames=3)
    assert len(list(read_frames(path, 0))) == 3
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_a_video_that_is_cut_short_gives_its_frames_and_then_says_so(tmp_path):
    data = write_fade(path := tmp_path / "cut.avi").read_bytes()
    path.write_bytes(data[: (data.index(b"movi") + data.index(b"idx1")) // 2])
    frames = read_frames(path, 0)
    assert next(frames).index == 0
    with pytest.raises(InputError, match=r"cut\.avi ends after .* of its 3\.0 seconds"):
        list(frames)
