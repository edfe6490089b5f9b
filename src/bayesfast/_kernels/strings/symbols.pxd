"""Looking up a symbol's code."""

from libc.stdint cimport int32_t, int64_t, uint8_t


cdef enum:
    UNKNOWN = -1

cdef struct SymbolMap:  # from a sequence's values to the alphabet's codes
    bint has_nibbles  # whether the known bytes fit the table of `translate16`, as DNA's do
    uint8_t nibbles[48]
    bint is_identity  # on the values below `size`
    Py_ssize_t size
    const int32_t* direct  # of the values below `size`, and at least of all bytes
    Py_ssize_t n_large
    const int64_t* large  # the other known values, sorted
    const int32_t* large_codes


cdef class Coder:
    cdef SymbolMap maps[3]  # by Meaning
    cdef readonly Py_ssize_t size
    cdef readonly int bits
    cdef list owners


cdef inline int32_t code_of(const SymbolMap* symbols, int64_t value) noexcept nogil:
    """The value's code, or UNKNOWN."""
    cdef Py_ssize_t middle
    cdef Py_ssize_t low = 0
    cdef Py_ssize_t high = symbols.n_large
    if <size_t>value < <size_t>symbols.size:
        return symbols.direct[value]
    while low < high:
        middle = (low + high) // 2
        if symbols.large[middle] == value:
            return symbols.large_codes[middle]
        low, high = (middle + 1, high) if symbols.large[middle] < value else (low, middle)
    return UNKNOWN
