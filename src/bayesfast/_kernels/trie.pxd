cimport numpy as cnp
from libc.stdint cimport int32_t, uint32_t, uint64_t


cdef enum:
    ROOT = 0  # the empty context
    START = 1  # the context at the start of a sequence, as if a symbol stood before the first
    MAX_ORDER = 32

cdef struct Node:
    int32_t parent  # the gram without its last symbol
    int32_t symbol
    int32_t shorter  # the gram without its first symbol
    int32_t depth

cdef struct Slot:
    int32_t parent, symbol
    int32_t node  # ROOT in an empty slot
    int32_t context  # for the next symbol: the node itself, or its shorter gram at full depth

cdef struct Grams:
    Node* nodes
    Slot* slots
    int slot_bits
    int order
    Py_ssize_t size

cdef struct Context:
    int32_t node  # the longest end of the context that training saw
    int32_t depth  # of the whole context


cdef class Trie:
    cdef Grams grams
    cdef cnp.ndarray node_memory, slot_memory
    cdef Py_ssize_t capacity

    cdef int reserve(self, Py_ssize_t symbols) except -1


cdef inline Slot* slot_for(const Grams* grams, int32_t parent, int32_t symbol) noexcept nogil:
    """The slot that holds this gram, or the empty one where it belongs."""
    cdef uint64_t place = (<uint64_t>parent * 0x9E3779B97F4A7C15ULL + <uint64_t>symbol * 0xC2B2AE3D27D4EB4FULL) >> (64 - grams.slot_bits)
    while grams.slots[place].node and (grams.slots[place].parent != parent or grams.slots[place].symbol != symbol):
        place = (place + 1) & ((<uint64_t>1 << grams.slot_bits) - 1)
    return grams.slots + place


cdef inline Slot* insert(Grams* grams, int32_t parent, int32_t symbol) noexcept nogil:
    """The gram's slot, adding it and its shorter grams if they are new. The caller has reserved room."""
    cdef int32_t missing[MAX_ORDER + 1]
    cdef int32_t depth, shorter = ROOT, count = 0
    cdef Slot* slot = slot_for(grams, parent, symbol)
    while not slot.node:
        missing[count] = parent
        count += 1
        if parent == ROOT:
            break
        parent = grams.nodes[parent].shorter
        slot = slot_for(grams, parent, symbol)
    shorter = slot.node
    while count:  # shortest first, so that a node's number is above those of the nodes that it points to
        count -= 1
        parent, depth = missing[count], grams.nodes[missing[count]].depth + 1
        slot = slot_for(grams, parent, symbol)
        grams.nodes[grams.size] = Node(parent, symbol, shorter, depth)
        slot[0] = Slot(parent, symbol, <int32_t>grams.size, <int32_t>grams.size if depth <= grams.order else shorter)
        shorter = slot.node
        grams.size += 1
    return slot


cdef inline Context first_context(const Grams* grams, bint from_start) noexcept nogil:
    return Context(START, 1) if from_start and grams.order else Context(ROOT, 0)


cdef inline int walk(const Grams* grams, Context* context, int32_t symbol, bint interpolated, uint32_t* numbers) noexcept nogil:
    """Move the context past a symbol. List the table rows that sum to its log-probability, and return how many.

    Row n is gram n's log-probability; row size + n is the log of the share that context n leaves for
    symbols that it never had. Row ROOT is the uniform log-probability, where that share ends up.
    """
    cdef int32_t node = context.node
    cdef bint counts = interpolated or grams.nodes[node].depth == context.depth
    cdef int count = 0
    cdef const Slot* slot
    context.depth = min(context.depth + 1, grams.order)
    while True:
        slot = slot_for(grams, node, symbol)
        if slot.node:
            break
        if counts:
            numbers[count] = <uint32_t>(grams.size + node)
            count += 1
        counts = interpolated
        if node == ROOT:
            break
        node = grams.nodes[node].shorter
    context.node = slot.context
    numbers[count] = slot.node if counts else ROOT
    return count + 1
