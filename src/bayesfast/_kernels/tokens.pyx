"""Documents to word counts, without the GIL."""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memmove, memset

from bayesfast._kernels.batches cimport SEQUENCES, UINT8, UINT16, UINT32, UTF8, Batch, Span
from bayesfast._kernels.buffer cimport Buffer, reserve
from bayesfast._kernels.spans cimport view_sequence
from bayesfast._kernels.utf8 cimport next_code_point
from bayesfast._kernels.vector cimport prefetch
from bayesfast._kernels.vocabulary cimport HEAD_SIZE, Vocabulary, Word, entry_for, word_of

cnp.import_array()

cdef enum:
    PAGES = 0x1100  # of 256 code points
    LONGEST_FOLD = 62  # bytes
    CASED = 1
    IGNORABLE = 2  # neither hides nor is a cased letter
    CAPITAL_SIGMA = 0x3A3
    FINAL_SIGMA = 0x3C2
    SPACE = 32
    BURST = 32

cdef struct Fold:  # what one code point becomes: UTF-8, with a space for whatever is no part of a word
    uint8_t length, case
    char text[LONGEST_FOLD]

cdef struct Work:
    Buffer text, bounds, places  # of one document
    Buffer numbers, counts  # int32 and double, of all


cdef class Folding:
    """Case and accent folding by table. `fold(character)` gives its (bytes, whether cased, whether ignorable).

    Each page of the table is filled when first met, by Python's own Unicode rules.
    """

    cdef object fold
    cdef bint lowers
    cdef dict pages

    def __cinit__(self, fold, bint lowers):
        self.fold, self.lowers, self.pages = fold, lowers, {}

    cdef const Fold* page(self, int number) except NULL:
        cdef Fold* folds
        cdef bytes text
        cdef int i
        if number not in self.pages:
            memory = bytearray(256 * sizeof(Fold))
            folds = <Fold*><char*>memory
            for i in range(256):
                text, cased, ignorable = self.fold(chr(256 * number + i))
                if len(text) > LONGEST_FOLD or (number == 0 and i < 128 and len(text) != 1):
                    raise ValueError("a character folds to an unexpected length")
                folds[i].length, folds[i].case = len(text), CASED if cased else IGNORABLE if ignorable else 0
                memcpy(folds[i].text, <const char*>text, len(text))
            self.pages.setdefault(number, memory)
        return <const Fold*><char*>self.pages[number]


cdef struct Pages:  # one call's own view of the pages, so that threads share nothing that changes
    void* folding
    const Fold* first
    bint has_others
    const Fold* others[PAGES]


cdef int fetch_page(Pages* pages, int number) except -1 with gil:
    pages.others[number] = (<Folding>pages.folding).page(number)
    return 0


cdef inline const Fold* fold_of(Pages* pages, int32_t point) except NULL nogil:
    if point < 256:
        return pages.first + point
    if not pages.has_others:
        memset(pages.others, 0, sizeof(pages.others))
        pages.has_others = True
    if pages.others[point >> 8] == NULL:
        fetch_page(pages, point >> 8)
    return pages.others[point >> 8] + (point & 255)


cdef inline int32_t next_character(const Span* span, Py_ssize_t* position) noexcept nogil:
    cdef const char* at = span.data + position[0] * span.stride
    if span.dtype == UTF8:
        return next_code_point(<const uint8_t*>span.data, position, span.length)
    position[0] += 1
    if span.dtype == UINT8:
        return (<const uint8_t*>at)[0]
    return (<const uint16_t*>at)[0] if span.dtype == UINT16 else <int32_t>min((<const uint32_t*>at)[0], 0x10FFFFU)


cdef int cased_letter_follows(Pages* pages, const Span* span, Py_ssize_t position) except -1 nogil:
    cdef int case = IGNORABLE
    while case == IGNORABLE and position < span.length:
        case = fold_of(pages, next_character(span, &position)).case
    return case == CASED


cdef inline void copy_ascii(const Fold* folds, Span span, Py_ssize_t* position, Buffer* out) noexcept nogil:
    """Fold the run of one-byte ASCII characters at `position`, each of which stays one byte."""
    cdef Py_ssize_t at = position[0]
    cdef char* text = out.data + out.size - at
    while span.dtype in (UINT8, UTF8) and at < span.length and <uint8_t>span.data[at * span.stride] < 128:
        text[at] = folds[<uint8_t>span.data[at * span.stride]].text[0]
        at += 1
    out.size += at - position[0]
    position[0] = at


