"""Building a rounded table."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t

from bayesfast._kernels.simd.tiles cimport line_aligned

import numpy as np

cnp.import_array()


cdef enum:
    # The levels begin with WIDTH zeros, and then each byte value followed by WIDTH - 1 zeros. A node with one member points
    # into these, so that a scattered table needs no room for mostly empty rows.
    SHARED_LEVELS = 257 * WIDTH

cdef struct Writer:  # how many of each are written so far
    Py_ssize_t levels, block_nodes, group_nodes


cdef class RoundedTable:
    """Scores of the form sum(weights[class, feature] - penalties[class]) over a row's features, with nothing negative.

    The table is given in the arrays of SciPy's CSC format. `weights` is kept, so it must not change.
    """

    def __cinit__(self, starts, classes, weights, penalties):
        cdef const int64_t[::1] first = np.ascontiguousarray(starts, np.int64)
        cdef const int32_t[::1] class_code = np.ascontiguousarray(classes, np.int32)
        self.n_classes = len(penalties)
        self.n_features = first.shape[0] - 1
        weights = np.ascontiguousarray(weights, np.float64)
        largest = np.max([weights.max(initial=0), np.max(penalties), 1e-9])
        if not (0 < len(weights) == class_code.shape[0] <= UINT32_MAX and self.n_features >= 0):
            raise ValueError("a table needs from 1 to 2**32 cells, with a class for each")
        if not (largest < INFINITY and weights.min() >= 0 and np.min(penalties) >= 0):
            raise ValueError("expected finite weights and penalties from 0 up")
        cdef Writer sizes = measured(first, class_code, self.n_classes)
        if max(sizes.levels, sizes.block_nodes) > UINT32_MAX:
            raise ValueError("The model is too large: its rounded table would pass 4 GB. Use fewer classes, or a smaller k.")
        self.owners = [weights]
        self.view.n_groups = (self.n_classes - 1) // (WIDTH * WIDTH) + 1
        self.view.step = largest / 254
        self.view.weights = <const double*>cnp.PyArray_DATA(weights)
        padded = np.pad(np.asarray(penalties, np.float64), (0, self.view.n_groups * WIDTH * WIDTH - self.n_classes), "edge")
        by_block = padded.reshape(-1, WIDTH).min(axis=1)
        self.owners += [padded, by_block]
        self.view.penalties = <const double*>cnp.PyArray_DATA(padded)
        self.view.block_penalties = <const double*>cnp.PyArray_DATA(by_block)
        self.view.starts = <uint32_t*>zeroed(self.owners, (self.n_features + 2) * sizeof(uint32_t))
        self.view.group_nodes = <GroupNode*>zeroed(self.owners, sizes.group_nodes * sizeof(GroupNode))
        self.view.block_nodes = <Node*>zeroed(self.owners, sizes.block_nodes * sizeof(Node))
        self.view.levels = <uint8_t*>zeroed(self.owners, sizes.levels)
        with nogil:
            write_nodes(&self.view, &first[0], self.n_features, &class_code[0])


cdef Writer measured(const int64_t[::1] first, const int32_t[::1] classes, Py_ssize_t n_classes) except *:
    """Check the table's structure, and count what `write_nodes` will write."""
    cdef Writer sizes = Writer(SHARED_LEVELS, 1, 1)
    cdef Py_ssize_t j, i, in_block, in_group
    cdef int32_t previous
    cdef bint starts_block, starts_group
    if first[0] != 0:
        raise ValueError("a table's features do not divide its cells among them")
    for j in range(first.shape[0] - 1):
        if not first[j] <= first[j + 1] <= classes.shape[0]:
            raise ValueError("a table's features do not divide its cells among them")
        previous = -1
        in_block = in_group = 0
        for i in range(first[j], first[j + 1]):
            if not previous < classes[i] < n_classes:
                raise ValueError("a table's classes are out of order, or do not exist")
            starts_block = <uint32_t>(previous ^ classes[i]) >= WIDTH
            starts_group = <uint32_t>(previous ^ classes[i]) >= WIDTH * WIDTH
            in_block = in_block * (1 - starts_block) + 1
            in_group = in_group * (1 - starts_group) + starts_block
            sizes.block_nodes += starts_block
            sizes.group_nodes += starts_group
            sizes.levels += WIDTH * ((in_block == 2) + (starts_block & (in_group == 2)))
            previous = classes[i]
    return sizes


