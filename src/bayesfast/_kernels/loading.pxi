# Reading dense input of any dtype and layout as float64, a tile at a time.

from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.math cimport INFINITY, NAN, isnan
from libc.stdint cimport INT32_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from bayesfast._kernels.batches cimport *
from bayesfast._kernels.vector cimport *

cimport numpy as cnp

cnp.import_array()

cdef enum:
    TILE = 32  # rows handled together
    VECTORS = TILE // LANES  # from one of a tile's columns to the next
    CHUNK = 64  # columns loaded together, so that a tile stays in the first-level cache
    LINE = 8  # doubles in a cache line, and in the widest vector
    LOOKAHEAD = 32  # entries between prefetching a table row and using it
    SQUARE_READS = (LANES * LANES + 15) // 16  # prefetches that cover half a square of doubles
    TILE_SIZE = TILE * (CHUNK + LINE)

ctypedef fused number:
    double
    float
    int64_t
    int32_t
    int16_t
    int8_t
    uint64_t
    uint32_t
    uint16_t
    uint8_t


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t multiple) noexcept nogil:
    """To a multiple of a power of two."""
    return (count + multiple - 1) & -multiple


cdef inline double* line_aligned(void* memory) noexcept nogil:
    return <double*>((<size_t>memory + 63) & ~<size_t>63)


cdef void* allocate(Py_ssize_t doubles) except NULL:
    """Room for this many doubles after `line_aligned`. Release it with PyMem_RawFree."""
    cdef void* memory = PyMem_RawMalloc((doubles + LINE) * sizeof(double))
    if memory == NULL:
        raise MemoryError
    return memory


