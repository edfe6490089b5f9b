"""Sums of terms over all of a table's outputs. A panel is the outputs that one microkernel covers."""

from bayesfast._kernels.simd.microkernels cimport (
    STRIP, STRIP_PREFETCHES, RowFeatures, Term, Transform, WeightTable, add_tile_block, subtable,
)
from bayesfast._kernels.simd.tiles cimport LINE, TILE, Float64Rows, Prefetcher
from bayesfast._kernels.simd.vector cimport LANES


cdef void add_tile(
    Term term, const double* tile, Py_ssize_t count, WeightTable table, Py_ssize_t depth, Py_ssize_t outputs, bint overwrite,
    double* out, Prefetcher prefetcher,
) noexcept nogil
cdef void add_transposing(
    Term term, Float64Rows x, Py_ssize_t count, Transform transform, WeightTable table, Py_ssize_t depth, Py_ssize_t outputs,
    bint overwrite, double* out, Prefetcher prefetcher,
) noexcept nogil
cdef void add_dense_row(
    Term term, RowFeatures features, WeightTable table, Py_ssize_t outputs, bint overwrite, double* out
) noexcept nogil


cdef inline void add_panels(
    Term term, int panel, const double* tile, Py_ssize_t count, WeightTable table, Py_ssize_t depth, Py_ssize_t outputs,
    bint overwrite, double* out, Prefetcher prefetcher,
) noexcept nogil:
    """`add_tile` for a constant term, `panel` outputs at a time."""
    cdef Py_ssize_t r, remaining
    cdef Py_ssize_t k = 0
    cdef WeightTable part
    prefetcher.step = (prefetcher.step + (outputs - 1) // panel) // ((outputs + panel - 1) // panel)  # one pass for all the panels
    while k < outputs:
        part = subtable(table, 0, k)
        remaining = outputs - k
        for r from 0 <= r < count by STRIP * LANES:
            if outputs > 2 * TILE:
                # The table is larger than the input, and the hardware prefetcher misses rows this far apart.
                prefetcher = Prefetcher(
                    <const char*>((part.b if (k // panel + r // (STRIP * LANES)) & 1 else part.a) + 2 * LINE),
                    table.stride * sizeof(double) // STRIP_PREFETCHES,
                )
            if remaining >= panel:
                add_tile_block(term, panel, tile + r, TILE, part, depth, overwrite, out + k * TILE + r, TILE, &prefetcher)
            elif remaining == 1:
                add_tile_block(term, 1, tile + r, TILE, part, depth, overwrite, out + k * TILE + r, TILE, &prefetcher)
            elif remaining == 2 and panel > 2:
                add_tile_block(term, 2, tile + r, TILE, part, depth, overwrite, out + k * TILE + r, TILE, &prefetcher)
            elif panel > 3:
                add_tile_block(term, 3, tile + r, TILE, part, depth, overwrite, out + k * TILE + r, TILE, &prefetcher)
        k += panel
