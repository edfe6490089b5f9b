"""Linear scores whose weights are a sparse table plus a few products of a class's number and a feature's."""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, NAN, isnan, log
from libc.string cimport memcpy, memset

from bayesfast._kernels.input.batches cimport COLUMNS, CSR, MATRIX, Rows, Status
from bayesfast._kernels.input.csr_reader cimport READER_ENTRIES, CsrReader, RowEntries, reader_size
from bayesfast._kernels.input.nonzero_cells cimport cells_of, next_cells, open_cells
from bayesfast._kernels.score.scorer cimport Scorer
from bayesfast._kernels.score.sparse_table cimport (
    DENSE_ROW, Cell, PackedTable, Place, TableView, add_listed, add_weights, prefetch_place,
)
from bayesfast._kernels.simd.tiles cimport LINE, round_up
from bayesfast._kernels.simd.vector cimport (
    LANES, prefetch, v_add, v_fma, v_if_equal, v_load, v_log, v_nan_unless_finite, v_set, v_store, vec,
)

import numpy as np


cdef enum:
    MAX_PRODUCTS = 3
    GROUP = 4  # dense rows that are added in one pass over the scores
    SHORT_ROW = 256  # weights. The processor prefetches a longer row by itself
    LISTS_AHEAD = 12  # between prefetching a list and adding it

cdef struct Product:
    const double* by_class
    const double* by_feature  # NULL for ones

cdef struct ScaledRow:
    const double* weights
    double amount


