"""Markov log-likelihoods: a scan lists table rows for each sequence, and those rows are summed."""

cimport cython
from libc.math cimport INFINITY, NAN, log
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from bayesfast._kernels.input.batches cimport OK, SEQUENCES, UINT8, UTF8, Rows, Span, Status
from bayesfast._kernels.input.sequence_views cimport view_sequence
from bayesfast._kernels.score.markov_terms cimport (
    MAX_PARTS, NO_DENSE_ROW, Parts, Terms, add_cells, add_sparse_parts, list_parts, view_terms,
)
from bayesfast._kernels.score.output_plan cimport OutputPlan, PlanView
from bayesfast._kernels.score.scorer cimport Scorer, gather_rows, suits_rows, table_stride
from bayesfast._kernels.simd.microkernels cimport LOOKUP, RowFeatures, WeightTable, add_row
from bayesfast._kernels.simd.tiles cimport CACHED_TABLE, LINE, LOOKAHEAD, TILE, round_up
from bayesfast._kernels.simd.vector cimport (
    LANES, prefetch, v_abs, v_add, v_exp, v_if_equal, v_load, v_log1p, v_max, v_set, v_store, v_sub, vec,
)
from bayesfast._kernels.strings.encoding cimport PIECE
from bayesfast._kernels.strings.ngram_scan cimport (
    Scan, Sink, WindowTables, end_of_tables, note_symbol, prefetch_sequence, scan_sequence, window_tables_for,
)
from bayesfast._kernels.strings.symbols cimport Coder, SymbolMap
from bayesfast._kernels.strings.trie cimport MAX_ORDER, ROOT, Context, Node, Trie, TrieView, first_context, walk

import numpy as np


cdef enum:
    FEW_SEQUENCES = 64  # the most that the fast path takes
    # Long rows of a table that no cache holds come from memory sooner when read from end to end, a few at a time.
    LONG_ROW = 512  # doubles
    UNCACHED_TABLE = 1 << 22  # doubles
    STREAMED_ROWS = 8

cdef struct StrandSums:  # the running log-likelihoods of one strand; arrays are (columns,)
    const Terms* terms
    bint all_dense  # whether each row that `walk` lists is that row of the table
    bint cached  # whether the table is small enough to need no prefetching
    bint streamed  # whether its rows are read from end to end
    WeightTable table
    Py_ssize_t pieces  # of this sequence so far
    double* total
    double* part  # the latest piece's sum
    double* compensation  # the rounding errors of adding the parts
    Parts parts  # that wait to be added. The dense ones are in the scan's `table_rows`

cdef struct Workspace:
    Scan scan
    uint32_t sparse_parts[PIECE + MAX_PARTS]


cdef int score_symbols(Scan* scan, void* state, const int32_t* codes, Py_ssize_t count) except -1 nogil:
    """Walk the trie, and list what sums to each known symbol's log-probability."""
    cdef StrandSums* sums = <StrandSums*>state
    cdef TrieView trie = sums.terms.trie[0]  # local copies can stay in registers
    cdef bint interpolated = sums.terms.interpolated
    cdef bint all_dense = sums.all_dense
    cdef uint32_t rows[MAX_ORDER + 2]
    cdef Py_ssize_t i, j
    for i in range(count):
        if not note_symbol(scan, codes[i]):
            continue
        if all_dense:
            scan.count += walk(&trie, &scan.context, codes[i], interpolated, scan.table_rows + scan.count)
        else:
            sums.parts.n_dense = scan.count
            for j in range(walk(&trie, &scan.context, codes[i], interpolated, rows)):
                list_parts(sums.terms, rows[j], &sums.parts)
            scan.count = sums.parts.n_dense
        if scan.count > PIECE or sums.parts.n_sparse > PIECE:
            add_listed_rows(scan, state)
    return 0


