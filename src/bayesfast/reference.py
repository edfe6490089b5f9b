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
    """Log-posteriors from joint scores.

    Parameters
    ----------
    scores : ndarray of shape (n_samples, n_classes)
        Joint log-probabilities. A constant added to a row makes no difference.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log P(class | x).
    """
    gaps = scores - scores.max(axis=1, keepdims=True)
    return np.asarray(gaps - np.log(np.exp(gaps).sum(axis=1, keepdims=True)))


def softmax(scores: Floats) -> Floats:
    """Posteriors from joint scores.

    Parameters
    ----------
    scores : ndarray of shape (n_samples, n_classes)
        Joint log-probabilities. A constant added to a row makes no difference.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        P(class | x). Each row sums to 1.
    """
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def gaussian_diagonal(X: Array, means: Floats, variances: Floats, priors: Floats) -> Floats:
    """Gaussian naive Bayes: within a class, the columns are independent normals.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The rows to score.
    means : ndarray of shape (n_classes, n_features)
        Each class's mean.
    variances : ndarray of shape (n_classes, n_features)
        Each class's variance in each column.
    priors : ndarray of shape (n_classes,)
        Each class's probability.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class).
    """
    distances = np.stack(
        [np.square(X - mean) @ (1 / variance) for mean, variance in zip(means, variances, strict=True)], axis=1
    )
    return np.asarray(np.log(priors) - (distances + (np.log(variances) + _LOG_TWO_PI).sum(axis=1)) / 2)


def gaussian_linear(X: Array, means: Floats, covariance: Floats, priors: Floats) -> Floats:
    """Linear discriminant analysis: normal classes that share one covariance.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The rows to score.
    means : ndarray of shape (n_classes, n_features)
        Each class's mean.
    covariance : ndarray of shape (n_features, n_features)
        The shared covariance.
    priors : ndarray of shape (n_classes,)
        Each class's probability.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class), less a term that is the same for every class. They are good only for posteriors.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), The Elements of Statistical Learning, 2nd edition, section 4.3.
    """
    centre = priors @ means
    weights = np.linalg.solve(covariance, (means - centre).T)
    return np.asarray((X - centre) @ weights + (np.log(priors) - np.einsum("kj,jk->k", means - centre, weights) / 2))


def gaussian_quadratic(X: Array, means: Floats, covariances: Sequence[Floats], priors: Floats) -> Floats:
    """Quadratic discriminant analysis: normal classes, each with its own covariance.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The rows to score.
    means : ndarray of shape (n_classes, n_features)
        Each class's mean.
    covariances : sequence of ndarray of shape (n_features, n_features)
        Each class's covariance.
    priors : ndarray of shape (n_classes,)
        Each class's probability.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class).

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), The Elements of Statistical Learning, 2nd edition, section 4.3.
    """
    scores = np.empty((len(X), len(means)))
    for k, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
        root = np.linalg.cholesky(covariance)
        whitened = (X - mean) @ solve_triangular(root, np.eye(len(mean)), lower=True).T
        scores[:, k] = -np.einsum("ij,ij->i", whitened, whitened) / 2 - np.log(root.diagonal()).sum()
    return np.asarray(scores + (np.log(priors) - X.shape[1] * _LOG_TWO_PI / 2))


def multinomial(X: Any, log_probabilities: Floats, priors: Floats) -> Floats:
    """Multinomial naive Bayes.

    Parameters
    ----------
    X : ndarray or sparse matrix of shape (n_samples, n_features)
        Counts.
    log_probabilities : ndarray of shape (n_classes, n_features)
        log P(feature | class).
    priors : ndarray of shape (n_classes,)
        Each class's probability.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class), without the multinomial coefficient.

    References
    ----------
    McCallum and Nigam (1998), A comparison of event models for naive Bayes text classification.
    """
    return np.asarray(X @ log_probabilities.T + np.log(priors))


def bernoulli(X: Any, log_probabilities: Floats, priors: Floats, threshold: float = 0.0) -> Floats:
    """Bernoulli naive Bayes: each feature is present or absent.

    Parameters
    ----------
    X : ndarray or sparse matrix of shape (n_samples, n_features)
        The rows to score.
    log_probabilities : ndarray of shape (n_classes, n_features)
        log P(feature is present | class).
    priors : ndarray of shape (n_classes,)
        Each class's probability.
    threshold : float, default=0.0
        A value above this counts as present.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class).

    References
    ----------
    McCallum and Nigam (1998), A comparison of event models for naive Bayes text classification.
    """
    log_absent = np.log(-np.expm1(log_probabilities))
    is_present = (threshold < X).astype(np.float64)
    return multinomial(is_present, log_probabilities - log_absent, priors) + log_absent.sum(axis=1)


