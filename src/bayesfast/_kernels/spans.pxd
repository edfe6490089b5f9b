from bayesfast._kernels.batches cimport Span


cdef bint view_sequence(object sequence, Span* span) except -1
