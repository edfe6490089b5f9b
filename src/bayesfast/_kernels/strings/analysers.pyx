"""Analysers, which find the words or the character n-grams of documents, without the GIL."""

from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from bayesfast._kernels.input.batches cimport UINT8, UINT16, UINT32, UTF8, Batch, Rows, Span, sequences_in
from bayesfast._kernels.input.sequence_views cimport view_sequence
from bayesfast._kernels.simd.buffer cimport Buffer, reserve_bytes
from bayesfast._kernels.strings.folding cimport SPACE, Folding, Pages, fold_document, open_pages
from bayesfast._kernels.strings.utf8 cimport next_code_point
from bayesfast._kernels.strings.vocabulary cimport HEAD_SIZE, Vocabulary, entry_for, word_of
from bayesfast._kernels.strings.word_counter cimport LONGEST_NGRAM, QUEUED_WORDS, WordCounter, add_word


cdef extern from "Python.h":
    bint Py_UNICODE_ISSPACE(Py_UCS4 character) noexcept nogil  # `\s` of regular expressions

cdef enum:
    # UTF-8 has no bytes from FIRST_TAG up. Folding puts one of the next three before each character of that kind.
    FIRST_TAG = 0xF8
    UNSPACED = 0xF8  # a letter of a script that is written without spaces
    MARK = 0xF9  # a combining mark
    JOINER = 0xFA  # a zero-width joiner or non-joiner
    END_OF_RUN = 0xFF  # no character n-gram reaches past it
    HOLD_GIL_BELOW = 4096  # characters times n-gram lengths
    MOST_EXPECTED_ENTRIES = 1 << 22

cdef struct Scratch:
    Buffer text  # the current document, folded
    Buffer rewritten  # the same, in the form that the analyser needs
    Buffer bounds  # where its words start and stop

MAX_NGRAM = LONGEST_NGRAM
UNSPACED_TAG = bytes([UNSPACED])
MARK_TAG = bytes([MARK])
JOINER_TAG = bytes([JOINER])

cdef uint8_t WIDTHS[256]  # the bytes of a character, by its first one; 0 for a tag
WIDTHS[:] = [1] * 0xC0 + [2] * 0x20 + [3] * 0x10 + [4] * 8 + [0] * 8

# Multiplying by this de Bruijn sequence gives each power of two its own top 6 bits.
cdef uint64_t DE_BRUIJN = 0x03F79D71B4CB0A89
cdef uint8_t EXPONENTS[64]
EXPONENTS[:] = sorted(range(64), key=lambda exponent: (DE_BRUIJN << <int>exponent) >> 58)


cdef inline Py_ssize_t width_at(const char* text) noexcept nogil:
    return WIDTHS[<uint8_t>text[0]]


cdef inline char* copy_character(const char* text, char* out) noexcept nogil:
    """Return the end of the copy."""
    memcpy(out, text, 4)
    return out + width_at(text)


cdef inline char* end_word(char* out) noexcept nogil:
    out[0] = SPACE
    return out + 1


cdef inline char* start_rewriting(Scratch* scratch) except NULL nogil:
    """Room for the longest that any rewriting can make of the text, and for reading a word's head at its end."""
    scratch.rewritten.size = 0
    reserve_bytes(&scratch.rewritten, 3 * scratch.text.size + 2 * HEAD_SIZE)
    return scratch.rewritten.data


cdef inline void finish_rewriting(Scratch* scratch, char* end, int padding) noexcept nogil:
    memset(end, padding, HEAD_SIZE)
    scratch.rewritten.size = end - scratch.rewritten.data
    scratch.text, scratch.rewritten = scratch.rewritten, scratch.text