cdef int fold_document(Pages* pages, bint lowers, const Span* span, Buffer* out) except -1 nogil:
    """Write the folded text and then a space. A capital sigma at the end of a word lowers to the final form."""
    cdef Py_ssize_t at, start, position = 0
    cdef bint after_cased = False
    cdef const Fold* fold
    cdef int32_t point
    out.size = 0
    while position < span.length:
        reserve(out, span.length - position + LONGEST_FOLD)
        start = position
        copy_ascii(pages.first, span[0], &position, out)
        for at in range(position - 1, start - 1, -1):
            fold = pages.first + <uint8_t>span.data[at * span.stride]
            if fold.case != IGNORABLE:
                after_cased = fold.case == CASED
                break
        if position == span.length:
            break
        point = next_character(span, &position)
        if point == CAPITAL_SIGMA and lowers and after_cased and not cased_letter_follows(pages, span, position):
            point = FINAL_SIGMA
        fold = fold_of(pages, point)
        memcpy(out.data + out.size, fold.text, LONGEST_FOLD)
        out.size += fold.length
        after_cased = after_cased if fold.case == IGNORABLE else fold.case == CASED
    reserve(out, HEAD_SIZE)  # so that words can be read a whole head at a time
    memset(out.data + out.size, SPACE, HEAD_SIZE)
    out.size += 1
    return 0


cdef inline bint is_one_character(const char* text, Py_ssize_t length) noexcept nogil:
    cdef uint8_t lead = <uint8_t>text[0]
    return length == 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


