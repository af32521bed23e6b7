"""The files that a count writes. Nothing is overwritten."""

import os
from array import array
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from crowdkit.datasets.labels.cvat import write_cvat
from crowdkit.errors import InputError
from crowdkit.io.files import replacing
from crowdkit.io.growing_table import GrowingTable
from crowdkit.io.names import Stems
from crowdkit.io.point_files import write_points
from crowdkit.pipelines.stream import InBackground, Sink
from crowdkit.structures import Count, Frame
from crowdkit.viz.overlays import draw_count, heat_cells

if TYPE_CHECKING:  # photos need neither PyAV nor Matplotlib, which are slow to import
    from crowdkit.io.video import VideoWriter

TABLE, CVAT = ".csv", ".cvat.xml"
POINTS, DOTS, HEAT, VIDEO, PLOT = ".points.csv", ".dots.jpg", ".heat.jpg", ".dots.mp4", ".plot.png"
VIDEO_SIDE_LIMITS = (480, 1920)  # of a frame's longer side, in pixels


def is_result(path: Path) -> bool:
    """Points are written before pictures, so a photo that only happens to have such a name has none."""
    return any(
        path.name.endswith(suffix) and path.with_name(path.name.removesuffix(suffix) + POINTS).exists()
        for suffix in (DOTS, HEAT, VIDEO, PLOT)
    )


def folder_sinks(path: Path, *, root: Path, has_video: bool, every: float) -> list[Sink]:
    """Everything that `crowdkit count --out` writes. Photos are named relative to `root`."""
    folder = Folder(path, root)
    slow = [
        PointFiles(folder),
        Dots(folder, every),
        HeatMaps(folder),
        PlotsOverTime(folder),
        CvatFile(folder),
    ]
    return [CountTable(folder, has_video), InBackground(slow)]


class Folder:
    """Gives the run, and each of its sources, a stem that no file and no other process has."""

    def __init__(self, path: Path, root: Path) -> None:
        if path.is_file():
            raise InputError(f"The results need a folder, and {path} is a file.")
        path.mkdir(parents=True, exist_ok=True)
        self.path = path
        self._root = root
        self._stems = Stems(path, [TABLE, CVAT, POINTS, DOTS, HEAT, VIDEO, PLOT])
        self._taken: dict[Path, str] = {}

    @cached_property
    def run_stem(self) -> str:
        return self._stems.take("counts", TABLE)

    def stem_of(self, source: Path) -> str:
        if source not in self._taken:
            self._taken[source] = self._stems.take(source.stem, POINTS)
        return self._taken[source]

    def name_of(self, source: Path) -> str:
        return Path(os.path.relpath(source, self._root)).as_posix()


class CountTable(Sink):
    """A row for each frame, on disk before the result is yielded."""

    def __init__(self, folder: Folder, has_video: bool) -> None:
        self._folder = folder
        self._has_video = has_video
        self._table: GrowingTable | None = None

    def write(self, frame: Frame, result: Count) -> None:
        path = self._folder.path / f"{self._folder.run_stem}{TABLE}"
        times = {"frame": result.frame, "seconds": result.seconds} if self._has_video else {}
        zones = {f"zone:{name}": count for name, count in result.zones.items()}
        stem = self._folder.stem_of(frame.source)
        row = {"image": frame.source, **times, "count": round(result.count, 1), **zones, "outputs": stem}
        self._table = self._table or GrowingTable(path, list(row))
        self._table.add([row])


class CvatFile(Sink):
    """The points of the frames that are files of their own, which CVAT can show."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._images: dict[str, tuple[tuple[int, int], np.ndarray]] = {}
        self._examples: dict[str, list[list[float]]] = {}
        self._label = "person"

    def write(self, frame: Frame, result: Count) -> None:
        if frame.seconds is None:
            name = self._folder.name_of(frame.source)
            self._images[name], self._examples[name] = (frame.size, result.points), result.examples.tolist()
            self._label = "person" if result.noun == "people" else "object"

    def close(self) -> None:
        if self._images:
            path = self._folder.path / f"{self._folder.run_stem}{CVAT}"
            write_cvat(path, self._images, label=self._label, examples=self._examples)


class SourceSink(Sink):
    """Writes files that belong to one source each."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def _path(self, frame: Frame, suffix: str) -> Path:
        return self._folder.path / f"{self._folder.stem_of(frame.source)}{suffix}"