cdef class Analyser:
    """Folds documents, and hands their n-grams to a counter. Safe to share between threads.

    A subclass overrides `analyse` and sets `words_per_character`, a rough number of n-grams.
    """

    cdef Folding folding
    cdef Py_ssize_t shortest, longest
    cdef readonly double words_per_character

    def __cinit__(self, Folding folding not None, Py_ssize_t shortest, Py_ssize_t longest, *args, **kwargs):
        if not 1 <= shortest <= longest <= LONGEST_NGRAM:
            raise ValueError(f"expected a range of n-grams within 1 to {MAX_NGRAM}")
        self.folding = folding
        self.shortest = shortest
        self.longest = longest

    cdef int analyse(self, Scratch* scratch, WordCounter counter) except -1 nogil:
        """Add each n-gram of `scratch.text` to the counter. That text ends with a space that is no part of it."""
        raise NotImplementedError

    cdef int analyse_all(self, const Span* spans, Py_ssize_t count, Pages* pages, Scratch* scratch, WordCounter counter) except -1 nogil:
        cdef Py_ssize_t row
        for row in range(count):
            fold_document(pages, spans + row, &scratch.text)
            self.analyse(scratch, counter)
            counter.end_row()
        return 0

    cdef int count_spans(self, const Span* spans, Py_ssize_t count, WordCounter counter) except -1:
        cdef Pages pages
        cdef Scratch scratch
        cdef Py_ssize_t row
        cdef double size = 0
        for row in range(count):
            if spans[row].dtype not in (UINT8, UINT16, UINT32, UTF8):
                raise TypeError("expected a batch of strings")
            size += spans[row].length
        counter.expect(count, <Py_ssize_t>min(size * self.words_per_character + 8, <double>MOST_EXPECTED_ENTRIES))
        open_pages(&pages, self.folding)
        memset(&scratch, 0, sizeof(Scratch))
        try:
            if size * (self.longest - self.shortest + 1) < HOLD_GIL_BELOW:
                self.analyse_all(spans, count, &pages, &scratch, counter)
            else:
                with nogil:
                    self.analyse_all(spans, count, &pages, &scratch, counter)
        finally:
            counter.n_queued = 0  # after an error, they would point into the scratch
            PyMem_RawFree(scratch.text.data)
            PyMem_RawFree(scratch.rewritten.data)
            PyMem_RawFree(scratch.bounds.data)
        return 0

    def count(self, Batch batch not None, WordCounter counter not None):
        """Add a row to the counter for each document."""
        cdef const Rows* rows = sequences_in(batch)
        self.count_spans(rows.spans, rows.stop - rows.start, counter)

    def count_one(self, str document not None, WordCounter counter not None):
        """The fast path of `count`, for a single document."""
        cdef Span span
        view_sequence(document, &span)
        self.count_spans(&span, 1, counter)


cdef class WordAnalyser(Analyser):
    r"""Words that are not stop words, and n-grams of them joined by spaces.

    The folding turns whatever is no part of a word into a space. The words are then::

        re.findall(r"\S\S+", fold(document))

    If the folding `has_tags`, marks and joiners continue a word but do not start one, and joiners do not end one.
    A run of unspaced letters gives each pair of its characters as a word, or its only character.
    """

    cdef Vocabulary stop_words
    cdef bint has_tags

    def __cinit__(self, folding, shortest, longest, Vocabulary stop_words not None, bint has_tags):
        self.stop_words = stop_words
        self.has_tags = has_tags
        self.words_per_character = (self.longest - self.shortest + 1) / 5.0

    cdef int analyse(self, Scratch* scratch, WordCounter counter) except -1 nogil:
        cdef bint is_tagged = self.has_tags and holds_tag(scratch.text)
        if is_tagged:
            resolve_tags(scratch)
        cdef Py_ssize_t n_words = self.find_words(scratch, is_tagged)
        cdef const Py_ssize_t* bounds = <Py_ssize_t*>scratch.bounds.data
        cdef Py_ssize_t n, i
        for n in range(self.shortest, self.longest + 1):
            for i in range(n_words - n + 1):
                add_word(counter, scratch.text.data + bounds[2 * i], bounds[2 * (i + n) - 1] - bounds[2 * i])
        return 0

    cdef Py_ssize_t find_words(self, Scratch* scratch, bint keeps_single_characters) except -1 nogil:
        """Return how many words there are. Word i is text[bounds[2 i]:bounds[2 i + 1]].

        If n-grams are wanted, the words are moved so that exactly one space lies between them.
        """
        cdef char* text = scratch.text.data
        cdef Py_ssize_t i, start, length
        cdef Py_ssize_t kept = 0
        cdef Py_ssize_t written = 0
        cdef bint has_stop_words = self.stop_words.size != 0
        cdef bint is_kept
        reserve_bytes(&scratch.bounds, (scratch.text.size + 1) * sizeof(Py_ssize_t))
        cdef Py_ssize_t* bounds = <Py_ssize_t*>scratch.bounds.data
        for i in range(0, find_edges(scratch.text, bounds), 2):  # every word is written and only some are kept, with no branch
            start = bounds[i]
            length = bounds[i + 1] - bounds[i]
            is_kept = (length != width_at(text + start)) | keeps_single_characters
            if has_stop_words:
                is_kept &= not entry_for(self.stop_words.table, word_of(text + start, length, HEAD_SIZE), False).number
            if self.longest > 1:
                memmove(text + written, text + start, length + 1)
                start = written
                written += is_kept * (length + 1)
            bounds[2 * kept], bounds[2 * kept + 1] = start, start + length
            kept += is_kept
        return kept


