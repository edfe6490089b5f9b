"""Mixed tables, with columns matched by name: frames through narwhals, arrays and dicts."""

import difflib
import warnings
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from bayesfast._input.cells import as_array, objects, unmasked_rows
from bayesfast._input.columns import Column
from bayesfast._input.labels import show_labels
from bayesfast._input.libraries import (
    arrays_of,
    as_frame,
    column_library,
    frame_library,
    in_pyarrow,
    is_pandas_series,
    names_of,
)
from bayesfast._records import as_key
from bayesfast._typing import Data


def is_column(values: Any) -> bool:
    if isinstance(values, list | tuple | range) or column_library(values):
        return True
    return not isinstance(values, str | int | float) and np.ndim(values) == 1


def _columns_of_mapping(X: Mapping[Any, Any]) -> dict[Any, Any]:
    indexes = [(name, values.index) for name, values in X.items() if is_pandas_series(values)]
    for name, index in indexes[1:]:
        if len(index) == len(indexes[0][1]) and not index.equals(indexes[0][1]):
            raise ValueError(
                f"The columns {indexes[0][0]!r} and {name!r} of X have different indexes. Align them with "
                "pd.DataFrame(X) or, to pair their rows by position, pass their arrays."
            )
    return {name: _sliceable(values) for name, values in X.items()}


def _sliceable(values: Any) -> Any:
    if isinstance(values, np.ndarray) or column_library(values):
        return in_pyarrow(values)
    return np.asarray(values) if hasattr(values, "__array__") else objects(values)


def _columns_of_frame(frame: Data) -> dict[Any, Any]:
    names = [as_key(name) for name in names_of(frame)]
    columns = dict(zip(names, arrays_of(frame), strict=True))
    if len(columns) < len(names):
        raise ValueError(f"X has two columns named {Counter(names).most_common(1)[0][0]!r}. Rename one.")
    return columns


def _suggestion(name: Any, candidates: Sequence[Any]) -> str:
    by_text = {str(candidate).lower(): candidate for candidate in candidates}
    close = difflib.get_close_matches(str(name).lower(), by_text, n=1)
    return f" Is {by_text[close[0]]!r} meant?" if close else ""


def require_known(name: Any, names: Sequence[Any], source: str) -> None:
    if name not in names:
        raise ValueError(
            f"{source} names {name!r}, which is not among the columns {show_labels(names)}.{_suggestion(name, names)}"
        )


def require_no_misspelling(record: Mapping[Any, Any], names: Sequence[Any], row: int, optional: Container[Any]) -> None:
    """A dict may lack columns or have extra keys. Both at once is usually one misspelt key."""
    absent = [name for name in names if name not in record]
    if len(record) > len(names) - len(absent) and (lacking := [name for name in absent if name not in optional]):
        unknown = next(key for key in record if key not in names)
        raise ValueError(
            f"Row {row} of X lacks the columns {show_labels(lacking)} and has the unknown key {unknown!r}."
            f"{_suggestion(unknown, lacking)} Correct the key, or give None for the missing values."
        )


class Frame:
    """A table's columns by name. With `names`, it must have those that are not `optional`, and may have others.

    With `expects_names`, an array draws a warning that its columns are matched by position.
    """

    def __init__(
        self,
        X: Data,
        names: Sequence[Any] | None = None,
        optional: Container[Any] = (),
        *,
        expects_names: bool = False,
        model_name: str = "the model",
    ) -> None:
        self._optional = optional
        self._records: Sequence[Mapping[Any, Any]] | None = None
        self._columns: dict[Any, Any] = {}
        X = as_frame(X)
        if scipy.sparse.issparse(X):
            raise TypeError(
                "Sparse data was passed for X, but dense data is required. Use MultinomialNB, or call X.toarray()."
            )
        if isinstance(X, Mapping) and not (X and all(map(is_column, X.values()))):
            X = [X]
        if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
            self._read_records(X, names)
            return
        if frame_library(X):
            self._columns = _columns_of_frame(X)
        elif isinstance(X, Mapping):
            self._columns = _columns_of_mapping(X)
        else:
            self._columns = self._read_array(X, names, expects_names, model_name)
        lengths = set(map(len, self._columns.values()))
        if len(lengths) != 1:
            raise ValueError("X must have at least 1 feature(s), and columns of one length.")
        self.n_rows: int = lengths.pop()
        self.names: list[Any] = list(self._columns)
        if names is not None and list(names) == list(range(len(self.names))) and not set(names) <= set(self.names):
            self._columns, self.names = dict(enumerate(self._columns.values())), list(names)  # fitted on an array
        for name in names or ():
            if name not in self._columns and name not in optional:
                extra = [other for other in self.names if other not in set(names or ())]
                raise ValueError(
                    f"X lacks the column {name!r}.{_suggestion(name, extra)} Add it, with missing values if need be."
                )

    def _read_records(self, records: Sequence[Any], names: Sequence[Any] | None) -> None:
        seen: dict[Any, None] = {}
        expected = dict.fromkeys(names or ()).keys()
        for row, record in enumerate(records):
            if not isinstance(record, Mapping):
                raise ValueError(f"Row {row} of X is {record!r:.40}, but the other rows are dicts. Make it one too.")
            if names is not None and record.keys() != expected:
                require_no_misspelling(record, names, row, self._optional)
            if not record.keys() <= seen.keys():
                seen.update(dict.fromkeys(record))
        self._records, self.n_rows, self.names = records, len(records), list(seen)

    @staticmethod
    def _read_array(X: Data, names: Sequence[Any] | None, expects_names: bool, model_name: str) -> dict[Any, Any]:
        if isinstance(X, list | tuple):
            array = np.array(unmasked_rows(X), dtype=object)
        else:
            array = X if isinstance(X, np.ma.MaskedArray) else as_array(X)
        if array.ndim == 1 and array.dtype.names:
            return {name: array[name] for name in array.dtype.names}
        if array.ndim != 2:
            raise ValueError(
                f"X must be a frame, a list of dicts or a 2-D array, but has shape {array.shape}. Reshape your data."
            )
        if array.dtype.kind == "c":
            raise ValueError("Complex data not supported. Pass the real part or the magnitude.")
        if not array.shape[1]:
            raise ValueError(f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
        if names is not None and array.shape[1] != len(names):
            raise ValueError(
                f"X has {array.shape[1]} features, but {model_name} is expecting {len(names)} features as input."
            )
        if expects_names:
            warnings.warn(
                "X does not have valid feature names, so its columns are matched by position.",
                UserWarning,
                stacklevel=7,
            )
        return dict(zip(range(array.shape[1]) if names is None else names, array.T, strict=True))

    @property
    def is_records(self) -> bool:
        return self._records is not None

    def require_rows(self) -> None:
        if not self.n_rows:
            raise ValueError("X has 0 sample(s), while a minimum of 1 is required.")

    def column(self, name: Any, start: int = 0, stop: int | None = None) -> Column:
        return Column(name, self.data(name, start, stop), start)

    def data(self, name: Any, start: int = 0, stop: int | None = None) -> Data:
        """Some rows of a column, unchecked and in their own container."""
        if self._records is not None:
            return objects([record.get(name) for record in self._records[start:stop]])
        data = self._columns[name]
        if start or stop not in (None, self.n_rows):
            return data.iloc[start:stop] if is_pandas_series(data) else data[start:stop]
        return data
