"""Arrow columns of strings or of integer lists, read through the C interface without making Python objects."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesfast._kernels.input import sequence_views
from bayesfast._kernels.input.arrow import Chunk, chunks_of
from bayesfast._kernels.input.batches import Batch
from bayesfast._typing import Array, Data

INTEGERS = dict(zip("cCsSiIlL", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], strict=True))
NUMBERS = INTEGERS | {"e": "f2", "f": "f4", "g": "f8"}
_OFFSETS = {"u": "i4", "z": "i4", "+l": "i4", "U": "i8", "Z": "i8", "+L": "i8"}


class SequenceChunk(NamedTuple):
    """Consecutive sequences that lie in one array or Arrow chunk.

    `batch(rows, first_row, symbol_counts)` gives kernels a view of some of them. `rows` counts within the chunk,
    and `first_row` is the number in X of the first of those. Kernels add the known and unknown symbols that they read
    to `symbol_counts`.
    """

    n_rows: int
    size: int  # about how many symbols they hold
    batch: Callable[[slice, int, Array], Batch]
    content: str  # "text", "bytes" or "integers"


def sequences_of_slices(values: Array, starts: Array, stops: Array, value_kind: str, size: int) -> SequenceChunk:
    """Sequence i is `values[starts[i]:stops[i]]`."""

    def batch(rows: slice, first_row: int, symbol_counts: Array) -> Batch:
        low, high = (np.require(ends[rows], np.int64, "A") for ends in (starts, stops))
        return sequence_views.from_slices(values, low, high, value_kind, first_row, symbol_counts)

    return SequenceChunk(len(starts), size, batch, {"utf8": "text", "characters": "bytes"}.get(value_kind, "integers"))


def bits_of(chunk: Chunk, buffer: int) -> Array:
    """A buffer that has a bit for each entry, as booleans."""
    end = chunk.offset + chunk.length
    bits = np.unpackbits(chunk.buffer(buffer, "u1", (end + 7) // 8)[chunk.offset // 8 :], bitorder="little")
    return bits[chunk.offset % 8 :][: chunk.length].view(bool)


def null_mask(chunk: Chunk) -> Array | None:
    """Which of the chunk's entries are null, or None if none is."""
    if not chunk.may_have_nulls:
        return None
    nulls = ~bits_of(chunk, 0)
    return nulls if nulls.any() else None


def sequences_of_chunk(chunk: Chunk, *, decode: bool = True, nulls: Array | None = None) -> SequenceChunk | None:
    """The chunk's strings or integer lists, or None for another type. Without `decode`, strings are taken as bytes.

    The entries that `nulls` marks come out empty: Arrow allows any bytes under a null.
    """
    end = chunk.offset + chunk.length
    layout = chunk.format
    if layout in ("vu", "vz"):
        views = chunk.buffer(1, "u1", 16 * end).reshape(-1, 16)[chunk.offset :]
        if nulls is not None:
            views = views.copy()
            views.view("V16")[nulls.nonzero()[0], 0] = bytes(16)
        sizes = chunk.buffer(chunk.n_buffers - 1, "i8", chunk.n_buffers - 3)
        buffers = tuple(chunk.buffer(2 + i, "u1", size) for i, size in enumerate(sizes))
        sampled_lengths = views[:: chunk.length // 64 + 1].view("i4")[:, 0]
        size = chunk.length * int(sampled_lengths.sum()) // len(sampled_lengths)
        return SequenceChunk(
            chunk.length,
            size,
            lambda rows, first_row, symbol_counts: sequence_views.from_views(
                views[rows], buffers, decode and layout == "vu", first_row, symbol_counts
            ),
            "text" if decode and layout == "vu" else "bytes",
        )
    if layout not in _OFFSETS:
        return None
    offsets = chunk.buffer(1, _OFFSETS[layout], end + 1)[chunk.offset :]
    if layout.startswith("+"):
        (child,) = chunk.children
        if child.format not in INTEGERS or child.dictionary is not None or null_mask(child) is not None:
            return None
        values = child.buffer(1, INTEGERS[child.format], child.offset + child.length)[child.offset :]
        value_kind = "integers"
    else:
        values = chunk.buffer(2, "u1", int(offsets[-1]))
        value_kind = "utf8" if decode and layout in "uU" else "characters"
    stops = offsets[1:] if nulls is None else np.where(nulls, offsets[:-1], offsets[1:])
    return sequences_of_slices(values, offsets[:-1], stops, value_kind, int(offsets[-1] - offsets[0]))


def arrow_sequences(column: Data) -> list[SequenceChunk] | None:
    """The sequences of each chunk, or None if the column has nulls or is of another type."""
    chunks = []
    for chunk in chunks_of(column):
        if null_mask(chunk) is not None or (sequences := sequences_of_chunk(chunk)) is None:
            return None
        chunks.append(sequences)
    return chunks
