"""Reading CSR input. A reader holds a stretch of the stored entries, checked and widened to float64::

    reader = open_reader(rows, NAN, False, scratch)
    entries = entries_of(reader, rows, row)
    while next_piece(&entries, reader, rows):
        ...  # use entries.columns[:entries.count] and entries.values[:entries.count]
    return entries.status
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from bayesfast._kernels.input.batches cimport DUPLICATES, INT32, MALFORMED, OK, Rows, Status, Strided
from bayesfast._kernels.simd.tiles cimport LINE, LOOKAHEAD, Prefetcher


cdef enum:
    READER_ENTRIES = 512  # stored entries that a reader holds at a time

ctypedef fused index_type:
    int32_t
    int64_t

cdef struct CsrReader:
    Py_ssize_t start, stop  # the entries held
    Py_ssize_t limit  # the end of the batch's entries
    double threshold  # NaN unless values are binarised
    bint counts_only  # whether negative values become NaN
    uint8_t* marks  # a bit per column where duplicates must be found, else NULL
    uint32_t columns[READER_ENTRIES + LOOKAHEAD]
    double values[READER_ENTRIES + LINE]

cdef struct RowEntries:  # one row's stored entries, a piece at a time
    Py_ssize_t position, end  # of the entries after the current piece
    Py_ssize_t count  # of the current piece
    const uint32_t* columns
    const double* values
    Status status


cdef CsrReader* open_reader(const Rows* rows, double threshold, bint checks_duplicates, double* scratch) noexcept nogil
cdef bint refill(CsrReader* reader, const Rows* rows, Py_ssize_t start) noexcept nogil


cdef inline Py_ssize_t index_at(Strided array, Py_ssize_t position) noexcept nogil:
    if array.dtype == INT32:
        return (<const int32_t*>array.data)[position]
    return (<const int64_t*>array.data)[position]


cdef inline bint is_non_decreasing(const index_type* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef int falls = 0
    for i in range(1, count):
        falls |= values[i] < values[i - 1]
    return not falls


cdef inline bint has_valid_indptr(const Rows* rows) noexcept nogil:
    """Whether the whole of `indptr` is valid."""
    if index_at(rows.indptr, 0) != 0 or index_at(rows.indptr, rows.stop) > rows.stored:
        return False
    if rows.indptr.dtype == INT32:
        return is_non_decreasing(<const int32_t*>rows.indptr.data, rows.stop + 1)
    return is_non_decreasing(<const int64_t*>rows.indptr.data, rows.stop + 1)


cdef inline Py_ssize_t reader_size(const Rows* rows, bint checks_duplicates) noexcept nogil:
    """The doubles of scratch that `open_reader` needs."""
    return sizeof(CsrReader) // sizeof(double) + 2 + (rows.width // 64 if checks_duplicates else 0)


cdef inline Status find_duplicates(const index_type* columns, Py_ssize_t count, Py_ssize_t width, uint8_t* marks) noexcept nogil:
    """Return DUPLICATES if a row stores a column twice. After its flag byte, `marks` has a bit for each column."""
    cdef Py_ssize_t i
    cdef int unsorted = 0
    cdef int repeated = 0
    for i in range(1, count):
        unsorted |= columns[i] <= columns[i - 1]
    if not unsorted:
        return OK
    if marks[0]:
        memset(marks, 0, width // 8 + 2)
    marks += 1
    for i in range(count):
        if <uint64_t>columns[i] >= <uint64_t>width:
            return MALFORMED
        repeated |= marks[columns[i] >> 3] & (1 << (columns[i] & 7))
        marks[columns[i] >> 3] |= 1 << (columns[i] & 7)
    for i in range(count):
        marks[columns[i] >> 3] = 0
    return DUPLICATES if repeated else OK


cdef inline RowEntries entries_of(CsrReader* reader, const Rows* rows, Py_ssize_t row) noexcept nogil:
    """Start reading a row. Its status says whether its offsets are valid and, if that is checked, its columns distinct."""
    cdef RowEntries entries
    entries.position, entries.end = index_at(rows.indptr, row), index_at(rows.indptr, row + 1)
    entries.status = OK
    if not 0 <= entries.position <= entries.end <= reader.limit or (row == 0 and entries.position != 0):
        entries.status = MALFORMED
    elif reader.marks != NULL and rows.indices.dtype == INT32:
        entries.status = find_duplicates(
            <const int32_t*>rows.indices.data + entries.position, entries.end - entries.position, rows.width, reader.marks
        )
    elif reader.marks != NULL:
        entries.status = find_duplicates(
            <const int64_t*>rows.indices.data + entries.position, entries.end - entries.position, rows.width, reader.marks
        )
    return entries


cdef inline bint next_piece(RowEntries* entries, CsrReader* reader, const Rows* rows) noexcept nogil:
    """Move to the row's next piece, if any. Where a row is cut depends on that row alone, so its rounding does too."""
    if entries.status != OK or entries.position == entries.end:
        return False
    entries.count = min(<Py_ssize_t>READER_ENTRIES, entries.end - entries.position)
    if entries.position + entries.count > reader.stop and not refill(reader, rows, entries.position):
        entries.status = MALFORMED
        return False
    entries.columns = reader.columns + (entries.position - reader.start)
    entries.values = reader.values + (entries.position - reader.start)
    entries.position += entries.count
    return True


cdef inline Prefetcher piece_prefetcher(Strided array, RowEntries entries) noexcept nogil:
    """Prefetch the entries that the next refill will load, two at each step."""
    return Prefetcher(array.data + (entries.position - entries.count + READER_ENTRIES) * array.stride, 2 * array.stride)
