"""The trie's structs, and the steps through it that counting and scoring inline."""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef enum:
    ROOT = 0  # the empty context
    START = 1  # the context at the start of a sequence, as if a symbol stood before the first
    MAX_ORDER = 32

cdef struct Node:
    int32_t parent  # the n-gram without its last symbol
    int32_t symbol
    int32_t shorter  # the n-gram without its first symbol
    int32_t depth

cdef struct Slot:  # of the hash table from (parent, symbol) to node
    int32_t parent, symbol
    int32_t node  # ROOT in an empty slot
    int32_t context  # for the next symbol: the node itself, or its shorter n-gram at full depth

cdef struct TrieView:  # a Trie, as kernels read it without the GIL
    Node* nodes
    Slot* slots
    int slot_bits
    int order
    Py_ssize_t size

cdef struct Context:
    int32_t node  # the longest suffix of the context that training saw
    int32_t depth  # of the whole context


cdef class Trie:
    cdef TrieView view
    cdef cnp.ndarray node_memory, slot_memory
    cdef Py_ssize_t capacity

    cdef int reserve(self, Py_ssize_t symbols) except -1


cdef inline Slot* slot_for(const TrieView* trie, int32_t parent, int32_t symbol) noexcept nogil:
    """The slot that holds this n-gram, or the empty one where it belongs."""
    cdef uint64_t place = (<uint64_t>parent * 0x9E3779B97F4A7C15ULL + <uint64_t>symbol * 0xC2B2AE3D27D4EB4FULL) >> (64 - trie.slot_bits)
    while trie.slots[place].node and (trie.slots[place].parent != parent or trie.slots[place].symbol != symbol):
        place = (place + 1) & ((<uint64_t>1 << trie.slot_bits) - 1)
    return trie.slots + place


cdef inline Slot* insert(TrieView* trie, int32_t parent, int32_t symbol) noexcept nogil:
    """The n-gram's slot, adding it and its shorter n-grams if they are new. The caller has reserved room."""
    cdef int32_t missing[MAX_ORDER + 1]
    cdef int32_t depth
    cdef int32_t shorter = ROOT
    cdef int32_t count = 0
    cdef Slot* slot = slot_for(trie, parent, symbol)
    while not slot.node:
        missing[count] = parent
        count += 1
        if parent == ROOT:
            break
        parent = trie.nodes[parent].shorter
        slot = slot_for(trie, parent, symbol)
    shorter = slot.node
    while count:  # shortest first, so that a node's number is above those of the nodes that it points to
        count -= 1
        parent = missing[count]
        depth = trie.nodes[missing[count]].depth + 1
        slot = slot_for(trie, parent, symbol)
        trie.nodes[trie.size] = Node(parent, symbol, shorter, depth)
        slot[0] = Slot(parent, symbol, <int32_t>trie.size, <int32_t>trie.size if depth <= trie.order else shorter)
        shorter = slot.node
        trie.size += 1
    return slot


cdef inline Context first_context(const TrieView* trie, bint from_start) noexcept nogil:
    return Context(START, 1) if from_start and trie.order else Context(ROOT, 0)


cdef inline int walk(
    const TrieView* trie, Context* context, int32_t symbol, bint interpolated, uint32_t* table_rows
) noexcept nogil:
    """Move the context past a symbol. List the table rows that sum to its log-probability, and return how many.

    Row n is n-gram n's log-probability. Row size + n is context n's log escape probability, which it leaves for symbols
    that never followed it. Row ROOT is the uniform log-probability, for a symbol that escapes every context.
    """
    cdef int32_t node = context.node
    cdef bint contributes = interpolated or trie.nodes[node].depth == context.depth
    cdef int count = 0
    cdef const Slot* slot
    context.depth = min(context.depth + 1, trie.order)
    while True:
        slot = slot_for(trie, node, symbol)
        if slot.node:
            break
        if contributes:
            table_rows[count] = <uint32_t>(trie.size + node)
            count += 1
        contributes = interpolated
        if node == ROOT:
            break
        node = trie.nodes[node].shorter
    context.node = slot.context
    table_rows[count] = slot.node if contributes else ROOT
    return count + 1
