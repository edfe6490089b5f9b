"""Scanning a sequence, for counting and for scoring alike.

With a small alphabet, a window of symbols packed into bits is a row number in a dense table, and one
lookup covers several symbols. All other symbols go through the trie. The caller's `Sink` receives both.
"""

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memchr, memcpy

from bayesfast._kernels.input.batches cimport UINT8, Span
from bayesfast._kernels.simd.tiles cimport LOOKAHEAD, round_up
from bayesfast._kernels.simd.vector cimport HAS_TRANSLATE, LANES, prefetch, translate16
from bayesfast._kernels.strings.encoding cimport PIECE, read_codes
from bayesfast._kernels.strings.symbols cimport UNKNOWN, SymbolMap
from bayesfast._kernels.strings.trie cimport MAX_ORDER, ROOT, Context, first_context


cdef enum:
    OVERRUN = 32  # loops over windows run past their end, to a whole number of vectors
    SMALL_UNKNOWN = 255  # UNKNOWN as a byte

cdef struct WindowTables:  # the layout of the dense tables, which have a row for each window of symbols
    int order  # symbols in a context
    int bits  # for each symbol
    int step  # symbols that a long window adds to its context; 0 where there are no dense tables
    # The first rows of three tables: a sequence's first `order` symbols; a context and one symbol;
    # a context and `step` symbols.
    uint32_t opening, single, multiple

cdef struct Scan:
    WindowTables windows
    Context first_context  # at the start of every sequence
    Context context
    Py_ssize_t run  # known symbols since the last unknown one
    Py_ssize_t known, unknown  # symbols in the sequence
    Py_ssize_t count  # of the rows listed in `table_rows`
    uint32_t table_rows[2 * PIECE + 2 * MAX_ORDER + LOOKAHEAD + OVERRUN]
    int32_t codes[PIECE]
    uint8_t small_codes[MAX_ORDER + PIECE + 4 * OVERRUN]  # the end of the previous piece, and then this piece

cdef struct Sink:  # what a scan does with its findings. Both functions are passed `state`
    void* state
    # Takes symbols that no dense table covers. It calls `note_symbol` for each.
    int (*take_symbols)(Scan* scan, void* state, const int32_t* codes, Py_ssize_t count) except -1 nogil
    # Takes the rows listed in `scan.table_rows`, and empties the list.
    void (*take_rows)(Scan* scan, void* state) noexcept nogil


cdef inline WindowTables window_tables_for(int order, int bits, int step, Py_ssize_t first_row) except *:
    """Lay out the dense tables from `first_row` on."""
    cdef WindowTables windows = WindowTables(order, bits, step, 0, 0, 0)
    if step not in (0, 1, 2, 4) or (step and (bits > 7 or order + step > 16 or (order + step) * bits > 28)):
        raise ValueError("the dense tables would be too large")
    if step:
        windows.opening = first_row
        windows.single = windows.multiple = windows.opening + (1 << order * bits)
    if step > 1:
        windows.multiple += 1 << (order + 1) * bits
    return windows


cdef inline Py_ssize_t end_of_tables(WindowTables windows) noexcept nogil:
    """The row after the last of the dense tables, or 0 if there are none."""
    return windows.multiple + (1 << (windows.order + windows.step) * windows.bits) if windows.step else 0


cdef inline void prefetch_sequence(Span span) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(0, min(span.length * span.stride, 2048), 64):
        prefetch(span.data + at)


cdef inline int translate(
    const uint8_t* source, Py_ssize_t count, bint backwards, const SymbolMap* symbols, uint8_t* codes
) noexcept nogil:
    """Write the codes of 16 or more bytes. Return a negative number if any is unknown.

    It takes 16 bytes at a time, so the last group may overlap the one before.
    """
    cdef uint8_t table[48]  # a local copy can stay in registers
    cdef Py_ssize_t i
    cdef Py_ssize_t last = count - 16
    memcpy(table, symbols.nibbles, 48)
    cdef int unknown = translate16(source - last - 15 if backwards else source + last, backwards, table, codes + last)
    for i in range(0, last, 16):
        unknown |= translate16(source - i - 15 if backwards else source + i, backwards, table, codes + i)
    return -unknown


