"""Building a rounded table."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from bayesfast._kernels.simd.owned_memory cimport zeroed

import numpy as np

cnp.import_array()


cdef enum:
    # The levels begin with WIDTH zeros, and then each byte value followed by WIDTH - 1 zeros. Levels of which only one
    # is not 0 can be found among these, so a feature with a single cell needs no levels of its own.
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
        largest = np.max([weights.max(initial=0), np.max(penalties), 1e-3])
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
        self.view.section_blocks = (self.n_classes - 1) // (WIDTH * SECTIONS) + 1
        by_section = by_block[:SECTIONS * self.view.section_blocks].reshape(SECTIONS, -1).min(axis=1)
        self.owners += [padded, by_block, by_section]
        self.view.section_penalties = <const double*>cnp.PyArray_DATA(by_section)
        self.view.section_levels = <uint8_t*>zeroed(self.owners, (self.n_features + 1) * SECTIONS)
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
    cdef Py_ssize_t j, i, n_cells, n_blocks
    cdef int32_t previous
    cdef bint starts_block, starts_group
    if first[0] != 0:
        raise ValueError("a table's features do not divide its cells among them")
    for j in range(first.shape[0] - 1):
        if not first[j] <= first[j + 1] <= classes.shape[0]:
            raise ValueError("a table's features do not divide its cells among them")
        previous = -1
        n_cells = n_blocks = 0  # in the group so far
        for i in range(first[j], first[j + 1]):
            if not previous < classes[i] < n_classes:
                raise ValueError("a table's classes are out of order, or do not exist")
            starts_block = <uint32_t>(previous ^ classes[i]) >= WIDTH
            starts_group = <uint32_t>(previous ^ classes[i]) >= WIDTH * WIDTH
            n_cells = n_cells * (1 - starts_group) + 1
            n_blocks = n_blocks * (1 - starts_group) + starts_block
            sizes.block_nodes += starts_block
            sizes.group_nodes += starts_group
            # A group's second cell brings levels for its first block. Its second block brings its own and the group's.
            sizes.levels += WIDTH * ((n_cells == 2) + starts_block * ((n_blocks >= 2) + (n_blocks == 2)))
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
            cell = write_group(table, &written, classes, cell, first[j + 1], <uint8_t*>table.section_levels + j * SECTIONS)
    starts[n_features] = starts[n_features + 1] = written.group_nodes


cdef inline Py_ssize_t write_group(
    const RoundedView* table, Writer* written, const int32_t* classes, Py_ssize_t cell, Py_ssize_t stop, uint8_t* section_levels
) noexcept nogil:
    """Write the nodes of the group that starts at this cell, and of its blocks. Return the cell after it."""
    cdef uint32_t group = <uint32_t>classes[cell] // (WIDTH * WIDTH)
    cdef GroupNode result = GroupNode(Node(0, written.block_nodes), 0, written.levels, group)
    cdef bint has_one_cell = cell + 1 == stop or <uint32_t>classes[cell + 1] // (WIDTH * WIDTH) != group
    cdef uint8_t* levels = <uint8_t*>table.levels
    cdef uint8_t block_levels[WIDTH]
    cdef Node block_node
    cdef double per_step = 1 / table.step
    cdef double best
    cdef uint32_t block, section, lane, level
    memset(block_levels, 0, WIDTH)
    while cell < stop and <uint32_t>classes[cell] // (WIDTH * WIDTH) == group:
        block = <uint32_t>classes[cell] // WIDTH
        block_node = Node(0, cell)
        best = -table.block_penalties[block]  # which covers the classes without a cell
        while cell < stop and <uint32_t>classes[cell] // WIDTH == block:
            lane = <uint32_t>classes[cell] % WIDTH
            block_node.members |= <uint32_t>1 << lane
            level = <int>(table.weights[cell] * per_step) + 1
            if has_one_cell:
                result.class_levels = shared_levels(level, lane)
            else:
                levels[written.levels + lane] = level
            best = max(best, table.weights[cell] - table.penalties[classes[cell]])
            cell += 1
        written.levels += 0 if has_one_cell else WIDTH
        (<Node*>table.block_nodes)[written.block_nodes] = block_node
        written.block_nodes += 1
        result.node.members |= <uint32_t>1 << block % WIDTH
        block_levels[block % WIDTH] = <int>((best + table.block_penalties[block]) * per_step) + 1
        section = block // table.section_blocks
        section_levels[section] = max(<int>section_levels[section], <int>((best + table.section_penalties[section]) * per_step) + 1)
    if count_bits(result.node.members) == 1:
        lane = lowest_bit(result.node.members)
        result.block_levels = shared_levels(block_levels[lane], lane)
    else:
        result.block_levels = written.levels
        memcpy(levels + written.levels, block_levels, WIDTH)
        written.levels += WIDTH
    (<GroupNode*>table.group_nodes)[written.group_nodes] = result
    written.group_nodes += 1
    return cell


cdef inline uint32_t shared_levels(uint32_t level, uint32_t lane) noexcept nogil:
    """Where to find WIDTH levels that are 0 but for this one."""
    return (level + 1) * WIDTH - lane
