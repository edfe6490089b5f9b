"""The n-grams that training saw, numbered, with a hash table from (context, symbol) to n-gram."""

cimport numpy as cnp
from libc.stdint cimport int32_t

import numpy as np

from bayesfast._memory import require_memory

cnp.import_array()


cdef enum:
    MAX_NODES = 1 << 29  # keeps table row numbers within 32 bits


HIGHEST_ORDER = MAX_ORDER


def require_room(n_bytes, order):
    """Refuse a model whose next step would take more memory than is left."""
    require_memory(n_bytes, f"A Markov model of these sequences at order={order}", "Lower the order, or use fewer sequences.")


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
        require_room((sizeof(Slot) + sizeof(Node) // 2) << grown.slot_bits, self.view.order)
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

    def add_windows(self, const Py_ssize_t[::1] windows not None, int length, int bits, bint are_openings):
        """Add windows of `length` symbols, each packed into a number with its first symbol in the highest bits.

        Return a row with the node of each. For the openings of sequences, there is a row for each length of prefix.
        """
        if not (0 <= length <= self.view.order + 1 and 0 <= bits and length * bits < 32):
            raise ValueError("the windows are too long")
        result = np.zeros((length if are_openings else 1, windows.shape[0]), np.int32)
        cdef int32_t[:, ::1] out = result
        cdef int32_t path[MAX_ORDER + 2]  # the nodes of the latest window's prefixes, which the next one mostly shares
        cdef Py_ssize_t i, level, prefix
        path[0] = START if are_openings else ROOT
        for i in range(windows.shape[0]):
            for level in range(length):
                prefix = windows[i] >> (length - 1 - level) * bits
                if i == 0 or prefix != windows[i - 1] >> (length - 1 - level) * bits:
                    path[level + 1] = checked_insert(self, path[level], prefix & ((1 << bits) - 1)).node
                out[level if are_openings else 0, i] = path[level + 1]
        return result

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
