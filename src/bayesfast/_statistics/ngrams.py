"""Counts of the n-grams in sequences. Only those that occur take memory."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np

from bayesfast._input.alphabet import Alphabet
from bayesfast._input.sequences import SequenceRows
from bayesfast._kernels.fit import ngram_counts
from bayesfast._kernels.strings.trie import Trie, require_room
from bayesfast._memory import has_memory
from bayesfast._records import ClassWeights, Length
from bayesfast._statistics.batch import LabelledBatch, Statistics, among_classes, scaled_sums
from bayesfast._statistics.ngram_size import SizeCheck, require_supported_order
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._typing import Array, Codes, Floats

# The first two nodes of every trie.
ROOT = 0  # the empty context
START = 1  # the start of a sequence

_CACHED_CELLS = 1 << 16  # a table for several symbols at once only pays while it stays in cache
# The alphabet is first guessed from this many rows, and this many symbols of each.
_SAMPLED_ROWS = 32
_SAMPLED_SYMBOLS = 1024
_MAX_WINDOW_CELLS = 1 << 26
_BYTES_PER_WINDOW_CELL = 32  # at the peak, as the windows become n-grams


def require_suited(trie: Trie, alphabet: Alphabet) -> None:
    if trie.nodes[:, 1].max() >= len(alphabet):
        raise ValueError("the n-grams do not suit the alphabet")


def dense_step(order: int, bits: int, n_classes: int, affordable_cells: float) -> int:
    """How many symbols one lookup in a dense table should cover, or 0 to go without such tables."""
    for step in (4, 2, 1) if bits <= 7 and order < 16 else ():
        rows = 2 ** ((order + step) * bits)
        if (
            rows <= 2**28
            and order + step <= 16
            and rows * n_classes <= (affordable_cells if step == 1 else min(affordable_cells, _CACHED_CELLS))
        ):
            return step
    return 0


def _counting_step(order: int, bits: int, n_classes: int, n_positions: int) -> int:
    step = dense_step(order, bits, n_classes, min(n_positions, _MAX_WINDOW_CELLS))
    if step > 1:  # long windows must be split into n-grams afterwards, which is worthwhile only for much data
        return max(1, dense_step(order, bits, n_classes, n_positions / 64))
    return step if step and has_memory(2 ** ((order + 1) * bits) * n_classes * _BYTES_PER_WINDOW_CELL) else 0


class _RunningCounts:
    """The sum of tables of counts by the nodes of one growing trie."""

    def __init__(self, order: int, n_classes: int) -> None:
        self._order = order
        self.total = SparseTable(np.zeros(1, np.int32), np.zeros(0, np.int32), np.zeros(0), n_classes)

    def add(self, starts: Array, classes: Codes, values: Floats) -> int:
        """Add a table, given by its arrays. Return how many cells the sum has."""
        table = SparseTable(starts, classes, values, self.total.n_classes)
        if len(self.total.values):
            require_room(12 * (len(values) + len(self.total.values) + len(starts)), self._order)
            table = table.merge(self.total.widened(table.n_features))
        self.total = table
        return len(table.values)


def _used_blocks(batch: LabelledBatch[SequenceRows]) -> list[tuple[int, int]]:
    """Blocks of rows that leave out those of weight 0."""
    if batch.weights is None or batch.weights.all():
        return batch.X.blocks()
    used = np.concatenate([[False], batch.weights > 0, [False]])
    return [(start, stop) for start, stop in np.flatnonzero(np.diff(used)).reshape(-1, 2).tolist()]


def _symbols_in(rows: SequenceRows, blocks: list[tuple[int, int]], longest: int = 2**62) -> Alphabet:
    found = rows.over(Alphabet.of([])).unknown_symbols(blocks, longest)
    if any(isinstance(symbol, int) and symbol < 0 for symbol in found):
        list(rows.encoded_blocks(blocks, keep_codes=False))  # raises, with the row
    return Alphabet.learnt(found)


class _IncompleteAlphabet(Exception):
    """Counting met a symbol that the sampled rows lacked."""


@dataclass(frozen=True)
class NgramCounts(Statistics, record="ngram_counts"):
    weight: ClassWeights
    alphabet: Alphabet
    trie: Annotated[Trie, Length("ngrams")]
    counts: SparseTable  # by n-gram, of the longest n-gram at each position

    def check(self) -> None:
        require_suited(self.trie, self.alphabet)
        self.counts.require_positive()
        if self.counts.n_features != len(self.trie):
            raise ValueError("the counts do not suit the n-grams")

    @classmethod
    def of(cls, batch: LabelledBatch[SequenceRows], order: int, *, learn_alphabet: bool) -> Self:
        """An alphabet is learnt from a few rows, and from all of them only if counting then meets a new symbol."""

        def count(rows: SequenceRows) -> Any:
            if not learn_alphabet:
                return cls._counted(batch, order, stop_at_unknown=False)
            used = batch.used_rows()
            sampled_blocks = [(row, row + 1) for row in used[:: len(used) // _SAMPLED_ROWS + 1].tolist()]
            alphabet = _symbols_in(rows, sampled_blocks, _SAMPLED_SYMBOLS)
            try:
                return cls._counted(replace(batch, X=rows.over(alphabet)), order, stop_at_unknown=True)
            except _IncompleteAlphabet:
                alphabet = _symbols_in(rows, _used_blocks(batch))
                return cls._counted(replace(batch, X=rows.over(alphabet)), order, stop_at_unknown=False)

        return batch.X.run_checked(count)

    @classmethod
    def _counted(cls, batch: LabelledBatch[SequenceRows], order: int, *, stop_at_unknown: bool) -> Self:
        rows = batch.X
        coder = rows.alphabet.coder
        require_supported_order(order, coder.size, batch.n_classes)
        step = _counting_step(order, coder.bits, batch.n_classes, rows.size)
        counts = _RunningCounts(order, batch.n_classes)
        counter = ngram_counts.NgramCounter(order, coder, batch.n_classes, step, counts.add)
        size_check = SizeCheck(batch, order)
        for block in rows.blocks():
            sequences = rows.rows(*block)
            if not step:  # dense tables have bounded the size already
                size_check.before_counting(sequences, counter.trie, len(counts.total.values))
            counter.add(sequences, batch.codes, batch.weights)
            if stop_at_unknown and rows.symbol_counts.unknown:
                raise _IncompleteAlphabet
        counter.finish()
        weight = np.bincount(batch.codes, batch.weights, batch.n_classes).astype(np.float64)
        return cls(weight, rows.alphabet, counter.trie, counts.total.widened(len(counter.trie)))

    def merge(self, other: Self) -> Self:
        if self.trie.order != other.trie.order:
            raise ValueError(
                f"Earlier sequences were counted at order {self.trie.order}, not {other.trie.order}. Call fit."
            )
        alphabet = self.alphabet.union(other.alphabet)
        trie = Trie(self.trie.order)
        numbers = []
        for side in (self, other):
            parents, symbols = side.trie.nodes[:, :2].T
            if not alphabet.equals(side.alphabet):
                symbols = np.append(alphabet.codes_of(side.alphabet), np.int32(-1))[symbols]
            numbers.append(trie.absorb(parents, symbols))
        # The first trie's nodes keep their numbers.
        require_room(24 * (len(other.counts.values) + len(trie)), trie.order)
        moved = other.counts.among_features(numbers[1], len(trie))
        counts = _RunningCounts(trie.order, len(self.weight))
        for table in (self.counts, moved):
            counts.add(table.starts, table.classes, table.values)
        return type(self)(self.weight + other.weight, alphabet, trie, counts.total)

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        require_room(16 * len(self.counts.values), self.trie.order)
        counts = self.counts.expanded(positions, n_classes)
        return replace(self, weight=among_classes(self.weight, positions, n_classes), counts=counts)

    def scaled(self, factor: float) -> Self:
        return replace(self, weight=scaled_sums(self.weight, factor), counts=self.counts.scaled(factor))
