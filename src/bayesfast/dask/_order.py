"""What a collection's graph tells about the order of its rows.

A shuffle leaves rows in whatever order its tasks finish, so two runs of one disagree. Dask has no public way to ask
whether a collection needs one: what depends on its internal names is all in this file.
"""

import re
from typing import Any

import dask
from dask.core import istask

from bayesfast._typing import Data

# The tasks that end a shuffle or a join of frames, and a bag's groupby.
_SHUFFLE_TASK = re.compile(
    r"((disk|task|simple|p2p)shuffle|hashjoinp2p|broadcastjoin|groupby-collect)-[0-9a-f]{32}",
)
_SORTS = ("SortValues", "SetIndex")


def without_partition_fusion() -> Any:
    """A context in which Dask does not join small Parquet partitions.

    Otherwise it joins them when it samples the rows for a sort, and then fails.
    """
    return dask.config.set({"optimization.tune.active": False})


def is_frame(values: Data) -> bool:
    """Whether this is a Dask dataframe or series. Asking does not import pandas.

    Never read a frame's `divisions` or `npartitions`. After a sort, that starts a computation.
    """
    return hasattr(type(values), "divisions") and hasattr(type(values), "expr")


def task_names(collection: Data) -> set[str]:
    """The names of the tasks in the graph as it was written, before Dask optimises it."""
    return set(map(_name_of, collection.__dask_graph__()))


def _name_of(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def shuffles(collection: Data) -> set[str]:
    """The names of the shuffles that the rows go through. Within one computation, equal names mean one shuffle."""
    graph = dict(collection.__dask_graph__())
    return {_name_of(key) for key in graph if _SHUFFLE_TASK.fullmatch(_name_of(key)) and not _is_persisted(key, graph)}


def _is_persisted(key: Any, graph: dict[Any, Any]) -> bool:
    task: Any = graph.get(key)
    return _is_persisted(task.target, graph) if type(task).__name__ == "Alias" else not istask(task)


def reorderings(frame: Data) -> set[str]:
    """The shuffles, and also the sorts and merges that move rows within a partition."""
    return shuffles(frame) | {
        step._name
        for step in frame.expr.walk()
        if type(step).__name__ in _SORTS or (type(step).__name__ == "Merge" and step.how != "left")
    }


def has_fixed_order(collection: Data) -> bool:
    """Whether every run gives the rows in one order: nothing shuffles them, or a last sort has no ties."""
    shuffled_by = shuffles(collection)
    if not shuffled_by or not is_frame(collection):
        return not shuffled_by
    from dask.dataframe.dask_expr import new_collection

    for step in collection.expr.walk():
        if type(step).__name__ in _SORTS and shuffles(frame := new_collection(step)) == shuffled_by:
            keys = frame[step.by] if type(step).__name__ == "SortValues" else frame.index
            return not keys.map_partitions(_has_ties, meta=(None, bool)).compute().any()
    return False


def _has_ties(keys: Any) -> bool:
    return bool(keys.duplicated().any())


def comes_from_pandas(collection: Data) -> bool:
    """Whether the rows went through `from_pandas`, which by default sorts them by their index."""
    return any("frompandas" in name for name in task_names(collection))


def was_sorted_on_loading(collection: Data) -> bool:
    """Whether `from_pandas` did change the order of a frame's rows, and no later step sets another."""
    if not is_frame(collection) or reorderings(collection):
        return False
    sources = (step for step in collection.expr.walk() if type(step).__name__ == "FromPandas")
    return any(step.operand("sort") and not step.operand("frame").index.is_monotonic_increasing for step in sources)


def are_columns_of_one_frame(*collections: Data) -> bool:
    """Whether all derive from one frame, partition by partition."""
    if not all(map(is_frame, collections)):
        return False
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return are_co_aligned(*(collection.expr for collection in collections))
