"""Estimating how many distinct n-grams there are, in fixed memory and much sooner than by counting them.

Each n-gram's hash falls into one of many buckets, which keeps its least. Repeats change nothing, and the more distinct
hashes there are, the smaller the least ones get (Giroire 2009, "Order statistics and estimating cardinalities").
"""

cimport numpy as cnp
from libc.stdint cimport UINT64_MAX, int32_t, uint64_t

from bayesfast._kernels.input.batches cimport FLOAT64, INT32, Batch, Rows, Span, checked_data, sequences_in
from bayesfast._kernels.strings.encoding cimport PIECE, read_codes
from bayesfast._kernels.strings.symbols cimport UNKNOWN, Coder
from bayesfast._kernels.strings.trie cimport MAX_ORDER

cnp.import_array()


cdef enum:
    BUCKET_BITS = 11  # for a standard error of about 2%. Numbers below a few times the buckets come out too low
    BUCKETS = 1 << BUCKET_BITS
    REPORT_EVERY = 1 << 18  # symbols


cdef inline uint64_t mixed(uint64_t bits) noexcept nogil:
    bits *= 0x9E3779B97F4A7C15ULL
    return (bits ^ bits >> 32) * 0xC2B2AE3D27D4EB4FULL


cdef inline void note(uint64_t* least, uint64_t hashed) noexcept nogil:
    if hashed << BUCKET_BITS < least[hashed >> (64 - BUCKET_BITS)]:
        least[hashed >> (64 - BUCKET_BITS)] = hashed << BUCKET_BITS


cdef double n_distinct(const uint64_t* least) noexcept:
    cdef double total = 0
    for i in range(BUCKETS):
        total += (least[i] + 1.0) / UINT64_MAX
    return BUCKETS * (BUCKETS / total - 1)


def total_length(Batch batch not None):
    """Of the batch's sequences, in symbols or, for UTF-8, in bytes."""
    cdef const Rows* rows = sequences_in(batch)
    cdef Py_ssize_t total = 0
    cdef Py_ssize_t i
    for i in range(rows.stop - rows.start):
        total += rows.spans[i].length
    return total


cdef class NgramSurvey:
    """Follows the n-grams of up to `order` + 1 symbols, and their pairs with a class, which are the cells of a table.

    Every so often, and after each batch, it calls `report(n-grams, cells)`, which may raise.
    """

    cdef uint64_t ngrams[BUCKETS]
    cdef uint64_t cells[BUCKETS]
    cdef int order
    cdef Coder coder
    cdef object report

    def __cinit__(self, int order, Coder coder not None, report):
        if not 0 <= order <= MAX_ORDER:
            raise ValueError(f"the order must be from 0 to {MAX_ORDER}")
        self.order = order
        self.coder = coder
        self.report = report
        for i in range(BUCKETS):
            self.ngrams[i] = self.cells[i] = UINT64_MAX

    def add(self, Batch batch, cnp.ndarray codes not None, cnp.ndarray weights):
        """Take the batch's sequences, leaving out those of weight 0. A sequence ends at a negative value."""
        cdef const Rows* rows = sequences_in(batch)
        cdef const int32_t* classes = <const int32_t*>checked_data(codes, INT32, rows.stop, False)
        cdef const double* row_weights = <const double*>checked_data(weights, FLOAT64, rows.stop, False)
        cdef int32_t symbols[PIECE]
        cdef uint64_t hashes[MAX_ORDER + 2]  # of the n-grams that end at the latest symbol, by length
        cdef Py_ssize_t row, count, i, length, longest
        cdef Py_ssize_t unreported = 0
        cdef Span span
        hashes[0] = 0
        with nogil:
            for row in range(rows.start, rows.stop):
                span = rows.spans[row - rows.start]
                longest = count = 0
                while span.length and count >= 0 and (row_weights == NULL or row_weights[row] > 0):
                    count = read_codes(&span, self.coder.maps + <int>span.meaning, symbols)
                    for i in range(count):
                        longest = 0 if symbols[i] == UNKNOWN else min(longest, self.order) + 1
                        for length in range(longest, 0, -1):
                            hashes[length] = mixed(hashes[length - 1] + symbols[i] + 1)
                            note(self.ngrams, hashes[length])
                            note(self.cells, mixed(hashes[length] ^ <uint64_t>classes[row] << 32))
                    unreported += count
                    if unreported > REPORT_EVERY:
                        unreported = 0
                        with gil:
                            self.report(n_distinct(self.ngrams), n_distinct(self.cells))
        self.report(n_distinct(self.ngrams), n_distinct(self.cells))
