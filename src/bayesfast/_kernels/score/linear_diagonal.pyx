"""Scores that are a sum of one term for each column: linear models and diagonal distances, on dense and sparse rows."""

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, isnan
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from bayesfast._kernels.input.batches cimport COLUMNS, CSR, MATRIX, OK, Rows, Status, threshold_for, view_csr, view_matrix
from bayesfast._kernels.input.csr_reader cimport (
    READER_ENTRIES, CsrReader, RowEntries, entries_of, has_valid_indptr, index_at, next_piece, open_reader, piece_prefetcher,
    reader_size, refill,
)
from bayesfast._kernels.input.dense_tiles cimport (
    is_row_major, is_usable_in_place, load_padded_rows, load_rows, load_tile, row_prefetcher, tile_prefetcher,
)
from bayesfast._kernels.score.binary_dot cimport fill_dot
from bayesfast._kernels.score.output_plan cimport OutputPlan, PlanView
from bayesfast._kernels.score.precomputed cimport PrecomputedScorer
from bayesfast._kernels.score.scorer cimport (
    FEW_ROWS, Scorer, as_float64, gather_rows, group_size, has_format, pack_transposed, suits_rows, table_stride,
)
from bayesfast._kernels.simd.accumulate cimport add_tile, add_transposing
from bayesfast._kernels.simd.microkernels cimport (
    DISTANCE, PRODUCT, SQUARE, STRIP, STRIP_PREFETCHES, TRANSPOSING_OUTPUTS, RowFeatures, Term, Transform, WeightTable, add_row,
    centre_at, subtable, transform_from, transformed, transformed_row,
)
from bayesfast._kernels.simd.row_groups cimport add_row_group
from bayesfast._kernels.simd.tiles cimport (
    CACHED_TABLE, CHUNK, LINE, LOOKAHEAD, TILE, TILE_SIZE, TILE_VECTORS, Float64Rows, Prefetcher, round_up,
)
from bayesfast._kernels.simd.vector cimport (
    LANES, NARROW_PANEL, PANEL, prefetch, v_fma, v_load, v_set, v_store, vec,
)

import numpy as np

cnp.import_array()


cdef enum:
    LONG_TABLE_ROW = 1024  # outputs. The hardware prefetcher has time to learn a row of the table that is this long
    STREAMS = 8  # such rows that it can follow at once


