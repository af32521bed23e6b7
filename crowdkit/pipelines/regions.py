"""Named polygons, and the points that lie in them."""

import json
import math
import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from crowdkit.errors import InputError

ZonesSource = str | os.PathLike[str] | Mapping[str, Any]

EXAMPLE = '{"size": [1024, 768], "stage": [[0, 0], [400, 0], [400, 300], [0, 300]]}'
ADD_THE_SIZE = (
    'Add the size of the picture that the zones were drawn on to their file: "size": [WIDTH, HEIGHT].'
)
EDGE_TOLERANCE = 0.1  # of a side; usual resolutions differ by more, as 720 and 640 do
SHAPE_TOLERANCE = 0.02  # between the aspect ratios of one view at two resolutions
SMALLEST_LOOP = 0.01  # of a zone's area; a double click leaves a smaller one, which does no harm
MOST_CORNERS = 5000


@dataclass(frozen=True)
class Zones:
    """Parts of a picture that are counted apart. They may overlap.

    Attributes:
        polygons: By name, one or more outlines [K, 2] in pixels.
        drawn_on: The width and height of the picture that they were drawn on, if that is known.
    """

    polygons: dict[str, list[np.ndarray]] = field(default_factory=dict)
    drawn_on: tuple[int, int] | None = None

    def count(self, points: np.ndarray, size: tuple[int, int]) -> dict[str, int]:
        """How many of the points [N, 2] lie in each zone, in a picture of this width and height."""
        points = points.clip(0, np.subtract(size, 1e-6))  # one on the picture's edge is inside it
        return {
            name: int(np.any([contains(outline, points) for outline in outlines], axis=0).sum())
            for name, outlines in self.polygons.items()
        }

    def fitted_to(self, size: tuple[int, int]) -> "Zones":
        """The same zones in the pixels of a picture of this size. InputError says why they do not fit it."""
        if self.drawn_on is None:
            self._check_within(size)
            return Zones(self.polygons, size)
        zoom = np.divide(size, self.drawn_on)
        if not math.isclose(*zoom, rel_tol=SHAPE_TOLERANCE):
            width, height = self.drawn_on
            raise InputError(
                f"the zones were drawn on one of another shape, {width} x {height}. Draw them on this one."
            )
        return Zones(
            {name: [outline * zoom for outline in each] for name, each in self.polygons.items()}, size
        )

    def _check_within(self, size: tuple[int, int]) -> None:
        """A larger resolution shows only past the right and the bottom edge."""
        corners = {name: np.vstack(outlines) for name, outlines in self.polygons.items()}
        # Zones that begin before the left or the top edge were drawn with a margin, which any edge may have.
        margin = -min((each.min(initial=0) for each in corners.values()), default=0)
        limit = np.multiply(size, 1 + EDGE_TOLERANCE) + margin
        for name, each in corners.items():
            if (each.min(axis=0) >= size).any() or (each.max(axis=0) <= 0).any():
                raise InputError(f"the zone {name!r} lies outside it. {ADD_THE_SIZE}")
            if (each > limit).any():
                raise InputError(f"the zone {name!r} reaches far outside it. {ADD_THE_SIZE}")