cdef void add_listed_rows(Scan* scan, void* state) noexcept nogil:
    """Add all that is listed to the total. Long sequences sum their pieces with Kahan's compensation."""
    cdef StrandSums* sums = <StrandSums*>state
    cdef RowFeatures features = RowFeatures(scan.count, NULL, &scan.table_rows[0], 1, NULL)
    cdef Py_ssize_t n_columns = sums.terms.n_columns
    cdef double* out = sums.part if sums.pieces else sums.total
    cdef double term, total
    cdef Py_ssize_t k, first
    if sums.cached:
        add_row(LOOKUP, True, 0, features, sums.table, n_columns, True, out)
    elif sums.streamed:
        for first from 0 <= first < max(scan.count, 1) by STREAMED_ROWS:
            features = RowFeatures(min(scan.count - first, <Py_ssize_t>STREAMED_ROWS), NULL, &scan.table_rows[first], 1, NULL)
            add_row(LOOKUP, True, 0, features, sums.table, n_columns, first == 0, out)
    else:
        memset(scan.table_rows + scan.count, 0, LOOKAHEAD * sizeof(uint32_t))
        add_row(LOOKUP, True, LOOKAHEAD, features, sums.table, n_columns, True, out)
    if not sums.all_dense:
        add_sparse_parts(sums.terms, &sums.parts, out)
    for k in range(n_columns if sums.pieces else 0):
        term = sums.part[k] + (sums.compensation[k] if sums.pieces > 1 else 0)
        total = sums.total[k] + term
        sums.compensation[k] = term - (total - sums.total[k])
        sums.total[k] = total
    sums.pieces += 1
    scan.count = 0


cdef inline Span reversed_span(Span span) noexcept nogil:
    """The sequence backwards. UTF-8 is read as bytes: alphabets with a complement are ASCII, so the rest is unknown."""
    span.data += (span.length - 1) * span.stride
    span.stride = -span.stride
    span.dtype = UINT8 if span.dtype == UTF8 else span.dtype
    return span


