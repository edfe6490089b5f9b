"""An alphabet as lookup tables."""

cimport numpy as cnp

import numpy as np

cnp.import_array()


cdef class Coder:
    """`maps` has a pair (values, their codes) for characters, for integers and for codes."""

    def __cinit__(self, Py_ssize_t size, maps):
        cdef SymbolMap* symbols
        cdef int meaning, place, value
        self.size, self.bits, self.owners = size, max(1, (<object>size - 1).bit_length()), []
        for meaning in range(3):
            values, codes = np.asarray(maps[meaning][0], np.int64), np.asarray(maps[meaning][1], np.int32)
            if len(values) and (values.min() < 0 or codes.min() < 0 or codes.max() >= size):
                raise ValueError("expected non-negative values, and codes within the alphabet")
            is_small = values < max(1 << 16, 8 * size)
            direct = np.full(max(256, values[is_small].max(initial=0) + 1), UNKNOWN, np.int32)
            direct[values[is_small]] = codes[is_small]
            order = np.argsort(values[~is_small])
            large, large_codes = values[~is_small][order], codes[~is_small][order]
            self.owners += [direct, large, large_codes]
            symbols = &self.maps[meaning]
            symbols.is_identity = np.array_equal(values, np.arange(size)) and np.array_equal(values, codes)
            symbols.size, symbols.n_large = size if symbols.is_identity else len(direct), len(large)
            symbols.direct = <const int32_t*>cnp.PyArray_DATA(direct)
            symbols.large = <const int64_t*>cnp.PyArray_DATA(large)
            symbols.large_codes = <const int32_t*>cnp.PyArray_DATA(large_codes)
            for place in range(MAX_STEP):
                for value in range(256):
                    symbols.bytes[place][value] = UNKNOWN
                    if symbols.direct[value] != UNKNOWN and (place + 1) * self.bits < 32:
                        symbols.bytes[place][value] = symbols.direct[value] << place * self.bits
