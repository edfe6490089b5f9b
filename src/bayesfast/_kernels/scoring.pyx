"""The scoring kernels. Each fills a tile of scores, and all share the loop and the finishing step."""

from libc.float cimport DBL_MIN
from libc.math cimport fabs, isfinite

from bayesfast._kernels.rules cimport *
from bayesfast._kernels.spans cimport view_sequence

import numpy as np

include "loading.pxi"
include "sparse.pxi"
include "blocks.pxi"
include "panels.pxi"
include "dot.pxi"
include "finishing.pxi"

cdef enum:
    FEW_ROWS = 3  # up to here, vectorising across classes beats a mostly empty tile
    PACKED_COLUMNS = 1024  # packed together, for up to 16 classes
    SMALL_OUTPUT = 128  # bytes a row, up to which the output is prefetched
    SMALL_CALL = 20000  # nanoseconds of work below which taking the GIL back would cost more than holding it
    QUICK_CALL = 400000  # nanoseconds of work below which threads do not pay


cdef class Scorer:
    """Immutable packed tables that turn rows into one score per class. Safe to share between threads."""

    cdef readonly Py_ssize_t n_features, n_classes
    cdef double cell_cost  # rough nanoseconds for each value of the input
    cdef int layouts  # a bit for each layout that the kernel reads
    cdef bint must_be_finite  # else a class may score -inf before its bias
    cdef Py_ssize_t n_outputs  # rows of the score tile that the kernel writes
    cdef const double* bias
    cdef const double* sparse_bias
    cdef list owners

    def __cinit__(self, *args, **kwargs):
        self.owners = []

    cdef double* new_table(self, Py_ssize_t size) except NULL:
        """Aligned zeros that live as long as the scorer, readable a row block past their end."""
        memory = np.zeros(size + (ROW_VECTORS + 1) * LINE)
        self.owners.append(memory)
        return line_aligned(cnp.PyArray_DATA(memory))

    cdef double* pack_vector(self, values, Py_ssize_t size) except NULL:
        cdef const double[:] source = doubles(values, (size,))
        cdef double* packed = self.new_table(size)
        cdef Py_ssize_t i
        for i in range(size):
            packed[i] = source[i]
        return packed

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return 0

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        """Write scores[class, r] for a tile of rows. Scratch persists from one tile to the next."""
        return MALFORMED

    cdef Status run(self, const Rows* rows, const Plan* plan, Target target, double* scores, Py_ssize_t* bad_row) noexcept nogil:
        cdef double* finishing = scores + TILE * (self.n_outputs + LINE)
        cdef double* scratch = finishing + finishing_size(plan)
        cdef const double* bias = self.sparse_bias if rows.layout == CSR else self.bias
        cdef Py_ssize_t row_size = plan.label_size
        cdef Py_ssize_t row, count, fault, at
        cdef Status status
        if plan.output not in (LIKELIEST, LEAST_RISK):
            row_size = sizeof(float) if target.single_precision else sizeof(double)
            row_size *= 1 if plan.output == LOG_ODDS else plan.n_actions or plan.n_classes
        for row from rows.start <= row < rows.stop by TILE:
            count = min(<Py_ssize_t>TILE, rows.stop - row)
            for at in range(0, TILE * row_size if row_size <= SMALL_OUTPUT and count == TILE else 0, 64):
                prefetch(target.data + 2 * TILE * row_size + at)
            status = self.fill(rows, row, count, scores, scratch)
            if status != OK:
                bad_row[0] = row
                return status
            target.rows_left = rows.stop - row
            if count == TILE:  # as a constant, it unrolls every loop
                fault = finish(plan, <vec*>scores, bias, self.must_be_finite, row, TILE, target, finishing)
            else:
                fault = finish(plan, <vec*>scores, bias, self.must_be_finite, row, count, target, finishing)
            if fault >= 0:
                bad_row[0] = row + fault
                return BAD_ROW
            target.data += count * row_size
        return OK

    cdef bint reads(self, const Rows* rows, Rule rule) noexcept:
        return (self.layouts >> rows.layout & 1 and rows.width == self.n_features
                and rule.plan.n_classes == self.n_classes and not 0 <= rule.rows_with_costs < rows.stop)

    cpdef double cost(self, double count, double cells) noexcept:
        """Rough nanoseconds to score this many rows, which hold this many values in all."""
        return cells * self.cell_cost + count * self.n_classes * 2

    cdef Status score_view(self, const Rows* rows, Rule rule, cnp.ndarray out, bint small, Py_ssize_t* bad_row) except *:
        cdef Target target = Target(cnp.PyArray_BYTES(out), cnp.PyArray_TYPE(out) == cnp.NPY_FLOAT, 0)
        cdef void* memory = allocate(TILE * (self.n_outputs + LINE) + finishing_size(&rule.plan) + self.scratch_size(rows))
        cdef Status status
        if small:
            status = self.run(rows, &rule.plan, target, line_aligned(memory), bad_row)
        else:
            with nogil:
                status = self.run(rows, &rule.plan, target, line_aligned(memory), bad_row)
        PyMem_RawFree(memory)
        return status

    def score(self, Batch batch not None, Rule rule not None, cnp.ndarray out not None, double cells):
        """Write the rule's output for a batch that holds about `cells` values."""
        cdef Py_ssize_t bad_row = 0, count = batch.view.stop - batch.view.start
        if not self.reads(&batch.view, rule):
            raise TypeError("the scorer, the rule and the batch do not suit each other")
        rule.check_output(out, count)
        cdef Status status = self.score_view(&batch.view, rule, out, self.cost(count, cells) < SMALL_CALL, &bad_row)
        raise_for(status, bad_row)

    cdef object quick(self, const Rows* rows, double cells, Rule rule, bint keep_single_precision):
        cdef Py_ssize_t bad_row
        cdef double cost = self.cost(rows.stop, cells)
        if rows.stop == 0 or cost > QUICK_CALL or rule.plan.n_row_costs or not self.reads(rows, rule):
            return None
        cdef cnp.ndarray out = rule.new_output(rows.stop, keep_single_precision and rows.single_precision)
        return out if self.score_view(rows, rule, out, cost < SMALL_CALL, &bad_row) == OK else None

    def score_plain(self, X, Rule rule not None, bint keep_single_precision):
        """The fast path: the output for a small, valid array or CSR matrix, and None for anything else."""
        cdef Rows rows
        if cnp.PyArray_CheckExact(X):
            if view_matrix(X, &rows):
                return self.quick(&rows, <double>rows.stop * rows.width, rule, keep_single_precision)
        elif self.layouts >> CSR & 1 and has_format(X, "csr") and len(shape := X.shape) == 2:
            data, indices, indptr = X.data, X.indices, X.indptr
            if view_csr(data, indices, indptr, shape[0], shape[1], &rows):
                return self.quick(&rows, rows.stored, rule, keep_single_precision)
        return None


