"""A sparse table with its weights rounded up to bytes, and with a bound for each block of classes.

A block is 32 neighbouring classes, and a group is 32 neighbouring blocks. For each feature, a node describes one block
by its classes, or one group by its blocks. Only what holds a cell of the feature has a node.
"""

from libc.stdint cimport int32_t, uint8_t, uint32_t


cdef enum:
    WIDTH = 32  # the classes of a block, and the blocks of a group
    EMPTY = 0  # the number of the node that has no members

cdef struct Node:
    uint32_t levels  # where its WIDTH bytes start. Each is above a weight or a block's bound, in steps
    uint32_t members  # a bit for each class or block that has a cell
    uint32_t first_member  # the number of the first such cell, or of the first such block's node

cdef struct GroupNode:
    Node node
    uint32_t group

cdef struct RoundedView:
    const uint32_t* starts  # (features + 2,): each feature's first group node. The feature past the last has none
    const GroupNode* group_nodes
    const Node* block_nodes
    const uint8_t* levels
    const double* weights  # (cells,), exact
    const double* penalties  # (groups * WIDTH * WIDTH,): what each class loses for every feature of a row
    const double* block_penalties  # (groups * WIDTH,): the least in each block
    double step
    Py_ssize_t n_groups


cdef class RoundedTable:
    cdef RoundedView view
    cdef readonly Py_ssize_t n_classes, n_features
    cdef list owners  # the arrays that the view points into


cdef inline uint32_t count_bits(uint32_t bits) noexcept nogil:
    """Compilers turn this form into one instruction where there is one."""
    bits = bits - (bits >> 1 & 0x55555555U)
    bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U)
    return <uint32_t>(((bits + (bits >> 4)) & 0x0F0F0F0FU) * 0x01010101U) >> 24


cdef inline int32_t lowest_bit(uint32_t bits) noexcept nogil:
    return count_bits(~bits & (bits - 1))


cdef inline bint has_member(const Node* node, uint32_t lane) noexcept nogil:
    return node.members >> lane & 1


cdef inline uint32_t member_of(const Node* node, uint32_t lane) noexcept nogil:
    """The number of the cell or node in this lane, or 0 if there is none. A branch here could not be predicted."""
    cdef uint32_t before = count_bits(node.members & ((<uint32_t>1 << lane) - 1))
    return (node.first_member + before) & -<uint32_t>has_member(node, lane)
