"""An alphabet as lookup tables."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

import numpy as np

cnp.import_array()


cdef class Coder:
    """Maps the values in sequences to the codes 0 to size - 1 of an alphabet.

    `maps` has a pair (values, their codes) for characters, for integers and for codes.
    """

    def __cinit__(self, Py_ssize_t size, maps):
        cdef SymbolMap* symbols
        cdef int meaning
        self.size = size
        self.bits = max(1, (<object>size - 1).bit_length())
        self.owners = []
        for meaning in range(3):
            values = np.asarray(maps[meaning][0], np.int64)
            codes = np.asarray(maps[meaning][1], np.int32)
            if len(values) and (values.min() < 0 or codes.min() < 0 or codes.max() >= size):
                raise ValueError("expected non-negative values, and codes within the alphabet")
            is_small = values < max(1 << 16, 8 * size)
            direct = np.full(max(256, values[is_small].max(initial=0) + 1), UNKNOWN, np.int32)
            direct[values[is_small]] = codes[is_small]
            order = np.argsort(values[~is_small])
            large = values[~is_small][order]
            large_codes = codes[~is_small][order]
            self.owners += [direct, large, large_codes]
            symbols = &self.maps[meaning]
            symbols.is_identity = np.array_equal(values, np.arange(size)) and np.array_equal(values, codes)
            symbols.size = size if symbols.is_identity else len(direct)
            symbols.n_large = len(large)
            symbols.direct = <const int32_t*>cnp.PyArray_DATA(direct)
            symbols.large = <const int64_t*>cnp.PyArray_DATA(large)
            symbols.large_codes = <const int32_t*>cnp.PyArray_DATA(large_codes)
            symbols.has_nibbles = size < 256 and fill_nibbles(symbols)


cdef bint fill_nibbles(SymbolMap* symbols) noexcept:
    """Build the table for `translate16`. Return False if the known bytes do not fit it."""
    cdef int low, value, found
    for low in range(16):
        found = 0
        symbols.nibbles[low], symbols.nibbles[16 + low], symbols.nibbles[32 + low] = low, low, 255
        for value in range(low, 256, 16):
            if symbols.direct[value] == UNKNOWN:
                continue
            if found == 2 or (found and symbols.direct[value] != symbols.nibbles[32 + low]):
                return False
            if not found:
                symbols.nibbles[low] = value
            symbols.nibbles[16 + low], symbols.nibbles[32 + low] = value, symbols.direct[value]
            found += 1
    return True
