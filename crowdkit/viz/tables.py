"""The table with which a run ends."""

from typing import Any

COLUMNS = {"start/val": "before", "val": "val", "start/test": "before", "test": "test"}


def format_scores(metrics: dict[str, Any], labels: dict[str, str]) -> str:
    """A row per labelled score and a column per split, from flat metrics such as `val/mae`."""
    splits = [split for split in COLUMNS if any(f"{split}/{name}" in metrics for name in labels)]
    rows = [["", *(COLUMNS[split] for split in splits)]]
    for name, label in ({"images": "images"} | labels).items():
        values = [metrics.get(f"{split}/{name}") for split in splits]
        if any(value is not None for value in values):
            rows.append([label, *map(format_number, values)])
    width = max(len(row[0]) for row in rows)
    return "\n".join(label.ljust(width) + "".join(cell.rjust(9) for cell in cells) for label, *cells in rows)


def format_number(value: float | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, int):
        return str(value)
    return f"{value:.3f}" if abs(value) <= 1 else f"{value:.2f}" if abs(value) < 10 else f"{value:.1f}"
