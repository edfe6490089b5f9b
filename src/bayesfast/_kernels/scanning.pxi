# Scanning a sequence, for counting and for scoring alike.
#
# With a small alphabet, a window of symbols packed into bits is a row number in a dense table, and one
# lookup covers several symbols. All other symbols go through the trie. The including module defines
# `Sink`, and what becomes of each: `take_numbers` for dense rows and `take_symbol` for the rest.

from libc.string cimport memchr

from bayesfast._kernels.symbols cimport *
from bayesfast._kernels.trie cimport *
from bayesfast._kernels.utf8 cimport next_code_point

cdef enum:
    PIECE = 1024  # symbols read together
    OVERRUN = 32  # loops over windows run past their end, to a whole number of vectors
    SMALL_UNKNOWN = 255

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
    Py_ssize_t run  # known symbols since the last unknown one
    Py_ssize_t known, unknown
    Py_ssize_t count
    uint32_t numbers[2 * PIECE + 2 * MAX_ORDER + LOOKAHEAD + OVERRUN]
    int32_t codes[PIECE]
    uint8_t small_codes[MAX_ORDER + PIECE + 4 * OVERRUN]  # the end of the piece before, and then this one


cdef Windows windows_for(int order, int bits, int step, Py_ssize_t first_row) except *:
    cdef Windows windows = Windows(order, bits, step, 0, 0, 0)
    if step not in (0, 1, 2, 4) or (step and (bits > 7 or order + step > 16 or (order + step) * bits > 28)):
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


cdef inline int translate(const uint8_t* source, Py_ssize_t count, bint backwards, const SymbolMap* symbols, uint8_t* codes) noexcept nogil:
    """At least 16 bytes, the last 16 overlapping the others. Return a negative number if any is unknown."""
    cdef uint8_t table[48]  # a local copy can stay in registers
    cdef Py_ssize_t i, last = count - 16
    memcpy(table, symbols.nibbles, 48)
    cdef int unknown = translate16(source - last - 15 if backwards else source + last, backwards, table, codes + last)
    for i in range(0, last, 16):
        unknown |= translate16(source - i - 15 if backwards else source + i, backwards, table, codes + i)
    return -unknown


cdef inline Py_ssize_t read_small_codes(
    Span* span, const SymbolMap* symbols, int32_t* wide, uint8_t* codes, bint* all_known
) noexcept nogil:
    """`read_codes` into bytes, for a small alphabet."""
    cdef Py_ssize_t i, count = min(<Py_ssize_t>PIECE, span.length), stride = span.stride
    cdef const uint8_t* source = <const uint8_t*>span.data
    cdef const int32_t* direct = symbols.direct
    cdef int32_t all_bits = 0
    if span.dtype != UINT8:
        count = read_codes(span, symbols, wide)
        for i in range(round_up(count, OVERRUN)):
            codes[i] = <uint8_t>wide[i]
        all_known[0] = False  # or at least not known to be
        return count
    if HAS_TRANSLATE and symbols.has_nibbles and count >= 16 and stride in (1, -1):
        all_bits = translate(source, count, False, symbols, codes) if stride == 1 else translate(source, count, True, symbols, codes)
    else:
        for i in range(count):
            codes[i] = <uint8_t>direct[source[i * stride]]
            all_bits |= direct[source[i * stride]]
    all_known[0] = all_bits >= 0
    span.data += count * stride
    span.length -= count
    return count


cdef inline uint32_t window_before(const uint8_t* end, int length, int bits) noexcept nogil:
    """Some symbols as one number, the first in the highest bits."""
    cdef uint32_t window = 0
    cdef int i
    for i in range(length):
        window = window << bits | end[i - length]
    return window


cdef inline void list_every_fourth(Scan* scan, const uint8_t* end, Py_ssize_t count, int bits, int quads) noexcept nogil:
    """List the long windows that stop just before end, end + 4, ... The loop becomes vector code.

    A window is packed from `quads` groups of four symbols. Bytes before it may hold anything, and are masked off.
    """
    cdef int quad
    cdef uint32_t mask = (1U << (scan.windows.order + scan.windows.step) * bits) - 1, first_row = scan.windows.multiple
    cdef uint32_t four, pairs, window, code_bits = ((1U << bits) - 1) * 0x00010001U
    cdef uint32_t* numbers = scan.numbers + scan.count
    cdef Py_ssize_t i
    for i in range(round_up(count, 2 * LANES)):
        window = 0
        for quad in range(quads):
            four = little_endian_at(end + 4 * (i + quad - quads))
            if bits == 2:  # one product moves all four into the top byte
                window = window << 8 | (four & 0x03030303U) * 0x40100401U >> 24
            else:
                pairs = (four & code_bits) << bits | four >> 8 & code_bits
                window = window << 4 * bits | (pairs & 0xFFFF) << 2 * bits | pairs >> 16
        numbers[i] = first_row + (window & mask)
    scan.count += count