cdef inline Py_ssize_t read_small_codes(
    Span* span, const SymbolMap* symbols, int32_t* wide, uint8_t* codes, bint* all_known
) noexcept nogil:
    """`read_codes` into bytes, for a small alphabet."""
    cdef Py_ssize_t i
    cdef Py_ssize_t count = min(<Py_ssize_t>PIECE, span.length)
    cdef Py_ssize_t stride = span.stride
    cdef const uint8_t* source = <const uint8_t*>span.data
    cdef const int32_t* direct = symbols.direct
    cdef int32_t all_bits = 0
    if span.dtype != UINT8:
        count = read_codes(span, symbols, wide)
        for i in range(round_up(count, OVERRUN)):
            codes[i] = <uint8_t>wide[i]
        all_known[0] = False  # this path does not check, so the caller must search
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
    """The `length` symbols before `end` as one number, with the first in the highest bits."""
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
    cdef uint32_t mask = (1U << (scan.windows.order + scan.windows.step) * bits) - 1
    cdef uint32_t first_row = scan.windows.multiple
    cdef uint32_t four, pairs, window
    cdef uint32_t code_bits = ((1U << bits) - 1) * 0x00010001U
    cdef uint32_t* table_rows = scan.table_rows + scan.count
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
        table_rows[i] = first_row + (window & mask)
    scan.count += count


cdef inline uint32_t little_endian_at(const uint8_t* at) noexcept nogil:
    cdef uint32_t word
    cdef uint32_t one = 1
    memcpy(&word, at, 4)
    return word if (<uint8_t*>&one)[0] else at[0] | at[1] << 8 | at[2] << 16 | <uint32_t>at[3] << 24


cdef inline void list_windows(Scan* scan, const uint8_t* codes, Py_ssize_t count) noexcept nogil:
    """List the rows for known symbols that each have a whole context before them."""
    cdef WindowTables windows = scan.windows
    cdef Py_ssize_t end, repeats
    cdef Py_ssize_t whole = count & -windows.step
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
        scan.table_rows[scan.count] = windows.single + window_before(codes + end, windows.order + 1, windows.bits)
        scan.count += 1


cdef inline bint note_symbol(Scan* scan, int32_t code) noexcept nogil:
    """Record one symbol, and return whether it is known. An unknown symbol empties the context."""
    if code == UNKNOWN:
        scan.context = Context(ROOT, 0)
        scan.run = 0
        scan.unknown += 1
        return False
    scan.run += 1
    return True


cdef inline int scan_small_codes(
    Scan* scan, Sink sink, const uint8_t* codes, Py_ssize_t count, bint is_first, bint all_known
) except -1 nogil:
    """Scan one piece of a sequence through the dense tables. Symbols that lack a whole context go to the trie."""
    cdef Py_ssize_t end, n_short, j
    cdef Py_ssize_t i = 0
    cdef Py_ssize_t order = scan.windows.order
    cdef void* unknown
    while i < count:
        unknown = NULL if all_known else memchr(codes + i, SMALL_UNKNOWN, count - i)
        end = count if unknown == NULL else <const uint8_t*>unknown - codes
        if is_first and i == 0 and 0 < order <= end:
            scan.table_rows[0] = scan.windows.opening + window_before(codes + order, order, scan.windows.bits)
            scan.count = 1
            scan.run = order
            i = order
        n_short = min(end - i, order - scan.run)  # symbols whose context is shorter than the order
        if n_short > 0:
            for j in range(n_short):
                scan.codes[j] = codes[i + j]
            sink.take_symbols(scan, sink.state, scan.codes, n_short)
            i += n_short
        list_windows(scan, codes + i, end - i)
        if end < count:
            note_symbol(scan, UNKNOWN)
        i = end + 1
    return 0


cdef inline int scan_sequence(Scan* scan, Sink sink, Span span, const SymbolMap* maps) except -1 nogil:
    """Pass a whole sequence to the sink. Return 1 if it holds a negative value, and otherwise 0.

    The caller sets `scan.windows` and `scan.first_context`, and reads `scan.known` and `scan.unknown` afterwards.
    """
    cdef const SymbolMap* symbols = maps + <int>span.meaning
    cdef uint8_t* small = scan.small_codes + <int>MAX_ORDER
    cdef Py_ssize_t count
    cdef Py_ssize_t length = 0
    cdef bint all_known
    scan.context = scan.first_context
    scan.run = scan.unknown = scan.count = 0
    while span.length:
        if scan.windows.step:
            if length:
                memcpy(scan.small_codes, scan.small_codes + <int>PIECE, MAX_ORDER)
            count = read_small_codes(&span, symbols, scan.codes, small, &all_known)
            scan_small_codes(scan, sink, small, count, length == 0, all_known)
        else:
            count = read_codes(&span, symbols, scan.codes)
            sink.take_symbols(scan, sink.state, scan.codes, count)
        if count < 0:
            return 1
        sink.take_rows(scan, sink.state)
        length += count
    scan.known = length - scan.unknown
    return 0
