"""Weighted column sums by class, of which only those that are not zero take memory."""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from libc.math cimport NAN
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcpy

from bayesfast._kernels.input.batches cimport CSR, FLOAT64, OK, SEQUENCES, Batch, Rows, Status, checked_data, raise_for
from bayesfast._kernels.input.csr_reader cimport CsrReader, RowEntries, index_at, reader_size
from bayesfast._kernels.input.nonzero_cells cimport cells_of, next_cells, open_cells
from bayesfast._kernels.simd.buffer cimport Buffer, reserve_bytes
from bayesfast._kernels.simd.vector cimport prefetch

import numpy as np

cnp.import_array()


cdef enum:
    ROWS_AHEAD = 4  # between prefetching a CSR row and reading it

cdef struct ClassSums:  # of one class at a time
    double* by_column  # (columns,)
    int32_t* touched  # (columns + 1,): the columns whose sums are not zero
    Py_ssize_t n_touched


cdef Status add_row(const Rows* rows, CsrReader* reader, Py_ssize_t row, double weight, ClassSums* sums) noexcept nogil:
    cdef Py_ssize_t i
    cdef Py_ssize_t limit = reader.limit
    cdef Py_ssize_t n_touched = sums.n_touched
    cdef double before, after
    cdef RowEntries entries = cells_of(reader, rows, row)
    # The next row lies elsewhere, so the reader is to load this one and no more.
    reader.start = reader.stop = 0
    reader.limit = entries.end
    while next_cells(&entries, reader, rows, row):
        for i in range(entries.count):
            before = sums.by_column[entries.columns[i]]
            after = before + weight * entries.values[i]
            sums.by_column[entries.columns[i]] = after
            sums.touched[n_touched] = entries.columns[i]
            n_touched = min(n_touched + ((before == 0) & (after != 0)), rows.width)
    reader.limit = limit
    sums.n_touched = n_touched
    return entries.status


cdef inline void prefetch_row(const Rows* rows, Py_ssize_t row) noexcept nogil:
    cdef size_t first = index_at(rows.indptr, row)
    cdef size_t line
    for line in range(4):
        prefetch(<const char*>(<size_t>rows.values.data + first * rows.values.stride + 64 * line))
        prefetch(<const char*>(<size_t>rows.indices.data + first * rows.indices.stride + 64 * line))


cdef int move_out(ClassSums* sums, Buffer* columns, Buffer* values) except -1 nogil:
    """Append the sums that are not zero to the buffers, and clear them for the next class."""
    cdef Py_ssize_t i
    reserve_bytes(columns, sums.n_touched * sizeof(int32_t))
    reserve_bytes(values, sums.n_touched * sizeof(double))
    for i in range(sums.n_touched):
        (<int32_t*>(columns.data + columns.size))[i] = sums.touched[i]
        (<double*>(values.data + values.size))[i] = sums.by_column[sums.touched[i]]
        sums.by_column[sums.touched[i]] = 0
    columns.size += sums.n_touched * sizeof(int32_t)
    values.size += sums.n_touched * sizeof(double)
    sums.n_touched = 0
    return 0


cdef cnp.ndarray copy_of(Buffer buffer, dtype):
    cdef cnp.ndarray array = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
    if buffer.size:
        memcpy(cnp.PyArray_DATA(array), buffer.data, buffer.size)
    return array


def sum_sparse_counts(
    Batch batch not None, const Py_ssize_t[::1] order not None, const Py_ssize_t[::1] class_sizes not None, weights, threshold
):
    """(values, columns, cells in each class) of a table of (classes, features). A class's columns are in no order.

    `order` lists the rows of the first class, then those of the second, and so on. `weights` and `threshold` are as in
    `class_sums.sum_counts`, and here too a bad value makes a sum non-finite.
    """
    cdef const Rows* rows = &batch.view
    cdef const double* weight = <const double*>checked_data(weights, FLOAT64, rows.stop, False)
    cdef Py_ssize_t i, k
    cdef Py_ssize_t first = 0
    if rows.layout == SEQUENCES or rows.width >= INT32_MAX:
        raise ValueError("expected a table of fewer than 2**31 columns")
    for i in range(order.shape[0]):
        if not rows.start <= order[i] < rows.stop:
            raise ValueError("a row is outside the batch")
    for k in range(class_sizes.shape[0]):
        if not 0 <= class_sizes[k] <= order.shape[0] - first:
            raise ValueError("the classes' sizes do not suit the rows")
        first += class_sizes[k]
    cdef double[::1] by_column = np.zeros(rows.width + 1)
    cdef int32_t[::1] touched = np.empty(rows.width + 1, np.int32)
    cdef double[::1] scratch = np.zeros(reader_size(rows, True))
    n_cells = np.zeros(class_sizes.shape[0], np.int64)
    cdef int64_t[::1] cells_by_class = n_cells
    cdef ClassSums sums = ClassSums(&by_column[0], &touched[0], 0)
    cdef CsrReader* reader = open_cells(rows, NAN if threshold is None else threshold, threshold is not None, &scratch[0])
    cdef Buffer columns = Buffer(NULL, 0, 0)
    cdef Buffer values = Buffer(NULL, 0, 0)
    cdef Status status = OK
    reader.counts_only = threshold is None
    first = 0
    try:
        with nogil:
            for k in range(class_sizes.shape[0]):
                for i in range(first, first + class_sizes[k]):
                    if rows.layout == CSR and i + ROWS_AHEAD < order.shape[0]:
                        prefetch_row(rows, order[i + ROWS_AHEAD])
                    if status == OK:
                        status = add_row(rows, reader, order[i], 1.0 if weight == NULL else weight[order[i]], &sums)
                first += class_sizes[k]
                cells_by_class[k] = sums.n_touched
                move_out(&sums, &columns, &values)
        raise_for(status, 0)
        return copy_of(values, np.float64), copy_of(columns, np.int32), n_cells
    finally:
        PyMem_RawFree(columns.data)
        PyMem_RawFree(values.data)
