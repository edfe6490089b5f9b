"""From n-gram counts to the sparse terms of their log-probabilities, one class at a time."""

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_MIN
from libc.math cimport isfinite, log
from libc.stdint cimport int32_t, int64_t

from bayesfast._kernels.simd.vector cimport prefetch
from bayesfast._kernels.strings.trie cimport MAX_ORDER, START, Node, Trie

import numpy as np

from bayesfast._kernels.strings.trie import require_room

cnp.import_array()


cdef enum:
    AHEAD = 8  # nodes between prefetching and using. What is found through a node takes two such steps

cdef struct Tally:  # of one node in the current class
    double count  # as an n-gram, at all positions
    double total  # as a context
    double kinds  # of symbol that follow it. A symbol whose count is below 1 adds only that count
    double probability  # of its last symbol, after the others


cdef inline bint note(int32_t node, const Tally* tallies, int32_t* next_seen) noexcept nogil:
    """Write the node to the list, and return whether it is new and so should stay. A branch would be mispredicted."""
    next_seen[0] = node
    return tallies[node].count + tallies[node].total == 0


cdef inline void prefetch_tallies(const int32_t* seen, const Node* nodes, const Tally* tallies) noexcept nogil:
    """For the nodes after seen[0], which lie scattered over tables that may be far larger than the cache."""
    prefetch(nodes + seen[2 * AHEAD])
    prefetch(tallies + seen[2 * AHEAD])
    prefetch(tallies + nodes[seen[AHEAD]].parent)
    prefetch(tallies + nodes[seen[AHEAD]].shorter)


cdef inline void prefetch_cells(
    const int32_t* seen, const int64_t* next_cell, const int32_t* classes, const double* values
) noexcept nogil:
    prefetch(next_cell + seen[2 * AHEAD])
    prefetch(classes + next_cell[seen[AHEAD]])
    prefetch(values + next_cell[seen[AHEAD]])


