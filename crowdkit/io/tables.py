"""CSV files that are safe to open in a spreadsheet, and still readable after one has saved them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, product, zip_longest
from pathlib import Path

import numpy as np

from crowdkit.errors import InputError
from crowdkit.io.files import replacing

SEPARATORS = ",;\t|"
MAX_HEADER_LINE = 50

# Other names that people and tools give a column. Where a file has several, the first is read.
SYNONYMS = {
    "image": "images image_path imagepath img_path file_path filepath filename file_name image_name "
    "imagename image_file image_filename img_name img file path photo image_id",
    "x": "x_px cx center_x centre_x x_center x_centre",
    "y": "y_px cy center_y centre_y y_center y_centre",
    "label": "class category labels classes categories label_name class_name category_name species "
    "label_id class_id category_id cls type kind",
    "split": "subset",
    "identity": "person_id pid",
    "camera": "camera_id cam_id camid cam",
}

# A spreadsheet would evaluate such text. Matching apostrophes too makes adding one reversible.
_FORMULA = re.compile(r"['\s]*[=+\-@]")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")

Row = tuple[int, list[str]]  # the line on which it begins, and its cells


def write_csv(path: Path | str, rows: Iterable[Mapping[str, object]]) -> None:
    """Write rows as UTF-8 under a header of all their keys. A missing value or None is an empty cell.

    Text that begins with = + - or @ gets an apostrophe in front, which `read_table` takes off again.
    """
    rows = list(rows)
    columns = list(dict.fromkeys(key for row in rows for key in row))
    cells = ([as_text(row.get(column)) for column in columns] for row in rows)
    write_cells(path, chain([map(as_text, columns)], cells))


def write_cells(path: Path | str, rows: Iterable[Iterable[object]]) -> None:
    """Write rows just as they are. Text from users must have been through `as_text`."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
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
        raise InputError(
            f"{path} is not UTF-8 text. Save it as UTF-8, in a text editor or as 'CSV UTF-8' in Excel."
        ) from None


def line_error(path: Path, line: int, problem: str) -> InputError:
    return InputError(f"{path}, line {line}: {problem}")


@dataclass(frozen=True)
class Table:
    """The cells of a file.

    Attributes:
        columns: Those that were asked for, by the name that was asked for.
        lines: The line on which each row begins.
        other_columns: The rest, by lower-case name.
        repeated_headers: The lines on which the header comes again.
    """

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    separator: str = ","
    other_columns: dict[str, list[str]] = field(default_factory=dict)
    repeated_headers: list[int] = field(default_factory=list)

    def numbers(self, *columns: str) -> np.ndarray:
        """Parse columns as finite float64 [rows, columns], with NaN for an empty cell.

        A comma is a decimal mark if some cell can be read in no other way, as 12,5 can and 1,234 cannot.
        """
        cells = [cell for column in columns for cell in self.columns[column]]
        with_comma = [cell for cell in cells if "," in cell]
        decimal_comma = not all(map(_MAYBE_THOUSANDS.fullmatch, with_comma))
        doubtful = [] if decimal_comma else with_comma
        if decimal_comma or self._dots_may_group_digits(cells):
            doubtful += [cell for cell in cells if "." in cell and _MAYBE_THOUSANDS.fullmatch(cell)]

        def refusal(place: int, problem: str) -> InputError:
            column, row = divmod(place, len(self.lines))
            return line_error(self.path, self.lines[row], f"{columns[column]} is {cells[place]!r}, {problem}")

        if doubtful:
            whole = re.sub("[.,]", "", doubtful[0])
            advice = "Use decimal points and no thousands separators."
            raise refusal(cells.index(doubtful[0]), f"which could be {whole} or a decimal. {advice}")
        values = np.array([parse_number(cell.replace(",", ".")) for cell in cells])
        for place in np.flatnonzero(~np.isfinite(values)).tolist():
            if cells[place]:
                raise refusal(place, "not a plain finite number like 1234.5.")
        return values.reshape(len(columns), -1).T

    def _dots_may_group_digits(self, cells: list[str]) -> bool:
        """Whether every number with a dot could be some thousands of pixels, as 1.430 could and 1.43 not."""
        # Where commas separate the cells, a dot is seldom anything but a decimal point.
        grouped = re.compile(r"[1-9]\.\d{3}" if self.separator == "," else r"[1-9]\d?\.\d{3}")
        return all(grouped.fullmatch(cell) for cell in cells if "." in cell)