def categorical(X: Array, log_probabilities: Sequence[Floats], priors: Floats) -> Floats:
    """Categorical naive Bayes.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Category codes, from 0. A code beyond its column's table is skipped.
    log_probabilities : sequence of ndarray of shape (n_classes, n_categories)
        log P(category | class), with one table for each column.
    priors : ndarray of shape (n_classes,)
        Each class's probability.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class).
    """
    scores = np.tile(np.log(priors), (len(X), 1))
    for codes, table in zip(X.T.astype(np.intp), log_probabilities, strict=True):
        scores += np.vstack([table.T, np.zeros(len(table))]).take(codes, axis=0, mode="clip")
    return scores


def interval_codes(x: Array, edges: Floats, has_missing: bool) -> Array:
    """A scorecard's codes for a numeric column.

    Parameters
    ----------
    x : ndarray of shape (n_samples,)
        Numbers, with NaN where they are missing.
    edges : ndarray of shape (n_edges,)
        Code i is for edges[i - 1] < x <= edges[i].
    has_missing : bool
        Whether a missing cell has a code, which is then the last.

    Returns
    -------
    ndarray of shape (n_samples,)
        With -1 for a cell that has no code.
    """
    return np.where(np.isnan(x), len(edges) + 1 if has_missing else -1, np.searchsorted(edges, x))


class ScorecardTerm(NamedTuple):
    """A table of weights, with an axis for each of one or two features."""

    features: Sequence[int]  # their positions
    bins: Sequence[Array]  # for each of them, the bin of each code
    weights: Floats  # (n_classes, n_bins[, n_bins])


def scorecard(codes: Array, terms: Sequence[ScorecardTerm], bias: Floats) -> Floats:
    """A sum of weights of evidence.

    Parameters
    ----------
    codes : ndarray of shape (n_samples, n_features)
        Each feature's code. A term adds nothing to a row in which one of its features has -1.
    terms : sequence of ScorecardTerm
        The tables.
    bias : ndarray of shape (n_classes,)
        Each class's log-prior plus its intercept.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log P(class | x), up to a constant in each row.
    """
    scores = np.tile(bias, (len(codes), 1))
    for features, bins, weights in terms:
        own_codes = codes[:, list(features)]
        known = (own_codes >= 0).all(axis=1)
        scores[known] += weights[:, *map(np.take, bins, own_codes[known].T)].T
    return scores


def scaled_cells(X: Array, scaling: Any) -> Floats:
    """The numbers that a scorecard's discriminant works on.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The discriminant's columns, with NaN where a cell is missing.
    scaling : object
        Its `units`, `centres`, `slopes`, `is_skewed` and `fills` have a value for each column. Its `limits` and
        `sentinels` have a low and a high one.

    Returns
    -------
    ndarray of shape (n_samples, n_features)
        Finite numbers without a unit.
    """
    with np.errstate(over="ignore"):
        Z = np.clip((X * scaling.units - scaling.centres) * scaling.slopes, *scaling.limits.T)
    is_missing = np.isnan(X) | (X[:, :, None] == scaling.sentinels).any(axis=2)
    return np.where(is_missing, scaling.fills, np.where(scaling.is_skewed, np.arcsinh(Z), Z))


def student_t(Z: Floats, means: Floats, whitenings: Sequence[Floats], degrees_of_freedom: float) -> Floats:
    """Student-t log-densities. A scorecard's discriminant is a bias plus a weighted sum of two such arrays.

    Parameters
    ----------
    Z : ndarray of shape (n_samples, n_features)
        The rows.
    means : ndarray of shape (n_classes, n_features)
        The centre of each class.
    whitenings : sequence of ndarray of shape (n_features, n_features)
        For each class, a W such that W @ W.T is the inverse of its scale matrix.
    degrees_of_freedom : float
        The fewer, the heavier the tails.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        The log-density of each row, less that of the class's centre.
    """
    distances = [(((Z - mean) @ matrix) ** 2).sum(axis=1) for mean, matrix in zip(means, whitenings, strict=True)]
    return np.asarray(-(degrees_of_freedom + Z.shape[1]) / 2 * np.log1p(np.transpose(distances) / degrees_of_freedom))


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
    """Replace each character by its position in the alphabet.

    Parameters
    ----------
    strings : sequence of str
        The sequences, in Latin-1 characters.
    alphabet : str
        The known symbols, in order.

    Returns
    -------
    Encoded
        The codes of all the strings end to end, and each string's length.
    """
    lookup = np.full(256, -1, np.int16)
    lookup[list(alphabet.encode("latin-1"))] = np.arange(len(alphabet))
    characters = np.frombuffer("".join(strings).encode("latin-1"), np.uint8)
    return Encoded(lookup.take(characters), np.fromiter(map(len, strings), np.intp, len(strings)))


def _first_rows(n_symbols: int, order: int) -> Array:
    """The first table row of the n-grams of each length from 1 to order + 1, and then the number of rows."""
    return np.concatenate([[0], np.cumsum(n_symbols ** np.arange(1, order + 2))])


