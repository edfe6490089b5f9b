"""Sequences in all the forms that users hold them, read in place."""

import bisect
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self, TypeVar

import narwhals as nw
import numpy as np

from bayesfast import _kernels
from bayesfast._input.alphabet import Alphabet
from bayesfast._input.arrow import Part, arrow_parts, sliced
from bayesfast._kernels import batches, spans
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Data

Result = TypeVar("Result")

_SIZE_SAMPLE = 64
_BLOCK_SYMBOLS = 1 << 22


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
        self.codes, self.starts, self.stops, self._alphabet = codes, starts, stops, alphabet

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

    def __repr__(self) -> str:
        return f"<Sequences: {len(self)} with {(self.stops - self.starts).sum()} symbols, alphabet of {len(self._alphabet)}>"


def _refuse_non_sequences(X: Data) -> None:
    if isinstance(X, str | bytes):
        raise ValueError(f"X is a single string ({X!r:.40}), but a list of them is expected. Wrap it: [X].")
    if hasattr(X, "tocsr") or isinstance(X, dict | set | frozenset) or not hasattr(X, "__iter__"):
        raise TypeError(
            f"X must be a list, an array or a column, with one entry for each row; got a {type(X).__name__}."
        )


def _out_of_frame(frame: Data) -> Data:
    """A frame's only column, or its rows as sequences with a column for each position."""
    frame = nw.from_native(frame, eager_only=True)
    if len(frame.columns) == 1 and not frame.schema.dtypes()[0].is_numeric():
        return frame.get_column(frame.columns[0]).to_native()
    return frame.to_numpy()