@cython.final
@cython.internal
cdef class Smoother:
    """Works on the nodes that one class has seen, so that its time follows the cells and not classes × nodes."""

    cdef const Node* nodes
    cdef Py_ssize_t size, deepest
    cdef double alpha, n_symbols
    cdef bint interpolated
    # The counts of the longest n-grams, by class.
    cdef int64_t[::1] class_starts
    cdef int32_t[::1] counted_nodes
    cdef double[::1] counts
    cdef cnp.ndarray tally_memory
    cdef Tally* tallies
    # The class's nodes of each depth are seen[level_starts[depth]:level_stops[depth]].
    cdef int32_t[::1] seen
    cdef Py_ssize_t level_starts[MAX_ORDER + 3]
    cdef Py_ssize_t level_stops[MAX_ORDER + 3]

    cdef int prepare(self, Trie trie, table) except -1:
        cdef Py_ssize_t node, depth
        self.nodes = trie.view.nodes
        self.size = trie.view.size
        self.deepest = trie.view.order + 1
        self.sort_by_class(table)
        self.tally_memory = np.zeros(self.size * sizeof(Tally), np.uint8)
        self.tallies = <Tally*>cnp.PyArray_DATA(self.tally_memory)
        self.seen = np.zeros(self.size + self.deepest + 1 + 2 * AHEAD, np.int32)  # so looking ahead always finds some node
        for node in range(self.size):
            self.level_starts[self.nodes[node].depth + 1] += 1
        for depth in range(self.deepest + 1):
            self.level_starts[depth + 1] += self.level_starts[depth] + 1  # with a spare place for `note`
            self.level_stops[depth] = self.level_starts[depth]
        return 0

    cdef int sort_by_class(self, table) except -1:
        cdef const int64_t[::1] starts = np.ascontiguousarray(table.starts, np.int64)
        cdef const int32_t[::1] classes = np.ascontiguousarray(table.classes, np.int32)
        cdef const double[::1] values = np.ascontiguousarray(table.values, np.float64)
        cdef Py_ssize_t n_classes = table.n_classes
        cdef Py_ssize_t node, i, at
        if n_classes < 1 or starts.shape[0] != self.size + 1 or values.shape[0] != classes.shape[0]:
            raise ValueError("expected counts for each node")
        cdef int64_t[::1] ends = np.zeros(n_classes + 2, np.int64)
        self.counted_nodes = np.zeros(values.shape[0] + AHEAD, np.int32)
        self.counts = np.empty(values.shape[0])
        for node in range(START + 1, self.size):
            if not 0 <= starts[node] <= starts[node + 1] <= values.shape[0]:
                raise ValueError("a node's counts are out of range")
            for i in range(starts[node], starts[node + 1]):
                if not 0 <= classes[i] < n_classes:
                    raise ValueError("a class code is out of range")
                ends[classes[i] + 2] += 1
        for i in range(n_classes):
            ends[i + 2] += ends[i + 1]  # so ends[k + 1] is where class k starts, until it is written
        with nogil:
            for node in range(START + 1, self.size):
                for i in range(starts[node], starts[node + 1]):
                    at = ends[classes[i] + 1]
                    ends[classes[i] + 1] += 1
                    self.counted_nodes[at] = node
                    self.counts[at] = values[i]
        self.class_starts = ends
        return 0

    cdef void tally_class(self, Py_ssize_t code) noexcept nogil:
        """Hand each n-gram's count to its context and to its shorter n-gram, from the longest down."""
        cdef const Node* nodes = self.nodes  # local copies can stay in registers
        cdef Tally* tallies = self.tallies
        cdef int32_t* seen = &self.seen[0]
        cdef Py_ssize_t i, depth, stop
        cdef double count
        cdef Node node
        for depth in range(self.deepest + 1):
            for i in range(self.level_starts[depth], self.level_stops[depth]):
                tallies[seen[i]] = Tally(0, 0, 0, 0)
            self.level_stops[depth] = self.level_starts[depth]
        for i in range(self.class_starts[code], self.class_starts[code + 1]):
            prefetch(tallies + self.counted_nodes[i + AHEAD])
            prefetch(nodes + self.counted_nodes[i + AHEAD])
            if self.counts[i] > 0:
                depth = nodes[self.counted_nodes[i]].depth
                self.level_stops[depth] += note(self.counted_nodes[i], tallies, seen + self.level_stops[depth])
                tallies[self.counted_nodes[i]].count += self.counts[i]
        for depth in range(self.deepest, 0, -1):
            stop = self.level_stops[depth - 1]
            for i in range(self.level_starts[depth], self.level_stops[depth]):
                prefetch_tallies(seen + i, nodes, tallies)
                count = tallies[seen[i]].count
                if count > 0:
                    node = nodes[seen[i]]
                    stop += note(node.parent, tallies, seen + stop)
                    tallies[node.parent].total += count
                    tallies[node.parent].kinds += min(count, 1)
                    if depth > 1:
                        stop += note(node.shorter, tallies, seen + stop)
                        tallies[node.shorter].count += count
            self.level_stops[depth - 1] = stop

    cdef Py_ssize_t count_terms(self, int64_t* by_feature) noexcept nogil:
        """Add 1 for each feature that the class has a term for, and return how many those are."""
        cdef Py_ssize_t i, depth, node
        cdef Py_ssize_t n_terms = 0
        for depth in range(self.deepest + 1):
            for i in range(self.level_starts[depth], self.level_stops[depth]):
                node = self.seen[i]
                if self.tallies[node].count > 0:
                    by_feature[node] += 1
                    n_terms += 1
                if self.tallies[node].total > 0:
                    by_feature[self.size + node] += 1
                    n_terms += 1
        return n_terms

    cdef inline double mass_of(self, const Tally* context, Py_ssize_t depth) noexcept nogil:
        if self.interpolated and depth:
            return self.alpha * (<int64_t>1 << depth) * max(context.kinds, 1)
        return self.alpha * self.n_symbols

    cdef int write_terms(self, int32_t code, int64_t* next_cell, int32_t* classes, double* values) except -1 nogil:
        """Write the class's terms, from the shortest n-grams up, since each needs the probability of its base."""
        cdef Py_ssize_t i, depth, node, at
        cdef double mass, base
        cdef Tally* tally
        cdef const Tally* context
        for depth in range(self.deepest + 1):
            for i in range(self.level_starts[depth], self.level_stops[depth]):
                prefetch_tallies(&self.seen[i], self.nodes, self.tallies)
                prefetch_cells(&self.seen[i], next_cell, classes, values)
                if depth < self.deepest:
                    prefetch_cells(&self.seen[i], next_cell + self.size, classes, values)
                node = self.seen[i]
                tally = self.tallies + node
                if tally.total > 0:
                    mass = self.mass_of(tally, depth)
                    if not isfinite(tally.total + mass):
                        raise ValueError("The weighted counts and alpha sum to more than float64 holds. Divide them by a constant.")
                    at = next_cell[self.size + node]
                    next_cell[self.size + node] += 1
                    classes[at] = code
                    values[at] = -log_ratio(tally.total + mass, mass, 1) if mass else 0
                if tally.count > 0:
                    context = self.tallies + self.nodes[node].parent
                    mass = self.mass_of(context, depth - 1)
                    base = self.tallies[self.nodes[node].shorter].probability if self.interpolated and depth > 1 else 1 / self.n_symbols
                    tally.probability = max((tally.count + mass * base) / (context.total + mass), DBL_MIN)
                    at = next_cell[node]
                    next_cell[node] += 1
                    classes[at] = code
                    values[at] = log_ratio(tally.count + mass * base, mass if mass else context.total, base)
        return 0


