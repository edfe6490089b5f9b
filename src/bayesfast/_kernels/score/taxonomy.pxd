"""The fields of a TaxonomyScorer, and the steps that the bootstrap builds on."""

from libc.stdint cimport int32_t, uint32_t

from bayesfast._kernels.input.batches cimport Span
from bayesfast._kernels.score.class_search cimport Biases, Search
from bayesfast._kernels.score.rounded_table cimport RoundedTable
from bayesfast._kernels.score.scorer cimport Scorer
from bayesfast._kernels.score.sparse_table cimport PackedTable
from bayesfast._kernels.strings.kmers cimport KmerIndex


cdef struct Strand:  # a read, on the strand that fits the reference better
    const uint32_t* features  # the positions of its distinct k-mers among the reference's
    Py_ssize_t count  # or -1 if the read holds a negative number
    double shared_term
    bint is_reversed
    uint32_t fingerprint  # the same for the read and its reverse complement
    int32_t best_class  # whatever the priors
    Search* search  # set to this strand, or NULL if there was nothing to search for


cdef class TaxonomyScorer(Scorer):
    cdef KmerIndex index
    cdef PackedTable table
    cdef RoundedTable rounded
    cdef const double* log_shares  # (k-mers + 1,)
    cdef Biases biases, even_biases
    cdef bint has_even_priors

    cdef Biases pack_biases(self, bias) except *
    cdef Py_ssize_t read_scratch_size(self, Py_ssize_t length) noexcept nogil
    cdef Strand oriented(self, Span span, double* scratch) noexcept nogil
    cdef int32_t likeliest_class(self, const Strand* strand) noexcept nogil