def parse_number(text: str) -> float:
    """Parse a number, or return NaN."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def column_name(cell: str) -> str:
    """One spelling for `Image Path`, `image-path` and `#image_path`, or for `X (px)` and `x_px`."""
    return re.sub(r"[\s\-_()\[\]#\"]+", "_", cell.lower()).strip("_")


def find_column(header: Sequence[str], name: str) -> int | None:
    """The place of a column, under its name or a synonym, in a header of `column_name`s."""
    names = [name, *SYNONYMS.get(name, "").split()]
    return next((header.index(synonym) for synonym in names if synonym in header), None)


def find_header(lines: Sequence[str], required: Sequence[str]) -> tuple[int, str] | None:
    """Find the index of the first line that names the required columns, and the separator that it uses."""
    return next((place for place, missing in _header_candidates(lines, required) if not missing), None)


def _header_candidates(
    lines: Sequence[str], required: Sequence[str]
) -> Iterator[tuple[tuple[int, str], list[str]]]:
    """Each of the first lines with each separator, and the columns that it would lack as the header."""
    for (index, line), separator in product(enumerate(lines[:MAX_HEADER_LINE]), SEPARATORS):
        header = [column_name(cell) for cell in line.split(separator)]
        yield (index, separator), [name for name in required if find_column(header, name) is None]


def _no_header(path: Path, lines: list[str], required: Sequence[str]) -> InputError:
    candidates = _header_candidates(lines or [""], required)
    (index, _), missing = min(candidates, key=lambda candidate: len(candidate[1]))
    shown = "".join(lines[index : index + 1]).strip()[:80]
    if len(missing) < len(required):
        return line_error(path, index + 1, f"the header {shown!r} has no column {' or '.join(missing)}.")
    return InputError(
        f"{path} has no header row with the columns {', '.join(required)} (separated by commas, "
        f"semicolons or tabs). It begins {shown!r}."
    )


def read_table(
    path: Path | str, required: Sequence[str], optional: Sequence[str] = (), omissible: Sequence[str] = ()
) -> Table:
    """Read the named columns, in any order and letter case, with any of the usual separators.

    Lines above the header, empty rows, repeated headers and spaces around cells are ignored.

    Args:
        optional: Columns that the file may lack.
        omissible: Columns that the file may lack, and that a row may end before.

    Raises:
        InputError: There is no such header, or a row does not fit it.
    """
    path = Path(path)
    lines = read_lines(path)
    if (found := find_header(lines, required)) is None:
        raise _no_header(path, lines, required)
    start, separator = found
    (header_line, header_cells), *rows = _split_rows(path, lines, start, separator)
    header = [column_name(cell) for cell in header_cells]
    places = {
        name: place
        for name in [*required, *optional, *omissible]
        if (place := find_column(header, name)) is not None
    }
    if missing := [name for name in required if name not in places]:
        raise line_error(path, header_line, f"there is no column {missing[0]}. Check the quotation marks.")
    if repeated := [header[place] for place in places.values() if header.count(header[place]) > 1]:
        raise line_error(path, header_line, f"two columns are named {repeated[0]}. Rename one.")

    last = header_cells[-1].lower()  # comparing one cell first is quicker
    repeats = {
        line for line, cells in rows if last in (cells[-1].lower(), "") and _is_header(cells, header_cells)
    }
    rows = [(line, cells) for line, cells in rows if line not in repeats]
    needed = 1 + max(place for name, place in places.items() if name not in omissible)
    cells = _by_column(path, rows, needed, len(header))
    columns = {name: cells[place] for name, place in places.items()}
    others = {name: cells[place] for place, name in enumerate(header) if place not in places.values()}
    return Table(path, columns, [line for line, _ in rows], separator, others, sorted(repeats))


def headless_table(path: Path, lines: list[str], separator: str, columns: Sequence[str]) -> Table:
    """The table of a file whose format fixes the columns."""
    rows = _split_rows(path, lines, 0, separator)
    cells = _by_column(path, rows, len(columns), len(columns))
    return Table(path, dict(zip(columns, cells, strict=True)), [line for line, _ in rows], separator)


def _is_header(cells: list[str], header: list[str]) -> bool:
    """Files that are joined end to end keep their byte-order marks."""
    return all(a.strip('\ufeff"').lower() == b.lower() for a, b in zip_longest(cells, header, fillvalue=""))


def _by_column(path: Path, rows: list[Row], needed: int, width: int) -> list[list[str]]:
    for line, cells in rows:
        if len(cells) < needed or any(cells[width:]):
            cause = "Is the line cut short?" if len(cells) < width else "Quote cells that hold the separator."
            raise line_error(path, line, f"{len(cells)} cells in a table of {width} columns. {cause}")
    # The blank first row gives every column a cell, even where all the rows end before it.
    columns = list(zip_longest([""] * width, *(cells for _, cells in rows), fillvalue=""))[:width]
    return [[_unprotect(cell) if "'" in cell else cell for cell in column[1:]] for column in columns]


def _split_rows(path: Path, lines: list[str], start: int, separator: str) -> list[Row]:
    """List the non-empty rows from `lines[start]` on."""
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