def contains(outline: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which points [N, 2] lie in a polygon [K, 2]. A point on the border of two polygons is in just one."""
    x, y = points.T
    inside = np.zeros(len(points), bool)
    for edge in zip(outline, np.roll(outline, 1, axis=0), strict=True):
        (x1, y1), (x2, y2) = sorted(edge, key=lambda corner: corner[1])  # neighbours then round alike
        inside ^= (y1 <= y) & (y < y2) & ((x - x1) * (y2 - y1) < (y - y1) * (x2 - x1))
    return inside


def read_zones(source: ZonesSource) -> Zones:
    """Read names and their corners from a dictionary or a JSON file, or the shapes of a LabelMe file."""
    where = "" if isinstance(source, Mapping) else f" in {source}"
    try:
        if isinstance(source, Mapping):
            text: str | bytes = json.dumps(dict(source), default=lambda array: array.tolist())
        else:
            text = Path(source).read_bytes()
        content = json.loads(text, object_pairs_hook=_without_repeats)
        is_labelme = isinstance(content, dict) and "shapes" in content and "imagePath" in content
        zones = _from_labelme(content) if is_labelme else _from_names(content)
        if not zones.polygons:
            raise InputError("it holds no polygon.")
    except InputError as problem:
        raise InputError(f"Cannot read the zones{where}: {problem}") from None
    except OSError as error:
        raise InputError(f"Cannot read the zones{where}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"Cannot read the zones{where}: the file is not UTF-8. Save it as that.") from None
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        problem_in_form = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"Cannot read the zones{where}: {problem_in_form}. Expected JSON such as {EXAMPLE}."
        ) from None
    return zones


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [name for name, times in Counter(name for name, _ in pairs).items() if times > 1]:
        raise InputError(f"{repeated[0]!r} is there twice. Rename one.")
    return dict(pairs)


def _from_names(content: Any) -> Zones:
    if not isinstance(content, dict):
        raise ValueError("it does not begin with {")
    size = None
    if "size" in content and not _is_polygon(content["size"]):  # a zone may have that name
        if not _is_pair(content["size"]):
            raise ValueError('its "size" is not two numbers [width, height]')
        size = _size(*content.pop("size"))
    return Zones({name: [_outline(name, corners)] for name, corners in content.items()}, size)


def _from_labelme(content: dict[str, Any]) -> Zones:
    polygons = defaultdict(list)
    for shape in content["shapes"]:
        name, corners = (shape["label"] or "").strip(), shape["points"]
        kind = shape.get("shape_type") or "polygon"
        if kind == "rectangle" and len(corners) == 2:
            (x1, y1), (x2, y2) = corners
            corners = [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]
        if kind in ("polygon", "rectangle"):
            polygons[name].append(_outline(name, corners))
        elif kind != "point":  # the same file may hold labelled heads
            raise InputError(f"{name!r} is a {kind}. Draw it as a polygon or a rectangle.")
    width, height = content.get("imageWidth"), content.get("imageHeight")
    return Zones(dict(polygons), _size(width, height) if width and height else None)


def _size(width: Any, height: Any) -> tuple[int, int]:
    if min(int(width), int(height)) < 1:
        raise InputError(f"a picture cannot be {width} x {height} pixels.")
    return int(width), int(height)


def _is_polygon(value: Any) -> bool:
    return isinstance(value, list) and len(value) >= 3


def _is_pair(value: Any) -> bool:
    has_two = isinstance(value, list) and len(value) == 2
    return has_two and all(type(number) in (int, float) and math.isfinite(number) for number in value)


def _outline(name: str, corners: Any) -> np.ndarray:
    if not name:
        raise InputError("a zone has no name.")
    if not _is_polygon(corners):
        raise ValueError(f"{name!r} is not a list of three or more corners")
    if len(corners) > MOST_CORNERS:
        raise InputError(f"{name!r} has {len(corners)} corners, and the limit is {MOST_CORNERS}.")
    for corner in corners:
        if not _is_pair(corner):
            raise ValueError(f"{name!r} has the corner {json.dumps(corner)}, which is not two numbers [x, y]")
    outline = np.array(corners, np.float64)
    if abs(outline).max() <= 1:
        raise InputError(f"{name!r} seems to be in fractions of the picture. Give its corners in pixels.")
    if (crossing := _self_crossing(outline)) is not None:
        x, y = crossing
        raise InputError(
            f"{name!r} crosses itself at ({x:.0f}, {y:.0f}). List its corners in order around it."
        )
    if _area(outline) < 0.5:
        raise InputError(f"{name!r} is flat or crosses itself. List its corners in order around it.")
    return outline


def _self_crossing(outline: np.ndarray) -> np.ndarray | None:
    """A point where two edges cross, and so cut the polygon into two loops of which neither is tiny."""
    edges = np.roll(outline, -1, axis=0) - outline
    for first, (start, edge) in enumerate(zip(outline, edges, strict=True)):
        offsets, turns = outline - start, _cross(edge, edges)
        with np.errstate(divide="ignore", invalid="ignore"):  # parallel edges do not cross
            along_first, along_second = _cross(offsets, edges) / turns, _cross(offsets, edge) / turns
        crosses = (along_first > 0) & (along_first < 1) & (along_second >= 0) & (along_second <= 1)
        for second in np.flatnonzero(crosses):
            point = start + along_first[second] * edge
            after_first = np.roll(outline, -(first + 1), axis=0)
            loops = np.split(after_first, [(second - first) % len(outline)])
            small, large = sorted(_area(np.vstack([point, loop])) for loop in loops)
            if small > SMALLEST_LOOP * large:
                return point
    return None


def _area(outline: np.ndarray) -> float:
    return abs(_cross(outline, np.roll(outline, -1, axis=0)).sum()) / 2


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
