"""Comparisons as Markdown, and as an HTML page that needs no other file."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from PIL import Image

if TYPE_CHECKING:
    from crowdkit.pipelines.comparison import Comparison

LEGEND = "Ranked by validation. Scores are the mean over seeds, ± their standard deviation."
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 75em; margin: 2em auto; padding: 0 1em }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3em .7em; text-align: right; white-space: nowrap; border-bottom: 1px solid #ddd }
th { border-bottom: 2px solid #222 }
img { width: 50em; max-width: 100% }
"""


def as_markdown(comparisons: Sequence[Comparison]) -> str:
    sections = [LEGEND]
    for comparison in comparisons:
        header, *rows = ([_literal(cell) for cell in row] for row in comparison.table())
        widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
        lines = [header, ["-" * width for width in widths], *rows]
        table = "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
        sections += [f"## {_literal(comparison.data)}", table, *comparison.notes()]
    return "\n\n".join(sections) + "\n"


def as_html(comparisons: Sequence[Comparison]) -> str:
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Runs</title><style>{STYLE}</style>'
    ]
    parts.append(f"<h1>Runs</h1><p>{LEGEND}</p>")
    for comparison in comparisons:
        header, *rows = comparison.table()
        table = _row("th", header) + "".join(_row("td", row) for row in rows)
        parts.append(f'<h2>{escape(comparison.data)}</h2><div class="scroll"><table>{table}</table></div>')
        parts += [f"<p>{escape(note)}</p>" for note in comparison.notes()]
        if comparison.chart is not None:
            png = io.BytesIO()
            Image.fromarray(comparison.chart).save(png, "PNG")
            source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
            parts.append(f'<img alt="Validation score by step" src="{source}">')
    return "\n".join([*parts, "</html>\n"])


def _row(tag: str, cells: list[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _literal(text: str) -> str:
    """An underscore inside a word means nothing to Markdown, and is common in settings."""
    return re.sub(r"[\\`*|<>\[\]&~$]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
