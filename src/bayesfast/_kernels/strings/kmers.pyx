"""Reading DNA as distinct k-mers, and finding those among a reference's."""

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

from bayesfast._kernels.input.batches cimport Span
from bayesfast._kernels.strings.encoding cimport PIECE, read_codes
from bayesfast._kernels.strings.symbols cimport Coder

import numpy as np


cdef enum:
    LONGEST_KMER = 15
    OTHER_LETTER = 4  # the code of all but A, C, G and T
    BUCKET_BITS = 20  # at most. Up to k = 10, each k-mer has a bucket to itself

MAX_K = LONGEST_KMER


cdef inline uint8_t complement(uint8_t base) noexcept nogil:
    return base if base == OTHER_LETTER else 3 - base


cdef inline bint other_strand_comes_first(const uint8_t* bases, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(length):
        if bases[i] != complement(bases[length - 1 - i]):
            return bases[i] > complement(bases[length - 1 - i])
    return False


cdef inline uint32_t reverse_complement(uint32_t kmer, int k) noexcept nogil:
    kmer = (kmer >> 2 & 0x33333333U) | (kmer & 0x33333333U) << 2
    kmer = (kmer >> 4 & 0x0F0F0F0FU) | (kmer & 0x0F0F0F0FU) << 4
    kmer = (kmer >> 8 & 0x00FF00FFU) | (kmer & 0x00FF00FFU) << 8
    return <uint32_t>~(kmer >> 16 | kmer << 16) >> (32 - 2 * k)


cdef class KmerReader:
    """Reads the k-mers that hold only the four symbols of a coder, which are A, C, G and T in that order."""

    def __cinit__(self, int k, Coder coder not None):
        if not 1 <= k <= LONGEST_KMER or coder.size != 4:
            raise ValueError(f"expected a k from 1 to {LONGEST_KMER}, and four bases")
        self.k = k
        self.coder = coder

    cdef Py_ssize_t most_kmers(self, Py_ssize_t length) noexcept nogil:
        """The most distinct k-mers that this many bases can hold."""
        return min(length, <Py_ssize_t>1 << 2 * self.k)

    cdef Py_ssize_t slots_for(self, Py_ssize_t length) noexcept nogil:
        """The size of their hash table. Collisions are slow, so it is mostly empty, or has a slot for every k-mer."""
        cdef Py_ssize_t slots = 2
        while slots < self.most_kmers(6 * length):
            slots *= 2
        return slots

    cdef KmerSet empty_set(self, Py_ssize_t length, uint32_t* kmers, uint32_t* slots) noexcept nogil:
        """A set for the k-mers of this many bases, in arrays of `most_kmers` and `slots_for` items."""
        cdef Py_ssize_t n_slots = self.slots_for(length)
        cdef int bits = 1
        while <Py_ssize_t>1 << bits < n_slots:
            bits += 1
        memset(slots, 0, n_slots * sizeof(uint32_t))
        return KmerSet(kmers, 0, slots, bits, <uint32_t>1 << (32 - bits) if bits == 2 * self.k else 0x9E3779B1U)

    cdef Py_ssize_t read_bases(self, Span span, uint8_t* bases) noexcept nogil:
        """Write the sequence's codes. Return how many, or -1 if it holds a negative number."""
        cdef int32_t piece[PIECE]
        cdef Py_ssize_t i, count
        cdef Py_ssize_t length = 0
        while span.length:
            count = read_codes(&span, self.coder.maps + <int>span.meaning, piece)
            if count < 0:
                return -1
            for i in range(count):
                bases[length + i] = OTHER_LETTER if piece[i] < 0 else piece[i]
            length += count
        return length

    cdef Py_ssize_t list_kmers(self, const uint8_t* bases, Py_ssize_t length, uint32_t* kmers) noexcept nogil:
        """Write the k-mers from left to right, repeats included. Return how many."""
        cdef Py_ssize_t i
        cdef Py_ssize_t k = self.k
        cdef Py_ssize_t count = 0
        cdef Py_ssize_t first_end = k - 1  # of a k-mer that is clear of the last other letter
        cdef uint32_t window = 0
        cdef uint32_t mask = (<uint32_t>1 << 2 * k) - 1
        for i in range(length):
            window = 4 * window + (bases[i] & 3)
            if bases[i] == OTHER_LETTER:
                first_end = i + k
            kmers[count] = window & mask
            count += i >= first_end
        return count

    cdef Py_ssize_t scratch_size(self, Py_ssize_t length) noexcept nogil:
        """The doubles of scratch that `read` needs for a sequence of up to this length."""
        return (length + self.most_kmers(length) + self.slots_for(length)) // 2 + length // 4 + 2

    cdef Read read(self, Span span, double* scratch) noexcept nogil:
        """The read's k-mers, which live in the scratch. Their count is -1 if it holds a negative number."""
        cdef uint32_t* listed = <uint32_t*>scratch
        cdef uint32_t* distinct = listed + span.length
        cdef uint32_t* slots = distinct + self.most_kmers(span.length)
        cdef uint8_t* bases = <uint8_t*>(slots + self.slots_for(span.length))
        cdef uint8_t* other_strand = bases + span.length
        cdef Py_ssize_t i
        cdef Py_ssize_t length = self.read_bases(span, bases)
        cdef KmerSet known = self.empty_set(span.length, distinct, slots)
        cdef int k = self.k
        cdef Read read
        read.is_flipped = other_strand_comes_first(bases, length)
        if read.is_flipped:
            for i in range(length):
                other_strand[i] = complement(bases[length - 1 - i])
            bases = other_strand
        for i in range(self.list_kmers(bases, length, listed)):
            add_kmer(&known, listed[i])
        for i in range(known.count):
            listed[i] = reverse_complement(distinct[i], k)
        read.strands[0] = distinct
        read.strands[1] = listed
        read.count = known.count if length >= 0 else -1
        return read


cdef class KmerIndex:
    """Finds k-mers in a rising array of them. One that is not there gets the position `size`."""

    def __cinit__(self, KmerReader reader not None, kmers):
        kmers = np.array(kmers, np.uint32)
        if kmers.ndim != 1 or (kmers[1:] <= kmers[:len(kmers) - 1]).any() or kmers.max(initial=0) >> 2 * reader.k:
            raise ValueError("expected rising k-mers")
        self.reader = reader
        self.kmers = kmers
        self.size = len(kmers)
        cdef int bits = min(2 * reader.k, <int>BUCKET_BITS, len(kmers).bit_length() + 4)
        self.shift = 2 * reader.k - bits
        self.bucket_starts = np.bincount((kmers >> self.shift) + 1, minlength=(1 << bits) + 1).cumsum(dtype=np.int32)

    cdef void find(self, const uint32_t* kmers, Py_ssize_t count, uint32_t* positions) noexcept nogil:
        """The k-mers must be as long as the reader's. `positions` may be the same array."""
        cdef const int32_t* starts = &self.bucket_starts[0]
        cdef uint32_t absent = <uint32_t>self.size
        cdef Py_ssize_t i, low, high, middle, stop
        if self.shift == 0:
            for i in range(count):
                low = starts[kmers[i]]
                positions[i] = <uint32_t>low if low < starts[kmers[i] + 1] else absent
            return
        for i in range(count):
            low = starts[kmers[i] >> self.shift]
            stop = starts[(kmers[i] >> self.shift) + 1]
            high = stop
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if self.kmers[middle] < kmers[i] else (low, middle)
            positions[i] = <uint32_t>low if low < stop and self.kmers[low] == kmers[i] else absent

    def positions(self, const uint32_t[::1] kmers not None):
        """The position of each of these k-mers, as int32."""
        cdef uint32_t[::1] found = np.empty(kmers.shape[0], np.uint32)
        if np.asarray(kmers).max(initial=0) >> 2 * self.reader.k:
            raise ValueError("a k-mer is too long")
        if kmers.shape[0]:
            with nogil:
                self.find(&kmers[0], kmers.shape[0], &found[0])
        return np.asarray(found).view(np.int32)
