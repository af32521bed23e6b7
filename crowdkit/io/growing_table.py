"""A CSV file that is written as its rows come."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from crowdkit.io.tables import as_text


class GrowingTable:
    """Rows that were added outlive a killed process. Cells are as in `write_csv`."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self.path = path
        self.columns = columns
        self._write("w", [columns])

    def add(self, rows: Iterable[Mapping[str, object]]) -> None:
        self._write("a", ([row.get(column) for column in self.columns] for row in rows))

    def _write(self, mode: str, rows: Iterable[Sequence[object]]) -> None:
        with self.path.open(mode, encoding="utf-8", errors="backslashreplace", newline="") as file:
            csv.writer(file).writerows(map(as_text, row) for row in rows)
