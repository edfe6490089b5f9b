"""Documents to word counts, without the GIL."""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memmove, memset

from bayesfast._kernels.input.batches cimport SEQUENCES, UINT8, UINT16, UINT32, UTF8, Batch, Span
from bayesfast._kernels.input.sequence_views cimport view_sequence
from bayesfast._kernels.simd.buffer cimport Buffer, reserve_bytes
from bayesfast._kernels.simd.vector cimport prefetch
from bayesfast._kernels.strings.utf8 cimport next_code_point
from bayesfast._kernels.strings.vocabulary cimport HEAD_SIZE, Vocabulary, Word, entry_for, word_of

cnp.import_array()


cdef enum:
    PAGES = 0x1100  # of 256 code points
    LONGEST_FOLD = 62  # bytes
    CASED = 1
    IGNORABLE = 2  # Unicode's Case_Ignorable: skipped when looking for a cased letter
    CAPITAL_SIGMA = 0x3A3
    FINAL_SIGMA = 0x3C2
    SPACE = 32
    PREFETCH_GROUP = 32  # words whose hash slots are prefetched together

cdef struct FoldedCharacter:  # what one code point becomes: UTF-8, with a space for whatever is no part of a word
    uint8_t length, case
    char text[LONGEST_FOLD]

cdef struct Buffers:
    Buffer text  # the current document, folded
    Buffer bounds  # where its tokens start and stop
    Buffer places  # a hash table from a word to its place among the document's counts
    Buffer numbers  # int32: the words of all documents so far
    Buffer counts  # double: their counts


cdef class Folding:
    """Case and accent folding by table. `fold(character)` gives its (bytes, whether cased, whether ignorable).

    Each page of the table is filled when first met, by Python's own Unicode rules.
    """

    cdef object fold
    cdef bint lowers
    cdef dict pages

    def __cinit__(self, fold, bint lowers):
        self.fold = fold
        self.lowers = lowers
        self.pages = {}

    cdef const FoldedCharacter* page(self, int number) except NULL:
        cdef FoldedCharacter* folds
        cdef bytes text
        cdef int i
        if number not in self.pages:
            memory = bytearray(256 * sizeof(FoldedCharacter))
            folds = <FoldedCharacter*><char*>memory
            for i in range(256):
                text, cased, ignorable = self.fold(chr(256 * number + i))
                if len(text) > LONGEST_FOLD or (number == 0 and i < 128 and len(text) != 1):
                    raise ValueError("a character folds to an unexpected length")
                folds[i].length = len(text)
                folds[i].case = CASED if cased else IGNORABLE if ignorable else 0
                memcpy(folds[i].text, <const char*>text, len(text))
            self.pages.setdefault(number, memory)
        return <const FoldedCharacter*><char*>self.pages[number]


cdef struct Pages:  # one call's own view of the pages, so that threads share nothing that changes
    void* folding
    const FoldedCharacter* first
    bint has_others
    const FoldedCharacter* others[PAGES]


cdef int fetch_page(Pages* pages, int number) except -1 with gil:
    pages.others[number] = (<Folding>pages.folding).page(number)
    return 0


cdef inline const FoldedCharacter* fold_of(Pages* pages, int32_t point) except NULL nogil:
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


