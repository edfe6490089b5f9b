"""The two classes that each row compares, and where a scorer writes the row's contributions."""

cimport numpy as cnp

from bayesfast._kernels.input.batches cimport Rows


cdef struct Pairs:  # each has a class for every row
    Py_ssize_t* target
    Py_ssize_t* versus

cdef struct ByColumn:  # contributions, as [column of X, row]
    double* values
    Py_ssize_t n_rows
    const Py_ssize_t* places  # for each column of the scorer's input, its column of X


cdef Py_ssize_t* checked_positions(cnp.ndarray array, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t low, Py_ssize_t end) except NULL
cdef Pairs checked_pairs(pair, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_classes) except *
cdef ByColumn checked_by_column(cnp.ndarray out, cnp.ndarray places, const Rows* rows) except *


cdef inline double difference(double first, double second) noexcept nogil:
    """first - second, but 0 where both are -inf: what rules out both classes favours neither."""
    return 0.0 if first == second else first - second


cdef inline double* column_at(const ByColumn* out, Py_ssize_t column, Py_ssize_t row) noexcept nogil:
    """Where the contributions of a column of the scorer's input go, from this row on."""
    return out.values + out.places[column] * out.n_rows + row
