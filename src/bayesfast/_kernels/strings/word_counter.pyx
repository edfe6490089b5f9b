"""Rows of word counts, from the words or n-grams that an analyser finds. No Python string is made for any of them."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from bayesfast._kernels.input.batches cimport FLOAT64, checked_data
from bayesfast._kernels.simd.buffer cimport reserve_bytes
from bayesfast._kernels.simd.vector cimport prefetch
from bayesfast._kernels.strings.vocabulary cimport (
    HEAD_SIZE, SHORT_SIZE, HashTable, Vocabulary, Word, entry_for, home_of, short_word_of, text_of, word_of,
)

import numpy as np

cnp.import_array()


cdef enum:
    CACHED_PLACE_BITS = 12  # a table of places up to this size is kept nearly empty
    FARTHEST_ENTRY = 1 << 30  # from the origin, at the start of a row
    AHEAD = 24  # words between prefetching an entry and reading it

cdef struct Place:
    int32_t number
    uint32_t entry  # counted from the origin, plus 1

cdef struct OpenRow:  # a copy of the counter's fields, which stays in registers. Entries count from the origin
    Place* places
    uint32_t mask
    int32_t* numbers
    double* values
    uint32_t start, stop


cdef cnp.ndarray longer(cnp.ndarray old, Py_ssize_t n_kept, cnp.npy_intp size, int type_number):
    """A new array that begins like the old one, if there is one."""
    cdef cnp.ndarray array = cnp.PyArray_EMPTY(1, &size, type_number, 0)
    if old is not None:
        memcpy(cnp.PyArray_DATA(array), cnp.PyArray_DATA(old), n_kept * cnp.PyArray_ITEMSIZE(old))
    return array


cdef inline OpenRow open_row(WordCounter counter) noexcept nogil:
    cdef Py_ssize_t origin = counter.origin
    return OpenRow(
        <Place*>counter.places.data, (<uint64_t>1 << counter.place_bits) - 1, counter.numbers + origin, counter.values + origin,
        counter.ends[counter.n_rows] - origin, counter.n_entries - origin,
    )


cdef inline Place* place_for(const OpenRow* row, int32_t number) noexcept nogil:
    """The word's place in the open row, or the free one where it belongs."""
    cdef uint32_t at = (<uint64_t>number * 0x9E3779B97F4A7C15ULL) >> 32
    cdef Place* place = row.places + (at & row.mask)
    while (place.number ^ number) & -<int32_t>(place.entry > row.start):
        at += 1
        place = row.places + (at & row.mask)
    return place


cdef inline void tally(OpenRow* row, int32_t number) noexcept nogil:
    """The word is written as a new entry, which is kept only if it has none. A branch on that would be mispredicted."""
    cdef Place* place = place_for(row, number)
    cdef uint32_t held = place.entry
    cdef uint32_t is_new = held <= row.start
    row.numbers[row.stop] = number
    row.stop += is_new
    held = max(held, row.stop & -is_new)
    place[0] = Place(number, held)
    row.values[held - 1] += 1


cdef inline Word queued_word(WordCounter counter, Py_ssize_t i, bint is_short) noexcept nogil:
    if is_short:
        return short_word_of(counter.texts[i], counter.lengths[i])
    return word_of(counter.texts[i], counter.lengths[i], HEAD_SIZE)


cdef inline int32_t number_of(HashTable table, Word word, uint32_t hash, bint is_short) noexcept nogil:
    """-1 for an unknown word. The hash is passed in so that the compiler does not work it out again."""
    word.hash = hash
    return entry_for(table, word, is_short).number - 1


