"""`crowdkit.count`: photos, folders and videos in, a result for each picture out."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from crowdkit.errors import InputError, check_non_negative
from crowdkit.io.images import ImageSource, read_image, size_of
from crowdkit.objects.scale import checked_boxes, refuse_tiny_examples
from crowdkit.pipelines.inputs import Inputs, find_inputs
from crowdkit.pipelines.regions import ZonesSource, read_zones
from crowdkit.pipelines.sinks import folder_sinks
from crowdkit.pipelines.sources import FileSource, Photo, source_for
from crowdkit.pipelines.stages import FindLikeExamples, FindPeople, FitZones, count_in_zones
from crowdkit.pipelines.stream import Sink, Source, Stage, stream
from crowdkit.structures import Count

if TYPE_CHECKING:
    from crowdkit.core.predictor import Predictor

FilePath = str | os.PathLike[str]


def count(
    paths: FilePath | Iterable[FilePath] | Inputs,
    *,
    weights: "FilePath | Predictor | None" = None,
    zones: ZonesSource | None = None,
    boxes: ArrayLike | None = None,
    exemplar: ImageSource | None = None,
    every: float = 1,
    out: FilePath | None = None,
    device: str | None = None,
    precision: str = "auto",
    on_error: Callable[[InputError], None] | None = None,
    sinks: Sequence[Sink] = (),
) -> Generator[Count, None, None]:
    """Yield a result for each photo, and for a frame of each video `every` so many seconds.

    Args:
        paths: Photos, videos, and folders to search.
        weights: What `load` takes or returns. By default "crowd", or "objects" if there are boxes.
        zones: A zones file, or a dictionary of the same form.
        boxes: (x1, y1, x2, y2) around examples of the objects to count.
        exemplar: The picture that the boxes refer to. By default the only photo, or the only video's start.
        out: A folder for the tables and pictures that `crowdkit count --out` writes.
        on_error: Is told of each file or folder that cannot be used, and counting goes on. Without it, the
            others are counted first and then InputError is raised.
        sinks: Get every frame with its result.
    """
    # All that can be checked without a model comes first, as importing torch takes seconds.
    check_non_negative(every=every)
    regions = None if zones is None else read_zones(zones)
    inputs = paths if isinstance(paths, Inputs) else find_inputs(_as_paths(paths))
    sources = [source_for(file, every) for file in inputs.files]
    if exemplar is not None and boxes is None:
        raise InputError("An exemplar needs a box (--box X1,Y1,X2,Y2) around one object in that photo.")
    marked = None if boxes is None or not sources else _marked_picture(boxes, exemplar, sources)
    if out is not None:
        has_video = not all(isinstance(source, Photo) for source in sources)
        sinks = [*folder_sinks(Path(out), root=inputs.root, has_video=has_video, every=every), *sinks]

    stages: list[Stage] = []
    if sources:
        counter = _open_counter(weights, boxes is not None, device, precision)
        if boxes is None or marked is None:
            stages = [FindPeople(counter)]
        else:
            path, pixels = marked
            is_only_frame = [(type(source), source.path) for source in sources] == [(Photo, path)]
            kept = None if is_only_frame else counter.mark(pixels, boxes)
            stages = [FindLikeExamples(counter, boxes, path, kept)]
    if regions:
        stages = [FitZones(regions), *stages, count_in_zones]
    return _reporting_errors(sources, stages, sinks, inputs.unreadable, on_error)


def _reporting_errors(
    sources: Sequence[Source],
    stages: Sequence[Stage],
    sinks: Sequence[Sink],
    unreadable: Sequence[InputError],
    on_error: Callable[[InputError], None] | None,
) -> Generator[Count, None, None]:
    errors: list[InputError] = []
    report = on_error or errors.append
    for error in unreadable:
        report(error)
    yield from stream(sources, stages, sinks, report)
    if errors:
        raise InputError("\n".join(map(str, errors)))


def _as_paths(paths: FilePath | Iterable[FilePath]) -> list[Path]:
    try:
        return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    except TypeError:
        raise InputError("count takes paths. For images in memory, call crowdkit.load()(image).") from None


def _marked_picture(
    boxes: ArrayLike, exemplar: ImageSource | None, sources: Sequence[FileSource]
) -> tuple[Path | None, np.ndarray]:
    """The file, if any, and the pixels that the boxes refer to."""
    if exemplar is None and len(sources) > 1:
        raise InputError(
            f"There are {len(sources)} files to count. Name the photo that the boxes refer to with "
            "--exemplar, or in Python with exemplar=."
        )
    if exemplar is None or isinstance(exemplar, str | os.PathLike):
        source = sources[0] if exemplar is None else source_for(Path(exemplar), every=0)
        path, pixels = source.path, source.pixels_of(0)
    else:
        path, pixels = None, read_image(exemplar)
    refuse_tiny_examples(checked_boxes(boxes, *size_of(pixels)))
    return path, pixels


def _open_counter(
    weights: "FilePath | Predictor | None", has_boxes: bool, device: str | None, precision: str
) -> Any:
    from crowdkit.core.loading import restore
    from crowdkit.core.weights import Weights

    if weights is None:
        weights = "objects" if has_boxes else "crowd"
    if not isinstance(weights, str | os.PathLike):
        _check_kind(type(weights), "that was given", has_boxes)
        return weights
    opened = Weights.open(weights)
    _check_kind(opened.predictor_class, str(weights), has_boxes)
    return restore(opened, device=device, precision=precision)


def _check_kind(model: "type[Predictor]", name: str, has_boxes: bool) -> None:
    if model.kind == "people":
        raise InputError(f"The model {name} is for re-identification. It serves `crowdkit index`.")
    takes_boxes = "boxes" in model.prompts
    if has_boxes and not takes_boxes:
        raise InputError(
            f"The model {name} counts people and takes no --box. Leave out the box or the weights."
        )
    if takes_boxes and not has_boxes:
        raise InputError(
            f"The model {name} needs an example: add --box X1,Y1,X2,Y2 (in Python, boxes=) around one."
        )
