"""What a scorer inherits, and the helpers for packing its tables."""

cimport numpy as cnp

from bayesfast._kernels.input.batches cimport Rows, Status
from bayesfast._kernels.score.output_plan cimport Destination, OutputPlan, PlanView
from bayesfast._kernels.score.score_shape cimport MANY_CLASSES
from bayesfast._kernels.simd.tiles cimport TILE


cdef enum:
    FEW_ROWS = 3  # up to this many rows, vectorising across classes beats a mostly empty tile
    LARGEST_TILE = 1 << 14  # outputs. With its scratch, such a tile takes 12 MB
    GROUP_SCORES = 1 << 21  # the most scores to hold for a group of rows


cdef class Scorer:
    cdef readonly Py_ssize_t n_features, n_classes
    cdef double cell_cost  # rough nanoseconds for each value of the input
    cdef int layouts  # a bit for each layout that the kernel reads
    cdef bint must_be_finite  # if false, a class may score -inf before its bias is added
    cdef bint by_row  # whether the kernel writes one row's scores at a time, in `fill_row`
    cdef Py_ssize_t n_outputs  # values that the kernel writes for each row: the scores, and then any others
    cdef const double* bias  # (classes,) from `new_table` or `pack_vector`, added to the kernel's scores
    cdef const double* sparse_bias  # (classes,), used in place of `bias` for CSR rows
    cdef list owners  # the arrays that the pointers point into

    cdef double* new_table(self, Py_ssize_t size) except NULL
    cdef double* pack_vector(self, values, Py_ssize_t size) except NULL
    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil
    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil
    cdef Status fill_row(self, const Rows* rows, Py_ssize_t row, double* scores, double* scratch) noexcept nogil
    cdef Py_ssize_t rows_at_once(self, const Rows* rows, const PlanView* plan) noexcept nogil
    cdef Py_ssize_t row_scratch_size(self, const Rows* rows) noexcept nogil
    cdef Status fill_rows(
        self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, Py_ssize_t stride, double* scratch
    ) noexcept nogil
    cdef Status run_tiles(
        self, const Rows* rows, const PlanView* plan, Destination destination, double* scores, Py_ssize_t* bad_row
    ) noexcept nogil
    cdef Status run_rows(
        self, const Rows* rows, const PlanView* plan, Py_ssize_t at_once, Destination destination, double* scores,
        Py_ssize_t* bad_row,
    ) noexcept nogil
    cdef bint accepts(self, const Rows* rows, OutputPlan plan) noexcept
    cpdef double cost(self, double count, double cells) noexcept
    cdef Status score_view(self, const Rows* rows, OutputPlan plan, cnp.ndarray out, bint hold_gil, Py_ssize_t* bad_row) except *
    cdef object score_if_small(self, const Rows* rows, double cells, OutputPlan plan, bint keep_single_precision)
    cdef object score_array_or_csr(self, X, OutputPlan plan, bint keep_single_precision)


cdef object as_float64(values, tuple shape)
cdef Py_ssize_t table_stride(Py_ssize_t outputs) noexcept
cdef void pack_transposed(
    const double[:, :] by_class, bint relative, double* table, Py_ssize_t stride, const double[:, :] subtrahend=*
) noexcept
cdef void gather_rows(double* by_row, Py_ssize_t stride, Py_ssize_t count, Py_ssize_t outputs, double* scores) noexcept nogil


cdef inline bint suits_rows(const PlanView* plan) noexcept nogil:
    """Whether a scorer that can fill either may fill rows. A tile is better for a large loss, which it reads once."""
    return plan.n_classes >= MANY_CLASSES and plan.n_actions < MANY_CLASSES


cdef inline Py_ssize_t group_size(const Rows* rows, const PlanView* plan, Py_ssize_t n_outputs) noexcept nogil:
    """`rows_at_once` for a scorer that is fastest on tiles. It fills rows if a tile would be nearly empty, or too large."""
    if not suits_rows(plan) or (rows.stop - rows.start > 2 * FEW_ROWS and n_outputs <= LARGEST_TILE):
        return 0
    return max(1, min(<Py_ssize_t>TILE, GROUP_SCORES // n_outputs))


cdef inline bint has_format(X, str wanted) except -1:
    """Whether X is a SciPy sparse matrix of this format."""
    layout = getattr(X, "format", None)  # a pandas frame would return its column of that name
    return type(layout) is str and layout == wanted
