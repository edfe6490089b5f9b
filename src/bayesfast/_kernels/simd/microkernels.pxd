"""The register blocks: innermost loops whose running sums stay in vector registers.

Callers pass constants for the term and the sizes, and the compiler makes one loop for each combination.
An output is one column of the weight table, which is usually a class.
"""

from libc.math cimport isnan
from libc.stdint cimport uint32_t

from bayesfast._kernels.simd.tiles cimport LINE, TILE_VECTORS, Float64Rows, Prefetcher, prefetch_next
from bayesfast._kernels.simd.vector cimport (
    LANES, PANEL, prefetch, v_abs, v_add, v_binarize, v_fma, v_load, v_load_half, v_max, v_mul, v_set, v_store, v_sub,
    v_transpose, vec,
)


cdef enum Term:  # what an input value x adds to a score, given the table's a and b
    PRODUCT  # x * a
    SQUARE  # (x - a)^2 * b
    SQUARE_OR_SKIP  # the same, but 0 where x is NaN
    DISTANCE  # |x - a| * b
    LOOKUP  # a

cdef enum:
    STRIP = 4  # vectors of rows in a tile block
    STRIP_PREFETCHES = (STRIP * LANES + 15) // 16  # prefetches that cover half a strip of doubles
    ROW_VECTORS = 6  # vectors of outputs in a row block
    TRANSPOSING_OUTPUTS = 9  # the most outputs in a transposing block
    TRANSPOSING_PREFETCHES = (LANES * LANES + LINE - 1) // LINE  # prefetches that cover a square of doubles

cdef struct WeightTable:  # two arrays of (features, outputs), readable a whole vector past the last output
    const double* a
    const double* b
    Py_ssize_t stride  # doubles from one feature to the next


cdef inline WeightTable subtable(WeightTable table, Py_ssize_t feature, Py_ssize_t output) noexcept nogil:
    """table[feature:, output:]."""
    cdef Py_ssize_t offset = feature * table.stride + output
    return WeightTable(table.a + offset, table.b + offset, table.stride)


cdef inline vec add_term(Term term, vec x, vec a, vec b, vec total) noexcept nogil:
    """total + term(x, a, b)."""
    if term == PRODUCT:
        return v_fma(x, a, total)
    if term == LOOKUP:
        return v_add(a, total)
    x = v_sub(x, a)
    if term == SQUARE_OR_SKIP:
        x = v_max(v_abs(x), v_set(0.0))
    if term != DISTANCE:
        return v_fma(v_mul(x, b), x, total)
    return v_fma(v_abs(x), b, total)


cdef inline void tile_block(
    Term term, int outputs, int vectors, const double* x, Py_ssize_t x_stride, WeightTable table, Py_ssize_t depth, vec* totals,
    Prefetcher* prefetcher,
) noexcept nogil:
    """totals[k, v] += the sum over j < depth of term(x[j, v], table[j, k]), vectorised across rows."""
    cdef vec cells
    cdef int k, v
    for _ in range(depth):
        for v in range(vectors):
            cells = v_load(x + v * LANES)
            for k in range(outputs):
                totals[k * STRIP + v] = add_term(term, cells, v_set(table.a[k]), v_set(table.b[k]), totals[k * STRIP + v])
        if prefetcher != NULL:
            prefetch_next(prefetcher, STRIP_PREFETCHES)
        x += x_stride
        table = subtable(table, 1, 0)


cdef inline void add_tile_block(
    Term term, int outputs, const double* x, Py_ssize_t x_stride, WeightTable table, Py_ssize_t depth, bint overwrite,
    double* out, Py_ssize_t out_stride, Prefetcher* prefetcher,
) noexcept nogil:
    """A tile block whose totals are out[k, :STRIP * LANES]. With `overwrite`, they start at 0."""
    cdef vec totals[PANEL * STRIP]
    cdef int k, v
    for k in range(outputs):
        for v in range(STRIP):
            totals[k * STRIP + v] = v_set(0.0) if overwrite else v_load(out + k * out_stride + v * LANES)
    tile_block(term, outputs, STRIP, x, x_stride, table, depth, totals, prefetcher)
    for k in range(outputs):
        for v in range(STRIP):
            v_store(out + k * out_stride + v * LANES, totals[k * STRIP + v])


cdef struct Transform:  # applied to each input value before a PRODUCT
    const double* centre  # subtracted, unless it is NULL
    double threshold  # unless it is NaN, values are binarised at it instead


cdef inline vec transformed(vec x, vec centre, double threshold) noexcept nogil:
    return v_sub(x, centre) if isnan(threshold) else v_binarize(x, threshold)


cdef inline vec transformed_row(vec x, Py_ssize_t j, Transform transform) noexcept nogil:
    """Transform a vector that holds one row's columns from j on."""
    return transformed(x, v_set(0.0) if transform.centre == NULL else v_load(transform.centre + j), transform.threshold)


cdef inline vec centre_at(Transform transform, Py_ssize_t j) noexcept nogil:
    return v_set(0.0 if transform.centre == NULL else transform.centre[j])


cdef inline Transform transform_from(Transform transform, Py_ssize_t column) noexcept nogil:
    """The transform for the columns from this one on."""
    if transform.centre != NULL:
        transform.centre += column
    return transform


