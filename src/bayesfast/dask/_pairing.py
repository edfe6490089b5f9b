"""Giving each partition of X the labels and weights of its own rows.

Dask optimises each collection apart, so two that derive from one frame may be cut or shuffled differently. Columns of
one frame are therefore computed as one collection. Other values are paired by index where both sides have one, and
otherwise by position, which needs an order of rows that can be relied on.
"""

import itertools
import numbers
import threading
import warnings
from typing import Any

import dask
import numpy as np

from bayesfast._input.labels import read_labels, read_weights, show_labels
from bayesfast._typing import Data
from bayesfast.dask._order import (
    are_columns_of_one_frame,
    comes_from_pandas,
    has_fixed_order,
    is_frame,
    reorderings,
    shuffles,
    task_names,
    was_sorted_on_loading,
)
from bayesfast.dask._partitions import Partitions, concatenated, with_whole_rows

# pandas builds an index's hash table on first use, and a second thread can see it half built.
_INDEX_LOCK = threading.Lock()


def paired_partitions(X: Data, y: Data, sample_weight: Data) -> list[tuple[Any, Any, Any]]:
    """Delayed (rows, labels, weights) for each partition of X."""
    X = with_whole_rows(X, "X")
    given = {"y": y, "sample_weight": sample_weight}
    lazy = {name: _as_column(values, name) for name, values in given.items() if dask.is_dask_collection(values)}
    if lazy and are_columns_of_one_frame(X, *lazy.values()):
        rows, paired = _computed_together(X, lazy)
    else:
        rows = _partitions_sharing_shuffles(X) if lazy else Partitions.of(X)
        paired = {name: _pair_lazy(rows, _partitions_sharing_shuffles(values), name) for name, values in lazy.items()}
    paired |= {name: _pair_in_memory(rows, values, name) for name, values in given.items() if name not in lazy}
    return list(zip(rows.parts, paired["y"], paired["sample_weight"], strict=True))


def _as_column(values: Data, name: str) -> Data:
    is_index = is_frame(values) and hasattr(type(values), "to_series")
    return values.to_series() if is_index else with_whole_rows(values, name)


def _partitions_sharing_shuffles(collection: Data) -> Partitions:
    """Optimising would give the collection shuffles of its own, so one that has any is left as written."""
    return Partitions.of(collection, optimise=not shuffles(collection))


def _cannot_pair(name: str, reason: str) -> ValueError:
    return ValueError(
        f"Cannot tell which value of {name} belongs to which row of X: {reason}. The sure way is to make {name} a "
        f"column of the same Dask frame from the start, and to pass frame[columns] and frame[{name!r}] as they are."
    )


def _require_one_for_each_row(n_rows: int, n_values: int, name: str) -> None:
    if n_rows != n_values:
        raise ValueError(f"X has {n_rows} rows, but {name} has {n_values}. Give one for each row.")


# Columns of one frame


def _computed_together(X: Data, columns: dict[str, Data]) -> tuple[Partitions, dict[str, list[Any]]]:
    tuples = X.map_partitions(
        _rows_with_columns,
        *columns.values(),
        names=tuple(columns),
        meta=(None, object),
        enforce_metadata=False,
        transform_divisions=False,
    )
    joined = Partitions.of(tuples).parts
    matched = {name: [part[position] for part in joined] for position, name in enumerate(columns, 1)}
    return Partitions(X, [part[0] for part in joined]), matched


def _rows_with_columns(part: Any, *columns: Any, names: tuple[str, ...]) -> tuple[Any, ...]:
    return part, *(_match_in_partition(part, values, name) for values, name in zip(columns, names, strict=True))


def _match_in_partition(part: Any, values: Any, name: str) -> Any:
    """The values that belong to one partition's rows.

    The two indexes differ only if one side alone was filtered, reordered or renumbered.
    """
    rows = part.index
    if rows.equals(values.index):
        return values
    is_renumbered = _is_default_index(rows) or _is_default_index(values.index)
    if is_renumbered and len(rows) == len(values) and not rows.isin(values.index).all():
        return values
    if _is_default_index(rows) and len(rows) < len(values):
        raise _cannot_pair(name, f"X has fewer rows than {name}, and its index only counts them")
    return _look_up(part, values, name)


# By position


def _pair_lazy(rows: Partitions, values: Partitions, name: str) -> list[Any]:
    X, collection = rows.collection, values.collection
    if is_frame(X) and is_frame(collection):
        return _pair_frames(rows, values, name)
    if shuffles(X) != shuffles(collection):
        raise _cannot_pair(name, f"X and {name} do not go through the same shuffle (a merge or a sort needs one)")
    has_same_partitions = len(rows.parts) == len(values.parts) and not task_names(X).isdisjoint(task_names(collection))
    if has_same_partitions and not (rows.declares_lengths and values.declares_lengths):
        return values.parts  # which spares a pass to count rows; each pair's lengths are compared when it is read
    _require_one_for_each_row(sum(rows.lengths), sum(values.lengths), name)
    return values.repartitioned(rows.lengths)


