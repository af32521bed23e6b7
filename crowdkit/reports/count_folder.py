"""What `crowdkit count --out` writes."""

from pathlib import Path

import numpy as np

from crowdkit.io.files import unused_path
from crowdkit.io.point_files import write_points
from crowdkit.io.results import Count
from crowdkit.io.tables import write_csv
from crowdkit.reports.overlays import draw_points

OVERLAY_SUFFIX = ".dots.jpg"


class CountFolder:
    """Points and an overlay per photo, and a table of the counts. No existing file is overwritten."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows: list[dict[str, object]] = []

    def holds(self, image: Path) -> bool:
        """Whether an image is an overlay from an earlier run, and so not a photo to count."""
        return image.name.endswith(OVERLAY_SUFFIX) and image.parent.resolve() == self.path.resolve()

    def add(self, photo: Path, pixels: np.ndarray, found: Count) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        points, dots = (unused_path(self.path, photo.stem, end) for end in (".points.csv", OVERLAY_SUFFIX))
        write_points(points, {str(photo): (found.points, found.scores)})
        draw_points(pixels, found.points, f"{found.count:.0f} people").save(dots, quality=92, subsampling=0)
        self.rows.append(
            {"image": photo, "count": round(found.count, 1), "points": points.name, "dots": dots.name}
        )

    def write_table(self) -> None:
        if self.rows:
            write_csv(unused_path(self.path, "counts", ".csv"), self.rows)
