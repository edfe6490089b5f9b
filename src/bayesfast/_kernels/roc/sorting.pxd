"""The types of score that can be ranked."""

cimport numpy as cnp
from libc.stdint cimport int64_t

from bayesfast._kernels.input.batches cimport FLOAT32, FLOAT64, INT64, DType, dtype_of


ctypedef fused score_t:
    double
    float
    int64_t


cdef inline DType score_dtype(cnp.ndarray scores) except *:
    cdef DType dtype = dtype_of(scores)
    if scores.ndim != 1 or dtype not in (FLOAT64, FLOAT32, INT64):
        raise TypeError("expected a 1-D array of float64, float32 or int64")
    return dtype


cdef inline cnp.ndarray new_vector(cnp.npy_intp count, int type_number):
    return cnp.PyArray_EMPTY(1, &count, type_number, False)
