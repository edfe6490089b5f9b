"""Exact additive explanations. Every model's log-odds are a baseline plus one term for each part of a row."""

import sys
from functools import cached_property
from typing import Any

import numpy as np

from bayesfast._core.reasons import Reasons
from bayesfast._input.constraints import integer_from, require_valid
from bayesfast._input.numeric import NumberedColumns
from bayesfast._kernels.explain import strongest
from bayesfast._parameters.contributions import ClassPair, Contributions, Runs
from bayesfast._typing import Array, Floats, Positions

_COUNT = integer_from(0)


def _checked_count(method: str, k: Any) -> int:
    if type(k) is int and 0 <= k <= sys.maxsize:
        return k
    require_valid(method, "k", k, _COUNT)
    return min(int(k), sys.maxsize)


class Explanation:
    """Why a model prefers one class to another: baseline + a row's contributions = its log-odds.

    Attributes
    ----------
    baseline : ndarray of shape (n_samples,)
        What the priors and other constants contribute.
    contributions : ndarray, sparse array or list of ndarray
        Shaped like X; for text, a column for each word; for sequences, one array each. Positive favours `target`.
    target, versus : ndarray of shape (n_samples,)
        The classes compared in each row.
    names : sequence
        The name of each column or, for sequences, each row's symbols.

    Examples
    --------
    >>> from bayesfast import TextClassifier
    >>> model = TextClassifier().fit(["win cash now", "lunch now"], ["spam", "ham"])
    >>> explanation = model.explain(["Cash for lunch? Cash!"])
    >>> [word for word, _ in explanation.top(0, 2)]
    ['cash', 'lunch']
    >>> [(reason.name, reason.value) for reason in explanation.reasons(2)[0]]
    [('cash', 2)]
    """

    def __init__(self, parts: Contributions, pair: ClassPair, classes: Array) -> None:
        self._parts = parts
        self._pair = pair
        self._classes = classes

    # The forms that users read can take longer to make than all the rest, so each waits until it is asked for.

    @property
    def baseline(self) -> Floats:
        return self._parts.baseline

    @cached_property
    def contributions(self) -> Any:
        values = self._parts.values
        return values.shaped() if isinstance(values, Runs) else values

    @cached_property
    def target(self) -> Array:
        return self._classes.take(self._pair.target)

    @cached_property
    def versus(self) -> Array:
        return self._classes.take(self._pair.versus)

    @cached_property
    def names(self) -> Any:
        names = self._parts.names
        return list(names) if isinstance(names, NumberedColumns | tuple) else names

    def top(self, row: int = 0, k: int = 5) -> list[tuple[Any, float]]:
        """One row's largest contributions, whether for the target or against it.

        Parameters
        ----------
        row : int, default=0
            The position of the row.
        k : int, default=5
            The most contributions to return.

        Returns
        -------
        list of (name, float)
            Each contribution with the name of its column, word or position, the largest in size first.
        """
        k = _checked_count("top", k)
        parts = self._parts
        n_rows = len(parts.baseline)
        if not -n_rows <= row < n_rows:
            raise IndexError(f"There is no row {row}; the explanation has {n_rows}.")
        row %= n_rows
        values = parts.values[row]
        order = (-np.abs(values)).argsort(kind="stable")[:k]
        places = order + parts.values.starts[row] if isinstance(parts.values, Runs) else order
        names = (
            self._column_names(places)
            if parts.cells is not None
            else self._symbols_at(np.full(len(order), row), places)[0]
        )
        return list(zip(names, values[order].tolist(), strict=True))

    def reasons(self, k: int = 3) -> Reasons:
        """For every row, the parts that most favour its target.

        Parameters
        ----------
        k : int, default=3
            The most reasons for a row. One that has fewer positive contributions gets fewer.

        Returns
        -------
        sequence of list of Reason
            Each row's `Reason(name, value, contribution)`, the strongest first. They are chosen at once, and become
            Python objects when they are read. `list` gives a plain list of lists.
        """
        k = _checked_count("reasons", k)
        values = self._parts.values
        if isinstance(values, Runs):
            return Reasons(strongest.of_runs(values.values, values.starts, k), self._describe)
        return Reasons(strongest.of_matrix(values, k), self._describe)

    def _describe(self, rows: Positions, places: Positions) -> tuple[list[Any], list[Any]]:
        """The names and the cells at some places."""
        cells = self._parts.cells
        if cells is None:
            return self._symbols_at(rows, places)
        return self._column_names(places), cells.at(rows, places)

    def _column_names(self, places: Positions) -> list[Any]:
        _, values, names, _ = self._parts
        if len(places) > len(names):  # the plain list is then worth making
            names = self.names
        return list(map(names.__getitem__, (values.columns[places] if type(values) is Runs else places).tolist()))

    def _symbols_at(self, rows: Positions, places: Positions) -> tuple[list[Any], list[Any]]:
        """The names of some positions in sequences, and their symbols."""
        _, runs, sequences, _ = self._parts
        positions = places - runs.starts[rows]
        symbols = sequences._symbols_at(rows, positions)
        pairs = zip(positions.tolist(), symbols, strict=True)
        return [f"{position}:{'?' if symbol is None else symbol}" for position, symbol in pairs], symbols

    def __repr__(self) -> str:
        lines = [f"Explanation of {len(self.baseline)} rows"]
        for row in range(min(len(self.baseline), 5)):
            reasons = "".join(f", {name!r} {value:+.3g}" for name, value in self.top(row, 3))
            lines.append(f"  {self.target[row]} over {self.versus[row]}: baseline {self.baseline[row]:+.3g}{reasons}")
        return "\n".join(lines)
