"""A sparse table with its weights rounded up to bytes, and with a bound for each block of classes.

A block is 32 neighbouring classes, and a group is 32 neighbouring blocks. A level is a byte that counts steps. A class's
level is above its weight. A block's level is above the best of its classes' weights, less their extra penalties.
For each feature, only the blocks and groups that hold a cell have a node. The blocks also fall into 16 sections, whose
levels are small enough in all to stay in cache.
"""

from libc.stdint cimport int32_t, uint8_t, uint32_t


cdef enum:
    WIDTH = 32  # the classes of a block, and the blocks of a group
    SECTIONS = 16

cdef struct Node:  # node 0 has no members
    uint32_t members  # a bit for each class or block that has a cell
    uint32_t first_member  # the number of the first such cell, or of the first such block's node

cdef struct GroupNode:
    Node node
    uint32_t block_levels  # where the WIDTH levels of its blocks start
    uint32_t class_levels  # where the WIDTH levels of its first member's classes start. Those of the others follow
    uint32_t group

cdef struct RoundedView:
    const uint32_t* starts  # (features + 2,): each feature's first group node. The feature past the last has none
    const GroupNode* group_nodes
    const Node* block_nodes
    const uint8_t* levels
    const double* weights  # (cells,), exact
    const double* penalties  # (groups * WIDTH * WIDTH,): what each class loses for every feature of a row
    const double* block_penalties  # (groups * WIDTH,): the least in each block
    const uint8_t* section_levels  # (features + 1, SECTIONS)
    const double* section_penalties  # (SECTIONS,): the least in each
    double step
    Py_ssize_t n_groups
    uint32_t section_blocks  # how many a section has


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


cdef inline uint32_t place_of(uint32_t members, uint32_t lane, uint32_t first, uint32_t size) noexcept nogil:
    """Where the member in this lane is, if members of this size lie in order from `first` on. It is 0 if there is none."""
    cdef uint32_t before = count_bits(members & ((<uint32_t>1 << lane) - 1))
    return (first + before * size) & -(members >> lane & 1)  # a branch could not be predicted