cdef inline void convert(const number* source, Py_ssize_t stride, Py_ssize_t count, double* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint64_t beyond_int32 = 0
    if stride == sizeof(number):
        if number is int64_t:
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
            out[i] = <double>(<const number*>(<const char*>source + i * stride))[0]


cdef void widen(const char* data, Py_ssize_t stride, DType dtype, Py_ssize_t count, double* out) noexcept nogil:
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


cdef struct Ahead:
    # Input to prefetch a little at a time, from inside the loops that work on the current tile. Asking for
    # it all at once would stall them, and memory would then idle while they run.
    const char* at
    Py_ssize_t step


cdef inline void read_ahead(Ahead* ahead, int times) noexcept nogil:
    for _ in range(times):
        prefetch(ahead.at)
        ahead.at += ahead.step


cdef inline Ahead ahead_of(
    const Rows* rows, Py_ssize_t row, Py_ssize_t column, Py_ssize_t width, int half, Py_ssize_t steps
) noexcept nogil:
    """One half of as much of a later tile as these columns are of theirs, in memory order."""
    cdef Py_ssize_t size = rows.column_stride, stride = rows.values.stride
    if not is_row_major(rows) or stride > 2 * rows.width * size:
        return Ahead(<const char*>rows, 0)
    return Ahead(rows.values.data + row * stride + max(TILE * stride, 4096) + (2 * column + half * width) * (TILE // 2) * size,
                 (width * (TILE // 2) * size + steps - 1) // steps)


cdef inline void transpose_square(
    const double* source, Py_ssize_t source_stride, double* target, Py_ssize_t target_stride
) noexcept nogil:
    cdef vec square[LANES]
    cdef int i
    for i in range(LANES):
        square[i] = v_load(source + i * source_stride)
    v_transpose(square)
    for i in range(LANES):
        v_store(target + i * target_stride, square[i])


cdef void rows_to_tile(
    const double* rows, Py_ssize_t stride, Py_ssize_t count, Py_ssize_t width, double* tile, Ahead ahead
) noexcept nogil:
    """tile[j, r] = rows[r, j]. Both count and width are rounded up to whole vectors."""
    cdef Py_ssize_t r, j
    for r from 0 <= r < count by LANES:
        for j from 0 <= j < width by LANES:
            transpose_square(rows + r * stride + j, stride, tile + j * TILE + r, TILE)
            read_ahead(&ahead, SQUARE_READS)


cdef void tile_to_rows(
    const double* tile, Py_ssize_t count, Py_ssize_t width, double* rows, Py_ssize_t stride
) noexcept nogil:
    """rows[r, j] = tile[j, r], writing up to a vector beyond the last of the rounded-up rows."""
    cdef Py_ssize_t r, j
    for r from 0 <= r < count by LANES:
        # Backwards: a row's last vector spills into the next row, whose own vectors then replace it.
        for j from round_up(width, LANES) - LANES >= j >= 0 by LANES:
            transpose_square(tile + j * TILE + r, TILE, rows + r * stride + j, stride)


cdef inline bint is_row_major(const Rows* rows) noexcept nogil:
    return rows.layout == MATRIX and (rows.stop == 1 or 0 < rows.column_stride < rows.values.stride)


cdef inline bint is_readable_in_place(const Rows* rows, Py_ssize_t row, DType dtype, Py_ssize_t size) noexcept nogil:
    """Whether a tile is rows of this dtype, with enough rows after it to read whole vectors safely."""
    return (rows.layout == MATRIX and rows.values.dtype == dtype and rows.column_stride == size
            and rows.values.stride > 0 and row + TILE + LINE <= rows.stop)


cdef inline bint is_usable_in_place(const Rows* rows, Py_ssize_t row) noexcept nogil:
    return is_readable_in_place(rows, row, FLOAT64, sizeof(double))


cdef inline Strided column_from(const Rows* rows, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef Strided cells
    if rows.layout == COLUMNS:
        cells = rows.columns[column]
    else:
        cells = rows.values
        cells.data += column * rows.column_stride
    cells.data += row * cells.stride
    return cells


cdef struct Cells:  # float64 rows, each readable up to a whole vector past its width
    const double* data
    Py_ssize_t stride


cdef Cells load_rows(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width, double* scratch
) noexcept nogil:
    """Up to TILE rows of up to CHUNK columns (any number, if usable in place). Scratch holds 2 TILE_SIZE."""
    cdef Strided first = column_from(rows, row, column)
    cdef Py_ssize_t r
    if is_usable_in_place(rows, row):
        return Cells(<const double*>first.data, first.stride // <Py_ssize_t>sizeof(double))
    if not is_row_major(rows):
        load_tile(rows, row, count, column, width, scratch + TILE_SIZE, NULL)
        tile_to_rows(scratch + TILE_SIZE, count, width, scratch, width)
    elif first.stride == width * rows.column_stride:
        widen(first.data, rows.column_stride, first.dtype, count * width, scratch)
    else:
        for r in range(count):
            widen(first.data + r * first.stride, rows.column_stride, first.dtype, width, scratch + r * width)
    v_store(scratch + count * width, v_set(0.0))
    return Cells(scratch, width)


cdef inline Cells load_padded_rows(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t height, Py_ssize_t column, Py_ssize_t width, double* scratch
) noexcept nogil:
    """Row-major rows, followed by rows of zeros up to `height`. Only a batch's last tile has fewer than TILE."""
    cdef Cells cells = load_rows(rows, row, count, column, width, scratch)
    if count < height:
        memset(scratch + count * width, 0, ((height - count) * width + LINE) * sizeof(double))
    return cells


cdef void load_tile(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width,
    double* tile, double* scratch,
) noexcept nogil:
    """tile[j, r] for up to CHUNK columns, with zeros in the rows from `count` on. Scratch holds TILE_SIZE."""
    cdef Strided cells
    cdef Cells staged
    cdef Py_ssize_t j, r
    if is_row_major(rows):
        staged = load_padded_rows(rows, row, count, TILE, column, width, scratch)
        rows_to_tile(staged.data, staged.stride, TILE, width, tile,
                     ahead_of(rows, row, column, width, 0, TILE // LANES * ((width + LANES - 1) // LANES) * SQUARE_READS))
        return
    if count < TILE:
        memset(tile, 0, width * TILE * sizeof(double))
    for j in range(width):
        cells = column_from(rows, row, column + j)
        widen(cells.data, cells.stride, cells.dtype, count, tile + j * TILE)
        for r in range(2 * TILE, 3 * TILE, 8):
            prefetch(cells.data + r * cells.stride)


cdef void load_whole_tile(const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* tile, double* scratch) noexcept nogil:
    cdef Py_ssize_t column
    for column from 0 <= column < rows.width by CHUNK:
        load_tile(rows, row, count, column, min(<Py_ssize_t>CHUNK, rows.width - column), tile + column * TILE, scratch)


cdef inline double threshold_for(const Rows* rows, double threshold) noexcept nogil:
    """Compare in the input's own precision: float32(0.1) is not above 0.1."""
    return <float>threshold if rows.single_precision else threshold


cdef inline vec v_binarize(vec x, double threshold) noexcept nogil:
    """1 above the threshold and 0 elsewhere, but NaN for NaN and infinity so that they are still refused."""
    return v_fma(x, v_set(0.0), v_if_greater(x, v_set(threshold), v_set(1.0), v_set(0.0)))


cdef inline vec v_nan_if_negative(vec x) noexcept nogil:
    return v_if_greater(v_set(0.0), x, v_set(NAN), x)
