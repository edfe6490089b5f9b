"""Markov chains over characters."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesfast._typing import Array, Floats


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
