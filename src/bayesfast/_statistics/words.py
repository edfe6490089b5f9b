"""Word counts by class, over a vocabulary that grows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesfast import _kernels
from bayesfast._input.documents import Documents
from bayesfast._kernels import batches
from bayesfast._kernels.vocabulary import Vocabulary
from bayesfast._statistics.counts import Counts, padded
from bayesfast._statistics.sample import Sample
from bayesfast._typing import Array, Codes, Floats, Positions

_ENTRIES_PER_SUM = 4


@dataclass(frozen=True)
class WordCounts:
    words: Vocabulary  # sorted
    counts: Counts
    frequencies: Array  # the documents of positive weight that have each word
    n_documents: int

    @property
    def weight(self) -> Floats:
        return self.counts.weight

    @classmethod
    def of(cls, sample: Sample[Documents], threshold: float | None) -> Self:
        words, weights = Vocabulary(), sample.weights
        weight, sums, frequencies = np.zeros(sample.n_classes), np.zeros((sample.n_classes, 0)), np.zeros(0, np.int64)
        waiting, blocks = [], sample.X.blocks()
        for start, stop in blocks:
            waiting.append((start, sample.X.counts(start, stop, words, grow=True)))
            # Each addition touches the whole table, so wait for enough entries to pay for that.
            if stop < sample.X.n_rows and sum(len(rows.data) for _, rows in waiting) < _ENTRIES_PER_SUM * sums.size:
                continue
            first, (data, indices) = (
                waiting[0][0],
                (np.concatenate([rows[part] for _, rows in waiting]) for part in (0, 1)),
            )
            lengths = np.concatenate([np.diff(rows.indptr) for _, rows in waiting])
            batch = batches.from_csr(data, indices, np.append(0, lengths.cumsum()), stop - first, len(words), first)
            added = _kernels.summing.sum_counts(batch, sample.codes, weights, sample.n_classes, threshold)
            weight, sums = weight + added[0], padded(sums, len(words)) + added[1]
            counted = indices if weights is None else indices[np.repeat(weights[first:stop] > 0, lengths)]
            frequencies = np.bincount(counted, minlength=len(words)) + np.append(
                frequencies, np.zeros(len(words) - len(frequencies), np.int64)
            )
            waiting = []
        order = words.sorted_numbers()
        return cls(words, Counts(weight, sums), frequencies, len(sample.used_rows())).selected(
            order[frequencies[order] > 0]
        )

    def selected(self, numbers: Positions) -> Self:
        words = Vocabulary()
        words.absorb(self.words, numbers)
        counts = Counts(self.weight, self.counts.per_class.take(numbers, axis=1))
        return type(self)(words, counts, self.frequencies[numbers], self.n_documents)

    def merge(self, other: Self) -> Self:
        words = Vocabulary()
        numbers = [words.absorb(side.words, np.arange(len(side.words))) for side in (self, other)]
        sums, frequencies = np.zeros((len(self.weight), len(words))), np.zeros(len(words), np.int64)
        for side, own in zip((self, other), numbers, strict=True):
            sums[:, own] += side.counts.per_class
            frequencies[own] += side.frequencies
        merged = type(self)(
            words, Counts(self.weight + other.weight, sums), frequencies, self.n_documents + other.n_documents
        )
        return merged.selected(words.sorted_numbers())

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        return replace(self, counts=self.counts.expanded(positions, n_classes))
