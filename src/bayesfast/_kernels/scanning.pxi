# Scanning a sequence, for counting and for scoring alike.
#
# With a small alphabet, a window of symbols packed into bits is a row number in a dense table, and one
# lookup covers several symbols. All other symbols go through the trie. The including module defines
# `Sink`, and what becomes of each: `take_numbers` for dense rows and `take_symbol` for the rest.

from bayesfast._kernels.symbols cimport *
from bayesfast._kernels.trie cimport *
from bayesfast._kernels.utf8 cimport next_code_point

cdef enum:
    PIECE = 1024  # symbols read together

cdef struct Windows:
    int order, bits
    int step  # symbols that a long window adds to its context; 0 where there are no dense tables
    # The first rows of three tables: a sequence's first `order` symbols; a context and one symbol;
    # a context and `step` symbols.
    uint32_t opening, single, multiple

cdef struct Scan:
    Windows windows
    bint from_start
    Context context
    Py_ssize_t run  # known symbols since the last unknown one, counted up to the order
    uint64_t history
    Py_ssize_t known, unknown
    Py_ssize_t count
    uint32_t numbers[2 * PIECE + 2 * MAX_ORDER + LOOKAHEAD]
    int32_t codes[PIECE]

cdef struct Piece:  # bytes still to be mapped, or codes
    const uint8_t* bytes
    Py_ssize_t stride
    const SymbolMap* symbols
    const int32_t* codes
    Py_ssize_t length


cdef Windows windows_for(int order, int bits, int step, Py_ssize_t first_row) except *:
    cdef Windows windows = Windows(order, bits, step, 0, 0, 0)
    if not 0 <= step <= MAX_STEP or (step and (order + step) * bits > 28):
        raise ValueError("the dense tables would be too large")
    if step:
        windows.opening = first_row
        windows.single = windows.multiple = windows.opening + (1 << order * bits)
    if step > 1:
        windows.multiple += 1 << (order + 1) * bits
    return windows


cdef inline Py_ssize_t end_of_tables(Windows windows) noexcept nogil:
    return windows.multiple + (1 << (windows.order + windows.step) * windows.bits) if windows.step else 0


cdef inline void prefetch_sequence(Span span) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(0, min(span.length * span.stride, 2048), 64):
        prefetch(span.data + at)


cdef inline bint map_values(
    const number* values, Py_ssize_t stride, Py_ssize_t count, const SymbolMap* symbols, int32_t* codes
) noexcept nogil:
    cdef uint64_t all_bits = 0, value
    cdef int32_t size = <int32_t>symbols.size
    cdef Py_ssize_t i
    if symbols.is_identity and stride == sizeof(number):
        for i in range(count):
            all_bits |= <uint64_t><int64_t>values[i]
            codes[i] = <int32_t>values[i] if <int32_t>values[i] < size else UNKNOWN
        if all_bits >> 31 == 0:
            return True
    for i in range(count):
        value = <uint64_t><int64_t>(<const number*>(<const char*>values + i * stride))[0]
        all_bits |= value
        codes[i] = code_of(symbols, <int64_t>value)
    return all_bits >> 63 == 0


cdef Py_ssize_t read_codes(Span* span, const SymbolMap* symbols, int32_t* codes) noexcept nogil:
    """Take up to PIECE symbols off the span. Return how many, or -1 if a value is negative."""
    cdef Py_ssize_t count = min(<Py_ssize_t>PIECE, span.length), used = count
    cdef bint valid = True
    if span.dtype == UTF8:
        count = used = 0
        while count < PIECE and used < span.length:
            codes[count] = code_of(symbols, next_code_point(<const uint8_t*>span.data, &used, span.length))
            count += 1
    elif span.dtype in (INT64, UINT64):
        valid = map_values(<const int64_t*>span.data, span.stride, count, symbols, codes)
    elif span.dtype == INT32:
        valid = map_values(<const int32_t*>span.data, span.stride, count, symbols, codes)
    elif span.dtype == INT16:
        valid = map_values(<const int16_t*>span.data, span.stride, count, symbols, codes)
    elif span.dtype == INT8:
        valid = map_values(<const int8_t*>span.data, span.stride, count, symbols, codes)
    elif span.dtype == UINT32:
        map_values(<const uint32_t*>span.data, span.stride, count, symbols, codes)
    elif span.dtype == UINT16:
        map_values(<const uint16_t*>span.data, span.stride, count, symbols, codes)
    else:
        map_values(<const uint8_t*>span.data, span.stride, count, symbols, codes)
    span.data += used * span.stride
    span.length -= used
    return count if valid else -1