class PointFiles(SourceSink):
    """A photo's point file, or a table of a video's points that grows as the frames come."""

    _table: GrowingTable | None = None

    def write(self, frame: Frame, result: Count) -> None:
        path = self._path(frame, POINTS)
        if frame.seconds is None:
            name = self._folder.name_of(frame.source)
            write_points(path, {name: (result.points, result.scores)}, {name: result.examples.tolist()})
            return
        self._table = self._table or GrowingTable(path, ["frame", "seconds", "x", "y", "score"])
        self._table.add(
            {"frame": result.frame, "seconds": result.seconds, "x": x, "y": y, "score": score}
            for (x, y), score in zip(result.points, result.scores, strict=True)
        )

    def end_source(self) -> None:
        self._table = None


class Dots(SourceSink):
    """Each frame with its dots, as a photo or as a video of frames that are `every` seconds apart."""

    def __init__(self, folder: Folder, every: float) -> None:
        super().__init__(folder)
        self._every = every
        self._video: VideoWriter | None = None

    def write(self, frame: Frame, result: Count) -> None:
        if frame.seconds is None:
            _save(
                draw_count(frame.pixels, result), self._path(frame, DOTS), "JPEG", quality=92, subsampling=0
            )
            return
        if self._video is None:
            from crowdkit.io.video import VideoWriter

            # True speed, or a time-lapse where that would be under a frame a second.
            seconds_each = min(max(self._every, 1 / frame.rate), 1)
            self._video = VideoWriter(self._path(frame, VIDEO), 1 / seconds_each)
        self._video.add(np.asarray(draw_count(frame.pixels, result, side_limits=VIDEO_SIDE_LIMITS)))

    def end_source(self) -> None:
        video, self._video = self._video, None
        if video:
            video.close()


class HeatMaps(SourceSink):
    """The points of all a source's frames, as a heat map over its first."""

    _first: tuple[Frame, Count] | None = None

    def write(self, frame: Frame, result: Count) -> None:
        if self._first is None:
            self._first = frame, result
            self._cells, self._frames, self._total = heat_cells(result.points, frame.size), 1, result.count
        else:
            self._cells += heat_cells(result.points, frame.size, self._cells.shape)
            self._frames += 1
            self._total += result.count

    def end_source(self) -> None:
        if self._first is None:
            return
        (frame, result), self._first = self._first, None
        caption = None
        if self._frames > 1:
            mean = self._total / self._frames
            caption = f"{result.noun.capitalize()}: a mean of {mean:.1f} in {self._frames} frames"
            result = replace(result, zones={})
        picture = draw_count(frame.pixels, result, heat=self._cells, caption=caption)
        _save(picture, self._path(frame, HEAT), "JPEG", quality=92)


class PlotsOverTime(SourceSink):
    """The counts of each source whose frames have times."""

    _path_and_noun: tuple[Path, str] | None = None

    def write(self, frame: Frame, result: Count) -> None:
        if frame.seconds is None:
            return
        if self._path_and_noun is None:
            self._path_and_noun = self._path(frame, PLOT), result.noun
            self._seconds, self._counts = array("d"), array("d")
            self._zones = {name: array("d") for name in result.zones}
        self._seconds.append(frame.seconds)
        self._counts.append(result.count)
        for name, count in result.zones.items():
            self._zones[name].append(count)

    def end_source(self) -> None:
        if self._path_and_noun is None:
            return
        from crowdkit.viz.plots import plot_over_time

        (path, noun), self._path_and_noun = self._path_and_noun, None
        plot = plot_over_time(self._seconds, self._counts, self._zones, noun.capitalize())
        _save(Image.fromarray(plot), path, "PNG")


def _save(picture: Image.Image, path: Path, image_format: str, **options: int) -> None:
    with replacing(path) as file:
        picture.save(file, image_format, **options)
