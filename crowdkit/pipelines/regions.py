"""Named polygons, and the points that lie in them."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from crowdkit.errors import InputError

EXAMPLE = '{"stage": [[0, 0], [400, 0], [400, 300], [0, 300]]}'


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

    def misfit(self, size: tuple[int, int]) -> str | None:
        """Why the zones seem not to be meant for a picture of this width and height."""
        if self.drawn_on and self.drawn_on != size:
            return "the zones were drawn on a picture of {} x {}".format(*self.drawn_on)
        for name, outlines in self.polygons.items():
            shares = np.vstack(outlines) / size
            if shares.min() < -0.05 or shares.max() > 1.05:  # corners on the edge are rarely exact
                return f"the zone {name!r} reaches outside it"
        return None


def contains(outline: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which points [N, 2] lie in a polygon [K, 2]. A point on the border of two polygons is in just one."""
    x, y = points.T
    inside = np.zeros(len(points), bool)
    for edge in zip(outline, np.roll(outline, 1, axis=0), strict=True):
        (x1, y1), (x2, y2) = sorted(edge, key=lambda corner: corner[1])  # neighbours then round alike
        inside ^= (y1 <= y) & (y < y2) & ((x - x1) * (y2 - y1) < (y - y1) * (x2 - x1))
    return inside


def read_zones(path: Path) -> Zones:
    """Read a JSON object of names and their corners, or the polygons and rectangles of a LabelMe file."""
    try:
        content = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        is_labelme = isinstance(content, dict) and "shapes" in content and "imagePath" in content
        zones = _from_labelme(content) if is_labelme else _from_names(content)
        if not zones.polygons:
            raise InputError("it holds no polygon.")
    except InputError as problem:
        raise InputError(f"Cannot read the zones in {path}: {problem}") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        problem_in_form = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"Cannot read the zones in {path}: {problem_in_form}. Expected JSON such as {EXAMPLE}."
        ) from None
    return zones


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = [name for name, _ in pairs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{repeated[0]!r} is there twice. Rename one.")
    return dict(pairs)


def _from_names(content: Any) -> Zones:
    if not isinstance(content, dict):
        raise ValueError("it does not begin with {")
    return Zones({name: [_outline(name, corners)] for name, corners in content.items()})


def _from_labelme(content: dict[str, Any]) -> Zones:
    polygons = defaultdict(list)
    for shape in content["shapes"]:
        name, corners, kind = (
            (shape["label"] or "").strip(),
            shape["points"],
            shape.get("shape_type") or "polygon",
        )
        if kind == "rectangle" and len(corners) == 2:
            (x1, y1), (x2, y2) = corners
            corners = [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]
        if kind in ("polygon", "rectangle"):
            polygons[name].append(_outline(name, corners))
        elif kind != "point":  # the same file may hold labelled heads
            raise InputError(f"{name!r} is a {kind}. Draw it as a polygon or a rectangle.")
    width, height = content.get("imageWidth"), content.get("imageHeight")
    return Zones(dict(polygons), (int(width), int(height)) if width and height else None)


def _outline(name: str, corners: Any) -> np.ndarray:
    if not name:
        raise InputError("a zone has no name.")
    if not (isinstance(corners, list) and len(corners) >= 3):
        raise ValueError(f"{name!r} is not a list of three or more corners")
    for corner in corners:
        is_pair = isinstance(corner, list) and len(corner) == 2
        if not (is_pair and all(type(value) in (int, float) and math.isfinite(value) for value in corner)):
            raise ValueError(f"{name!r} has the corner {json.dumps(corner)}, which is not two numbers [x, y]")
    outline = np.array(corners, np.float64)
    if abs(outline).max() <= 1:
        raise InputError(f"{name!r} seems to be in fractions of the picture. Give its corners in pixels.")
    x, y = outline.T
    if abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) < 1:
        raise InputError(f"{name!r} is flat or crosses itself. List its corners in order around it.")
    return outline