cdef inline uint64_t non_spaces_in(const uint8_t* text) noexcept nogil:
    """A bit for each of 8 bytes, the first one lowest."""
    cdef uint64_t low_bits = 0x7F7F7F7F7F7F7F7FULL
    cdef uint64_t eight = 0x2020202020202020ULL ^ (
        <uint64_t>text[0] | <uint64_t>text[1] << 8 | <uint64_t>text[2] << 16 | <uint64_t>text[3] << 24
        | <uint64_t>text[4] << 32 | <uint64_t>text[5] << 40 | <uint64_t>text[6] << 48 | <uint64_t>text[7] << 56
    )
    cdef uint64_t top_bits = ((eight & low_bits) + low_bits | eight) & ~low_bits  # of the bytes that are not 0
    return ((top_bits >> 7) * 0x0102040810204080ULL) >> 56


cdef inline Py_ssize_t find_edges(Buffer text, Py_ssize_t* edges) noexcept nogil:
    """Write where each run of non-spaces starts and stops, and return how many places those are."""
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t start, offset
    cdef uint64_t inside, changes
    cdef uint64_t was_inside = 0
    for start from 0 <= start < text.size by 64:
        inside = 0
        for offset from 0 <= offset < min(text.size - start, 64) by 8:
            inside |= non_spaces_in(<const uint8_t*>text.data + start + offset) << offset
        changes = inside ^ (inside << 1 | was_inside)
        was_inside = inside >> 63
        while changes:
            edges[count] = start + EXPONENTS[((changes & -changes) * DE_BRUIJN) >> 58]  # its lowest bit
            count += 1
            changes &= changes - 1
    return count


cdef inline bint holds_tag(Buffer text) noexcept nogil:
    cdef uint8_t highest = 0
    cdef Py_ssize_t i
    for i in range(text.size):
        highest = max(highest, <uint8_t>text.data[i])
    return highest >= FIRST_TAG


cdef int resolve_tags(Scratch* scratch) except -1 nogil:
    """Rewrite the text as its words, with a space after each."""
    cdef char* out = start_rewriting(scratch)
    cdef const char* text = scratch.text.data
    cdef const char* end = text + scratch.text.size
    while text < end:
        if text[0] == SPACE:
            text += 1
        elif <uint8_t>text[0] == UNSPACED:
            text = write_pairs(text, &out)
        elif <uint8_t>text[0] >= FIRST_TAG:  # with no word to continue
            text += 1 + width_at(text + 1)
        else:
            text = write_word(text, &out)
    finish_rewriting(scratch, out, SPACE)
    return 0


cdef inline const char* write_word(const char* text, char** out) noexcept nogil:
    """Write the word that starts here, unless it is one character. Return where it stops."""
    cdef char* start = out[0]
    cdef char* written = start
    cdef char* end = start  # without joiners at the end
    cdef uint8_t first
    while <uint8_t>text[0] not in (SPACE, UNSPACED):
        first = text[0]
        text += first >= FIRST_TAG
        written = copy_character(text, written)
        text += width_at(text)
        end = end if first == JOINER else written
    out[0] = start if end - start == width_at(start) else end_word(end)
    return text


cdef inline const char* write_pairs(const char* text, char** out) noexcept nogil:
    """Write the pairs of the unspaced run that starts here, or its only character. Return where it stops."""
    cdef const char* previous = text + 1
    cdef char* written = out[0]
    text = previous + width_at(previous)
    if <uint8_t>text[0] not in (UNSPACED, MARK):
        written = end_word(copy_character(previous, written))
    while <uint8_t>text[0] in (UNSPACED, MARK):
        written = end_word(copy_character(text + 1, copy_character(previous, written)))
        previous = text + 1
        text = previous + width_at(previous)
    out[0] = written
    return text