def _pair_in_memory(rows: Partitions, values: Data, name: str) -> list[Any]:
    if values is None or isinstance(values, numbers.Real):
        return [values] * len(rows.parts)
    if is_frame(rows.collection) and hasattr(values, "iloc"):
        index = _whole_index(rows, rows.compute(_index_of))
        is_reordered = bool(reorderings(rows.collection))
        if is_reordered or not index.equals(values.index):
            return _pair_by_index(rows, index, values, name, is_reordered=is_reordered)
    else:
        _check_order(rows.collection, values, name)
    column: Data
    if name == "y":
        classes, codes = read_labels(values, warn=True)
        _require_one_for_each_row(sum(rows.lengths), len(codes), name)
        column = classes[codes]
    else:
        column = read_weights(values, sum(rows.lengths), allow_all_zero=True)
    edges = [0, *itertools.accumulate(rows.lengths)]
    return [dask.delayed(column[start:stop], traverse=False) for start, stop in itertools.pairwise(edges)]


def _check_order(X: Data, values: Data, name: str) -> None:
    """Raise or warn if the rows of X may be in another order than values that are held in memory."""
    if not has_fixed_order(X):
        raise _cannot_pair(
            name, "X goes through a shuffle (a merge or a sort needs one), so its rows have no set order"
        )
    if hasattr(values, "iloc") and not values.index.is_monotonic_increasing and comes_from_pandas(X):
        raise _cannot_pair(name, f"`from_pandas` sorts rows by an index that X has dropped, and {name} is not sorted")
    if was_sorted_on_loading(X):
        warnings.warn(
            f"`from_pandas` sorted the rows of X by their index, and {name} is paired with them in that order. If it "
            "is in the order of the pandas frame, pass it as a pandas Series or use from_pandas(..., sort=False).",
            stacklevel=2,
        )


# By index


def _pair_frames(rows: Partitions, values: Partitions, name: str) -> list[Any]:
    is_reordered = reorderings(rows.collection) != reorderings(values.collection)
    if not is_reordered and len(rows.parts) == len(values.parts):
        # The usual case, in which no index need come to the client.
        pairs = zip(rows.parts, values.parts, strict=True)
        if all(dask.compute(*(dask.delayed(_have_equal_indexes)(*pair) for pair in pairs))):
            return values.parts
    # Both are computed in one run, since a second run would shuffle the rows into another order.
    indexes, parts = dask.compute([dask.delayed(_index_of)(part) for part in rows.parts], values.parts)
    index = _whole_index(rows, indexes)
    series = concatenated(parts)
    values.lengths = [len(part) for part in parts]
    if is_reordered or not _pair_up_by_position(index, series.index):
        return _pair_by_index(rows, index, series, name, is_reordered=is_reordered)
    return values.repartitioned(rows.lengths)


def _have_equal_indexes(first: Any, second: Any) -> bool:
    return bool(first.index.equals(second.index))


def _index_of(part: Any) -> Any:
    return part.index


def _whole_index(rows: Partitions, indexes: list[Any]) -> Any:
    """Join the partitions' indexes, and note their lengths to spare a pass."""
    rows.lengths = [len(index) for index in indexes]
    return indexes[0].append(indexes[1:])


def _is_row_numbering(index: Any) -> bool:
    """Whether an index is 0, 1, 2, ..., perhaps from 0 again in each partition, as after `read_csv` or `merge`."""
    if index.dtype.kind not in "iu" or not len(index):
        return False
    labels = index.to_numpy()
    return bool(labels[0] == 0 and ((labels[1:] == labels[:-1] + 1) | (labels[1:] == 0)).all())


def _is_default_index(index: Any) -> bool:
    """Whether an index is 0, 1, 2, ... throughout."""
    return _is_row_numbering(index) and index[-1] == len(index) - 1


def _pair_up_by_position(first: Any, second: Any) -> bool:
    """Whether two Dask frames that were reordered alike, if at all, pair up by position."""
    return len(first) == len(second) and (first.equals(second) or all(map(_is_row_numbering, (first, second))))


def _pair_by_index(rows: Partitions, index: Any, values: Any, name: str, *, is_reordered: bool) -> list[Any]:
    """For each partition, look up its rows in `values`, a pandas object. `index` is that of all of X."""
    share_a_key = index.name is not None and index.name == values.index.name
    if not share_a_key:
        if not index.is_unique:
            reason = "X's index repeats (`merge`, `reset_index` and `read_csv` restart it at 0)"
            by_position = f". If {name} is in the order of X's rows, pass {name}.values"
            raise _cannot_pair(name, reason if is_reordered else reason + by_position)
        if len(rows.parts) == 1 and _is_default_index(index) and (is_reordered or len(index) < len(values)):
            raise _cannot_pair(name, "X was reordered or filtered, and its index only counts its rows")
        if is_reordered and index.name is not None and _is_default_index(values.index.sort_values()):
            raise _cannot_pair(name, f"X is indexed by {index.name!r}, but the index of {name} only counts its rows")
    _positions(index, values, name)  # to refuse before any fitting
    shared = dask.delayed(values, traverse=False)
    return [dask.delayed(_look_up)(part, shared, name) for part in rows.parts]


def _positions(index: Any, values: Any, name: str) -> Any:
    with _INDEX_LOCK:
        if not values.index.is_unique:
            raise _cannot_pair(name, f"the index of {name} repeats, and is not in step with X's")
        positions = values.index.get_indexer(index)
    if (positions < 0).any():
        raise _cannot_pair(name, f"the index of {name} lacks X's rows {show_labels(index[positions < 0])}")
    return positions


def _look_up(part: Any, values: Any, name: str) -> Any:
    return values.iloc[_positions(part.index, values, name) if len(part) else np.empty(0, np.intp)]
