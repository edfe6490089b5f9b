"""Word counts by class, over a vocabulary that grows."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from bayesfast._input.documents import Documents, Tokenisation
from bayesfast._kernels.fit import class_sums
from bayesfast._kernels.input import batches
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._records import Length, OwnSizes, Shape
from bayesfast._statistics.batch import LabelledBatch, Statistics
from bayesfast._statistics.counts import Counts, padded
from bayesfast._typing import Array, Codes, Floats, Positions

_ENTRIES_PER_SUM = 4


@dataclass(frozen=True)
class WordCounts(Statistics, record="word_counts"):
    """Every word seen, including those that are still too rare for the vocabulary."""

    tokenisation: Tokenisation
    words: Annotated[Vocabulary, Length("words")]  # sorted
    counts: Annotated[Counts, OwnSizes()]  # with a column for each word
    frequencies: Annotated[Array, Shape("words", kinds="i")]  # the documents of positive weight that have each word
    n_documents: int

    def check(self) -> None:
        if self.counts.per_class.shape[1] != len(self.words):
            raise ValueError("the counts do not suit the words")

    @property
    def weight(self) -> Floats:
        return self.counts.weight

    @classmethod
    def of(cls, batch: LabelledBatch[Documents], threshold: float | None) -> Self:
        words = Vocabulary()
        weights = batch.weights
        weight = np.zeros(batch.n_classes)
        sums = np.zeros((batch.n_classes, 0))
        frequencies = np.zeros(0, np.int64)
        pending = []  # blocks that are tokenised but not yet added
        first = 0  # the first row of those
        for start, stop in batch.X.blocks():
            pending.append(batch.X.counts(start, stop, words, grow=True))
            # Each addition touches the whole table, so wait for enough entries to pay for that.
            if stop < batch.X.n_rows and sum(len(block.data) for block in pending) < _ENTRIES_PER_SUM * sums.size:
                continue
            data = np.concatenate([block.data for block in pending])
            indices = np.concatenate([block.indices for block in pending])
            lengths = np.concatenate([np.diff(block.indptr) for block in pending])
            entries = batches.from_csr(data, indices, np.append(0, lengths.cumsum()), stop - first, len(words), first)
            added_weight, added_sums = class_sums.sum_counts(entries, batch.codes, weights, batch.n_classes, threshold)
            weight = weight + added_weight
            sums = padded(sums, len(words)) + added_sums
            used = indices if weights is None else indices[np.repeat(weights[first:stop] > 0, lengths)]
            frequencies = np.append(frequencies, np.zeros(len(words) - len(frequencies), np.int64))
            frequencies += np.bincount(used, minlength=len(words))
            pending = []
            first = stop
        order = words.sorted_numbers()
        counted = cls(batch.X.reader.tokenisation, words, Counts(weight, sums), frequencies, len(batch.used_rows()))
        return counted.selected(order[frequencies[order] > 0])

    def selected(self, numbers: Positions) -> Self:
        """Only the words at these positions, in that order."""
        words = Vocabulary()
        words.absorb(self.words, numbers)
        counts = Counts(self.weight, self.counts.per_class.take(numbers, axis=1))
        return replace(self, words=words, counts=counts, frequencies=self.frequencies[numbers])

    def numbers_of(self, words: Vocabulary) -> Positions:
        """The position in `self.words` of each of `words`, which are a subset of them."""
        own = Vocabulary()
        own.absorb(self.words, np.arange(len(self.words)))
        return own.absorb(words, np.arange(len(words)))

    def restricted_to(self, words: Vocabulary) -> Self:
        """Only the counts of `words`, which are a sorted subset of `self.words`."""
        return self if len(words) == len(self.words) else self.selected(self.numbers_of(words))

    def with_counts_of(self, words: Vocabulary, counts: Counts) -> Self:
        """A copy in which `counts` replaces the classes' weights and the counts of `words`."""
        sums = self.counts.per_class.copy()
        sums[:, self.numbers_of(words)] = counts.per_class
        return replace(self, counts=Counts(counts.weight, sums))

    def merge(self, other: Self) -> Self:
        for name, value in self.tokenisation.field_values().items():
            if value != getattr(other.tokenisation, name):
                raise ValueError(f"Cannot merge models whose words were found with different {name}. Call fit.")
        words = Vocabulary()
        numbers = [words.absorb(side.words, np.arange(len(side.words))) for side in (self, other)]
        sums = np.zeros((len(self.weight), len(words)))
        frequencies = np.zeros(len(words), np.int64)
        for side, own in zip((self, other), numbers, strict=True):
            sums[:, own] += side.counts.per_class
            frequencies[own] += side.frequencies
        merged = type(self)(
            self.tokenisation,
            words,
            Counts(self.weight + other.weight, sums),
            frequencies,
            self.n_documents + other.n_documents,
        )
        return merged.selected(words.sorted_numbers())

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        return replace(self, counts=self.counts.expanded(positions, n_classes))
