"""Counting each class's n-grams."""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int32_t, int64_t

from bayesfast._kernels.input.batches cimport BAD_ROW, FLOAT64, INT32, Batch, Rows, Span, checked_data, raise_for, sequences_in
from bayesfast._kernels.simd.buffer cimport Buffer, reserve_bytes
from bayesfast._kernels.strings.ngram_scan cimport (
    Scan, Sink, WindowTables, end_of_tables, note_symbol, prefetch_sequence, scan_sequence, window_tables_for,
)
from bayesfast._kernels.strings.symbols cimport Coder
from bayesfast._kernels.strings.trie cimport Slot, Trie, TrieView, first_context, insert

import numpy as np

from bayesfast._kernels.strings.trie import require_room

cnp.import_array()


cdef enum:
    FIRST_CAPACITY = 256
    LISTED_AT_ONCE = 1 << 22  # or as many as there are cells so far, so that adding up the tables takes linear time

cdef struct Stretch:  # of the listed n-grams, from one sequence or from one class's dense table
    Py_ssize_t start, stop
    int32_t code  # of the class
    double weight  # of each n-gram, unless they have their own `weights`
    const double* weights

cdef struct Counting:  # where the current sequence is counted
    void* counter  # the NgramCounter
    TrieView* trie
    Py_ssize_t trie_capacity
    int32_t* listed  # the node at each position, since the last were tabulated
    Py_ssize_t capacity  # of `listed`
    Stretch current  # its stop is the number listed
    Buffer finished  # the stretches before it
    double* dense  # the class's counts by row of the dense tables


cdef int make_room(Counting* counting) except -1 with gil:
    """Make room in the trie and in the list for the n-grams of one more symbol."""
    cdef NgramCounter counter = <NgramCounter>counting.counter
    counter.trie.reserve(1)
    counting.trie_capacity = counter.trie.capacity
    if counting.current.stop == counting.capacity:
        if counting.capacity >= max(<Py_ssize_t>LISTED_AT_ONCE, counter.n_cells):
            counter.flush()
        else:
            more = max(counting.capacity, <Py_ssize_t>FIRST_CAPACITY)
            require_room((counting.capacity + more) * sizeof(int32_t), counting.trie.order)
            counter.keep_list(np.concatenate([counter.listed, np.zeros(more, np.int32)]))
    return 0


cdef inline int append(Buffer* stretches, Stretch stretch) except -1 nogil:
    reserve_bytes(stretches, sizeof(Stretch))
    (<Stretch*>(stretches.data + stretches.size))[0] = stretch
    stretches.size += sizeof(Stretch)
    return 0


cdef inline double weight_at(Stretch stretch, Py_ssize_t at) noexcept nogil:
    return stretch.weight if stretch.weights == NULL else stretch.weights[at - stretch.start]


cdef inline int finish_stretch(Counting* counting) except -1 nogil:
    if counting.current.stop > counting.current.start:
        append(&counting.finished, counting.current)
        counting.current.start = counting.current.stop
    return 0


cdef int count_symbols(Scan* scan, void* state, const int32_t* codes, Py_ssize_t count) except -1 nogil:
    """List the longest n-gram that ends at each known symbol, adding it to the trie if it is new."""
    cdef Counting* counting = <Counting*>state
    cdef const Slot* slot
    cdef Py_ssize_t i
    for i in range(count):
        if note_symbol(scan, codes[i]):
            if counting.trie.size + counting.trie.order + 1 > counting.trie_capacity or counting.current.stop == counting.capacity:
                make_room(counting)
            slot = insert(counting.trie, scan.context.node, codes[i])
            counting.listed[counting.current.stop] = slot.node
            counting.current.stop += 1
            scan.context.node = slot.context
    return 0


cdef void count_listed_rows(Scan* scan, void* state) noexcept nogil:
    cdef const Counting* counting = <Counting*>state
    cdef double* dense = counting.dense
    cdef double weight = counting.current.weight
    cdef Py_ssize_t i
    for i in range(scan.count):
        dense[scan.table_rows[i]] += weight
    scan.count = 0


