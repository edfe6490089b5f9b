"""The models' scores in plain NumPy: the oracle of the tests, and the baseline of the benchmarks.

The scoring functions return log p(x, class), of shape (n_samples, n_classes); `softmax` turns that into posteriors.
Parameters are indexed by class first. Nothing here checks its input.

Examples
--------
>>> scores = gaussian_diagonal(np.array([[1.0]]), np.array([[0.0], [2.0]]), np.ones((2, 1)), np.array([0.2, 0.8]))
>>> softmax(scores).round(6).tolist()
[[0.2, 0.8]]
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from bayesfast._typing import Array, Floats

_LOG_TWO_PI = np.log(2 * np.pi)


def log_softmax(scores: Floats) -> Floats:
    """Log-posteriors from joint scores."""
    gaps = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(gaps - np.log(np.exp(gaps).sum(axis=1, keepdims=True)))


def softmax(scores: Floats) -> Floats:
    """Posteriors from joint scores."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def gaussian_diagonal(X: Array, means: Floats, variances: Floats, priors: Floats) -> Floats:
    """Independent normal columns."""
    distances = np.stack(
        [np.square(X - mean) @ (1 / variance) for mean, variance in zip(means, variances, strict=True)], axis=1
    )
    return np.asarray(np.log(priors) - (distances + (np.log(variances) + _LOG_TWO_PI).sum(axis=1)) / 2)


def gaussian_linear(X: Array, means: Floats, covariance: Floats, priors: Floats) -> Floats:
    """One shared covariance. The term that all classes share is left out, so these scores give only posteriors."""
    centre = priors @ means
    weights = np.linalg.solve(covariance, (means - centre).T)
    return np.asarray((X - centre) @ weights + (np.log(priors) - np.einsum("kj,jk->k", means - centre, weights) / 2))


def gaussian_quadratic(X: Array, means: Floats, covariances: Sequence[Floats], priors: Floats) -> Floats:
    """A covariance for each class."""
    scores = np.empty((len(X), len(means)))
    for k, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
        root = np.linalg.cholesky(covariance)
        whitened = (X - mean) @ solve_triangular(root, np.eye(len(mean)), lower=True).T
        scores[:, k] = -np.einsum("ij,ij->i", whitened, whitened) / 2 - np.log(root.diagonal()).sum()
    return np.asarray(scores + (np.log(priors) - X.shape[1] * _LOG_TWO_PI / 2))


def multinomial(X: Any, log_probabilities: Floats, priors: Floats) -> Floats:
    """Counts, dense or sparse, without the multinomial coefficient."""
    return np.asarray(X @ log_probabilities.T + np.log(priors))


def bernoulli(X: Any, log_probabilities: Floats, priors: Floats, threshold: float = 0.0) -> Floats:
    """Columns that are present when above the threshold, dense or sparse."""
    log_absent = np.log(-np.expm1(log_probabilities))
    return multinomial((threshold < X).astype(np.float64), log_probabilities - log_absent, priors) + log_absent.sum(
        axis=1
    )


def categorical(X: Array, log_probabilities: Sequence[Floats], priors: Floats) -> Floats:
    """Category codes, with a [class, category] table for each column. A code beyond its table is skipped."""
    scores = np.tile(np.log(priors), (len(X), 1))
    for codes, table in zip(X.T.astype(np.intp), log_probabilities, strict=True):
        scores += np.vstack([table.T, np.zeros(len(table))]).take(codes, axis=0, mode="clip")
    return scores


class Encoded(NamedTuple):
    """Sequences end to end, with -1 for an unknown symbol."""

    codes: Array
    lengths: Array


class Chains(NamedTuple):
    """Log-probabilities by [class, row]. The rows are numbered as `_table_rows` describes."""

    table: Floats
    n_symbols: int
    order: int


def encode(strings: Sequence[str], alphabet: str) -> Encoded:
    """Latin-1 strings as positions in the alphabet."""
    lookup = np.full(256, -1, np.int16)
    lookup[list(alphabet.encode("latin-1"))] = np.arange(len(alphabet))
    characters = np.frombuffer("".join(strings).encode("latin-1"), np.uint8)
    return Encoded(lookup.take(characters), np.fromiter(map(len, strings), np.intp, len(strings)))


def _first_rows(n_symbols: int, order: int) -> Array:
    """Where the grams of each length 1, 2, ..., order + 1 begin, and where the longest end."""
    return np.concatenate([[0], np.cumsum(n_symbols ** np.arange(1, order + 2))])


