"""The k-mers of DNA. A k-mer is a number with two bits for each base, its first base highest."""

from libc.stdint cimport int32_t, uint8_t, uint32_t

from bayesfast._kernels.input.batches cimport Rows, Span
from bayesfast._kernels.strings.symbols cimport Coder


cdef struct KmerSet:  # distinct k-mers in the order of their arrival, and a hash table that finds them
    uint32_t* kmers
    Py_ssize_t count
    uint32_t* slots  # 1 + a position in `kmers`, or 0
    int bits  # of a slot's number
    uint32_t multiplier

cdef struct Read:  # one read's distinct k-mers. It is the same for a read and its reverse complement, but for `is_flipped`
    uint32_t* strands[2]  # the k-mers of the strand that comes first alphabetically, and their reverse complements
    Py_ssize_t count
    bint is_flipped  # whether strands[1] is the read as it was given


cdef class KmerReader:
    cdef readonly int k
    cdef Coder coder

    cdef Py_ssize_t most_kmers(self, Py_ssize_t length) noexcept nogil
    cdef Py_ssize_t slots_for(self, Py_ssize_t length) noexcept nogil
    cdef KmerSet empty_set(self, Py_ssize_t length, uint32_t* kmers, uint32_t* slots) noexcept nogil
    cdef Py_ssize_t read_bases(self, Span span, uint8_t* bases) noexcept nogil
    cdef Py_ssize_t list_kmers(self, const uint8_t* bases, Py_ssize_t length, uint32_t* kmers) noexcept nogil
    cdef Py_ssize_t scratch_size(self, Py_ssize_t length) noexcept nogil
    cdef Read read(self, Span span, double* scratch) noexcept nogil


cdef class KmerIndex:
    cdef const uint32_t[::1] kmers
    cdef const int32_t[::1] bucket_starts
    cdef int shift
    cdef readonly KmerReader reader
    cdef readonly Py_ssize_t size

    cdef void find(self, const uint32_t* kmers, Py_ssize_t count, uint32_t* positions) noexcept nogil


cdef inline Py_ssize_t add_kmer(KmerSet* known, uint32_t kmer) noexcept nogil:
    """The k-mer's position in the set, which it joins if it is new."""
    cdef uint32_t slot = <uint32_t>(kmer * known.multiplier) >> (32 - known.bits)
    while known.slots[slot]:
        if known.kmers[known.slots[slot] - 1] == kmer:
            return known.slots[slot] - 1
        slot = (slot + 1) & ((<uint32_t>1 << known.bits) - 1)
    known.kmers[known.count] = kmer
    known.count += 1
    known.slots[slot] = <uint32_t>known.count
    return known.count - 1


cdef inline Py_ssize_t longest_of(const Rows* rows) noexcept nogil:
    cdef Py_ssize_t r
    cdef Py_ssize_t longest = 0
    for r in range(rows.stop - rows.start):
        longest = max(longest, rows.spans[r].length)
    return longest
