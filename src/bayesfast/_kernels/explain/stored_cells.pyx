"""The cells of a CSR matrix in order. SciPy takes longer to start on that than a few rows take to explain."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from bayesfast._kernels.input.batches cimport CSR, INT32, Batch, Strided

cnp.import_array()


cdef enum:
    MOST_MOVES = 1 << 14  # of the insertion sort, after which SciPy's sort is worth its start


cdef inline Py_ssize_t entry(Strided array, Py_ssize_t at) noexcept nogil:
    return (<const int32_t*>array.data)[at] if array.dtype == INT32 else (<const int64_t*>array.data)[at]


cdef inline cnp.ndarray new_positions(cnp.npy_intp size):
    return cnp.PyArray_EMPTY(1, &size, cnp.NPY_INTP, 0)


def in_order(Batch batch not None):
    """(starts, rows, columns, places) of the stored cells, by row and then by column. Places are positions in the data.

    None if the matrix is malformed, stores a cell twice, or is far from being in order.
    """
    if batch.view.layout != CSR or batch.view.start:
        raise TypeError("expected a whole CSR matrix")
    cdef Py_ssize_t n_rows = batch.view.stop
    cdef Py_ssize_t size = entry(batch.view.indptr, n_rows)
    if entry(batch.view.indptr, 0) or not 0 <= size <= batch.view.stored:
        return None
    arrays = new_positions(n_rows + 1), new_positions(size), new_positions(size), new_positions(size)
    cdef Py_ssize_t* starts = <Py_ssize_t*>cnp.PyArray_DATA(arrays[0])
    cdef Py_ssize_t* rows = <Py_ssize_t*>cnp.PyArray_DATA(arrays[1])
    cdef Py_ssize_t* columns = <Py_ssize_t*>cnp.PyArray_DATA(arrays[2])
    cdef Py_ssize_t* places = <Py_ssize_t*>cnp.PyArray_DATA(arrays[3])
    cdef Py_ssize_t row, place, at, column
    cdef Py_ssize_t moves = 0
    starts[0] = 0
    for row in range(n_rows):
        starts[row + 1] = entry(batch.view.indptr, row + 1)
        if not starts[row] <= starts[row + 1] <= size:
            return None
        for place in range(starts[row], starts[row + 1]):
            column = entry(batch.view.indices, place)
            at = place
            while at > starts[row] and columns[at - 1] > column:
                columns[at], places[at] = columns[at - 1], places[at - 1]
                at -= 1
            moves += place - at
            if moves > MOST_MOVES or not 0 <= column < batch.view.width or (at > starts[row] and columns[at - 1] == column):
                return None
            rows[place], columns[at], places[at] = row, column, place
    return arrays
