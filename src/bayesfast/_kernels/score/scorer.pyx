"""The base of all scorers: the loops over tiles and over rows, which hand each to the finishing step."""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from libc.string cimport memset

from bayesfast._kernels.input.batches cimport BAD_ROW, CSR, MALFORMED, OK, Batch, Rows, Status, raise_for, view_csr, view_matrix
from bayesfast._kernels.score.finishing cimport finish, finishing_size
from bayesfast._kernels.score.output_plan cimport LEAST_RISK, LIKELIEST, LOG_ODDS, Destination, OutputPlan, PlanView
from bayesfast._kernels.score.score_shape cimport row_shape, tile_shape
from bayesfast._kernels.simd.microkernels cimport ROW_VECTORS
from bayesfast._kernels.simd.owned_memory cimport zeroed
from bayesfast._kernels.simd.tiles cimport CHUNK, LINE, TILE, Prefetcher, allocate, line_aligned, round_up, rows_to_tile
from bayesfast._kernels.simd.vector cimport LANES, prefetch, vec

import numpy as np

cnp.import_array()


cdef enum:
    PACKED_COLUMNS = 1024  # columns transposed together, for up to 16 classes
    SMALL_OUTPUT = 128  # the output is prefetched if a row of it has at most this many bytes
    HOLD_GIL_BELOW = 20000  # nanoseconds. A shorter call keeps the GIL, since taking it back would cost more
    FAST_PATH_BELOW = 400000  # nanoseconds. A shorter call gains nothing from threads


