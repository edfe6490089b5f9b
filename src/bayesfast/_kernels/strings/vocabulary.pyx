"""Strings to numbers, without the GIL."""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp, memcpy, memset

from bayesfast._kernels.input.batches cimport SEQUENCES, UINT8, UTF8, Batch, Span
from bayesfast._kernels.simd.buffer cimport Buffer, reserve_bytes
from bayesfast._kernels.simd.vector cimport prefetch

import numpy as np

from bayesfast._memory import require_memory

cnp.import_array()


cdef enum:
    FEWEST_BITS = 7
    # Smaller tables are kept emptier, since each collision is a mispredicted branch.
    SMALL_BITS = 13
    MEDIUM_BITS = 17
    CHECKED_BITS = 22  # from here on, a table is made only if there is memory for the words that will fill it
    BYTES_PER_ENTRY = 48  # with the text and the counts of those words
    RECENT_WORDS = 512
    AHEAD = 16  # words between a prefetch and its use

cdef struct RecentWord:  # a column's few categories are found faster among these than in the table
    Head head
    int32_t length, number

cdef struct SortKey:  # a word, as `compare` sorts it
    uint64_t prefix  # 8 bytes that decide most comparisons, the first one highest
    const char* text
    int32_t length, number


cdef int compare(const void* first, const void* second) noexcept nogil:
    cdef const SortKey* a = <const SortKey*>first
    cdef const SortKey* b = <const SortKey*>second
    if a.prefix != b.prefix:
        return -1 if a.prefix < b.prefix else 1
    cdef int order = memcmp(a.text, b.text, min(a.length, b.length))
    return order if order else a.length - b.length


cdef inline uint64_t big_endian(uint64_t eight) noexcept nogil:
    """The number that sorts as these bytes do in memory."""
    cdef uint8_t parts[8]
    memcpy(parts, &eight, 8)
    return (<uint64_t>parts[0] << 56 | <uint64_t>parts[1] << 48 | <uint64_t>parts[2] << 40 | <uint64_t>parts[3] << 32
            | <uint64_t>parts[4] << 24 | <uint64_t>parts[5] << 16 | <uint64_t>parts[6] << 8 | <uint64_t>parts[7])


cdef inline SortKey sort_key(Vocabulary words, Py_ssize_t number, bint by_second_eight) noexcept nogil:
    cdef const int64_t* ends = <int64_t*>words.ends.data
    cdef const char* text = words.text.data + ends[number]
    cdef Py_ssize_t length = ends[number + 1] - ends[number]
    cdef Head head = head_of(text, length)
    return SortKey(big_endian(head.second if by_second_eight else head.first), text, <int32_t>length, <int32_t>number)


cdef inline Py_ssize_t capacity_of(int bits) noexcept nogil:
    """The most words for a table of 2 ** bits entries."""
    return <Py_ssize_t>1 << (bits - 1 - (bits < SMALL_BITS) - (bits < MEDIUM_BITS))


cdef inline Entry new_entry(Vocabulary words, Word word, Py_ssize_t number) noexcept nogil:
    cdef uint64_t key = word.head.first if word.length <= SHORT_SIZE else <uint64_t>(<int64_t*>words.ends.data)[number]
    return Entry(key, <uint32_t>word.length, <int32_t>number + 1)


cdef inline void insert_by_length(HashTable table, Entry entry, uint32_t place) noexcept nogil:
    """Longer words make way, since short ones are looked up more often."""
    cdef Entry* held
    while entry.number:
        held = home_of(table, place)
        if not held.number or held.length > entry.length:
            held[0], entry = entry, held[0]
        place += 1


