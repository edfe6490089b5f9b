"""Markov log-likelihoods: a scan lists table rows for each sequence, and those rows are summed."""

from libc.math cimport NAN, isfinite
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from bayesfast._kernels.input.batches cimport OK, SEQUENCES, UINT8, UTF8, Rows, Span, Status
from bayesfast._kernels.input.sequence_views cimport view_sequence
from bayesfast._kernels.score.output_plan cimport OutputPlan
from bayesfast._kernels.score.scorer cimport Scorer, gather_rows, table_stride
from bayesfast._kernels.simd.microkernels cimport LOOKUP, RowFeatures, WeightTable, add_row
from bayesfast._kernels.simd.tiles cimport CACHED_TABLE, LINE, LOOKAHEAD, TILE, round_up
from bayesfast._kernels.simd.vector cimport (
    LANES, v_abs, v_add, v_exp, v_if_equal, v_load, v_log1p, v_max, v_set, v_store, v_sub, vec,
)
from bayesfast._kernels.strings.encoding cimport PIECE
from bayesfast._kernels.strings.ngram_scan cimport (
    Scan, Sink, WindowTables, end_of_tables, note_symbol, prefetch_sequence, scan_sequence, window_tables_for,
)
from bayesfast._kernels.strings.symbols cimport Coder, SymbolMap
from bayesfast._kernels.strings.trie cimport MAX_ORDER, ROOT, Context, Trie, TrieView, first_context, walk

import numpy as np


cdef enum:
    FEW_SEQUENCES = 64  # the most that the fast path takes

cdef struct StrandSums:  # the running log-likelihoods of one strand; arrays are (classes,)
    const TrieView* trie
    bint interpolated
    bint cached  # whether the table is small enough to need no prefetching
    WeightTable table
    Py_ssize_t n_classes
    Py_ssize_t pieces  # of this sequence so far
    double* total
    double* part  # the latest piece's sum
    double* compensation  # the rounding errors of adding the parts


cdef int score_symbols(Scan* scan, void* state, const int32_t* codes, Py_ssize_t count) except -1 nogil:
    """Walk the trie, and list the table rows that sum to each known symbol's log-probability."""
    cdef const StrandSums* sums = <StrandSums*>state
    cdef TrieView trie = sums.trie[0]  # local copies can stay in registers
    cdef bint interpolated = sums.interpolated
    cdef Py_ssize_t i
    for i in range(count):
        if note_symbol(scan, codes[i]):
            scan.count += walk(&trie, &scan.context, codes[i], interpolated, scan.table_rows + scan.count)
            if scan.count > PIECE:
                add_listed_rows(scan, state)
    return 0


cdef void add_listed_rows(Scan* scan, void* state) noexcept nogil:
    """Add the listed rows to the total. Long sequences sum their pieces with Kahan's compensation."""
    cdef StrandSums* sums = <StrandSums*>state
    cdef RowFeatures features = RowFeatures(scan.count, NULL, &scan.table_rows[0], 1, NULL)
    cdef double* out = sums.part if sums.pieces else sums.total
    cdef double term, total
    cdef Py_ssize_t k
    if sums.cached:
        add_row(LOOKUP, True, 0, features, sums.table, sums.n_classes, True, out)
    else:
        memset(scan.table_rows + scan.count, 0, LOOKAHEAD * sizeof(uint32_t))
        add_row(LOOKUP, True, LOOKAHEAD, features, sums.table, sums.n_classes, True, out)
    for k in range(sums.n_classes if sums.pieces else 0):
        term = sums.part[k] + (sums.compensation[k] if sums.pieces > 1 else 0)
        total = sums.total[k] + term
        sums.compensation[k] = term - (total - sums.total[k]) if isfinite(total) else 0
        sums.total[k] = total
    sums.pieces += 1
    scan.count = 0


cdef inline Span reversed_span(Span span) noexcept nogil:
    """The sequence backwards. UTF-8 is read as bytes: alphabets with a complement are ASCII, so the rest is unknown."""
    span.data += (span.length - 1) * span.stride
    span.stride = -span.stride
    span.dtype = UINT8 if span.dtype == UTF8 else span.dtype
    return span