cdef class Tokenizer:
    """Runs of two or more word characters that are not stop words, and n-grams of them joined by spaces."""

    cdef Folding folding
    cdef Vocabulary stop_words
    cdef Py_ssize_t shortest, longest

    def __cinit__(self, Folding folding not None, Vocabulary stop_words not None, Py_ssize_t shortest, Py_ssize_t longest):
        if not 1 <= shortest <= longest:
            raise ValueError("expected a range of n-grams from 1 up")
        self.folding, self.stop_words, self.shortest, self.longest = folding, stop_words, shortest, longest

    cdef Py_ssize_t find_tokens(self, Work* work) except -1 nogil:
        """Leave token i in text[bounds[2 i]:bounds[2 i + 1]], one space from the next if n-grams need it."""
        cdef char* text = work.text.data
        cdef Py_ssize_t i, start, length, edges = 0, kept = 0, written = 0
        cdef bint inside = False
        reserve(&work.bounds, (work.text.size + 1) * sizeof(Py_ssize_t))
        cdef Py_ssize_t* bounds = <Py_ssize_t*>work.bounds.data
        for i in range(work.text.size):  # without a branch, which would be mispredicted at every edge
            bounds[edges] = i
            edges += inside != (text[i] != SPACE)
            inside = text[i] != SPACE
        for i in range(0, edges, 2):
            start, length = bounds[i], bounds[i + 1] - bounds[i]
            if is_one_character(text + start, length) or (
                    self.stop_words.size and entry_for(self.stop_words, word_of(text + start, length, HEAD_SIZE)).number):
                continue
            if self.longest > 1:
                memmove(text + written, text + start, length + 1)
                start, written = written, written + length + 1
            bounds[2 * kept], bounds[2 * kept + 1] = start, start + length
            kept += 1
        return kept

    cdef int count_document(self, Work* work, Vocabulary words, bint grow) except -1 nogil:
        """Append the document's distinct words and their counts."""
        cdef Py_ssize_t i, j, n, n_tokens = self.find_tokens(work), longest = min(self.longest, n_tokens)
        cdef Py_ssize_t most = n_tokens * max(longest - self.shortest + 1, 0), found = 0, mask = 15, place
        cdef const Py_ssize_t* bounds = <Py_ssize_t*>work.bounds.data
        cdef int32_t number
        cdef Word word
        cdef Word burst[BURST]
        while mask < (8 if most < 512 else 2) * most:
            mask = 2 * mask + 1
        reserve(&work.places, (mask + 1) * sizeof(int32_t))
        reserve(&work.numbers, most * sizeof(int32_t))
        reserve(&work.counts, most * sizeof(double))
        cdef int32_t* places = <int32_t*>memset(work.places.data, 0, (mask + 1) * sizeof(int32_t))
        cdef int32_t* numbers = <int32_t*>(work.numbers.data + work.numbers.size)
        cdef double* counts = <double*>(work.counts.data + work.counts.size)
        for n in range(self.shortest, longest + 1):
            for i in range(n_tokens - n + 1):
                if i % BURST == 0:  # ask for several entries at once, as each may be a cache miss
                    for j in range(i, min(i + BURST, n_tokens - n + 1)):
                        burst[j - i] = word_of(work.text.data + bounds[2 * j], bounds[2 * (j + n) - 1] - bounds[2 * j], HEAD_SIZE)
                        prefetch(words.entries + (burst[j - i].hash >> (64 - words.bits)))
                word = burst[i % BURST]
                number = entry_for(words, word).number - 1
                if number < 0:
                    if not grow:
                        continue
                    number = words.add(word)
                place = (word.hash >> 16) & mask
                while places[place] and numbers[places[place] - 1] != number:
                    place = (place + 1) & mask
                if not places[place]:
                    numbers[found], counts[found] = number, 0
                    found += 1
                    places[place] = <int32_t>found
                counts[places[place] - 1] += 1
        work.numbers.size += found * sizeof(int32_t)
        work.counts.size += found * sizeof(double)
        return 0

    cdef int count_all(self, const Span* spans, Py_ssize_t n_rows, Pages* pages, Work* work, Vocabulary words, bint grow,
                       int64_t* ends) except -1 nogil:
        cdef Py_ssize_t row
        for row in range(n_rows):
            if spans[row].dtype not in (UINT8, UINT16, UINT32, UTF8):
                raise TypeError("expected a batch of strings")
            fold_document(pages, self.folding.lowers, spans + row, &work.text)
            self.count_document(work, words, grow)
            ends[row + 1] = work.numbers.size // sizeof(int32_t)
        return 0

    cdef tuple count_spans(self, const Span* spans, Py_ssize_t n_rows, Vocabulary words, bint grow, bint small):
        cdef cnp.npy_intp size = n_rows + 1
        cdef cnp.ndarray ends = cnp.PyArray_ZEROS(1, &size, cnp.NPY_INT64, 0), numbers, counts
        cdef Pages pages
        cdef Work work
        pages.folding, pages.first, pages.has_others = <void*>self.folding, self.folding.page(0), False
        memset(&work, 0, sizeof(Work))
        try:
            reserve(&work.numbers, 1)
            reserve(&work.counts, 1)
            if small:
                self.count_all(spans, n_rows, &pages, &work, words, grow, <int64_t*>cnp.PyArray_DATA(ends))
            else:
                with nogil:
                    self.count_all(spans, n_rows, &pages, &work, words, grow, <int64_t*>cnp.PyArray_DATA(ends))
            size = work.numbers.size // sizeof(int32_t)
            numbers, counts = cnp.PyArray_EMPTY(1, &size, cnp.NPY_INT32, 0), cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0)
            memcpy(cnp.PyArray_DATA(numbers), work.numbers.data, work.numbers.size)
            memcpy(cnp.PyArray_DATA(counts), work.counts.data, work.counts.size)
            return counts, numbers, ends
        finally:
            PyMem_RawFree(work.text.data)
            PyMem_RawFree(work.bounds.data)
            PyMem_RawFree(work.places.data)
            PyMem_RawFree(work.numbers.data)
            PyMem_RawFree(work.counts.data)

    def count(self, Batch batch not None, Vocabulary words not None, bint grow):
        """The (data, indices, indptr) of the documents' word counts. If `grow`, new words are added."""
        if batch.view.layout != SEQUENCES:
            raise TypeError("expected a batch of strings")
        return self.count_spans(batch.view.spans, batch.view.stop - batch.view.start, words, grow, False)

    def count_one(self, str document not None, Vocabulary words not None):
        """The fast path of `count`, for a single document."""
        cdef Span span
        view_sequence(document, &span)
        return self.count_spans(&span, 1, words, False, span.length < 4096)
