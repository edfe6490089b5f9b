"""Finding the sequences of a batch that repeat an earlier one."""

from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy

from bayesfast._kernels.input.batches cimport (
    INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, UTF8, Batch, Rows, Span, sequences_in,
)

import numpy as np


cdef enum:
    MOST_PROBES = 64  # after so many collisions a sequence counts as new, so that no input takes quadratic time
    KEY_SPACING = 3  # of the 32 symbols that make a sequence's key. Many reads begin with the same primer


cdef inline bint is_contiguous(Span span) noexcept nogil:
    return ((span.stride == 1 and span.dtype in (UINT8, INT8, UTF8)) or (span.stride == 2 and span.dtype in (UINT16, INT16))
            or (span.stride == 4 and span.dtype in (UINT32, INT32)) or (span.stride == 8 and span.dtype in (UINT64, INT64)))


cdef inline bint are_equal(Span first, Span second) noexcept nogil:
    return (first.length == second.length and first.dtype == second.dtype and first.meaning == second.meaning
            and memcmp(first.data, second.data, first.length * first.stride) == 0)


cdef inline uint64_t hash_of(const char* data, Py_ssize_t size) noexcept nogil:
    cdef uint64_t word = 0
    cdef Py_ssize_t at
    memcpy(&word, data + size - size % 8, size % 8)
    cdef uint64_t state = word + size
    for at from 0 <= at <= size - 8 by 8:
        memcpy(&word, data + at, 8)
        state = (state ^ state >> 32) * 0x9E3779B97F4A7C15ULL + word
    return (state ^ state >> 32) * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t key_of(Span span) noexcept nogil:
    """Similar sequences tend to have near keys. The two bits taken from each symbol tell A, C, G and T apart."""
    cdef uint64_t key = 0
    cdef Py_ssize_t at
    for at from 0 <= at < 32 * KEY_SPACING by KEY_SPACING:
        key = key << 2 | (span.data[at * span.stride] >> 1 & 3 if at < span.length else 0)
    return key


def distinct_sequences(Batch batch):
    """(the rows that repeat no earlier one, each row's position among those). Only rows stored alike count as repeats.

    Similar sequences come together, so that each finds in the cache much of what the one before it used.
    """
    cdef const Rows* rows = sequences_in(batch)
    cdef Py_ssize_t count = rows.stop - rows.start
    cdef int bits = (<object>count).bit_length() + 1
    cdef Py_ssize_t[::1] slots = np.full(1 << <object>bits, -1, np.intp)
    cdef Py_ssize_t[::1] originals = np.empty(count, np.intp)
    cdef Py_ssize_t[::1] positions = np.empty(count, np.intp)
    cdef uint64_t[::1] keys = np.empty(count, np.uint64)
    cdef Py_ssize_t row, slot
    cdef Py_ssize_t n_distinct = 0
    cdef Span span
    with nogil:
        for row in range(count):
            span = rows.spans[row]
            positions[row] = -1
            if span.length and is_contiguous(span):
                slot = hash_of(span.data, span.length * span.stride) >> (64 - bits)
                for _ in range(MOST_PROBES):
                    if slots[slot] < 0:
                        slots[slot] = n_distinct
                        break
                    if are_equal(span, rows.spans[originals[slots[slot]]]):
                        positions[row] = slots[slot]
                        break
                    slot = (slot + 1) & (slots.shape[0] - 1)
            if positions[row] < 0:
                positions[row] = n_distinct
                originals[n_distinct] = row
                keys[n_distinct] = key_of(span)
                n_distinct += 1
    order = np.asarray(keys)[:n_distinct].argsort()
    ranks = np.empty_like(order)
    ranks[order] = np.arange(n_distinct)
    return np.asarray(originals)[order], ranks[np.asarray(positions)]
