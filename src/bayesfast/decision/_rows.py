"""Counting and selecting the rows of any container that a model takes, and keeping its kind."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import scipy.sparse
from sklearn.utils import _safe_indexing, indexable  # _safe_indexing is documented API, despite its name

from bayesfast._input.frames import is_column
from bayesfast._input.libraries import as_frame, column_library, frame_library, in_pyarrow
from bayesfast._threads import row_blocks
from bayesfast._typing import Data, Positions

_BLOCK_SCORES = 1 << 21  # 16 MB


def is_dict(X: Data) -> bool:
    return isinstance(X, Mapping) and not hasattr(X, "shape")  # one sparse format is a dict too


def in_memory(X: Data) -> Data:
    """X in a form that can be read many times: a lazy frame is collected, and an iterator is listed."""
    X = as_frame(X)
    if hasattr(X, "shape") or hasattr(X, "__len__"):
        return X
    return np.asarray(X) if hasattr(X, "__array__") else list(X)


def count_rows(X: Data) -> int:
    if not is_dict(X):
        return X.shape[0] if hasattr(X, "shape") else len(X)
    if not X or not all(map(is_column, X.values())):
        return 1  # a single record
    lengths = {name: len(column) for name, column in X.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"X must have columns of one length, but their lengths are {lengths!r:.200}.")
    return max(lengths.values())


def take_rows(X: Data, rows: Positions) -> Data:
    if is_dict(X):
        return {name: take_rows(column, rows) for name, column in X.items()}
    if isinstance(X, np.ndarray):
        return X[rows]
    if (frame_library(X) or column_library(X)) in ("arrow", "pandas"):  # scikit-learn would make lists of some
        return in_pyarrow(X).take(rows)
    return _safe_indexing(indexable(X)[0], rows)


def score_in_blocks[Result](score: Callable[[Data], Result], X: Data, n_classes: int) -> Iterator[Result]:
    """`score` of each block of X's rows in turn, so that no array has every row's score for every class."""
    n_rows = count_rows(X)
    blocks = row_blocks(n_rows, max(_BLOCK_SCORES, 4 * n_rows) / n_classes)
    if len(blocks) <= 1:
        yield score(X)
        return
    if scipy.sparse.issparse(X):
        X = X.tocsr()  # once, and not for each block
    for start, stop in blocks:
        try:
            yield score(take_rows(X, np.arange(start, stop)))
        except ValueError as error:
            if not start:
                raise
            raise ValueError(f"Counting row {start} of X as row 0: {error}") from error


def with_every_key(subset: Data, X: Data) -> Data:
    """A subset of X's rows. If they are dicts, the first gets None for each key of X that it lacks.

    A model that is fitted on the subset then knows every column, however rare.
    """
    if not (isinstance(subset, list) and subset and isinstance(subset[0], Mapping)):
        return subset
    keys = dict.fromkeys(key for record in X if isinstance(record, Mapping) for key in record)
    return [keys | dict(subset[0]), *subset[1:]]
