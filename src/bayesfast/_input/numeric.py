"""Numeric tables: arrays, lists, frames and sparse matrices, read in place wherever possible."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_array

from bayesfast._input.cells import as_array, unmasked_rows
from bayesfast._input.given_cells import ColumnCells, GivenCells, MatrixCells
from bayesfast._input.libraries import as_frame, frame_library, names_of
from bayesfast._input.numeric_frames import frame_values, whole_frame
from bayesfast._input.sparse import as_csr, require_well_formed, without_duplicates
from bayesfast._kernels.input import batches, dense_tiles
from bayesfast._sklearn_compat import check_feature_names
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Data, Floats, Positions

_QUICK_FRAME = 1 << 15  # cells up to which a frame tries the fast path of arrays
_PLAIN_MATRICES = (np.ndarray, scipy.sparse.csr_array, scipy.sparse.csr_matrix)  # asking each library takes long
_SEARCHED_CELLS = 1 << 16


@dataclass(frozen=True)
class NumericReader:
    """What a model expects of X. Before `fit`, `n_columns` and `names` are None, and any are accepted."""

    model_name: str
    accepts_sparse: bool = False
    non_negative: bool = False
    n_columns: int | None = None
    names: tuple[str, ...] | None = None

    @property
    def takes_plain_arrays(self) -> bool:
        """False where an array without column names deserves a warning."""
        return self.names is None

    def quick_values(self, X: Data) -> Array | None:
        """A small pandas or polars frame with the expected names as one unchecked array. None for anything else."""
        library = frame_library(X)
        if library is None:
            return None
        n_rows, n_columns = X.shape
        is_quick = 0 < n_rows * n_columns <= _QUICK_FRAME and (
            _column_names(X) is None if self.names is None else tuple(names_of(X)) == self.names
        )
        return whole_frame(X, library) if is_quick else None

    def read(self, X: Data) -> NumericRows:
        names = None
        if type(X) not in _PLAIN_MATRICES:
            X = as_frame(X)
            names = _column_names(X)
        if (self.n_columns is not None and names != self.names) or (names and not _are_strings(names)):
            check_feature_names(self.model_name, X, self.names)
        values = _values_of(X, self)
        n_rows, n_columns = (len(values[0]), len(values)) if isinstance(values, tuple) else values.shape
        if self.n_columns is None:
            return NumericRows(replace(self, n_columns=n_columns, names=names), values, n_rows, n_columns)
        if n_columns != self.n_columns:
            raise ValueError(
                f"X has {n_columns} features, but {self.model_name} is expecting {self.n_columns} features as input."
            )
        return NumericRows(self, values, n_rows, n_columns)


def _are_strings(names: tuple[Any, ...]) -> bool:
    return set(map(type, names)) == {str}


def _column_names(X: Data) -> tuple[Any, ...] | None:
    """A frame's column names, unless none of them is a string."""
    if not frame_library(X):
        return None
    names = names_of(X)
    return tuple(names) if str in map(type, names) else None


def _values_of(X: Data, reader: NumericReader) -> Any:
    """X as a readable 2-D array, a tuple of readable columns or a CSR matrix."""
    if isinstance(X, np.ma.MaskedArray):
        X = as_array(X)
    elif isinstance(X, list | tuple):
        X = unmasked_rows(X)
    if isinstance(X, np.ndarray | list):
        array = np.asarray(X)
        if array.ndim == 2 and array.size and batches.is_readable(array):
            return array
    elif scipy.sparse.issparse(X):
        if not reader.accepts_sparse:
            raise TypeError(
                f"Sparse data was passed for X, but dense data is required by {reader.model_name}. Call X.toarray()."
            )
        if X.ndim == 2 and min(X.shape):
            return as_csr(X)
    elif frame_library(X):
        if min(X.shape):
            return frame_values(X, reader.accepts_sparse)
        X = np.empty(X.shape)
    checked = check_array(
        X, accept_sparse=reader.accepts_sparse, ensure_all_finite=False, estimator=reader.model_name, input_name="X"
    )
    if scipy.sparse.issparse(checked):
        return as_csr(checked)
    array = np.asarray(checked)
    if batches.is_readable(array):
        return array
    if array.dtype.kind in "mM":
        raise ValueError("X holds dates or durations. Turn them into numbers first.")
    return array.astype(np.float32 if array.dtype.kind == "f" and array.itemsize <= 4 else np.float64)


class NumberedColumns(Sequence[str]):
    """The names "x0", "x1" and so on, made when they are read: a sparse matrix may have millions of columns."""

    def __init__(self, n_columns: int) -> None:
        self._numbers = range(n_columns)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, column: Any) -> Any:
        numbers = self._numbers[column]
        return [f"x{number}" for number in numbers] if isinstance(numbers, range) else f"x{numbers}"


