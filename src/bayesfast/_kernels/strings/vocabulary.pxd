"""The vocabulary's structs, and the hash lookup that the word counter inlines."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from bayesfast._kernels.simd.buffer cimport Buffer


cdef enum:
    SHORT_SIZE = 8  # bytes of a word that the hash table itself can hold
    HEAD_SIZE = 24  # bytes of a word that are hashed and compared without a branch

cdef struct Head:  # padded with zeros
    uint64_t first, second, third

cdef struct Word:
    const char* text
    Py_ssize_t length
    Head head
    uint32_t hash

cdef struct Entry:
    uint64_t key  # a short word itself, or where a longer one starts in the text
    uint32_t length
    int32_t number  # plus 1; 0 is an empty entry

cdef struct HashTable:  # small, so that a loop can keep a copy in registers until it adds a word
    Entry* entries
    uint64_t mask  # the number of entries, less 1
    const char* text


cdef class Vocabulary:
    cdef Buffer text  # the words in UTF-8, end to end, with room to read a head at any of them
    cdef Buffer ends  # int64: 0, and then where each word ends
    cdef HashTable table
    cdef object entry_array
    cdef Py_ssize_t capacity  # the most words for this table
    cdef Py_ssize_t size

    cdef int32_t add(self, Word word) except -1 nogil
    cdef int append(self, const char* text, Py_ssize_t length) except -1 nogil
    cdef int rehash(self) except -1
    cdef Word word_at(self, Py_ssize_t number) noexcept nogil


cdef inline uint64_t eight_at(const char* text) noexcept nogil:
    cdef uint64_t eight
    memcpy(&eight, text, 8)
    return eight


cdef inline const char* masks_for(Py_ssize_t length) noexcept nogil:
    """A head's worth of bytes, of which the first `length` are all ones and the others are zeros."""
    cdef const char* masks = (b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
                              b"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00")
    return masks + HEAD_SIZE - length


cdef inline Head head_of(const char* text, Py_ssize_t length) noexcept nogil:
    """A whole head is read and cut to length by masks, since branches on the length would be mispredicted."""
    cdef const char* masks = masks_for(min(length, <Py_ssize_t>HEAD_SIZE))
    return Head(
        eight_at(text) & eight_at(masks), eight_at(text + 8) & eight_at(masks + 8), eight_at(text + 16) & eight_at(masks + 16)
    )


cdef inline uint64_t differences(Head a, Head b) noexcept nogil:
    """0 only if the heads are equal."""
    return (a.first ^ b.first) | (a.second ^ b.second) | (a.third ^ b.third)


cdef inline uint64_t mixed_head(Head head) noexcept nogil:
    cdef uint64_t rest = (head.second ^ head.second >> 29) * 0xD6E8FEB86659FD93ULL + head.third
    return head.first * 0x9E3779B97F4A7C15ULL + (rest ^ rest >> 32) * 0xA0761D6478BD642FULL


cdef inline uint32_t finished_hash(uint64_t mixed) noexcept nogil:
    return ((mixed ^ mixed >> 32) * 0xC2B2AE3D27D4EB4FULL) >> 32


cdef inline Word word_of(const char* text, Py_ssize_t length, Py_ssize_t room) noexcept nogil:
    """Hash a word. `room` is how many bytes may be read from `text` on."""
    cdef char padded[HEAD_SIZE]
    cdef const char* source = text
    cdef Py_ssize_t at
    if room < HEAD_SIZE:
        source = <const char*>memcpy(memset(padded, 0, HEAD_SIZE), text, min(length, <Py_ssize_t>HEAD_SIZE))
    cdef Head head = head_of(source, length)
    cdef uint64_t mixed = mixed_head(head)
    for at in range(HEAD_SIZE, length, 8):
        mixed = (mixed ^ mixed >> 32 ^ eight_at(text + min(at, length - 8))) * 0x9E3779B97F4A7C15ULL
    return Word(text, length, head, finished_hash(mixed))


cdef inline Word short_word_of(const char* text, Py_ssize_t length) noexcept nogil:
    """The same for a word that is known to be short, where SHORT_SIZE bytes may be read."""
    cdef Head head = Head(eight_at(text) & eight_at(masks_for(length)), 0, 0)
    return Word(text, length, head, finished_hash(mixed_head(head)))


cdef inline const char* text_of(HashTable table, const Entry* entry) noexcept nogil:
    """Where a long word's text is. For any other entry, some text that can be read."""
    return table.text + (entry.key & -<uint64_t>(entry.length > SHORT_SIZE))


cdef inline bint holds(HashTable table, const Entry* entry, Word word, bint is_short) noexcept nogil:
    """Whether the entry is this word's. Unless the word `is_short` for certain, no branch asks whether it is."""
    if is_short:
        return not (entry.key ^ word.head.first) | (entry.length ^ <uint64_t>word.length)
    if entry.length != word.length:
        return False
    cdef uint64_t if_long = -<uint64_t>(word.length > SHORT_SIZE)
    cdef const char* text = text_of(table, entry)
    cdef Head held = head_of(text, word.length)
    held.first = held.first & if_long | entry.key & ~if_long
    if differences(held, word.head):
        return False
    return word.length <= HEAD_SIZE or not memcmp(text, word.text, word.length)


cdef inline Entry* home_of(HashTable table, uint32_t hash) noexcept nogil:
    """Where the search for a word begins."""
    return table.entries + (hash & table.mask)


cdef inline Entry* entry_for(HashTable table, Word word, bint is_short) noexcept nogil:
    """The word's entry, or the empty one where it belongs."""
    cdef uint32_t place = word.hash
    while home_of(table, place).number and not holds(table, home_of(table, place), word, is_short):
        place += 1
    return home_of(table, place)