cdef class Vocabulary:
    """Words numbered in the order of their arrival. It never changes once a model holds it."""

    def __cinit__(self, words=()):
        cdef bytes text
        reserve_bytes(&self.text, HEAD_SIZE)
        memset(self.text.data, 0, HEAD_SIZE)
        reserve_bytes(&self.ends, sizeof(int64_t))
        (<int64_t*>self.ends.data)[0] = 0
        self.ends.size = sizeof(int64_t)
        self.rehash()
        for word in words:
            text = str.encode(word, "utf-8", "surrogatepass")
            self.add(word_of(text, len(text), 0))

    def __dealloc__(self):
        PyMem_RawFree(self.text.data)
        PyMem_RawFree(self.ends.data)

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
        cdef const int64_t* ends = <int64_t*>self.ends.data
        result = np.empty(self.size, np.int64)
        cdef int64_t[::1] lengths = result
        cdef Py_ssize_t i
        for i in range(self.size):
            lengths[i] = ends[i + 1] - ends[i]
        return np.frombuffer(self.text.data[:self.text.size], np.uint8), result

    cdef Word word_at(self, Py_ssize_t number) noexcept nogil:
        cdef const int64_t* ends = <int64_t*>self.ends.data
        return word_of(self.text.data + ends[number], ends[number + 1] - ends[number], HEAD_SIZE)

    cdef int append(self, const char* text, Py_ssize_t length) except -1 nogil:
        """Give a word the next number, without entering it in the hash table."""
        if self.size == INT32_MAX - 1 or length > INT32_MAX:
            raise ValueError("There are over 2^31 distinct strings, or one of over 2^31 bytes. Use fewer or shorter ones.")
        reserve_bytes(&self.text, length + HEAD_SIZE)
        reserve_bytes(&self.ends, sizeof(int64_t))
        memcpy(self.text.data + self.text.size, text, length)
        self.table.text = self.text.data
        self.text.size += length
        self.ends.size += sizeof(int64_t)
        self.size += 1
        (<int64_t*>self.ends.data)[self.size] = self.text.size
        return 0

    cdef int rehash(self) except -1:
        """Enter all the words in a new table, which is a NumPy array since those get large pages."""
        cdef int bits = FEWEST_BITS
        cdef Py_ssize_t number
        cdef Word word
        while capacity_of(bits) < self.size:
            bits += 1
        if bits >= CHECKED_BITS:
            require_memory(
                <int64_t>BYTES_PER_ENTRY << bits, f"A vocabulary of {self.size:,} strings and more",
                "Use fewer distinct strings or, for text, shorter n-grams.",
            )
        self.entry_array = np.zeros(<int64_t>sizeof(Entry) << bits, np.uint8)
        self.table = HashTable(<Entry*>cnp.PyArray_DATA(self.entry_array), (<uint64_t>1 << bits) - 1, self.text.data)
        self.capacity = capacity_of(bits)
        for number in range(self.size):
            if number + AHEAD < self.size:
                prefetch(home_of(self.table, self.word_at(number + AHEAD).hash))
            word = self.word_at(number)
            if entry_for(self.table, word, False).number:
                raise ValueError("a word occurs twice")
            insert_by_length(self.table, new_entry(self, word, number), word.hash)
        return 0

    cdef int32_t add(self, Word word) except -1 nogil:
        """Return the word's number, adding the word if it is new."""
        cdef Entry* entry = entry_for(self.table, word, False)
        if entry.number:
            return entry.number - 1
        self.append(word.text, word.length)
        if self.size <= self.capacity:
            entry[0] = new_entry(self, word, self.size - 1)
        else:
            with gil:
                self.rehash()
        return <int32_t>self.size - 1

    def selected(self, const Py_ssize_t[:] numbers not None):
        """A new vocabulary of these distinct words, in this order."""
        cdef Vocabulary words = Vocabulary()
        cdef const int64_t* ends = <int64_t*>self.ends.data
        cdef Py_ssize_t i
        for i in range(numbers.shape[0]):
            if not 0 <= numbers[i] < self.size:
                raise IndexError(f"there is no word {numbers[i]}")
            words.append(self.text.data + ends[numbers[i]], ends[numbers[i] + 1] - ends[numbers[i]])
        words.rehash()
        return words

    def union(self, Vocabulary other not None):
        """(the words of two sorted vocabularies in order, the new numbers of this one's, and those of the other's)."""
        cdef Vocabulary words = Vocabulary()
        my_numbers = np.empty(self.size, np.intp)
        their_numbers = np.empty(other.size, np.intp)
        cdef Py_ssize_t[::1] mine = my_numbers
        cdef Py_ssize_t[::1] theirs = their_numbers
        cdef Py_ssize_t i = 0
        cdef Py_ssize_t j = 0
        cdef SortKey first, second
        cdef int order
        while i < self.size or j < other.size:
            if i < self.size:
                first = sort_key(self, i, False)
            if j < other.size:
                second = sort_key(other, j, False)
            order = 1 if i == self.size else -1 if j == other.size else compare(&first, &second)
            if order <= 0:
                mine[i] = words.size
                i += 1
            if order >= 0:
                theirs[j] = words.size
                j += 1
                first = second
            words.append(first.text, first.length)
        if words.size == self.size:
            return self, my_numbers, their_numbers
        words.rehash()
        return words, my_numbers, their_numbers

    def numbers_of(self, Vocabulary other not None):
        """The number here of each of another vocabulary's words, or -1."""
        result = np.empty(other.size, np.intp)
        cdef Py_ssize_t[::1] out = result
        cdef Py_ssize_t i
        for i in range(other.size):
            out[i] = entry_for(self.table, other.word_at(i), False).number - 1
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
        cdef RecentWord recent_words[RECENT_WORDS]
        cdef RecentWord* recent
        cdef int32_t number
        memset(recent_words, -1, sizeof(recent_words))
        with nogil:
            for i in range(out.shape[0]):
                span = batch.view.spans + i
                if span.dtype not in (UINT8, UTF8) or (span.stride != 1 and span.length > 1):
                    raise TypeError("expected UTF-8 strings")
                word = word_of(span.data, span.length, span.room)
                recent = &recent_words[word.hash % RECENT_WORDS]
                if self.size > RECENT_WORDS // 8:
                    number = entry_for(self.table, word, False).number - 1
                else:
                    number = -1 if differences(recent.head, word.head) | (recent.length ^ word.length) else recent.number
                if number < 0:
                    number = self.add(word_of(span.data, span.length, span.room))  # again, so that `word` stays in registers
                    recent[0] = RecentWord(word.head, word.length if word.length <= HEAD_SIZE else -1, number)
                out[i] = number
        return result

    def sorted_numbers(self):
        """The words' numbers in the order of their code points, which is that of their UTF-8 bytes."""
        prefix_array = np.empty(self.size, np.uint64)
        cdef uint64_t[::1] prefixes = prefix_array
        cdef Py_ssize_t i
        for i in range(self.size):
            prefixes[i] = sort_key(self, i, False).prefix
        result = prefix_array.argsort()
        prefixes = prefix_array.take(result)
        cdef Py_ssize_t[::1] order = result
        cdef Buffer tied = Buffer(NULL, 0, 0)
        cdef Py_ssize_t first = 0
        try:
            with nogil:
                for i in range(1, self.size + 1):
                    if i == self.size or prefixes[i] != prefixes[first]:
                        if i - first > 1:
                            sort_tied(self, &order[first], i - first, &tied)
                        first = i
        finally:
            PyMem_RawFree(tied.data)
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
        cdef Entry* entry
        with nogil:
            for i in range(self.size):
                length = old_ends[order[i] + 1] - old_ends[order[i]]
                memcpy(self.text.data + ends[i], source + old_ends[order[i]], length)
                ends[i + 1] = ends[i] + length
                renumbered[order[i] + 1] = <int32_t>i + 1
            for i in range(<Py_ssize_t>self.table.mask + 1):
                entry = self.table.entries + i
                entry.number = renumbered[entry.number]
                if entry.length > SHORT_SIZE:
                    entry.key = ends[entry.number - 1]
        return result