def _table_rows(sequences: Encoded, n_symbols: int, order: int) -> Array:
    """For each symbol, the table row of the longest n-gram that ends at it.

    The table has three parts. The first lists every n-gram, by length and then in alphabetical order. The second
    repeats that layout for n-grams at the start of a sequence, which are shorter than a full context. The third is
    one row for unknown symbols.
    """
    codes, lengths = sequences
    first_rows = _first_rows(n_symbols, order)
    rows: Array = codes.astype(np.int32 if 2 * first_rows[-1] < 2**31 else np.int64)
    shifted = rows.copy()
    for back in range(1, order + 1):
        shifted *= n_symbols
        rows[back:] += shifted[:-back]
    rows += first_rows[order]
    # Only the first symbols of a sequence, and those after an unknown one, lack part of their context.
    unknown = np.flatnonzero(codes < 0)
    ends = np.cumsum(lengths)
    after_unknown = (unknown + 1, ends[np.searchsorted(ends, unknown, "right")], 0)
    for at, end, block in [(ends - lengths, ends, first_rows[-1]), after_unknown]:
        gram_number = np.zeros(len(at), np.int64)
        for length in range(order):
            continues = (at < end) & (codes.take(at, mode="clip") >= 0) if len(codes) else at < end
            at, end = at[continues], end[continues]
            gram_number = gram_number[continues] * n_symbols + codes[at]
            rows[at] = block + first_rows[length] + gram_number
            at = at + 1
    rows[unknown] = 2 * first_rows[-1]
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
    """Fit a Markov chain to each class, by counting n-grams and smoothing the counts.

    Parameters
    ----------
    sequences : Encoded
        From `encode`.
    classes : ndarray of shape (n_samples,)
        Each sequence's class, numbered from 0.
    n_symbols : int
        The size of the alphabet.
    order, alpha, start, smoothing
        As in `MarkovClassifier`.
    weights : ndarray of shape (n_samples,), optional
        What each sequence counts for, in place of 1.

    Returns
    -------
    Chains
        The log-probabilities that `markov` scores with.
    """
    first_rows = _first_rows(n_symbols, order)
    n_classes = int(classes.max()) + 1
    size = 2 * first_rows[-1] + 1
    cells = _table_rows(sequences, n_symbols, order) + np.repeat(classes * size, sequences.lengths)
    amounts = None if weights is None else np.repeat(weights, sequences.lengths)
    counts: Floats = np.bincount(cells, amounts, n_classes * size).reshape(n_classes, size).astype(np.float64)
    anywhere, opening = (np.split(block, first_rows[1:-1], axis=1) for block in np.split(counts[:, :-1], 2, axis=1))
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
    """Score sequences under each class's Markov chain.

    Parameters
    ----------
    sequences : Encoded
        From `encode`.
    chains : Chains
        From `markov_fit`.
    priors : ndarray of shape (n_classes,)
        Each class's probability.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class).

    References
    ----------
    Durbin, Eddy, Krogh and Mitchison (1998), Biological Sequence Analysis, chapter 3.
    """
    rows = _table_rows(sequences, chains.n_symbols, chains.order).astype(np.intp)
    lengths = sequences.lengths
    scores = np.zeros((len(lengths), len(priors)))
    starts = (np.cumsum(lengths) - lengths)[lengths > 0]
    for k, table in enumerate(chains.table if len(rows) else []):
        scores[lengths > 0, k] = np.add.reduceat(table.take(rows), starts)
    return np.asarray(scores + np.log(priors))


def roc_curve(is_positive: Array, scores: Array, weights: Floats | None = None) -> tuple[Floats, Floats, Array]:
    """The ROC curve, with a point for each distinct score.

    Parameters
    ----------
    is_positive : ndarray of shape (n_samples,)
        True or 1 for the positive rows.
    scores : ndarray of shape (n_samples,)
        Higher means more likely positive.
    weights : ndarray of shape (n_samples,), optional
        What each row counts for, in place of 1.

    Returns
    -------
    fpr, tpr : ndarray of shape (n_thresholds + 1,)
        The false and true positive rates, starting from (0, 0).
    thresholds : ndarray of shape (n_thresholds,)
        The distinct scores, falling. The point (0, 0) has none.
    """
    order = np.argsort(scores)[::-1]
    scores, is_positive = scores[order], is_positive[order].astype(bool)
    amounts = 1.0 if weights is None else weights[order]
    last_of_ties = np.append(scores[1:] != scores[:-1], True)
    fps, tps = (np.append(0, np.cumsum(side * amounts)[last_of_ties]) for side in (~is_positive, is_positive))
    return fps / fps[-1], tps / tps[-1], scores[last_of_ties]


def roc_auc(is_positive: Array, scores: Array, weights: Floats | None = None) -> float:
    """The area under the ROC curve.

    Parameters
    ----------
    is_positive, scores, weights
        As in `roc_curve`.

    Returns
    -------
    float
        The area, by the trapezoid rule.
    """
    fpr, tpr, _ = roc_curve(is_positive, scores, weights)
    return float(np.trapezoid(tpr, fpr))