cdef class Scorer:
    """Immutable packed tables that turn rows into one score per class. Safe to share between threads.

    A subclass overrides `fill` and, if that needs memory, `scratch_size`. Its `__init__` sets `n_features`, `n_classes`,
    `n_outputs`, `cell_cost`, `layouts` and `bias`, and also `sparse_bias` if it reads CSR rows. One that works a row at a time
    sets `by_row`, and overrides `fill_row` instead of `fill`.
    """

    def __cinit__(self, *args, **kwargs):
        self.owners = []

    cdef double* new_table(self, Py_ssize_t size) except NULL:
        """Aligned zeros that live as long as the scorer, readable a row block past their end."""
        return <double*>zeroed(self.owners, (size + ROW_VECTORS * LINE) * sizeof(double))

    cdef double* pack_vector(self, values, Py_ssize_t size) except NULL:
        """A copy of `size` values, in a new table."""
        cdef const double[:] source = as_float64(values, (size,))
        cdef double* packed = self.new_table(size)
        cdef Py_ssize_t i
        for i in range(size):
            packed[i] = source[i]
        return packed

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        """The doubles of scratch that `fill` or `fill_row` needs for this input."""
        return 0

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        """Write scores[class, r], without the bias, for the `count` rows from `row` on.

        `scores` is (n_outputs, TILE), and `count` is at most TILE. `scratch` persists from one tile to the next.
        To refuse a row, give it a NaN score.
        """
        return MALFORMED

    cdef Status fill_row(self, const Rows* rows, Py_ssize_t row, double* scores, double* scratch) noexcept nogil:
        """Write one row's scores[class], without the bias.

        `scores` starts a cache line, has room for `n_outputs` rounded up to whole lines, and is not cleared. Rows come in
        order from `rows.start`, and `scratch` persists from one to the next. To refuse a row, give it a NaN score.
        """
        return MALFORMED

    cdef Py_ssize_t rows_at_once(self, const Rows* rows, const PlanView* plan) noexcept nogil:
        """The most rows to give `fill_rows`, or 0 to fill tiles.

        Under MANY_CLASSES a row's probabilities round differently in a tile, so there the number of rows must have no say.
        """
        return self.by_row

    cdef Py_ssize_t row_scratch_size(self, const Rows* rows) noexcept nogil:
        """The doubles of scratch that `fill_rows` needs for this input."""
        return self.scratch_size(rows)

    cdef Status fill_rows(
        self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, Py_ssize_t stride, double* scratch
    ) noexcept nogil:
        """`fill_row` for scores[r, class]. A scorer overrides it, and `rows_at_once`, to read its tables once for several rows."""
        return self.fill_row(rows, row, scores, scratch)

    cdef Status run_tiles(
        self, const Rows* rows, const PlanView* plan, Destination destination, double* scores, Py_ssize_t* bad_row
    ) noexcept nogil:
        """Fill and finish each tile in turn."""
        cdef Py_ssize_t n_classes = plan.n_classes
        cdef double* finishing = scores + TILE * (self.n_outputs + LINE)
        cdef double* scratch = finishing + finishing_size(plan, tile_shape(n_classes, TILE))
        cdef const double* bias = self.sparse_bias if rows.layout == CSR else self.bias
        cdef Py_ssize_t row_size = output_row_size(plan, destination.single_precision)
        cdef Py_ssize_t row, count, bad_row_in_tile, at
        cdef Status status
        for row from rows.start <= row < rows.stop by TILE:
            count = min(<Py_ssize_t>TILE, rows.stop - row)
            for at in range(0, TILE * row_size if row_size <= SMALL_OUTPUT and count == TILE else 0, 64):
                prefetch(destination.data + 2 * TILE * row_size + at)
            status = self.fill(rows, row, count, scores, scratch)
            if status != OK:
                bad_row[0] = row
                return status
            destination.rows_left = rows.stop - row
            if count == TILE:  # as a constant, it unrolls every loop
                bad_row_in_tile = finish(
                    plan, <vec*>scores, tile_shape(n_classes, TILE), bias, self.must_be_finite, row, &destination, finishing
                )
            else:
                bad_row_in_tile = finish(
                    plan, <vec*>scores, tile_shape(n_classes, count), bias, self.must_be_finite, row, &destination, finishing
                )
            if bad_row_in_tile >= 0:
                bad_row[0] = row + bad_row_in_tile
                return BAD_ROW
            destination.data += count * row_size
        return OK

    cdef Status run_rows(
        self, const Rows* rows, const PlanView* plan, Py_ssize_t at_once, Destination destination, double* scores,
        Py_ssize_t* bad_row,
    ) noexcept nogil:
        """Fill a few rows at a time, and finish each in turn."""
        cdef Py_ssize_t stride = row_stride(self.n_outputs)
        cdef double* finishing = scores + at_once * stride
        cdef double* scratch = finishing + finishing_size(plan, row_shape(plan.n_classes))
        cdef const double* bias = self.sparse_bias if rows.layout == CSR else self.bias
        cdef Py_ssize_t row_size = output_row_size(plan, destination.single_precision)
        cdef Py_ssize_t row, count, r
        cdef vec* one_row
        cdef Status status
        for row from rows.start <= row < rows.stop by at_once:
            count = min(at_once, rows.stop - row)
            status = self.fill_rows(rows, row, count, scores, stride, scratch)
            if status != OK:
                bad_row[0] = row
                return status
            for r in range(count):
                one_row = <vec*>(scores + r * stride)
                if finish(plan, one_row, row_shape(plan.n_classes), bias, self.must_be_finite, row + r, &destination, finishing) == 0:
                    bad_row[0] = row + r
                    return BAD_ROW
                destination.data += row_size
        return OK

    cdef bint accepts(self, const Rows* rows, OutputPlan plan) noexcept:
        """Whether the input's layout and shape, and the plan, suit this scorer."""
        return (self.layouts >> rows.layout & 1 and rows.width == self.n_features
                and plan.view.n_classes == self.n_classes and not 0 <= plan.rows_with_costs < rows.stop)

    cpdef double cost(self, double count, double cells) noexcept:
        """Rough nanoseconds to score this many rows, which hold this many values in all."""
        return cells * self.cell_cost + count * self.n_classes * 2

    cdef Status score_view(self, const Rows* rows, OutputPlan plan, cnp.ndarray out, bint hold_gil, Py_ssize_t* bad_row) except *:
        """Allocate scratch, and score checked rows into a checked output."""
        cdef Destination destination = Destination(cnp.PyArray_BYTES(out), cnp.PyArray_TYPE(out) == cnp.NPY_FLOAT, 0)
        cdef Py_ssize_t at_once = min(self.rows_at_once(rows, &plan.view), max(1, rows.stop - rows.start))
        cdef void* memory = allocate(memory_size(self, rows, &plan.view, at_once))
        cdef Status status
        if hold_gil:
            status = run(self, rows, &plan.view, at_once, destination, line_aligned(memory), bad_row)
        else:
            with nogil:
                status = run(self, rows, &plan.view, at_once, destination, line_aligned(memory), bad_row)
        PyMem_RawFree(memory)
        return status

    def score(self, Batch batch not None, OutputPlan plan not None, cnp.ndarray out not None, double cells):
        """Write the plan's output for a batch that holds about `cells` values. `out` comes from `plan.new_output`."""
        cdef Py_ssize_t bad_row = 0
        cdef Py_ssize_t count = batch.view.stop - batch.view.start
        if not self.accepts(&batch.view, plan):
            raise TypeError("the scorer, the plan and the batch do not suit each other")
        plan.check_output(out, count)
        cdef Status status = self.score_view(&batch.view, plan, out, self.cost(count, cells) < HOLD_GIL_BELOW, &bad_row)
        raise_for(status, bad_row)

    cdef object score_if_small(self, const Rows* rows, double cells, OutputPlan plan, bint keep_single_precision):
        """The output for rows that are valid and too few for threads to help, and otherwise None."""
        cdef Py_ssize_t bad_row
        cdef double cost = self.cost(rows.stop, cells)
        if rows.stop == 0 or cost > FAST_PATH_BELOW or plan.view.n_row_costs or not self.accepts(rows, plan):
            return None
        cdef cnp.ndarray out = plan.new_output(rows.stop, keep_single_precision and rows.single_precision)
        return out if self.score_view(rows, plan, out, cost < HOLD_GIL_BELOW, &bad_row) == OK else None

    def score_plain(self, X, OutputPlan plan not None, bint keep_single_precision):
        """The fast path: the output for a small, valid array or CSR matrix, and None for anything else."""
        return self.score_array_or_csr(X, plan, keep_single_precision)

    cdef object score_array_or_csr(self, X, OutputPlan plan, bint keep_single_precision):
        """The body of `score_plain`, which a subclass can call without going through Python."""
        cdef Rows rows
        if cnp.PyArray_CheckExact(X):
            if view_matrix(X, &rows):
                return self.score_if_small(&rows, <double>rows.stop * rows.width, plan, keep_single_precision)
        elif self.layouts >> CSR & 1 and has_format(X, "csr") and len(shape := X.shape) == 2:
            data, indices, indptr = X.data, X.indices, X.indptr
            if view_csr(data, indices, indptr, shape[0], shape[1], &rows):
                return self.score_if_small(&rows, rows.stored, plan, keep_single_precision)
        return None