cdef class TermScorer(Scorer):
    """A bias plus one term for each column. `name` chooses the term::

        "product"   scores = bias + (a - absent) @ x
        "square"    scores = bias + (b * (x - a) ** 2).sum(axis=1)
        "distance"  scores = bias + (b * abs(x - a)).sum(axis=1)

    `a`, `b` and `absent` are (classes, features), `bias` is (classes,) and `centre` is (features,). The other
    options are for a product:

    - x is first binarised at `threshold`, or has `centre` subtracted.
    - `relative` subtracts the first class's weights from all. The posterior is the same, with one class fewer to compute.
    - `zero_probability_counts` is (weights, bias), such that weights @ x + bias counts a row's zero-probability features
      for each class. Any makes the score -inf. They are kept out of `a` because 0 * log(0) would be NaN.
    """

    cdef Term term
    cdef WeightTable table
    cdef const double* centre
    cdef const double* zero_count_bias  # NULL unless some probabilities are zero
    cdef double threshold  # NaN unless values are binarised
    cdef Py_ssize_t first_output  # 1 if scores are relative to class 0, which then needs no output; else 0
    cdef Py_ssize_t table_outputs  # the computed classes, and then any counts of zero probabilities

    def __init__(
        self, str name, a, bias, *, b=0.0, centre=None, threshold=None, absent=None, zero_probability_counts=None,
        bint relative=False, bint reads_sparse=True,
    ):
        cdef Term term = {"product": PRODUCT, "square": SQUARE, "distance": DISTANCE}[name]
        a = np.asarray(a, dtype=np.float64)
        self.n_classes, self.n_features = a.shape
        needs_product = relative or zero_probability_counts is not None or centre is not None or absent is not None
        if not a.size or (needs_product and term != PRODUCT) or (absent is not None and centre is not None):
            raise ValueError("these options do not suit the term")
        self.term = term
        self.first_output = relative and self.n_classes > 1
        self.n_outputs = self.n_classes * (1 if zero_probability_counts is None else 2)
        self.table_outputs = self.n_outputs - self.first_output
        self.threshold = NAN if threshold is None else threshold
        self.must_be_finite = term == PRODUCT and zero_probability_counts is None
        self.cell_cost = 0.5 + self.table_outputs * (0.05 if term == PRODUCT else 0.1)
        cdef Py_ssize_t stride = table_stride(self.table_outputs)
        cdef double* first = self.new_table(self.n_features * stride)
        cdef double* second = first
        pack_transposed(a, self.first_output, first, stride, None if absent is None else as_float64(absent, a.shape))
        if term != PRODUCT:
            b = as_float64(b, a.shape)
            second = self.new_table(self.n_features * stride)
            pack_transposed(b, False, second, stride)
        if zero_probability_counts is not None:
            count_weights, count_bias = zero_probability_counts
            pack_transposed(as_float64(count_weights, a.shape), False, first + self.n_classes - self.first_output, stride)
            self.zero_count_bias = self.pack_vector(count_bias, self.n_classes)
        self.table = WeightTable(first, second, stride)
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
        """Whether a column that a CSR row stores twice can be scored as two terms."""
        return self.term == PRODUCT and isnan(self.threshold)

    cdef inline bint has_one_weight(self) noexcept nogil:
        """Whether a row's scores come from a single dot product."""
        return self.term == PRODUCT and self.table_outputs == 1

    cdef inline bint has_long_rows(self) noexcept nogil:
        return self.table_outputs >= LONG_TABLE_ROW

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return TILE * round_up(self.table_outputs, LINE) + self.row_scratch_size(rows)

    cdef Py_ssize_t row_scratch_size(self, const Rows* rows) noexcept nogil:
        return reader_size(rows, not self.adds_duplicates()) if rows.layout == CSR else 3 * TILE_SIZE

    cdef Py_ssize_t rows_at_once(self, const Rows* rows, const PlanView* plan) noexcept nogil:
        return suits_rows(plan) if rows.layout == CSR else group_size(rows, plan, self.n_outputs)

    cdef Status fill_rows(
        self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, Py_ssize_t stride, double* scratch
    ) noexcept nogil:
        cdef Status status = OK
        cdef Py_ssize_t r
        if rows.layout == CSR:
            status = self.sum_sparse_rows(rows, row, count, scores + self.first_output, stride, scratch)
        else:
            self.sum_dense_rows(rows, row, count, scores + self.first_output, stride, scratch)
        for r in range(count if status == OK else 0):
            if self.first_output:
                scores[r * stride] = 0
            if self.zero_count_bias != NULL:
                self.exclude_impossible_classes(scores + r * stride, 1, 1)
        return status

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        cdef double* out = scores + self.first_output * TILE
        cdef Status status = OK
        cdef Py_ssize_t stride = round_up(self.table_outputs, LINE)
        if rows.layout == CSR and self.has_one_weight():
            status = self.sum_sparse_rows(rows, row, count, out, 1, scratch)
        elif rows.layout == CSR:
            status = self.sum_sparse_rows(rows, row, count, scratch, stride, scratch + TILE * stride)
            if status == OK:
                gather_rows(scratch, stride, count, self.table_outputs, out)
        elif self.has_one_weight() and self.n_features >= LINE:
            fill_dot(rows, row, count, self.transform(rows, 0), self.table.a, <vec*>out, scratch)
        elif count <= FEW_ROWS:
            self.sum_dense_rows(rows, row, count, scratch + 3 * TILE_SIZE, stride, scratch)
            gather_rows(scratch + 3 * TILE_SIZE, stride, count, self.table_outputs, out)
        elif self.suits_transposing_blocks(rows, count):
            self.fill_transposing(rows, row, count, out, scratch)
        else:
            self.fill_by_tile(rows, row, count, out, scratch)
        if self.first_output:
            memset(scores, 0, TILE * sizeof(double))
        if self.zero_count_bias != NULL and status == OK:
            self.exclude_impossible_classes(scores, TILE, count)
        return status

    cdef inline bint suits_transposing_blocks(self, const Rows* rows, Py_ssize_t count) noexcept nogil:
        """Transposing blocks are faster if a strip would be half empty, or if few outputs share the cost of a tile."""
        if self.term == DISTANCE or not isnan(self.threshold) or not is_row_major(rows):
            return False
        if 2 * count <= STRIP * LANES:
            return True
        # A SQUARE's temporaries only fit beside the transposed rows in AVX-512's registers.
        return (self.table_outputs <= min(2 * LANES + 1, TRANSPOSING_OUTPUTS) and self.n_features >= 2 * LINE
                and (self.term == PRODUCT or LANES == 8))

    cdef inline Transform transform(self, const Rows* rows, Py_ssize_t column) noexcept nogil:
        return transform_from(Transform(self.centre, threshold_for(rows, self.threshold)), column)

    cdef inline Py_ssize_t depth_for_few_rows(self) noexcept nogil:
        """Columns to score at a time. A table too large for the cache is read fastest a few of its rows at a time."""
        return 2 * LINE if self.table_outputs > 2 * TILE and self.n_features * self.table.stride > 8 * CACHED_TABLE else CHUNK

    cdef void fill_by_tile(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* out, double* scratch) noexcept nogil:
        cdef Transform transform = self.transform(rows, 0)
        cdef vec* tile = <vec*>scratch
        cdef Py_ssize_t column, width, j, v
        cdef vec centre
        for column from 0 <= column < self.n_features by CHUNK:
            width = min(<Py_ssize_t>CHUNK, self.n_features - column)
            load_tile(rows, row, count, column, width, scratch, scratch + TILE_SIZE)
            if self.centre != NULL or not isnan(self.threshold):
                for j in range(width):
                    centre = centre_at(transform, column + j)
                    for v in range(TILE_VECTORS):
                        tile[j * TILE_VECTORS + v] = transformed(tile[j * TILE_VECTORS + v], centre, transform.threshold)
            add_tile(
                self.term, scratch, count, subtable(self.table, column, 0), width, self.table_outputs, column == 0, out,
                tile_prefetcher(rows, row, column, width, 1, TILE // (STRIP * LANES) * width * STRIP_PREFETCHES),
            )

    cdef void fill_transposing(
        self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* out, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t column, width
        cdef Py_ssize_t step = self.n_features if is_usable_in_place(rows, row) else self.depth_for_few_rows()
        for column from 0 <= column < self.n_features by step:
            width = min(step, self.n_features - column)
            add_transposing(
                self.term, load_padded_rows(rows, row, count, round_up(count, LANES), column, width, scratch), count,
                self.transform(rows, column), subtable(self.table, column, 0), width, self.table_outputs, column == 0, out,
                row_prefetcher(rows, row, column, width),
            )

    cdef void sum_dense_rows(
        self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* out, Py_ssize_t stride, double* scratch
    ) noexcept nogil:
        """out[r, k] = the sum of row r's terms for output k of the table."""
        cdef Py_ssize_t column, width, r, j
        cdef double* staged = scratch + 2 * TILE_SIZE
        cdef Float64Rows cells
        cdef Transform transform
        cdef WeightTable table
        cdef Py_ssize_t step = self.depth_for_few_rows() if count <= FEW_ROWS else CHUNK
        if count == 1 and self.has_long_rows():
            step = STREAMS if self.term == PRODUCT else STREAMS // 2
        for column from 0 <= column < self.n_features by step:
            width = min(step, self.n_features - column)
            cells = load_rows(rows, row, count, column, width, scratch)
            if self.centre != NULL or not isnan(self.threshold):
                transform = self.transform(rows, column)
                for r in range(count):
                    for j from 0 <= j < width by LANES:
                        v_store(staged + r * CHUNK + j, transformed_row(v_load(cells.data + r * cells.stride + j), j, transform))
                cells = Float64Rows(staged, CHUNK)
            table = subtable(self.table, column, 0)
            if self.term == PRODUCT:
                add_row_group(PRODUCT, PANEL, cells, count, table, width, self.table_outputs, column == 0, out, stride)
            elif self.term == SQUARE:
                add_row_group(SQUARE, NARROW_PANEL, cells, count, table, width, self.table_outputs, column == 0, out, stride)
            else:
                add_row_group(DISTANCE, NARROW_PANEL, cells, count, table, width, self.table_outputs, column == 0, out, stride)

    cdef Status sum_sparse_rows(
        self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* out, Py_ssize_t stride, double* scratch
    ) noexcept nogil:
        """`sum_dense_rows` for CSR rows."""
        cdef Py_ssize_t r
        cdef Py_ssize_t outputs = self.table_outputs
        cdef bint one_column = self.has_one_weight()
        cdef bint cached = self.n_features * self.table.stride <= CACHED_TABLE
        cdef CsrReader* reader = <CsrReader*>scratch
        cdef RowEntries entries
        cdef RowFeatures features
        cdef Prefetcher prefetcher[2]
        cdef double* totals
        if row == rows.start:
            open_reader(rows, self.threshold, not self.adds_duplicates(), <double*>reader)
        memset(out, 0, (TILE if one_column else (count - 1) * stride + round_up(outputs, LINE)) * sizeof(double))
        for r in range(count):
            entries = entries_of(reader, rows, row + r)
            totals = out + r * stride
            while next_piece(&entries, reader, rows):
                prefetcher[0] = piece_prefetcher(rows.values, entries)
                prefetcher[1] = piece_prefetcher(rows.indices, entries)
                features = RowFeatures(entries.count, entries.values, entries.columns, 1, &prefetcher[0])
                if one_column:
                    out[r] += sparse_dot(features, self.table.a)
                elif self.term == PRODUCT and self.has_long_rows():
                    add_long_rows(features, self.table, outputs, totals)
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
        return OK

    def score_plain(self, X, OutputPlan plan not None, bint keep_single_precision):
        """The fast path also takes a CSC matrix, column by column, if its scores need less room than a CSR copy."""
        if (cnp.PyArray_CheckExact(X) or not has_format(X, "csc") or not self.adds_duplicates()
                or not self.layouts >> CSR & 1 or self.zero_count_bias != NULL or plan.view.n_row_costs):
            return self.score_array_or_csr(X, plan, keep_single_precision)
        cdef Rows columns, rows
        cdef Py_ssize_t bad_row
        data, indices, indptr = X.data, X.indices, X.indptr
        count, width = X.shape
        if not (count and width == self.n_features and view_csr(data, indices, indptr, width, count, &columns)
                and count * self.n_classes <= columns.stored + TILE_SIZE):
            return None
        # Where the table's rows are padded to whole vectors, so are the sums'.
        cdef Py_ssize_t outputs = self.table_outputs if self.table.stride < LANES else round_up(self.table_outputs, LANES)
        cdef Py_ssize_t stride = self.first_output + outputs
        cdef cnp.ndarray padded = np.zeros((count, stride))
        cdef cnp.ndarray sums = padded[:, :self.n_classes]
        cdef PrecomputedScorer finisher = PrecomputedScorer(self.n_classes)
        finisher.bias = self.sparse_bias
        finisher.must_be_finite = True
        with nogil:
            is_valid = add_csc_product(&columns, self.table, outputs, <double*>sums.data + self.first_output, stride)
        if not (is_valid and view_matrix(sums, &rows) and finisher.accepts(&rows, plan)):
            return None
        out = plan.new_output(count, keep_single_precision and columns.single_precision)
        return out if finisher.score_view(&rows, plan, out, count < TILE, &bad_row) == OK else None

    cdef inline void exclude_impossible_classes(self, double* scores, Py_ssize_t stride, Py_ssize_t count) noexcept nogil:
        """Set scores[class, r] to -inf where the class's count of zero probabilities is not 0. An infinite one becomes NaN."""
        cdef const double* counts = scores + self.n_classes * stride
        cdef Py_ssize_t k, at
        cdef double no_zeros
        for k in range(self.n_classes):
            no_zeros = -self.zero_count_bias[k]
            for at in range(k * stride, k * stride + count):
                scores[at] += scores[at] * 0.0 + (0.0 if counts[at] == no_zeros else -INFINITY)


cdef void add_long_rows(RowFeatures features, WeightTable table, Py_ssize_t outputs, double* totals) noexcept nogil:
    """totals += values @ table[table_rows], reading only a few rows of the table at a time."""
    cdef Py_ssize_t i
    cdef RowFeatures few
    for i from 0 <= i < features.count by STREAMS:
        few = RowFeatures(min(<Py_ssize_t>STREAMS, features.count - i), features.values + i, features.table_rows + i, 1, NULL)
        add_row(PRODUCT, True, 0, few, table, outputs, False, totals)


cdef inline double zero_unless(bint wanted, const double* value) noexcept nogil:
    """The value if it is wanted and otherwise 0, without a branch."""
    cdef uint64_t bits
    cdef double result
    memcpy(&bits, value, 8)
    bits &= -<uint64_t>wanted
    memcpy(&result, &bits, 8)
    return result


cdef inline double sparse_dot(RowFeatures features, const double* weights) noexcept nogil:
    """values @ weights[table_rows]. For one output, a row block would leave all lanes but one idle."""
    cdef double totals[4]
    cdef Py_ssize_t i, u
    cdef Py_ssize_t whole = features.count & ~3
    totals[0] = totals[1] = totals[2] = totals[3] = 0
    for i in range(0, whole, 4):
        prefetch(features.prefetchers[0].address + 2 * i * (features.prefetchers[0].step >> 2))
        prefetch(features.prefetchers[1].address + 2 * i * (features.prefetchers[1].step >> 2))
        for u in range(4):
            totals[u] += features.values[i + u] * weights[features.table_rows[i + u]]
    for u in range(3):  # a loop over only the remainder would be mispredicted in most rows
        i = whole + u
        totals[u] += zero_unless(i < features.count, features.values + i) * weights[features.table_rows[i]]
    return (totals[0] + totals[1]) + (totals[2] + totals[3])


cdef inline Py_ssize_t add_csc_entries(
    const CsrReader* reader, const uint32_t* beginning, Py_ssize_t column, WeightTable table, Py_ssize_t outputs, double* sums,
    Py_ssize_t stride,
) noexcept nogil:
    """Add the reader's entries, which continue `column` until `beginning` names another. Return the last one's column."""
    cdef const double* weights
    cdef double* totals
    cdef Py_ssize_t i, k
    for i in range(reader.stop - reader.start):
        column = max(column, <Py_ssize_t>beginning[i])
        weights = subtable(table, column, 0).a
        totals = sums + reader.columns[i] * stride
        prefetch(sums + reader.columns[i + LOOKAHEAD] * stride)
        if outputs == 1:
            totals[0] += reader.values[i] * weights[0]
        elif outputs < LANES:
            for k in range(outputs):
                totals[k] += reader.values[i] * weights[k]
        else:
            prefetch(sums + reader.columns[i + LOOKAHEAD] * stride + outputs - 1)
            for k from 0 <= k < outputs by LANES:
                v_store(totals + k, v_fma(v_set(reader.values[i]), v_load(weights + k), v_load(totals + k)))
    return column


cdef bint add_csc_product(
    const Rows* columns, WeightTable table, Py_ssize_t outputs, double* sums, Py_ssize_t stride
) noexcept nogil:
    """sums[row, output] += X @ table, given X's transpose as CSR. Return False if that is malformed.

    Most columns hold a few entries or none, so a loop for each would be mispredicted. Instead, the first entry of each
    column is marked, and one loop runs over all the entries.
    """
    cdef CsrReader reader
    cdef uint32_t beginning[READER_ENTRIES]
    cdef Py_ssize_t start
    cdef Py_ssize_t first = 0
    cdef Py_ssize_t marked = 0
    cdef Py_ssize_t column = 0
    if not has_valid_indptr(columns):
        return False
    open_reader(columns, NAN, False, <double*>&reader)
    for start from 0 <= start < reader.limit by READER_ENTRIES:
        if not refill(&reader, columns, start):
            return False
        memset(beginning, 0, sizeof(beginning))
        while marked < columns.stop and start <= first < reader.stop:
            beginning[first - start] = marked
            marked += 1
            first = index_at(columns.indptr, marked)
        if outputs == 1:  # as a constant, it leaves a loop without branches
            column = add_csc_entries(&reader, beginning, column, table, 1, sums, stride)
        else:
            column = add_csc_entries(&reader, beginning, column, table, outputs, sums, stride)
    return True
