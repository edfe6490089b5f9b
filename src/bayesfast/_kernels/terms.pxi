# Scores that are a sum of one term per column: the linear and the diagonal kernel, dense and CSR.

cdef enum:
    CACHED_TABLE = 32768  # doubles; larger tables are prefetched


cdef class TermScorer(Scorer):
    """scores[k] = bias[k] + the sum over columns j of term(x[j], a[k, j], b[k, j]).

    x is first binarised at `threshold` or has `centre` subtracted, where these are given. `absent` is subtracted from a.
    `relative` subtracts the first class's PRODUCT weights from all, which leaves the posterior as it is
    and one class fewer to compute. Where `vetoes` is (weights, bias), a class scores -inf on rows where
    weights[k] @ x + bias[k] is not 0; zero probabilities go there, since 0 * log(0) would be NaN.
    """

    cdef Term term
    cdef Table table
    cdef const double* centre
    cdef const double* veto_bias
    cdef double threshold
    cdef Py_ssize_t first_output, table_outputs

    def __init__(self, str name, a, bias, *, b=0.0, centre=None, threshold=None, absent=None, vetoes=None,
                 bint relative=False, bint reads_sparse=True):
        cdef Term term = {"product": PRODUCT, "square": SQUARE, "distance": DISTANCE}[name]
        a = np.asarray(a, dtype=np.float64)
        self.n_classes, self.n_features = a.shape
        if not a.size or ((relative or vetoes is not None or centre is not None) and term != PRODUCT) or (
                absent is not None and (centre is not None or term != PRODUCT)):
            raise ValueError("these options do not suit the term")
        self.term = term
        self.first_output = relative and self.n_classes > 1
        self.n_outputs = self.n_classes * (1 if vetoes is None else 2)
        self.table_outputs = self.n_outputs - self.first_output
        self.threshold = NAN if threshold is None else threshold
        self.must_be_finite = term == PRODUCT and vetoes is None
        self.cell_cost = 0.5 + self.table_outputs * (0.05 if term == PRODUCT else 0.1)
        cdef Py_ssize_t stride = table_stride(self.table_outputs)
        cdef double* first = self.new_table(self.n_features * stride)
        cdef double* second = first
        pack_transposed(a, self.first_output, first, stride, None if absent is None else doubles(absent, a.shape))
        if term != PRODUCT:
            b = doubles(b, a.shape)
            second = self.new_table(self.n_features * stride)
            pack_transposed(b, False, second, stride)
        if vetoes is not None:
            pack_transposed(doubles(vetoes[0], a.shape), False,
                            first + self.n_classes - self.first_output, stride)
            self.veto_bias = self.pack_vector(vetoes[1], self.n_classes)
        self.table = Table(first, second, stride)
        self.bias = self.pack_vector(bias, self.n_classes)
        # A sparse row starts from the score of a row of zeros.
        with np.errstate(over="ignore", invalid="ignore"):
            if centre is not None:
                self.centre = self.pack_vector(centre, self.n_features)
                bias = bias - np.einsum("kj,j->k", a - a[0] if self.first_output else a, centre)
            elif term != PRODUCT:
                bias = bias + ((a * a if term == SQUARE else np.abs(a)) * b).sum(axis=1)
        self.sparse_bias = self.pack_vector(bias, self.n_classes)
        self.layouts = 1 << MATRIX | 1 << COLUMNS | reads_sparse << CSR

    cdef inline bint adds_duplicates(self) noexcept nogil:
        return self.term == PRODUCT and isnan(self.threshold)

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        cdef Py_ssize_t by_row = TILE * round_up(self.table_outputs, LINE)
        return by_row + (window_size(rows, not self.adds_duplicates()) if rows.layout == CSR else 3 * TILE_SIZE)

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        cdef double* out = scores + self.first_output * TILE
        cdef Status status = OK
        if rows.layout == CSR:
            status = self.fill_sparse(rows, row, count, out, scratch)
        elif self.term == PRODUCT and self.table_outputs == 1 and self.n_features >= LINE:
            fill_dot(rows, row, count, self.preparation(rows, 0), self.table.a, <vec*>out, scratch)
        elif count <= FEW_ROWS:
            self.fill_by_row(rows, row, count, out, scratch)
        elif self.suits_slim_blocks(rows, count):
            self.fill_slim(rows, row, count, out, scratch)
        else:
            self.fill_by_tile(rows, row, count, out, scratch)
        if self.first_output:
            memset(scores, 0, TILE * sizeof(double))
        if self.veto_bias != NULL and status == OK:
            self.apply_vetoes(<vec*>scores, count)
        return status

    cdef inline bint suits_slim_blocks(self, const Rows* rows, Py_ssize_t count) noexcept nogil:
        """They win where a strip would be half empty, or where too few outputs share the cost of storing a tile."""
        if self.term == DISTANCE or not isnan(self.threshold) or not is_row_major(rows):
            return False
        if 2 * count <= STRIP * LANES:
            return True
        # A SQUARE's temporaries only fit beside the transposed rows in AVX-512's registers.
        return (self.table_outputs <= min(2 * LANES + 1, SLIM_OUTPUTS) and self.n_features >= 2 * LINE
                and (self.term == PRODUCT or LANES == 8))

    cdef inline Preparation preparation(self, const Rows* rows, Py_ssize_t column) noexcept nogil:
        return preparation_from(Preparation(self.centre, threshold_for(rows, self.threshold)), column)

    cdef inline Py_ssize_t depth_for_few_rows(self) noexcept nogil:
        """A large table comes from memory, which is quickest a few of its rows at a time."""
        return 2 * LINE if self.table_outputs > 2 * TILE and self.n_features * self.table.stride > 8 * CACHED_TABLE else CHUNK

    cdef void fill_by_tile(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* out, double* scratch) noexcept nogil:
        cdef Preparation preparation = self.preparation(rows, 0)
        cdef vec* tile = <vec*>scratch
        cdef Py_ssize_t column, width, j, v
        cdef vec centre
        for column from 0 <= column < self.n_features by CHUNK:
            width = min(<Py_ssize_t>CHUNK, self.n_features - column)
            load_tile(rows, row, count, column, width, scratch, scratch + TILE_SIZE)
            if self.centre != NULL or not isnan(self.threshold):
                for j in range(width):
                    centre = centre_at(preparation, column + j)
                    for v in range(VECTORS):
                        tile[j * VECTORS + v] = prepared(tile[j * VECTORS + v], centre, preparation.threshold)
            add_tile(self.term, scratch, count, table_from(self.table, column, 0), width, self.table_outputs, column == 0, out,
                     ahead_of(rows, row, column, width, 1, TILE // (STRIP * LANES) * width * STRIP_READS))

    cdef void fill_slim(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* out, double* scratch) noexcept nogil:
        cdef Py_ssize_t column, width, step = self.n_features if is_usable_in_place(rows, row) else self.depth_for_few_rows()
        for column from 0 <= column < self.n_features by step:
            width = min(step, self.n_features - column)
            add_slim(self.term, load_padded_rows(rows, row, count, round_up(count, LANES), column, width, scratch), count,
                     self.preparation(rows, column), table_from(self.table, column, 0), width, self.table_outputs,
                     column == 0, out, ahead_of_rows(rows, row, column, width))

    cdef void fill_by_row(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* out, double* scratch) noexcept nogil:
        cdef Py_ssize_t column, width, r, j, stride = round_up(self.table_outputs, LINE)
        cdef double* staged = scratch + 2 * TILE_SIZE
        cdef double* by_row = scratch + 3 * TILE_SIZE
        cdef const double* x
        cdef Cells cells
        cdef Preparation preparation
        cdef Py_ssize_t step = self.depth_for_few_rows()
        for column from 0 <= column < self.n_features by step:
            width = min(step, self.n_features - column)
            cells, preparation = load_rows(rows, row, count, column, width, scratch), self.preparation(rows, column)
            for r in range(count):
                x = cells.data + r * cells.stride
                if self.centre != NULL or not isnan(self.threshold):
                    for j from 0 <= j < width by LANES:
                        v_store(staged + j, prepared_row(v_load(x + j), j, preparation))
                    x = staged
                add_dense_row(self.term, Features(width, x, NULL, 0, NULL), table_from(self.table, column, 0),
                              self.table_outputs, column == 0, by_row + r * stride)
        gather_rows(by_row, stride, count, self.table_outputs, out)

    cdef Status fill_sparse(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* out, double* scratch) noexcept nogil:
        cdef Py_ssize_t r, outputs = self.table_outputs, stride = round_up(outputs, LINE)
        cdef bint one_column = self.term == PRODUCT and outputs == 1
        cdef bint cached = self.n_features * self.table.stride <= CACHED_TABLE
        cdef Window* window = <Window*>(scratch + TILE * stride)
        cdef Entries entries
        cdef Features features
        cdef Ahead ahead[2]
        cdef double* totals
        if row == rows.start:
            open_window(rows, self.threshold, not self.adds_duplicates(), <double*>window)
        memset(out if one_column else scratch, 0, (TILE if one_column else count * stride) * sizeof(double))
        for r in range(count):
            entries, totals = entries_of(window, rows, row + r), scratch + r * stride
            while next_piece(&entries, window, rows):
                ahead[0], ahead[1] = ahead_of_piece(rows.values, entries), ahead_of_piece(rows.indices, entries)
                features = Features(entries.count, entries.values, entries.columns, 1, &ahead[0])
                if one_column:
                    out[r] += sparse_dot(features, self.table.a)
                elif self.term == PRODUCT and cached:
                    add_row(PRODUCT, True, 0, features, self.table, outputs, False, totals)
                elif self.term == PRODUCT:
                    add_row(PRODUCT, True, LOOKAHEAD, features, self.table, outputs, False, totals)
                elif self.term == SQUARE:
                    add_row(SQUARE, True, 0, features, self.table, outputs, False, totals)
                else:
                    add_row(DISTANCE, True, 0, features, self.table, outputs, False, totals)
            if entries.status != OK:
                return entries.status
        if not one_column:
            gather_rows(scratch, stride, count, outputs, out)
        return OK

    def score_plain(self, X, Rule rule not None, bint keep_single_precision):
        """Also takes a CSC matrix whose scores need less room than its CSR copy would, and adds it up by column."""
        if (cnp.PyArray_CheckExact(X) or not has_format(X, "csc") or not self.adds_duplicates()
                or not self.layouts >> CSR & 1 or self.veto_bias != NULL or rule.plan.n_row_costs):
            return Scorer.score_plain(self, X, rule, keep_single_precision)
        cdef Rows columns, rows
        cdef Py_ssize_t bad_row
        data, indices, indptr, (count, width) = X.data, X.indices, X.indptr, X.shape
        if not (count and width == self.n_features and view_csr(data, indices, indptr, width, count, &columns)
                and count * self.n_classes <= columns.stored + TILE_SIZE):
            return None
        # Where the table's rows are padded to whole vectors, so are the sums'.
        cdef Py_ssize_t outputs = self.table_outputs if self.table.stride < LANES else round_up(self.table_outputs, LANES)
        cdef Py_ssize_t stride = self.first_output + outputs
        cdef cnp.ndarray padded = np.zeros((count, stride)), sums = padded[:, :self.n_classes]
        cdef GivenScorer finisher = GivenScorer(self.n_classes)
        finisher.bias, finisher.must_be_finite = self.sparse_bias, True
        with nogil:
            is_valid = add_columns(&columns, self.table, outputs, <double*>sums.data + self.first_output, stride)
        if not (is_valid and view_matrix(sums, &rows) and finisher.reads(&rows, rule)):
            return None
        out = rule.new_output(count, keep_single_precision and columns.single_precision)
        return out if finisher.score_view(&rows, rule, out, count < TILE, &bad_row) == OK else None

    cdef void apply_vetoes(self, vec* scores, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t k, v
        cdef vec penalty
        for k in range(self.n_classes):
            for v in range((count + LANES - 1) // LANES):
                penalty = v_if_equal(scores[(self.n_classes + k) * VECTORS + v], v_set(-self.veto_bias[k]),
                                     v_set(0.0), v_set(-INFINITY))
                scores[k * VECTORS + v] = v_add(v_nan_unless_finite(scores[k * VECTORS + v]), penalty)


cdef class GivenScorer(Scorer):
    """scores[k] = x[k]: another library's log-probabilities, on their way to the finishing step."""

    def __init__(self, Py_ssize_t n_classes):
        if n_classes < 1:
            raise ValueError("expected at least one class")
        self.n_classes = self.n_features = self.n_outputs = n_classes
        self.cell_cost = 0.5
        self.bias = self.new_table(n_classes)
        self.layouts = 1 << MATRIX | 1 << COLUMNS

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return TILE_SIZE

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        load_whole_tile(rows, row, count, scores, scratch)
        return OK
