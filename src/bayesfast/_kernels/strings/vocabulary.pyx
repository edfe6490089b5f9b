"""Strings to numbers, without the GIL."""

from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp, memcpy

from bayesfast._kernels.input.batches cimport SEQUENCES, UINT8, UTF8, Batch, Span
from bayesfast._kernels.simd.buffer cimport reserve_bytes

import numpy as np


cdef enum:
    SPARSE_BITS = 12  # smaller tables are kept nearly empty, since each collision is a mispredicted branch

cdef struct SortKey:  # a word, as `compare` sorts it
    uint64_t prefix  # the first 8 bytes, the first one highest
    const char* text
    int32_t length, number


cdef int compare(const void* first, const void* second) noexcept nogil:
    cdef const SortKey* a = <const SortKey*>first
    cdef const SortKey* b = <const SortKey*>second
    if a.prefix != b.prefix:
        return -1 if a.prefix < b.prefix else 1
    cdef int order = memcmp(a.text, b.text, min(a.length, b.length))
    return order if order else a.length - b.length


cdef class Vocabulary:
    """Words numbered in the order of their arrival. It never changes once a model holds it."""

    def __cinit__(self, words=()):
        cdef bytes text
        reserve_bytes(&self.text, 8)
        reserve_bytes(&self.ends, sizeof(int64_t))
        (<int64_t*>self.ends.data)[0] = 0
        self.ends.size = sizeof(int64_t)
        self.rehash(6)
        for word in words:
            text = str.encode(word, "utf-8", "surrogatepass")
            self.add(word_of(text, len(text), 0))

    def __dealloc__(self):
        PyMem_RawFree(self.text.data)
        PyMem_RawFree(self.ends.data)
        PyMem_RawFree(self.entries)

    def __len__(self):
        return self.size

    def __getitem__(self, Py_ssize_t number):
        if not 0 <= number < self.size:
            raise IndexError(f"there is no word {number}")
        cdef Word word = self.word_at(number)
        return PyUnicode_DecodeUTF8(word.text, word.length, "surrogatepass")

    def __reduce__(self):
        return from_arrays, self.to_arrays()

    def to_arrays(self):
        """(the words' UTF-8 bytes end to end, each word's length in bytes)."""
        ends = np.frombuffer(self.ends.data[:self.ends.size], np.int64)
        return np.frombuffer(self.text.data[:self.text.size], np.uint8), np.diff(ends)

    cdef Word word_at(self, Py_ssize_t number) noexcept nogil:
        cdef const int64_t* ends = <int64_t*>self.ends.data
        return word_of(self.text.data + ends[number], ends[number + 1] - ends[number], self.text.size - ends[number])

    cdef int rehash(self, int bits) except -1 nogil:
        cdef Entry* entries = <Entry*>PyMem_RawCalloc(<size_t>1 << bits, sizeof(Entry))
        cdef Py_ssize_t number
        cdef Word word
        if entries == NULL:
            with gil:
                raise MemoryError
        PyMem_RawFree(self.entries)
        self.entries = entries
        self.bits = bits
        for number in range(self.size):
            word = self.word_at(number)
            entry_for(self, word)[0] = Entry(word.head, <uint32_t>word.length, <int32_t>number + 1)
        return 0

    cdef int32_t add(self, Word word) except -1 nogil:
        """Return the word's number, adding the word if it is new."""
        cdef Entry* entry = entry_for(self, word)
        if entry.number:
            return entry.number - 1
        if self.size == INT32_MAX - 1 or word.length > INT32_MAX:
            raise ValueError("There are over 2^31 distinct strings, or one of over 2^31 bytes. Use fewer or shorter ones.")
        reserve_bytes(&self.text, word.length)
        reserve_bytes(&self.ends, sizeof(int64_t))
        memcpy(self.text.data + self.text.size, word.text, word.length)
        self.text.size += word.length
        self.ends.size += sizeof(int64_t)
        self.size += 1
        (<int64_t*>self.ends.data)[self.size] = self.text.size
        entry[0] = Entry(word.head, <uint32_t>word.length, <int32_t>self.size)
        if (8 if self.bits < SPARSE_BITS else 2) * self.size > <Py_ssize_t>1 << self.bits:
            self.rehash(self.bits + 1)
        return <int32_t>self.size - 1

    def absorb(self, Vocabulary other not None, const Py_ssize_t[:] numbers not None):
        """Add some of another vocabulary's words. Return their numbers here."""
        result = np.empty(numbers.shape[0], np.intp)
        cdef Py_ssize_t[::1] out = result
        cdef Py_ssize_t i
        if not self.size:
            self.rehash((<object>numbers.shape[0]).bit_length() + 1)
        for i in range(numbers.shape[0]):
            if not 0 <= numbers[i] < other.size:
                raise IndexError(f"there is no word {numbers[i]}")
            out[i] = self.add(other.word_at(numbers[i]))
        return result

    def numbers_of(self, Vocabulary other not None):
        """The number here of each of another vocabulary's words, or -1."""
        result = np.empty(other.size, np.intp)
        cdef Py_ssize_t[::1] out = result
        cdef Py_ssize_t i
        for i in range(other.size):
            out[i] = entry_for(self, other.word_at(i)).number - 1
        return result

    def add_rows(self, Batch batch not None):
        """Add each UTF-8 string of a batch as one word. Return their numbers."""
        result = np.empty(batch.view.stop - batch.view.start, np.int32)
        cdef int32_t[::1] out = result
        cdef const Span* span
        cdef Word word
        cdef Py_ssize_t i
        if batch.view.layout != SEQUENCES:
            raise TypeError("expected a batch of strings")
        with nogil:
            for i in range(out.shape[0]):
                span = batch.view.spans + i
                if span.dtype not in (UINT8, UTF8) or (span.stride != 1 and span.length > 1):
                    raise TypeError("expected UTF-8 strings")
                word = word_of(span.data, span.length, span.room)
                out[i] = entry_for(self, word).number - 1
                if out[i] < 0:
                    out[i] = self.add(word)
        return result

    def sorted_numbers(self):
        """The words' numbers in the order of their code points, which is that of their UTF-8 bytes."""
        memory = np.empty((self.size + 1, sizeof(SortKey) // 8), np.int64)
        result = np.empty(self.size, np.intp)
        cdef int64_t[:, ::1] cells = memory
        cdef Py_ssize_t[::1] out = result
        cdef SortKey* keys = <SortKey*>&cells[0, 0]
        cdef Py_ssize_t i, at
        cdef Word word
        with nogil:
            for i in range(self.size):
                word = self.word_at(i)
                keys[i] = SortKey(0, word.text, <int32_t>word.length, <int32_t>i)
                for at in range(min(word.length, 8)):
                    keys[i].prefix |= <uint64_t><unsigned char>word.text[at] << (56 - 8 * at)
            qsort(keys, self.size, sizeof(SortKey), compare)
            for i in range(self.size):
                out[i] = keys[i].number
        return result

    def sort(self):
        """Renumber the words in the order of `sorted_numbers`, which it returns. The hash table is not copied."""
        result = self.sorted_numbers()
        cdef const Py_ssize_t[::1] order = result
        cdef int32_t[::1] renumbered = np.zeros(self.size + 1, np.int32)  # as entries number words
        cdef bytes old_text = self.text.data[:self.text.size]
        cdef const int64_t[::1] old_ends = np.frombuffer(self.ends.data[:self.ends.size], np.int64)
        cdef const char* source = old_text
        cdef int64_t* ends = <int64_t*>self.ends.data
        cdef Py_ssize_t i, length
        with nogil:
            for i in range(self.size):
                length = old_ends[order[i] + 1] - old_ends[order[i]]
                memcpy(self.text.data + ends[i], source + old_ends[order[i]], length)
                ends[i + 1] = ends[i] + length
                renumbered[order[i] + 1] = <int32_t>i + 1
            for i in range(<Py_ssize_t>1 << self.bits):
                self.entries[i].number = renumbered[self.entries[i].number]
        return result


def from_arrays(const uint8_t[::1] text not None, const int64_t[::1] lengths not None):
    """The inverse of `Vocabulary.to_arrays`. It raises a ValueError unless the words are distinct and are UTF-8."""
    cdef Vocabulary words = Vocabulary()
    cdef const char* first = <const char*>&text[0] if text.shape[0] else <const char*>b""
    cdef Py_ssize_t i
    cdef Py_ssize_t start = 0
    words.rehash(max((<object>lengths.shape[0]).bit_length() + 1, words.bits))
    for i in range(lengths.shape[0]):
        if not 0 <= lengths[i] <= text.shape[0] - start:
            raise ValueError("the words are longer than their text")
        PyUnicode_DecodeUTF8(first + start, lengths[i], "surrogatepass")
        if words.add(word_of(first + start, lengths[i], text.shape[0] - start)) != i:
            raise ValueError("a word occurs twice")
        start += lengths[i]
    if start != text.shape[0]:
        raise ValueError("the words are shorter than their text")
    return words
