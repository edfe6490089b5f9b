# The register blocks that every kernel's arithmetic runs in. Callers pass constants for the
# term and the sizes, and the compiler makes one loop for each combination.

cdef enum Term:
    PRODUCT  # x * a
    SQUARE  # (x - a)^2 * b
    SQUARE_OR_SKIP  # the same, but 0 where x is NaN
    DISTANCE  # |x - a| * b
    ENTRY  # a

cdef enum:
    STRIP = 4  # vectors of rows in a tile block
    STRIP_READS = (STRIP * LANES + 15) // 16  # prefetches that cover half a strip of doubles
    ROW_VECTORS = 6  # vectors of outputs in a row block
    SLIM_OUTPUTS = 9  # in a slim block
    SLIM_READS = (LANES * LANES + LINE - 1) // LINE  # prefetches that cover a square of doubles

cdef struct Table:  # parameters by [feature, output], readable a whole vector past the last output
    const double* a
    const double* b
    Py_ssize_t stride


cdef inline Table table_from(Table table, Py_ssize_t feature, Py_ssize_t output) noexcept nogil:
    cdef Py_ssize_t offset = feature * table.stride + output
    return Table(table.a + offset, table.b + offset, table.stride)


cdef inline vec add_term(Term term, vec x, vec a, vec b, vec total) noexcept nogil:
    if term == PRODUCT:
        return v_fma(x, a, total)
    if term == ENTRY:
        return v_add(a, total)
    x = v_sub(x, a)
    if term == SQUARE_OR_SKIP:
        x = v_max(v_abs(x), v_set(0.0))
    if term != DISTANCE:
        return v_fma(v_mul(x, b), x, total)
    return v_fma(v_abs(x), b, total)


cdef inline void tile_block(
    Term term, int outputs, int vectors, const double* x, Py_ssize_t x_stride, Table table, Py_ssize_t depth, vec* totals,
    Ahead* ahead,
) noexcept nogil:
    """totals[k, v] += the sum over j < depth of term(x[j, v], table[j, k]), vectorised across rows."""
    cdef vec cells
    cdef int k, v
    for _ in range(depth):
        for v in range(vectors):
            cells = v_load(x + v * LANES)
            for k in range(outputs):
                totals[k * STRIP + v] = add_term(term, cells, v_set(table.a[k]), v_set(table.b[k]), totals[k * STRIP + v])
        if ahead != NULL:
            read_ahead(ahead, STRIP_READS)
        x += x_stride
        table = table_from(table, 1, 0)


cdef inline void add_tile_block(
    Term term, int outputs, const double* x, Py_ssize_t x_stride, Table table, Py_ssize_t depth,
    bint fresh, double* out, Py_ssize_t out_stride, Ahead* ahead,
) noexcept nogil:
    """A tile block whose totals are in memory; fresh ones start at 0."""
    cdef vec totals[PANEL * STRIP]
    cdef int k, v
    for k in range(outputs):
        for v in range(STRIP):
            totals[k * STRIP + v] = v_set(0.0) if fresh else v_load(out + k * out_stride + v * LANES)
    tile_block(term, outputs, STRIP, x, x_stride, table, depth, totals, ahead)
    for k in range(outputs):
        for v in range(STRIP):
            v_store(out + k * out_stride + v * LANES, totals[k * STRIP + v])


cdef struct Preparation:  # of the cells, for a PRODUCT
    const double* centre  # subtracted, unless it is NULL
    double threshold  # binarises them instead, unless it is NaN


cdef inline vec prepared(vec x, vec centre, double threshold) noexcept nogil:
    return v_sub(x, centre) if isnan(threshold) else v_binarize(x, threshold)


cdef inline vec prepared_row(vec x, Py_ssize_t j, Preparation preparation) noexcept nogil:
    """A row's cells from column j on."""
    return prepared(x, v_set(0.0) if preparation.centre == NULL else v_load(preparation.centre + j), preparation.threshold)


cdef inline vec centre_at(Preparation preparation, Py_ssize_t j) noexcept nogil:
    return v_set(0.0 if preparation.centre == NULL else preparation.centre[j])


cdef inline Preparation preparation_from(Preparation preparation, Py_ssize_t column) noexcept nogil:
    if preparation.centre != NULL:
        preparation.centre += column
    return preparation


