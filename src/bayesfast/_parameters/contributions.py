"""How a row's log-odds are split among its parts. The models' parameters build on these."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from bayesfast._input.documents import Documents
from bayesfast._input.given_cells import GivenCells, StoredCells
from bayesfast._input.numeric import NumericRows
from bayesfast._input.sparse import without_duplicates
from bayesfast._kernels.explain import cell_terms, class_pairs, stored_cells
from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.strings.word_counter import WordCounter
from bayesfast._scoring.frames import FewRecords, FrameRows
from bayesfast._scoring.predictor import for_each_block
from bayesfast._scoring.scorers import Scorer
from bayesfast._threads import map_all, row_blocks
from bayesfast._typing import Array, Floats, Positions

_BLOCK_CELLS = 1 << 15  # for NumPy, whose temporaries then stay in cache
_KERNEL_CELLS = 1 << 18


@dataclass(slots=True)
class Runs:
    """The contributions to sparse rows or to sequences, one row after another."""

    values: Floats
    starts: Positions  # of each row, and then the end of the last
    columns: Any = None  # of each value; None for sequences
    n_columns: int = 0

    @classmethod
    def of_sequences(cls, values: Floats, ends: Array) -> Self:
        return cls(values, np.concatenate([[0], ends]).astype(np.intp))

    def __getitem__(self, row: int) -> Floats:
        return self.values[self.starts[row] : self.starts[row + 1]]

    def shaped(self) -> Any:
        """As users get them: a sparse array, or an array for each sequence."""
        n_rows = len(self.starts) - 1
        if self.columns is None:
            return np.split(self.values, self.starts[1:-1])[:n_rows]
        # A copy, since SciPy rearranges a matrix's arrays in place.
        return csr_array((self.values, self.columns, self.starts), shape=(n_rows, self.n_columns), copy=True)


class Contributions(NamedTuple):
    baseline: Floats  # (rows,)
    values: Any  # an array shaped like X, or `Runs`
    names: Any  # of the columns; or each row's symbols, with a method `_symbols_at`
    cells: GivenCells | None = None  # None for sequences

    def scale(self, terms: Floats) -> None:
        """With (factors, rests) = terms, make each row's sum factor × sum + rest."""
        values, by_column = self.values, None
        if isinstance(values, Runs):
            values.values *= terms[0].repeat(np.diff(values.starts))
        elif values.flags.f_contiguous:
            by_column = values.T
        else:
            values *= terms[0, :, None]
        class_pairs.scale(self.baseline, by_column, terms)


@np.errstate(invalid="ignore")
def difference(first: Floats, second: Floats) -> Floats:
    """first - second, but 0 where both are -inf: what rules out both classes favours neither."""
    return np.where(first == second, 0, first - second)


class ClassPair(NamedTuple):
    """The two classes that each row compares, as positions."""

    target: Positions
    versus: Positions

    def gap(self, by_class: Floats) -> Floats:
        """For each row, the target's entry minus the other class's."""
        return class_pairs.gaps(by_class, self)

    def of_rows(self, rows: Any) -> ClassPair:
        return ClassPair(self.target[rows], self.versus[rows])


def table_contributions(
    rows: FrameRows | FewRecords,
    pair: ClassPair,
    bias: Floats,
    scorer: Scorer,
    contribute: Callable[[Batch, ClassPair, Positions, Floats], None],
) -> Contributions:
    """`contribute(batch, pair, places, out)` writes the kernel's column j to out[places[j]], which starts as zeros."""
    names, places, cells = rows.shown()
    values = np.zeros((len(names), rows.n_rows))
    if isinstance(rows, FewRecords):
        contribute(rows.batch, pair, places, values)
    else:
        for_each_block(lambda block: contribute(rows.rows(*block), pair, places, values), rows, scorer)
    return Contributions(class_pairs.gaps(bias, pair), values.T, names, cells)


def _by_block(
    rows: NumericRows, pair: ClassPair, baseline: Floats, contribute: Callable[[Floats, ClassPair], Floats]
) -> Contributions:
    values = np.empty((rows.n_rows, rows.n_columns))

    def fill(block: tuple[int, int]) -> None:
        values[slice(*block)] = contribute(rows.dense_rows(np.arange(*block)), pair.of_rows(slice(*block)))

    map_all(fill, row_blocks(rows.n_rows, _BLOCK_CELLS / rows.n_columns))
    return Contributions(baseline, values, rows.column_names, rows.given_cells())


