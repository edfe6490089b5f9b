"""The stacked table of categories.

Column j owns the table's rows from starts[j] up to starts[j + 1]. Its categories come first. Two spare rows
follow: one for every larger code, and one for negative and non-finite values.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint32_t

from bayesfast._kernels.input.batches cimport Rows


cdef enum:
    SPARE_ROWS = 2


cdef const int32_t* checked_starts(cnp.ndarray starts, Py_ssize_t n_features, Py_ssize_t n_table_rows) except NULL
cdef void load_categories(
    const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width, const int32_t* starts,
    uint32_t* table_rows, double* scratch,
) noexcept nogil
