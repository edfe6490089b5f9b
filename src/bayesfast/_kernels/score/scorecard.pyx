"""Scores that are a sum of weights, each looked up in a table of one feature or two."""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from bayesfast._kernels.explain.class_pairs cimport ByColumn, Pairs, checked_by_column, checked_pairs, column_at
from bayesfast._kernels.input.batches cimport COLUMNS, MATRIX, OK, Batch, Rows, Status, Strided
from bayesfast._kernels.input.dense_tiles cimport column_from, widen
from bayesfast._kernels.score.scorer cimport Scorer, gather_rows, table_stride
from bayesfast._kernels.simd.search cimport Grid, new_search, search, search_bytes
from bayesfast._kernels.simd.tiles cimport TILE, allocate, line_aligned, round_up
from bayesfast._kernels.simd.vector cimport LANES, v_abs, v_add, v_if_equal, v_load, v_load_half, v_set, v_store, vec


cdef enum:
    BLOCK = 16 * TILE  # rows that go through a table while it is in the first-level cache
    BLOCK_SUMS = 1 << 15  # a block has fewer rows if it would have more sums than this
    GROUP = 6  # tables of pairs that are added in one pass over the sums
    MAX_PAIR_BINS = 255

cdef struct Feature:
    Py_ssize_t column
    Py_ssize_t n_slots
    Grid grid  # its knots are NULL if the column holds the slots themselves
    # Bins are counted from 1 here. Bin 0 has weights of 0, for the slots that add nothing.
    Py_ssize_t n_single_bins, n_pair_bins
    const int32_t* single_bins  # by slot
    const int32_t* pair_bins  # by slot
    const double* weights  # [bin, output]; NULL if the feature has no table of its own

cdef struct Pair:
    Py_ssize_t first, second
    uint32_t width  # the bins of the second
    const double* weights  # [bin of the first, bin of the second, output]

cdef struct Block:  # scratch
    double* sums  # [row, output]
    double* x
    double* spoilt  # NaN for a row with an infinite cell, and otherwise 0
    Py_ssize_t* slots
    int64_t* cells
    uint32_t* places  # (GROUP, BLOCK): where the row's weights begin
    uint8_t* pair_bins  # [feature, row]
    Py_ssize_t count
    Py_ssize_t height  # the rows that `pair_bins` has room for


