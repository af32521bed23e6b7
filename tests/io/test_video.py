from fractions import Fraction

import av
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
    assert [frame.number for frame in frames] == list(indices)
    for frame in frames:
        assert frame.seconds == pytest.approx(frame.number / 10)
        np.testing.assert_allclose(frame.pixels.mean((0, 1)), (8 * frame.number, 0, 100), atol=6)


def texture(frames=30):
    noise = np.random.default_rng(0).integers(256, size=(24, 32 + 2 * frames, 3), dtype=np.uint8)
    return [noise[:, 2 * index :][:, :32].repeat(2, 0).repeat(2, 1) for index in range(frames)]


def encode(path, pictures, codec="libx264", *, times=None, sound=0, prepare=lambda stream: None, **options):
    """Ten frames a second, or at those tenths of a second, with that many seconds of silence."""
    with av.open(path, "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as container:
        stream = container.add_stream(codec, 10, {"g": "10", **options})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        prepare(stream)
        audio = container.add_stream("pcm_s16le", 8000, layout="mono") if sound else None
        for time, pixels in zip(times or range(len(pictures)), pictures, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts = time
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        for second in range(sound):
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), layout="mono")
            silence.sample_rate, silence.pts = 8000, 8000 * second
            container.mux(audio.encode(silence))
    return path


def pixels_of(path):
    return [frame.pixels for frame in read_frames(path, 0)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_times_are_the_frames_own(tmp_path, suffix):
    path = encode(tmp_path / f"a{suffix}", texture(6), times=[0, 1, 2, 3, 13, 23])
    assert [(frame.number, frame.seconds) for frame in read_frames(path, 1)] == [(0, 0), (4, 1.3), (5, 2.3)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".flv", ".m2ts", ".3gp"])
def test_an_intact_video_gives_every_frame_on_time(tmp_path, suffix):
    frames = read_frames(encode(tmp_path / f"a{suffix}", texture()), 0)
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(30) / 10)


@pytest.mark.parametrize("name", ["100%d.mp4", "12:30.mp4", "caf\udce9\n.mp4"])
def test_any_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    path = write_fade((tmp_path / name).relative_to(tmp_path), frames=3)
    assert len(list(read_frames(path, 0))) == 3
    assert [file.name for file in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("suffix", "codec"), [(".mp4", "libx264"), (".mkv", "libx264"), (".avi", "mpeg4"), (".flv", "flv")]
)
def test_a_video_that_is_cut_short_gives_its_frames_and_then_says_so(tmp_path, suffix, codec):
    data = encode(path := tmp_path / f"cut{suffix}", texture(100), codec).read_bytes()
    path.write_bytes(data[: int(0.91 * len(data))])
    frames = read_frames(path, 0)
    assert next(frames).number == 0
    with pytest.raises(InputError, match=r"cut\.\w+ ends after .* of its 10\.0 seconds"):
        list(frames)


def test_a_trimmed_copy_and_longer_sound_are_not_taken_for_a_cut(tmp_path):
    assert len(pixels_of(encode(tmp_path / "sound.mkv", texture(), sound=8))) == 30
    # A copy that starts between key frames keeps the earlier frames, at times below zero.
    assert len(pixels_of(encode(tmp_path / "trimmed.mp4", texture(), times=range(-17, 13), g="30"))) == 13


def test_damaged_frames_are_left_out(tmp_path):
    intact = pixels_of(path := encode(tmp_path / "a.mp4", texture(50)))
    data = np.fromfile(path, np.uint8)
    data[len(data) // 2 :][:2000] = 0
    data.tofile(path)
    frames = []
    with pytest.raises(InputError, match="is damaged after"):
        frames.extend(read_frames(path, 0))
    assert frames[-1].seconds == 4.9
    for frame in frames:
        np.testing.assert_array_equal(frame.pixels, intact[round(10 * frame.seconds)])


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_the_picture_is_turned_and_mirrored_as_tagged(tmp_path, turns, mirror):
    def tag(stream):
        stream.set_display_rotation(90 * turns, hflip=mirror)  # anticlockwise, and then mirrored

    (stored,) = pixels_of(encode(tmp_path / "plain.mp4", texture(1)))
    (shown,) = pixels_of(encode(tmp_path / "tagged.mp4", texture(1), prepare=tag))
    turned = np.rot90(stored, turns)
    np.testing.assert_array_equal(shown, turned[:, ::-1] if mirror else turned)


def test_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    assert pixels_of(encode(tmp_path / "a.mp4", texture(1), prepare=widen))[0].shape == (48, 96, 3)


def test_what_moves_in_interlaced_video_has_no_combs(tmp_path):
    fields = np.zeros((8, 48, 96, 3), np.uint8)
    for time, field in enumerate(fields):
        field[:, 10 * time :][:, :10] = 255
    woven = fields[::2].copy()
    woven[:, ::2] = fields[1::2, ::2]  # the top field is the later one
    path = encode(tmp_path / "a.m2ts", list(woven), **{"x264-params": "bff=1", "qp": "5"})
    assert np.abs(np.subtract(pixels_of(path), fields[::2], dtype=int)).mean((1, 2, 3)).max() < 3


def test_a_playlist_under_a_videos_name_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "other.mp4", texture(1))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match=r"list\.mp4"):
        pixels_of(tmp_path / "list.mp4")


def test_written_video_is_what_browsers_play(tmp_path):
    content = write_fade(path := tmp_path / "a.mp4").read_bytes()
    with av.open(path) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 48, 32)
    assert content.index(b"moov") < content.index(b"mdat")
