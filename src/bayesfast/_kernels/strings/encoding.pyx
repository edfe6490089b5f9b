"""Sequences to the codes of an alphabet."""

cimport numpy as cnp
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from bayesfast._kernels.input.batches cimport (
    BAD_ROW, CODES, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, UTF8, Batch, Rows, Span, raise_for, sequences_in,
)
from bayesfast._kernels.input.dense_tiles cimport numeric, widen
from bayesfast._kernels.strings.symbols cimport UNKNOWN, Coder, SymbolMap, code_of
from bayesfast._kernels.strings.utf8 cimport next_code_point

import numpy as np

cnp.import_array()


cdef enum:
    SMALL_SYMBOLS = 1 << 20  # values below this are tallied in an array


cdef inline bint map_values(
    const numeric* values, Py_ssize_t stride, Py_ssize_t count, const SymbolMap* symbols, int32_t* codes
) noexcept nogil:
    """Write the codes of `count` values. Return False if a value is negative."""
    cdef uint64_t value
    cdef uint64_t all_bits = 0
    cdef int32_t size = <int32_t>symbols.size
    cdef Py_ssize_t i
    if symbols.is_identity and stride == sizeof(numeric):
        for i in range(count):
            all_bits |= <uint64_t><int64_t>values[i]
            codes[i] = <int32_t>values[i] if <int32_t>values[i] < size else UNKNOWN
        if all_bits >> 31 == 0:
            return True
    for i in range(count):
        value = <uint64_t><int64_t>(<const numeric*>(<const char*>values + i * stride))[0]
        all_bits |= value
        codes[i] = code_of(symbols, <int64_t>value)
    return all_bits >> 63 == 0


cdef Py_ssize_t read_codes(Span* span, const SymbolMap* symbols, int32_t* codes) noexcept nogil:
    """Take up to PIECE symbols off the span. Return how many, or -1 if a value is negative."""
    cdef Py_ssize_t count = min(<Py_ssize_t>PIECE, span.length)
    cdef Py_ssize_t used = count
    cdef bint valid = True
    if span.dtype == UTF8:
        count = used = 0
        while count < PIECE and used < span.length:
            codes[count] = code_of(symbols, next_code_point(<const uint8_t*>span.data, &used, span.length))
            count += 1
    elif span.dtype in (INT64, UINT64):
        valid = map_values(<const int64_t*>span.data, span.stride, count, symbols, codes)
    elif span.dtype == INT32:
        valid = map_values(<const int32_t*>span.data, span.stride, count, symbols, codes)
    elif span.dtype == INT16:
        valid = map_values(<const int16_t*>span.data, span.stride, count, symbols, codes)
    elif span.dtype == INT8:
        valid = map_values(<const int8_t*>span.data, span.stride, count, symbols, codes)
    elif span.dtype == UINT32:
        map_values(<const uint32_t*>span.data, span.stride, count, symbols, codes)
    elif span.dtype == UINT16:
        map_values(<const uint16_t*>span.data, span.stride, count, symbols, codes)
    else:
        map_values(<const uint8_t*>span.data, span.stride, count, symbols, codes)
    span.data += used * span.stride
    span.length -= used
    return count if valid else -1


def encode(Batch batch, Coder coder not None, bint keep_codes):
    """(all the codes end to end, each row's length, each row's number of known symbols).

    An unknown symbol's code is the alphabet's size. The codes are None unless `keep_codes`.
    """
    cdef const Rows* rows = sequences_in(batch)
    cdef Py_ssize_t r, i, count
    cdef Py_ssize_t n_rows = rows.stop - rows.start
    cdef Py_ssize_t total = 0
    cdef int32_t piece[PIECE]
    cdef Span span
    for r in range(n_rows if keep_codes else 0):
        total += rows.spans[r].length
    all_codes = np.empty(total, np.uint8 if coder.size < 256 else np.int32)
    tallies = np.zeros((2, n_rows), np.int64)
    cdef void* out = cnp.PyArray_DATA(all_codes)
    cdef int64_t[::1] lengths = tallies[0]
    cdef int64_t[::1] known = tallies[1]
    cdef int32_t unknown = <int32_t>coder.size
    total = 0
    with nogil:
        for r in range(n_rows):
            span = rows.spans[r]
            while span.length:
                count = read_codes(&span, coder.maps + <int>span.meaning, piece)
                if count < 0:
                    with gil:
                        raise_for(BAD_ROW, rows.start + r)
                for i in range(count):
                    known[r] += piece[i] >= 0
                    piece[i] = unknown if piece[i] < 0 else piece[i]
                if keep_codes and unknown < 256:
                    for i in range(count):
                        (<uint8_t*>out)[total + i] = <uint8_t>piece[i]
                elif keep_codes:
                    memcpy(<int32_t*>out + total, piece, count * sizeof(int32_t))
                lengths[r] += count
                total += count
            rows.tally[0] += known[r]
            rows.tally[1] += lengths[r] - known[r]
    return all_codes[:total] if keep_codes else None, tallies[0], tallies[1]


cdef inline int64_t next_value(Span span, Py_ssize_t* position) noexcept nogil:
    """The character or integer at `position`, which moves past it."""
    cdef const char* at = span.data + position[0] * span.stride
    cdef double value
    if span.dtype == UTF8:
        return next_code_point(<const uint8_t*>span.data, position, span.length)
    position[0] += 1
    if span.dtype == UINT8:
        return (<const uint8_t*>at)[0]
    if span.dtype in (INT64, UINT64):
        return (<const int64_t*>at)[0]
    widen(at, 0, span.dtype, 1, &value)
    return <int64_t>value


def unknown_values(Batch batch, Coder coder not None, Py_ssize_t longest):
    """({code point: count}, {integer: count}) of the symbols that the coder lacks, in each row's first `longest`."""
    cdef const Rows* rows = sequences_in(batch)
    cdef Py_ssize_t r, position
    cdef Py_ssize_t n_small = SMALL_SYMBOLS if longest > PIECE else 256
    cdef int64_t[:, ::1] small = np.zeros((2, n_small), np.int64)
    cdef int64_t value
    cdef Span span
    cdef tuple found = ({}, {})
    for r in range(rows.stop - rows.start):
        span = rows.spans[r]
        position = 0
        while position < min(span.length, longest) and span.meaning != CODES:
            value = next_value(span, &position)
            if code_of(coder.maps + <int>span.meaning, value) != UNKNOWN:
                continue
            if 0 <= value < n_small:
                small[<int>span.meaning, value] += 1
                if small[<int>span.meaning, value] == 1:
                    found[span.meaning][value] = 0
            else:
                found[span.meaning][value] = found[span.meaning].get(value, 0) + 1
    for r in range(2):
        for value in found[r]:
            if 0 <= value < n_small:
                found[r][value] = small[r, value]
    return found
