"""Mixed tables, with columns matched by name: frames through narwhals, arrays and dicts."""

import difflib
import warnings
from collections.abc import Container, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from bayesfast._input.columns import Column
from bayesfast._input.labels import show_labels
from bayesfast._typing import Array, Data


def _objects(values: Any) -> Array:
    return np.fromiter(values, object, len(values))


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
    """A table's columns by name. With `names`, it must have those that are not `optional`, and may have others."""

    def __init__(self, X: Data, names: Sequence[Any] | None = None, optional: Container[Any] = ()) -> None:
        self._optional = optional
        self._records: Sequence[Mapping[Any, Any]] | None = None
        self._columns: dict[Any, Any] = {}
        if hasattr(X, "tocsr"):
            raise TypeError(
                "Sparse data was passed for X, but dense data is required. Use MultinomialNB, or call X.toarray()."
            )
        if isinstance(X, Mapping) and not (X and all(np.ndim(value) == 1 for value in X.values())):
            X = [X]
        if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
            self._read_records(X, names)
            return
        if nw.dependencies.is_pandas_dataframe(X):
            if X.columns.has_duplicates:
                raise ValueError(f"X has two columns named {X.columns[X.columns.duplicated()][0]!r}. Rename one.")
            self._columns = dict(X.items())
        elif isinstance(X, Mapping):
            self._columns = {
                name: values if hasattr(values, "dtype") else _objects(values) for name, values in X.items()
            }
        elif nw.dependencies.is_into_dataframe(X) or hasattr(X, "collect_schema"):
            frame = nw.from_native(X)
            frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
            self._columns = {column.name: column.to_native() for column in frame.iter_columns()}
        else:
            self._columns = self._read_array(X, names)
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
    def _read_array(X: Data, names: Sequence[Any] | None) -> dict[Any, Any]:
        array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
        if isinstance(X, np.ma.MaskedArray) and not array.dtype.names:
            array = np.where(np.ma.getmaskarray(X), np.array(None), array)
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
                f"X has {array.shape[1]} features, but NaiveBayes is expecting {len(names)} features as input."
            )
        if names is not None and all(isinstance(name, str) for name in names):
            warnings.warn(
                "X does not have valid feature names, so its columns are matched by position.",
                UserWarning,
                stacklevel=7,
            )
        return dict(zip(range(array.shape[1]) if names is None else names, array.T, strict=True))

    @property
    def is_records(self) -> bool:
        return self._records is not None

    def column(self, name: Any, start: int = 0, stop: int | None = None) -> Column:
        if self._records is not None:
            return Column(name, _objects([record.get(name) for record in self._records[start:stop]]), start)
        data = self._columns[name]
        if start or stop not in (None, self.n_rows):
            data = data.iloc[start:stop] if nw.dependencies.is_pandas_series(data) else data[start:stop]
        return Column(name, data, start)
