"""Reading a sparse table: single cells, or packed with a dense row for a common feature and a list for a rare one."""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, UINT32_MAX, int32_t, uint32_t

from bayesfast._kernels.simd.owned_memory cimport zeroed
from bayesfast._kernels.simd.tiles cimport LINE, round_up

import numpy as np

cnp.import_array()


cdef class PackedTable:
    """An immutable copy of a table of (classes, features), given in the arrays of SciPy's CSC format.

    A feature gets a dense row if more than `dense_share` of the classes have a cell for it.
    """

    def __cinit__(self, starts, classes, weights, Py_ssize_t n_classes, double dense_share=0.25):
        cdef const uint32_t[::1] first = as_unsigned(np.ascontiguousarray(starts))
        cdef const double[::1] weight = np.ascontiguousarray(weights, np.float64)
        cdef Py_ssize_t n_features = first.shape[0] - 1
        if not (0 < n_classes <= INT32_MAX and 0 <= n_features <= UINT32_MAX and weight.shape[0] <= UINT32_MAX):
            raise ValueError("a sparse table needs a class, and fewer than 2**32 features and cells")
        if len(classes) != weight.shape[0] or first[0] != 0 or first[n_features] != weight.shape[0]:
            raise ValueError("a sparse table's arrays do not suit each other")
        if len(classes) and not 0 <= np.min(classes) <= np.max(classes) < n_classes:
            raise ValueError("a sparse table names a class that does not exist")
        cdef const int32_t[::1] class_code = np.ascontiguousarray(classes, np.int32)
        cdef Py_ssize_t stride = round_up(n_classes, LINE)
        cdef Py_ssize_t n_dense = 0
        cdef Py_ssize_t n_listed = 0
        cdef Py_ssize_t j, i, count
        cdef double work = 0
        self.owners = []
        cdef Place* places = <Place*>zeroed(self.owners, n_features * sizeof(Place))
        for j in range(n_features):
            if not first[j] <= first[j + 1] <= <Py_ssize_t>first[j] + n_classes:
                raise ValueError("a sparse table's features do not divide its cells among them")
            count = first[j + 1] - first[j]
            if count > dense_share * n_classes:
                places[j] = Place(n_dense, DENSE_ROW)
                n_dense += 1
            else:
                places[j] = Place(n_listed, count)
                n_listed += count
            work += count * min(count, 0.25 * n_classes)
        cdef Cell* cells = <Cell*>zeroed(self.owners, n_listed * sizeof(Cell))
        cdef double* dense_rows = <double*>zeroed(self.owners, n_dense * stride * sizeof(double))
        for j in range(n_features):
            for i in range(first[j], first[j + 1]):
                if places[j].count == DENSE_ROW:
                    dense_rows[places[j].start * stride + class_code[i]] += weight[i]
                else:
                    cells[places[j].start + i - first[j]] = Cell(weight[i], class_code[i])
        self.view = TableView(places, cells, dense_rows, n_classes, n_features, stride)
        self.feature_cost = 5 + work / max(weight.shape[0], 1)


def look_up(
    const int32_t[:] classes not None, const double[:] values not None, const Py_ssize_t[:] starts not None,
    const Py_ssize_t[:] stops not None, const Py_ssize_t[:] wanted not None,
):
    """For each i, the value of the cell in starts[i]:stops[i] whose class is wanted[i], or 0. Those classes rise."""
    if classes.shape[0] != values.shape[0] or not starts.shape[0] == stops.shape[0] == wanted.shape[0]:
        raise ValueError("a sparse table's arrays do not suit each other")
    result = np.zeros(wanted.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t i, position, count, half
    for i in range(wanted.shape[0]):
        if not 0 <= starts[i] <= stops[i] <= classes.shape[0]:
            raise ValueError("a sparse table's features do not divide its cells among them")
        position = starts[i]
        count = stops[i] - position
        while count > 1:
            half = count // 2
            position += half * (classes[position + half] <= wanted[i])
            count -= half
        if count and classes[position] == wanted[i]:
            out[i] = values[position]
    return result


cdef object as_unsigned(starts):
    """As uint32, without a copy if they are int32."""
    if not 0 <= starts.min(initial=0) <= starts.max(initial=0) <= UINT32_MAX:
        raise ValueError("a sparse table's features do not divide its cells among them")
    return starts.view(np.uint32) if starts.dtype == np.int32 else starts.astype(np.uint32)
