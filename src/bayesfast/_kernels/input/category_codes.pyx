"""Category codes to rows of one stacked table, for counting and for scoring alike."""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint32_t

from bayesfast._kernels.input.batches cimport INT32, Rows, checked_data
from bayesfast._kernels.input.dense_tiles cimport load_tile
from bayesfast._kernels.simd.tiles cimport TILE, TILE_SIZE
from bayesfast._kernels.simd.vector cimport LANES, v_if_equal, v_if_greater, v_max, v_nan_unless_finite, v_set, v_sub, vec

import numpy as np

cnp.import_array()


cdef const int32_t* checked_starts(cnp.ndarray starts, Py_ssize_t n_features, Py_ssize_t n_table_rows) except NULL:
    """The memory of `starts`, int32 of (features + 1,), once it is known to divide the table among the columns."""
    if (starts is None or starts.ndim != 1 or len(starts) != n_features + 1 or starts[0] != 0
            or starts[n_features] != n_table_rows or (np.diff(starts.astype(np.int64)) < SPARE_ROWS).any()):
        raise ValueError("the columns' starts do not suit the table")
    return <const int32_t*>checked_data(starts, INT32, n_features + 1, False)


cdef void load_categories(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width, const int32_t* starts,
    uint32_t* table_rows, double* scratch,
) noexcept nogil:
    """table_rows[j, r] = the table's row for X[row + r, column + j], for up to CHUNK columns. `scratch` holds 2 TILE_SIZE.

    For a valid value x in column j, that row is::

        min(starts[j] + int(x), starts[j + 1] - SPARE_ROWS)
    """
    cdef vec* tile = <vec*>scratch
    cdef vec x, unseen, invalid
    cdef vec zero = v_set(0.0)
    cdef Py_ssize_t j, i
    load_tile(rows, row, count, column, width, scratch, scratch + TILE_SIZE)
    for j in range(width):
        invalid = v_set(starts[column + j + 1] - starts[column + j] - 1)
        unseen = v_sub(invalid, v_set(1.0))
        for i in range(j * TILE // LANES, (j + 1) * TILE // LANES):
            x = v_nan_unless_finite(tile[i])
            tile[i] = v_if_equal(v_max(x, zero), x, v_if_greater(x, unseen, unseen, x), invalid)
        for i in range(j * TILE, (j + 1) * TILE):
            table_rows[i] = <int32_t>scratch[i] + starts[column + j]
