"""The table of folded characters, and one call's view of it."""

from libc.stdint cimport uint8_t, uint32_t

from bayesfast._kernels.input.batches cimport Span
from bayesfast._kernels.simd.buffer cimport Buffer


cdef enum:
    PAGE_SIZE = 256  # code points
    PLANE_PAGES = 256
    PAGES = 0x1100
    LONGEST_FOLD = 62  # bytes
    SPACE = 32

cdef struct FoldedCharacter:  # what one code point becomes
    uint8_t length, case
    char text[LONGEST_FOLD]

cdef struct Pages:  # one call's own view of the pages, so that threads share nothing that changes
    void* folding
    bint lowers
    const char* ascii
    const FoldedCharacter* first
    uint32_t copied_planes  # a bit for each plane whose part of `others` has been set
    const FoldedCharacter* others[PAGES]


cdef class Folding:
    cdef object fold
    cdef bint lowers
    cdef const FoldedCharacter* pages[PAGES]  # NULL until filled
    cdef char ascii[128]  # what those characters become, which is one byte
    cdef list owners

    cdef int fill_page(self, int number) except -1


cdef int open_pages(Pages* pages, Folding folding) except -1
cdef int fold_document(Pages* pages, const Span* span, Buffer* out) except -1 nogil
