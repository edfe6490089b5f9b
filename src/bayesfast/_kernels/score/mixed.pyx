"""Scores for data with a distribution for each column, and with missing cells."""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, fabs, isnan
from libc.stdint cimport uint32_t
from libc.string cimport memset

from bayesfast._kernels.explain.class_pairs cimport ByColumn, Pairs, checked_by_column, checked_pairs, column_at, difference
from bayesfast._kernels.input.batches cimport COLUMNS, MATRIX, OK, Batch, Rows, Status
from bayesfast._kernels.input.category_codes cimport load_categories
from bayesfast._kernels.input.dense_tiles cimport load_tile
from bayesfast._kernels.score.lookup cimport CategoryScorer
from bayesfast._kernels.score.scorer cimport Scorer, pack_transposed, table_stride
from bayesfast._kernels.simd.accumulate cimport add_panels, add_tile
from bayesfast._kernels.simd.microkernels cimport PRODUCT, SQUARE_OR_SKIP, WeightTable, subtable
from bayesfast._kernels.simd.search cimport find_knots
from bayesfast._kernels.simd.tiles cimport CHUNK, LINE, TILE, TILE_SIZE, TILE_VECTORS, Prefetcher, allocate, line_aligned
from bayesfast._kernels.simd.vector cimport (
    LANES, NARROW_PANEL, v_add, v_fma, v_if_equal, v_if_greater, v_line, v_log, v_max, v_mul, v_nan_if_negative,
    v_nan_unless_finite, v_set, v_sub, vec,
)

import numpy as np


cdef enum:
    EXPLAINED_ROWS = 16 * TILE  # go through one column after another, so that few stretches of memory are in use at once

cdef enum ColumnKind:
    NORMAL, LOG_NORMAL, POISSON

cdef struct Curve:  # a piecewise linear log-density
    Py_ssize_t n_knots
    const double* knots
    const double* values  # [knot, class]
    const double* slopes  # [knot, class]
    double centre, softness
    bint is_step  # two knots, no slope and no warp


cdef inline double choose(Py_ssize_t is_first, double first, double second) noexcept nogil:
    return first if is_first else second


cdef inline Rows some_columns(const Rows* rows, Py_ssize_t first, Py_ssize_t width) noexcept nogil:
    """A view of X[:, first:first + width]."""
    cdef Rows part = rows[0]
    part.width = width
    if rows.layout == COLUMNS:
        part.columns += first
    else:
        part.values.data += first * rows.column_stride
    return part


