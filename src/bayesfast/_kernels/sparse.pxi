# Reading CSR input: a checked window of column numbers and float64 values slides over the stored entries.

cdef enum:
    WINDOW = 512

ctypedef fused index:
    int32_t
    int64_t

cdef struct Window:
    Py_ssize_t start, stop  # the entries held
    Py_ssize_t limit  # the end of the batch's entries
    double threshold  # NaN unless values are binarised
    bint counts_only  # whether negative values become NaN
    uint8_t* marks  # a bit per column where duplicates must be found, else NULL
    uint32_t columns[WINDOW + LOOKAHEAD]
    double values[WINDOW + LINE]


cdef inline Py_ssize_t index_at(Strided array, Py_ssize_t position) noexcept nogil:
    if array.dtype == INT32:
        return (<const int32_t*>array.data)[position]
    return (<const int64_t*>array.data)[position]


cdef inline bint never_falls(const index* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef int falls = 0
    for i in range(1, count):
        falls |= values[i] < values[i - 1]
    return not falls


cdef inline bint has_rising_offsets(const Rows* rows) noexcept nogil:
    """Whether the whole of `indptr` is valid."""
    if index_at(rows.indptr, 0) != 0 or index_at(rows.indptr, rows.stop) > rows.stored:
        return False
    if rows.indptr.dtype == INT32:
        return never_falls(<const int32_t*>rows.indptr.data, rows.stop + 1)
    return never_falls(<const int64_t*>rows.indptr.data, rows.stop + 1)


cdef inline Py_ssize_t window_size(const Rows* rows, bint find_duplicates) noexcept nogil:
    """The doubles of scratch that `open_window` needs."""
    return sizeof(Window) // sizeof(double) + 2 + (rows.width // 64 if find_duplicates else 0)


cdef Window* open_window(const Rows* rows, double threshold, bint find_duplicates, double* scratch) noexcept nogil:
    cdef Window* window = <Window*>scratch
    window.start = window.stop = 0
    window.limit = min(index_at(rows.indptr, rows.stop), rows.stored)
    window.threshold = threshold_for(rows, threshold)
    window.marks, window.counts_only = NULL, False
    if find_duplicates:
        window.marks = <uint8_t*>(window + 1)
        window.marks[0] = 1  # not yet cleared: sorted rows never need them
    return window


cdef inline bint copy_columns(const index* source, Py_ssize_t count, Py_ssize_t width, uint32_t* out) noexcept nogil:
    """Copy the column numbers, and say whether all are in range."""
    cdef index last = <index>(width - 1), outside = 0
    cdef Py_ssize_t i
    for i in range(count):
        outside |= source[i] | <index>(<uint64_t>last - <uint64_t>source[i])
        out[i] = <uint32_t>source[i]
    return outside >= 0


cdef bint slide(Window* window, const Rows* rows, Py_ssize_t start) noexcept nogil:
    cdef Py_ssize_t i, count = min(<Py_ssize_t>WINDOW, window.limit - start)
    cdef double threshold = window.threshold
    window.start, window.stop = start, start + count
    widen(rows.values.data + start * rows.values.stride, rows.values.stride, rows.values.dtype, count, window.values)
    v_store(window.values + count, v_set(0.0))
    if window.counts_only:
        for i from 0 <= i < count by LANES:
            v_store(window.values + i, v_nan_if_negative(v_load(window.values + i)))
    elif not isnan(threshold):
        for i from 0 <= i < count by LANES:
            v_store(window.values + i, v_binarize(v_load(window.values + i), threshold))
    memset(window.columns + count, 0, LOOKAHEAD * sizeof(uint32_t))
    if rows.indices.dtype == INT32:
        return copy_columns(<const int32_t*>rows.indices.data + start, count, rows.width, window.columns)
    return copy_columns(<const int64_t*>rows.indices.data + start, count, rows.width, window.columns)


cdef inline Status find_duplicates(const index* columns, Py_ssize_t count, Py_ssize_t width, uint8_t* marks) noexcept nogil:
    cdef Py_ssize_t i
    cdef int unsorted = 0, repeated = 0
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


cdef struct Entries:  # what is left of one row, and the piece of it that is in the window
    Py_ssize_t position, end
    Py_ssize_t count
    const uint32_t* columns
    const double* values
    Status status


cdef inline Entries entries_of(Window* window, const Rows* rows, Py_ssize_t row) noexcept nogil:
    cdef Entries entries
    entries.position, entries.end = index_at(rows.indptr, row), index_at(rows.indptr, row + 1)
    entries.status = OK
    if not 0 <= entries.position <= entries.end <= window.limit or (row == 0 and entries.position != 0):
        entries.status = MALFORMED
    elif window.marks != NULL and rows.indices.dtype == INT32:
        entries.status = find_duplicates(
            <const int32_t*>rows.indices.data + entries.position, entries.end - entries.position, rows.width, window.marks)
    elif window.marks != NULL:
        entries.status = find_duplicates(
            <const int64_t*>rows.indices.data + entries.position, entries.end - entries.position, rows.width, window.marks)
    return entries


cdef inline bint next_piece(Entries* entries, Window* window, const Rows* rows) noexcept nogil:
    """Move to the row's next piece, if any. Pieces depend on the row alone, and so does their rounding."""
    if entries.status != OK or entries.position == entries.end:
        return False
    entries.count = min(<Py_ssize_t>WINDOW, entries.end - entries.position)
    if entries.position + entries.count > window.stop and not slide(window, rows, entries.position):
        entries.status = MALFORMED
        return False
    entries.columns = window.columns + (entries.position - window.start)
    entries.values = window.values + (entries.position - window.start)
    entries.position += entries.count
    return True


cdef inline Ahead ahead_of_piece(Strided array, Entries entries) noexcept nogil:
    """The entries one window later, two at each step."""
    return Ahead(array.data + (entries.position - entries.count + WINDOW) * array.stride, 2 * array.stride)