def _array_part(array: Array) -> Part | None:
    is_text = array.ndim == 1 and array.dtype.kind in "US"
    if not is_text and not (array.ndim == 2 and array.dtype.kind in "iub"):
        return None
    unit = np.dtype(np.uint32 if array.dtype.kind == "U" else np.uint8)

    def batch(rows: slice, first: int, tally: Array) -> batches.Batch:
        values = np.require(array[rows], array.dtype.newbyteorder("="), ("C", "A") if is_text else ("A",))
        return spans.from_matrix(
            values.view(unit).reshape(len(values), -1) if is_text else values, is_text, first, tally
        )

    return Part(len(array), array.nbytes // unit.itemsize if is_text else array.size, batch)


def source_of(X: Data) -> "list[Part] | Sequences | list[Any] | tuple[Any, ...] | Array":
    """Parts that point into buffers, or else something whose items are the sequences."""
    if isinstance(X, list | tuple | Sequences):
        return X
    if not hasattr(X, "__arrow_c_stream__") and not hasattr(X, "__arrow_c_array__"):
        _refuse_non_sequences(X)
    if nw.dependencies.is_into_dataframe(X):
        X = _out_of_frame(X)
    if nw.dependencies.is_pandas_series(X) or nw.dependencies.is_pandas_index(X):
        X = X.array.__arrow_array__() if getattr(X.dtype, "storage", None) == "pyarrow" else X.to_numpy()
    if isinstance(X, np.ndarray):
        if X.ndim == 2 and X.shape[1] == 1 and X.dtype.kind in "OUST":
            X = X[:, 0]
        if X.ndim not in (1, 2) or (X.size and X.dtype.kind not in ("OUST" if X.ndim == 1 else "OUTiub")):
            raise ValueError(
                f"X is an array of shape {X.shape} and dtype {X.dtype}. Give a 1-D array of strings, or a 2-D array of "
                "integers or tokens with a sequence in each row."
            )
        return np.asarray(X) if (part := _array_part(np.asarray(X))) is None else _Parts([part])
    if hasattr(X, "__arrow_c_stream__") or hasattr(X, "__arrow_c_array__"):
        if (parts := arrow_parts(X)) is not None:
            return _Parts(parts)
        return X.to_pylist() if hasattr(X, "to_pylist") else X.to_list()
    return list(X)


class _Parts(list[Part]):
    pass


class SequenceRows:
    """Checked sequences. Their batches are made a block at a time, so memory does not grow with X."""

    single_precision = False
    max_block_rows = 1 << 13

    def __init__(self, source: Any, alphabet: Alphabet) -> None:
        self.source, self.alphabet = source, alphabet
        self._tallies: list[Array] = []
        self._parts = source if isinstance(source, _Parts) else None
        if isinstance(source, Sequences):
            codes = source.codes
            if not alphabet.equals(source._alphabet):
                codes = np.append(alphabet.codes_of(source._alphabet), len(alphabet)).astype(np.int32)[codes]
            self._parts = _Parts(
                [sliced(codes, source.starts, source.stops, "codes", int(source.stops.sum() - source.starts.sum()))]
            )
        if self._parts is None:
            self.n_rows = len(source)
            some = source[:: self.n_rows // _SIZE_SAMPLE + 1]
            self.size = self.n_rows * sum(map(_length, some)) // max(len(some), 1)
        else:
            self._firsts = [0, *accumulate(part.n_rows for part in self._parts)]
            self.n_rows, self.size = self._firsts[-1], sum(part.size for part in self._parts)

    def over(self, alphabet: Alphabet) -> Self:
        return type(self)(self.source, alphabet)

    def blocks(self) -> list[tuple[int, int]]:
        return row_blocks(self.n_rows, min(self.max_block_rows, _BLOCK_SYMBOLS * self.n_rows / max(self.size, 1)))

    @property
    def tally(self) -> tuple[int, int]:
        """The known and the unknown symbols that kernels have read."""
        known, unknown = sum(self._tallies, np.zeros(2, np.int64)).tolist()
        return known, unknown

    def rows(self, start: int, stop: int, strangers: Counter[Any] | None = None) -> batches.Batch:
        self._tallies.append(tally := np.zeros(2, np.int64))
        if self._parts is None:
            items = self.source[start:stop]
            items = items.tolist() if isinstance(items, np.ndarray) else items if type(items) is list else list(items)
            return spans.from_objects(items, start, tally, self.alphabet.index, strangers)
        pieces = []
        for number in range(bisect.bisect_right(self._firsts, start) - 1, bisect.bisect_left(self._firsts, stop)):
            first = self._firsts[number]
            pieces.append(
                self._parts[number].batch(slice(max(start - first, 0), stop - first), max(start, first), tally)
            )
        return spans.joined(pieces)

    def unknown_symbols(self, blocks: list[tuple[int, int]], longest: int = 2**62) -> Counter[Any]:
        """How often each symbol outside the alphabet occurs in these rows; of long ones, perhaps only their beginnings."""
        found: Counter[Any] = Counter()
        if isinstance(self.source, Sequences):
            own = self.source._alphabet
            counts = np.zeros(len(own) + 1, np.int64)
            for codes in self.over(own).encoded_blocks(blocks):
                counts += np.bincount(codes[0], minlength=len(counts))
            is_new = (self.alphabet.codes_of(own) == len(self.alphabet)) & (counts[:-1] > 0)
            return Counter(dict(zip(own.symbols[is_new].tolist(), counts[:-1][is_new].tolist(), strict=True)))
        for group in _grouped(blocks, self.max_block_rows):
            batch = spans.joined([self.rows(*block, found) for block in group])
            characters, integers = _kernels.sequences.unknown_values(batch, self.alphabet.coder, longest)
            found.update({chr(min(point, 0x10FFFF)): count for point, count in characters.items()})
            found.update(integers)
        return found

    def encoded_blocks(
        self, blocks: list[tuple[int, int]], *, keep_codes: bool = True
    ) -> Iterator[tuple[Any, Array, Array]]:
        """(codes, lengths, known symbols) for each block."""
        return (_kernels.sequences.encode(self.rows(*block), self.alphabet.coder, keep_codes) for block in blocks)

    def encoded(self) -> Sequences:
        blocks = list(self.encoded_blocks(self.blocks()))
        codes = np.concatenate([np.empty(0, np.uint8), *(block[0] for block in blocks)])
        ends = np.concatenate([[0], *(block[1] for block in blocks)]).cumsum()
        return Sequences(codes, ends[:-1], ends[1:], self.alphabet)

    def through_kernel(self, job: Callable[[Self], Result]) -> Result:
        """`job(self)`, with what its kernels object to put into words, and a warning if most symbols were unknown."""
        try:
            result = job(self)
        except spans.NotASequence as error:
            row, value = error.args
            raise ValueError(
                f"Row {row} of X is {value!r:.40}, which is null or not a sequence. Each row must be a string, "
                "a list of "
                "tokens or an array of integers; use '' for an empty one."
            ) from None
        except spans.NotASymbol as error:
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
        known, unknown = self.tally
        if unknown > known:
            self._complain_of_unknown(known, unknown)
        return result

    def _complain_of_unknown(self, known: int, unknown: int) -> None:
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


def _length(sequence: Any) -> int:
    try:
        return len(sequence)
    except TypeError:
        return 0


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
        return SequenceRows(source_of(X), self.alphabet)
