# Sums of terms over all of a table's outputs, a register block at a time: for a tile, for a row and for CSC columns.


cdef inline void add_panels(
    Term term, int panel, const double* tile, Py_ssize_t count, Table table, Py_ssize_t depth, Py_ssize_t outputs,
    bint fresh, double* out, Ahead ahead,
) noexcept nogil:
    cdef Py_ssize_t k = 0, r, left
    cdef Table part
    ahead.step = (ahead.step + (outputs - 1) // panel) // ((outputs + panel - 1) // panel)  # one pass for all the panels
    while k < outputs:
        part, left = table_from(table, 0, k), outputs - k
        for r from 0 <= r < count by STRIP * LANES:
            if outputs > 2 * TILE:
                # The table outweighs the input, and its rows are too far apart for the processor to foresee.
                ahead = Ahead(<const char*>((part.b if (k // panel + r // (STRIP * LANES)) & 1 else part.a) + 2 * LINE),
                              table.stride * sizeof(double) // STRIP_READS)
            if left >= panel:
                add_tile_block(term, panel, tile + r, TILE, part, depth, fresh, out + k * TILE + r, TILE, &ahead)
            elif left == 1:
                add_tile_block(term, 1, tile + r, TILE, part, depth, fresh, out + k * TILE + r, TILE, &ahead)
            elif left == 2 and panel > 2:
                add_tile_block(term, 2, tile + r, TILE, part, depth, fresh, out + k * TILE + r, TILE, &ahead)
            elif panel > 3:
                add_tile_block(term, 3, tile + r, TILE, part, depth, fresh, out + k * TILE + r, TILE, &ahead)
        k += panel


cdef void add_tile(
    Term term, const double* tile, Py_ssize_t count, Table table, Py_ssize_t depth, Py_ssize_t outputs,
    bint fresh, double* out, Ahead ahead,
) noexcept nogil:
    if term == PRODUCT:
        add_panels(PRODUCT, PANEL, tile, count, table, depth, outputs, fresh, out, ahead)
    elif term == SQUARE:
        add_panels(SQUARE, NARROW_PANEL, tile, count, table, depth, outputs, fresh, out, ahead)
    else:
        add_panels(DISTANCE, NARROW_PANEL, tile, count, table, depth, outputs, fresh, out, ahead)


cdef inline void add_slim_panels(
    Term term, Cells x, Py_ssize_t count, Preparation preparation, Table table, Py_ssize_t depth, Py_ssize_t outputs,
    bint fresh, double* out, Ahead ahead,
) noexcept nogil:
    """Odd numbers of outputs are rounded up, into the spare rows of the table and of the scores."""
    cdef Py_ssize_t r, k, left
    cdef Cells some
    cdef Table part
    cdef vec* totals
    ahead.step //= (outputs + SLIM_OUTPUTS - 1) // SLIM_OUTPUTS  # one pass for all the panels
    for k from 0 <= k < outputs by SLIM_OUTPUTS:
        part, left = table_from(table, 0, k), outputs - k
        for r from 0 <= r < count by LANES:
            some, totals = Cells(x.data + r * x.stride, x.stride), <vec*>(out + k * TILE + r)
            if left > 6:
                slim_block(term, SLIM_OUTPUTS, some, preparation, part, depth, fresh, totals, &ahead)
            elif left > 4:
                slim_block(term, 6, some, preparation, part, depth, fresh, totals, &ahead)
            elif left > 2:
                slim_block(term, 4, some, preparation, part, depth, fresh, totals, &ahead)
            elif left == 2:
                slim_block(term, 2, some, preparation, part, depth, fresh, totals, &ahead)
            else:
                slim_block(term, 1, some, preparation, part, depth, fresh, totals, &ahead)


cdef void add_slim(
    Term term, Cells x, Py_ssize_t count, Preparation preparation, Table table, Py_ssize_t depth, Py_ssize_t outputs,
    bint fresh, double* out, Ahead ahead,
) noexcept nogil:
    if term == PRODUCT:
        add_slim_panels(PRODUCT, x, count, Preparation(preparation.centre, NAN), table, depth, outputs, fresh, out, ahead)
    else:
        add_slim_panels(SQUARE, x, count, preparation, table, depth, outputs, fresh, out, ahead)


cdef void add_dense_row(Term term, Features features, Table table, Py_ssize_t outputs, bint fresh, double* out) noexcept nogil:
    features.input = NULL
    if term == PRODUCT:
        add_row(PRODUCT, False, 0, features, table, outputs, fresh, out)
    elif term == SQUARE:
        add_row(SQUARE, False, 0, features, table, outputs, fresh, out)
    else:
        add_row(DISTANCE, False, 0, features, table, outputs, fresh, out)


cdef inline double zero_unless(bint wanted, const double* value) noexcept nogil:
    cdef uint64_t bits
    cdef double result
    memcpy(&bits, value, 8)
    bits &= -<uint64_t>wanted
    memcpy(&result, &bits, 8)
    return result


cdef inline double sparse_dot(Features features, const double* weights) noexcept nogil:
    """The row block for one output, which would leave all lanes but one idle."""
    cdef double totals[4]
    cdef Py_ssize_t i, u, whole = features.count & ~3
    totals[0] = totals[1] = totals[2] = totals[3] = 0
    for i in range(0, whole, 4):
        prefetch(features.input[0].at + 2 * i * (features.input[0].step >> 2))
        prefetch(features.input[1].at + 2 * i * (features.input[1].step >> 2))
        for u in range(4):
            totals[u] += features.values[i + u] * weights[features.numbers[i + u]]
    for u in range(3):  # a loop over just the rest would be mispredicted in most rows
        totals[u] += zero_unless(whole + u < features.count, features.values + whole + u) * weights[features.numbers[whole + u]]
    return (totals[0] + totals[1]) + (totals[2] + totals[3])


cdef bint add_columns(const Rows* columns, Table table, Py_ssize_t outputs, double* sums, Py_ssize_t stride) noexcept nogil:
    """sums[row, output] += X @ table, given X's transpose as CSR. False if that is malformed.

    Most columns hold a few entries or none. Marking where each begins spares a mispredicted loop for each.
    """
    cdef Window window
    cdef uint32_t beginning[WINDOW]
    cdef Py_ssize_t start, i, k, first = 0, marked = 0, column = 0
    cdef const double* weights
    cdef double* totals
    if not has_rising_offsets(columns):
        return False
    open_window(columns, NAN, False, <double*>&window)
    for start from 0 <= start < window.limit by WINDOW:
        if not slide(&window, columns, start):
            return False
        memset(beginning, 0, sizeof(beginning))
        while marked < columns.stop and start <= first < window.stop:
            beginning[first - start] = marked
            marked += 1
            first = index_at(columns.indptr, marked)
        for i in range(window.stop - start):
            column = max(column, <Py_ssize_t>beginning[i])
            weights, totals = table_from(table, column, 0).a, sums + window.columns[i] * stride
            prefetch(sums + window.columns[i + LOOKAHEAD] * stride)
            if outputs == 1:
                totals[0] += window.values[i] * weights[0]
            elif outputs < LANES:
                for k in range(outputs):
                    totals[k] += window.values[i] * weights[k]
            else:
                prefetch(sums + window.columns[i + LOOKAHEAD] * stride + outputs - 1)
                for k from 0 <= k < outputs by LANES:
                    v_store(totals + k, v_fma(v_set(window.values[i]), v_load(weights + k), v_load(totals + k)))
    return True
