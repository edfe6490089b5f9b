"""How a row's log-odds are split among its parts. The models' parameters build on these."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bayesfast._input.numeric import NumericRows
from bayesfast._input.sparse import without_duplicates
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Floats, Positions

_BLOCK_CELLS = 1 << 15


class Contributions(NamedTuple):
    baseline: Floats  # (rows,)
    values: Any  # shaped like X
    names: Any  # of the columns, or of each row's symbols


def difference(first: Floats, second: Floats) -> Floats:
    """first - second, but 0 where both are -inf: what rules out both classes favours neither."""
    return np.where(first == second, 0, first - second)


class ClassPair(NamedTuple):
    """The two classes that each row compares, as positions."""

    target: Positions
    versus: Positions

    def gap(self, by_class: Floats) -> Floats:
        """For each row, the target's entry minus the other class's."""
        return difference(by_class[self.target], by_class[self.versus])

    def of_rows(self, rows: Any) -> "ClassPair":
        return ClassPair(self.target[rows], self.versus[rows])


def _by_block(rows: NumericRows, pair: ClassPair, contribute: Callable[[Floats, ClassPair], Floats]) -> Floats:
    values = np.empty((rows.n_rows, rows.n_columns))
    for start, stop in row_blocks(rows.n_rows, _BLOCK_CELLS / rows.n_columns):
        values[start:stop] = contribute(rows.dense_rows(np.arange(start, stop)), pair.of_rows(slice(start, stop)))
    return values


def cell_contributions(
    rows: NumericRows, pair: ClassPair, baseline: Floats, term: Callable[[Floats, Positions], Floats]
) -> Contributions:
    """`term(X, a class for each row)` is what each cell adds to that class's score."""
    values = _by_block(rows, pair, lambda X, sides: difference(term(X, sides.target), term(X, sides.versus)))
    return Contributions(baseline, values, rows.column_names)


def _weighted(x: Floats, gaps: Floats, rows: NumericRows, threshold: float | None) -> Floats:
    if threshold is not None:
        x = (x > (np.float32(threshold) if rows.single_precision else threshold)).astype(np.float64)
    return np.where(x == 0, 0, x * gaps)


def nonzero_contributions(
    rows: NumericRows, pair: ClassPair, weights_at: Callable[[Positions, Array], Floats], threshold: float | None
) -> Any:
    """Each cell times the gap between the two classes' weights, which are looked up only where a cell is not 0."""

    def of_cells(x: Floats, sides: ClassPair, columns: Array) -> Floats:
        gaps = difference(weights_at(sides.target, columns), weights_at(sides.versus, columns))
        return _weighted(x, gaps, rows, threshold)

    def of_block(X: Floats, sides: ClassPair) -> Floats:
        cells = np.nonzero(X)
        X[cells] = of_cells(X[cells], sides.of_rows(cells[0]), cells[1])
        return X

    if not rows.is_sparse:
        return _by_block(rows, pair, of_block)
    X = csr_array(without_duplicates(rows.values), dtype=np.float64)
    X.data = of_cells(X.data, pair.of_rows(np.repeat(np.arange(rows.n_rows), np.diff(X.indptr))), X.indices)
    return X


def linear_contributions(
    rows: NumericRows,
    pair: ClassPair,
    weights: Floats,
    bias: Floats,
    *,
    means: Floats | None = None,
    threshold: float | None = None,
) -> Contributions:
    """A cell contributes its value times the gap between the two classes' weights.

    With `means`, the gap applies from the midpoint of the two classes' means. Sparse rows are still
    measured from 0, and the baseline takes up the rest.
    """

    def midpoints(sides: ClassPair) -> Floats | float:
        return 0.0 if means is None else (means[sides.target] + means[sides.versus]) / 2

    baseline = pair.gap(bias)
    if not rows.is_sparse:
        values = _by_block(
            rows, pair, lambda X, sides: _weighted(X - midpoints(sides), sides.gap(weights), rows, threshold)
        )
        return Contributions(baseline, values, rows.column_names)
    X = nonzero_contributions(rows, pair, lambda classes, columns: weights[classes, columns], threshold)
    if means is not None:
        at_means = weights @ means.T  # [whose weights, whose mean]
        ends = (difference(at_means[pair.target, side], at_means[pair.versus, side]) for side in pair)
        baseline = baseline - sum(ends) / 2
    return Contributions(baseline, X, rows.column_names)
