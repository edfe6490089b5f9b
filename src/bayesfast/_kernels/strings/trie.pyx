"""The n-grams that training saw, numbered, with a hash table from (context, symbol) to n-gram."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint32_t

import numpy as np

cnp.import_array()


cdef enum:
    MAX_NODES = 1 << 29  # keeps table row numbers within 32 bits


HIGHEST_ORDER = MAX_ORDER


cdef class Trie:
    """N-grams of up to `order` + 1 symbols. It grows during counting, and never changes once a model holds it."""

    def __cinit__(self, int order):
        if not 0 <= order <= MAX_ORDER:
            raise ValueError(f"the order must be from 0 to {MAX_ORDER}")
        self.view.order = order
        self.reserve(16)
        self.view.nodes[ROOT] = Node(ROOT, -1, ROOT, 0)
        self.view.nodes[START] = Node(ROOT, -1, ROOT, 1)
        self.view.size = 2

    def __len__(self):
        return self.view.size

    def __reduce__(self):
        return from_edges, (self.view.order, self.nodes[:, 0].copy(), self.nodes[:, 1].copy())

    @property
    def order(self):
        return self.view.order

    @property
    def nodes(self):
        """A row (parent, symbol, shorter n-gram, depth) for each node."""
        view = self.node_memory[:self.view.size]
        view.flags.writeable = False
        return view

    cdef int reserve(self, Py_ssize_t symbols) except -1:
        """Make room for the n-grams that this many more symbols could add."""
        cdef Py_ssize_t i
        cdef Py_ssize_t needed = self.view.size + 2 + symbols * (self.view.order + 1)
        cdef TrieView grown = self.view
        cdef Node node
        if needed <= self.capacity:
            return 0
        if needed > MAX_NODES:
            raise ValueError(f"The model would hold over {MAX_NODES} n-grams. Lower the order.")
        grown.slot_bits = (<object>needed).bit_length() + 1
        cdef cnp.ndarray nodes = np.empty((<Py_ssize_t>1 << (grown.slot_bits - 1), 4), np.int32)
        cdef cnp.ndarray slots = np.zeros((<Py_ssize_t>1 << grown.slot_bits, 4), np.int32)
        grown.nodes = <Node*>cnp.PyArray_DATA(nodes)
        grown.slots = <Slot*>cnp.PyArray_DATA(slots)
        for i in range(grown.size):
            node = grown.nodes[i] = self.view.nodes[i]
            if i > START:
                slot_for(&grown, node.parent, node.symbol)[0] = Slot(
                    node.parent, node.symbol, <int32_t>i, <int32_t>i if node.depth <= grown.order else node.shorter)
        self.view = grown
        self.node_memory = nodes
        self.slot_memory = slots
        self.capacity = len(nodes)
        return 0

    def extend(self, const int32_t[:] contexts not None, const int32_t[:] symbols not None):
        """Add each context followed by its symbol. Return (these n-grams, the contexts that follow them)."""
        result = np.empty((2, contexts.shape[0]), np.int32)
        cdef int32_t[:, ::1] out = result
        cdef Py_ssize_t i
        cdef const Slot* slot
        if symbols.shape[0] != contexts.shape[0]:
            raise ValueError("expected one symbol for each context")
        for i in range(contexts.shape[0]):
            slot = checked_insert(self, contexts[i], symbols[i])
            out[0, i], out[1, i] = slot.node, slot.context
        return result[0], result[1]

    def absorb(self, const int32_t[:] parents not None, const int32_t[:] symbols not None):
        """Add another trie's nodes, given by parent and symbol. Return their numbers here."""
        result = np.arange(parents.shape[0], dtype=np.int32)
        cdef int32_t[::1] numbers = result
        cdef Py_ssize_t i
        if symbols.shape[0] != parents.shape[0]:
            raise ValueError("expected one symbol for each node")
        for i in range(START + 1, parents.shape[0]):
            if not 0 <= parents[i] < i:
                raise ValueError("a node must come after its parent")
            numbers[i] = checked_insert(self, numbers[parents[i]], symbols[i]).node
        return result

    def totals(self, const double[:, ::1] longest_counts not None):
        """Three arrays of (nodes, classes), from the counts of the longest n-gram at each position.

        They are each n-gram's count at all positions, each context's total, and the number of distinct symbols that
        follow each context. A symbol whose count is below 1 adds only that count to the number.
        """
        if longest_counts.shape[0] != self.view.size:
            raise ValueError("expected counts for each node")
        arrays = np.array(longest_counts), np.zeros_like(longest_counts), np.zeros_like(longest_counts)
        cdef double[:, ::1] counts = arrays[0]
        cdef double[:, ::1] totals = arrays[1]
        cdef double[:, ::1] distinct = arrays[2]
        cdef Py_ssize_t i, k
        cdef Node node
        with nogil:
            for i in range(self.view.size - 1, START, -1):
                node = self.view.nodes[i]
                for k in range(longest_counts.shape[1]):
                    totals[node.parent, k] += counts[i, k]
                    distinct[node.parent, k] += min(counts[i, k], 1)
                    counts[node.shorter, k] += counts[i, k]
        return arrays

    def log_steps(
        self, const int32_t[::1] codes not None, const int64_t[::1] ends not None, const Py_ssize_t[::1] classes not None,
        const double[:, :] log_probabilities not None, const double[:, :] log_escapes not None, bint from_start,
        bint interpolated,
    ):
        """Each symbol's log-probability under its sequence's class. A negative code is unknown, and gets 0."""
        result = np.zeros(codes.shape[0])
        cdef double[::1] out = result
        cdef Py_ssize_t row, i, j
        cdef Py_ssize_t start = 0
        cdef Py_ssize_t size = self.view.size
        cdef uint32_t table_rows[MAX_ORDER + 2]
        cdef Context context
        if not (len(log_probabilities) == len(log_escapes) == size and len(classes) == len(ends)):
            raise ValueError("expected tables with a row for each node, and a class for each sequence")
        for row in range(ends.shape[0]):
            if not (start <= ends[row] <= codes.shape[0] and 0 <= classes[row] < min(log_probabilities.shape[1], log_escapes.shape[1])):
                raise IndexError("a sequence or a class is out of range")
            context = first_context(&self.view, from_start)
            for i in range(start, ends[row]):
                if codes[i] < 0:
                    context = Context(ROOT, 0)
                    continue
                for j in range(walk(&self.view, &context, codes[i], interpolated, table_rows)):
                    out[i] += (log_probabilities[table_rows[j], classes[row]] if table_rows[j] < size
                               else log_escapes[table_rows[j] - size, classes[row]])
            start = ends[row]
        return result


cdef const Slot* checked_insert(Trie trie, int32_t context, int32_t symbol) except NULL:
    if not 0 <= context < trie.view.size or trie.view.nodes[context].depth > trie.view.order or symbol < 0:
        raise ValueError("an n-gram is out of range")
    trie.reserve(1)
    return insert(&trie.view, context, symbol)


def from_edges(order, parents, symbols):
    """The trie whose nodes are numbered as given."""
    trie = Trie(order)
    numbers = trie.absorb(parents, symbols)
    if len(trie) != len(numbers) or (numbers != np.arange(len(numbers))).any():
        raise ValueError("the nodes are repeated or out of order")
    return trie