cdef void write_nodes(const RoundedView* table, const int64_t* first, Py_ssize_t n_features, const int32_t* classes) noexcept nogil:
    cdef Writer written = Writer(SHARED_LEVELS, 1, 1)
    cdef uint32_t* starts = <uint32_t*>table.starts
    cdef Py_ssize_t j, cell
    for j in range(256):
        (<uint8_t*>table.levels)[(j + 1) * WIDTH] = j
    for j in range(n_features):
        starts[j] = written.group_nodes
        cell = first[j]
        while cell < first[j + 1]:
            cell = write_group(table, &written, classes, cell, first[j + 1])
    starts[n_features] = starts[n_features + 1] = written.group_nodes


cdef inline Py_ssize_t write_group(
    const RoundedView* table, Writer* written, const int32_t* classes, Py_ssize_t cell, Py_ssize_t stop
) noexcept nogil:
    """Write the nodes of the group that starts at this cell, and of its blocks. Return the cell after it."""
    cdef uint32_t group = <uint32_t>classes[cell] // (WIDTH * WIDTH)
    cdef Node group_node = Node(0, 0, written.block_nodes)
    cdef Node block_node
    cdef uint8_t block_levels[WIDTH]
    cdef uint8_t class_levels[WIDTH]
    cdef double per_step = 1 / table.step
    cdef double bound, least_penalty
    cdef uint32_t block, lane
    while cell < stop and <uint32_t>classes[cell] // (WIDTH * WIDTH) == group:
        block = <uint32_t>classes[cell] // WIDTH
        block_node = Node(0, 0, cell)
        least_penalty = table.block_penalties[block]
        bound = 0  # which covers the classes without a cell
        while cell < stop and <uint32_t>classes[cell] // WIDTH == block:
            lane = <uint32_t>classes[cell] % WIDTH
            block_node.members |= <uint32_t>1 << lane
            class_levels[lane] = <int>(table.weights[cell] * per_step) + 1
            bound = max(bound, table.weights[cell] - (table.penalties[classes[cell]] - least_penalty))
            cell += 1
        block_node.levels = write_levels(table, written, block_node.members, class_levels)
        (<Node*>table.block_nodes)[written.block_nodes] = block_node
        written.block_nodes += 1
        group_node.members |= <uint32_t>1 << block % WIDTH
        block_levels[block % WIDTH] = <int>(bound * per_step) + 1
    group_node.levels = write_levels(table, written, group_node.members, block_levels)
    (<GroupNode*>table.group_nodes)[written.group_nodes] = GroupNode(group_node, group)
    written.group_nodes += 1
    return cell


cdef inline uint32_t write_levels(const RoundedView* table, Writer* written, uint32_t members, const uint8_t* by_lane) noexcept nogil:
    """Store the members' levels among zeros, and return where they start."""
    cdef uint8_t* levels = <uint8_t*>table.levels + written.levels
    cdef uint32_t lane = lowest_bit(members)
    if not members & (members - 1):
        return (by_lane[lane] + 1) * WIDTH - lane
    while members:
        lane = lowest_bit(members)
        levels[lane] = by_lane[lane]
        members &= members - 1
    written.levels += WIDTH
    return written.levels - WIDTH


cdef void* zeroed(list owners, Py_ssize_t size) except NULL:
    memory = np.zeros(size + 64, np.uint8)
    owners.append(memory)
    return line_aligned(cnp.PyArray_DATA(memory))
