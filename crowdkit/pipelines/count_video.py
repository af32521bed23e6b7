"""What `crowdkit count --out` writes for a video."""

from array import array
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from crowdkit.io.files import replacing
from crowdkit.io.growing_table import GrowingTable
from crowdkit.io.video import Frame, VideoWriter
from crowdkit.pipelines.count_folder import Counted
from crowdkit.pipelines.count_inputs import PLOT, POINTS, VIDEO
from crowdkit.viz.plots import plot_over_time

SIDE_LIMITS = (480, 1920)  # of a frame's longer side, in pixels


class VideoResults:
    """The points and an annotated video, written as the frames come, and at the end a plot."""

    def __init__(self, folder: Path, stem: str, rate: float, noun: str) -> None:
        self._points = GrowingTable(folder / f"{stem}{POINTS}", ["frame", "seconds", "x", "y", "score"])
        self._video = VideoWriter(folder / f"{stem}{VIDEO}", rate)
        self._plot = folder / f"{stem}{PLOT}"
        self._noun = noun
        self._seconds, self._counts = array("d"), array("d")
        self._in_zones: dict[str, array[float]] = defaultdict(lambda: array("d"))

    def add(self, frame: Frame, counted: Counted, clock: str) -> None:
        self._seconds.append(frame.seconds)
        self._counts.append(counted.found.count)
        for name, count in counted.in_zones.items():
            self._in_zones[name].append(count)
        times = {"frame": frame.index, "seconds": round(frame.seconds, 3)}
        self._points.add(
            {**times, "x": x, "y": y, "score": score}
            for (x, y), score in zip(counted.found.points, counted.found.scores, strict=True)
        )
        self._video.add(np.asarray(counted.draw(note=f" at {clock}", side_limits=SIDE_LIMITS)))

    def close(self) -> None:
        self._video.close()
        if self._seconds:
            plot = plot_over_time(self._seconds, self._counts, self._in_zones, self._noun.capitalize())
            with replacing(self._plot) as file:
                Image.fromarray(plot).save(file, "PNG")