cdef class SparseLinearScorer(Scorer):
    """scores = bias + weights @ x, where x is first binarised at `threshold`, and::

        weights = table + sum(np.outer(by_class, by_feature) for by_class, by_feature in products)

    There are one to three `products`, and a `by_feature` of None stands for ones. The other options are pairs:

    - `log_sums` is (by_class, by_feature). It subtracts log(by_class[k] + by_feature[j]) from weights[k, j].
    - `allowed` is (a table of ones, a flag for each feature). A flagged feature that is not 0 rules out each class that
      has no cell for it.
    - `required` is (a table of ones, each class's number of cells). A class is ruled out unless x is 1 in all its cells.
    """

    cdef TableView table, allowed, required
    cdef Product products[MAX_PRODUCTS]
    cdef Py_ssize_t n_products
    cdef double threshold  # NaN unless values are binarised
    cdef const double* is_restricted  # (features,), the flags of `allowed`; NULL without it
    cdef const double* n_required  # (classes,); NULL without `required`
    # Classes with the same number in `log_sums` share a level, whose logarithms are taken once.
    cdef Py_ssize_t n_levels
    cdef const double* levels
    cdef const double* level_of_class
    cdef const double* added_to_levels  # (features,)

    def __init__(self, PackedTable table not None, products, bias, *, threshold=None, log_sums=None, allowed=None, required=None):
        self.n_classes = self.n_outputs = table.view.n_classes
        self.n_features = table.view.n_features
        self.table = self.view_of(table)
        products = list(products)
        if not (self.n_features and 1 <= len(products) <= MAX_PRODUCTS):
            raise ValueError("expected a feature, and one to three products")
        self.n_products = len(products)
        for number, (by_class, by_feature) in enumerate(products):
            self.products[number].by_class = self.pack_vector(by_class, self.n_classes)
            self.products[number].by_feature = NULL if by_feature is None else self.pack_vector(by_feature, self.n_features)
        if log_sums is not None:
            levels, level_of_class = np.unique(log_sums[0], return_inverse=True)
            self.level_of_class = self.pack_vector(level_of_class, self.n_classes)
            self.levels = self.pack_vector(levels, len(levels))
            self.added_to_levels = self.pack_vector(log_sums[1], self.n_features)
            self.n_levels = len(levels)
        if allowed is not None:
            self.allowed = self.view_of(allowed[0])
            self.is_restricted = self.pack_vector(allowed[1], self.n_features)
        if required is not None:
            self.required = self.view_of(required[0])
            self.n_required = self.pack_vector(required[1], self.n_classes)
        self.threshold = NAN if threshold is None else threshold
        self.must_be_finite = allowed is None and required is None
        self.cell_cost = table.feature_cost * (1 if self.must_be_finite else 2) + 2 * self.n_levels
        self.bias = self.sparse_bias = self.pack_vector(bias, self.n_classes)
        self.by_row = True
        self.layouts = 1 << MATRIX | 1 << COLUMNS | 1 << CSR

    cdef TableView view_of(self, PackedTable table) except *:
        """The view of a table of this scorer's shape, which then lives as long as the scorer."""
        if table is None or table.view.n_classes != self.n_classes or table.view.n_features != self.n_features:
            raise ValueError("the tables differ in shape")
        self.owners.append(table)
        return table.view

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return self.table.stride + round_up(self.n_levels, LINE) + reader_size(rows, True)

    cdef Status fill_row(self, const Rows* rows, Py_ssize_t row, double* scores, double* scratch) noexcept nogil:
        cdef Py_ssize_t stride = self.table.stride
        cdef double* faults = scratch  # with `shared_faults`, how many features rule out each class
        cdef double shared_faults = 0
        cdef double* level_sums = faults + stride
        cdef CsrReader* reader = <CsrReader*>(level_sums + round_up(self.n_levels, LINE))
        cdef bint is_first = True
        cdef Py_ssize_t k
        if row == rows.start:
            open_cells(rows, self.threshold, not (isnan(self.threshold) and self.must_be_finite), <double*>reader)
        if self.n_required != NULL:
            memcpy(faults, self.n_required, stride * sizeof(double))
        elif self.is_restricted != NULL:
            memset(faults, 0, stride * sizeof(double))
        if self.n_levels:
            memset(level_sums, 0, round_up(self.n_levels, LINE) * sizeof(double))
        cdef RowEntries entries = cells_of(reader, rows, row)
        while next_cells(&entries, reader, rows, row):
            self.add_piece(entries, is_first, scores)
            is_first = False
            if self.n_levels:
                self.add_logarithms(entries, level_sums)
            if not self.must_be_finite:
                shared_faults += self.count_faults(entries, faults)
        if is_first:
            memset(scores, 0, stride * sizeof(double))
        for k in range(self.n_classes if self.n_levels else 0):
            scores[k] -= level_sums[<Py_ssize_t>self.level_of_class[k]]
        if not self.must_be_finite:
            for k from 0 <= k < stride by LANES:
                v_store(scores + k, v_add(
                    v_nan_unless_finite(v_load(scores + k)),
                    v_if_equal(v_load(faults + k), v_set(-shared_faults), v_set(0.0), v_set(-INFINITY)),
                ))
        return entries.status

    cdef void add_piece(self, RowEntries entries, bint overwrite, double* scores) noexcept nogil:
        """Add the table's and the products' parts. A value that is not finite reaches every score through the products."""
        cdef const TableView* table = &self.table
        cdef ScaledRow dense[READER_ENTRIES + MAX_PRODUCTS]
        cdef Place lists[READER_ENTRIES]
        cdef double list_amounts[READER_ENTRIES]
        cdef Py_ssize_t n_dense = self.n_products
        cdef Py_ssize_t n_lists = 0
        cdef Py_ssize_t i
        cdef Place place
        for i in range(entries.count):
            prefetch_place(table, entries.columns[i])
        for i in range(max(self.n_products, 1)):
            dense[i] = ScaledRow(self.products[i].by_class, weighted_sum(entries, self.products[i].by_feature))
        for i in range(entries.count):  # written to both lists and kept in one, since a branch would be mispredicted
            place = table.places[entries.columns[i]]
            dense[n_dense] = ScaledRow(
                table.dense_rows + (place.count == DENSE_ROW) * place.start * table.stride, entries.values[i]
            )
            lists[n_lists] = place
            list_amounts[n_lists] = entries.values[i]
            n_dense += place.count == DENSE_ROW
            n_lists += place.count > 0
        for i in range(min(n_lists, <Py_ssize_t>LISTS_AHEAD)):
            prefetch_list(table, lists[i])
        add_dense_rows(dense, n_dense, table.stride, overwrite, scores)
        for i in range(n_lists):
            if i + LISTS_AHEAD < n_lists:
                prefetch_list(table, lists[i + LISTS_AHEAD])
            add_listed(table, lists[i], list_amounts[i], scores)

    cdef void add_logarithms(self, RowEntries entries, double* level_sums) noexcept nogil:
        cdef Py_ssize_t i, level
        cdef double added
        cdef vec logs
        for i in range(entries.count):
            added = self.added_to_levels[entries.columns[i]]
            if self.levels[0] + added < DBL_MIN:  # the levels rise, and `v_log` takes only normal numbers
                for level in range(self.n_levels):
                    level_sums[level] += entries.values[i] * log(self.levels[level] + added)
                continue
            for level from 0 <= level < self.n_levels by LANES:
                logs = v_log(v_add(v_load(self.levels + level), v_set(added)))
                v_store(level_sums + level, v_fma(v_set(entries.values[i]), logs, v_load(level_sums + level)))

    cdef double count_faults(self, RowEntries entries, double* faults) noexcept nogil:
        """Return the faults that count against all classes, and take back from `faults` those that a class is free of."""
        cdef double shared = 0
        cdef Py_ssize_t i
        for i in range(entries.count):
            if self.is_restricted != NULL and self.is_restricted[entries.columns[i]] and entries.values[i] != 0:
                shared += 1
                add_weights(&self.allowed, entries.columns[i], -1, faults)
            if self.n_required != NULL and entries.values[i] == 1:
                add_weights(&self.required, entries.columns[i], -1, faults)
        return shared


