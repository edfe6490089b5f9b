"""Lowercasing and accent stripping, from a document in any encoding to UTF-8, without the GIL."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from bayesfast._kernels.input.batches cimport UINT8, UINT16, UTF8, Span
from bayesfast._kernels.simd.buffer cimport Buffer, reserve_bytes
from bayesfast._kernels.strings.utf8 cimport next_code_point
from bayesfast._kernels.strings.vocabulary cimport HEAD_SIZE, eight_at


cdef enum:
    CASED = 1
    IGNORABLE = 2  # Unicode's Case_Ignorable: skipped when looking for a cased letter
    CAPITAL_SIGMA = 0x3A3
    FINAL_SIGMA = 0x3C2


cdef class Folding:
    """Folding by table. `fold(character)` gives its (bytes, whether cased, whether ignorable).

    Each page of the table is filled when first met, by Python's own Unicode rules.
    """

    def __cinit__(self, fold, bint lowers):
        self.fold = fold
        self.lowers = lowers
        self.owners = []
        self.fill_page(0)
        for point in range(128):
            self.ascii[point] = self.pages[0][point].text[0]

    cdef int fill_page(self, int number) except -1:
        memory = bytearray(PAGE_SIZE * sizeof(FoldedCharacter))
        cdef FoldedCharacter* folds = <FoldedCharacter*><char*>memory
        cdef bytes text
        cdef int i
        for i in range(PAGE_SIZE):
            text, cased, ignorable = self.fold(chr(PAGE_SIZE * number + i))
            if len(text) > LONGEST_FOLD or (number == 0 and i < 128 and len(text) != 1):
                raise ValueError("a character folds to an unexpected length")
            folds[i].length = len(text)
            folds[i].case = CASED if cased else IGNORABLE if ignorable else 0
            memcpy(folds[i].text, <const char*>text, len(text))
        self.owners.append(memory)
        with cython.critical_section(self):
            self.pages[number] = folds
        return 0


cdef int open_pages(Pages* pages, Folding folding) except -1:
    pages.folding = <void*>folding
    pages.lowers = folding.lowers
    pages.ascii = folding.ascii
    with cython.critical_section(folding):
        pages.first = folding.pages[0]
    pages.copied_planes = 0
    return 0


cdef int fetch_page(Pages* pages, int number) except -1 with gil:
    """Fetch all that the table has of the page's plane, since each fetch waits for the GIL."""
    cdef Folding folding = <Folding>pages.folding
    cdef int plane = number // PLANE_PAGES
    cdef bint is_filled
    with cython.critical_section(folding):
        is_filled = folding.pages[number] != NULL
    if not is_filled:
        folding.fill_page(number)
    with cython.critical_section(folding):
        memcpy(&pages.others[plane * PLANE_PAGES], &folding.pages[plane * PLANE_PAGES], PLANE_PAGES * sizeof(void*))
    pages.copied_planes |= 1 << plane
    return 0


cdef inline const FoldedCharacter* fold_of(Pages* pages, uint32_t point) except NULL nogil:
    cdef uint32_t number = point // PAGE_SIZE
    if number == 0:
        return pages.first + point
    if not pages.copied_planes >> (number // PLANE_PAGES) & 1 or pages.others[number] == NULL:
        fetch_page(pages, number)
    return pages.others[number] + point % PAGE_SIZE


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


cdef inline void copy_ascii(const char* folds, Span span, Py_ssize_t* position, Buffer* out) noexcept nogil:
    """Fold the run of one-byte ASCII characters at `position`, each of which stays one byte."""
    cdef Py_ssize_t at = position[0]
    cdef char* text = out.data + out.size - at
    cdef int i
    if span.dtype not in (UINT8, UTF8) or span.stride != 1:
        return
    while at + 8 <= span.length and not eight_at(span.data + at) & 0x8080808080808080ULL:
        for i in range(8):
            text[at + i] = folds[span.data[at + i] & 127]
        at += 8
    while at < span.length and <uint8_t>span.data[at] < 128:
        text[at] = folds[span.data[at] & 127]
        at += 1
    out.size += at - position[0]
    position[0] = at


cdef int fold_document(Pages* pages, const Span* span, Buffer* out) except -1 nogil:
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
        copy_ascii(pages.ascii, span[0], &position, out)
        for at in range(position - 1, start - 1, -1):
            fold = pages.first + <uint8_t>span.data[at * span.stride]
            if fold.case != IGNORABLE:
                after_cased = fold.case == CASED
                break
        if position == span.length:
            break
        point = next_character(span, &position)
        if point == CAPITAL_SIGMA and pages.lowers and after_cased and not cased_letter_follows(pages, span, position):
            point = FINAL_SIGMA
        fold = fold_of(pages, point)
        memcpy(out.data + out.size, fold.text, LONGEST_FOLD)
        out.size += fold.length
        after_cased = after_cased if fold.case == IGNORABLE else fold.case == CASED
    reserve_bytes(out, HEAD_SIZE)  # so that words can be read a whole head at a time
    memset(out.data + out.size, SPACE, HEAD_SIZE)
    out.size += 1
    return 0
