"""Viewing one sequence without a Batch, for the fast paths."""

from bayesfast._kernels.input.batches cimport Span


cdef bint view_sequence(object sequence, Span* span) except -1
