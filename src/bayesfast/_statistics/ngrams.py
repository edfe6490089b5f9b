"""Counts of the n-grams in sequences. Only those that occur take memory."""

import os
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self, TypeAlias

import numpy as np

from bayesfast._input.alphabet import Alphabet
from bayesfast._input.sequences import SequenceRows
from bayesfast._kernels.fit import ngram_counts
from bayesfast._kernels.strings.trie import HIGHEST_ORDER, Trie
from bayesfast._records import ClassWeights, Length, Shape
from bayesfast._statistics.batch import LabelledBatch, Statistics, among_classes
from bayesfast._typing import Array, Codes, Floats

# The first two nodes of every trie.
ROOT = 0  # the empty context
START = 1  # the start of a sequence

_CACHED_CELLS = 1 << 16  # a table for several symbols at once only pays while it stays in cache
# The alphabet is first guessed from this many rows, and this many symbols of each.
_SAMPLED_ROWS = 32
_SAMPLED_SYMBOLS = 1024
# Memory at the peak of a fit.
_BYTES_PER_NGRAM = 128
_BYTES_PER_NGRAM_AND_CLASS = 64

NgramTable: TypeAlias = Annotated[Floats, Shape("ngrams", "classes", kinds="f")]


def require_suited(trie: Trie, alphabet: Alphabet, *tables: Floats) -> None:
    if trie.nodes[:, 1].max() >= len(alphabet) or any(table.dtype != np.float64 for table in tables):
        raise ValueError("the n-grams do not suit the alphabet, or their tables are not float64")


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


def _physical_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 2**35


def _require_memory(order: int, n_symbols: int, rows: SequenceRows, n_classes: int) -> None:
    """Refuse an order whose n-grams might not fit in memory.

    There are no more distinct n-grams of one length than positions in the data, nor than strings of that length.
    """
    levels = range(1, min(order, HIGHEST_ORDER) + 2)
    n_ngrams = sum(min(n_symbols**level, rows.size) + min(n_symbols ** (level - 1), rows.n_rows) for level in levels)
    size = n_ngrams * (_BYTES_PER_NGRAM + _BYTES_PER_NGRAM_AND_CLASS * n_classes)
    if order > HIGHEST_ORDER:
        raise ValueError(
            f"order={order} is above the limit of {HIGHEST_ORDER}: a full table of its contexts would need "
            f"10^{(order + 1) * np.log10(max(n_symbols, 2)) + np.log10(8 * n_classes):.0f} bytes of memory. "
            "Lower the order."
        )
    if size > _physical_memory():
        raise ValueError(
            f"order={order} on about {rows.size} symbols could need {size / 1e9:.1f} GB of memory, "
            f"and this machine has {_physical_memory() / 1e9:.1f} GB. "
            "Lower the order or, if the data repeats itself, pass it to partial_fit in pieces."
        )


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
    counts: NgramTable  # of the longest n-gram at each position

    def check(self) -> None:
        require_suited(self.trie, self.alphabet, self.counts)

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
        _require_memory(order, coder.size, rows, batch.n_classes)
        step = dense_step(order, coder.bits, batch.n_classes, min(rows.size, 2**26))
        if step > 1:  # long windows must be split into n-grams afterwards, which is worthwhile only for much data
            step = max(1, dense_step(order, coder.bits, batch.n_classes, rows.size / 64))
        counter = ngram_counts.NgramCounter(order, coder, batch.n_classes, step)
        for block in rows.blocks():
            counter.add(rows.rows(*block), batch.codes, batch.weights)
            if stop_at_unknown and rows.symbol_counts.unknown:
                raise _IncompleteAlphabet
        # The last three are the dense tables: a sequence's first symbols, a context and one symbol, and long windows.
        by_node, openings, singles, multiples = counter.counts()
        node_counts = []
        if step:
            singles = singles + _single_steps(multiples, singles.shape[1], coder.bits, step)
            node_counts = _add_ngrams(counter.trie, singles, ROOT, order + 1, coder.bits)
            node_counts += _add_ngrams(counter.trie, openings, START, order, coder.bits)
        counts = np.zeros((len(counter.trie), batch.n_classes))
        counts[: len(by_node)] = by_node
        for nodes, added in node_counts:
            counts[nodes] += added
        return cls(
            np.bincount(batch.codes, batch.weights, batch.n_classes).astype(np.float64),
            rows.alphabet,
            counter.trie,
            counts,
        )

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
        counts = np.zeros((len(trie), len(self.weight)))
        counts[numbers[0]] = self.counts
        counts[numbers[1]] += other.counts
        return type(self)(self.weight + other.weight, alphabet, trie, counts)

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        counts = np.ascontiguousarray(among_classes(self.counts.T, positions, n_classes).T)
        return replace(self, weight=among_classes(self.weight, positions, n_classes), counts=counts)


def _single_steps(multiples: Floats, n_windows: int, bits: int, step: int) -> Floats | float:
    """Each long window's count, given to the `step` one-symbol windows within it."""
    if step == 1:
        return 0.0
    shapes = [(len(multiples), 2 ** (before * bits), n_windows, -1) for before in range(step)]
    return sum(np.einsum("kawb->kw", multiples.reshape(shape)) for shape in shapes)


def _add_ngrams(trie: Trie, by_window: Floats, root: int, length: int, bits: int) -> list[tuple[Array, Floats]]:
    """Add the windows of a dense table to the trie, one symbol at a time. Return pairs of (nodes, their counts).

    Only whole windows are counted, except from `START`: there each prefix is the longest n-gram at its position.
    """
    windows = np.flatnonzero(by_window.any(axis=0))
    added = by_window.T[windows]
    contexts = np.full(1, root, np.int32)
    shorter_prefixes = np.zeros(1, np.intp)
    node_counts = []
    for level in range(length if len(windows) else 0):
        prefixes = windows >> (length - 1 - level) * bits
        firsts = np.flatnonzero(np.diff(prefixes, prepend=-1))
        prefixes = prefixes[firsts]
        nodes, contexts = trie.extend(
            contexts[np.searchsorted(shorter_prefixes, prefixes >> bits)], (prefixes % 2**bits).astype(np.int32)
        )
        shorter_prefixes = prefixes
        if root == START or level == length - 1:
            node_counts.append((nodes, added if len(firsts) == len(windows) else np.add.reduceat(added, firsts)))
    return node_counts
