"""Each class's probabilities of a symbol after its context, in memory that follows the n-grams that the class has seen.

    P(symbol | context) = (count + m × base) / (the context's total + m) = gain × escape × base

The escape, m / (total + m), is 1 for a context that the class never saw. The gain, 1 + count / (m × base), is 1 for an
n-gram that it never saw. So the logarithms of both are sparse. The base is uniform, or splits in the same way.
"""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import vstack

from bayesfast._kernels.fit.ngram_smoothing import smoothed_terms
from bayesfast._kernels.strings.trie import Trie, require_room
from bayesfast._records import Record
from bayesfast._statistics.ngrams import ROOT, START, NgramCounts
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._typing import Floats

_ROUNDING = 4 * np.finfo(np.float64).eps


@dataclass(frozen=True)
class Chains(Record, record="chains"):
    """Both tables have a feature for each n-gram's gain, and then one for each context's escape."""

    trie: Trie
    log_terms: SparseTable
    # Where probabilities can be 0, the factors of 0 that the logarithms leave out. A gain's -1 cancels an escape's 1.
    zero_factors: SparseTable | None
    interpolated: bool  # whether the base is the symbol's probability after the shorter context, rather than uniform

    def check(self) -> None:
        for table in (self.log_terms, self.zero_factors or self.log_terms):
            if table.n_features != 2 * len(self.trie) or not np.isfinite(table.values).all():
                raise ValueError("the terms are not finite, or do not suit the n-grams")

    @classmethod
    def smoothed(cls, statistics: NgramCounts, alpha: float, *, interpolated: bool) -> Self:
        """Additive smoothing has m = αA, for an alphabet of size A.

        When interpolating, m = α × 2^(the context's length) × the kinds of symbol that follow it: Witten and Bell's
        rule, with each longer context needing twice the evidence.
        """
        trie, counts = statistics.trie, statistics.counts
        arrays = smoothed_terms(trie, counts, len(statistics.alphabet), alpha, interpolated)
        log_terms = SparseTable(*arrays, counts.n_classes)
        if alpha:
            return cls(trie, log_terms, None, interpolated)
        require_room(8 * len(log_terms.values), trie.order)
        zero_factors = np.ones(len(log_terms.values))
        zero_factors[: log_terms.starts[len(trie)]] = -1
        return cls(trie, log_terms, log_terms.with_values(zero_factors), interpolated)

    @classmethod
    def from_logs(
        cls, trie: Trie, log_probabilities: Floats, log_escapes: Floats, n_symbols: int, *, interpolated: bool
    ) -> Self:
        """From dense arrays of (nodes, classes): each n-gram's log-probability, and each context's log escape."""
        if not (len(trie) == len(log_probabilities) and log_probabilities.shape == log_escapes.shape):
            raise ValueError("the tables do not suit the n-grams")
        parents, _, shorter, _ = trie.nodes.T
        bases = shorter if interpolated else np.full(len(trie), ROOT)

        def as_terms(logs: Floats) -> SparseTable:
            ngrams, escapes = np.split(logs, 2)
            expected = escapes[parents] + ngrams[bases]
            gains = ngrams - expected
            gains[np.abs(gains) < _ROUNDING * (1 + np.abs(expected))] = 0  # the class never saw these
            gains[[ROOT, START]] = 0
            return SparseTable.of(np.vstack([gains, escapes]).T)

        logs = np.vstack([log_probabilities, log_escapes], dtype=np.float64)
        logs[ROOT] = -np.log(n_symbols)
        is_zero = np.isneginf(logs)
        zero_factors = as_terms(is_zero.astype(np.float64)) if is_zero.any() else None
        return cls(trie, as_terms(np.where(is_zero, 0, logs)), zero_factors, interpolated)

    @functools.cached_property
    def table(self) -> SparseTable:
        """What the kernels read: the logarithms, with any factors of 0 as a second set of classes."""
        if self.zero_factors is None:
            return self.log_terms
        require_room(64 * len(self.log_terms.values), self.trie.order)
        return SparseTable.of(vstack([self.log_terms.to_scipy(), self.zero_factors.to_scipy()], format="csc"))
