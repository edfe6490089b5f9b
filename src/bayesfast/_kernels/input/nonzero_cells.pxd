"""Reading a row of any layout as if it were sparse::

    reader = open_cells(rows, NAN, False, scratch)
    entries = cells_of(reader, rows, row)
    while next_cells(&entries, reader, rows, row):
        ...  # use entries.columns[:entries.count] and entries.values[:entries.count]
    return entries.status

`scratch` holds `reader_size` doubles. A dense row's zeros are skipped, but a CSR row may store some.
"""

from libc.math cimport isnan
from libc.stdint cimport uint32_t

from bayesfast._kernels.input.batches cimport CSR, MATRIX, OK, Rows, Strided, threshold_for
from bayesfast._kernels.input.csr_reader cimport READER_ENTRIES, CsrReader, RowEntries, entries_of, next_piece, open_reader
from bayesfast._kernels.input.dense_tiles cimport column_from, widen
from bayesfast._kernels.simd.tiles cimport CHUNK
from bayesfast._kernels.simd.vector cimport LANES, v_binarize, v_load, v_nan_if_negative, v_set, v_store


cdef inline CsrReader* open_cells(const Rows* rows, double threshold, bint checks_duplicates, double* scratch) noexcept nogil:
    cdef CsrReader* reader = <CsrReader*>scratch
    if rows.layout == CSR:
        return open_reader(rows, threshold, checks_duplicates, scratch)
    reader.threshold = threshold_for(rows, threshold)
    reader.counts_only = False
    return reader


cdef inline RowEntries cells_of(CsrReader* reader, const Rows* rows, Py_ssize_t row) noexcept nogil:
    """Start reading a row. In a dense row, the positions are columns."""
    cdef RowEntries entries
    if rows.layout == CSR:
        entries = entries_of(reader, rows, row)
    else:
        entries.position = 0
        entries.end = rows.width
        entries.status = OK
    entries.count = 0
    entries.columns = &reader.columns[0]
    entries.values = &reader.values[0]
    return entries


cdef inline void load_cells(
    const CsrReader* reader, const Rows* rows, Py_ssize_t row, Py_ssize_t column, Py_ssize_t width, double* out
) noexcept nogil:
    """out = X[row, column:column + width] of dense rows, changed as the reader changes a CSR row's values."""
    cdef Strided cell = column_from(rows, row, column)
    cdef Py_ssize_t j
    if rows.layout == MATRIX:
        widen(cell.data, rows.column_stride, cell.dtype, width, out)
    else:
        for j in range(width):
            cell = column_from(rows, row, column + j)
            widen(cell.data, cell.stride, cell.dtype, 1, out + j)
    v_store(out + width, v_set(0.0))
    if reader.counts_only:
        for j from 0 <= j < width by LANES:
            v_store(out + j, v_nan_if_negative(v_load(out + j)))
    elif not isnan(reader.threshold):
        for j from 0 <= j < width by LANES:
            v_store(out + j, v_binarize(v_load(out + j), reader.threshold))


cdef inline bint next_cells(RowEntries* entries, CsrReader* reader, const Rows* rows, Py_ssize_t row) noexcept nogil:
    """Move to the row's next piece, if any. A piece of a dense row may be empty."""
    cdef double loaded[CHUNK + LANES]
    cdef Py_ssize_t width, j
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t column = entries.position
    if rows.layout == CSR:
        return next_piece(entries, reader, rows)
    if column == entries.end:
        return False
    while column < entries.end and count + CHUNK <= READER_ENTRIES:
        width = min(<Py_ssize_t>CHUNK, entries.end - column)
        load_cells(reader, rows, row, column, width, loaded)
        for j in range(width):  # every cell is written and only some are kept, which needs no branch
            reader.values[count] = loaded[j]
            reader.columns[count] = <uint32_t>(column + j)
            count += loaded[j] != 0
        column += width
    entries.position = column
    entries.count = count
    return True
