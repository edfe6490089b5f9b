"""Reading a sequence as codes, a piece at a time."""

from libc.stdint cimport int32_t

from bayesfast._kernels.input.batches cimport Span
from bayesfast._kernels.strings.symbols cimport SymbolMap


cdef enum:
    PIECE = 1024  # symbols read together


cdef Py_ssize_t read_codes(Span* span, const SymbolMap* symbols, int32_t* codes) noexcept nogil