cdef inline int count_queue(WordCounter counter, bint are_short) except -1 nogil:
    """Look up each queued word, and add 1 to its entry in the open row."""
    cdef uint32_t hashes[QUEUED_WORDS + LONGEST_NGRAM + AHEAD]
    cdef int32_t numbers[QUEUED_WORDS + LONGEST_NGRAM]
    cdef HashTable table = counter.words.table
    cdef Py_ssize_t count = counter.n_queued
    cdef bint prefetches_text = not are_short and count > AHEAD
    cdef Py_ssize_t n_known = 0
    cdef Py_ssize_t i
    cdef int32_t number
    for i in range(count):
        hashes[i] = queued_word(counter, i, are_short).hash
        if i < AHEAD:
            prefetch(home_of(table, hashes[i]))
    memset(&hashes[count], 0, AHEAD * sizeof(uint32_t))
    for i in range(count):
        prefetch(home_of(table, hashes[i + AHEAD]))
        if prefetches_text:
            prefetch(text_of(table, home_of(table, hashes[i + AHEAD // 3])))
        if are_short or counter.lengths[i] <= SHORT_SIZE:
            number = number_of(table, queued_word(counter, i, True), hashes[i], True)
        else:
            number = number_of(table, queued_word(counter, i, False), hashes[i], False)
        if number < 0:
            if not counter.grows:
                continue
            number = counter.words.add(queued_word(counter, i, are_short))
            table = counter.words.table
        numbers[n_known] = number
        n_known += 1
    cdef OpenRow row = open_row(counter)
    memset(row.values + row.stop, 0, n_known * sizeof(double))
    for i in range(n_known):
        tally(&row, numbers[i])
    counter.n_entries = counter.origin + row.stop
    return 0


@cython.final
cdef class WordCounter:
    """Collects a row for each document, over the columns `words`. It is for one thread.

    If it `grows`, new words are added to `words`, and otherwise skipped. If it `is_binary`, every count is 1.
    After one call of an analyser, the scorers' fast path can read it as a CSR matrix.
    """

    format = "csr"

    def __cinit__(self, Vocabulary words not None, bint grows, bint is_binary):
        self.words = words
        self.grows = grows
        self.is_binary = is_binary

    def __dealloc__(self):
        PyMem_RawFree(self.places.data)

    @property
    def shape(self):
        return self.n_rows, self.words.size

    cdef int expect(self, Py_ssize_t n_rows, Py_ssize_t n_entries) except -1:
        """Make room for this many more rows, which will hold about this many entries."""
        if self.indptr is None or cnp.PyArray_SIZE(self.indptr) <= self.n_rows + n_rows:
            self.indptr = longer(self.indptr, self.n_rows + 1, 2 * self.n_rows + n_rows + 1, cnp.NPY_INT64)
            self.ends = <int64_t*>cnp.PyArray_DATA(self.indptr)
            self.ends[0] = 0
        self.reserve_places(min(n_entries, <Py_ssize_t>QUEUED_WORDS))
        return self.reserve_entries(n_entries + 1)

    cdef int reserve_entries(self, Py_ssize_t more) except -1:
        cdef Py_ssize_t capacity = 2 * self.n_entries + more
        if self.n_entries + more > self.capacity:
            self.data = longer(self.data, self.n_entries, capacity, cnp.NPY_DOUBLE)
            self.values = <double*>cnp.PyArray_DATA(self.data)
            self.indices = longer(self.indices, self.n_entries, capacity, cnp.NPY_INT32)
            self.numbers = <int32_t*>cnp.PyArray_DATA(self.indices)
            self.capacity = capacity
        return 0

    cdef int reserve_places(self, Py_ssize_t more) except -1 nogil:
        """Make room in the table of places for this many more words in the open row."""
        cdef Py_ssize_t most = self.n_entries - self.ends[self.n_rows] + more
        cdef int bits = self.place_bits
        cdef uint32_t entry
        while (8 if bits < CACHED_PLACE_BITS else 2) * most > <Py_ssize_t>1 << bits:
            bits += 1
        if bits == self.place_bits:
            return 0
        reserve_bytes(&self.places, sizeof(Place) << bits)
        memset(self.places.data, 0, sizeof(Place) << bits)
        self.place_bits = bits
        cdef OpenRow row = open_row(self)
        for entry in range(row.start, row.stop):
            place_for(&row, row.numbers[entry])[0] = Place(row.numbers[entry], entry + 1)
        return 0

    cdef int flush(self) except -1 nogil:
        """Count the queued words."""
        cdef Py_ssize_t i
        cdef Py_ssize_t slack = 0  # negative if any word is not short
        for i in range(self.n_queued):
            slack |= SHORT_SIZE - self.lengths[i]
        if self.n_entries + self.n_queued > self.capacity:
            with gil:
                self.reserve_entries(self.n_queued)
        self.reserve_places(self.n_queued)
        if slack < 0:
            count_queue(self, False)
        else:
            count_queue(self, True)
        self.n_queued = 0
        return 0

    cdef int end_row(self) except -1 nogil:
        cdef Py_ssize_t entry
        self.flush()
        if self.is_binary:
            for entry in range(self.ends[self.n_rows], self.n_entries):
                self.values[entry] = 1
        self.n_rows += 1
        self.ends[self.n_rows] = self.n_entries
        self.place_bits = min(self.place_bits, <int>CACHED_PLACE_BITS)
        if self.n_entries - self.origin > FARTHEST_ENTRY:
            self.origin = self.n_entries
            self.place_bits = 0  # the next row then clears the table
        return 0

    def totals(self, weights, bint with_occurrences):
        """For each word: (the rows that have it, the sum of its counts or None). Rows of weight 0 are left out."""
        cdef const double* weight = <const double*>checked_data(weights, FLOAT64, self.n_rows, False)
        cdef cnp.ndarray frequency_array = np.zeros(self.words.size, np.int64)
        cdef cnp.ndarray occurrence_array = np.zeros(self.words.size if with_occurrences else 0, np.int64)
        cdef int64_t* frequencies = <int64_t*>cnp.PyArray_DATA(frequency_array)
        cdef int64_t* occurrences = <int64_t*>cnp.PyArray_DATA(occurrence_array)
        cdef const int32_t* numbers = self.numbers
        cdef Py_ssize_t row, entry
        with nogil:
            for row in range(self.n_rows):
                if weight == NULL or weight[row] > 0:
                    for entry in range(self.ends[row], self.ends[row + 1]):
                        frequencies[numbers[entry]] += 1
                        if with_occurrences:
                            occurrences[numbers[entry]] += <int64_t>self.values[entry]
        return frequency_array, occurrence_array if with_occurrences else None

    def weigh(self, cnp.ndarray idf):
        """Multiply each count by its word's `idf`, and then scale each row to a length of 1, unless it is all zeros."""
        cdef const double* factors = <const double*>checked_data(idf, FLOAT64, self.words.size, False)
        if factors == NULL:
            raise TypeError("expected a factor for each word")
        if self.n_rows == 1:  # taking the GIL back would cost more than the work
            weigh_rows(self, factors)
        else:
            with nogil:
                weigh_rows(self, factors)

    def take(self):
        """Hand over the CSR (data, indices, indptr) of the rows so far, and start again."""
        if self.indptr is None:
            self.expect(0, 0)
        arrays = self.data[:self.n_entries], self.indices[:self.n_entries], self.indptr[:self.n_rows + 1]
        self.data = self.indices = self.indptr = None
        self.n_rows = self.n_entries = self.capacity = self.place_bits = self.origin = 0
        return arrays


cdef void weigh_rows(WordCounter counter, const double* factors) noexcept nogil:
    cdef double* values = counter.values
    cdef Py_ssize_t row, entry
    cdef double squares, length
    for row in range(counter.n_rows):
        squares = 0
        for entry in range(counter.ends[row], counter.ends[row + 1]):
            values[entry] *= factors[counter.numbers[entry]]
            squares += values[entry] * values[entry]
        length = sqrt(squares) if squares > 0 else 1
        for entry in range(counter.ends[row], counter.ends[row + 1]):
            values[entry] /= length
