"""Scores for categories: each column adds one row of a table."""

from libc.stdint cimport uint32_t

from bayesfast._kernels.input.batches cimport COLUMNS, MATRIX, OK, Rows, Status
from bayesfast._kernels.input.category_codes cimport checked_starts, load_categories
from bayesfast._kernels.score.output_plan cimport PlanView
from bayesfast._kernels.score.scorer cimport Scorer, gather_rows, group_size, pack_transposed, table_stride
from bayesfast._kernels.simd.microkernels cimport LOOKUP, RowFeatures, WeightTable, add_row
from bayesfast._kernels.simd.tiles cimport CHUNK, LINE, TILE, TILE_SIZE, round_up

import numpy as np


cdef class CategoryScorer(Scorer):
    """One table entry for each column's category::

        scores = bias + entries[:, starts[:-1] + x].sum(axis=1)

    `entries` is (classes, table rows), `starts` is int32 of (features + 1,) and `bias` is (classes,).
    Each column's entries end with the two spare ones that `category_codes` describes.
    """

    def __init__(self, entries, starts, bias):
        self.n_classes, n_table_rows = np.shape(entries)
        self.n_features = len(starts) - 1
        self.n_outputs = self.n_classes
        if self.n_classes < 1 or self.n_features < 1:
            raise ValueError("expected at least one class and one column")
        starts = np.array(starts)
        self.owners.append(starts)
        self.starts = checked_starts(starts, self.n_features, n_table_rows)
        self.cell_cost = 1 + 0.1 * self.n_classes
        cdef Py_ssize_t stride = table_stride(self.n_classes)
        cdef double* packed = self.new_table(n_table_rows * stride)
        pack_transposed(np.asarray(entries, dtype=np.float64), False, packed, stride)
        self.table = WeightTable(packed, packed, stride)
        self.bias = self.pack_vector(bias, self.n_classes)
        self.layouts = 1 << MATRIX | 1 << COLUMNS

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return 3 * TILE_SIZE + TILE * round_up(self.n_classes, LINE)

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        cdef Py_ssize_t stride = round_up(self.n_classes, LINE)
        cdef double* by_row = scratch + 3 * TILE_SIZE
        self.fill_rows(rows, row, count, by_row, stride, scratch)
        gather_rows(by_row, stride, count, self.n_classes, scores)
        return OK

    cdef Py_ssize_t rows_at_once(self, const Rows* rows, const PlanView* plan) noexcept nogil:
        return group_size(rows, plan, self.n_outputs)

    cdef Py_ssize_t row_scratch_size(self, const Rows* rows) noexcept nogil:
        return 3 * TILE_SIZE

    cdef Status fill_rows(
        self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, Py_ssize_t stride, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t column, width, r
        cdef uint32_t* table_rows = <uint32_t*>(scratch + 2 * TILE_SIZE)
        for column from 0 <= column < self.n_features by CHUNK:
            width = min(<Py_ssize_t>CHUNK, self.n_features - column)
            load_categories(rows, row, count, column, width, self.starts, table_rows, scratch)
            for r in range(count):
                add_row(
                    LOOKUP, True, 0, RowFeatures(width, NULL, table_rows + r, TILE, NULL), self.table, self.n_classes,
                    column == 0, scores + r * stride,
                )
        return OK
