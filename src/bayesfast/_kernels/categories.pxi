# Category codes to rows of one stacked table, for counting and for scoring alike.
# Column j owns rows starts[j] to starts[j + 1]: its categories, one for every larger code, and one
# for negative and non-finite values.

cdef enum:
    SPARE_ROWS = 2


cdef const int32_t* checked_starts(cnp.ndarray starts, Py_ssize_t n_features, Py_ssize_t table_rows) except NULL:
    if (starts is None or starts.ndim != 1 or len(starts) != n_features + 1 or starts[0] != 0
            or starts[n_features] != table_rows or (np.diff(starts.astype(np.int64)) < SPARE_ROWS).any()):
        raise ValueError("the columns' starts do not suit the table")
    return <const int32_t*>checked_data(starts, INT32, n_features + 1, False)


cdef void load_categories(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width, const int32_t* starts,
    uint32_t* numbers, double* scratch,
) noexcept nogil:
    """numbers[j, r] for up to CHUNK columns. Scratch holds 2 TILE_SIZE."""
    cdef vec* tile = <vec*>scratch
    cdef vec x, unseen, invalid, zero = v_set(0.0)
    cdef Py_ssize_t j, i
    load_tile(rows, row, count, column, width, scratch, scratch + TILE_SIZE)
    for j in range(width):
        invalid = v_set(starts[column + j + 1] - starts[column + j] - 1)
        unseen = v_sub(invalid, v_set(1.0))
        for i in range(j * TILE // LANES, (j + 1) * TILE // LANES):
            x = v_nan_unless_finite(tile[i])
            tile[i] = v_if_equal(v_max(x, zero), x, v_if_greater(x, unseen, unseen, x), invalid)
        for i in range(j * TILE, (j + 1) * TILE):
            numbers[i] = <int32_t>scratch[i] + starts[column + j]
