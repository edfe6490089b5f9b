"""Batches of sequences that point into the user's strings and arrays."""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.dict cimport PyDict_GetItemWithError
from cpython.object cimport PyObject
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from bayesfast._kernels.input.batches cimport (
    CHARACTERS, CODES, INT64, INTEGERS, SEQUENCES, UINT8, UINT16, UINT32, UNREADABLE, UTF8, Batch, DType, Meaning, Rows, Span,
    Strided, checked_data, dtype_of, strided, view_matrix,
)

import operator

import numpy as np

cnp.import_array()


cdef extern from "Python.h":
    int PyUnicode_KIND(object text)
    void* PyUnicode_DATA(object text)
    Py_ssize_t PyUnicode_GET_LENGTH(object text)
    int PyUnicode_READY(object text) except -1


class NotASequence(Exception):
    """Row `args[0]` is `args[1]`, which is no sequence."""


class NotASymbol(Exception):
    """Row `args[0]` holds `args[1]`, which is neither a string among strings nor an integer among integers."""


cdef bint view_sequence(object sequence, Span* span) except -1:
    """Point at a str, a bytes or an integer array with no masked cell. Return False for anything else."""
    cdef Py_ssize_t length
    cdef int size
    cdef DType dtype
    if isinstance(sequence, str):
        PyUnicode_READY(sequence)
        length = PyUnicode_GET_LENGTH(sequence)
        size = PyUnicode_KIND(sequence)
        dtype = UINT8 if size == 1 else UINT16 if size == 2 else UINT32
        span[0] = Span(<const char*>PyUnicode_DATA(sequence), length, size, dtype, CHARACTERS, 0)
    elif isinstance(sequence, bytes):
        span[0] = Span(PyBytes_AS_STRING(sequence), PyBytes_GET_SIZE(sequence), 1, UINT8, CHARACTERS, 0)
    elif cnp.PyArray_Check(sequence) and cnp.PyArray_NDIM(sequence) == 1 and INT64 <= dtype_of(sequence) <= UINT8:
        if not cnp.PyArray_CheckExact(sequence) and np.ma.is_masked(sequence):
            return False
        span[0] = Span(
            cnp.PyArray_BYTES(sequence), cnp.PyArray_DIM(sequence, 0), cnp.PyArray_STRIDE(sequence, 0), dtype_of(sequence),
            INTEGERS, 0,
        )
    else:
        return False
    return True


