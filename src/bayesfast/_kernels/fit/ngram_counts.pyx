"""Counting each class's n-grams."""

cimport numpy as cnp
from libc.stdint cimport int32_t

from bayesfast._kernels.input.batches cimport BAD_ROW, FLOAT64, INT32, Batch, Rows, Span, checked_data, raise_for, sequences_in
from bayesfast._kernels.strings.ngram_scan cimport (
    Scan, Sink, WindowTables, end_of_tables, note_symbol, prefetch_sequence, scan_sequence, window_tables_for,
)
from bayesfast._kernels.strings.symbols cimport Coder
from bayesfast._kernels.strings.trie cimport Slot, Trie, TrieView, first_context, insert

import numpy as np

cnp.import_array()


cdef struct Counting:  # where the current sequence is counted
    void* counter  # the NgramCounter
    TrieView* trie
    double* by_node  # [node, class]
    Py_ssize_t capacity, n_classes
    Py_ssize_t code  # of the sequence's class
    double weight
    double* dense  # the class's counts by row of the dense tables


cdef int grow(Counting* counting) except -1 with gil:
    """Make room in the trie and in its counts for the n-grams of one more symbol."""
    cdef NgramCounter counter = <NgramCounter>counting.counter
    counter.trie.reserve(1)
    if len(counter.by_node) < counter.trie.capacity:
        grown = np.zeros((counter.trie.capacity, counting.n_classes))
        grown[:len(counter.by_node)] = counter.by_node
        counter.by_node = grown
    counting.by_node = <double*>cnp.PyArray_DATA(counter.by_node)
    counting.capacity = counter.trie.capacity
    return 0


cdef int count_symbols(Scan* scan, void* state, const int32_t* codes, Py_ssize_t count) except -1 nogil:
    """Count the longest n-gram that ends at each known symbol, adding it to the trie if it is new."""
    cdef Counting* counting = <Counting*>state
    cdef const Slot* slot
    cdef Py_ssize_t i
    for i in range(count):
        if note_symbol(scan, codes[i]):
            if counting.trie.size + counting.trie.order + 1 > counting.capacity:
                grow(counting)
            slot = insert(counting.trie, scan.context.node, codes[i])
            counting.by_node[slot.node * counting.n_classes + counting.code] += counting.weight
            scan.context.node = slot.context
    return 0


cdef void count_listed_rows(Scan* scan, void* state) noexcept nogil:
    cdef const Counting* counting = <Counting*>state
    cdef double* dense = counting.dense
    cdef double weight = counting.weight
    cdef Py_ssize_t i
    for i in range(scan.count):
        dense[scan.table_rows[i]] += weight
    scan.count = 0


cdef class NgramCounter:
    """Counts the longest n-gram that ends at each position. For sequences of known symbols, in Python::

        for sequence, code, weight in zip(sequences, codes, weights):
            for end in range(1, len(sequence) + 1):
                counts[sequence[max(end - order - 1, 0):end]][code] += weight

    Counts are kept by node of `trie`. Unless `step` is 0, most go to dense tables of windows instead.
    """

    cdef readonly Trie trie
    cdef Coder coder
    cdef WindowTables windows
    cdef cnp.ndarray by_node, by_window
    cdef Py_ssize_t n_classes

    def __cinit__(self, int order, Coder coder not None, Py_ssize_t n_classes, int step):
        self.trie = Trie(order)
        self.coder = coder
        self.n_classes = n_classes
        self.windows = window_tables_for(order, coder.bits, step, 0)
        self.by_node = np.zeros((0, n_classes))
        self.by_window = np.zeros((n_classes, end_of_tables(self.windows)))

    def add(self, Batch batch, cnp.ndarray codes not None, cnp.ndarray weights):
        """Count the batch's sequences, leaving out those of weight 0."""
        cdef const Rows* rows = sequences_in(batch)
        cdef const int32_t* classes = <const int32_t*>checked_data(codes, INT32, rows.stop, False)
        cdef const double* row_weights = <const double*>checked_data(weights, FLOAT64, rows.stop, False)
        cdef double* dense = <double*>cnp.PyArray_DATA(self.by_window)
        cdef Counting counting = Counting(<void*>self, &self.trie.view, NULL, 0, self.n_classes, 0, 1, NULL)
        cdef Scan scan
        cdef Span span
        cdef Py_ssize_t row
        scan.windows = self.windows
        scan.first_context = first_context(&self.trie.view, True)
        with nogil:
            for row in range(rows.start, rows.stop):
                if not 0 <= classes[row] < self.n_classes:
                    raise ValueError("a class code is out of range")
                counting.code = classes[row]
                counting.weight = 1 if row_weights == NULL else row_weights[row]
                counting.dense = dense + counting.code * end_of_tables(self.windows)
                if row + 2 < rows.stop:
                    prefetch_sequence(rows.spans[row + 2 - rows.start])
                if counting.weight > 0:
                    span = rows.spans[row - rows.start]
                    if scan_sequence(&scan, Sink(&counting, count_symbols, count_listed_rows), span, self.coder.maps):
                        with gil:
                            raise_for(BAD_ROW, row)
                    rows.tally[0] += scan.known
                    rows.tally[1] += scan.unknown

    def counts(self):
        """Counts of (nodes, classes), and then of (classes, windows) for each of the three tables of `WindowTables`."""
        cdef WindowTables windows = self.windows
        by_node = np.zeros((len(self.trie), self.n_classes))
        by_node[:len(self.by_node)] = self.by_node[:len(by_node)]
        multiple = windows.multiple if windows.step > 1 else end_of_tables(windows)
        return by_node, *np.split(self.by_window, [windows.single, multiple], axis=1)
