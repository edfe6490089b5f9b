"""Checking a table of Markov terms, and reading one class's log-probabilities from it."""

cimport cython
from libc.math cimport INFINITY, log
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t

from bayesfast._kernels.strings.trie cimport MAX_ORDER, ROOT, Context, Trie, first_context, walk

import numpy as np


cdef Terms view_terms(Trie trie, table, Py_ssize_t n_classes, double log_uniform, bint interpolated, list owners) except *:
    """The view of a SparseTable, with every index checked. It is valid as long as the trie and `owners` are."""
    cdef const int64_t[::1] starts = np.ascontiguousarray(table.starts, np.int64)
    cdef const int32_t[::1] columns = np.ascontiguousarray(table.classes, np.int32)
    cdef const double[::1] values = np.ascontiguousarray(table.values, np.float64)
    cdef Py_ssize_t n_columns = table.n_classes
    cdef Py_ssize_t n_features = 2 * trie.view.size
    cdef Py_ssize_t i
    cdef int faults = not (
        n_columns in (n_classes, 2 * n_classes) and 0 < n_columns <= INT32_MAX and starts.shape[0] == n_features + 1
        and starts[0] == 0 and starts[n_features] == columns.shape[0] == values.shape[0]
    )
    for i in range(0 if faults else n_features):
        faults |= starts[i] > starts[i + 1]
    for i in range(columns.shape[0]):
        faults |= <uint32_t>columns[i] >= <uint32_t>n_columns
    if faults:
        raise ValueError("the terms do not suit the trie and the classes")
    owners.extend([starts.base, columns.base, values.base])
    with cython.boundscheck(False):  # a table may have no cells
        return Terms(&trie.view, &starts[0], &columns[0], &values[0], n_classes, n_columns, log_uniform, interpolated, NULL)


cdef double column_sum(const Terms* terms, const Parts* parts, Py_ssize_t column) noexcept nogil:
    """The sum of the sparse parts in one column, whose cells are found by bisection."""
    cdef double total = 0
    cdef Py_ssize_t i, low, high, middle
    for i in range(parts.n_sparse):
        low, high = terms.starts[parts.sparse[i]], terms.starts[parts.sparse[i] + 1]
        while low < high:
            middle = (low + high) // 2
            if terms.columns[middle] == column:
                total += terms.values[middle]
                break
            low, high = (middle + 1, high) if terms.columns[middle] < column else (low, middle)
    return total


cdef class StepReader:
    """Gives each symbol's log-probability in one class, at a cost that hardly depends on the number of classes."""

    cdef Terms terms
    cdef list owners

    def __cinit__(self, Trie trie not None, table, Py_ssize_t n_classes, Py_ssize_t n_symbols, bint interpolated):
        self.owners = [trie]
        self.terms = view_terms(trie, table, n_classes, -log(n_symbols), interpolated, self.owners)

    def log_steps(
        self, const int32_t[::1] codes not None, const int64_t[::1] ends not None, const Py_ssize_t[::1] classes not None,
        bint from_start,
    ):
        """Sequences lie end to end, and each has its own class. A negative code is unknown, and gets 0."""
        result = np.zeros(codes.shape[0])
        cdef double[::1] out = result
        cdef const Terms* terms = &self.terms
        cdef Py_ssize_t row, i, j
        cdef Py_ssize_t start = 0
        cdef uint32_t rows[MAX_ORDER + 2]
        cdef uint32_t sparse[MAX_PARTS]
        cdef Parts parts
        cdef Context context
        if len(classes) != len(ends):
            raise ValueError("expected a class for each sequence")
        for row in range(ends.shape[0]):
            if not (start <= ends[row] <= codes.shape[0] and 0 <= classes[row] < terms.n_classes):
                raise IndexError("a sequence or a class is out of range")
            context = first_context(terms.trie, from_start)
            for i in range(start, ends[row]):
                if codes[i] < 0:
                    context = Context(ROOT, 0)
                    continue
                parts = Parts(NULL, &sparse[0], 0, 0, 0)
                for j in range(walk(terms.trie, &context, codes[i], terms.interpolated, rows)):
                    list_parts(terms, rows[j], &parts)
                out[i] = terms.log_uniform + column_sum(terms, &parts, classes[row])
                if terms.n_columns > terms.n_classes and column_sum(terms, &parts, terms.n_classes + classes[row]) > 0:
                    out[i] = -INFINITY
            start = ends[row]
        return result