cdef inline void copy_ascii(const FoldedCharacter* folds, Span span, Py_ssize_t* position, Buffer* out) noexcept nogil:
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
    cdef Py_ssize_t at, start
    cdef Py_ssize_t position = 0
    cdef bint after_cased = False
    cdef const FoldedCharacter* fold
    cdef int32_t point
    out.size = 0
    while position < span.length:
        reserve_bytes(out, span.length - position + LONGEST_FOLD)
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
    reserve_bytes(out, HEAD_SIZE)  # so that words can be read a whole head at a time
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
        self.folding = folding
        self.stop_words = stop_words
        self.shortest = shortest
        self.longest = longest

    cdef Py_ssize_t find_tokens(self, Buffers* buffers) except -1 nogil:
        """Find the document's tokens, and return how many there are. Token i is text[bounds[2 i]:bounds[2 i + 1]].

        If n-grams are wanted, the tokens are moved so that exactly one space lies between them.
        """
        cdef char* text = buffers.text.data
        cdef Py_ssize_t i, start, length
        cdef Py_ssize_t edges = 0
        cdef Py_ssize_t kept = 0
        cdef Py_ssize_t written = 0
        cdef bint inside = False
        reserve_bytes(&buffers.bounds, (buffers.text.size + 1) * sizeof(Py_ssize_t))
        cdef Py_ssize_t* bounds = <Py_ssize_t*>buffers.bounds.data
        for i in range(buffers.text.size):  # without a branch, which would be mispredicted at every edge
            bounds[edges] = i
            edges += inside != (text[i] != SPACE)
            inside = text[i] != SPACE
        for i in range(0, edges, 2):
            start = bounds[i]
            length = bounds[i + 1] - bounds[i]
            if is_one_character(text + start, length) or (
                    self.stop_words.size and entry_for(self.stop_words, word_of(text + start, length, HEAD_SIZE)).number):
                continue
            if self.longest > 1:
                memmove(text + written, text + start, length + 1)
                start = written
                written = written + length + 1
            bounds[2 * kept], bounds[2 * kept + 1] = start, start + length
            kept += 1
        return kept

    cdef int count_document(self, Buffers* buffers, Vocabulary words, bint grow) except -1 nogil:
        """Append the document's distinct words and their counts."""
        cdef Py_ssize_t i, j, n
        cdef Py_ssize_t n_tokens = self.find_tokens(buffers)
        cdef Py_ssize_t longest = min(self.longest, n_tokens)
        cdef Py_ssize_t place
        cdef Py_ssize_t most = n_tokens * max(longest - self.shortest + 1, 0)
        cdef Py_ssize_t found = 0
        cdef Py_ssize_t mask = 15
        cdef const Py_ssize_t* bounds = <Py_ssize_t*>buffers.bounds.data
        cdef int32_t number
        cdef Word word
        cdef Word group[PREFETCH_GROUP]
        while mask < (8 if most < 512 else 2) * most:
            mask = 2 * mask + 1
        reserve_bytes(&buffers.places, (mask + 1) * sizeof(int32_t))
        reserve_bytes(&buffers.numbers, most * sizeof(int32_t))
        reserve_bytes(&buffers.counts, most * sizeof(double))
        cdef int32_t* places = <int32_t*>memset(buffers.places.data, 0, (mask + 1) * sizeof(int32_t))
        cdef int32_t* numbers = <int32_t*>(buffers.numbers.data + buffers.numbers.size)
        cdef double* counts = <double*>(buffers.counts.data + buffers.counts.size)
        for n in range(self.shortest, longest + 1):
            for i in range(n_tokens - n + 1):
                if i % PREFETCH_GROUP == 0:  # ask for several entries at once, as each may be a cache miss
                    for j in range(i, min(i + PREFETCH_GROUP, n_tokens - n + 1)):
                        group[j - i] = word_of(
                            buffers.text.data + bounds[2 * j], bounds[2 * (j + n) - 1] - bounds[2 * j], HEAD_SIZE
                        )
                        prefetch(words.entries + (group[j - i].hash >> (64 - words.bits)))
                word = group[i % PREFETCH_GROUP]
                number = entry_for(words, word).number - 1
                if number < 0:
                    if not grow:
                        continue
                    number = words.add(word)
                place = (word.hash >> 16) & mask
                while places[place] and numbers[places[place] - 1] != number:
                    place = (place + 1) & mask
                if not places[place]:
                    numbers[found] = number
                    counts[found] = 0
                    found += 1
                    places[place] = <int32_t>found
                counts[places[place] - 1] += 1
        buffers.numbers.size += found * sizeof(int32_t)
        buffers.counts.size += found * sizeof(double)
        return 0

    cdef int count_all(
        self, const Span* spans, Py_ssize_t n_rows, Pages* pages, Buffers* buffers, Vocabulary words, bint grow, int64_t* ends
    ) except -1 nogil:
        cdef Py_ssize_t row
        for row in range(n_rows):
            if spans[row].dtype not in (UINT8, UINT16, UINT32, UTF8):
                raise TypeError("expected a batch of strings")
            fold_document(pages, self.folding.lowers, spans + row, &buffers.text)
            self.count_document(buffers, words, grow)
            ends[row + 1] = buffers.numbers.size // sizeof(int32_t)
        return 0

    cdef tuple count_spans(self, const Span* spans, Py_ssize_t n_rows, Vocabulary words, bint grow, bint small):
        cdef cnp.npy_intp size = n_rows + 1
        cdef cnp.ndarray numbers, counts
        cdef cnp.ndarray ends = cnp.PyArray_ZEROS(1, &size, cnp.NPY_INT64, 0)
        cdef Pages pages
        cdef Buffers buffers
        pages.folding = <void*>self.folding
        pages.first = self.folding.page(0)
        pages.has_others = False
        memset(&buffers, 0, sizeof(Buffers))
        try:
            reserve_bytes(&buffers.numbers, 1)
            reserve_bytes(&buffers.counts, 1)
            if small:
                self.count_all(spans, n_rows, &pages, &buffers, words, grow, <int64_t*>cnp.PyArray_DATA(ends))
            else:
                with nogil:
                    self.count_all(spans, n_rows, &pages, &buffers, words, grow, <int64_t*>cnp.PyArray_DATA(ends))
            size = buffers.numbers.size // sizeof(int32_t)
            numbers = cnp.PyArray_EMPTY(1, &size, cnp.NPY_INT32, 0)
            counts = cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0)
            memcpy(cnp.PyArray_DATA(numbers), buffers.numbers.data, buffers.numbers.size)
            memcpy(cnp.PyArray_DATA(counts), buffers.counts.data, buffers.counts.size)
            return counts, numbers, ends
        finally:
            PyMem_RawFree(buffers.text.data)
            PyMem_RawFree(buffers.bounds.data)
            PyMem_RawFree(buffers.places.data)
            PyMem_RawFree(buffers.numbers.data)
            PyMem_RawFree(buffers.counts.data)

    def count(self, Batch batch not None, Vocabulary words not None, bint grow):
        r"""The CSR (data, indices, indptr) of the documents' word counts. If `grow`, new words are added to `words`.

        For single words, a document's counts are::

            Counter(word for word in re.findall(r"\w\w+", fold(document)) if word not in stop_words)
        """
        if batch.view.layout != SEQUENCES:
            raise TypeError("expected a batch of strings")
        return self.count_spans(batch.view.spans, batch.view.stop - batch.view.start, words, grow, False)

    def count_one(self, str document not None, Vocabulary words not None):
        """The fast path of `count`, for a single document."""
        cdef Span span
        view_sequence(document, &span)
        return self.count_spans(&span, 1, words, False, span.length < 4096)
