"""Reading and scoring a table whose columns each have a distribution."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from bayesfast._input.frames import Frame
from bayesfast._kernels.input import batches
from bayesfast._kernels.score import mixed
from bayesfast._kernels.score.output_plan import OutputPlan
from bayesfast._parameters.columns.base import Distribution
from bayesfast._parameters.columns.categorical import Bernoulli, Categorical
from bayesfast._parameters.columns.parametric import Gaussian, LogNormal, Parametric, Poisson, Terms
from bayesfast._parameters.columns.piecewise import KernelDensity, Piecewise, TwoValued
from bayesfast._scoring import scorers
from bayesfast._statistics.columns import require_in_range
from bayesfast._typing import Array, Data, Floats

Result = TypeVar("Result")

# In the order in which the kernel takes its columns.
_CLASSES: tuple[type[Distribution], ...] = (
    Gaussian,
    LogNormal,
    Poisson,
    KernelDensity,
    TwoValued,
    Bernoulli,
    Categorical,
)
DISTRIBUTIONS = {distribution.name: distribution for distribution in _CLASSES}

_FEW_RECORDS = 64
_PLAIN_NUMBERS = (float, int, bool, np.float64)


def in_kernel_order(columns: dict[Any, Distribution]) -> dict[Any, Distribution]:
    return dict(sorted(columns.items(), key=lambda item: _CLASSES.index(type(item[1]))))


@dataclass(frozen=True)
class MixedReader:
    names: tuple[Any, ...] | None  # None before the first batch
    ignored: frozenset[Any]
    columns: dict[Any, Distribution]  # those that say something, in the kernel's order
    expects_names: bool  # so that an array, whose columns have none, draws a warning
    takes_plain_arrays: bool = True

    def read(self, X: Data) -> "MixedRows":
        return MixedRows(self, Frame(X, self.names, self.ignored, expects_names=self.expects_names))


class MixedRows:
    single_precision = False
    max_block_rows = 1 << 16

    def __init__(self, reader: MixedReader, frame: Frame) -> None:
        self.reader = reader
        self.frame = frame
        self.n_rows = frame.n_rows
        self.size = frame.n_rows * len(reader.columns)

    def cells(self, name: Any, start: int = 0, stop: int | None = None) -> Array:
        return self.reader.columns[name].read(self.frame.column(name, start, stop))

    def rows(self, start: int, stop: int) -> batches.Batch:
        columns = tuple(self.cells(name, start, stop) for name in self.reader.columns)
        return batches.from_columns(columns, stop - start, start)

    def run_checked(self, job: Callable[[Self], Result]) -> Result:
        try:
            return job(self)
        except batches.BadRow as error:
            row = error.args[0]
        for name, distribution in self.reader.columns.items():
            column = self.frame.column(name, row, row + 1)
            require_in_range(column, distribution.read(column), distribution.name)
        raise ValueError(
            f"Row {row} of X is impossible under every class, or so large that its scores overflow. Fit with alpha > 0."
        )


class MixedScorer:
    """The kernel, and a fast path for a few dicts."""

    def __init__(self, reader: MixedReader, bias: Floats) -> None:
        names, columns = reader.names or (), reader.columns
        parametric = [column for column in columns.values() if isinstance(column, Parametric)]
        categorical = {name: column for name, column in columns.items() if isinstance(column, Categorical)}
        by_column = np.reshape([column.terms() for column in parametric], (-1, len(Terms._fields), len(bias)))
        terms = Terms(*by_column.transpose(1, 2, 0))
        tables = [column.log_probabilities for column in categorical.values()]
        self._kernel = mixed.MixedScorer(
            [sum(type(column) is kind for column in parametric) for kind in (Gaussian, LogNormal, Poisson)],
            *terms,
            [column.curve() for column in columns.values() if isinstance(column, Piecewise)],
            scorers.categorical(tables, bias) if tables else None,
            bias,
        )
        self.n_features = len(names)
        self.n_classes = len(bias)
        self._names = frozenset(names)
        self._needed = self._names - reader.ignored
        self._numeric = [name for name in columns if name not in categorical]
        self._categorical = [(name, column.codes, column.code_of) for name, column in categorical.items()]

    def cost(self, count: float, cells: float) -> float:
        return self._kernel.cost(count, cells)

    def score(self, batch: batches.Batch, plan: OutputPlan, out: Array, cells: float) -> None:
        self._kernel.score(batch, plan, out, cells)

    def _cells(self, record: Any) -> list[Any] | None:
        if type(record) is not dict or not (self._names.issuperset(record) or self._needed.issubset(record)):
            return None
        cells = []
        for name in self._numeric:
            value = record.get(name)
            if value is not None and type(value) not in _PLAIN_NUMBERS:
                return None
            cells.append(value)
        for name, codes, code_of in self._categorical:
            value = record.get(name)
            if (code := codes.get(value) if type(value) is str else None) is None and (code := code_of(value)) is None:
                return None
            cells.append(code)
        return cells

    def score_plain(self, X: Data, plan: OutputPlan, keep_single_precision: bool) -> Array | None:
        records = X
        if type(X) is dict:
            first = next(iter(X.values()), None)
            if type(first) is not str and hasattr(first, "__len__"):  # perhaps a dict of columns
                return None
            records = [X]
        if (
            type(records) is not list
            or not 0 < len(records) <= _FEW_RECORDS
            or None in (rows := list(map(self._cells, records)))
        ):
            return None
        return self._kernel.score_plain(np.array(rows, np.float64), plan, False)