cdef Batch new_batch(Py_ssize_t start, Py_ssize_t count, owner, cnp.ndarray tally):
    """A batch whose spans are still to be filled in."""
    cdef Batch batch = Batch.__new__(Batch)
    cdef cnp.ndarray memory = np.empty((count, sizeof(Span) // 8), np.int64)
    if start < 0 or tally is None:
        raise ValueError("expected a row number and a tally")
    batch.view.layout = SEQUENCES
    batch.view.start = start
    batch.view.stop = start + count
    batch.view.spans = <const Span*>cnp.PyArray_DATA(memory)
    batch.view.tally = <Py_ssize_t*>checked_data(tally, INT64, 2, True)
    batch.owners = [owner, memory, tally]
    return batch


cdef int code_tokens(tokens, Py_ssize_t row, dict index, unknown_tokens, int64_t* out, Py_ssize_t count, Span* span) except -1:
    """Write a row's tokens to `out`. Integers stay, and strings become codes through `index` or count as unknown."""
    cdef Py_ssize_t i
    cdef PyObject* code
    cdef bint is_text = count and isinstance(tokens[0], str)
    for i in range(count):
        token = (<list>tokens)[i] if type(tokens) is list and i < len(<list>tokens) else tokens[i]
        if isinstance(token, str) != is_text:
            raise NotASymbol(row, token)
        if is_text:
            code = PyDict_GetItemWithError(index, token)
            out[i] = INT64_MAX if code == NULL else <object>code
            if code == NULL and unknown_tokens is not None:
                unknown_tokens[token] += 1
        else:
            try:
                out[i] = operator.index(token) if type(token) is not int else token
            except (TypeError, OverflowError):
                raise NotASymbol(row, token) from None
    span[0] = Span(<const char*>out, count, 8, INT64, CODES if is_text else INTEGERS, 0)
    return 0


def from_objects(list sequences not None, Py_ssize_t start, tally, dict index not None, unknown_tokens=None):
    """A batch of sequences numbered from `start`, each a str, a bytes, an array or a list of tokens.

    The batch keeps the list and may change it, so pass a copy. Kernels add the numbers of known and of unknown symbols
    to `tally`, int64 of (2,). `index` gives string tokens their codes, and `unknown_tokens` counts those that it lacks.
    """
    cdef Batch batch = new_batch(start, len(sequences), sequences, tally)
    cdef Span* spans = <Span*>batch.view.spans
    cdef Py_ssize_t i
    cdef Py_ssize_t n_tokens = 0
    cdef bint has_tokens = False
    for i in range(len(sequences)):
        sequence = sequences[i]
        if view_sequence(sequence, spans + i):
            continue
        if isinstance(sequence, bytearray | memoryview):
            sequence = sequences[i] = bytes(sequence)
            view_sequence(sequence, spans + i)
            continue
        if not isinstance(sequence, (list, tuple, range)):
            if getattr(sequence, "ndim", len(getattr(sequence, "shape", ()))) != 1:
                raise NotASequence(start + i, sequence)
            # A column's own `tolist` keeps its missing cells, which NumPy may fill in.
            sequence = sequences[i] = (sequence if hasattr(sequence, "tolist") else np.asarray(sequence)).tolist()
        spans[i] = Span(NULL, len(sequence), 0, UNREADABLE, CODES, 0)
        n_tokens += spans[i].length
        has_tokens = True
    if not has_tokens:
        return batch
    cdef cnp.ndarray values = np.empty(n_tokens, np.int64)
    cdef int64_t* out = <int64_t*>cnp.PyArray_DATA(values)
    batch.owners.append(values)
    for i in range(len(sequences)):
        if spans[i].dtype == UNREADABLE:
            code_tokens(sequences[i], start + i, index, unknown_tokens, out, spans[i].length, spans + i)
            out += spans[i].length
    return batch


cdef inline DType encoding_of(const char* utf8, Py_ssize_t length) noexcept nogil:
    """ASCII, the usual case, needs no decoding."""
    cdef uint8_t all_bits = 0
    cdef Py_ssize_t i
    for i in range(length):
        all_bits |= <uint8_t>utf8[i]
    return UTF8 if all_bits & 0x80 else UINT8


def from_slices(
    cnp.ndarray values not None, const int64_t[:] starts not None, const int64_t[:] stops not None, str meaning, Py_ssize_t start,
    tally,
):
    """Row i is values[starts[i]:stops[i]], which are "utf8", "characters", "integers" or "codes"."""
    cdef Batch batch = new_batch(start, starts.shape[0], values, tally)
    cdef Span* spans = <Span*>batch.view.spans
    cdef Strided source = strided(values)
    cdef Meaning kind = {"utf8": CHARACTERS, "characters": CHARACTERS, "integers": INTEGERS, "codes": CODES}[meaning]
    cdef bint is_utf8 = meaning == "utf8"
    cdef Py_ssize_t i
    cdef Py_ssize_t size = len(values)
    if not INT64 <= source.dtype <= UINT8 or stops.shape[0] != starts.shape[0] or (is_utf8 and source.stride != 1 and size):
        raise TypeError("expected integer values, and a stop for each start")
    with nogil:
        for i in range(starts.shape[0]):
            if not 0 <= starts[i] <= stops[i] <= size:
                raise ValueError(f"The offsets of row {start + i} of X point outside its buffer. Rebuild the column.")
            spans[i] = Span(
                source.data + starts[i] * source.stride, stops[i] - starts[i], source.stride, source.dtype, kind,
                (size - starts[i]) * source.stride,
            )
            if is_utf8:
                spans[i].dtype = encoding_of(spans[i].data, spans[i].length)
    return batch


def from_matrix(cnp.ndarray values not None, bint is_text, Py_ssize_t start, tally):
    """A row of integers for each sequence, or of characters padded with NUL as NumPy stores strings."""
    cdef Rows matrix
    if not view_matrix(values, &matrix) or not INT64 <= matrix.values.dtype <= UINT8:
        raise TypeError("expected a matrix of integers")
    cdef Batch batch = new_batch(start, matrix.stop, values, tally)
    cdef Span* spans = <Span*>batch.view.spans
    cdef Py_ssize_t i, end
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(values)
    if is_text and matrix.column_stride != size:
        raise TypeError("expected contiguous strings")
    for i in range(matrix.stop):
        spans[i] = Span(
            matrix.values.data + i * matrix.values.stride, matrix.width, matrix.column_stride, matrix.values.dtype,
            CHARACTERS if is_text else INTEGERS, 0,
        )
        if is_text:
            end = matrix.width * size
            while end and not spans[i].data[end - 1]:
                end -= 1
            spans[i].length = (end + size - 1) // size
    return batch


def from_views(const uint8_t[:, ::1] views not None, tuple buffers not None, bint is_utf8, Py_ssize_t start, tally):
    """Arrow's string views: 16 bytes each, holding a length and then a short string or (prefix, buffer, offset)."""
    cdef Batch batch = new_batch(start, views.shape[0], (views, buffers), tally)
    cdef Span* spans = <Span*>batch.view.spans
    cdef Py_ssize_t i, number, offset
    cdef Py_ssize_t n_buffers = len(buffers)
    cdef Py_ssize_t count = views.shape[0]
    cdef Py_ssize_t[:, ::1] places = np.empty((n_buffers + 1, 2), np.intp)  # (address, size); the views come last
    cdef int32_t fields[4]
    cdef bint is_short
    if views.shape[1] != 16:
        raise TypeError("expected 16-byte views")
    for i in range(n_buffers):
        places[i, 0], places[i, 1] = <Py_ssize_t>checked_data(buffers[i], UINT8, 0, False), len(buffers[i])
    places[n_buffers, 0], places[n_buffers, 1] = <Py_ssize_t>&views[0, 0] if count else 0, 16 * count
    with nogil:
        for i in range(count):
            memcpy(fields, &views[i, 0], 16)
            is_short = fields[0] <= 12  # unpredictable, so it selects by arithmetic
            number = fields[2] + (n_buffers - fields[2]) * is_short
            offset = fields[3] + (16 * i + 4 - fields[3]) * is_short
            if (fields[0] | number | offset) < 0 or number - is_short >= n_buffers or offset + fields[0] > places[number, 1]:
                raise ValueError(f"The string view in row {start + i} of X points outside its buffer. Rebuild the column.")
            spans[i] = Span(<const char*>places[number, 0] + offset, fields[0], 1, UINT8, CHARACTERS, places[number, 1] - offset)
            if is_utf8:
                spans[i].dtype = encoding_of(spans[i].data, fields[0])
    return batch


def joined(list batches not None):
    """One batch of the rows of several, which follow each other and share a tally."""
    cdef Batch batch
    cdef Batch part = batches[0]
    if len(batches) == 1:
        return part
    cdef Py_ssize_t count = sum([(<Batch?>each).view.stop - (<Batch>each).view.start for each in batches])
    cdef Py_ssize_t at = 0
    batch = new_batch(part.view.start, count, tuple(batches), part.owners[2])
    for part in batches:
        if part.view.layout != SEQUENCES:
            raise TypeError("expected batches of sequences")
        count = part.view.stop - part.view.start
        memcpy(<Span*>batch.view.spans + at, part.view.spans, count * sizeof(Span))
        at += count
    return batch
