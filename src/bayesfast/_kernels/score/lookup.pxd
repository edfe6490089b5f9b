"""For scorers that hand their categorical columns to a CategoryScorer."""

from libc.stdint cimport int32_t

from bayesfast._kernels.score.scorer cimport Scorer
from bayesfast._kernels.simd.microkernels cimport WeightTable


cdef class CategoryScorer(Scorer):
    cdef WeightTable table
    cdef const int32_t* starts
