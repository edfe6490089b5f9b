"""Loading tiles of dense input, and prefetching later ones."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from bayesfast._kernels.input.batches cimport COLUMNS, FLOAT64, MATRIX, DType, Rows, Strided
from bayesfast._kernels.simd.microkernels cimport TRANSPOSING_PREFETCHES
from bayesfast._kernels.simd.tiles cimport LINE, TILE, TILE_VECTORS, Float64Rows, Prefetcher
from bayesfast._kernels.simd.vector cimport LANES


ctypedef fused numeric:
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


cdef void widen(const char* data, Py_ssize_t stride, DType dtype, Py_ssize_t count, double* out) noexcept nogil
cdef Float64Rows load_rows(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width, double* scratch
) noexcept nogil
cdef void load_tile(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width, double* tile, double* scratch
) noexcept nogil
cdef void load_whole_tile(const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* tile, double* scratch) noexcept nogil


cdef inline Strided column_from(const Rows* rows, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    """X[row:, column]."""
    cdef Strided cells
    if rows.layout == COLUMNS:
        cells = rows.columns[column]
    else:
        cells = rows.values
        cells.data += column * rows.column_stride
    cells.data += row * cells.stride
    return cells


cdef inline Prefetcher tile_prefetcher(
    const Rows* rows, Py_ssize_t row, Py_ssize_t column, Py_ssize_t width, int half, Py_ssize_t steps
) noexcept nogil:
    """Prefetch part of a later tile in `steps` steps, in memory order.

    Work on a tenth of this tile's columns prefetches a tenth of the later tile. The loop that loads them fetches the first
    half of that part, and the loop that scores them the second; `half` is 0 or 1. Only row-major input is prefetched.
    """
    cdef Py_ssize_t size = rows.column_stride
    cdef Py_ssize_t stride = rows.values.stride
    if not is_row_major(rows) or stride > 2 * rows.width * size:
        return Prefetcher(<const char*>rows, 0)
    return Prefetcher(
        rows.values.data + row * stride + max(TILE * stride, 4096) + (2 * column + half * width) * (TILE // 2) * size,
        (width * (TILE // 2) * size + steps - 1) // steps,
    )


cdef inline bint is_row_major(const Rows* rows) noexcept nogil:
    return rows.layout == MATRIX and (rows.stop == 1 or 0 < rows.column_stride < rows.values.stride)


cdef inline bint is_readable_in_place(const Rows* rows, Py_ssize_t row, DType dtype, Py_ssize_t size) noexcept nogil:
    """Whether a tile is rows of this dtype, with enough rows after it to read whole vectors safely."""
    return (rows.layout == MATRIX and rows.values.dtype == dtype and rows.column_stride == size
            and rows.values.stride > 0 and row + TILE + LINE <= rows.stop)


cdef inline bint is_usable_in_place(const Rows* rows, Py_ssize_t row) noexcept nogil:
    """Whether a tile is float64 rows that need no copy."""
    return is_readable_in_place(rows, row, FLOAT64, sizeof(double))


cdef inline Float64Rows load_padded_rows(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t height, Py_ssize_t column, Py_ssize_t width, double* scratch
) noexcept nogil:
    """Row-major rows, followed by rows of zeros up to `height`. Only a batch's last tile has fewer than TILE."""
    cdef Float64Rows cells = load_rows(rows, row, count, column, width, scratch)
    if count < height:
        memset(scratch + count * width, 0, ((height - count) * width + LINE) * sizeof(double))
    return cells


cdef inline Prefetcher row_prefetcher(const Rows* rows, Py_ssize_t row, Py_ssize_t column, Py_ssize_t width) noexcept nogil:
    """A prefetcher for blocks that take LANES rows at a time, and advance it TRANSPOSING_PREFETCHES times a square."""
    cdef Prefetcher prefetcher = tile_prefetcher(
        rows, row, column, width, 0, TILE_VECTORS * ((width + LANES - 1) // LANES) * TRANSPOSING_PREFETCHES
    )
    prefetcher.step *= 2  # no other loop works on this tile, so these blocks prefetch both halves
    if width == rows.width and prefetcher.step:  # whole rows are read in memory order: a short lead is enough
        prefetcher.address = rows.values.data + row * rows.values.stride + max(LANES * rows.values.stride, 4096)
    return prefetcher
