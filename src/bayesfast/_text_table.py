"""Small labelled tables, for a terminal and for a notebook."""

import html
import math
from collections.abc import Iterable
from typing import Any, NamedTuple


def format_cell(cell: Any) -> str:
    if isinstance(cell, float):
        if math.isnan(cell):
            return "-"
        return f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e15 else f"{cell:.4g}"
    text = str(cell)
    return text if text.isprintable() else repr(text)


class TextTable(NamedTuple):
    """The first row holds the headings, and the first column the rows' names."""

    rows: list[list[str]]

    @classmethod
    def of(
        cls, corner: str, headings: Iterable[Any], names: Iterable[Any], cells: Iterable[Iterable[Any]]
    ) -> TextTable:
        rows = [[corner, *headings], *([name, *row] for name, row in zip(names, cells, strict=True))]
        return cls([[format_cell(cell) for cell in row] for row in rows])

    @property
    def width(self) -> int:
        """The characters in the longest line of its text."""
        return max(map(len, str(self).split("\n")))

    def __str__(self) -> str:
        first, *others = (max(map(len, column)) for column in zip(*self.rows, strict=True))
        return "\n".join(
            "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others, strict=True)]).rstrip()
            for row in self.rows
        )

    def as_html(self) -> str:
        lines = []
        for i, row in enumerate(self.rows):
            tags = ["th"] + ["td" if i else "th"] * (len(row) - 1)
            lines.append("".join(f"<{tag}>{html.escape(cell)}</{tag}>" for tag, cell in zip(tags, row, strict=True)))
        return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def as_html(parts: Iterable[str | TextTable]) -> str:
    """A report's lines as paragraphs, between its tables."""
    return "".join(f"<p>{html.escape(part)}</p>" if isinstance(part, str) else part.as_html() for part in parts)
