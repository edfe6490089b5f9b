"""Counting n-grams, and encoding sequences."""

import numpy as np

include "loading.pxi"
include "scanning.pxi"

cdef enum:
    SMALL_SYMBOLS = 1 << 20  # values below this are tallied in an array

cdef struct Sink:
    void* counter
    Grams* grams
    double* by_node  # [node, class]
    Py_ssize_t capacity, n_classes
    Py_ssize_t code  # of the sequence's class
    double weight
    double* dense  # the class's counts by row of the dense tables


cdef int grow(Sink* sink) except -1 with gil:
    cdef GramCounter counter = <GramCounter>sink.counter
    counter.trie.reserve(1)
    if len(counter.by_node) < counter.trie.capacity:
        grown = np.zeros((counter.trie.capacity, sink.n_classes))
        grown[:len(counter.by_node)] = counter.by_node
        counter.by_node = grown
    sink.by_node, sink.capacity = <double*>cnp.PyArray_DATA(counter.by_node), counter.trie.capacity
    return 0


cdef inline int take_symbol(Scan* scan, Sink* sink, int32_t code) except -1 nogil:
    if sink.grams.size + sink.grams.order + 1 > sink.capacity:
        grow(sink)
    cdef const Slot* slot = insert(sink.grams, scan.context.node, code)
    sink.by_node[slot.node * sink.n_classes + sink.code] += sink.weight
    scan.context.node = slot.context
    return 0


cdef inline void take_numbers(Scan* scan, Sink* sink) noexcept nogil:
    cdef double* dense = sink.dense
    cdef double weight = sink.weight
    cdef Py_ssize_t i
    for i in range(scan.count):
        dense[scan.numbers[i]] += weight
    scan.count = 0


cdef const Rows* sequences_in(Batch batch) except NULL:
    if batch is None or batch.view.layout != SEQUENCES:
        raise TypeError("expected a batch of sequences")
    return &batch.view


cdef class GramCounter:
    """Counts the longest gram at each position: by node of `trie`, or by window where `step` is not 0."""

    cdef readonly Trie trie
    cdef Coder coder
    cdef Windows windows
    cdef cnp.ndarray by_node, by_window
    cdef Py_ssize_t n_classes

    def __cinit__(self, int order, Coder coder not None, Py_ssize_t n_classes, int step):
        self.trie, self.coder, self.n_classes = Trie(order), coder, n_classes
        self.windows = windows_for(order, coder.bits, step, 0)
        self.by_node, self.by_window = np.zeros((0, n_classes)), np.zeros((n_classes, end_of_tables(self.windows)))

    def add(self, Batch batch, cnp.ndarray codes not None, cnp.ndarray weights):
        """Count the batch's sequences, leaving out those of weight 0."""
        cdef const Rows* rows = sequences_in(batch)
        cdef const int32_t* classes = <const int32_t*>checked_data(codes, INT32, rows.stop, False)
        cdef const double* amounts = <const double*>checked_data(weights, FLOAT64, rows.stop, False)
        cdef double* dense = <double*>cnp.PyArray_DATA(self.by_window)
        cdef Sink sink = Sink(<void*>self, &self.trie.grams, NULL, 0, self.n_classes, 0, 1, NULL)
        cdef Scan scan
        cdef Py_ssize_t row
        scan.windows, scan.from_start = self.windows, True
        with nogil:
            for row in range(rows.start, rows.stop):
                if not 0 <= classes[row] < self.n_classes:
                    raise ValueError("a class code is out of range")
                sink.code, sink.weight = classes[row], 1 if amounts == NULL else amounts[row]
                sink.dense = dense + sink.code * end_of_tables(self.windows)
                if row + 2 < rows.stop:
                    prefetch_sequence(rows.spans[row + 2 - rows.start])
                if sink.weight > 0:
                    if scan_sequence(&scan, &sink, rows.spans[row - rows.start], self.coder.maps):
                        with gil:
                            raise_for(BAD_ROW, row)
                    rows.tally[0] += scan.known
                    rows.tally[1] += scan.unknown

    def counts(self):
        """(counts by [node, class], then by [class, window] for openings, single steps and long steps)."""
        cdef Windows windows = self.windows
        by_node = np.zeros((len(self.trie), self.n_classes))
        by_node[:len(self.by_node)] = self.by_node[:len(by_node)]
        multiple = windows.multiple if windows.step > 1 else end_of_tables(windows)
        return by_node, *np.split(self.by_window, [windows.single, multiple], axis=1)