cdef class MarkovScorer(Scorer):
    """scores[k] = bias[k] + the sum over a sequence's known symbols of log P(symbol | context, k).

    `log_probabilities` and `log_escapes` are (nodes of the trie, classes), as `walk` reads them, and `bias` is (classes,).
    With a `reverse` coder, the likelihood is the mean of the sequence's and of its reverse complement's.
    `step` is the symbols that one lookup in a dense table covers, or 0 to use the trie alone.
    """

    cdef Trie trie
    cdef Coder coder, reverse
    cdef WindowTables windows
    cdef bint from_start, interpolated, cached
    cdef WeightTable table

    def __init__(
        self, Trie trie not None, log_probabilities, log_escapes, bias, Coder coder not None, Coder reverse, bint from_start,
        bint interpolated, int step,
    ):
        self.n_classes = self.n_outputs = len(bias)
        if self.n_classes < 1 or (reverse is not None and reverse.size != coder.size):
            raise ValueError("expected at least one class, and coders of one alphabet")
        self.trie = trie
        self.coder = coder
        self.reverse = reverse
        self.from_start = from_start
        self.interpolated = interpolated
        cdef Py_ssize_t nodes = trie.view.size
        cdef Py_ssize_t stride = table_stride(self.n_classes)
        self.windows = window_tables_for(trie.view.order, coder.bits, step, 2 * nodes)
        cdef Py_ssize_t n_rows = max(2 * nodes, end_of_tables(self.windows))
        cdef double* packed = self.new_table(n_rows * stride)
        self.table = WeightTable(packed, packed, stride)
        self.cached = (n_rows - self.windows.multiple) * stride <= 4 * CACHED_TABLE
        rows = np.asarray(<double[:n_rows, :stride]>packed)[:, :self.n_classes]
        rows[:nodes] = log_probabilities
        rows[nodes:2 * nodes] = log_escapes
        if step:
            with nogil:
                self.tabulate(first_context(&trie.view, from_start), 0, self.windows.order, 0, self.windows.opening, 0)
                self.tabulate(Context(ROOT, 0), self.windows.order, 1, 0, self.windows.single, 0)
                if step > 1:
                    self.tabulate(Context(ROOT, 0), self.windows.order, step, 0, self.windows.multiple, 0)
        self.bias = self.pack_vector(bias, self.n_classes)
        self.cell_cost = ((1 + 0.1 * self.n_classes) / step if step else 30) * (1 if reverse is None else 2)
        self.layouts = 1 << SEQUENCES

    cdef void tabulate(
        self, Context context, int skipped, int summed, uint32_t window, uint32_t first_row, int depth
    ) noexcept nogil:
        """Fill a dense table, by recursion over the symbols of its windows. `window` holds the first `depth` of them.

        A window has `skipped` symbols of context, and then `summed` symbols whose log-probabilities its row adds up.
        """
        cdef uint32_t table_rows[MAX_ORDER + 2]
        cdef int count
        cdef int rest = (skipped + summed - depth - 1) * self.windows.bits
        cdef Py_ssize_t row, k, i
        cdef Py_ssize_t stride = self.table.stride
        cdef double* cells
        cdef int32_t code
        cdef Context following
        if depth == skipped + summed:
            return
        for code in range(self.coder.size):
            following = context
            count = walk(&self.trie.view, &following, code, self.interpolated, table_rows)
            row = window << self.windows.bits | code
            if depth >= skipped:
                # A prefix's sum waits in the row of its first window, and is copied to those of its other branches.
                cells = <double*>self.table.a + (first_row + (row << rest)) * stride
                for i in range(count):
                    for k in range(self.n_classes):
                        cells[k] += self.table.a[table_rows[i] * stride + k]
                for i in range(1, self.coder.size if rest else 0):
                    memcpy(cells + (i << (rest - self.windows.bits)) * stride, cells, self.n_classes * sizeof(double))
            self.tabulate(following, skipped, summed, row, first_row, depth + 1)

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return (TILE + 3) * round_up(self.n_classes, LINE) + sizeof(Scan) // sizeof(double) + 1

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        cdef Py_ssize_t r, k
        cdef Py_ssize_t stride = round_up(self.n_classes, LINE)
        cdef double* other_strand = scratch + TILE * stride
        cdef Scan* scan = <Scan*>(other_strand + 3 * stride)
        cdef StrandSums sums = StrandSums(
            &self.trie.view, self.interpolated, self.cached, self.table, self.n_classes, 0, NULL, other_strand + stride,
            other_strand + 2 * stride,
        )
        cdef const Span* span = rows.spans + (row - rows.start)
        scan.windows = self.windows
        scan.first_context = first_context(&self.trie.view, self.from_start)
        for r in range(count):
            if row + r + 2 < rows.stop:
                prefetch_sequence(span[r + 2])
            self.score_strand(scan, &sums, span[r], self.coder.maps, scratch + r * stride)
            rows.tally[0] += scan.known
            rows.tally[1] += scan.unknown
            if self.reverse is not None:
                self.score_strand(scan, &sums, reversed_span(span[r]), self.reverse.maps, other_strand)
                for k from 0 <= k < self.n_classes by LANES:
                    v_store(scratch + r * stride + k, v_log_mean_exp(v_load(scratch + r * stride + k), v_load(other_strand + k)))
        gather_rows(scratch, stride, count, self.n_classes, scores)
        return OK

    cdef inline void score_strand(
        self, Scan* scan, StrandSums* sums, Span span, const SymbolMap* maps, double* out
    ) noexcept nogil:
        """Write one strand's log-likelihoods to out[:classes]. A negative value in it makes the first NaN."""
        sums.total = out
        sums.pieces = 0
        if not span.length:
            memset(out, 0, round_up(self.n_classes, LINE) * sizeof(double))
        if scan_sequence(scan, Sink(sums, score_symbols, add_listed_rows), span, maps):
            out[0] = NAN
            scan.known = 0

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
