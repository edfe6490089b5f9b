"""The cells of X as its user gave them, for an explanation to quote. Each is a copy, which later edits cannot reach."""

import sys
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from bayesfast._input.libraries import column_library
from bayesfast._typing import Array, Data, Positions


class GivenCells(Protocol):
    def at(self, rows: Positions, places: Positions) -> list[Any]:
        """The cell at each row and place. The rows rise."""


def _listed(cells: Array) -> list[Any]:
    return list(cells) if cells.dtype.kind == "M" else cells.tolist()  # which would give nanoseconds as ints


class MatrixCells(NamedTuple):
    """The places are columns."""

    matrix: Array

    def at(self, rows: Positions, places: Positions) -> list[Any]:
        return _listed(self.matrix[rows, places])


class StoredCells(NamedTuple):
    """Those of a sparse matrix, one row after another. The places are positions among them all."""

    cells: Array

    def at(self, rows: Positions, places: Positions) -> list[Any]:
        return self.cells[places].tolist()


@dataclass(slots=True)
class RecordCells:
    """The places are positions in `names`."""

    records: list[dict[Any, Any]]
    names: tuple[Any, ...]

    def at(self, rows: Positions, places: Positions) -> list[Any]:
        records, names = self.records, self.names
        if len(records) == 1:
            return [records[0].get(names[place]) for place in places.tolist()]
        return [records[row].get(names[place]) for row, place in zip(rows.tolist(), places.tolist(), strict=True)]


class ColumnCells(NamedTuple):
    """The places are positions in `columns`, which has None for those that are never asked for."""

    columns: list[Data]

    def at(self, rows: Positions, places: Positions) -> list[Any]:
        cells = np.empty(len(rows), object)
        for place in np.flatnonzero(np.bincount(places)).tolist():
            entries = np.flatnonzero(places == place)
            cells[entries] = np.fromiter(_taken(self.columns[place], rows[entries]), object, len(entries))
        return cells.tolist()


def _holds_numbers(column: Data) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"


def copy_of_column(column: Data) -> Data:
    """An array or a frame's own column, without any index."""
    library = column_library(column)
    if library == "arrow":  # which never changes
        return column
    if library == "polars":
        return column.clone()
    if library == "pandas":
        column = column.to_numpy() if _holds_numbers(column) else getattr(column, "array", column)
    return column.copy()


def _taken(column: Data, rows: Positions) -> list[Any]:
    library = column_library(column)
    if library is None:
        return _listed(column[rows])
    if library == "polars":
        return list(column.gather(rows).to_list())
    if library == "arrow":
        return _taken_from_arrow(column, rows)
    if isinstance(column, sys.modules["pandas"].arrays.ArrowExtensionArray):
        return _taken_from_arrow(column.__arrow_array__(), rows, column.dtype.na_value)
    return list(column.take(rows).tolist())


def _taken_from_arrow(column: Data, rows: Positions, missing: Any = None) -> list[Any]:
    if str(column.type) in ("string", "large_string"):  # NumPy makes their objects several times faster
        first = int(rows[0])
        cells = column[first : rows[-1] + 1].take(rows - first).to_numpy(zero_copy_only=False).tolist()
    else:  # `take` refuses views, and dictionaries with nulls
        cells = [column[row].as_py() for row in rows.tolist()]
    return [missing if cell is None else cell for cell in cells] if column.null_count else cells
