"""Filling a CsrReader with checked column numbers and float64 values."""

from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from bayesfast._kernels.input.batches cimport INT32, Rows, threshold_for
from bayesfast._kernels.input.dense_tiles cimport widen
from bayesfast._kernels.simd.tiles cimport LOOKAHEAD
from bayesfast._kernels.simd.vector cimport LANES, v_binarize, v_load, v_nan_if_negative, v_set, v_store


cdef CsrReader* open_reader(const Rows* rows, double threshold, bint checks_duplicates, double* scratch) noexcept nogil:
    """Set up an empty reader in `scratch`, which holds `reader_size` doubles."""
    cdef CsrReader* reader = <CsrReader*>scratch
    reader.start = reader.stop = 0
    reader.limit = min(index_at(rows.indptr, rows.stop), rows.stored)
    reader.threshold = threshold_for(rows, threshold)
    reader.marks = NULL
    reader.counts_only = False
    if checks_duplicates:
        reader.marks = <uint8_t*>(reader + 1)
        reader.marks[0] = 1  # flags the marks as not yet cleared, since sorted rows never need them
    return reader


cdef inline bint copy_columns(const index_type* source, Py_ssize_t count, Py_ssize_t width, uint32_t* out) noexcept nogil:
    """Copy the column numbers, and say whether all are in range."""
    cdef index_type last = <index_type>(width - 1)
    cdef index_type outside = 0
    cdef Py_ssize_t i
    for i in range(count):
        outside |= source[i] | <index_type>(<uint64_t>last - <uint64_t>source[i])
        out[i] = <uint32_t>source[i]
    return outside >= 0


cdef bint refill(CsrReader* reader, const Rows* rows, Py_ssize_t start) noexcept nogil:
    """Load the entries from `start` on. Return False if a column number is out of range."""
    cdef Py_ssize_t i
    cdef Py_ssize_t count = min(<Py_ssize_t>READER_ENTRIES, reader.limit - start)
    cdef double threshold = reader.threshold
    reader.start, reader.stop = start, start + count
    widen(rows.values.data + start * rows.values.stride, rows.values.stride, rows.values.dtype, count, reader.values)
    v_store(reader.values + count, v_set(0.0))
    if reader.counts_only:
        for i from 0 <= i < count by LANES:
            v_store(reader.values + i, v_nan_if_negative(v_load(reader.values + i)))
    elif not isnan(threshold):
        for i from 0 <= i < count by LANES:
            v_store(reader.values + i, v_binarize(v_load(reader.values + i), threshold))
    memset(reader.columns + count, 0, LOOKAHEAD * sizeof(uint32_t))
    if rows.indices.dtype == INT32:
        return copy_columns(<const int32_t*>rows.indices.data + start, count, rows.width, reader.columns)
    return copy_columns(<const int64_t*>rows.indices.data + start, count, rows.width, reader.columns)
