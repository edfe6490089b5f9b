"""What `drift` returns, and how it prints."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesfast._drift.shares import percent
from bayesfast._text_table import TextTable, as_html, format_cell

_SHOWN_COLUMNS = 40
_HEADINGS = ("missing", "in training", "unseen", "out of range", "stability", "changed")


class ColumnDrift(NamedTuple):
    """One column of new rows against training. NaN stands for what does not apply, or could not be read.

    Attributes
    ----------
    missing, missing_in_training : float
        The shares of rows without a value.
    unseen : float
        The share of values that are categories which the model does not know.
    out_of_range : float
        The share of values beyond those of training, whose range is rounded outward.
    stability_index : float
        The population stability index, less what sampling error adds to it. 0.1 is a moderate change, and 0.25 a
        large one.
    findings : tuple of str
        What has changed, in words. It is empty unless the column is flagged.
    """

    missing: float
    missing_in_training: float
    unseen: float
    out_of_range: float
    stability_index: float
    findings: tuple[str, ...]


def _cells(column: ColumnDrift) -> list[str]:
    shares = (column.missing, column.missing_in_training, column.unseen, column.out_of_range)
    index = column.stability_index
    shown_index = "-" if np.isnan(index) else f"{index:.2f}" if index < 1000 else f"{index:.0e}"
    return [*map(percent, shares), shown_index, "yes" if column.findings else ""]


@dataclass(frozen=True, repr=False)
class DriftReport:
    """What `drift` found. It prints as a table, in a terminal or a notebook.

    Attributes
    ----------
    n_rows : int
    columns : dict
        The `ColumnDrift` of each column that the model does not ignore, in the order of training.
    """

    n_rows: int
    columns: dict[Any, ColumnDrift]

    @property
    def flagged(self) -> list[Any]:
        """The columns that have changed, in the order of training."""
        return [name for name, column in self.columns.items() if column.findings]

    def _parts(self) -> list[str | TextTable]:
        flagged = self.flagged
        names = [*flagged, *(name for name, column in self.columns.items() if not column.findings)][:_SHOWN_COLUMNS]
        parts: list[str | TextTable] = [
            f"Columns changed since training: {len(flagged):,} of {len(self.columns):,}. New rows: {self.n_rows:,}.",
            TextTable.of("column", _HEADINGS, names, (_cells(self.columns[name]) for name in names)),
        ]
        if more := len(self.columns) - len(names):
            parts.append(f"and {more:,} more, in columns")
        for name in flagged[:_SHOWN_COLUMNS]:
            parts.append(f"{format_cell(name)}: {'; '.join(self.columns[name].findings).removesuffix('.')}.")
        return parts

    def __repr__(self) -> str:
        return "\n".join(map(str, self._parts()))

    def _repr_html_(self) -> str:
        return as_html(self._parts())
