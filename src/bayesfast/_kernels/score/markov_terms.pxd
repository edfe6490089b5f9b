"""The sparse terms of Markov chains, and how they sum to the rows that `walk` lists.

The table has two features for each node of the trie: n is n-gram n's log gain, and size + n is context n's log escape::

    log P(n-gram) = its log gain + its context's log escape + log P(its base)

The base is the shorter n-gram when interpolating, and otherwise ROOT, which stands for the uniform probability. The table
has a column for each class. Where probabilities can be 0, it has a second one, which counts the factors of 0.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t

from bayesfast._kernels.simd.vector cimport prefetch
from bayesfast._kernels.strings.trie cimport MAX_ORDER, ROOT, Trie, TrieView


cdef enum:
    NO_DENSE_ROW = -1
    MAX_PARTS = 2 * MAX_ORDER + 4  # for one symbol: a gain and an escape at each length
    PARTS_AHEAD = 8  # between prefetching a part's cells and adding them

cdef struct Terms:  # a table's own arrays, not a copy, since they may fill much of memory
    const TrieView* trie
    const int64_t* starts
    const int32_t* columns
    const double* values
    Py_ssize_t n_classes, n_columns
    double log_uniform
    bint interpolated
    const int32_t* dense_rows  # for each row of `walk`, where its whole sum is kept, or NO_DENSE_ROW. NULL if none is

cdef struct Parts:  # of a sum
    uint32_t* dense  # rows that are kept whole
    uint32_t* sparse  # features of the table
    Py_ssize_t n_dense, n_sparse
    Py_ssize_t n_uniform  # times the uniform log-probability, which all classes share


cdef Terms view_terms(Trie trie, table, Py_ssize_t n_classes, double log_uniform, bint interpolated, list owners) except *


cdef inline bint is_dense(const Terms* terms, uint32_t row) noexcept nogil:
    return terms.dense_rows != NULL and terms.dense_rows[row] != NO_DENSE_ROW


cdef inline void list_part(const Terms* terms, uint32_t row, Parts* parts) noexcept nogil:
    if is_dense(terms, row):
        parts.dense[parts.n_dense] = terms.dense_rows[row]
        parts.n_dense += 1
    elif row == ROOT:
        parts.n_uniform += 1
    else:
        prefetch(terms.starts + row)
        parts.sparse[parts.n_sparse] = row
        parts.n_sparse += 1


cdef inline void list_parts(const Terms* terms, uint32_t row, Parts* parts) noexcept nogil:
    """List the parts of one row of `walk`. An n-gram is followed down its bases, as far as the first that is kept whole."""
    while ROOT < row < terms.trie.size and not is_dense(terms, row):
        list_part(terms, row, parts)
        list_part(terms, terms.trie.size + terms.trie.nodes[row].parent, parts)
        row = terms.trie.nodes[row].shorter if terms.interpolated else ROOT
    list_part(terms, row, parts)


cdef inline void add_cells(const Terms* terms, uint32_t feature, double* out) noexcept nogil:
    cdef const int32_t* columns = terms.columns
    cdef const double* values = terms.values
    cdef Py_ssize_t i
    for i in range(terms.starts[feature], terms.starts[feature + 1]):
        out[columns[i]] += values[i]


cdef inline void add_sparse_parts(const Terms* terms, Parts* parts, double* out) noexcept nogil:
    """Add all but the dense parts to out[:columns], and take them off the list."""
    cdef Py_ssize_t i, ahead
    cdef double shared = parts.n_uniform * terms.log_uniform
    for i in range(parts.n_sparse):
        if i + PARTS_AHEAD < parts.n_sparse:
            ahead = terms.starts[parts.sparse[i + PARTS_AHEAD]]
            prefetch(terms.columns + ahead)
            prefetch(terms.values + ahead)
            prefetch(terms.values + ahead + 8)
        add_cells(terms, parts.sparse[i], out)
    for i in range(terms.n_classes if parts.n_uniform else 0):
        out[i] += shared
    parts.n_sparse = parts.n_uniform = 0