class NumericRows:
    """An X whose shape and column names are checked. Its values are checked later, by the kernel that reads them."""

    max_block_rows = 1 << 16

    def __init__(self, reader: NumericReader, values: Any, n_rows: int, n_columns: int) -> None:
        self.reader = reader
        self.values = values
        self.n_rows = n_rows
        self.n_columns = n_columns
        self.is_sparse = not (isinstance(values, np.ndarray) or type(values) is tuple)
        self.size: int = len(values.data) if self.is_sparse else n_rows * n_columns
        parts = values if type(values) is tuple else (values.data if self.is_sparse else values,)
        self.single_precision = all(part.dtype == np.float32 for part in parts)

    @functools.cached_property
    def batch(self) -> batches.Batch:
        if self.is_sparse:
            return batches.from_csr(self.values.data, self.values.indices, self.values.indptr, *self.values.shape)
        if isinstance(self.values, tuple):
            return batches.from_columns(self.values, self.n_rows)
        return batches.from_matrix(self.values)

    @property
    def column_names(self) -> Sequence[str]:
        return self.reader.names or NumberedColumns(self.n_columns)

    def given_cells(self) -> GivenCells:
        """Those of dense rows."""
        if isinstance(self.values, tuple):
            return ColumnCells([column.copy() for column in self.values])
        return MatrixCells(self.values.copy("K"))

    def rows(self, start: int, stop: int) -> batches.Batch:
        return self.batch.rows(start, stop)

    def dense_rows(self, positions: Positions) -> Floats:
        """A float64 copy of some rows."""
        if self.is_sparse:
            return np.asarray(self.values[positions].astype(np.float64).toarray())
        return dense_tiles.read_rows(self.batch, positions)

    def run_checked[Result](self, job: Callable[[NumericRows], Result]) -> Result:
        """Run `job`. Retry after summing duplicate CSR entries, and turn other kernel errors into a `ValueError`."""
        try:
            return job(self)
        except batches.Duplicates:
            summed = NumericRows(self.reader, without_duplicates(self.values), self.n_rows, self.n_columns)
            return summed.run_checked(job)
        except batches.Malformed:
            require_well_formed(self.values)
            raise ValueError("X is a malformed CSR matrix. Rebuild it from valid arrays.") from None
        except batches.BadRow as error:
            row = error.args[0]
        self.require_valid_values(row, row + 1, non_negative=self.reader.non_negative)
        raise ValueError(
            f"Row {row} of X is impossible under every class, or so large that its scores overflow. "
            "Fit with some smoothing (such as alpha > 0), or rescale X."
        )

    def _stored_values(self, start: int, stop: int) -> Iterator[tuple[Array, Callable[[int], tuple[int, int]]]]:
        """Pieces of the values, each with a function from a position in it to (row, column)."""
        if self.is_sparse:
            indptr, indices = self.values.indptr, self.values.indices
            first = int(indptr[start])
            yield (
                self.values.data[first : indptr[stop]],
                lambda at: (int(np.searchsorted(indptr, first + at, "right")) - 1, int(indices[first + at])),
            )
            return
        for low, high in row_blocks(stop - start, _SEARCHED_CELLS / self.n_columns):
            first = (start + low) * self.n_columns
            cells = self.dense_rows(np.arange(start + low, start + high)).ravel()
            yield cells, lambda at, first=first: divmod(first + at, self.n_columns)  # type: ignore[misc]

    def require_valid_values(self, start: int, stop: int, *, non_negative: bool) -> None:
        """Raise a ValueError that names the first unusable value in these rows, if there is one."""
        model = self.reader.model_name
        for cells, locate in self._stored_values(start, stop):
            is_bad = ~np.isfinite(cells) | ((cells < 0) if non_negative else False)
            if not is_bad.any():
                continue
            value = cells[at := int(np.argmax(is_bad))]
            row, column = locate(at)
            where = f"row {row}, column {self.reader.names[column] if self.reader.names else column!r}"
            if np.isnan(value):
                raise ValueError(
                    f"Input X contains NaN in {where}. {model} needs complete rows: impute it or drop the row."
                )
            if np.isinf(value):
                raise ValueError(
                    f"Input X contains infinity in {where}. {model} needs finite values: clip it or drop the row."
                )
            raise ValueError(
                f"Negative values in data passed to {model} (input X): {value} in {where}. "
                "It models counts or codes; GaussianNB takes any numbers."
            )
