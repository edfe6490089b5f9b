"""Scores that were computed elsewhere, and need only the finishing step."""

from bayesfast._kernels.input.batches cimport COLUMNS, MATRIX, OK, Rows, Status, Strided
from bayesfast._kernels.input.dense_tiles cimport column_from, load_whole_tile, widen
from bayesfast._kernels.score.output_plan cimport PlanView
from bayesfast._kernels.score.scorer cimport Scorer, suits_rows
from bayesfast._kernels.simd.tiles cimport TILE_SIZE


cdef class PrecomputedScorer(Scorer):
    """scores = x, for rows of (classes,) such as another library's log-probabilities."""

    def __init__(self, Py_ssize_t n_classes):
        if n_classes < 1:
            raise ValueError("expected at least one class")
        self.n_classes = self.n_features = self.n_outputs = n_classes
        self.cell_cost = 0.5
        self.bias = self.new_table(n_classes)
        self.layouts = 1 << MATRIX | 1 << COLUMNS

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return TILE_SIZE

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        load_whole_tile(rows, row, count, scores, scratch)
        return OK

    cdef Py_ssize_t rows_at_once(self, const Rows* rows, const PlanView* plan) noexcept nogil:
        return suits_rows(plan)

    cdef Status fill_row(self, const Rows* rows, Py_ssize_t row, double* scores, double* scratch) noexcept nogil:
        cdef Strided cells = column_from(rows, row, 0)
        cdef Py_ssize_t k
        if rows.layout == MATRIX:
            widen(cells.data, rows.column_stride, cells.dtype, self.n_classes, scores)
            return OK
        for k in range(self.n_classes):
            cells = column_from(rows, row, k)
            widen(cells.data, cells.stride, cells.dtype, 1, scores + k)
        return OK