cdef class CharacterAnalyser(Analyser):
    r"""The n-grams of each run of characters. The runs are::

        [f" {word} " for word in fold(document).split(" ") if word] if within_words else [re.sub(r"\s\s+", " ", fold(document))]

    If `within_words`, a run that is too short for any n-gram counts as one.
    """

    cdef bint within_words

    def __cinit__(self, folding, shortest, longest, bint within_words):
        self.within_words = within_words
        self.words_per_character = self.longest - self.shortest + 1

    cdef int analyse(self, Scratch* scratch, WordCounter counter) except -1 nogil:
        if self.within_words:
            pad_words(scratch)
            if self.shortest > 3:  # a padded word has at least three characters
                add_short_runs(scratch.text, self.shortest, counter)
        else:
            shorten_spaces(scratch)
        return add_ngrams(scratch.text, self.shortest, self.longest, counter)


cdef int pad_words(Scratch* scratch) except -1 nogil:
    """Rewrite each word as a run, between two spaces."""
    cdef char* out = start_rewriting(scratch)
    cdef const char* text = scratch.text.data
    cdef char[4] between_words = [SPACE, <char>END_OF_RUN, SPACE, SPACE]
    cdef Py_ssize_t i
    cdef bint is_inside
    cdef bint was_inside = False
    out[0] = SPACE
    out += 1
    for i in range(scratch.text.size):  # without a branch, which would be mispredicted at every edge
        is_inside = text[i] != SPACE
        memcpy(out, between_words, 4)
        out[0] = text[i]
        out += is_inside + 3 * (was_inside > is_inside)
        was_inside = is_inside
    finish_rewriting(scratch, out - 1, END_OF_RUN)
    return 0


cdef int shorten_spaces(Scratch* scratch) except -1 nogil:
    """Rewrite the text as one run. A lone whitespace character stays as it is, and several become one space."""
    cdef char* out = start_rewriting(scratch)
    cdef char* previous = out
    cdef const char* text = scratch.text.data
    cdef Py_ssize_t start
    cdef Py_ssize_t position = 0
    cdef Py_ssize_t size = scratch.text.size - 1
    cdef int32_t point
    cdef bint is_space
    cdef bint was_space = False
    while position < size:
        start = position
        point = next_code_point(<const uint8_t*>text, &position, size)
        is_space = Py_UNICODE_ISSPACE(point)
        if is_space & was_space:
            previous[0] = SPACE
            out = previous + 1
        else:
            previous = out
            out = copy_character(text + start, out)
        was_space = is_space
    finish_rewriting(scratch, out, END_OF_RUN)
    return 0


cdef int add_short_runs(Buffer runs, Py_ssize_t shortest, WordCounter counter) except -1 nogil:
    cdef Py_ssize_t start = 0
    cdef Py_ssize_t end, n_characters
    while start < runs.size:
        end = start
        n_characters = 0
        while width_at(runs.data + end):
            end += width_at(runs.data + end)
            n_characters += 1
        if n_characters < shortest:
            add_word(counter, runs.data + start, end - start)
        start = end + 1
    return 0


cdef int add_ngrams(Buffer runs, Py_ssize_t shortest, Py_ssize_t longest, WordCounter counter) except -1 nogil:
    """Every n-gram is queued, and only those within a run are kept, which needs no branch at a run's end."""
    cdef const char* start = runs.data
    cdef Py_ssize_t width, length, _
    cdef Py_ssize_t n_queued = counter.n_queued
    while start < runs.data + runs.size:
        length = 0
        for _ in range(1, shortest):
            length += width_at(start + length)
        for _ in range(shortest, longest + 1):
            width = width_at(start + length)
            length += width
            counter.texts[n_queued] = start
            counter.lengths[n_queued] = length
            n_queued += width != 0
        start += max(width_at(start), 1)
        if n_queued >= QUEUED_WORDS:
            counter.n_queued = n_queued
            counter.flush()
            n_queued = 0
    counter.n_queued = n_queued
    return 0
