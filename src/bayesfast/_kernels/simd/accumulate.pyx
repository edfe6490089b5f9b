"""Sums of terms over all of a table's outputs, with one compiled copy of each combination of microkernels."""

from libc.math cimport NAN

from bayesfast._kernels.simd.microkernels cimport (
    DISTANCE, PRODUCT, SQUARE, TRANSPOSING_OUTPUTS, RowFeatures, Term, Transform, WeightTable, add_row, subtable,
    transposing_block,
)
from bayesfast._kernels.simd.tiles cimport TILE, Float64Rows, Prefetcher
from bayesfast._kernels.simd.vector cimport LANES, NARROW_PANEL, PANEL, vec


cdef void add_tile(
    Term term, const double* tile, Py_ssize_t count, WeightTable table, Py_ssize_t depth, Py_ssize_t outputs, bint overwrite,
    double* out, Prefetcher prefetcher,
) noexcept nogil:
    """Add the terms of `count` rows to out[k, r]. With `overwrite`, the sums start at 0.

    `tile` is (depth, TILE), `table` is (depth, outputs) and `out` is (outputs, TILE). For a PRODUCT::

        out += table.a.T @ tile
    """
    if term == PRODUCT:
        add_panels(PRODUCT, PANEL, tile, count, table, depth, outputs, overwrite, out, prefetcher)
    elif term == SQUARE:
        add_panels(SQUARE, NARROW_PANEL, tile, count, table, depth, outputs, overwrite, out, prefetcher)
    else:
        add_panels(DISTANCE, NARROW_PANEL, tile, count, table, depth, outputs, overwrite, out, prefetcher)


cdef inline void add_transposing_panels(
    Term term, Float64Rows x, Py_ssize_t count, Transform transform, WeightTable table, Py_ssize_t depth, Py_ssize_t outputs,
    bint overwrite, double* out, Prefetcher prefetcher,
) noexcept nogil:
    """Outputs are rounded up to a block's size. The extra ones fall in the padding of the table and of the scores."""
    cdef Py_ssize_t r, k, remaining
    cdef Float64Rows some_rows
    cdef WeightTable part
    cdef vec* totals
    prefetcher.step //= (outputs + TRANSPOSING_OUTPUTS - 1) // TRANSPOSING_OUTPUTS  # one pass for all the panels
    for k from 0 <= k < outputs by TRANSPOSING_OUTPUTS:
        part = subtable(table, 0, k)
        remaining = outputs - k
        for r from 0 <= r < count by LANES:
            some_rows = Float64Rows(x.data + r * x.stride, x.stride)
            totals = <vec*>(out + k * TILE + r)
            if remaining > 6:
                transposing_block(term, TRANSPOSING_OUTPUTS, some_rows, transform, part, depth, overwrite, totals, &prefetcher)
            elif remaining > 4:
                transposing_block(term, 6, some_rows, transform, part, depth, overwrite, totals, &prefetcher)
            elif remaining > 2:
                transposing_block(term, 4, some_rows, transform, part, depth, overwrite, totals, &prefetcher)
            elif remaining == 2:
                transposing_block(term, 2, some_rows, transform, part, depth, overwrite, totals, &prefetcher)
            else:
                transposing_block(term, 1, some_rows, transform, part, depth, overwrite, totals, &prefetcher)


cdef void add_transposing(
    Term term, Float64Rows x, Py_ssize_t count, Transform transform, WeightTable table, Py_ssize_t depth, Py_ssize_t outputs,
    bint overwrite, double* out, Prefetcher prefetcher,
) noexcept nogil:
    """`add_tile` for rows that are not yet transposed or transformed: x is (count, depth)."""
    if term == PRODUCT:
        add_transposing_panels(
            PRODUCT, x, count, Transform(transform.centre, NAN), table, depth, outputs, overwrite, out, prefetcher
        )
    else:
        add_transposing_panels(SQUARE, x, count, transform, table, depth, outputs, overwrite, out, prefetcher)


cdef void add_dense_row(
    Term term, RowFeatures features, WeightTable table, Py_ssize_t outputs, bint overwrite, double* out
) noexcept nogil:
    """`add_tile` for one row: `out` is (outputs,), padded to whole vectors."""
    features.prefetchers = NULL
    if term == PRODUCT:
        add_row(PRODUCT, False, 0, features, table, outputs, overwrite, out)
    elif term == SQUARE:
        add_row(SQUARE, False, 0, features, table, outputs, overwrite, out)
    else:
        add_row(DISTANCE, False, 0, features, table, outputs, overwrite, out)
