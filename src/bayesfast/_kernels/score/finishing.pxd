"""The entry to the finishing step."""

from bayesfast._kernels.score.output_plan cimport PlanView
from bayesfast._kernels.simd.tiles cimport LINE, TILE
from bayesfast._kernels.simd.vector cimport vec


cdef struct Destination:  # where a tile's output goes
    char* data
    bint single_precision
    Py_ssize_t rows_left  # in the output, counting this tile's


cdef Py_ssize_t finish_tile(
    const PlanView* plan, vec* scores, const double* bias, bint must_be_finite, Py_ssize_t row, Py_ssize_t count,
    const Destination* destination, double* scratch,
) noexcept nogil


cdef inline Py_ssize_t finishing_size(const PlanView* plan) noexcept nogil:
    """The doubles of scratch that `finish_tile` needs."""
    return TILE * (plan.n_actions + max(plan.n_actions, plan.n_classes) + 2 * LINE)
