"""What is done to each frame."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from crowdkit.errors import InputError
from crowdkit.objects.scale import checked_boxes
from crowdkit.pipelines.regions import ADD_THE_SIZE, Zones
from crowdkit.pipelines.stream import UnusableSourceError
from crowdkit.structures import Count, Frame

if TYPE_CHECKING:
    from crowdkit.crowd.counter import Counter
    from crowdkit.objects.counter import Exemplar, ExemplarCounter


@dataclass(frozen=True)
class FindPeople:
    counter: "Counter"

    def __call__(self, frame: Frame, result: Count) -> Count:
        return _with_points(result, self.counter(frame.pixels))


@dataclass(frozen=True, eq=False)
class FindLikeExamples:
    """Finds what `boxes` show in the first frame of the file `marked_in`.

    Attributes:
        exemplar: What the counter keeps of them. It is not needed if that frame is the only one.
    """

    counter: "ExemplarCounter"
    boxes: ArrayLike
    marked_in: Path | None
    exemplar: "Exemplar | None"

    def __call__(self, frame: Frame, result: Count) -> Count:
        if self.marked_in and frame.number == 0 and frame.source.samefile(self.marked_in):
            result = replace(result, examples=checked_boxes(self.boxes, *frame.size))
        boxes = self.boxes if self.exemplar is None else None
        return _with_points(result, self.counter(frame.pixels, boxes, exemplar=self.exemplar))


class FitZones:
    """Gives a result the zones' outlines in its own pixels. It comes first, as a misfit needs no count."""

    def __init__(self, zones: Zones) -> None:
        self._zones = zones
        self._first: tuple[Path, tuple[int, int]] | None = None

    def __call__(self, frame: Frame, result: Count) -> Count:
        try:
            fitted = self._zones.fitted_to(frame.size)
            if self._zones.drawn_on is None:
                self._check_same_size(frame)
        except InputError as misfit:
            raise UnusableSourceError(
                f"{frame.source} is {_in_words(frame.size)} pixels, and {misfit}"
            ) from None
        return replace(result, outlines=fitted.polygons)

    def _check_same_size(self, frame: Frame) -> None:
        self._first = self._first or (frame.source, frame.size)
        source, size = self._first
        if frame.size != size:
            raise InputError(f"{source} is {_in_words(size)}, so the zones cannot fit both. {ADD_THE_SIZE}")


def count_in_zones(frame: Frame, result: Count) -> Count:
    return replace(result, zones=Zones(result.outlines).count(result.points, frame.size))


def _with_points(result: Count, found: Count) -> Count:
    return replace(result, count=found.count, points=found.points, scores=found.scores, noun=found.noun)


def _in_words(size: tuple[int, int]) -> str:
    width, height = size
    return f"{width} x {height}"