cdef inline uint32_t little_endian_at(const uint8_t* at) noexcept nogil:
    cdef uint32_t word, one = 1
    memcpy(&word, at, 4)
    return word if (<uint8_t*>&one)[0] else at[0] | at[1] << 8 | at[2] << 16 | <uint32_t>at[3] << 24


cdef inline void list_windows(Scan* scan, const uint8_t* codes, Py_ssize_t count) noexcept nogil:
    """List the rows for known symbols that each have a whole context before them."""
    cdef Windows windows = scan.windows
    cdef Py_ssize_t end, repeats, whole = count & -windows.step
    cdef bint is_short = windows.order + windows.step <= 8
    for end from windows.step <= end <= min(4, whole) by windows.step:
        repeats = ((whole - end) >> 2) + 1
        if windows.bits == 2 and is_short:
            list_every_fourth(scan, codes + end, repeats, 2, 2)
        elif windows.bits == 2:
            list_every_fourth(scan, codes + end, repeats, 2, 4)
        elif is_short:
            list_every_fourth(scan, codes + end, repeats, windows.bits, 2)
        else:
            list_every_fourth(scan, codes + end, repeats, windows.bits, 4)
    for end in range(whole + 1, count + 1):
        scan.numbers[scan.count] = windows.single + window_before(codes + end, windows.order + 1, windows.bits)
        scan.count += 1


cdef inline int take_code(Scan* scan, Sink* sink, int32_t code) except -1 nogil:
    if code == UNKNOWN:
        scan.context, scan.run = Context(ROOT, 0), 0
        scan.unknown += 1
        return 0
    take_symbol(scan, sink, code)
    scan.run += 1
    if scan.count > PIECE:
        take_numbers(scan, sink)
    return 0


cdef inline int scan_small_codes(
    Scan* scan, Sink* sink, const uint8_t* codes, Py_ssize_t count, bint is_first, bint all_known
) except -1 nogil:
    cdef Py_ssize_t end, i = 0, order = scan.windows.order
    cdef void* unknown
    while i < count:
        unknown = NULL if all_known else memchr(codes + i, SMALL_UNKNOWN, count - i)
        end = count if unknown == NULL else <const uint8_t*>unknown - codes
        if is_first and i == 0 and 0 < order <= end:
            scan.numbers[0] = scan.windows.opening + window_before(codes + order, order, scan.windows.bits)
            scan.count, scan.run, i = 1, order, order
        while i < end and scan.run < order:
            take_code(scan, sink, codes[i])
            i += 1
        list_windows(scan, codes + i, end - i)
        if end < count:
            take_code(scan, sink, UNKNOWN)
        i = end + 1
    return 0


cdef inline int scan_sequence(Scan* scan, Sink* sink, Span span, const SymbolMap* maps) except -1 nogil:
    """Return 1 if the sequence holds a negative value, and otherwise 0."""
    cdef const SymbolMap* symbols = maps + <int>span.meaning
    cdef uint8_t* small = scan.small_codes + <int>MAX_ORDER
    cdef Py_ssize_t i, count, length = 0
    cdef bint all_known
    scan.context = first_context(sink.grams, scan.from_start)
    scan.run = scan.unknown = scan.count = 0
    while span.length:
        if scan.windows.step:
            if length:
                memcpy(scan.small_codes, scan.small_codes + <int>PIECE, MAX_ORDER)
            count = read_small_codes(&span, symbols, scan.codes, small, &all_known)
            scan_small_codes(scan, sink, small, count, length == 0, all_known)
        else:
            count = read_codes(&span, symbols, scan.codes)
            for i in range(count):
                take_code(scan, sink, scan.codes[i])
        if count < 0:
            return 1
        take_numbers(scan, sink)
        length += count
    scan.known = length - scan.unknown
    return 0