cdef tuple tabulated(const Counting* counting):
    """The finished stretches as the starts, classes and values of a sparse table of (classes, nodes)."""
    cdef const Stretch* stretches = <const Stretch*>counting.finished.data
    cdef Py_ssize_t n_stretches = counting.finished.size // sizeof(Stretch)
    cdef Py_ssize_t n_nodes = counting.trie.size
    cdef Py_ssize_t i, at, node
    cdef Stretch stretch
    require_room(16 * (n_nodes + n_stretches), counting.trie.order)
    cdef int32_t[::1] codes = np.empty(n_stretches, np.int32)
    for i in range(n_stretches):
        codes[i] = stretches[i].code
    # Taken class by class, a node's cells come in order, and only its latest can come again.
    cdef const Py_ssize_t[::1] by_class = np.argsort(codes, kind="stable")
    cdef int32_t[::1] latest_class = np.full(n_nodes, -1, np.int32)
    cdef int64_t[::1] ends = np.zeros(n_nodes + 2, np.int64)
    with nogil:
        for i in range(n_stretches):
            stretch = stretches[by_class[i]]
            for at in range(stretch.start, stretch.stop):
                if weight_at(stretch, at):
                    node = counting.listed[at]
                    ends[node + 2] += latest_class[node] != stretch.code
                    latest_class[node] = stretch.code
        for node in range(n_nodes):
            ends[node + 2] += ends[node + 1]  # so ends[node + 1] is where the node's cells start, until they are written
            latest_class[node] = -1
    require_room(12 * ends[n_nodes + 1], counting.trie.order)
    arrays = np.empty(ends[n_nodes + 1], np.int32), np.zeros(ends[n_nodes + 1])
    cdef int32_t[::1] classes = arrays[0]
    cdef double[::1] values = arrays[1]
    with nogil:
        for i in range(n_stretches):
            stretch = stretches[by_class[i]]
            for at in range(stretch.start, stretch.stop):
                if weight_at(stretch, at):
                    node = counting.listed[at]
                    ends[node + 1] += latest_class[node] != stretch.code
                    latest_class[node] = classes[ends[node + 1] - 1] = stretch.code
                    values[ends[node + 1] - 1] += weight_at(stretch, at)
    return np.asarray(ends)[:n_nodes + 1].astype(np.int32 if ends[n_nodes] < 2**31 else np.int64), *arrays


