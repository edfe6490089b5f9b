"""Reading and scoring a mixed table, whose columns are matched by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bayesfast._input.cell_readers import CategoryCoder, CellReader, NumberReader
from bayesfast._input.columns import Column
from bayesfast._input.frames import Frame
from bayesfast._input.given_cells import ColumnCells, GivenCells, MatrixCells, RecordCells, copy_of_column
from bayesfast._kernels.input import batches
from bayesfast._kernels.score.output_plan import OutputPlan
from bayesfast._scoring.scorers import Scorer
from bayesfast._typing import Array, Data, Positions

# Of a result that is shaped like X: its columns' names, the place of each of the kernel's among them, and X's cells.
type Shown = tuple[tuple[Any, ...], Positions, GivenCells]

_FEW_RECORDS = 64
_FEW_CELLS = 1 << 15
_PLAIN_NUMBERS = frozenset([float, int, bool, np.float64])


class KernelColumn(NamedTuple):
    """One column of a kernel's input: a column of X, read in one way."""

    name: Any
    reader: CellReader


@dataclass(frozen=True)
class FrameReader:
    model_name: str
    names: tuple[Any, ...] | None = None  # None before the first batch
    ignored: frozenset[Any] = frozenset()
    columns: tuple[KernelColumn, ...] = ()
    expects_names: bool = False  # so that an array, whose columns have none, draws a warning
    why_no_score: str = "is so large that its scores overflow. Correct it."  # of a row whose cells are all valid
    takes_plain_arrays: bool = True

    def read(self, X: Data) -> FrameRows:
        frame = Frame(X, self.names, self.ignored, expects_names=self.expects_names, model_name=self.model_name)
        return FrameRows(self, frame, X if type(X) is np.ndarray and X.ndim == 2 else None)

    def places_among(self, names: Sequence[Any]) -> Positions:
        """For each of the kernel's columns, the position of its name."""
        positions = {name: position for position, name in enumerate(names)}
        return np.array([positions[name] for name, _ in self.columns], np.intp)

    @cached_property
    def places(self) -> Positions:
        return self.places_among(self.names or ())


class FrameRows:
    single_precision = False
    max_block_rows = 1 << 16

    def __init__(self, reader: FrameReader, frame: Frame, matrix: Array | None = None) -> None:
        self._matrix = matrix  # X, if it is one
        self.reader = reader
        self.frame = frame
        self.n_rows = frame.n_rows
        self.size = frame.n_rows * len(reader.columns)

    def cells(self, column: KernelColumn, start: int = 0, stop: int | None = None) -> Array:
        name, reader = column
        data = self.frame.data(name, start, stop)
        cells = reader.read_quickly(data)
        return reader.read(Column(name, data, start)) if cells is None else cells

    def rows(self, start: int, stop: int) -> batches.Batch:
        columns = tuple([self.cells(column, start, stop) for column in self.reader.columns])
        return batches.from_columns(columns, stop - start, start)

    def shown(self) -> Shown:
        """The columns come in X's own order, if it has one and no other columns."""
        frame, names = self.frame, self.reader.names or ()
        if not frame.is_records and set(frame.names) <= set(names):
            names = tuple(frame.names)
        places = self.reader.places_among(names)
        if self._matrix is not None:
            return names, places, MatrixCells(self._matrix.copy("K"))
        used = set(places.tolist())
        columns = [copy_of_column(frame.data(name)) if j in used else None for j, name in enumerate(names)]
        return names, places, ColumnCells(columns)

    def run_checked[Result](self, job: Callable[[Self], Result]) -> Result:
        try:
            return job(self)
        except batches.BadRow as error:
            row = error.args[0]
        for name, reader in self.reader.columns:
            reader.explain_refusal(self.frame.column(name, row, row + 1))
        raise ValueError(f"Row {row} of X {self.reader.why_no_score}")