@cython.final
cdef class MarkovScorer(Scorer):
    """scores[k] = bias[k] + the sum over a sequence's known symbols of log P(symbol | context, k).

    `table` holds the terms of `markov_terms.pxd`, and `bias` is (classes,). `dense` says which of the rows that `walk`
    lists are worked out in advance, or is None for all. `step` is the symbols that one lookup in a table of windows covers,
    or 0 to use the trie alone.
    With a `reverse` coder, the likelihood is the mean of the sequence's and of its reverse complement's.
    """

    cdef Trie trie
    cdef Coder coder, reverse
    cdef WindowTables windows
    cdef Terms terms
    cdef bint from_start, all_dense, cached, streamed
    cdef WeightTable table

    def __init__(
        self, Trie trie not None, table, dense, bias, Coder coder not None, Coder reverse, bint from_start, bint interpolated,
        int step,
    ):
        self.n_classes = self.n_outputs = len(bias)
        if self.n_classes < 1 or (reverse is not None and reverse.size != coder.size):
            raise ValueError("expected at least one class, and coders of one alphabet")
        self.trie = trie
        self.coder = coder
        self.reverse = reverse
        self.from_start = from_start
        self.terms = view_terms(trie, table, self.n_classes, -log(coder.size), interpolated, self.owners)
        cdef Py_ssize_t n_dense = self.number_dense_rows(dense)
        cdef Py_ssize_t stride = table_stride(self.terms.n_columns)
        self.windows = window_tables_for(trie.view.order, coder.bits, step, n_dense)
        cdef Py_ssize_t n_rows = max(n_dense, end_of_tables(self.windows))
        cdef double* packed = self.new_table(n_rows * stride)
        self.table = WeightTable(packed, packed, stride)
        self.cached = (n_rows - self.windows.multiple) * stride <= 4 * CACHED_TABLE
        self.streamed = stride >= LONG_ROW and n_rows * stride >= UNCACHED_TABLE
        with nogil:
            self.fill_dense_rows()
            if step:
                self.tabulate(first_context(&trie.view, from_start), 0, self.windows.order, 0, self.windows.opening, 0)
                self.tabulate(Context(ROOT, 0), self.windows.order, 1, 0, self.windows.single, 0)
            if step > 1:
                self.tabulate(Context(ROOT, 0), self.windows.order, step, 0, self.windows.multiple, 0)
        self.bias = self.pack_vector(bias, self.n_classes)
        self.cell_cost = ((1 + 0.1 * self.n_classes) / step if step else 30 + 0.3 * self.n_classes) * (1 if reverse is None else 2)
        self.layouts = 1 << SEQUENCES

    cdef Py_ssize_t number_dense_rows(self, dense) except -1:
        """Give each chosen row its place in the table, and return how many there are."""
        cdef Py_ssize_t n_rows = 2 * self.trie.view.size
        cdef Py_ssize_t row
        cdef Py_ssize_t n_dense = 0
        self.all_dense = dense is None
        if self.all_dense:
            return n_rows
        cdef const uint8_t[:] is_chosen = dense
        if is_chosen.shape[0] != n_rows:
            raise ValueError("expected a choice for each n-gram and each context")
        cdef int32_t[::1] places = np.empty(n_rows, np.int32)
        for row in range(n_rows):
            places[row] = n_dense if is_chosen[row] else NO_DENSE_ROW
            n_dense += is_chosen[row] != 0
        self.owners.append(places.base)
        self.terms.dense_rows = &places[0]
        return n_dense

    cdef inline void add_rows(self, const uint32_t* rows, int count, double* out) noexcept nogil:
        """Add up rows as `walk` lists them for one symbol. The dense rows that they draw on must be filled."""
        cdef uint32_t dense[MAX_PARTS]
        cdef uint32_t sparse[MAX_PARTS]
        cdef Parts parts
        cdef const double* source
        cdef Py_ssize_t i, k
        cdef Py_ssize_t n_columns = self.terms.n_columns
        if not self.all_dense:
            parts = Parts(&dense[0], &sparse[0], 0, 0, 0)
            for i in range(count):
                list_parts(&self.terms, rows[i], &parts)
            add_sparse_parts(&self.terms, &parts, out)
            rows, count = parts.dense, parts.n_dense
        for i in range(count):
            source = self.table.a + rows[i] * self.table.stride
            for k in range(n_columns):
                out[k] += source[k]

    cdef void fill_dense_rows(self) noexcept nogil:
        """The contexts come first, and then the n-grams in order, since each builds on its context and its shorter n-gram."""
        cdef const Node* nodes = self.trie.view.nodes
        cdef Py_ssize_t size = self.trie.view.size
        cdef Py_ssize_t stride = self.table.stride
        cdef Py_ssize_t i, k, row, place
        cdef uint32_t earlier[2]
        cdef double* out
        for i in range(2 * size):
            row = i + size if i < size else i - size
            place = row if self.all_dense else self.terms.dense_rows[row]
            if place == NO_DENSE_ROW:
                continue
            out = <double*>self.table.a + place * stride
            if row == ROOT:
                for k in range(self.n_classes):
                    out[k] = self.terms.log_uniform
                continue
            add_cells(&self.terms, row, out)
            if self.all_dense and row + LOOKAHEAD < size:
                prefetch(self.table.a + (size + nodes[row + LOOKAHEAD].parent) * stride)
                prefetch(self.table.a + (nodes[row + LOOKAHEAD].shorter if self.terms.interpolated else ROOT) * stride)
            if row < size:
                earlier[0] = size + nodes[row].parent
                earlier[1] = nodes[row].shorter if self.terms.interpolated else ROOT
                self.add_rows(earlier, 2, out)

    cdef void tabulate(
        self, Context context, int skipped, int summed, uint32_t window, uint32_t first_row, int depth
    ) noexcept nogil:
        """Fill a dense table, by recursion over the symbols of its windows. `window` holds the first `depth` of them.

        A window has `skipped` symbols of context, and then `summed` symbols whose log-probabilities its row adds up.
        """
        cdef uint32_t table_rows[MAX_ORDER + 2]
        cdef int count
        cdef int rest = (skipped + summed - depth - 1) * self.windows.bits
        cdef Py_ssize_t row, i
        cdef Py_ssize_t stride = self.table.stride
        cdef double* cells
        cdef int32_t code
        cdef Context following
        if depth == skipped + summed:
            return
        for code in range(self.coder.size):
            following = context
            count = walk(&self.trie.view, &following, code, self.terms.interpolated, table_rows)
            row = window << self.windows.bits | code
            if depth >= skipped:
                # A prefix's sum waits in the row of its first window, and is copied to those of its other branches.
                cells = <double*>self.table.a + (first_row + (row << rest)) * stride
                self.add_rows(table_rows, count, cells)
                for i in range(1, self.coder.size if rest else 0):
                    memcpy(cells + (i << (rest - self.windows.bits)) * stride, cells, self.terms.n_columns * sizeof(double))
            if depth + 1 < skipped + summed:
                self.tabulate(following, skipped, summed, row, first_row, depth + 1)

    cdef Py_ssize_t rows_at_once(self, const Rows* rows, const PlanView* plan) noexcept nogil:
        return suits_rows(plan)

    cdef Py_ssize_t row_scratch_size(self, const Rows* rows) noexcept nogil:
        return 4 * round_up(self.terms.n_columns, LINE) + sizeof(Workspace) // sizeof(double) + 1

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return (TILE - 1) * round_up(self.terms.n_columns, LINE) + self.row_scratch_size(rows)

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        cdef Py_ssize_t stride = round_up(self.terms.n_columns, LINE)
        self.score_sequences(rows, row, count, scratch, scratch + TILE * stride)
        gather_rows(scratch, stride, count, self.n_classes, scores)
        return OK

    cdef Status fill_row(self, const Rows* rows, Py_ssize_t row, double* scores, double* scratch) noexcept nogil:
        self.score_sequences(rows, row, 1, scratch, scratch + round_up(self.terms.n_columns, LINE))
        memcpy(scores, scratch, self.n_classes * sizeof(double))
        return OK

    cdef void score_sequences(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* out, double* scratch) noexcept nogil:
        """Write out[r, class] for the `count` rows from `row` on. A row of `out` has the columns, in whole cache lines."""
        cdef Py_ssize_t r, k
        cdef Py_ssize_t stride = round_up(self.terms.n_columns, LINE)
        cdef double* other_strand = scratch
        cdef Workspace* workspace = <Workspace*>(scratch + 3 * stride)
        cdef Scan* scan = &workspace.scan
        cdef StrandSums sums = StrandSums(
            &self.terms, self.all_dense, self.cached, self.streamed, self.table, 0, NULL, scratch + stride,
            scratch + 2 * stride, Parts(&scan.table_rows[0], &workspace.sparse_parts[0], 0, 0, 0),
        )
        cdef const Span* span = rows.spans + (row - rows.start)
        scan.windows = self.windows
        scan.first_context = first_context(&self.trie.view, self.from_start)
        for r in range(count):
            if row + r + 2 < rows.stop:
                prefetch_sequence(span[r + 2])
            self.score_strand(scan, &sums, span[r], self.coder.maps, out + r * stride)
            rows.tally[0] += scan.known
            rows.tally[1] += scan.unknown
            if self.reverse is not None:
                self.score_strand(scan, &sums, reversed_span(span[r]), self.reverse.maps, other_strand)
                for k from 0 <= k < self.n_classes by LANES:
                    v_store(out + r * stride + k, v_log_mean_exp(v_load(out + r * stride + k), v_load(other_strand + k)))

    cdef inline void score_strand(
        self, Scan* scan, StrandSums* sums, Span span, const SymbolMap* maps, double* out
    ) noexcept nogil:
        """Write one strand's log-likelihoods to out[:classes]. A negative value in it makes the first NaN."""
        cdef Py_ssize_t k
        sums.total = out
        sums.pieces = 0
        if not span.length:
            memset(out, 0, round_up(self.terms.n_columns, LINE) * sizeof(double))
        if scan_sequence(scan, Sink(sums, score_symbols, add_listed_rows), span, maps):
            out[0] = NAN
            scan.known = sums.parts.n_sparse = sums.parts.n_uniform = 0
            return
        for k in range(self.terms.n_columns - self.n_classes):
            if out[self.n_classes + k] > 0:
                out[k] = -INFINITY

    def score_plain(self, X, OutputPlan plan not None, bint keep_single_precision):
        """The fast path: the output for a short list of valid, mostly known sequences, and None for anything else."""
        cdef Span spans[FEW_SEQUENCES]
        cdef Py_ssize_t tally[2]
        cdef Py_ssize_t i
        cdef Py_ssize_t symbols = 0
        cdef Rows rows
        if type(X) is not list:
            return None
        cdef list held = (<list>X)[:FEW_SEQUENCES + 1]
        if len(held) > FEW_SEQUENCES:
            return None
        for i in range(len(held)):
            if not view_sequence(held[i], spans + i):
                return None
            symbols += spans[i].length
        rows.layout = SEQUENCES
        rows.start = 0
        rows.stop = len(held)
        rows.width = 0
        rows.spans = spans
        rows.tally = tally
        tally[0] = tally[1] = 0
        out = self.score_if_small(&rows, symbols, plan, False)
        return out if tally[0] >= tally[1] else None


cdef inline vec v_log_mean_exp(vec a, vec b) noexcept nogil:
    """log((exp(a) + exp(b)) / 2), which stays NaN if either is."""
    cdef vec odds = v_exp(v_sub(v_set(0.0), v_abs(v_sub(a, b))))
    return v_if_equal(a, b, a, v_add(v_max(a, b), v_sub(v_log1p(odds), v_set(0.6931471805599453))))
