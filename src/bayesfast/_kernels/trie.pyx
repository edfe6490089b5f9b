"""The n-grams that training saw, numbered, with a hash table from (context, symbol) to gram."""

from libc.stdint cimport int64_t

import numpy as np

cnp.import_array()

cdef enum:
    MAX_NODES = 1 << 29  # keeps table row numbers within 32 bits

HIGHEST_ORDER = MAX_ORDER


cdef class Trie:
    """Grows while it is counted into, and never changes once a model holds it."""

    def __cinit__(self, int order):
        if not 0 <= order <= MAX_ORDER:
            raise ValueError(f"the order must be from 0 to {MAX_ORDER}")
        self.grams.order = order
        self.reserve(16)
        self.grams.nodes[ROOT], self.grams.nodes[START] = Node(ROOT, -1, ROOT, 0), Node(ROOT, -1, ROOT, 1)
        self.grams.size = 2

    def __len__(self):
        return self.grams.size

    def __reduce__(self):
        return from_edges, (self.grams.order, self.nodes[:, 0].copy(), self.nodes[:, 1].copy())

    @property
    def order(self):
        return self.grams.order

    @property
    def nodes(self):
        """A row (parent, symbol, shorter gram, depth) for each node."""
        view = self.node_memory[:self.grams.size]
        view.flags.writeable = False
        return view

    cdef int reserve(self, Py_ssize_t symbols) except -1:
        """Make room for the grams that this many more symbols could add."""
        cdef Py_ssize_t needed = self.grams.size + 2 + symbols * (self.grams.order + 1), i
        cdef Grams grown = self.grams
        cdef Node node
        if needed <= self.capacity:
            return 0
        if needed > MAX_NODES:
            raise ValueError(f"The model would hold over {MAX_NODES} n-grams. Lower the order.")
        grown.slot_bits = (<object>needed).bit_length() + 1
        cdef cnp.ndarray nodes = np.empty((<Py_ssize_t>1 << (grown.slot_bits - 1), 4), np.int32)
        cdef cnp.ndarray slots = np.zeros((<Py_ssize_t>1 << grown.slot_bits, 4), np.int32)
        grown.nodes, grown.slots = <Node*>cnp.PyArray_DATA(nodes), <Slot*>cnp.PyArray_DATA(slots)
        for i in range(grown.size):
            node = grown.nodes[i] = self.grams.nodes[i]
            if i > START:
                slot_for(&grown, node.parent, node.symbol)[0] = Slot(
                    node.parent, node.symbol, <int32_t>i, <int32_t>i if node.depth <= grown.order else node.shorter)
        self.grams, self.node_memory, self.slot_memory, self.capacity = grown, nodes, slots, len(nodes)
        return 0

    def extend(self, const int32_t[:] contexts not None, const int32_t[:] symbols not None):
        """Add each context followed by its symbol. Return (these grams, the contexts that follow them)."""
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

    def totals(self, const double[:, ::1] own not None):
        """From counts of the longest gram at each position: (each gram's count at all positions, each context's
        total, the kinds of symbol that follow each context). A symbol with a count below 1 is that part of a kind.
        """
        if own.shape[0] != self.grams.size:
            raise ValueError("expected counts for each node")
        arrays = np.array(own), np.zeros_like(own), np.zeros_like(own)
        cdef double[:, ::1] counts = arrays[0], totals = arrays[1], kinds = arrays[2]
        cdef Py_ssize_t i, k
        cdef Node node
        with nogil:
            for i in range(self.grams.size - 1, START, -1):
                node = self.grams.nodes[i]
                for k in range(own.shape[1]):
                    totals[node.parent, k] += counts[i, k]
                    kinds[node.parent, k] += min(counts[i, k], 1)
                    counts[node.shorter, k] += counts[i, k]
        return arrays

    def log_steps(self, const int32_t[::1] codes not None, const int64_t[::1] ends not None, const Py_ssize_t[::1] classes not None,
                  const double[:, :] log_probabilities not None, const double[:, :] log_escapes not None,
                  bint from_start, bint interpolated):
        """Each symbol's log-probability under its sequence's class. A negative code is unknown, and gets 0."""
        result = np.zeros(codes.shape[0])
        cdef double[::1] out = result
        cdef Py_ssize_t row, i, j, start = 0, size = self.grams.size
        cdef uint32_t numbers[MAX_ORDER + 2]
        cdef Context context
        if not (len(log_probabilities) == len(log_escapes) == size and len(classes) == len(ends)):
            raise ValueError("expected tables with a row for each node, and a class for each sequence")
        for row in range(ends.shape[0]):
            if not (start <= ends[row] <= codes.shape[0] and 0 <= classes[row] < min(log_probabilities.shape[1], log_escapes.shape[1])):
                raise IndexError("a sequence or a class is out of range")
            context = first_context(&self.grams, from_start)
            for i in range(start, ends[row]):
                if codes[i] < 0:
                    context = Context(ROOT, 0)
                    continue
                for j in range(walk(&self.grams, &context, codes[i], interpolated, numbers)):
                    out[i] += (log_probabilities[numbers[j], classes[row]] if numbers[j] < size
                               else log_escapes[numbers[j] - size, classes[row]])
            start = ends[row]
        return result


cdef const Slot* checked_insert(Trie trie, int32_t context, int32_t symbol) except NULL:
    if not 0 <= context < trie.grams.size or trie.grams.nodes[context].depth > trie.grams.order or symbol < 0:
        raise ValueError("a gram is out of range")
    trie.reserve(1)
    return insert(&trie.grams, context, symbol)


def from_edges(order, parents, symbols):
    """The trie whose nodes are numbered as given."""
    trie = Trie(order)
    numbers = trie.absorb(parents, symbols)
    if len(trie) != len(numbers) or (numbers != np.arange(len(numbers))).any():
        raise ValueError("the nodes are repeated or out of order")
    return trie