cdef inline Ahead ahead_of_rows(const Rows* rows, Py_ssize_t row, Py_ssize_t column, Py_ssize_t width) noexcept nogil:
    """For blocks that take a vector of rows at a time, and read SLIM_READS ahead for each square."""
    cdef Ahead ahead = ahead_of(rows, row, column, width, 0, VECTORS * ((width + LANES - 1) // LANES) * SLIM_READS)
    ahead.step *= 2  # these blocks are all the work on a tile, so they fetch both halves
    if width == rows.width and ahead.step:  # whole rows go by in memory order, so the next few are far enough
        ahead.at = rows.values.data + row * rows.values.stride + max(LANES * rows.values.stride, 4096)
    return ahead


cdef inline void slim_block(
    Term term, int outputs, Cells x, Preparation preparation, Table table, Py_ssize_t depth, bint fresh, vec* out, Ahead* ahead
) noexcept nogil:
    """A tile block for one vector of rows, which it transposes in registers as it goes."""
    cdef vec totals[SLIM_OUTPUTS]
    cdef vec square[LANES]
    cdef Py_ssize_t j
    cdef int i, k
    for k in range(outputs):
        totals[k] = v_set(0.0) if fresh else out[k * VECTORS]
    for j from 0 <= j < depth by LANES:
        for i in range(LANES):
            square[i] = v_load(x.data + i * x.stride + j)
            if term == PRODUCT:
                square[i] = prepared_row(square[i], j, preparation)
        v_transpose(square)
        for i in range(LANES):
            if i < SLIM_READS:
                read_ahead(ahead, 1)
            if j + i < depth:
                if outputs == SLIM_OUTPUTS:  # later panels of a table whose rows are too far apart to foresee
                    prefetch(table.a + 2 * LINE)
                    prefetch(table.b + 2 * LINE if term == SQUARE else table.a + 3 * LINE)
                for k in range(outputs):
                    totals[k] = add_term(term, square[i], v_set(table.a[k]), v_set(table.b[k]), totals[k])
                table = table_from(table, 1, 0)
    for k in range(outputs):
        out[k * VECTORS] = totals[k]


cdef struct Features:  # the features of one row that add to its scores
    Py_ssize_t count
    const double* values
    const uint32_t* numbers  # rows of the table; NULL means 0, 1, 2, ...
    Py_ssize_t step  # between numbers
    Ahead* input  # NULL, or the values and the indices of a sparse matrix


cdef inline void add_feature(
    Term term, int lanes, bint listed, Features features, Py_ssize_t i, Table table, vec* totals
) noexcept nogil:
    cdef vec a, b, zero = v_set(0.0), x = zero if term == ENTRY else v_set(features.values[i])
    cdef int v
    table = table_from(table, features.numbers[i * features.step] if listed else i, 0)
    for v in range((lanes + LANES - 1) // LANES):
        if lanes < LANES:  # a whole vector would often reach into another cache line
            a, b = v_load_half(table.a), v_load_half(table.b)
        else:
            a, b = v_load(table.a + v * LANES), v_load(table.b + v * LANES)
        if listed and term in (SQUARE, DISTANCE):
            # The bias of a sparse row already holds each column's term at x = 0.
            totals[v] = v_add(totals[v], v_sub(add_term(term, x, a, b, zero), add_term(term, zero, a, b, zero)))
        else:
            totals[v] = add_term(term, x, a, b, totals[v])


cdef inline void row_block(
    Term term, int lanes, bint listed, Py_ssize_t lookahead, Features features, Table table, bint fresh, double* out
) noexcept nogil:
    """out[k] += the sum over a row's features of term(x, table[feature, k]), vectorised across outputs.

    Listed features go to two alternating sums, which hides the latency of adding. Dense ones keep the
    order of the tile block, so that a row gives the same bits alone as in a batch.
    """
    cdef vec even[ROW_VECTORS]
    cdef vec odd[ROW_VECTORS]
    cdef Py_ssize_t i
    cdef int v, vectors = (lanes + LANES - 1) // LANES
    for v in range(vectors):
        even[v] = v_set(0.0) if fresh else v_load(out + v * LANES)
        odd[v] = v_set(0.0)
    for i in range(0, features.count - 1, 2):
        if lookahead:
            for v from 0 <= v < vectors * LANES by LINE:
                prefetch(table_from(table, features.numbers[i + lookahead], v).a)
                prefetch(table_from(table, features.numbers[i + lookahead + 1], v).a)
        if features.input != NULL:
            read_ahead(features.input, 1)
            read_ahead(features.input + 1, 1)
        add_feature(term, lanes, listed, features, i, table, even)
        add_feature(term, lanes, listed, features, i + 1, table, &odd[0] if listed else &even[0])
    if features.count & 1:
        add_feature(term, lanes, listed, features, features.count - 1, table, even)
    for v in range(vectors):
        v_store(out + v * LANES, v_add(even[v], odd[v]) if listed else even[v])


cdef inline void add_row(
    Term term, bint listed, Py_ssize_t lookahead, Features features, Table table, Py_ssize_t outputs,
    bint fresh, double* out,
) noexcept nogil:
    """Row blocks over all the outputs."""
    while outputs > (ROW_VECTORS - 1) * LANES:
        row_block(term, ROW_VECTORS * LANES, listed, lookahead, features, table, fresh, out)
        table = table_from(table, 0, ROW_VECTORS * LANES)
        out += ROW_VECTORS * LANES
        outputs -= ROW_VECTORS * LANES
    if outputs <= 0:
        return
    if listed and 2 * outputs <= LANES:
        row_block(term, LANES // 2, listed, lookahead, features, table, fresh, out)
    elif outputs <= LANES:
        row_block(term, LANES, listed, lookahead, features, table, fresh, out)
    elif outputs <= 2 * LANES:
        row_block(term, 2 * LANES, listed, lookahead, features, table, fresh, out)
    elif outputs <= 3 * LANES:
        row_block(term, 3 * LANES, listed, lookahead, features, table, fresh, out)
    elif outputs <= 4 * LANES:
        row_block(term, 4 * LANES, listed, lookahead, features, table, fresh, out)
    else:
        row_block(term, 5 * LANES, listed, lookahead, features, table, fresh, out)