cdef inline void transposing_block(
    Term term, int outputs, Float64Rows x, Transform transform, WeightTable table, Py_ssize_t depth, bint overwrite, vec* out,
    Prefetcher* prefetcher,
) noexcept nogil:
    """A tile block for LANES untransposed rows x[r, :depth], which it transposes in registers as it goes."""
    cdef vec totals[TRANSPOSING_OUTPUTS]
    cdef vec square[LANES]
    cdef Py_ssize_t j
    cdef int i, k
    for k in range(outputs):
        totals[k] = v_set(0.0) if overwrite else out[k * TILE_VECTORS]
    for j from 0 <= j < depth by LANES:
        for i in range(LANES):
            square[i] = v_load(x.data + i * x.stride + j)
            if term == PRODUCT:
                square[i] = transformed_row(square[i], j, transform)
        v_transpose(square)
        for i in range(LANES):
            if i < TRANSPOSING_PREFETCHES:
                prefetch_next(prefetcher, 1)
            if j + i < depth:
                if outputs == TRANSPOSING_OUTPUTS:  # the hardware prefetcher misses rows this far apart
                    prefetch(table.a + 2 * LINE)
                    prefetch(table.b + 2 * LINE if term == SQUARE else table.a + 3 * LINE)
                for k in range(outputs):
                    totals[k] = add_term(term, square[i], v_set(table.a[k]), v_set(table.b[k]), totals[k])
                table = subtable(table, 1, 0)
    for k in range(outputs):
        out[k * TILE_VECTORS] = totals[k]


cdef struct RowFeatures:  # the features of one row that add to its scores
    Py_ssize_t count
    const double* values
    const uint32_t* table_rows  # each feature's row of the table; NULL means 0, 1, 2, ...
    Py_ssize_t step  # from one entry of `table_rows` to the next
    Prefetcher* prefetchers  # NULL, or two: for a sparse matrix's values and for its indices


cdef inline void add_feature(
    Term term, int lanes, bint indexed, RowFeatures features, Py_ssize_t i, WeightTable table, vec* totals
) noexcept nogil:
    """Add the term of feature i to `lanes` outputs."""
    cdef vec a, b
    cdef vec zero = v_set(0.0)
    cdef vec x = zero if term == LOOKUP else v_set(features.values[i])
    cdef int v
    table = subtable(table, features.table_rows[i * features.step] if indexed else i, 0)
    for v in range((lanes + LANES - 1) // LANES):
        if lanes < LANES:  # a whole vector would often reach into another cache line
            a, b = v_load_half(table.a), v_load_half(table.b)
        else:
            a, b = v_load(table.a + v * LANES), v_load(table.b + v * LANES)
        if indexed and term in (SQUARE, DISTANCE):
            # The bias of a sparse row already holds each column's term at x = 0.
            totals[v] = v_add(totals[v], v_sub(add_term(term, x, a, b, zero), add_term(term, zero, a, b, zero)))
        else:
            totals[v] = add_term(term, x, a, b, totals[v])


cdef inline void row_block(
    Term term, int lanes, bint indexed, Py_ssize_t lookahead, RowFeatures features, WeightTable table, bint overwrite,
    double* out,
) noexcept nogil:
    """out[k] += the sum over a row's features of term(x, table[feature, k]), vectorised across `lanes` outputs.

    `indexed` features name their rows of the table, which are prefetched `lookahead` features early. They go to two
    alternating sums, which hides the latency of adding. Dense features keep the order of the tile block, so that a row
    gives the same bits alone as in a batch.
    """
    cdef vec even[ROW_VECTORS]
    cdef vec odd[ROW_VECTORS]
    cdef Py_ssize_t i
    cdef int v
    cdef int vectors = (lanes + LANES - 1) // LANES
    for v in range(vectors):
        even[v] = v_set(0.0) if overwrite else v_load(out + v * LANES)
        odd[v] = v_set(0.0)
    for i in range(0, features.count - 1, 2):
        if lookahead:
            for v from 0 <= v < vectors * LANES by LINE:
                prefetch(subtable(table, features.table_rows[i + lookahead], v).a)
                prefetch(subtable(table, features.table_rows[i + lookahead + 1], v).a)
        if features.prefetchers != NULL:
            prefetch_next(features.prefetchers, 1)
            prefetch_next(features.prefetchers + 1, 1)
        add_feature(term, lanes, indexed, features, i, table, even)
        add_feature(term, lanes, indexed, features, i + 1, table, &odd[0] if indexed else &even[0])
    if features.count & 1:
        add_feature(term, lanes, indexed, features, features.count - 1, table, even)
    for v in range(vectors):
        v_store(out + v * LANES, v_add(even[v], odd[v]) if indexed else even[v])


cdef inline void add_row(
    Term term, bint indexed, Py_ssize_t lookahead, RowFeatures features, WeightTable table, Py_ssize_t outputs, bint overwrite,
    double* out,
) noexcept nogil:
    """Run row blocks over all the outputs. `out` needs room for a whole number of vectors."""
    while outputs > (ROW_VECTORS - 1) * LANES:
        row_block(term, ROW_VECTORS * LANES, indexed, lookahead, features, table, overwrite, out)
        table = subtable(table, 0, ROW_VECTORS * LANES)
        out += ROW_VECTORS * LANES
        outputs -= ROW_VECTORS * LANES
    if outputs <= 0:
        return
    if indexed and 2 * outputs <= LANES:
        row_block(term, LANES // 2, indexed, lookahead, features, table, overwrite, out)
    elif outputs <= LANES:
        row_block(term, LANES, indexed, lookahead, features, table, overwrite, out)
    elif outputs <= 2 * LANES:
        row_block(term, 2 * LANES, indexed, lookahead, features, table, overwrite, out)
    elif outputs <= 3 * LANES:
        row_block(term, 3 * LANES, indexed, lookahead, features, table, overwrite, out)
    elif outputs <= 4 * LANES:
        row_block(term, 4 * LANES, indexed, lookahead, features, table, overwrite, out)
    else:
        row_block(term, 5 * LANES, indexed, lookahead, features, table, overwrite, out)
