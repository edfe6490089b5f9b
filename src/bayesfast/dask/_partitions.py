"""A collection's partitions as delayed values, and repartitioning one collection to match another."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import dask
import dask.array
import dask.bag
import numpy as np
from dask.core import istask

from bayesfast._typing import Data
from bayesfast.dask._order import is_frame


def n_rows(part: Any) -> int:
    return part.shape[0] if hasattr(part, "shape") else len(part)


def with_whole_rows(collection: Data, name: str) -> Data:
    """The collection, with partitions that hold whole rows and can be read more than once."""
    if not dask.is_dask_collection(collection) or not hasattr(collection, "to_delayed"):
        raise TypeError(
            f"{name} must be a Dask array, dataframe or bag, not a {type(collection).__name__}. "
            "For data in memory, use the model's own methods."
        )
    if isinstance(collection, dask.bag.Bag):
        graph = {key: (_listed, task) if istask(task) else task for key, task in collection.dask.items()}
        return dask.bag.Bag(graph, collection.name, collection.npartitions).map_partitions(list)
    if isinstance(collection, dask.array.Array) and collection.ndim == 2:
        return collection.rechunk({1: -1})
    return collection


def _listed(result: Any) -> Any:
    """A step of a bag may give a generator, which X and y cannot both read."""
    return list(result) if isinstance(result, Iterator) else result


class Partitions:
    """A collection, and a delayed value for each of its partitions."""

    def __init__(self, collection: Data, parts: Sequence[Any]) -> None:
        self.collection = collection
        self.parts = list(parts)
        is_array = isinstance(collection, dask.array.Array)
        self.declared_lengths: list[Any] = list(collection.chunks[0]) if is_array else [math.nan] * len(parts)

    @classmethod
    def of(cls, collection: Data, *, optimise: bool = True) -> Partitions:
        """The partitions of a collection.

        Optimising a frame avoids reading its unused columns, but then it shares no shuffle with other collections.
        Arrays and bags are left as written: fusing their tasks would run the steps that X and y share twice.
        """
        parts = collection.to_delayed(optimize_graph=optimise and is_frame(collection))
        return cls(collection, parts.ravel().tolist() if isinstance(parts, np.ndarray) else parts)

    @property
    def declares_lengths(self) -> bool:
        return not any(map(math.isnan, self.declared_lengths))

    @cached_property
    def lengths(self) -> list[int]:
        """Each partition's number of rows, which may take a pass over the data."""
        return self.declared_lengths if self.declares_lengths else self.compute(n_rows)

    def compute(self, function: Any) -> list[Any]:
        return list(dask.compute(*map(dask.delayed(function), self.parts)))

    def repartitioned(self, lengths: Sequence[int]) -> list[Any]:
        """The same rows in partitions of other lengths."""
        if list(lengths) == self.lengths:
            return self.parts
        edges = [0, *itertools.accumulate(self.lengths)]
        result = []
        for start, stop in itertools.pairwise([0, *itertools.accumulate(lengths)]):
            first = min(int(np.searchsorted(edges, start, "right")), len(self.parts)) - 1
            last = max(int(np.searchsorted(edges, stop, "left")), first + 1)
            result.append(
                dask.delayed(_rows_between)(start - edges[first], stop - edges[first], *self.parts[first:last])
            )
        return result


def concatenated(parts: Sequence[Any]) -> Any:
    """Partitions as one value of their own kind, so that what is missing stays missing."""
    parts = [part for part in parts if n_rows(part)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], list):
        return list(itertools.chain.from_iterable(parts))
    if hasattr(parts[0], "iloc"):
        import pandas

        return pandas.concat(parts)
    library: Any = np.ma if any(map(np.ma.isMaskedArray, parts)) else np
    return library.concatenate(parts)


def _rows_between(start: int, stop: int, *parts: Any) -> Any:
    pieces = []
    for part in parts:
        pieces.append(getattr(part, "iloc", part)[max(start, 0) : stop])
        start -= n_rows(part)
        stop -= n_rows(part)
    return concatenated(pieces)
