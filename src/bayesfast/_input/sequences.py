"""Sequences in all the forms that users hold them, read in place."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from bayesfast._input.alphabet import Alphabet
from bayesfast._input.arrow import sequences_of_slices
from bayesfast._input.sources import ChunkedSequences, blocks_of, extent_of, items_of, source_of
from bayesfast._kernels.input import batches, sequence_views
from bayesfast._kernels.strings import encoding
from bayesfast._typing import Array, Data


class Sequences:
    """Sequences that `MarkovClassifier.encode` has turned into codes, for reuse.

    Indexing with a slice, a mask or positions selects sequences without copying their codes.
    One position gives that sequence's symbols, with None for those outside the alphabet.

    Attributes
    ----------
    codes : ndarray
        Positions in the alphabet; its size stands for an unknown symbol.
    starts, stops : ndarray of shape (n_sequences,)
        Sequence i is `codes[starts[i]:stops[i]]`.
    """

    def __init__(self, codes: Array, starts: Array, stops: Array, alphabet: Alphabet) -> None:
        self.codes = codes
        self.starts = starts
        self.stops = stops
        self._alphabet = alphabet

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, key: Any) -> Any:
        starts, stops = self.starts[key], self.stops[key]
        if np.ndim(starts):
            return Sequences(self.codes, starts, stops, self._alphabet)
        symbols = self._alphabet.symbols
        return [symbols.item(code) if code < len(symbols) else None for code in self.codes[starts:stops]]

    def _symbols_at(self, rows: Array, positions: Array) -> list[Any]:
        """The symbol at each position of each of these sequences, or None where it is outside the alphabet."""
        symbols = self._alphabet.symbols
        codes = self.codes[self.starts[rows] + positions].tolist()
        return [symbols.item(code) if code < len(symbols) else None for code in codes]

    def __repr__(self) -> str:
        return f"<Sequences: {len(self)}, with {(self.stops - self.starts).sum()} symbols in all>"


class SymbolCounts(NamedTuple):
    known: int
    unknown: int  # outside the alphabet


class SequenceRows:
    """Checked sequences. Their batches are made a block at a time, so memory does not grow with X."""

    single_precision = False
    max_block_rows = 1 << 13

    def __init__(self, source: Any, alphabet: Alphabet) -> None:
        self.source = source
        self.alphabet = alphabet
        self._counts_by_batch: list[Array] = []
        self._chunks = source if isinstance(source, ChunkedSequences) else None
        if isinstance(source, Sequences):
            codes = source.codes
            if not alphabet.equals(source._alphabet):
                codes = np.append(alphabet.codes_of(source._alphabet), np.int32(len(alphabet)))[codes]
            size = int(source.stops.sum() - source.starts.sum())
            self._chunks = ChunkedSequences([sequences_of_slices(codes, source.starts, source.stops, "codes", size)])
        self.n_rows, self.size = extent_of(source if self._chunks is None else self._chunks)

    def over(self, alphabet: Alphabet) -> Self:
        """The same sequences, read with this alphabet. Their `symbol_counts` start again from 0."""
        return type(self)(self.source, alphabet)

    def blocks(self) -> list[tuple[int, int]]:
        return blocks_of(self.n_rows, self.size, self.max_block_rows)

    @property
    def symbol_counts(self) -> SymbolCounts:
        """How many symbols kernels have read so far."""
        return SymbolCounts(*sum(self._counts_by_batch, np.zeros(2, np.int64)).tolist())

    def rows(self, start: int, stop: int, unknown_tokens: Counter[Any] | None = None) -> batches.Batch:
        self._counts_by_batch.append(symbol_counts := np.zeros(2, np.int64))
        if self._chunks is None:
            return sequence_views.from_objects(
                items_of(self.source, start, stop), start, symbol_counts, self.alphabet.index, unknown_tokens
            )
        return self._chunks.batch(start, stop, symbol_counts)

    def unknown_symbols(self, blocks: list[tuple[int, int]], longest: int = 2**62) -> Counter[Any]:
        """How often each symbol outside the alphabet occurs in these rows, looking `longest` symbols into each."""
        found: Counter[Any] = Counter()
        if isinstance(self.source, Sequences):
            own = self.source._alphabet
            counts = np.zeros(len(own) + 1, np.int64)
            for codes in self.over(own).encoded_blocks(blocks):
                counts += np.bincount(codes[0], minlength=len(counts))
            is_new = (self.alphabet.codes_of(own) == len(self.alphabet)) & (counts[:-1] > 0)
            return Counter(dict(zip(own.symbols[is_new].tolist(), counts[:-1][is_new].tolist(), strict=True)))
        for group in _grouped(blocks, self.max_block_rows):
            batch = sequence_views.joined([self.rows(*block, found) for block in group])
            characters, integers = encoding.unknown_values(batch, self.alphabet.coder, longest)
            found.update({chr(min(point, 0x10FFFF)): count for point, count in characters.items()})
            found.update(integers)
        return found

    def encoded_blocks(
        self, blocks: list[tuple[int, int]], *, keep_codes: bool = True
    ) -> Iterator[tuple[Any, Array, Array]]:
        """(codes, lengths, known symbols) for each block."""
        return (encoding.encode(self.rows(*block), self.alphabet.coder, keep_codes) for block in blocks)

    def encoded(self) -> Sequences:
        blocks = list(self.encoded_blocks(self.blocks()))
        codes = np.concatenate([np.empty(0, np.uint8), *(block[0] for block in blocks)])
        ends = np.concatenate([[0], *(block[1] for block in blocks)]).cumsum()
        return Sequences(codes, ends[:-1], ends[1:], self.alphabet)

    def run_checked[Result](self, job: Callable[[Self], Result]) -> Result:
        """Run `job`. Turn its kernels' errors into a `ValueError`, and warn if most symbols were unknown."""
        try:
            result = job(self)
        except sequence_views.NotASequence as error:
            row, value = error.args
            raise ValueError(
                f"Row {row} of X is {value!r:.40}, which is null or not a sequence. Each row must be a string, "
                "a list of tokens or an array of integers; use '' for an empty one."
            ) from None
        except sequence_views.NotASymbol as error:
            row, value = error.args
            raise ValueError(
                f"Row {row} of X holds {value!r:.40}. The tokens of a sequence must be all strings or all non-negative "
                "integers, with no null among them."
            ) from None
        except batches.BadRow as error:
            row = error.args[0]
            negative = [
                value for value in self.unknown_symbols([(row, row + 1)]) if isinstance(value, int) and value < 0
            ]
            if negative:
                raise ValueError(
                    f"Row {row} of X holds the negative code {negative[0]}. Codes start at 0; remove any padding."
                ) from None
            raise ValueError(f"Row {row} of X is impossible under every class. Fit with alpha > 0.") from None
        known, unknown = self.symbol_counts
        if unknown > known:
            self._report_unknown(known, unknown)
        return result

    def _report_unknown(self, known: int, unknown: int) -> None:
        commonest = self.unknown_symbols(self.blocks()).most_common(1)
        if commonest and isinstance(commonest[0][0], str) and not self.alphabet.is_text:
            raise ValueError(
                f"X holds strings such as {commonest[0][0]!r}, but the model's symbols are integers. "
                "Pass integer codes."
            )
        example = f", most often {commonest[0][0]!r}" if commonest else ""
        warnings.warn(
            f"{unknown} of the {known + unknown} symbols in X are unknown to the model's alphabet{example}, "
            "and were skipped. "
            "Check the letter case, or set alphabet='dna' or 'protein', which ignore it.",
            UserWarning,
            stacklevel=5,
        )


def _grouped(blocks: list[tuple[int, int]], max_rows: int) -> Iterator[list[tuple[int, int]]]:
    """Runs of blocks with about `max_rows` rows in all, or one large block."""
    group: list[tuple[int, int]] = []
    rows = 0
    for start, stop in blocks:
        group.append((start, stop))
        rows += stop - start
        if rows >= max_rows or stop - start > 64:
            yield group
            group, rows = [], 0
    if group:
        yield group


@dataclass(frozen=True)
class SequenceReader:
    alphabet: Alphabet
    takes_plain_arrays: bool = True

    def read(self, X: Data) -> SequenceRows:
        return SequenceRows(X if isinstance(X, Sequences) else source_of(X), self.alphabet)
