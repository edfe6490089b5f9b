# Markov log-likelihoods: the lookup kernel over the table rows that a scan lists.

cdef enum:
    FEW_SEQUENCES = 64

cdef struct Sink:
    const Grams* grams
    bint interpolated, cached
    Table table
    Py_ssize_t n_classes
    Py_ssize_t pieces  # of this sequence so far
    double* total
    double* part
    double* lost  # the rounding errors of adding the parts


cdef inline int take_symbol(Scan* scan, Sink* sink, int32_t code) except -1 nogil:
    scan.count += walk(sink.grams, &scan.context, code, sink.interpolated, scan.numbers + scan.count)
    return 0


cdef void take_numbers(Scan* scan, Sink* sink) noexcept nogil:
    """Add the listed rows. Long sequences sum their pieces with Kahan's compensation."""
    cdef Features listed = Features(scan.count, NULL, &scan.numbers[0], 1, NULL)
    cdef double* out = sink.part if sink.pieces else sink.total
    cdef double term, total
    cdef Py_ssize_t k
    if sink.cached:
        add_row(ENTRY, True, 0, listed, sink.table, sink.n_classes, True, out)
    else:
        memset(scan.numbers + scan.count, 0, LOOKAHEAD * sizeof(uint32_t))
        add_row(ENTRY, True, LOOKAHEAD, listed, sink.table, sink.n_classes, True, out)
    for k in range(sink.n_classes if sink.pieces else 0):
        term = sink.part[k] + (sink.lost[k] if sink.pieces > 1 else 0)
        total = sink.total[k] + term
        sink.lost[k] = term - (total - sink.total[k]) if isfinite(total) else 0
        sink.total[k] = total
    sink.pieces += 1
    scan.count = 0


cdef inline Span backwards(Span span) noexcept nogil:
    """Alphabets with a complement are ASCII, so the bytes of any other character are unknown either way."""
    span.data += (span.length - 1) * span.stride
    span.stride = -span.stride
    span.dtype = UINT8 if span.dtype == UTF8 else span.dtype
    return span


