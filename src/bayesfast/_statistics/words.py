"""Word counts by class, over a vocabulary that grows."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from bayesfast._input.documents import Documents
from bayesfast._input.tokenisation import Tokenisation
from bayesfast._kernels.fit import class_sums
from bayesfast._kernels.input import batches
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._kernels.strings.word_counter import WordCounter
from bayesfast._records import Length, OwnSizes, Shape
from bayesfast._statistics.batch import LabelledBatch, Statistics
from bayesfast._statistics.count_tables import in_best_form, is_summed_sparsely, stored_values, sum_sparsely, sums_by
from bayesfast._statistics.counts import Counts
from bayesfast._statistics.word_limits import WordLimits
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Codes, Floats, Positions

_ENTRIES_PER_SUM = 4
_FEWEST_ADDED_ENTRIES = 1 << 17


@dataclass(frozen=True)
class WordCounts(Statistics, record="word_counts"):
    """Every word seen, including those outside the vocabulary. With TF-IDF, which cannot grow, only the vocabulary."""

    tokenisation: Tokenisation
    words: Annotated[Vocabulary, Length("words")]  # sorted
    counts: Annotated[Counts, OwnSizes()]  # with a column for each word
    frequencies: Annotated[Array, Shape("words", kinds="i")]  # the documents of positive weight that have each word
    n_documents: int
    occurrences: Annotated[Array, Shape("words", kinds="i")] | None = None  # in those documents; for max_features

    def check(self) -> None:
        if self.counts.per_class.shape[1] != len(self.words):
            raise ValueError("the counts do not suit the words")
        if not 0 <= self.frequencies.min(initial=0) <= self.frequencies.max(initial=0) <= self.n_documents:
            raise ValueError("the words' frequencies do not suit the number of documents")

    @property
    def weight(self) -> Floats:
        return self.counts.weight

    @classmethod
    def of(cls, batch: LabelledBatch[Documents], threshold: float | None, limits: WordLimits) -> Self:
        """Counts are binarised at `threshold`, if there is one."""
        X = batch.X
        tokenisation = X.reader.tokenisation
        words = Vocabulary()
        counter = WordCounter(words, True, tokenisation.binary)
        n_documents = len(batch.used_rows())
        counts = frequencies = occurrences = kept = None
        for start, stop in row_blocks(X.n_rows, X.max_block_rows):
            tokenisation.kernel.count(X.texts(start, stop), counter)
            if stop < X.n_rows and (tokenisation.tfidf or counter.n_entries < _entries_worth_adding(counts)):
                continue
            rows = slice(stop - counter.n_rows, stop)
            weights = None if batch.weights is None else batch.weights[rows]
            totals = counter.totals(weights, limits.max_features is not None)
            frequencies, occurrences = _extended_sum(frequencies, totals[0]), _extended_sum(occurrences, totals[1])
            if tokenisation.tfidf:
                kept = _weigh_kept_words(counter, words, limits, *totals, n_documents)
            added = _summed(counter, len(words), batch, rows, threshold)
            counts = added if counts is None else counts.widened(len(words)).merge(added)
        assert counts is not None  # a batch has a row
        assert frequencies is not None
        counted = cls(tokenisation, words, counts, frequencies, n_documents, occurrences)
        if kept is not None:
            return counted.selected(kept)
        counted = counted._with_columns(words.sort(), words)
        return counted if frequencies.all() else counted.selected(np.flatnonzero(counted.frequencies))

    def selected(self, numbers: Positions) -> Self:
        """Only the words at these positions, in that order."""
        return self._with_columns(numbers, self.words.selected(numbers))

    def _with_columns(self, numbers: Positions, words: Vocabulary) -> Self:
        occurrences = None if self.occurrences is None else self.occurrences[numbers]
        counts = self.counts.selected(numbers)
        return replace(self, words=words, counts=counts, frequencies=self.frequencies[numbers], occurrences=occurrences)

    def within(self, limits: WordLimits) -> Self:
        kept = limits.kept(self.frequencies, self.occurrences, self.n_documents)
        return self if len(kept) == len(self.words) else self.selected(kept)

    def idf(self) -> Floats | None:
        return _idf(self.frequencies, self.n_documents) if self.tokenisation.tfidf else None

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
        if self.tokenisation.tfidf:
            raise ValueError("Cannot add to a model that was fitted with tfidf=True. Call fit.")
        words, mine, theirs = self.words.union(other.words)

        def total(first: Array, second: Array) -> Array:
            sums = np.zeros(len(words), np.int64)
            sums[mine] = first
            sums[theirs] += second
            return sums

        counts = self.counts if words is self.words else self.counts.among_columns(mine, len(words))
        counts = counts.merge(other.counts.among_columns(theirs, len(words)))
        frequencies = total(self.frequencies, other.frequencies)
        occurrences = None
        if self.occurrences is not None and other.occurrences is not None:
            occurrences = total(self.occurrences, other.occurrences)
        n_documents = self.n_documents + other.n_documents
        return type(self)(self.tokenisation, words, counts, frequencies, n_documents, occurrences)

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        return replace(self, counts=self.counts.expanded(positions, n_classes))

    def scaled(self, factor: float) -> Self:
        return replace(self, counts=self.counts.scaled(factor))


def _idf(frequencies: Array, n_documents: int) -> Floats:
    """Inverse document frequencies, as if one more document had every word."""
    return np.log((n_documents + 1.0) / (frequencies + 1.0)) + 1


def _weigh_kept_words(
    counter: WordCounter,
    words: Vocabulary,
    limits: WordLimits,
    frequencies: Array,
    occurrences: Array | None,
    n_documents: int,
) -> Positions:
    """Turn the counts into TF-IDF over the words within the limits, and return those words' numbers in sorted order."""
    order = words.sorted_numbers()
    kept = order[limits.kept(frequencies[order], None if occurrences is None else occurrences[order], n_documents)]
    idf = np.zeros(len(words))
    idf[kept] = _idf(frequencies[kept], n_documents)
    counter.weigh(idf)
    return kept


def _extended_sum(earlier: Array | None, later: Array | None) -> Array | None:
    """Add to `later`, which may cover more words."""
    if earlier is not None and later is not None:
        later[: len(earlier)] += earlier
    return later


def _entries_worth_adding(counts: Counts | None) -> int:
    """Each addition touches the whole table, so it waits for enough entries to pay for that."""
    table = np.empty(0) if counts is None else counts.per_class
    return max(_FEWEST_ADDED_ENTRIES, _ENTRIES_PER_SUM * stored_values(table).size)


def _summed(
    counter: WordCounter, n_words: int, batch: LabelledBatch[Documents], rows: slice, threshold: float | None
) -> Counts:
    """The counts of these rows, which are taken from the counter."""
    data, indices, indptr = counter.take()
    entries = batches.from_csr(data, indices, indptr, len(indptr) - 1, n_words, rows.start)
    shape = (batch.n_classes, n_words)
    if not is_summed_sparsely(shape, len(data), len(data)):
        return Counts(*class_sums.sum_counts(entries, batch.codes, batch.weights, batch.n_classes, threshold))
    table = sum_sparsely(entries, batch.codes[rows], batch.weights, threshold, shape, len(data))
    weights = None if batch.weights is None else batch.weights[rows]
    return Counts(sums_by(batch.codes[rows], weights, batch.n_classes), in_best_form(table))