cdef int sort_tied(Vocabulary words, Py_ssize_t* numbers, Py_ssize_t count, Buffer* scratch) except -1 nogil:
    """Sort the numbers of words whose first 8 bytes are the same."""
    cdef Py_ssize_t i
    reserve_bytes(scratch, count * sizeof(SortKey))
    cdef SortKey* keys = <SortKey*>scratch.data
    for i in range(count):
        keys[i] = sort_key(words, numbers[i], True)
    qsort(keys, count, sizeof(SortKey), compare)
    for i in range(count):
        numbers[i] = keys[i].number
    return 0


def from_arrays(const uint8_t[::1] text not None, const int64_t[::1] lengths not None):
    """The inverse of `Vocabulary.to_arrays`. It raises a ValueError unless the words are distinct and are UTF-8."""
    cdef Vocabulary words = Vocabulary()
    cdef const char* first = <const char*>&text[0] if text.shape[0] else <const char*>b""
    cdef Py_ssize_t i
    cdef Py_ssize_t start = 0
    reserve_bytes(&words.ends, lengths.shape[0] * sizeof(int64_t))
    reserve_bytes(&words.text, text.shape[0])
    for i in range(lengths.shape[0]):
        if not 0 <= lengths[i] <= text.shape[0] - start:
            raise ValueError("the words are longer than their text")
        PyUnicode_DecodeUTF8(first + start, lengths[i], "surrogatepass")
        words.append(first + start, lengths[i])
        start += lengths[i]
    if start != text.shape[0]:
        raise ValueError("the words are shorter than their text")
    words.rehash()
    return words
