"""A product with one output, as a linear model of two classes has.

One output is too little arithmetic to pay for transposing the rows, so a vector holds neighbouring columns instead.
In every layout, column j adds to lane j % LANES, and the lanes are added last.
A row therefore gives the same bits in all layouts.
"""

from libc.math cimport NAN, isnan
from libc.string cimport memset

from bayesfast._kernels.input.batches cimport FLOAT32, Rows
from bayesfast._kernels.input.dense_tiles cimport (
    is_readable_in_place, is_row_major, is_usable_in_place, load_rows, load_tile, row_prefetcher,
)
from bayesfast._kernels.simd.microkernels cimport (
    TRANSPOSING_PREFETCHES, Transform, centre_at, transform_from, transformed, transformed_row,
)
from bayesfast._kernels.simd.tiles cimport (
    CHUNK, TILE, TILE_SIZE, TILE_VECTORS, Float64Rows, Prefetcher, prefetch_next, round_up, transpose_square,
)
from bayesfast._kernels.simd.vector cimport LANES, v_add, v_first_lanes, v_fma, v_load, v_set, v_widened, vec


ctypedef fused real:
    double
    float


cdef inline void dot_block(
    int height, const real* x, Py_ssize_t stride, Transform transform, const double* weights, Py_ssize_t width, vec* by_row,
    Prefetcher* prefetcher,
) noexcept nogil:
    """Add the products of `height` rows with the weights to by_row[r], one partial sum in each lane."""
    cdef vec totals[LANES]
    cdef vec cells
    cdef Py_ssize_t j
    cdef int i
    for i in range(height):
        totals[i] = by_row[i]
    for j from 0 <= j < width by LANES:
        prefetch_next(prefetcher, TRANSPOSING_PREFETCHES)
        for i in range(height):
            cells = transformed_row(v_widened(x + i * stride + j), j, transform)
            totals[i] = v_fma(cells if j + LANES <= width else v_first_lanes(cells, width - j), v_load(weights + j), totals[i])
    for i in range(height):
        by_row[i] = totals[i]


cdef inline void dot_rows(
    const real* x, Py_ssize_t stride, Py_ssize_t count, Transform transform, const double* weights, Py_ssize_t width, vec* by_row,
    Prefetcher prefetcher,
) noexcept nogil:
    cdef Py_ssize_t r
    cdef Py_ssize_t whole = count & -LANES if isnan(transform.threshold) else 0
    for r from 0 <= r < whole by LANES:
        dot_block(LANES, x + r * stride, stride, Transform(transform.centre, NAN), weights, width, by_row + r, &prefetcher)
    for r in range(whole, count):
        dot_block(1, x + r * stride, stride, transform, weights, width, by_row + r, &prefetcher)


cdef void fill_dot(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Transform transform, const double* weights, vec* out, double* scratch
) noexcept nogil:
    """out[r] = transform(X[row + r]) @ weights, for `count` rows. `scratch` holds 3 TILE_SIZE."""
    cdef vec* tile = <vec*>scratch
    cdef vec* by_row = <vec*>(scratch + 2 * TILE_SIZE)
    cdef vec* by_lane = by_row + TILE
    cdef bint across = is_row_major(rows)
    cdef Py_ssize_t column, width, j, v
    cdef Py_ssize_t stride = rows.values.stride
    cdef Py_ssize_t step = rows.width if across and is_usable_in_place(rows, row) else CHUNK
    cdef Float64Rows cells
    cdef vec centre, weight
    cdef vec* totals
    memset(by_row if across else by_lane, 0, (round_up(count, LANES) if across else TILE) * sizeof(vec))
    if across and is_readable_in_place(rows, row, FLOAT32, sizeof(float)):
        dot_rows(
            <const float*>(rows.values.data + row * stride), stride // <Py_ssize_t>sizeof(float), count, transform, weights,
            rows.width, by_row, row_prefetcher(rows, row, 0, rows.width),
        )
    else:
        for column from 0 <= column < rows.width by step:
            width = min(step, rows.width - column)
            if across:
                cells = load_rows(rows, row, count, column, width, scratch)
                dot_rows(
                    cells.data, cells.stride, count, transform_from(transform, column), weights + column, width, by_row,
                    row_prefetcher(rows, row, column, width),
                )
                continue
            load_tile(rows, row, count, column, width, scratch, NULL)
            for j in range(width):
                centre = centre_at(transform, column + j)
                weight = v_set(weights[column + j])
                totals = by_lane + j % LANES * TILE_VECTORS
                for v in range(TILE_VECTORS):
                    totals[v] = v_fma(transformed(tile[j * TILE_VECTORS + v], centre, transform.threshold), weight, totals[v])
    for v in range((count + LANES - 1) // LANES):
        if across:
            transpose_square(<double*>(by_row + v * LANES), LANES, <double*>(by_lane + v), TILE)
        out[v] = by_lane[v]
        for j in range(1, LANES):
            out[v] = v_add(out[v], by_lane[j * TILE_VECTORS + v])
