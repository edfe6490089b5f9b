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


cdef class MixedScorer(Scorer):
    """A sum of one term for each cell that is not NaN. Arrays are indexed [class, column].

    The columns come in this order, and `counts` says how many there are of the first three kinds:

    - normal, and then log-normal, with x replaced by log x: constants + (x - a)^2 * b;
    - Poisson: constants + x * a;
    - curves: `curves[column]` is read by linear interpolation over its knots, which lie evenly
      from -1 to 1 in z / (1 + |z|), for z = (x - centre) / scale, with (centre, scale) in `warps`;
    - the columns of the scorer `categories`.
    """

    cdef Py_ssize_t ends[3]
    cdef Py_ssize_t n_curves, n_knots
    cdef Table terms, constants
    cdef const double* curves  # [column, knot, class]
    cdef const double* warps
    cdef CategoryScorer categories

    def __init__(self, counts, a, b, constants, curves, warps, CategoryScorer categories, bias):
        self.n_classes = self.n_outputs = len(bias)
        self.ends = np.cumsum(counts)
        self.n_curves, _, self.n_knots = np.shape(curves)
        if (min(counts) < 0 or self.n_knots < 2 or not self.n_classes
                or (categories is not None and categories.n_classes != self.n_classes)):
            raise ValueError("the parts of the model do not suit each other")
        self.categories = categories
        self.n_features = self.ends[<int>POISSON] + self.n_curves + (0 if categories is None else categories.n_features)
        cdef Py_ssize_t stride = table_stride(self.n_classes), i
        cdef double* tables[3]
        for i, values in enumerate((a, b, constants)):
            tables[i] = self.new_table(self.ends[<int>POISSON] * stride)
            pack_transposed(np.reshape(np.asarray(values, np.float64), (self.n_classes, self.ends[<int>POISSON])), False, tables[i], stride)
        self.terms, self.constants = Table(tables[0], tables[1], stride), Table(tables[2], tables[2], stride)
        self.curves = self.pack_vector(np.transpose(curves, (0, 2, 1)).ravel(), self.n_curves * self.n_knots * self.n_classes)
        self.warps = self.pack_vector(np.ravel(warps), 2 * self.n_curves)
        self.bias = self.pack_vector(bias, self.n_classes)
        self.cell_cost = 1 + 0.2 * self.n_classes
        self.layouts = 1 << MATRIX | 1 << COLUMNS

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return 2 * TILE_SIZE if self.categories is None else self.categories.scratch_size(rows)

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        cdef Py_ssize_t column, start = 0, first_category = self.ends[<int>POISSON] + self.n_curves
        cdef Rows codes = some_columns(rows, first_category, self.n_features - first_category)
        cdef int kind
        memset(scores, 0, self.n_classes * TILE * sizeof(double))
        if codes.width:
            self.categories.fill(&codes, row, count, scores, scratch)
        for kind in range(3):
            for column from start <= column < self.ends[kind] by CHUNK:
                self.add_numbers(<Kind>kind, rows, row, count, column, min(<Py_ssize_t>CHUNK, self.ends[kind] - column), scores, scratch)
            start = self.ends[kind]
        for column in range(self.n_curves):
            load_tile(rows, row, count, start + column, 1, scratch, scratch + TILE_SIZE)
            self.add_curve(column, scratch, count, scores)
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
        add_tile(PRODUCT, <double*>present, count, table_from(self.constants, column, 0), width, self.n_classes, False, scores, idle)

    cdef void add_curve(self, Py_ssize_t column, const double* x, Py_ssize_t count, double* scores) noexcept nogil:
        cdef Py_ssize_t r, k, knot, n_classes = self.n_classes
        cdef const double* below
        cdef double z, place
        for r in range(count):
            z = (x[r] - self.warps[2 * column]) / self.warps[2 * column + 1]
            if not isfinite(z):
                scores[r] += 0 if isnan(x[r]) else NAN
                continue
            place = (z / (1 + fabs(z)) + 1) * 0.5 * (self.n_knots - 1)
            knot = min(<Py_ssize_t>place, self.n_knots - 2)
            below = self.curves + (column * self.n_knots + knot) * n_classes
            for k in range(n_classes):
                scores[k * TILE + r] += below[k] + (place - knot) * (below[n_classes + k] - below[k])