cdef class ScorecardScorer(Scorer):
    """Each of `features` is (column, knots, single_bins, pair_bins). It puts a cell x of its column in a slot::

        slot = x if knots is None else np.searchsorted(knots, x, "right")

    The last slot is for NaN and for any x that is no slot. Both arrays give each slot's bin, or -1 if it adds nothing.
    Each row of `terms` is two features, or one and -1. Their tables lie one after another in `weights`, which is
    (cells, outputs). With two classes there is one output, for the second.
    """

    cdef Feature* features
    cdef Pair* pairs
    cdef Py_ssize_t n_read, n_pairs  # the lengths of those two
    cdef Py_ssize_t n_sums  # for each row
    cdef Py_ssize_t weight_stride, sum_stride
    cdef Py_ssize_t block_rows

    def __init__(self, Py_ssize_t n_columns, features, const int32_t[:, :] terms not None, const double[:, :] weights not None, bias):
        self.n_features = n_columns
        self.n_classes = self.n_outputs = len(bias)
        self.n_sums = 1 if self.n_classes == 2 else self.n_classes
        if not self.n_classes or weights.shape[1] != self.n_sums or terms.shape[1] != 2:
            raise ValueError("the parts of the model do not suit each other")
        self.weight_stride = table_stride(self.n_sums)
        self.sum_stride = 1 if self.n_sums == 1 else round_up(self.n_sums, LANES)
        self.block_rows = min(<Py_ssize_t>BLOCK, round_up(BLOCK_SUMS // self.sum_stride + 1, TILE))
        self.pack_features(list(features))
        self.pack_tables(terms, weights)
        self.bias = self.pack_vector(bias, self.n_classes)
        self.cell_cost = (2.0 * self.n_read + terms.shape[0] * (0.2 + 0.05 * self.sum_stride)) / max(n_columns, 1)
        self.must_be_finite = True
        self.layouts = 1 << MATRIX | 1 << COLUMNS

    cdef void* new_bytes(self, Py_ssize_t size) except NULL:
        return self.new_table(size // sizeof(double) + 1)

    cdef int pack_features(self, list features) except -1:
        cdef Feature* feature
        cdef Py_ssize_t i
        self.features = <Feature*>self.new_bytes(len(features) * sizeof(Feature))
        for i, (column, knots, single_bins, pair_bins) in enumerate(features):
            feature = self.features + i
            feature.column = column
            feature.n_slots = len(single_bins)
            if not 0 <= feature.column < self.n_features or not feature.n_slots or len(pair_bins) != feature.n_slots:
                raise ValueError("a feature does not suit the columns, or its bins do not suit each other")
            feature.single_bins = self.pack_bins(single_bins, &feature.n_single_bins)
            feature.pair_bins = self.pack_bins(pair_bins, &feature.n_pair_bins)
            if knots is not None:
                self.pack_knots(knots, feature)
        self.n_read = len(features)
        return 0

    cdef const int32_t* pack_bins(self, const int32_t[:] bins, Py_ssize_t* n_bins) except NULL:
        cdef int32_t* packed = <int32_t*>self.new_bytes(bins.shape[0] * sizeof(int32_t))
        cdef Py_ssize_t slot
        n_bins[0] = 1
        for slot in range(bins.shape[0]):
            if not -1 <= bins[slot] < INT32_MAX - 1:
                raise ValueError("a bin is out of range")
            packed[slot] = bins[slot] + 1
            n_bins[0] = max(n_bins[0], packed[slot] + 1)
        return packed

    cdef int pack_knots(self, const double[:] knots, Feature* feature) except -1:
        if feature.n_slots != knots.shape[0] + 2:
            raise ValueError("a feature's bins do not suit its knots")
        feature.grid = new_search(knots, self.new_bytes(search_bytes(knots.shape[0])))
        return 0

    cdef int pack_tables(self, const int32_t[:, :] terms, const double[:, :] weights) except -1:
        """Copy the weights, with a bin of zeros before the others along each axis."""
        cdef Py_ssize_t i, first, second, height, width
        cdef Py_ssize_t n_cells = 0
        cdef Py_ssize_t n_padded_cells = 0
        for i in range(terms.shape[0]):
            first = terms[i, 0]
            second = terms[i, 1]
            if not (0 <= first < self.n_read and -1 <= second < self.n_read):
                raise ValueError("a term is of no feature")
            if second < 0:
                n_cells += self.features[first].n_single_bins - 1
                n_padded_cells += self.features[first].n_single_bins
                continue
            height = self.features[first].n_pair_bins
            width = self.features[second].n_pair_bins
            if max(height, width) > MAX_PAIR_BINS + 1 or height * width * self.weight_stride >> 32:
                raise ValueError("the table of a pair is too large")
            n_cells += (height - 1) * (width - 1)
            n_padded_cells += height * width
        if n_cells != weights.shape[0]:
            raise ValueError("the weights do not suit the terms")

        cdef double* table = self.new_table(n_padded_cells * self.weight_stride)
        cdef Py_ssize_t cell = 0
        self.pairs = <Pair*>self.new_bytes(terms.shape[0] * sizeof(Pair))
        self.n_pairs = 0
        for i in range(terms.shape[0]):
            first = terms[i, 0]
            second = terms[i, 1]
            if second < 0:
                if self.features[first].weights != NULL:
                    raise ValueError("a feature has two tables of its own")
                self.features[first].weights = table
                height = 1
                width = self.features[first].n_single_bins
            else:
                height = self.features[first].n_pair_bins - 1
                width = self.features[second].n_pair_bins
                self.pairs[self.n_pairs] = Pair(first, second, width, table)
                self.n_pairs += 1
                table += width * self.weight_stride
            for _ in range(height):
                copy_cells(weights, cell, width - 1, table + self.weight_stride, self.weight_stride)
                cell += width - 1
                table += width * self.weight_stride
        return 0

    cdef inline Py_ssize_t block_height(self, const Rows* rows) noexcept nogil:
        return min(self.block_rows, round_up(rows.stop - rows.start, TILE))

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return self.block_height(rows) * (self.sum_stride + 4 + self.n_read // 8 + 1) + GROUP * BLOCK // 2

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        """The first tile of each block sums the whole block. The others find their sums in the scratch."""
        cdef Py_ssize_t in_block = (row - rows.start) % self.block_rows
        cdef double* sums = scratch + in_block * self.sum_stride
        if in_block == 0:
            self.sum_block(rows, row, scratch)
        if self.n_sums > 1:
            gather_rows(sums, self.sum_stride, count, self.n_sums, scores)
        else:
            memset(scores, 0, TILE * sizeof(double))
            memcpy(scores + (self.n_classes - 1) * TILE, sums, TILE * sizeof(double))
        return OK

    cdef inline Block block_from(self, const Rows* rows, Py_ssize_t row, double* scratch) noexcept nogil:
        cdef Block block
        block.count = min(self.block_rows, rows.stop - row)
        block.height = self.block_height(rows)
        block.sums = scratch
        block.x = block.sums + block.height * self.sum_stride
        block.spoilt = block.x + block.height
        block.slots = <Py_ssize_t*>(block.x + 2 * block.height)
        block.cells = <int64_t*>(block.x + 3 * block.height)
        block.places = <uint32_t*>(block.x + 4 * block.height)
        block.pair_bins = <uint8_t*>(block.places + GROUP * BLOCK)
        return block

    cdef void sum_block(self, const Rows* rows, Py_ssize_t row, double* scratch) noexcept nogil:
        cdef Block block = self.block_from(rows, row, scratch)
        cdef Py_ssize_t i
        cdef Py_ssize_t grouped = self.n_pairs - self.n_pairs % GROUP
        memset(scratch, 0, block.height * (self.sum_stride + 2) * sizeof(double))
        for i in range(self.n_read):
            find_slots(self.features + i, column_from(rows, row, self.features[i].column), &block)
            self.add_feature(i, &block)
        for i from 0 <= i < grouped by GROUP:
            self.add_pairs(self.pairs + i, GROUP, &block)
        for i in range(grouped, self.n_pairs):
            self.add_pairs(self.pairs + i, 1, &block)
        for i in range(block.count):
            block.sums[i * self.sum_stride] += block.spoilt[i]

    cdef void add_feature(self, Py_ssize_t position, const Block* block) noexcept nogil:
        """Add a feature's own table, and note its bins for the pairs."""
        cdef Feature feature = self.features[position]
        cdef const Py_ssize_t* slots = block.slots
        cdef uint8_t* pair_bins = block.pair_bins + position * block.height
        cdef double* sums = block.sums
        cdef const double* weights
        cdef Py_ssize_t r, k, slot
        cdef Py_ssize_t count = block.count
        cdef Py_ssize_t sum_stride = self.sum_stride
        cdef Py_ssize_t weight_stride = self.weight_stride
        if self.n_sums == 1 and feature.weights != NULL:
            for r in range(count):
                slot = slots[r]
                pair_bins[r] = feature.pair_bins[slot]
                sums[r] += feature.weights[feature.single_bins[slot]]
            return
        for r in range(count):
            pair_bins[r] = feature.pair_bins[slots[r]]
        if feature.weights == NULL:
            return
        for r in range(count):
            weights = feature.weights + feature.single_bins[slots[r]] * weight_stride
            for k from 0 <= k < sum_stride by LANES:
                v_store(sums + k, v_add(v_load(sums + k), v_load(weights + k)))
            sums += sum_stride

    cdef inline void add_pairs(self, const Pair* pairs, int n_tables, const Block* block) noexcept nogil:
        cdef const double* tables[GROUP]
        cdef int t
        for t in range(n_tables):
            tables[t] = pairs[t].weights
            find_places(pairs + t, self.weight_stride, block, block.places + t * BLOCK)
        if self.n_sums == 1:
            add_weights(tables, n_tables, block)
        elif 2 * self.n_sums <= LANES:
            add_weight_vectors(tables, n_tables, True, LANES, block)
        else:
            add_weight_vectors(tables, n_tables, False, self.sum_stride, block)

    def contributions(self, Batch batch not None, pair, cnp.ndarray places, cnp.ndarray out):
        """Add to out[places[j], row] what column j adds to the log-odds of the row's pair of classes.

        A table of two features gives half of its weight to the column of each.
        """
        cdef const Rows* rows = &batch.view
        if not self.layouts >> rows.layout & 1 or rows.width != self.n_features:
            raise TypeError("the scorer and the batch do not suit each other")
        cdef Pairs classes = checked_pairs(pair, rows.start, rows.stop, self.n_classes)
        cdef ByColumn by_column = checked_by_column(out, places, rows)
        cdef void* memory = allocate(self.scratch_size(rows))
        cdef Py_ssize_t row
        with nogil:
            for row from rows.start <= row < rows.stop by self.block_rows:
                self.split_block(rows, row, Pairs(classes.target + row, classes.versus + row), &by_column, line_aligned(memory))
        PyMem_RawFree(memory)

    cdef void split_block(self, const Rows* rows, Py_ssize_t row, Pairs classes, const ByColumn* out, double* scratch) noexcept nogil:
        cdef Block block = self.block_from(rows, row, scratch)
        cdef Feature feature
        cdef const Pair* pair
        cdef uint8_t* pair_bins
        cdef double* gaps = block.sums
        cdef double* first
        cdef double* second
        cdef const double* weights
        cdef Py_ssize_t i, r
        cdef Py_ssize_t count = block.count
        memset(block.x, 0, 2 * block.height * sizeof(double))
        for i in range(self.n_read):
            feature = self.features[i]
            find_slots(&feature, column_from(rows, row, feature.column), &block)
            pair_bins = block.pair_bins + i * block.height
            first = column_at(out, feature.column, row)
            for r in range(count):
                pair_bins[r] = feature.pair_bins[block.slots[r]]
            for r in range(count if feature.weights != NULL else 0):
                weights = feature.weights + feature.single_bins[block.slots[r]] * self.weight_stride
                first[r] += weight_gap(weights, self.n_sums, classes, r)
        for i in range(self.n_pairs):
            pair = self.pairs + i
            find_places(pair, self.weight_stride, &block, block.places)
            for r in range(count):
                gaps[r] = weight_gap(pair.weights + block.places[r], self.n_sums, classes, r) / 2
            first = column_at(out, self.features[pair.first].column, row)
            second = column_at(out, self.features[pair.second].column, row)
            for r in range(count):
                first[r] += gaps[r]
            for r in range(count):
                second[r] += gaps[r]


cdef inline double weight_gap(const double* weights, Py_ssize_t n_sums, Pairs classes, Py_ssize_t r) noexcept nogil:
    """What one cell of a table adds to the log-odds of row r's classes."""
    if n_sums == 1:
        return weights[0] * <int>(classes.target[r] - classes.versus[r])
    return weights[classes.target[r]] - weights[classes.versus[r]]


cdef inline void find_places(const Pair* pair, uint32_t stride, const Block* block, uint32_t* places) noexcept nogil:
    """Where each row's weights begin in the table of a pair."""
    cdef const uint8_t* first = block.pair_bins + pair.first * block.height
    cdef const uint8_t* second = block.pair_bins + pair.second * block.height
    cdef uint32_t width = pair.width
    cdef Py_ssize_t r
    for r in range(block.count):
        places[r] = (first[r] * width + second[r]) * stride


cdef inline void add_weights(const double** tables, int n_tables, const Block* block) noexcept nogil:
    """sums[r] += tables[t][places[t, r]], for each t in turn."""
    cdef const uint32_t* places = block.places
    cdef double* sums = block.sums
    cdef Py_ssize_t r
    cdef double total
    cdef int t
    for r in range(block.count):
        total = sums[r]
        for t in range(n_tables):
            total += tables[t][places[t * BLOCK + r]]
        sums[r] = total


cdef inline void add_weight_vectors(
    const double** tables, int n_tables, bint are_short, Py_ssize_t stride, const Block* block
) noexcept nogil:
    """`add_weights` for `stride` sums in each row. Weights that `are_short` fill at most half a vector."""
    cdef const double* weights[GROUP]
    cdef const uint32_t* places = block.places
    cdef double* sums = block.sums
    cdef Py_ssize_t r, k
    cdef vec total
    cdef int t
    for r in range(block.count):
        for t in range(n_tables):
            weights[t] = tables[t] + places[t * BLOCK + r]
        for k from 0 <= k < stride by LANES:
            total = v_load(sums + k)
            for t in range(n_tables):
                total = v_add(total, v_load_half(weights[t] + k) if are_short else v_load(weights[t] + k))
            v_store(sums + k, total)
        sums += stride


cdef void copy_cells(const double[:, :] weights, Py_ssize_t first, Py_ssize_t count, double* table, Py_ssize_t stride) noexcept:
    cdef Py_ssize_t i, k
    for i in range(count):
        for k in range(weights.shape[1]):
            table[i * stride + k] = weights[first + i, k]


cdef void find_slots(const Feature* feature, Strided column, const Block* block) noexcept nogil:
    """Read a block of the feature's column, and write each row's slot."""
    cdef double* x = block.x
    cdef double* spoilt = block.spoilt
    cdef Py_ssize_t* slots = block.slots
    cdef double last_slot = feature.n_slots - 1
    cdef Py_ssize_t r
    cdef Py_ssize_t count = block.count
    widen(column.data, column.stride, column.dtype, count, x)
    if feature.grid.knots == NULL:
        for r in range(count):
            slots[r] = <int32_t>(x[r] if (x[r] >= 0) & (x[r] < last_slot) else last_slot)
        return
    for r from 0 <= r < count by LANES:
        v_store(spoilt + r, v_if_equal(v_abs(v_load(x + r)), v_set(INFINITY), v_set(NAN), v_load(spoilt + r)))
    search(&feature.grid, x, count, block.cells, slots)
