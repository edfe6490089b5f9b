from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from bayesfast._kernels.buffer cimport Buffer


cdef struct Word:
    const char* text
    Py_ssize_t length
    uint64_t head  # with the length, all that there is to a word of up to 8 bytes
    uint64_t hash

cdef struct Entry:
    uint64_t head
    uint32_t length
    int32_t number  # plus 1; 0 is an empty entry


cdef class Vocabulary:
    cdef Buffer text  # the words in UTF-8, end to end
    cdef Buffer ends  # int64: 0, and then where each word ends
    cdef Entry* entries
    cdef int bits
    cdef Py_ssize_t size

    cdef int32_t add(self, Word word) except -1 nogil
    cdef int rehash(self, int bits) except -1 nogil
    cdef Word word_at(self, Py_ssize_t number) noexcept nogil


cdef inline Word word_of(const char* text, Py_ssize_t length) noexcept nogil:
    """Overlapping loads cover every byte without reading past the end."""
    cdef uint64_t head = 0, mixed, eight
    cdef uint32_t first, last
    cdef Py_ssize_t at
    if length > 8:
        memcpy(&head, text, 8)
    elif length >= 4:
        memcpy(&first, text, 4)
        memcpy(&last, text + length - 4, 4)
        head = <uint64_t>first << 32 | last
    elif length:
        head = <unsigned char>text[0] << 16 | <unsigned char>text[length >> 1] << 8 | <unsigned char>text[length - 1]
    mixed = (head + length) * 0x9E3779B97F4A7C15ULL
    for at in range(8, length, 8):
        memcpy(&eight, text + min(at, length - 8), 8)
        mixed = (mixed ^ mixed >> 32 ^ eight) * 0x9E3779B97F4A7C15ULL
    return Word(text, length, head, (mixed ^ mixed >> 29) * 0xC2B2AE3D27D4EB4FULL)


cdef inline Entry* entry_for(Vocabulary words, Word word) noexcept nogil:
    """The word's entry, or the empty one where it belongs."""
    cdef uint64_t place = word.hash >> (64 - words.bits)
    cdef Entry* entry = words.entries + place
    while entry.number and not (entry.head == word.head and entry.length == word.length and (
            word.length <= 8 or memcmp(words.text.data + (<int64_t*>words.ends.data)[entry.number - 1], word.text, word.length) == 0)):
        place = (place + 1) & ((<uint64_t>1 << words.bits) - 1)
        entry = words.entries + place
    return entry
