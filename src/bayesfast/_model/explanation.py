"""Exact additive explanations. Every model's log-odds are a baseline plus one term for each part of a row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bayesfast._input.labels import as_column, positions_in, read_labels, show_labels
from bayesfast._input.options import integer_from, require_option
from bayesfast._input.sparse import without_duplicates
from bayesfast._input.tables import Table
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Floats, Positions

_BLOCK_CELLS = 1 << 15


@dataclass(frozen=True, repr=False)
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
    >>> [word for word, _ in model.explain(["Cash for lunch? Cash!"]).top(0, 2)]
    ['cash', 'lunch']
    """

    baseline: Floats
    contributions: Any
    target: Array
    versus: Array
    names: Any

    def top(self, row: int = 0, k: int = 5) -> list[tuple[Any, float]]:
        """The (name, contribution) of a row's `k` largest contributions in either direction, largest first."""
        require_option("top", "k", k, integer_from(0))
        if not -len(self.baseline) <= row < len(self.baseline):
            raise IndexError(f"There is no row {row}; the explanation has {len(self.baseline)}.")
        if isinstance(self.contributions, csr_array):
            entries = self.contributions[[row]]
            columns, values = entries.indices, entries.data
        else:
            columns, values = np.arange(len(self.contributions[row])), self.contributions[row]
        order = np.argsort(-np.abs(values), kind="stable")[:k]
        if isinstance(self.contributions, list):
            symbols = self.names[row]
            return [(f"{i}:{'?' if symbols[i] is None else symbols[i]}", float(values[i])) for i in order]
        return [(self.names[columns[i]], float(values[i])) for i in order]

    def __repr__(self) -> str:
        lines = [f"Explanation of {len(self.baseline)} rows"]
        for row in range(min(len(self.baseline), 5)):
            reasons = "".join(f", {name!r} {value:+.3g}" for name, value in self.top(row, 3))
            lines.append(f"  {self.target[row]} over {self.versus[row]}: baseline {self.baseline[row]:+.3g}{reasons}")
        return "\n".join(lines)


class Parts(NamedTuple):
    baseline: Floats
    values: Any
    names: Any


def difference(first: Floats, second: Floats) -> Floats:
    """What rules out both classes favours neither."""
    return np.where(first == second, 0, first - second)


class Pair(NamedTuple):
    """The two classes that each row compares, as positions."""

    target: Positions
    versus: Positions

    def gap(self, by_class: Floats) -> Floats:
        return difference(by_class[self.target], by_class[self.versus])

    def of_rows(self, rows: Any) -> "Pair":
        return Pair(self.target[rows], self.versus[rows])


def _named_classes(labels: Any, classes: Array, n_rows: int, name: str) -> Positions:
    present, codes = read_labels(as_column([labels] if np.ndim(labels) == 0 else labels, name), name)
    positions = positions_in(classes, present)
    if (positions < 0).any():
        raise ValueError(
            f"{name} names {show_labels(present[positions < 0])}, but the classes are {show_labels(classes)}."
        )
    if len(codes) not in (1, n_rows):
        raise ValueError(f"{name} has {len(codes)} labels for {n_rows} rows. Give one label, or one for each row.")
    return np.resize(positions[codes].astype(np.intp), n_rows)


def compared_classes(scores: Floats, classes: Array, target: Any, versus: Any) -> Pair:
    if len(classes) < 2:
        raise ValueError("An explanation compares two classes, but the model has only one.")
    first = scores.argmax(axis=1) if target is None else _named_classes(target, classes, len(scores), "target")
    if versus is not None:
        return Pair(first, _named_classes(versus, classes, len(scores), "versus"))
    rivals = np.nan_to_num(scores, copy=False)
    rivals[np.arange(len(scores)), first] = -np.inf
    return Pair(first, rivals.argmax(axis=1))


def _by_block(table: Table, pair: Pair, contribute: Callable[[Floats, Pair], Floats]) -> Floats:
    values = np.empty((table.n_rows, table.n_columns))
    for start, stop in row_blocks(table.n_rows, _BLOCK_CELLS / table.n_columns):
        values[start:stop] = contribute(table.dense_rows(np.arange(start, stop)), pair.of_rows(slice(start, stop)))
    return values


def dense_parts(table: Table, pair: Pair, baseline: Floats, term: Callable[[Floats, Positions], Floats]) -> Parts:
    """`term(X, a class for each row)` is what each cell adds to that class's score."""
    values = _by_block(table, pair, lambda X, sides: difference(term(X, sides.target), term(X, sides.versus)))
    return Parts(baseline, values, table.column_names)


def linear_parts(
    table: Table,
    pair: Pair,
    weights: Floats,
    bias: Floats,
    *,
    means: Floats | None = None,
    threshold: float | None = None,
) -> Parts:
    """A cell contributes its value times the gap between the two classes' weights.

    With `means`, the gap applies from the midpoint of the two classes' means. Sparse rows are still
    measured from 0, and the baseline takes up the rest.
    """

    def weighted(x: Floats, gaps: Floats) -> Floats:
        if threshold is not None:
            x = (x > (np.float32(threshold) if table.single_precision else threshold)).astype(np.float64)
        return np.where(x == 0, 0, x * gaps)

    def midpoints(sides: Pair) -> Floats | float:
        return 0.0 if means is None else (means[sides.target] + means[sides.versus]) / 2

    baseline = pair.gap(bias)
    if not table.is_sparse:
        return Parts(
            baseline,
            _by_block(table, pair, lambda X, sides: weighted(X - midpoints(sides), sides.gap(weights))),
            table.column_names,
        )
    X = csr_array(without_duplicates(table.values), dtype=np.float64)
    by_entry = pair.of_rows(np.repeat(np.arange(table.n_rows), np.diff(X.indptr)))
    X.data = weighted(X.data, difference(weights[by_entry.target, X.indices], weights[by_entry.versus, X.indices]))
    if means is not None:
        at_means = weights @ means.T  # [whose weights, whose mean]
        ends = (difference(at_means[pair.target, side], at_means[pair.versus, side]) for side in pair)
        baseline = baseline - sum(ends) / 2
    return Parts(baseline, X, table.column_names)