def _table_rows(sequences: Encoded, n_symbols: int, order: int) -> Array:
    """For each symbol, the row of the longest gram that ends at it.

    Rows go by length and then by spelling. A second such block is for grams that open a sequence and are
    still short of a full context, and one last row is for unknown symbols.
    """
    codes, lengths = sequences
    firsts = _first_rows(n_symbols, order)
    rows: Array = codes.astype(np.int32 if 2 * firsts[-1] < 2**31 else np.int64)
    spelled = rows.copy()
    for back in range(1, order + 1):
        spelled *= n_symbols
        rows[back:] += spelled[:-back]
    rows += firsts[order]
    # Only the first symbols of a sequence, and those after an unknown one, lack part of their context.
    unknown, ends = np.flatnonzero(codes < 0), np.cumsum(lengths)
    after_unknown = (unknown + 1, ends[np.searchsorted(ends, unknown, "right")], 0)
    for at, end, block in [(ends - lengths, ends, firsts[-1]), after_unknown]:
        spelling = np.zeros(len(at), np.int64)
        for length in range(order):
            goes_on = (at < end) & (codes.take(at, mode="clip") >= 0) if len(codes) else at < end
            at, end = at[goes_on], end[goes_on]
            spelling = spelling[goes_on] * n_symbols + codes[at]
            rows[at] = block + firsts[length] + spelling
            at = at + 1
    rows[unknown] = 2 * firsts[-1]
    return rows


def markov_fit(
    sequences: Encoded,
    classes: Array,
    n_symbols: int,
    order: int,
    *,
    alpha: float = 1.0,
    weights: Floats | None = None,
    start: str = "first",
    smoothing: str = "additive",
) -> Chains:
    """Count grams with `bincount`, and smooth them. `classes` are numbered from 0."""
    firsts, n_classes = _first_rows(n_symbols, order), int(classes.max()) + 1
    size = 2 * firsts[-1] + 1
    cells = _table_rows(sequences, n_symbols, order) + np.repeat(classes * size, sequences.lengths)
    amounts = None if weights is None else np.repeat(weights, sequences.lengths)
    counts: Floats = np.bincount(cells, amounts, n_classes * size).reshape(n_classes, size).astype(np.float64)
    anywhere, opening = (np.split(block, firsts[1:-1], axis=1) for block in np.split(counts[:, :-1], 2, axis=1))
    for level in reversed(range(order)):
        anywhere[level] += opening[level] + anywhere[level + 1].reshape(n_classes, n_symbols, -1).sum(axis=1)

    def smoothed(grams: Floats, shorter: Floats | None, context_length: int) -> Floats:
        grams = grams.reshape(n_classes, -1, n_symbols)
        base: Any = 1 / n_symbols
        mass: Any = alpha * n_symbols
        if smoothing == "interpolated" and shorter is not None:
            base = np.tile(shorter, grams[0].size // shorter.shape[1]).reshape(grams.shape)
            mass = alpha * 2**context_length * np.maximum(np.minimum(grams, 1).sum(axis=2, keepdims=True), 1)
        return np.asarray((grams + mass * base) / (grams.sum(axis=2, keepdims=True) + mass)).reshape(n_classes, -1)

    for level in range(order + 1):
        anywhere[level] = smoothed(anywhere[level], anywhere[level - 1] if level else None, level)
        opening[level] = smoothed(opening[level], anywhere[level], level + 1) if start == "first" else anywhere[level]
    return Chains(np.log(np.hstack([*anywhere, *opening, np.ones((n_classes, 1))])), n_symbols, order)


def markov(sequences: Encoded, chains: Chains, priors: Floats) -> Floats:
    """A Markov chain for each class."""
    rows, lengths = _table_rows(sequences, chains.n_symbols, chains.order).astype(np.intp), sequences.lengths
    scores = np.zeros((len(lengths), len(priors)))
    starts = (np.cumsum(lengths) - lengths)[lengths > 0]
    for k, table in enumerate(chains.table if len(rows) else []):
        scores[lengths > 0, k] = np.add.reduceat(table.take(rows), starts)
    return np.asarray(scores + np.log(priors))


def roc_curve(is_positive: Array, scores: Array, weights: Floats | None = None) -> tuple[Floats, Floats, Array]:
    """(fpr, tpr, thresholds) at each distinct score, falling, after the point (0, 0), which has no threshold."""
    order = np.argsort(scores)[::-1]
    scores, is_positive = scores[order], is_positive[order].astype(bool)
    amounts = 1.0 if weights is None else weights[order]
    last_of_ties = np.append(scores[1:] != scores[:-1], True)
    fps, tps = (np.append(0, np.cumsum(side * amounts)[last_of_ties]) for side in (~is_positive, is_positive))
    return fps / fps[-1], tps / tps[-1], scores[last_of_ties]


def roc_auc(is_positive: Array, scores: Array, weights: Floats | None = None) -> float:
    """The area under `roc_curve`."""
    fpr, tpr, _ = roc_curve(is_positive, scores, weights)
    return float(np.trapezoid(tpr, fpr))