cdef class NgramCounter:
    """Counts the longest n-gram that ends at each position. For sequences of known symbols, in Python::

        for sequence, code, weight in zip(sequences, codes, weights):
            for end in range(1, len(sequence) + 1):
                counts[sequence[max(end - order - 1, 0):end]][code] += weight

    Counts by node of `trie` go to `take_cells(starts, classes, values)`, one sparse table at a time. It returns how many
    cells it holds in all. Unless `step` is 0, most counts wait in dense tables of windows until `finish`.
    """

    cdef readonly Trie trie
    cdef Coder coder
    cdef WindowTables windows
    cdef Counting counting
    cdef cnp.ndarray listed, by_window
    cdef list window_counts  # that stretches point into
    cdef object take_cells
    cdef Py_ssize_t n_classes, n_cells

    def __cinit__(self, int order, Coder coder not None, Py_ssize_t n_classes, int step, take_cells):
        self.trie = Trie(order)
        self.coder = coder
        self.n_classes = n_classes
        self.take_cells = take_cells
        self.windows = window_tables_for(order, coder.bits, step, 0)
        self.listed = np.empty(0, np.int32)
        self.by_window = np.zeros((n_classes, end_of_tables(self.windows)))
        self.window_counts = []
        self.counting.counter = <void*>self
        self.counting.trie = &self.trie.view

    def __dealloc__(self):
        PyMem_RawFree(self.counting.finished.data)

    def add(self, Batch batch, cnp.ndarray codes not None, cnp.ndarray weights):
        """Count the batch's sequences, leaving out those of weight 0."""
        cdef const Rows* rows = sequences_in(batch)
        cdef const int32_t* classes = <const int32_t*>checked_data(codes, INT32, rows.stop, False)
        cdef const double* row_weights = <const double*>checked_data(weights, FLOAT64, rows.stop, False)
        cdef double* dense = <double*>cnp.PyArray_DATA(self.by_window)
        cdef Counting* counting = &self.counting
        cdef Scan scan
        cdef Span span
        cdef Py_ssize_t row
        scan.windows = self.windows
        scan.first_context = first_context(&self.trie.view, True)
        with nogil:
            for row in range(rows.start, rows.stop):
                if not 0 <= classes[row] < self.n_classes:
                    raise ValueError("a class code is out of range")
                counting.current.code = classes[row]
                counting.current.weight = 1 if row_weights == NULL else row_weights[row]
                counting.dense = dense + classes[row] * end_of_tables(self.windows)
                if row + 2 < rows.stop:
                    prefetch_sequence(rows.spans[row + 2 - rows.start])
                if counting.current.weight > 0:
                    span = rows.spans[row - rows.start]
                    if scan_sequence(&scan, Sink(counting, count_symbols, count_listed_rows), span, self.coder.maps):
                        with gil:
                            raise_for(BAD_ROW, row)
                    finish_stretch(counting)
                    rows.tally[0] += scan.known
                    rows.tally[1] += scan.unknown

    def finish(self):
        """Pass on all the counts that are still held. No more may be added."""
        cdef WindowTables windows = self.windows
        finish_stretch(&self.counting)
        if windows.step:
            self.split_long_windows()
            self.list_windows(self.by_window[:, windows.single:windows.single + (1 << (windows.order + 1) * windows.bits)], False)
            self.list_windows(self.by_window[:, :windows.single], True)
        self.flush()

    cdef int flush(self) except -1:
        finish_stretch(&self.counting)
        if self.counting.finished.size:
            self.n_cells = self.take_cells(*tabulated(&self.counting))
        self.counting.finished.size = self.counting.current.start = self.counting.current.stop = 0
        return 0

    cdef void keep_list(self, cnp.ndarray listed) noexcept:
        self.listed = listed
        self.counting.listed = <int32_t*>cnp.PyArray_DATA(listed)
        self.counting.capacity = cnp.PyArray_SIZE(listed)

    cdef void split_long_windows(self) noexcept:
        """Give each long window's count to the one-symbol windows within it."""
        cdef WindowTables windows = self.windows
        cdef Py_ssize_t mask = (1 << (windows.order + 1) * windows.bits) - 1
        cdef Py_ssize_t code, after, window
        cdef double* dense
        for code in range(self.n_classes if windows.step > 1 else 0):
            dense = <double*>cnp.PyArray_DATA(self.by_window) + code * end_of_tables(windows)
            for window in range(end_of_tables(windows) - windows.multiple):
                for after in range(windows.step):
                    dense[windows.single + (window >> after * windows.bits & mask)] += dense[windows.multiple + window]

    cdef int list_windows(self, by_window, bint are_openings) except -1:
        """Add the windows that occur to the trie, and list their n-grams. `by_window` is (classes, windows).

        Only whole windows count, except in a sequence's opening: there each prefix is the longest n-gram at its position.
        """
        cdef Counting* counting = &self.counting
        cdef int length = self.windows.order + (not are_openings)
        windows = by_window.any(axis=0).nonzero()[0]
        cdef cnp.ndarray counts = np.ascontiguousarray(by_window.take(windows, axis=1))
        self.window_counts.append(counts)
        nodes = self.trie.add_windows(windows, length, self.windows.bits, are_openings)
        cdef const double* weights = <const double*>cnp.PyArray_DATA(counts)
        cdef Py_ssize_t n_windows = len(windows)
        cdef Py_ssize_t start = counting.current.stop
        cdef Py_ssize_t code
        self.keep_list(np.concatenate([self.listed[:start], nodes.ravel()]))
        for _ in range(len(nodes)):
            for code in range(self.n_classes):
                append(&counting.finished, Stretch(start, start + n_windows, code, 0, weights + code * n_windows))
            start += n_windows
        counting.current.start = counting.current.stop = start
        return 0