cdef inline bint has_format(X, str wanted) except -1:
    layout = getattr(X, "format", None)  # of a pandas frame, this is its column of that name
    return type(layout) is str and layout == wanted


cdef object doubles(values, tuple shape):
    """As float64 of this shape. Broadcasting takes as long as packing a small model, so it is done only where needed."""
    array = np.asarray(values, dtype=np.float64)
    return array if array.shape == shape else np.broadcast_to(array, shape)


cdef Py_ssize_t table_stride(Py_ssize_t outputs) noexcept:
    """Pad a table's rows so that vectors do not straddle cache lines, nor a column fall in one cache set."""
    cdef Py_ssize_t stride = 1
    while stride < min(outputs, <Py_ssize_t>LANES):
        stride *= 2
    stride = round_up(outputs, stride)
    return stride + LINE if stride % 32 == 0 else stride


cdef void pack_transposed(
    const double[:, :] by_class, bint relative, double* table, Py_ssize_t stride, const double[:, :] less=None
) noexcept:
    """table[j, k] = by_class[k, j] - less[k, j]. If relative, that of class k + 1 minus that of class 0."""
    cdef Py_ssize_t start, j, k, step = max(<Py_ssize_t>CHUNK, PACKED_COLUMNS // round_up(stride, 16) * 16)
    cdef bint lessened = less is not None
    cdef double first[PACKED_COLUMNS]
    cdef double value
    for start from 0 <= start < by_class.shape[1] by step:
        for k in range(by_class.shape[0]):
            for j in range(start, min(start + step, by_class.shape[1])):
                value = by_class[k, j] - less[k, j] if lessened else by_class[k, j]
                if relative and k == 0:
                    first[j - start] = value
                else:
                    table[j * stride + k - relative] = value - first[j - start] if relative else value


cdef void gather_rows(double* by_row, Py_ssize_t stride, Py_ssize_t count, Py_ssize_t outputs, double* scores) noexcept nogil:
    """Turn the results of row blocks into a score tile."""
    if count % LANES:
        memset(by_row + count * stride, 0, (LANES - count % LANES) * stride * sizeof(double))
    rows_to_tile(by_row, stride, count, outputs, scores, Ahead(<const char*>by_row, 0))


include "terms.pxi"
include "quadratic.pxi"
include "categories.pxi"
include "lookup.pxi"
include "mixed.pxi"
include "scanning.pxi"
include "markov.pxi"