def cell_contributions(
    rows: NumericRows, pair: ClassPair, baseline: Floats, term: Callable[[Floats, Positions], Floats]
) -> Contributions:
    """`term(X, a class for each row)` is what each cell adds to that class's score."""
    return _by_block(rows, pair, baseline, lambda X, sides: difference(term(X, sides.target), term(X, sides.versus)))


def _by_kernel(
    rows: NumericRows,
    pair: ClassPair,
    baseline: Floats,
    weights: Floats,
    means: Floats | None,
    constants: Floats | None,
    threshold: float | None,
) -> Contributions:
    """The arguments are as in `cell_terms.dense`."""
    weights = np.ascontiguousarray(weights, np.float64)
    means, constants = (None if each is None else np.ascontiguousarray(each, np.float64) for each in (means, constants))
    values = np.empty((rows.n_rows, rows.n_columns))

    def fill(block: tuple[int, int]) -> None:
        cell_terms.dense(rows.rows(*block), pair, values, weights, means, constants, _or_nan(threshold))

    map_all(fill, row_blocks(rows.n_rows, _KERNEL_CELLS / rows.n_columns))
    return Contributions(baseline, values, rows.column_names, rows.given_cells())


def _or_nan(threshold: float | None) -> float:
    return np.nan if threshold is None else threshold


def square_contributions(
    rows: NumericRows, pair: ClassPair, bias: Floats, weights: Floats, means: Floats, constants: Floats
) -> Contributions:
    """A cell adds constants + weights × (x - means)² to a class's score."""
    return _by_kernel(rows, pair, pair.gap(bias), weights, means, constants, None)


def _in_order(rows: NumericRows) -> tuple[Positions, Positions, Positions, Array]:
    """Where a sparse matrix's rows start, and the row, column and value of each cell, once and in order."""
    if (found := stored_cells.in_order(rows.batch)) is not None:
        return *found[:3], rows.values.data[found[3]]
    X = rows.values
    X = without_duplicates(csr_array((X.data, X.indices, X.indptr), shape=X.shape))
    return X.indptr.astype(np.intp), np.arange(rows.n_rows).repeat(np.diff(X.indptr)), X.indices.astype(np.intp), X.data


def with_word_counts(parts: Contributions, documents: Documents) -> Contributions:
    """A count model's contributions to documents, quoting how often each word occurs and not its presence or TF-IDF."""
    reader = documents.reader
    if isinstance(parts.cells, StoredCells) and reader.idf is None and not reader.tokenisation.binary:
        counts = parts.cells.cells
    else:
        counter = WordCounter(reader.words, False, False)
        reader.tokenisation.kernel.count(documents.texts(0, documents.n_rows), counter)
        matrix = csr_array(counter.take(), shape=(documents.n_rows, len(reader.words)))
        matrix.sort_indices()
        counts = matrix.data
    return Contributions(parts.baseline, parts.values, parts.names, StoredCells(counts.astype(np.int64)))


def nonzero_contributions(
    rows: NumericRows,
    pair: ClassPair,
    baseline: Floats,
    weights_at: Callable[[Positions, Array], Floats],
    threshold: float | None,
) -> Contributions:
    """Each cell times the gap between the two classes' weights, which are looked up only where a cell is not 0."""

    def of_cells(x: Floats, sides: ClassPair, owners: Positions, columns: Array) -> Floats:
        weights = np.ascontiguousarray(weights_at(np.array(sides).take(owners, axis=1), columns), np.float64)
        return cell_terms.stored(rows.batch, x, weights, _or_nan(threshold))

    def of_block(X: Floats, sides: ClassPair) -> Floats:
        cells = np.nonzero(X)
        X[cells] = of_cells(X[cells], sides, *cells)
        return X

    if not rows.is_sparse:
        return _by_block(rows, pair, baseline, of_block)
    starts, owners, columns, cells = _in_order(rows)
    values = of_cells(cells.astype(np.float64, copy=False), pair, owners, columns)
    return Contributions(baseline, Runs(values, starts, columns, rows.n_columns), rows.column_names, StoredCells(cells))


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
    baseline = pair.gap(bias)
    if not rows.is_sparse:
        return _by_kernel(rows, pair, baseline, weights, means, None, threshold)
    if means is not None:
        at_means = weights @ means.T  # [whose weights, whose mean]
        ends = (difference(at_means[pair.target, side], at_means[pair.versus, side]) for side in pair)
        baseline = baseline - sum(ends) / 2
    look_up = partial(cell_terms.look_up, np.asarray(weights, np.float64))
    return nonzero_contributions(rows, pair, baseline, look_up, threshold)
