"""A sparse table, packed for scoring. A scorer keeps the PackedTable alive, and reads its `view`::

    memset(scores, 0, view.stride * sizeof(double))
    for each feature of the row:
        add_weights(view, feature, amount, scores)

The caller makes sure that a feature is below `n_features`. Every other index was checked when the table was packed.
"""

from libc.stdint cimport int32_t, uint32_t

from bayesfast._kernels.simd.vector cimport LANES, prefetch, v_fma, v_load, v_set, v_store, vec


cdef enum:
    DENSE_ROW = -1

cdef packed struct Cell:
    double weight
    int32_t class_code

cdef struct Place:  # where one feature's weights are
    uint32_t start  # its first cell, or the number of its dense row
    int32_t count  # of its cells, or DENSE_ROW

cdef struct TableView:
    const Place* places  # (features,)
    const Cell* cells  # the lists of the rare features
    const double* dense_rows  # (common features, stride)
    Py_ssize_t n_classes, n_features
    Py_ssize_t stride  # the classes, rounded up to whole cache lines


cdef class PackedTable:
    cdef TableView view
    cdef list owners  # the arrays that the view points into
    cdef readonly double feature_cost  # rough nanoseconds to add one feature, if features occur as they did in training


cdef inline void add_listed(const TableView* table, Place place, double amount, double* scores) noexcept nogil:
    cdef const Cell* cells = table.cells + place.start
    cdef Py_ssize_t i
    for i in range(place.count):
        scores[cells[i].class_code] += amount * cells[i].weight


cdef inline void add_weights(const TableView* table, Py_ssize_t feature, double amount, double* scores) noexcept nogil:
    """scores[:] += amount * table[:, feature]. `scores` has room for `stride` doubles, and `amount` is finite."""
    cdef Place place = table.places[feature]
    cdef const double* weights
    cdef vec amounts = v_set(amount)
    cdef Py_ssize_t k
    if place.count != DENSE_ROW:
        add_listed(table, place, amount, scores)
        return
    weights = table.dense_rows + place.start * table.stride
    for k from 0 <= k < table.stride by LANES:
        v_store(scores + k, v_fma(amounts, v_load(weights + k), v_load(scores + k)))


cdef inline void prefetch_place(const TableView* table, Py_ssize_t feature) noexcept nogil:
    """The first of a feature's two cache misses. Ask for it well before `prefetch_weights`."""
    prefetch(table.places + feature)


cdef inline void prefetch_weights(const TableView* table, Py_ssize_t feature) noexcept nogil:
    cdef Place place = table.places[feature]
    if place.count == DENSE_ROW:
        prefetch(table.dense_rows + place.start * table.stride)
    else:
        prefetch(table.cells + place.start)
