"""The sizes that all kernels share, aligned memory, and prefetching.

A tile holds TILE rows transposed, as tile[column, row], so that a vector holds one column of several rows.
"""

from cpython.mem cimport PyMem_RawMalloc

from bayesfast._kernels.simd.vector cimport LANES, prefetch, v_load, v_store, v_transpose, vec


cdef enum:
    TILE = 32  # rows handled together
    TILE_VECTORS = TILE // LANES  # vectors in one column of a tile
    CHUNK = 64  # columns loaded together, so that a tile stays in the first-level cache
    LINE = 8  # doubles in a cache line, and in the widest vector
    LOOKAHEAD = 32  # entries between prefetching a table row and using it
    SQUARE_PREFETCHES = (LANES * LANES + 15) // 16  # prefetches that cover half a square of doubles
    TILE_SIZE = TILE * (CHUNK + LINE)  # doubles in a tile, with its padding
    CACHED_TABLE = 32768  # doubles; a larger table is unlikely to be in cache, and is prefetched

cdef struct Float64Rows:  # each is readable up to a whole vector past its width
    const double* data
    Py_ssize_t stride  # in doubles

cdef struct Prefetcher:
    # Input to prefetch a little at a time, from inside the loops that work on the current tile. Asking for
    # it all at once would stall them, and memory would then idle while they run.
    const char* address
    Py_ssize_t step  # in bytes


cdef inline void prefetch_next(Prefetcher* prefetcher, int times) noexcept nogil:
    """Prefetch the next `times` addresses."""
    for _ in range(times):
        prefetch(prefetcher.address)
        prefetcher.address += prefetcher.step


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t multiple) noexcept nogil:
    """Round up to a multiple, which must be a power of two."""
    return (count + multiple - 1) & -multiple


cdef inline double* line_aligned(void* memory) noexcept nogil:
    """The first address in this memory that starts a cache line."""
    return <double*>((<size_t>memory + 63) & ~<size_t>63)


cdef inline void* allocate(Py_ssize_t doubles) except NULL:
    """Room for this many doubles after `line_aligned`. Release it with PyMem_RawFree."""
    cdef void* memory = PyMem_RawMalloc((doubles + LINE) * sizeof(double))
    if memory == NULL:
        raise MemoryError
    return memory


cdef inline void transpose_square(
    const double* source, Py_ssize_t source_stride, double* target, Py_ssize_t target_stride
) noexcept nogil:
    """Transpose LANES by LANES doubles. The strides count doubles."""
    cdef vec square[LANES]
    cdef int i
    for i in range(LANES):
        square[i] = v_load(source + i * source_stride)
    v_transpose(square)
    for i in range(LANES):
        v_store(target + i * target_stride, square[i])


cdef inline void rows_to_tile(
    const double* rows, Py_ssize_t stride, Py_ssize_t count, Py_ssize_t width, double* tile, Prefetcher prefetcher
) noexcept nogil:
    """tile[j, r] = rows[r, j]. Both count and width are rounded up to whole vectors."""
    cdef Py_ssize_t r, j
    for r from 0 <= r < count by LANES:
        for j from 0 <= j < width by LANES:
            transpose_square(rows + r * stride + j, stride, tile + j * TILE + r, TILE)
            prefetch_next(&prefetcher, SQUARE_PREFETCHES)


cdef inline void tile_to_rows(
    const double* tile, Py_ssize_t count, Py_ssize_t width, double* rows, Py_ssize_t stride
) noexcept nogil:
    """rows[r, j] = tile[j, r]. `count` is rounded up to whole vectors, and up to a vector is written past the last row."""
    cdef Py_ssize_t r, j
    for r from 0 <= r < count by LANES:
        # Backwards: a row's last vector spills into the next row, whose own vectors then replace it.
        for j from round_up(width, LANES) - LANES >= j >= 0 by LANES:
            transpose_square(tile + j * TILE + r, TILE, rows + r * stride + j, stride)