cdef class MarkovScorer(Scorer):
    """scores[k] = bias[k] + the sum over a sequence's known symbols of log P(symbol | context, k).

    `log_probabilities` and `log_escapes` are indexed [node of the trie, class], as `walk` reads them.
    With a `reverse` coder, the likelihood is the mean of the sequence's and of its reverse complement's.
    """

    cdef Trie trie
    cdef Coder coder, reverse
    cdef Windows windows
    cdef bint from_start, interpolated, cached
    cdef Table table

    def __init__(self, Trie trie not None, log_probabilities, log_escapes, bias, Coder coder not None, Coder reverse,
                 bint from_start, bint interpolated, int step):
        self.n_classes = self.n_outputs = len(bias)
        if self.n_classes < 1 or (reverse is not None and reverse.size != coder.size):
            raise ValueError("expected at least one class, and coders of one alphabet")
        self.trie, self.coder, self.reverse, self.from_start, self.interpolated = trie, coder, reverse, from_start, interpolated
        cdef Py_ssize_t nodes = trie.grams.size, stride = table_stride(self.n_classes)
        self.windows = windows_for(trie.grams.order, coder.bits, step, 2 * nodes)
        cdef Py_ssize_t n_rows = max(2 * nodes, end_of_tables(self.windows))
        cdef double* packed = self.new_table(n_rows * stride)
        self.table = Table(packed, packed, stride)
        self.cached = (n_rows - self.windows.multiple) * stride <= 4 * CACHED_TABLE
        rows = np.asarray(<double[:n_rows, :stride]>packed)[:, :self.n_classes]
        rows[:nodes], rows[nodes:2 * nodes] = log_probabilities, log_escapes
        if step:
            with nogil:
                self.tabulate(first_context(&trie.grams, from_start), 0, self.windows.order, 0, self.windows.opening, 0)
                self.tabulate(Context(ROOT, 0), self.windows.order, 1, 0, self.windows.single, 0)
                if step > 1:
                    self.tabulate(Context(ROOT, 0), self.windows.order, step, 0, self.windows.multiple, 0)
        self.bias = self.pack_vector(bias, self.n_classes)
        self.cell_cost = ((1 + 0.1 * self.n_classes) / step if step else 30) * (1 if reverse is None else 2)
        self.layouts = 1 << SEQUENCES

    cdef void tabulate(self, Context context, int skipped, int summed, uint32_t window, uint32_t first_row, int depth) noexcept nogil:
        """Fill a dense table. Each window has `skipped` symbols of context, and then `summed` whose scores it holds."""
        cdef uint32_t numbers[MAX_ORDER + 2]
        cdef int rest = (skipped + summed - depth - 1) * self.windows.bits, count
        cdef Py_ssize_t stride = self.table.stride, row, k, i
        cdef double* cells
        cdef int32_t code
        cdef Context following
        if depth == skipped + summed:
            return
        for code in range(self.coder.size):
            following = context
            count = walk(&self.trie.grams, &following, code, self.interpolated, numbers)
            row = window << self.windows.bits | code
            if depth >= skipped:
                # A prefix's sum waits in the row of its first window, and is copied to those of its other branches.
                cells = <double*>self.table.a + (first_row + (row << rest)) * stride
                for i in range(count):
                    for k in range(self.n_classes):
                        cells[k] += self.table.a[numbers[i] * stride + k]
                for i in range(1, self.coder.size if rest else 0):
                    memcpy(cells + (i << (rest - self.windows.bits)) * stride, cells, self.n_classes * sizeof(double))
            self.tabulate(following, skipped, summed, row, first_row, depth + 1)

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return (TILE + 3) * round_up(self.n_classes, LINE) + sizeof(Scan) // sizeof(double) + 1

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        cdef Py_ssize_t r, k, stride = round_up(self.n_classes, LINE)
        cdef double* other_strand = scratch + TILE * stride
        cdef Scan* scan = <Scan*>(other_strand + 3 * stride)
        cdef Sink sink = Sink(&self.trie.grams, self.interpolated, self.cached, self.table, self.n_classes, 0, NULL,
                              other_strand + stride, other_strand + 2 * stride)
        cdef const Span* span = rows.spans + (row - rows.start)
        scan.windows, scan.from_start = self.windows, self.from_start
        for r in range(count):
            if row + r + 2 < rows.stop:
                prefetch_sequence(span[r + 2])
            self.score_strand(scan, &sink, span[r], self.coder.maps, scratch + r * stride)
            rows.tally[0] += scan.known
            rows.tally[1] += scan.unknown
            if self.reverse is not None:
                self.score_strand(scan, &sink, backwards(span[r]), self.reverse.maps, other_strand)
                for k from 0 <= k < self.n_classes by LANES:
                    v_store(scratch + r * stride + k, v_log_mean_exp(v_load(scratch + r * stride + k), v_load(other_strand + k)))
        gather_rows(scratch, stride, count, self.n_classes, scores)
        return OK

    cdef inline void score_strand(self, Scan* scan, Sink* sink, Span span, const SymbolMap* maps, double* out) noexcept nogil:
        sink.total, sink.pieces = out, 0
        if not span.length:
            memset(out, 0, round_up(self.n_classes, LINE) * sizeof(double))
        if scan_sequence(scan, sink, span, maps):
            out[0], scan.known = NAN, 0

    def score_plain(self, X, Rule rule not None, bint keep_single_precision):
        """The fast path: the output for a short list of valid, mostly known sequences, and None for anything else."""
        cdef Span spans[FEW_SEQUENCES]
        cdef Py_ssize_t tally[2]
        cdef Py_ssize_t i, symbols = 0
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
        rows.layout, rows.start, rows.stop, rows.width, rows.spans, rows.tally = SEQUENCES, 0, len(held), 0, spans, tally
        tally[0] = tally[1] = 0
        out = self.quick(&rows, symbols, rule, False)
        return out if tally[0] >= tally[1] else None


cdef inline vec v_log_mean_exp(vec a, vec b) noexcept nogil:
    """log((exp(a) + exp(b)) / 2), which stays NaN if either is."""
    cdef vec odds = v_exp(v_sub(v_set(0.0), v_abs(v_sub(a, b))))
    return v_if_equal(a, b, a, v_add(v_max(a, b), v_sub(v_log1p(odds), v_set(0.6931471805599453))))