cdef class MixedScorer(Scorer):
    """A sum of one term for each cell that is not NaN. Arrays are indexed [class, column].

    The columns come in this order, and `counts` says how many there are of the first three kinds:

    - normal, and then log-normal, with x replaced by log x. With d = (x - a) ** 2, the term is
      constants + b * d + max(tail_slopes * d - tail_offsets, 0);
    - Poisson: constants + a * x;
    - `curves`, each (knots, values, slopes, centre, softness), with values and slopes indexed [class, knot]::

          u = np.clip((x - centre) / (1 + abs(x - centre) * softness), knots[0], knots[-1])
          i = np.searchsorted(knots, u, "right") - 1
          term = values[:, i] + slopes[:, i] * (u - knots[i])

    - the columns of the scorer `categories`.
    """

    cdef Py_ssize_t ends[3]  # where the columns of each ColumnKind end
    cdef Py_ssize_t n_curves
    cdef WeightTable terms, constants
    cdef WeightTable tails  # the slopes and the offsets
    cdef const Curve* curves
    cdef CategoryScorer categories

    def __init__(self, counts, a, b, constants, tail_slopes, tail_offsets, curves, CategoryScorer categories, bias):
        self.n_classes = self.n_outputs = len(bias)
        self.ends = np.cumsum(counts)
        if min(counts) < 0 or not self.n_classes or (categories is not None and categories.n_classes != self.n_classes):
            raise ValueError("the parts of the model do not suit each other")
        self.categories = categories
        self.pack_curves(list(curves))
        self.n_features = self.ends[<int>POISSON] + self.n_curves + (0 if categories is None else categories.n_features)
        cdef Py_ssize_t i
        cdef Py_ssize_t stride = table_stride(self.n_classes)
        cdef double* tables[5]
        for i, values in enumerate((a, b, constants, tail_slopes, tail_offsets)):
            tables[i] = self.new_table(self.ends[<int>POISSON] * stride)
            by_class = np.reshape(np.asarray(values, np.float64), (self.n_classes, self.ends[<int>POISSON]))
            pack_transposed(by_class, False, tables[i], stride)
        self.terms = WeightTable(tables[0], tables[1], stride)
        self.constants = WeightTable(tables[2], tables[2], stride)
        self.tails = WeightTable(tables[3], tables[4], stride)
        self.bias = self.pack_vector(bias, self.n_classes)
        self.cell_cost = 1 + 0.2 * self.n_classes
        self.layouts = 1 << MATRIX | 1 << COLUMNS

    cdef int pack_curves(self, list curves) except -1:
        cdef Curve* packed = <Curve*>self.new_table(len(curves) * (sizeof(Curve) // sizeof(double) + 1))
        cdef Py_ssize_t i, size
        for i, (knots, values, slopes, centre, softness) in enumerate(curves):
            size = len(knots)
            if not size:
                raise ValueError("a curve needs a knot")
            packed[i] = Curve(
                size, self.pack_vector(knots, size), self.pack_vector(np.ravel(values, "F"), size * self.n_classes),
                self.pack_vector(np.ravel(slopes, "F"), size * self.n_classes), centre, softness,
                size == 2 and not (centre or softness or np.any(slopes)))
        self.curves = packed
        self.n_curves = len(curves)
        return 0

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return 2 * TILE_SIZE if self.categories is None else self.categories.scratch_size(rows)

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        cdef Py_ssize_t column, width, j
        cdef Py_ssize_t start = 0
        cdef Py_ssize_t first_category = self.ends[<int>POISSON] + self.n_curves
        cdef Rows codes = some_columns(rows, first_category, self.n_features - first_category)
        cdef int kind
        memset(scores, 0, self.n_classes * TILE * sizeof(double))
        if codes.width:
            self.categories.fill(&codes, row, count, scores, scratch)
        for kind in range(3):
            for column from start <= column < self.ends[kind] by CHUNK:
                self.add_parametric(
                    <ColumnKind>kind, rows, row, count, column, min(<Py_ssize_t>CHUNK, self.ends[kind] - column), scores, scratch
                )
            start = self.ends[kind]
        for column from 0 <= column < self.n_curves by CHUNK:
            width = min(<Py_ssize_t>CHUNK, self.n_curves - column)
            load_tile(rows, row, count, start + column, width, scratch, scratch + TILE_SIZE)
            for j in range(width):
                self.add_piecewise(self.curves + column + j, scratch + j * TILE, count, scores)
        return OK

    def contributions(self, Batch batch not None, pair, cnp.ndarray places, cnp.ndarray out):
        """out[places[j], row] = column j's term for the row's target, less its term for the other class of the pair."""
        cdef const Rows* rows = &batch.view
        if not self.layouts >> rows.layout & 1 or rows.width != self.n_features:
            raise TypeError("the scorer and the batch do not suit each other")
        cdef Pairs pairs = checked_pairs(pair, rows.start, rows.stop, self.n_classes)
        cdef ByColumn by_column = checked_by_column(out, places, rows)
        cdef void* memory = allocate(2 * TILE_SIZE + TILE * (self.n_classes + LINE))
        cdef Py_ssize_t start, stop, column, row
        with nogil:
            for start from rows.start <= start < rows.stop by EXPLAINED_ROWS:
                stop = min(start + EXPLAINED_ROWS, rows.stop)
                for column in range(self.n_features):
                    for row from start <= row < stop by TILE:
                        self.compare_terms(
                            rows, row, min(<Py_ssize_t>TILE, stop - row), column, Pairs(pairs.target + row, pairs.versus + row),
                            column_at(&by_column, column, row), line_aligned(memory),
                        )
        PyMem_RawFree(memory)

    cdef void compare_terms(
        self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column, Pairs pairs, double* out, double* scratch
    ) noexcept nogil:
        """The contributions of one column to a tile's rows."""
        cdef Py_ssize_t first_category = self.ends[<int>POISSON] + self.n_curves
        cdef double* terms = scratch + 2 * TILE_SIZE
        cdef uint32_t table_rows[TILE]
        cdef const double* by_class
        cdef Rows codes
        cdef Py_ssize_t r
        if column >= first_category:
            codes = some_columns(rows, first_category, self.n_features - first_category)
            load_categories(&codes, row, count, column - first_category, 1, self.categories.starts, table_rows, scratch)
            for r in range(count):
                by_class = self.categories.table.a + table_rows[r] * self.categories.table.stride
                out[r] = difference(by_class[pairs.target[r]], by_class[pairs.versus[r]])
            return
        memset(terms, 0, self.n_classes * TILE * sizeof(double))
        if column < self.ends[<int>POISSON]:
            self.add_parametric(
                NORMAL if column < self.ends[<int>NORMAL] else LOG_NORMAL if column < self.ends[<int>LOG_NORMAL] else POISSON,
                rows, row, count, column, 1, terms, scratch,
            )
        else:
            load_tile(rows, row, count, column, 1, scratch, scratch + TILE_SIZE)
            self.add_piecewise(self.curves + column - self.ends[<int>POISSON], scratch, count, terms)
        if self.n_classes > 2:
            for r in range(count):
                out[r] = difference(terms[pairs.target[r] * TILE + r], terms[pairs.versus[r] * TILE + r])
            return
        for r in range(count):  # the same without lookups, which lets it run in vectors
            out[r] = difference(choose(pairs.target[r], terms[TILE + r], terms[r]), choose(pairs.versus[r], terms[TILE + r], terms[r]))

    cdef inline void add_piecewise(self, const Curve* curve, const double* x, Py_ssize_t count, double* scores) noexcept nogil:
        if curve.is_step:
            add_step(curve, <const vec*>x, count, self.n_classes, <vec*>scores)
        else:
            add_curve(curve, x, count, self.n_classes, scores)

    cdef void add_parametric(
        self, ColumnKind kind, const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width,
        double* scores, double* scratch,
    ) noexcept nogil:
        """Add the terms of `width` columns of one kind. A value outside its distribution's range spoils its row's score."""
        cdef vec* tile = <vec*>scratch
        cdef vec* present = <vec*>(scratch + TILE_SIZE)
        cdef vec x, logarithm
        cdef vec zero = v_set(0.0)
        cdef vec infinity = v_set(INFINITY)
        cdef Prefetcher no_prefetch = Prefetcher(<const char*>scratch, 0)
        cdef Py_ssize_t i
        load_tile(rows, row, count, column, width, scratch, scratch + TILE_SIZE)
        for i in range(width * TILE_VECTORS):
            x = tile[i]
            present[i] = v_if_equal(x, x, v_set(1.0), zero)
            if kind == LOG_NORMAL:
                logarithm = v_if_greater(infinity, x, v_log(v_max(x, v_set(DBL_MIN))), x)
                tile[i] = v_if_equal(x, x, v_if_greater(x, zero, logarithm, infinity), x)
            elif kind == POISSON:
                tile[i] = v_if_equal(x, x, v_nan_unless_finite(v_nan_if_negative(x)), zero)
        if kind == POISSON:
            add_tile(PRODUCT, scratch, count, subtable(self.terms, column, 0), width, self.n_classes, False, scores, no_prefetch)
        else:
            add_panels(
                SQUARE_OR_SKIP, NARROW_PANEL, scratch, count, subtable(self.terms, column, 0), width, self.n_classes, False,
                scores, no_prefetch,
            )
            self.add_tails(tile, count, column, width, <vec*>scores)
        add_tile(
            PRODUCT, <double*>present, count, subtable(self.constants, column, 0), width, self.n_classes, False, scores,
            no_prefetch,
        )

    cdef void add_tails(self, const vec* tile, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width, vec* scores) noexcept nogil:
        """Add the tail terms, which most classes lack. A missing cell adds nothing, since v_max drops NaN."""
        cdef Py_ssize_t j, k, v, at
        cdef vec gap, excess
        for j in range(width):
            for k in range(self.n_classes):
                at = (column + j) * self.tails.stride + k
                if self.tails.a[at] == 0:
                    continue
                for v in range((count + LANES - 1) // LANES):
                    gap = v_sub(tile[j * TILE_VECTORS + v], v_set(self.terms.a[at]))
                    excess = v_line(v_mul(gap, gap), -self.tails.b[at], self.tails.a[at])
                    scores[k * TILE_VECTORS + v] = v_add(scores[k * TILE_VECTORS + v], v_max(excess, v_set(0.0)))


cdef void add_step(const Curve* step, const vec* x, Py_ssize_t count, Py_ssize_t n_classes, vec* scores) noexcept nogil:
    """A faster `add_curve` for a column of two values, of which the data may have thousands."""
    cdef Py_ssize_t k, v
    cdef vec term
    cdef vec zero = v_set(0.0)
    for v in range((count + LANES - 1) // LANES):
        for k in range(n_classes):
            term = v_if_greater(v_set(step.knots[1]), x[v], v_set(step.values[k]), v_set(step.values[n_classes + k]))
            term = v_if_equal(x[v], x[v], v_fma(x[v], zero, term), zero)  # NaN for an infinite cell
            scores[k * TILE_VECTORS + v] = v_add(scores[k * TILE_VECTORS + v], term)


cdef void add_curve(const Curve* curve, const double* x, Py_ssize_t count, Py_ssize_t n_classes, double* scores) noexcept nogil:
    """Add a curve's value at x[r] to scores[k, r]."""
    cdef double places[TILE]
    cdef Py_ssize_t below[TILE]
    cdef Py_ssize_t r, k, at
    cdef const double* knots = curve.knots
    cdef double place
    cdef double first = knots[0]
    cdef double last = knots[curve.n_knots - 1]
    for r in range(count):
        place = (x[r] - curve.centre) / (1 + fabs(x[r] - curve.centre) * curve.softness)
        place = first if place < first else place
        places[r] = last if place > last else place
        below[r] = 0
    find_knots(knots, curve.n_knots, places, count, below)
    for r in range(count):
        if isnan(x[r]):
            continue
        at = below[r] * n_classes
        place = places[r] - knots[below[r]]  # NaN for an infinite cell, which is then refused
        for k in range(n_classes):
            scores[k * TILE + r] += curve.values[at + k] + curve.slopes[at + k] * place
