"""What an analyser sees of the counter::

    for each document:
        for each word or n-gram:
            add_word(counter, text, length)
        counter.end_row()

A word's text must stay in place until the row ends, and HEAD_SIZE bytes must be readable from its start.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from bayesfast._kernels.simd.buffer cimport Buffer
from bayesfast._kernels.strings.vocabulary cimport Vocabulary


cdef enum:
    QUEUED_WORDS = 384  # looked up together, so that their cache misses overlap
    LONGEST_NGRAM = 16


@cython.final
cdef class WordCounter:
    cdef Vocabulary words
    cdef bint grows, is_binary
    # The words that wait to be looked up. One place's n-grams may be written past QUEUED_WORDS before `flush`.
    cdef const char* texts[QUEUED_WORDS + LONGEST_NGRAM]
    cdef Py_ssize_t lengths[QUEUED_WORDS + LONGEST_NGRAM]
    cdef Py_ssize_t n_queued
    # The rows so far, in CSR form.
    cdef readonly Py_ssize_t n_rows, n_entries
    cdef readonly cnp.ndarray data, indices, indptr  # with room to spare
    cdef double* values
    cdef int32_t* numbers
    cdef int64_t* ends
    cdef Py_ssize_t capacity  # entries
    # A hash table from a word's number to its entry. An entry of an earlier row counts as empty, so no row clears it.
    cdef Buffer places
    cdef int place_bits
    cdef Py_ssize_t origin  # the entry from which places count

    cdef int expect(self, Py_ssize_t n_rows, Py_ssize_t n_entries) except -1
    cdef int reserve_entries(self, Py_ssize_t more) except -1
    cdef int reserve_places(self, Py_ssize_t more) except -1 nogil
    cdef int flush(self) except -1 nogil
    cdef int end_row(self) except -1 nogil


cdef inline int add_word(WordCounter counter, const char* text, Py_ssize_t length) except -1 nogil:
    counter.texts[counter.n_queued] = text
    counter.lengths[counter.n_queued] = length
    counter.n_queued += 1
    if counter.n_queued >= QUEUED_WORDS:
        counter.flush()
    return 0