cdef inline void prefetch_list(const TableView* table, Place place) noexcept nogil:
    """Its first, middle and last cells, which cover all of a short list."""
    cdef const Cell* cells = table.cells + place.start
    prefetch(cells)
    prefetch(cells + place.count // 2)
    prefetch(<const char*>(cells + place.count) - 1)


cdef inline double weighted_sum(RowEntries entries, const double* by_feature) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(entries.count):
        total += entries.values[i] * (1.0 if by_feature == NULL else by_feature[entries.columns[i]])
    return total


cdef inline void add_group(
    const ScaledRow* rows, int count, const ScaledRow* later, Py_ssize_t stride, bint overwrite, double* scores
) noexcept nogil:
    """Add `count` rows, and meanwhile prefetch as many `later` ones."""
    cdef const double* weights[GROUP]
    cdef const double* later_weights[GROUP]
    cdef vec amounts[GROUP]
    cdef vec total
    cdef Py_ssize_t line, k
    cdef int i, part
    for i in range(count):
        weights[i] = rows[i].weights
        later_weights[i] = later[i].weights
        amounts[i] = v_set(rows[i].amount)
    for line from 0 <= line < stride by LINE:
        for i in range(count):
            prefetch(later_weights[i] + line)
        for part in range(LINE // LANES):
            k = line + part * LANES
            total = v_set(0.0) if overwrite else v_load(scores + k)
            for i in range(count):
                total = v_fma(amounts[i], v_load(weights[i] + k), total)
            v_store(scores + k, total)


cdef void add_dense_rows(const ScaledRow* rows, Py_ssize_t count, Py_ssize_t stride, bint overwrite, double* scores) noexcept nogil:
    """scores += the sum of amount * weights over at least one row. With `overwrite`, the scores start from 0."""
    cdef Py_ssize_t i
    cdef Py_ssize_t first = (count - 1) % GROUP + 1
    cdef Py_ssize_t ahead = 2 * GROUP if stride <= SHORT_ROW else 0
    if first == 1:
        add_group(rows, 1, rows, stride, overwrite, scores)
    elif first == 2:
        add_group(rows, 2, rows, stride, overwrite, scores)
    elif first == 3:
        add_group(rows, 3, rows, stride, overwrite, scores)
    else:
        add_group(rows, GROUP, rows, stride, overwrite, scores)
    for i from first <= i < count by GROUP:
        add_group(rows + i, GROUP, rows + min(i + ahead, count - GROUP), stride, False, scores)
