"""Naive Bayes over the distinct k-mers of DNA, and its bootstrap."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from bayesfast._typing import Array, Floats
from bayesfast.reference._markov import encode

_DRAW_STEP = np.uint32(0x9E3779B1)


class KmerModel(NamedTuple):
    """What `taxonomy_fit` counts."""

    k: int
    kmers: Array  # those seen, as rising numbers in base 4
    counts: Any  # sparse (n_classes, n_kmers + 1): the sequences that hold each. The last column is for any other
    sizes: Floats  # (n_classes,): all their sequences


def _bases(sequence: str) -> Array:
    return encode([sequence.upper().replace("U", "T")], "ACGT").codes.astype(np.int64)


def _distinct_kmers(bases: Array, k: int) -> Array:
    """In the order in which they first occur."""
    if len(bases) < k:
        return np.empty(0, np.int64)
    windows = np.lib.stride_tricks.sliding_window_view(bases, k)
    kmers = windows[(windows >= 0).all(axis=1)] @ 4 ** np.arange(k)[::-1]
    return kmers[np.sort(np.unique(kmers, return_index=True)[1])]


def taxonomy_fit(sequences: Sequence[str], classes: Array, k: int = 8, weights: Floats | None = None) -> KmerModel:
    """Count the sequences of each class that hold each k-mer.

    Parameters
    ----------
    sequences : sequence of str
        DNA. A k-mer with a letter other than A, C, G, T or U is skipped.
    classes : ndarray of shape (n_samples,)
        Each sequence's class, numbered from 0.
    k : int, default=8
        The length of a k-mer.
    weights : ndarray of shape (n_samples,), optional
        What each sequence counts for, in place of 1.

    Returns
    -------
    KmerModel
    """
    weights = np.ones(len(classes)) if weights is None else weights
    found = [_distinct_kmers(_bases(sequence), k) for sequence in sequences]
    lengths = list(map(len, found))
    kmers, columns = np.unique(np.concatenate(found), return_inverse=True)
    sizes = np.bincount(classes, weights).astype(np.float64)
    cells = np.repeat(weights, lengths), (np.repeat(classes, lengths), columns)
    return KmerModel(k, kmers, csc_array(csr_array(cells, shape=(len(sizes), len(kmers) + 1))), sizes)


def _counts_of(kmers: Array, model: KmerModel) -> Floats:
    columns = np.searchsorted(model.kmers, kmers)
    is_seen = model.kmers.take(columns, mode="clip") == kmers
    return model.counts[:, np.where(is_seen, columns, len(model.kmers))].toarray()


def _log_probabilities(counts: Floats, model: KmerModel) -> Floats:
    """log P(k-mer | class), of shape (n_classes, n_kmers) like the counts."""
    shares = (counts.sum(axis=0) + 0.5) / (model.sizes.sum() + 1)
    return np.log((counts + shares) / (model.sizes[:, None] + 1))


def _better_strand(read: str, model: KmerModel) -> tuple[Floats, int]:
    """The counts of the k-mers on the strand with the likeliest class, and a number that both strands share."""
    bases = _bases(read) % 5  # 4 for another letter
    bases = min(bases, np.where(bases < 4, 3 - bases, 4)[::-1], key=np.ndarray.tolist)
    kmers = _distinct_kmers(np.where(bases < 4, bases, -1), model.k)
    partners = (3 - (kmers[:, None] >> 2 * np.arange(model.k) & 3)) @ 4 ** np.arange(model.k)[::-1]
    tables = [_counts_of(strand, model) for strand in (kmers, partners)]
    scores = np.where(model.sizes > 0, [_log_probabilities(table, model).sum(axis=1) for table in tables], -np.inf)
    return tables[_best(scores.T.ravel())[0] % 2], int(kmers.sum())


def _best(scores: Floats) -> Array:
    """The positions of the top score, and of those that differ from it only by rounding."""
    return np.flatnonzero(scores >= scores.max() - 1e-9)


def taxonomy(reads: Sequence[str], model: KmerModel, priors: Floats) -> Floats:
    """Score each read's distinct k-mers, on the strand that has the likeliest class before the priors.

    Parameters
    ----------
    reads : sequence of str
        DNA, as in `taxonomy_fit`.
    model : KmerModel
        From `taxonomy_fit`.
    priors : ndarray of shape (n_classes,)
        Each class's probability.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        log p(x, class).

    References
    ----------
    Wang, Garrity, Tiedje and Cole (2007), Naive Bayesian classifier for rapid assignment of rRNA sequences into the new
    bacterial taxonomy.
    """
    scores = [_log_probabilities(_better_strand(read, model)[0], model).sum(axis=1) for read in reads]
    return np.array(scores) + np.log(priors)


def _scrambled(numbers: Any) -> Array:
    """A 32-bit hash. The kernel draws the same random numbers from it, so that tests can compare every vote."""
    x = np.atleast_1d(numbers).astype(np.uint32)
    x = (x ^ x >> 16) * np.uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * np.uint32(0xC2B2AE35)
    return np.asarray(x ^ x >> 16)


def taxonomy_bootstrap(
    read: str, model: KmerModel, priors: Floats, bootstraps: int = 100, random_state: int = 0
) -> Array:
    """Score samples of 1/k of a read's distinct k-mers, drawn with replacement, against every class.

    Parameters
    ----------
    read : str
        DNA with at least k distinct k-mers.
    model, priors
        As in `taxonomy`.
    bootstraps, random_state
        As in `TaxonomyClassifier`.

    Returns
    -------
    ndarray of shape (bootstraps,)
        Each sample's winner, with ties broken at random. It is -1 if that class holds none of the sample's k-mers.
    """
    counts, fingerprint = _better_strand(read, model)
    table = _log_probabilities(counts, model)
    count = table.shape[1]
    seed = _scrambled(int(_scrambled(random_state)[0]) + fingerprint)
    numbers = _scrambled(seed + np.arange(bootstraps * (count // model.k), dtype=np.uint32) * _DRAW_STEP)
    draws = (numbers.astype(np.int64) * count >> 32).reshape(bootstraps, -1)
    winners = []
    for sample, drawn in enumerate(draws):
        tied = _best(table[:, drawn].sum(axis=1) + np.log(priors))
        winner = tied[_scrambled(_scrambled(~seed + np.uint32(sample)) + tied).argmin()]
        winners.append(winner if counts[winner, drawn].any() else -1)
    return np.array(winners)