cdef inline int32_t packed(bint raw, Piece piece, Py_ssize_t start, int count, int bits) noexcept nogil:
    """Some symbols as one number, the first in the highest bits. Negative if any is unknown."""
    cdef uint32_t window = 0
    cdef int i
    for i in range(count):
        if raw:
            window |= <uint32_t>piece.symbols.bytes[count - 1 - i][piece.bytes[(start + i) * piece.stride]]
        else:
            window |= <uint32_t>piece.codes[start + i] << (count - 1 - i) * bits
    return <int32_t>window


cdef inline Py_ssize_t list_windows(Scan* scan, bint raw, Piece piece, Py_ssize_t i, int step, uint32_t first_row) noexcept nogil:
    """List the rows for symbols from i on, `step` at a time, up to an unknown one. Return where that stopped."""
    cdef int bits = scan.windows.bits
    cdef uint64_t history = scan.history, mask = (<uint64_t>1 << (scan.windows.order + step) * bits) - 1
    cdef uint32_t* numbers = scan.numbers + scan.count
    cdef int32_t fresh
    while i + step <= piece.length:
        fresh = packed(raw, piece, i, step, bits)
        if fresh < 0:
            break
        history = history << step * bits | <uint32_t>fresh
        numbers[0] = first_row + <uint32_t>(history & mask)
        numbers += 1
        i += step
    scan.history, scan.count = history, numbers - scan.numbers
    return i


cdef inline bint list_opening(Scan* scan, bint raw, Piece piece) noexcept nogil:
    cdef int32_t code, window = 0
    cdef Py_ssize_t i
    for i in range(scan.windows.order):
        code = packed(raw, piece, i, 1, 0)
        if code < 0:
            return False
        window = window << scan.windows.bits | code
    scan.numbers[scan.count] = scan.windows.opening + window
    scan.count += 1
    scan.history, scan.run = window, scan.windows.order
    return True


cdef inline int scan_piece(Scan* scan, Sink* sink, bint raw, Piece piece) except -1 nogil:
    cdef Windows windows = scan.windows
    cdef Py_ssize_t i = 0, unknown = 0
    cdef int32_t code
    if windows.step and scan.known + scan.unknown == 0 and 0 < windows.order <= piece.length and list_opening(scan, raw, piece):
        i = windows.order
    while i < piece.length:
        if windows.step and scan.run == windows.order:
            if windows.step == 4:
                i = list_windows(scan, raw, piece, i, 4, windows.multiple)
            elif windows.step == 3:
                i = list_windows(scan, raw, piece, i, 3, windows.multiple)
            elif windows.step == 2:
                i = list_windows(scan, raw, piece, i, 2, windows.multiple)
            i = list_windows(scan, raw, piece, i, 1, windows.single)
            if i == piece.length:
                break
        code = packed(raw, piece, i, 1, 0)
        i += 1
        if code < 0:
            unknown += 1
            scan.context, scan.run = Context(ROOT, 0), 0
            continue
        take_symbol(scan, sink, code)
        scan.history = scan.history << windows.bits | <uint32_t>code
        scan.run = min(scan.run + 1, windows.order)
        if scan.count > PIECE:
            take_numbers(scan, sink)
    take_numbers(scan, sink)
    scan.known += piece.length - unknown
    scan.unknown += unknown
    return 0


cdef int scan_sequence(Scan* scan, Sink* sink, const Grams* grams, Span span, const SymbolMap* maps) except -1 nogil:
    """Return 1 if the sequence holds a negative value, and otherwise 0."""
    cdef Piece piece = Piece(NULL, span.stride, maps + <int>span.meaning, scan.codes, 0)
    scan.context = first_context(grams, scan.from_start)
    scan.run = scan.history = scan.known = scan.unknown = scan.count = 0
    while span.length:
        if span.dtype == UINT8:
            piece.bytes, piece.length = <const uint8_t*>span.data, min(<Py_ssize_t>PIECE, span.length)
            scan_piece(scan, sink, True, piece)
            span.data += piece.length * span.stride
            span.length -= piece.length
        else:
            piece.length = read_codes(&span, piece.symbols, scan.codes)
            if piece.length < 0:
                return 1
            scan_piece(scan, sink, False, piece)
    return 0
