"""The vocabulary's structs, and the hash lookup that the tokenizer inlines."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from bayesfast._kernels.simd.buffer cimport Buffer


cdef enum:
    HEAD_SIZE = 24  # bytes of a word that the hash table itself holds

cdef struct Head:  # padded with zeros
    uint64_t first, second, third

cdef struct Word:
    const char* text
    Py_ssize_t length
    Head head
    uint64_t hash

cdef struct Entry:
    Head head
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


cdef inline uint64_t eight_at(const char* text) noexcept nogil:
    cdef uint64_t eight
    memcpy(&eight, text, 8)
    return eight


cdef inline Word word_of(const char* text, Py_ssize_t length, Py_ssize_t room) noexcept nogil:
    """Hash a word. `room` is how many bytes may be read from `text` on.

    A short word is read whole and cut to length by masks, since branches on its length would be mispredicted.
    """
    cdef const char* masks = (b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
                              b"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00")
    cdef char padded[HEAD_SIZE]
    cdef const char* source = text
    cdef Py_ssize_t at
    cdef Py_ssize_t kept = min(length, <Py_ssize_t>HEAD_SIZE)
    if room < HEAD_SIZE:
        source = <const char*>memcpy(memset(padded, 0, HEAD_SIZE), text, kept)
    masks += HEAD_SIZE - kept
    cdef Head head = Head(
        eight_at(source) & eight_at(masks), eight_at(source + 8) & eight_at(masks + 8),
        eight_at(source + 16) & eight_at(masks + 16),
    )
    cdef uint64_t mixed = head.first * 0x9E3779B97F4A7C15ULL + head.second * 0xD6E8FEB86659FD93ULL
    mixed = (mixed ^ mixed >> 32) + head.third * 0xA0761D6478BD642FULL
    for at in range(HEAD_SIZE, length, 8):
        mixed = (mixed ^ mixed >> 32 ^ eight_at(text + min(at, length - 8))) * 0x9E3779B97F4A7C15ULL
    return Word(text, length, head, (mixed ^ mixed >> 29) * 0xC2B2AE3D27D4EB4FULL)


cdef inline bint holds(Vocabulary words, const Entry* entry, Word word) noexcept nogil:
    """Whether the entry is this word's."""
    if ((entry.head.first ^ word.head.first) | (entry.head.second ^ word.head.second) | (entry.head.third ^ word.head.third)
            | (entry.length ^ <uint64_t>word.length)):
        return False
    return word.length <= HEAD_SIZE or not memcmp(
        words.text.data + (<int64_t*>words.ends.data)[entry.number - 1], word.text, word.length)


cdef inline Entry* entry_for(Vocabulary words, Word word) noexcept nogil:
    """The word's entry, or the empty one where it belongs."""
    cdef uint64_t place = word.hash >> (64 - words.bits)
    cdef Entry* entry = words.entries + place
    while entry.number and not holds(words, entry, word):
        place = (place + 1) & ((<uint64_t>1 << words.bits) - 1)
        entry = words.entries + place
    return entry