cdef inline Py_ssize_t memory_size(Scorer scorer, const Rows* rows, const PlanView* plan, Py_ssize_t at_once) noexcept nogil:
    """The doubles that hold the scores, then the finishing step's scratch, and then the scorer's."""
    if at_once:
        return (at_once * row_stride(scorer.n_outputs) + finishing_size(plan, row_shape(plan.n_classes))
                + scorer.row_scratch_size(rows))
    return TILE * (scorer.n_outputs + LINE) + finishing_size(plan, tile_shape(plan.n_classes, TILE)) + scorer.scratch_size(rows)


cdef inline Status run(
    Scorer scorer, const Rows* rows, const PlanView* plan, Py_ssize_t at_once, Destination destination, double* memory,
    Py_ssize_t* bad_row,
) noexcept nogil:
    if at_once:
        return scorer.run_rows(rows, plan, at_once, destination, memory, bad_row)
    return scorer.run_tiles(rows, plan, destination, memory, bad_row)


cdef inline Py_ssize_t output_row_size(const PlanView* plan, bint single_precision) noexcept nogil:
    """The bytes of output for one row."""
    if plan.output in (LIKELIEST, LEAST_RISK):
        return plan.label_size
    cdef Py_ssize_t width = 1 if plan.output == LOG_ODDS else plan.n_actions or 2 * plan.n_top or plan.n_classes
    return width * (sizeof(float) if single_precision else sizeof(double))


cdef inline Py_ssize_t row_stride(Py_ssize_t outputs) noexcept nogil:
    """The doubles from one row's scores to the next: whole folds, and a line that spreads rows over the cache's sets."""
    return round_up(outputs, TILE) + LINE


cdef object as_float64(values, tuple shape):
    """The values as float64 of this shape. Broadcasting is slow, so it is skipped where the shape is already right."""
    array = np.asarray(values, dtype=np.float64)
    return array if array.shape == shape else np.broadcast_to(array, shape)


cdef Py_ssize_t table_stride(Py_ssize_t outputs) noexcept:
    """The padded length of a table's rows. No vector then straddles cache lines, and a column spreads over the cache's sets."""
    cdef Py_ssize_t stride = 1
    while stride < min(outputs, <Py_ssize_t>LANES):
        stride *= 2
    stride = round_up(outputs, stride)
    return stride + LINE if stride % 32 == 0 else stride


cdef void pack_transposed(
    const double[:, :] by_class, bint relative, double* table, Py_ssize_t stride, const double[:, :] subtrahend=None
) noexcept:
    """Write an array of (classes, features) into a table of (features, stride)::

        values = by_class if subtrahend is None else by_class - subtrahend
        values = values[1:] - values[0] if relative else values
        table[:, :len(values)] = values.T
    """
    cdef Py_ssize_t start, j, k
    cdef Py_ssize_t step = max(<Py_ssize_t>CHUNK, PACKED_COLUMNS // round_up(stride, 16) * 16)
    cdef bint subtracts = subtrahend is not None
    cdef double first[PACKED_COLUMNS]
    cdef double value
    for start from 0 <= start < by_class.shape[1] by step:
        for k in range(by_class.shape[0]):
            for j in range(start, min(start + step, by_class.shape[1])):
                value = by_class[k, j] - subtrahend[k, j] if subtracts else by_class[k, j]
                if relative and k == 0:
                    first[j - start] = value
                else:
                    table[j * stride + k - relative] = value - first[j - start] if relative else value


cdef void gather_rows(double* by_row, Py_ssize_t stride, Py_ssize_t count, Py_ssize_t outputs, double* scores) noexcept nogil:
    """scores[k, r] = by_row[r, k]: turn the results of row blocks into a score tile."""
    if count % LANES:
        memset(by_row + count * stride, 0, (LANES - count % LANES) * stride * sizeof(double))
    rows_to_tile(by_row, stride, count, outputs, scores, Prefetcher(<const char*>by_row, 0))
