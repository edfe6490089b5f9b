# A table with a distribution for each column and missing cells, on the diagonal, linear and lookup kernels.


cdef inline Rows some_columns(const Rows* rows, Py_ssize_t first, Py_ssize_t width) noexcept nogil:
    cdef Rows part = rows[0]
    part.width = width
    if rows.layout == COLUMNS:
        part.columns += first
    else:
        part.values.data += first * rows.column_stride
    return part


cdef enum Kind:
    NORMAL, LOG_NORMAL, POISSON


cdef struct Curve:
    Py_ssize_t n_knots
    const double* knots
    const double* values  # [knot, class]
    const double* slopes  # [knot, class]
    double centre, softness
    bint is_step  # two knots, no slope and no warp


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

    cdef Py_ssize_t ends[3]
    cdef Py_ssize_t n_curves
    cdef Table terms, constants
    cdef Table tails  # the slopes and the offsets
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
        cdef Py_ssize_t stride = table_stride(self.n_classes), i
        cdef double* tables[5]
        for i, values in enumerate((a, b, constants, tail_slopes, tail_offsets)):
            tables[i] = self.new_table(self.ends[<int>POISSON] * stride)
            pack_transposed(np.reshape(np.asarray(values, np.float64), (self.n_classes, self.ends[<int>POISSON])), False, tables[i], stride)
        self.terms, self.constants = Table(tables[0], tables[1], stride), Table(tables[2], tables[2], stride)
        self.tails = Table(tables[3], tables[4], stride)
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
        self.curves, self.n_curves = packed, len(curves)
        return 0

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return 2 * TILE_SIZE if self.categories is None else self.categories.scratch_size(rows)

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        cdef Py_ssize_t column, width, j, start = 0, first_category = self.ends[<int>POISSON] + self.n_curves
        cdef Rows codes = some_columns(rows, first_category, self.n_features - first_category)
        cdef int kind
        memset(scores, 0, self.n_classes * TILE * sizeof(double))
        if codes.width:
            self.categories.fill(&codes, row, count, scores, scratch)
        for kind in range(3):
            for column from start <= column < self.ends[kind] by CHUNK:
                self.add_numbers(<Kind>kind, rows, row, count, column, min(<Py_ssize_t>CHUNK, self.ends[kind] - column), scores, scratch)
            start = self.ends[kind]
        for column from 0 <= column < self.n_curves by CHUNK:
            width = min(<Py_ssize_t>CHUNK, self.n_curves - column)
            load_tile(rows, row, count, start + column, width, scratch, scratch + TILE_SIZE)
            for j in range(width):
                if self.curves[column + j].is_step:
                    add_step(self.curves + column + j, <vec*>scratch + j * VECTORS, count, self.n_classes, <vec*>scores)
                else:
                    add_curve(self.curves + column + j, scratch + j * TILE, count, self.n_classes, scores)
        return OK

    cdef void add_numbers(self, Kind kind, const Rows* rows, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column,
                          Py_ssize_t width, double* scores, double* scratch) noexcept nogil:
        """A value outside its distribution's range leaves its row without a finite score."""
        cdef vec* tile = <vec*>scratch
        cdef vec* present = <vec*>(scratch + TILE_SIZE)
        cdef vec x, logarithm, zero = v_set(0.0), infinity = v_set(INFINITY)
        cdef Ahead idle = Ahead(<const char*>scratch, 0)
        cdef Py_ssize_t i
        load_tile(rows, row, count, column, width, scratch, scratch + TILE_SIZE)
        for i in range(width * VECTORS):
            x = tile[i]
            present[i] = v_if_equal(x, x, v_set(1.0), zero)
            if kind == LOG_NORMAL:
                logarithm = v_if_greater(infinity, x, v_log(v_max(x, v_set(DBL_MIN))), x)
                tile[i] = v_if_equal(x, x, v_if_greater(x, zero, logarithm, infinity), x)
            elif kind == POISSON:
                tile[i] = v_if_equal(x, x, v_nan_unless_finite(v_nan_if_negative(x)), zero)
        if kind == POISSON:
            add_tile(PRODUCT, scratch, count, table_from(self.terms, column, 0), width, self.n_classes, False, scores, idle)
        else:
            add_panels(SQUARE_OR_SKIP, NARROW_PANEL, scratch, count, table_from(self.terms, column, 0), width, self.n_classes,
                       False, scores, idle)
            self.add_tails(tile, count, column, width, <vec*>scores)
        add_tile(PRODUCT, <double*>present, count, table_from(self.constants, column, 0), width, self.n_classes, False, scores, idle)

    cdef void add_tails(self, const vec* tile, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width, vec* scores) noexcept nogil:
        """Few classes have a tail. A missing cell adds nothing, since v_max drops NaN."""
        cdef Py_ssize_t j, k, v, at
        cdef vec gap, excess
        for j in range(width):
            for k in range(self.n_classes):
                at = (column + j) * self.tails.stride + k
                if self.tails.a[at] == 0:
                    continue
                for v in range((count + LANES - 1) // LANES):
                    gap = v_sub(tile[j * VECTORS + v], v_set(self.terms.a[at]))
                    excess = v_line(v_mul(gap, gap), -self.tails.b[at], self.tails.a[at])
                    scores[k * VECTORS + v] = v_add(scores[k * VECTORS + v], v_max(excess, v_set(0.0)))


cdef void add_step(const Curve* step, const vec* x, Py_ssize_t count, Py_ssize_t n_classes, vec* scores) noexcept nogil:
    """`add_curve` for a flag, of which a table may have thousands."""
    cdef Py_ssize_t k, v
    cdef vec term, zero = v_set(0.0)
    for v in range((count + LANES - 1) // LANES):
        for k in range(n_classes):
            term = v_if_greater(v_set(step.knots[1]), x[v], v_set(step.values[k]), v_set(step.values[n_classes + k]))
            term = v_if_equal(x[v], x[v], v_fma(x[v], zero, term), zero)  # NaN for an infinite cell
            scores[k * VECTORS + v] = v_add(scores[k * VECTORS + v], term)


cdef void add_curve(const Curve* curve, const double* x, Py_ssize_t count, Py_ssize_t n_classes, double* scores) noexcept nogil:
    """The rows' binary searches take each step together and without a branch, so that their loads overlap."""
    cdef double places[TILE]
    cdef Py_ssize_t below[TILE]
    cdef Py_ssize_t r, k, at, half, n_candidates = curve.n_knots
    cdef const double* knots = curve.knots
    cdef double place, first = knots[0], last = knots[curve.n_knots - 1]
    for r in range(count):
        place = (x[r] - curve.centre) / (1 + fabs(x[r] - curve.centre) * curve.softness)
        place = first if place < first else place
        places[r], below[r] = last if place > last else place, 0
    while n_candidates > 1:
        half = n_candidates // 2
        n_candidates -= half
        for r in range(count):
            below[r] += half * (knots[below[r] + half] <= places[r])
    for r in range(count):
        if isnan(x[r]):
            continue
        at, place = below[r] * n_classes, places[r] - knots[below[r]]  # NaN for an infinite cell, which is then refused
        for k in range(n_classes):
            scores[k * TILE + r] += curve.values[at + k] + curve.slopes[at + k] * place
