"""CSV files that are safe to open in a spreadsheet, and still readable after one has saved them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

import numpy as np

from crowdkit.errors import InputError
from crowdkit.io.files import replacing

SEPARATORS = ",;\t|"
MAX_HEADER_LINE = 50

# A spreadsheet would evaluate such text. Matching apostrophes too makes adding one reversible.
_FORMULA = re.compile(r"['\s]*[=+\-@]")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def write_csv(path: Path | str, rows: Iterable[Mapping[str, object]]) -> None:
    """Write rows as UTF-8 under a header of all their keys. A missing value or None is an empty cell.

    Text that begins with = + - or @ gets an apostrophe in front, which `read_table` takes off again.
    """
    rows = list(rows)
    columns = list(dict.fromkeys(key for row in rows for key in row))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(as_text, columns))
    writer.writerows([as_text(row.get(column)) for column in columns] for row in rows)
    with replacing(Path(path)) as file:
        file.write(text.getvalue().encode(errors="backslashreplace"))  # a file name need not be UTF-8


def as_text(cell: object) -> object:
    """Keep a spreadsheet from evaluating a cell."""
    return f"'{cell}" if isinstance(cell, str | Path) and _FORMULA.match(str(cell)) else cell


def _unprotect(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def read_lines(path: Path) -> list[str]:
    """Read UTF-8 text as lines, each with its ending."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.readlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel).") from None


def line_error(path: Path, line: int, problem: str) -> InputError:
    return InputError(f"{path}, line {line}: {problem}")


@dataclass(frozen=True)
class Table:
    """The cells of a file by lower-case column name, and the line on which each row begins."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]

    def numbers(self, *columns: str) -> np.ndarray:
        """Parse columns as finite float64 [rows, columns], with NaN for an empty cell.

        A comma is a decimal mark if some cell can be read in no other way, as 12,5 can and 1,234 cannot.
        """
        cells = [cell for column in columns for cell in self.columns[column]]
        decimal_comma = any("," in cell and not _MAYBE_THOUSANDS.fullmatch(cell) for cell in cells)
        other_mark = "." if decimal_comma else ","
        values = []
        for cell, (column, line) in zip(cells, product(columns, self.lines), strict=True):
            if other_mark in cell and _MAYBE_THOUSANDS.fullmatch(cell):
                problem = f"{column} is {cell!r}, which could be {cell[:-4]}{cell[-3:]} or a decimal."
                raise line_error(
                    self.path, line, f"{problem} Use decimal points and no thousands separators."
                )
            value = parse_number(cell.replace(",", "."))
            if cell and not math.isfinite(value):
                raise line_error(
                    self.path, line, f"{column} is {cell!r}, not a plain finite number like 1234.5."
                )
            values.append(value)
        return np.reshape(values, (len(columns), -1)).T


def parse_number(text: str) -> float:
    """Parse a number, or return NaN."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def find_header(lines: Sequence[str], required: Sequence[str]) -> tuple[int, str] | None:
    """Find the index of the first line that names the required columns, and the separator that it uses."""
    for index, line in enumerate(islice(lines, MAX_HEADER_LINE)):
        for separator in SEPARATORS:
            if {*required} <= {cell.strip().strip('"').strip().lower() for cell in line.split(separator)}:
                return index, separator
    return None


def read_table(path: Path | str, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the named columns, in any order and letter case, with any of the usual separators.

    Lines above the header, empty rows, repeated headers, other columns and spaces around cells are ignored.

    Raises:
        InputError: There is no such header, or a row does not fit it.
    """
    path = Path(path)
    lines = read_lines(path)
    if (found := find_header(lines, required)) is None:
        raise InputError(
            f"{path} has no header row with the columns {', '.join(required)} (separated by commas, "
            f"semicolons or tabs). It begins {''.join(lines[:1]).strip()[:60]!r}."
        )
    (header_line, header), *rows = _split_rows(path, lines, *found)
    header = [name.lower() for name in header]
    places = {name: header.index(name) for name in [*required, *optional] if name in header}
    if repeated := [name for name in places if header.count(name) > 1]:
        raise line_error(path, header_line, f"two columns are named {repeated[0]}. Rename one.")

    rows = [(line, cells) for line, cells in rows if [cell.lower() for cell in cells] != header]
    last_needed = max(places.values())
    for line, cells in rows:
        if len(cells) <= last_needed or any(cells[len(header) :]):
            cause = (
                "Is the line cut short?"
                if len(cells) < len(header)
                else "Quote cells that hold the separator."
            )
            raise line_error(path, line, f"{len(cells)} cells under a header of {len(header)}. {cause}")
    columns = {name: [_unprotect(cells[place]) for _, cells in rows] for name, place in places.items()}
    return Table(path, columns, [line for line, _ in rows])


def _split_rows(path: Path, lines: list[str], start: int, separator: str) -> list[tuple[int, list[str]]]:
    """List the non-empty rows from `lines[start]` on, each with its line number."""
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = [], start + 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows.append((line, cells))
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise line_error(path, line, f"{error}. Check its quotation marks.") from None
    return rows
