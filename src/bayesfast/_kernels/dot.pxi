# A product with one output, as two classes have. Too little arithmetic would share the cost of transposing
# the rows, so a vector holds neighbouring columns instead. In every layout, column j adds to lane j % LANES,
# and the lanes are added last: a row gives the same bits in all of them.

ctypedef fused real:
    double
    float


cdef inline void dot_block(
    int height, const real* x, Py_ssize_t stride, Preparation preparation, const double* weights, Py_ssize_t width,
    vec* by_row, Ahead* ahead,
) noexcept nogil:
    cdef vec totals[LANES]
    cdef vec cells
    cdef Py_ssize_t j
    cdef int i
    for i in range(height):
        totals[i] = by_row[i]
    for j from 0 <= j < width by LANES:
        read_ahead(ahead, SLIM_READS)
        for i in range(height):
            cells = prepared_row(v_widened(x + i * stride + j), j, preparation)
            totals[i] = v_fma(cells if j + LANES <= width else v_first_lanes(cells, width - j), v_load(weights + j), totals[i])
    for i in range(height):
        by_row[i] = totals[i]


cdef inline void dot_rows(
    const real* x, Py_ssize_t stride, Py_ssize_t count, Preparation preparation, const double* weights, Py_ssize_t width,
    vec* by_row, Ahead ahead,
) noexcept nogil:
    cdef Py_ssize_t r, whole = count & -LANES if isnan(preparation.threshold) else 0
    for r from 0 <= r < whole by LANES:
        dot_block(LANES, x + r * stride, stride, Preparation(preparation.centre, NAN), weights, width, by_row + r, &ahead)
    for r in range(whole, count):
        dot_block(1, x + r * stride, stride, preparation, weights, width, by_row + r, &ahead)


cdef void fill_dot(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Preparation preparation, const double* weights, vec* out, double* scratch
) noexcept nogil:
    """out[r] = the prepared row @ weights. Scratch holds 3 TILE_SIZE."""
    cdef vec* tile = <vec*>scratch
    cdef vec* by_row = <vec*>(scratch + 2 * TILE_SIZE)
    cdef vec* by_lane = by_row + TILE
    cdef bint across = is_row_major(rows)
    cdef Py_ssize_t column, width, j, v, stride = rows.values.stride
    cdef Py_ssize_t step = rows.width if across and is_usable_in_place(rows, row) else CHUNK
    cdef Cells cells
    cdef vec centre, weight
    cdef vec* totals
    memset(by_row if across else by_lane, 0, (round_up(count, LANES) if across else TILE) * sizeof(vec))
    if across and is_readable_in_place(rows, row, FLOAT32, sizeof(float)):
        dot_rows(<const float*>(rows.values.data + row * stride), stride // <Py_ssize_t>sizeof(float), count, preparation, weights,
                 rows.width, by_row, ahead_of_rows(rows, row, 0, rows.width))
    else:
        for column from 0 <= column < rows.width by step:
            width = min(step, rows.width - column)
            if across:
                cells = load_rows(rows, row, count, column, width, scratch)
                dot_rows(cells.data, cells.stride, count, preparation_from(preparation, column), weights + column, width, by_row,
                         ahead_of_rows(rows, row, column, width))
                continue
            load_tile(rows, row, count, column, width, scratch, NULL)
            for j in range(width):
                centre, weight, totals = centre_at(preparation, column + j), v_set(weights[column + j]), by_lane + j % LANES * VECTORS
                for v in range(VECTORS):
                    totals[v] = v_fma(prepared(tile[j * VECTORS + v], centre, preparation.threshold), weight, totals[v])
    for v in range((count + LANES - 1) // LANES):
        if across:
            transpose_square(<double*>(by_row + v * LANES), LANES, <double*>(by_lane + v), TILE)
        out[v] = by_lane[v]
        for j in range(1, LANES):
            out[v] = v_add(out[v], by_lane[j * VECTORS + v])