def encode(Batch batch, Coder coder not None, bint keep_codes):
    """(all the codes or None, each row's length, its known symbols). An unknown symbol gets the alphabet's size."""
    cdef const Rows* rows = sequences_in(batch)
    cdef Py_ssize_t r, i, count, n_rows = rows.stop - rows.start, total = 0
    cdef int32_t piece[PIECE]
    cdef Span span
    for r in range(n_rows if keep_codes else 0):
        total += rows.spans[r].length
    all_codes, tallies = np.empty(total, np.uint8 if coder.size < 256 else np.int32), np.zeros((2, n_rows), np.int64)
    cdef void* out = cnp.PyArray_DATA(all_codes)
    cdef int64_t[::1] lengths = tallies[0], known = tallies[1]
    cdef int32_t unknown = <int32_t>coder.size
    total = 0
    with nogil:
        for r in range(n_rows):
            span = rows.spans[r]
            while span.length:
                count = read_codes(&span, coder.maps + <int>span.meaning, piece)
                if count < 0:
                    with gil:
                        raise_for(BAD_ROW, rows.start + r)
                for i in range(count):
                    known[r] += piece[i] >= 0
                    piece[i] = unknown if piece[i] < 0 else piece[i]
                if keep_codes and unknown < 256:
                    for i in range(count):
                        (<uint8_t*>out)[total + i] = <uint8_t>piece[i]
                elif keep_codes:
                    memcpy(<int32_t*>out + total, piece, count * sizeof(int32_t))
                lengths[r] += count
                total += count
            rows.tally[0] += known[r]
            rows.tally[1] += lengths[r] - known[r]
    return all_codes[:total] if keep_codes else None, tallies[0], tallies[1]


cdef inline int64_t next_value(Span span, Py_ssize_t* position) noexcept nogil:
    cdef const char* at = span.data + position[0] * span.stride
    cdef double value
    if span.dtype == UTF8:
        return next_code_point(<const uint8_t*>span.data, position, span.length)
    position[0] += 1
    if span.dtype == UINT8:
        return (<const uint8_t*>at)[0]
    if span.dtype in (INT64, UINT64):
        return (<const int64_t*>at)[0]
    widen(at, 0, span.dtype, 1, &value)
    return <int64_t>value


def unknown_values(Batch batch, Coder coder not None, Py_ssize_t longest):
    """({code point: count}, {integer: count}) of the symbols that the coder lacks, in each row's first `longest`."""
    cdef const Rows* rows = sequences_in(batch)
    cdef Py_ssize_t r, position, n_small = SMALL_SYMBOLS if longest > PIECE else 256
    cdef int64_t[:, ::1] small = np.zeros((2, n_small), np.int64)
    cdef int64_t value
    cdef Span span
    cdef tuple found = ({}, {})
    for r in range(rows.stop - rows.start):
        span, position = rows.spans[r], 0
        while position < min(span.length, longest) and span.meaning != CODES:
            value = next_value(span, &position)
            if code_of(coder.maps + <int>span.meaning, value) != UNKNOWN:
                continue
            if 0 <= value < n_small:
                small[<int>span.meaning, value] += 1
                if small[<int>span.meaning, value] == 1:
                    found[span.meaning][value] = 0
            else:
                found[span.meaning][value] = found[span.meaning].get(value, 0) + 1
    for r in range(2):
        for value in found[r]:
            if 0 <= value < n_small:
                found[r][value] = small[r, value]
    return found
