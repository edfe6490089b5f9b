"""Row blocks for several dense rows at once, which share each load from a table of many outputs."""

from bayesfast._kernels.simd.accumulate cimport add_dense_row
from bayesfast._kernels.simd.microkernels cimport STRIP, RowFeatures, Term, WeightTable, add_term, subtable
from bayesfast._kernels.simd.tiles cimport LINE, Float64Rows
from bayesfast._kernels.simd.vector cimport LANES, PANEL, prefetch, v_load, v_set, v_store, vec


cdef inline void group_block(
    Term term, int n_rows, Float64Rows x, WeightTable table, Py_ssize_t depth, bint overwrite, double* out, Py_ssize_t out_stride,
    bint prefetches,
) noexcept nogil:
    """out[r, k] += the sum over j < depth of term(x[r, j], table[j, k]), for a strip of outputs."""
    cdef vec totals[PANEL * STRIP]
    cdef vec a, b
    cdef Py_ssize_t j
    cdef int r, v
    for r in range(n_rows):
        for v in range(STRIP):
            totals[r * STRIP + v] = v_set(0.0) if overwrite else v_load(out + r * out_stride + v * LANES)
    for j in range(depth):
        if prefetches:  # the hardware prefetcher cannot follow this many rows of the table
            for v from STRIP * LANES <= v < 2 * STRIP * LANES by LINE:
                prefetch(table.a + v)
                prefetch(table.b + v)
        for v in range(STRIP):
            a, b = v_load(table.a + v * LANES), v_load(table.b + v * LANES)
            for r in range(n_rows):
                totals[r * STRIP + v] = add_term(term, v_set(x.data[r * x.stride + j]), a, b, totals[r * STRIP + v])
        table = subtable(table, 1, 0)
    for r in range(n_rows):
        for v in range(STRIP):
            v_store(out + r * out_stride + v * LANES, totals[r * STRIP + v])


cdef inline void add_row_group(
    Term term, int panel, Float64Rows x, Py_ssize_t count, WeightTable table, Py_ssize_t depth, Py_ssize_t outputs, bint overwrite,
    double* out, Py_ssize_t out_stride,
) noexcept nogil:
    """`add_dense_row` for each of x[:count], with the same bits. The term is a constant, and so is the rows in a `panel`."""
    cdef Py_ssize_t k, r
    cdef Py_ssize_t in_strips = outputs - outputs % (STRIP * LANES) if count > 1 else 0
    cdef Py_ssize_t in_panels = count - count % panel
    for k from 0 <= k < in_strips by STRIP * LANES:
        for r from 0 <= r < in_panels by panel:
            group_block(
                term, panel, Float64Rows(x.data + r * x.stride, x.stride), subtable(table, 0, k), depth, overwrite,
                out + r * out_stride + k, out_stride, r == 0,
            )
        for r in range(in_panels, count):
            group_block(
                term, 1, Float64Rows(x.data + r * x.stride, x.stride), subtable(table, 0, k), depth, overwrite,
                out + r * out_stride + k, out_stride, r == 0,
            )
    for r in range(count):
        add_dense_row(
            term, RowFeatures(depth, x.data + r * x.stride, NULL, 0, NULL), subtable(table, 0, in_strips), outputs - in_strips,
            overwrite, out + r * out_stride + in_strips,
        )
