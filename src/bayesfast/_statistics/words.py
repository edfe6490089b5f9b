"""Word counts by class, over a vocabulary that grows."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from bayesfast._input.documents import Documents, Tokenisation, WordRows
from bayesfast._kernels.fit import class_sums
from bayesfast._kernels.input import batches
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._records import Length, OwnSizes, Shape
from bayesfast._statistics.batch import LabelledBatch, Statistics
from bayesfast._statistics.count_tables import in_best_form, is_summed_sparsely, sum_sparsely, sums_by
from bayesfast._statistics.counts import Counts
from bayesfast._statistics.sparse_table import SparseTable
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
        counts = None
        frequencies = np.zeros(0, np.int64)
        pending = []  # blocks that are tokenised but not yet added
        first = 0  # the first row of those
        for start, stop in batch.X.blocks():
            pending.append(batch.X.counts(start, stop, words, grow=True))
            if stop < batch.X.n_rows and sum(len(block.data) for block in pending) < _entries_worth_adding(counts):
                continue
            added, added_frequencies = _counted(pending, first, batch, threshold)
            counts = added if counts is None else counts.widened(len(words)).merge(added)
            added_frequencies[: len(frequencies)] += frequencies
            frequencies = added_frequencies
            first = stop
        assert counts is not None  # a batch has a row
        order = words.sort()
        tokenisation = batch.X.reader.tokenisation
        counted = cls(tokenisation, words, counts.selected(order), frequencies[order], len(batch.used_rows()))
        return counted if frequencies.all() else counted.selected(np.flatnonzero(counted.frequencies))

    def selected(self, numbers: Positions) -> Self:
        """Only the words at these positions, in that order."""
        counts = self.counts.selected(numbers)
        words = Vocabulary()
        words.absorb(self.words, numbers)
        return replace(self, words=words, counts=counts, frequencies=self.frequencies[numbers])

    def _numbers_of(self, words: Vocabulary) -> Positions:
        if ((numbers := self.words.numbers_of(words)) < 0).any():
            raise ValueError("The vocabulary has words that were never counted. Fit the model again.")
        return numbers

    def restricted_to(self, words: Vocabulary) -> Self:
        """Only the counts of `words`, which are a sorted subset of `self.words`."""
        return self if len(words) == len(self.words) else self.selected(self._numbers_of(words))

    def with_counts_of(self, words: Vocabulary, counts: Counts) -> Self:
        """A copy in which `counts` replaces the classes' weights and the counts of `words`."""
        numbers = self._numbers_of(words)
        others = np.delete(np.arange(len(self.words)), numbers)
        kept = self.counts.selected(others).among_columns(others, len(self.words))
        sums = kept.merge(counts.among_columns(numbers, len(self.words))).per_class
        return replace(self, counts=Counts(counts.weight, sums))

    def merge(self, other: Self) -> Self:
        for name, value in self.tokenisation.field_values().items():
            if value != getattr(other.tokenisation, name):
                raise ValueError(f"Cannot merge models whose words were found with different {name}. Call fit.")
        words = Vocabulary()
        numbers = [words.absorb(side.words, np.arange(len(side.words))) for side in (self, other)]
        frequencies = np.zeros(len(words), np.int64)
        for side, own in zip((self, other), numbers, strict=True):
            frequencies[own] += side.frequencies
        counts = self.counts.widened(len(words)).merge(other.counts.among_columns(numbers[1], len(words)))
        order = words.sort()
        n_documents = self.n_documents + other.n_documents
        return type(self)(self.tokenisation, words, counts.selected(order), frequencies[order], n_documents)

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        return replace(self, counts=self.counts.expanded(positions, n_classes))

    def scaled(self, factor: float) -> Self:
        return replace(self, counts=self.counts.scaled(factor))


def _entries_worth_adding(counts: Counts | None) -> int:
    """Each addition touches the whole table, so it waits for enough entries to pay for that."""
    if counts is None:
        return 0
    table = counts.per_class
    return len(table.values) if isinstance(table, SparseTable) else _ENTRIES_PER_SUM * table.size


def _counted(
    blocks: list[WordRows], first: int, batch: LabelledBatch[Documents], threshold: float | None
) -> tuple[Counts, Array]:
    """The counts and the frequencies of the rows from `first` on. `blocks` holds their words, and is emptied."""
    n_words = blocks[-1].shape[1]
    data = np.concatenate([block.data for block in blocks])
    indices = np.concatenate([block.indices for block in blocks])
    lengths = np.concatenate([np.diff(block.indptr) for block in blocks])
    blocks.clear()
    entries = batches.from_csr(data, indices, np.append(0, lengths.cumsum()), len(lengths), n_words, first)
    rows = slice(first, first + len(lengths))
    weights = None if batch.weights is None else batch.weights[rows]
    shape = (batch.n_classes, n_words)
    if is_summed_sparsely(shape, len(data), len(data)):
        table = sum_sparsely(entries, batch.codes[rows], batch.weights, threshold, shape, len(data))
        counts = Counts(sums_by(batch.codes[rows], weights, batch.n_classes), in_best_form(table))
    else:
        counts = Counts(*class_sums.sum_counts(entries, batch.codes, batch.weights, batch.n_classes, threshold))
    used = indices if weights is None else indices[np.repeat(weights > 0, lengths)]
    return counts, np.bincount(used, minlength=n_words)
