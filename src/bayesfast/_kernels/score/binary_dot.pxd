"""The entry to the one-output product."""

from bayesfast._kernels.input.batches cimport Rows
from bayesfast._kernels.simd.microkernels cimport Transform
from bayesfast._kernels.simd.vector cimport vec


cdef void fill_dot(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Transform transform, const double* weights, vec* out, double* scratch
) noexcept nogil