cdef inline double log_ratio(double above, double first, double second) noexcept nogil:
    """log(above / (first × second)) for positive numbers, however far apart they are."""
    cdef double below = first * second
    if below > 1e-150 and 1e-150 < above < 1e150 and below < 1e150:
        return log(above / below)
    return log(above) - log(first) - log(second)


def smoothed_terms(Trie trie not None, longest_counts, Py_ssize_t n_symbols, double alpha, bint interpolated):
    """The starts, classes and values of the table that `markov_terms.pxd` describes.

    `longest_counts` is a SparseTable that counts the longest n-gram at each position. With an `alpha` of 0, each escape
    leaves out a factor of 0, and each gain the factor that cancels it.
    """
    cdef Py_ssize_t n_classes = longest_counts.n_classes
    cdef Py_ssize_t n_features = 2 * trie.view.size
    cdef Py_ssize_t n_counts = len(longest_counts.values)
    cdef Py_ssize_t code, feature
    cdef Py_ssize_t n_terms = 0
    require_room((sizeof(Tally) + 28) * trie.view.size + 12 * n_counts + 12 * max(n_counts, trie.view.size), trie.view.order)
    cdef Smoother smoother = Smoother()
    smoother.alpha = alpha
    smoother.n_symbols = n_symbols
    smoother.interpolated = interpolated
    smoother.prepare(trie, longest_counts)
    cdef int64_t[::1] ends = np.zeros(n_features + 2, np.int64)
    with nogil:
        for code in range(n_classes):
            smoother.tally_class(code)
            n_terms += smoother.count_terms(&ends[2])
        for feature in range(n_features):
            ends[feature + 2] += ends[feature + 1]
    require_room(12 * n_terms, trie.view.order)
    cdef cnp.ndarray classes = np.empty(n_terms, np.int32)
    cdef cnp.ndarray values = np.empty(n_terms)
    with nogil:
        for code in range(n_classes):
            smoother.tally_class(code)
            smoother.write_terms(code, &ends[1], <int32_t*>cnp.PyArray_DATA(classes), <double*>cnp.PyArray_DATA(values))
    return np.asarray(ends)[:n_features + 1], classes, values
