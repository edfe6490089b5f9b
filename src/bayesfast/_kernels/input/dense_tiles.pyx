"""Reading dense input of any dtype and layout as float64, a tile at a time."""

cimport numpy as cnp
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from bayesfast._kernels.input.batches cimport (
    COLUMNS, FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, MATRIX, UINT16, UINT32, UINT64, Batch, DType, Rows, Strided,
)
from bayesfast._kernels.simd.tiles cimport (
    CHUNK, LINE, SQUARE_PREFETCHES, TILE, TILE_SIZE, Float64Rows, line_aligned, rows_to_tile, tile_to_rows,
)
from bayesfast._kernels.simd.vector cimport LANES, prefetch, v_set, v_store

import numpy as np

cnp.import_array()


cdef inline void convert(const numeric* source, Py_ssize_t stride, Py_ssize_t count, double* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint64_t beyond_int32 = 0
    if stride == sizeof(numeric):
        if numeric is int64_t:
            # Only AVX-512 converts 64-bit integers as vectors, but real counts fit in 32 bits.
            for i in range(count):
                out[i] = <int32_t>source[i]
                beyond_int32 |= <uint64_t>source[i] + 0x80000000ULL
            if beyond_int32 >> 32 == 0:
                return
        for i in range(count):
            out[i] = <double>source[i]
    else:
        for i in range(count):
            out[i] = <double>(<const numeric*>(<const char*>source + i * stride))[0]


cdef void widen(const char* data, Py_ssize_t stride, DType dtype, Py_ssize_t count, double* out) noexcept nogil:
    """Convert `count` values, `stride` bytes apart, to float64."""
    if dtype == FLOAT64:
        convert(<const double*>data, stride, count, out)
    elif dtype == FLOAT32:
        convert(<const float*>data, stride, count, out)
    elif dtype == INT64:
        convert(<const int64_t*>data, stride, count, out)
    elif dtype == INT32:
        convert(<const int32_t*>data, stride, count, out)
    elif dtype == INT16:
        convert(<const int16_t*>data, stride, count, out)
    elif dtype == INT8:
        convert(<const int8_t*>data, stride, count, out)
    elif dtype == UINT64:
        convert(<const uint64_t*>data, stride, count, out)
    elif dtype == UINT32:
        convert(<const uint32_t*>data, stride, count, out)
    elif dtype == UINT16:
        convert(<const uint16_t*>data, stride, count, out)
    else:
        convert(<const uint8_t*>data, stride, count, out)


cdef Float64Rows load_rows(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width, double* scratch
) noexcept nogil:
    """X[row:row + count, column:column + width] as float64, in place or in `scratch`, which holds 2 TILE_SIZE.

    It takes up to TILE rows of up to CHUNK columns, or of any number if they are usable in place.
    """
    cdef Strided first = column_from(rows, row, column)
    cdef Py_ssize_t r
    if is_usable_in_place(rows, row):
        return Float64Rows(<const double*>first.data, first.stride // <Py_ssize_t>sizeof(double))
    if not is_row_major(rows):
        load_tile(rows, row, count, column, width, scratch + TILE_SIZE, NULL)
        tile_to_rows(scratch + TILE_SIZE, count, width, scratch, width)
    elif first.stride == width * rows.column_stride:
        widen(first.data, rows.column_stride, first.dtype, count * width, scratch)
    else:
        for r in range(count):
            widen(first.data + r * first.stride, rows.column_stride, first.dtype, width, scratch + r * width)
    v_store(scratch + count * width, v_set(0.0))
    return Float64Rows(scratch, width)


cdef void load_tile(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width, double* tile, double* scratch
) noexcept nogil:
    """tile[j, r] = X[row + r, column + j] for up to CHUNK columns, with zeros from r = `count` on.

    `scratch` holds TILE_SIZE.
    """
    cdef Strided cells
    cdef Float64Rows staged
    cdef Py_ssize_t j, r
    if is_row_major(rows):
        staged = load_padded_rows(rows, row, count, TILE, column, width, scratch)
        rows_to_tile(
            staged.data, staged.stride, TILE, width, tile,
            tile_prefetcher(rows, row, column, width, 0, TILE // LANES * ((width + LANES - 1) // LANES) * SQUARE_PREFETCHES),
        )
        return
    if count < TILE:
        memset(tile, 0, width * TILE * sizeof(double))
    for j in range(width):
        cells = column_from(rows, row, column + j)
        widen(cells.data, cells.stride, cells.dtype, count, tile + j * TILE)
        for r in range(2 * TILE, 3 * TILE, 8):
            prefetch(cells.data + r * cells.stride)


cdef void load_whole_tile(const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* tile, double* scratch) noexcept nogil:
    """`load_tile` for all the columns."""
    cdef Py_ssize_t column
    for column from 0 <= column < rows.width by CHUNK:
        load_tile(rows, row, count, column, min(<Py_ssize_t>CHUNK, rows.width - column), tile + column * TILE, scratch)


def read_rows(Batch batch not None, const Py_ssize_t[:] positions not None):
    """X[positions] of a dense batch, as float64 of (positions, features)."""
    cdef const Rows* rows = &batch.view
    cdef Py_ssize_t row, count, column, width, r
    cdef Py_ssize_t total = positions.shape[0]
    cdef Py_ssize_t done = 0
    cdef cnp.ndarray memory = np.zeros(2 * TILE_SIZE + LINE)
    cdef double* scratch = line_aligned(cnp.PyArray_DATA(memory))
    cdef cnp.ndarray result = np.empty((total, rows.width))
    cdef double* out = <double*>cnp.PyArray_DATA(result)
    cdef Float64Rows cells
    if rows.layout not in (MATRIX, COLUMNS):
        raise ValueError("expected dense rows")
    while done < total:
        row = positions[done]
        count = 1
        while count < min(<Py_ssize_t>TILE, total - done) and positions[done + count] - count == row:
            count += 1
        if not rows.start <= row <= rows.stop - count:
            raise IndexError(f"row {row} is outside the batch")
        for column from 0 <= column < rows.width by CHUNK:
            width = min(<Py_ssize_t>CHUNK, rows.width - column)
            cells = load_rows(rows, row, count, column, width, scratch)
            for r in range(count):
                memcpy(out + (done + r) * rows.width + column, cells.data + r * cells.stride, width * sizeof(double))
        done += count
    return result
