"""For scorers that finish sums of their own."""

from bayesfast._kernels.score.scorer cimport Scorer


cdef class PrecomputedScorer(Scorer):
    pass