@dataclass(slots=True)
class FewRecords:
    """Dicts that the fast path has read and scored. They stand in for `FrameRows` in an explanation."""

    reader: FrameReader
    records: list[dict[Any, Any]]  # copies
    n_rows: int
    batch: batches.Batch
    scores: Array

    def shown(self) -> Shown:
        names = self.reader.names or ()
        return names, self.reader.places, RecordCells(self.records, names)

    def run_checked[Result](self, job: Callable[[Self], Result]) -> Result:
        return job(self)


class FrameScorer:
    """A kernel that takes the reader's columns, and fast paths for a few dicts and for a small array of numbers."""

    def __init__(self, reader: FrameReader, kernel: Scorer) -> None:
        names = reader.names or ()
        self._kernel = kernel
        self._reader = reader
        self.n_features = len(names)
        self.n_classes = kernel.n_classes
        self._names = frozenset(names)
        self._needed = self._names - reader.ignored
        # For each column: its name, the types of cell that are numbers already, known strings, and the slow way.
        self._ways = [
            (
                name,
                _PLAIN_NUMBERS if isinstance(cells, NumberReader) else frozenset(),
                cells.codes if isinstance(cells, CategoryCoder) else {},
                cells.read_value,
            )
            for name, cells in reader.columns
        ]
        self._positions: Array | None = None  # of the kernel's columns, if the model was fitted on an array of numbers
        if names == tuple(range(len(names))) and all(isinstance(cells, NumberReader) for _, cells in reader.columns):
            self._positions = np.array([name for name, _ in reader.columns], np.intp)
        self._takes_all_columns = self._positions is not None and tuple(self._positions) == names

    def cost(self, count: float, cells: float) -> float:
        return self._kernel.cost(count, cells)

    def score(self, batch: batches.Batch, plan: OutputPlan, out: Array, cells: float) -> None:
        self._kernel.score(batch, plan, out, cells)

    def score_plain(self, X: Data, plan: OutputPlan, keep_single_precision: bool) -> Array | None:
        cells = self._cells_of_array(X) if type(X) is np.ndarray else self._cells_of_records(X)
        return None if cells is None else self._kernel.score_plain(cells, plan, False)

    def few_records(self, X: Data, plan: OutputPlan) -> FewRecords | None:
        """X and the plan's output, if X is a few valid dicts that the fast path takes."""
        cells = self._cells_of_records(X)
        if cells is None or (scores := self._kernel.score_plain(cells, plan, False)) is None:
            return None
        records = [X.copy()] if type(X) is dict else list(map(dict, X))
        return FewRecords(self._reader, records, len(records), batches.from_matrix(cells), scores)

    def _cells_of_array(self, X: Array) -> Array | None:
        if self._takes_all_columns:
            return X
        if self._positions is None or X.shape[1:] != (self.n_features,) or X.size > _FEW_CELLS:
            return None
        return X.take(self._positions, axis=1)

    def _cells_of_records(self, X: Data) -> Array | None:
        records = X
        if type(X) is dict:
            first = next(iter(X.values()), None)
            if type(first) is not str and hasattr(first, "__len__"):  # perhaps a dict of columns
                return None
            records = [X]
        if type(records) is not list or not 0 < len(records) <= _FEW_RECORDS:
            return None
        rows = list(map(self._cells_of_record, records))
        try:
            return None if None in rows else np.array(rows, np.float64)
        except OverflowError:  # the slow way names the cell that is too large
            return None

    def _cells_of_record(self, record: Any) -> list[Any] | None:
        if type(record) is not dict or not (self._names.issuperset(record) or self._needed.issubset(record)):
            return None
        cells = []
        for name, number_types, codes, read_value in self._ways:
            cell = value = record.get(name)
            if type(value) not in number_types:
                cell = codes.get(value) if type(value) is str else None
                if cell is None and (cell := read_value(value)) is None:
                    return None
            cells.append(cell)
        return cells
