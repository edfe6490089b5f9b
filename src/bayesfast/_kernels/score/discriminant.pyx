"""A scorecard's discriminant, added to the scores of its tables."""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from libc.math cimport INFINITY, NAN
from libc.string cimport memcpy, memset

from bayesfast._kernels.input.batches cimport COLUMNS, FLOAT64, MATRIX, OK, Batch, Rows, Status, Strided
from bayesfast._kernels.input.dense_tiles cimport column_from, widen
from bayesfast._kernels.score.scorer cimport Scorer, as_float64
from bayesfast._kernels.simd.tiles cimport LINE, TILE, TILE_VECTORS, allocate, line_aligned, round_up
from bayesfast._kernels.simd.vector cimport (
    LANES, v_abs, v_add, v_asinh, v_fma, v_if_equal, v_if_greater, v_log1p, v_max, v_mul, v_set, v_store, v_sub, vec,
)

import numpy as np

cnp.import_array()


cdef struct Scaling:  # of one column
    Py_ssize_t column
    double low_sentinel, high_sentinel
    double unit, centre, slope
    double low, high
    bint is_skewed
    double fill


cdef class DiscriminantScorer(Scorer):
    """The scores of `tables`, plus two weighted Student-t log-densities for each class.

    `columns` are positions in the tables' input, and `scaling` is the record that turns their cells into a row z. Two
    scorers of z, with their biases, give -1/2 of each squared distance:

    - `quadratic` has an output for each class's own covariance, and a last one for the pooled covariance.
    - `linear` has what each class adds to that last one, since the pooled distances differ only by a linear function.

    A squared distance q adds weight × log(1 + q / degrees_of_freedom), with the first weight for the pooled covariance.
    """

    cdef Scorer tables, quadratic, linear
    cdef const Scaling* scalings
    cdef Py_ssize_t n_scaled
    cdef double pooled_weight, class_weight, degrees_of_freedom

    def __init__(
        self, Scorer tables not None, columns, scaling, Scorer quadratic not None, Scorer linear not None, weights,
        double degrees_of_freedom, bias,
    ):
        self.n_features = tables.n_features
        self.n_classes = self.n_outputs = tables.n_classes
        self.n_scaled = len(columns)
        self.layouts = tables.layouts & (1 << MATRIX | 1 << COLUMNS)
        if not (
            tables.n_outputs == linear.n_outputs == linear.n_classes == self.n_classes
            and quadratic.n_outputs == quadratic.n_classes == self.n_classes + 1
            and quadratic.n_features == linear.n_features == self.n_scaled
            and (quadratic.layouts & linear.layouts) >> MATRIX & 1
            and self.layouts
        ):
            raise ValueError("the parts of the model do not suit each other")
        self.tables = tables
        self.quadratic = quadratic
        self.linear = linear
        self.pack_scalings(columns, scaling)
        self.pooled_weight, self.class_weight = weights
        self.degrees_of_freedom = degrees_of_freedom
        self.bias = self.pack_vector(np.add(bias, [tables.bias[k] for k in range(self.n_classes)]), self.n_classes)
        cdef double row_cost = self.n_scaled * (1 + quadratic.cell_cost + linear.cell_cost) + 6 * self.n_classes
        self.cell_cost = tables.cell_cost + row_cost / max(self.n_features, 1)
        self.must_be_finite = True

    cdef int pack_scalings(self, columns, scaling) except -1:
        cdef Scaling* packed = <Scaling*>self.new_table(self.n_scaled * (sizeof(Scaling) // sizeof(double) + 1))
        fields = np.column_stack(
            [scaling.sentinels, scaling.units, scaling.centres, scaling.slopes, scaling.limits, scaling.is_skewed, scaling.fills]
        )
        cdef const double[:, :] at = as_float64(fields, (self.n_scaled, 9))
        cdef Py_ssize_t j, column
        for j in range(self.n_scaled):
            column = columns[j]
            if not 0 <= column < self.n_features:
                raise ValueError("a column of the discriminant is not in the input")
            packed[j] = Scaling(
                column, at[j, 0], at[j, 1], at[j, 2], at[j, 3], at[j, 4], at[j, 5], at[j, 6], at[j, 7] != 0, at[j, 8]
            )
        self.scalings = packed
        return 0

    cdef inline Py_ssize_t tables_size(self, const Rows* rows) noexcept nogil:
        """The tables' scratch comes first, and is theirs alone, since they keep sums there for later tiles."""
        return round_up(self.tables.scratch_size(rows), LINE) + LINE

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        cdef Rows scaled = tile_as_rows(NULL, TILE, self.n_scaled)
        cdef Py_ssize_t tiles = TILE * (self.n_scaled + 2 * self.n_classes + 1 + 3 * LINE)
        return self.tables_size(rows) + tiles + max(self.quadratic.scratch_size(&scaled), self.linear.scratch_size(&scaled))

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        cdef double* tile = scratch + self.tables_size(rows)
        cdef double* squares = tile + TILE * (self.n_scaled + LINE)
        cdef double* lines = squares + TILE * (self.n_classes + 1 + LINE)
        cdef double* spare = lines + TILE * (self.n_classes + LINE)
        cdef Rows scaled = tile_as_rows(tile, count, self.n_scaled)
        cdef Py_ssize_t j
        cdef Status status = self.tables.fill(rows, row, count, scores, scratch)
        if status != OK:
            return status
        for j in range(self.n_scaled):
            scale_column(self.scalings + j, column_from(rows, row, self.scalings[j].column), count, tile + j * TILE)
        status = self.quadratic.fill(&scaled, 0, count, squares, spare)
        if status == OK:
            status = self.linear.fill(&scaled, 0, count, lines, spare)
        if status == OK:
            self.add_densities(<vec*>squares, <vec*>lines, count, <vec*>scores)
        return status

    def scaled(self, Batch batch not None):
        """The rows z of a batch, as an array of (columns, rows)."""
        cdef const Rows* rows = &batch.view
        if not self.layouts >> rows.layout & 1 or rows.width != self.n_features:
            raise TypeError("the scorer and the batch do not suit each other")
        cdef cnp.npy_intp shape[2]
        shape[0], shape[1] = self.n_scaled, rows.stop - rows.start
        cdef cnp.ndarray result = cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, 0)
        cdef double* out = <double*>cnp.PyArray_DATA(result)
        cdef void* memory = allocate(TILE)
        cdef Py_ssize_t j, row, count
        with nogil:
            for j in range(self.n_scaled):
                for row from rows.start <= row < rows.stop by TILE:
                    count = min(<Py_ssize_t>TILE, rows.stop - row)
                    scale_column(self.scalings + j, column_from(rows, row, self.scalings[j].column), count, line_aligned(memory))
                    memcpy(out, line_aligned(memory), count * sizeof(double))
                    out += count
        PyMem_RawFree(memory)
        return result

    cdef void add_densities(self, const vec* squares, const vec* lines, Py_ssize_t count, vec* scores) noexcept nogil:
        cdef const vec* shared = squares + self.n_classes * TILE_VECTORS
        cdef vec factor = v_set(-2 / self.degrees_of_freedom)
        cdef vec zero = v_set(0.0)
        cdef vec pooled, own, pooled_bias
        cdef Py_ssize_t k, v, at
        for k in range(self.n_classes):
            pooled_bias = v_set(self.quadratic.bias[self.n_classes] + self.linear.bias[k])
            for v in range((count + LANES - 1) // LANES):
                at = k * TILE_VECTORS + v
                pooled = v_mul(v_add(v_add(shared[v], lines[at]), pooled_bias), factor)
                pooled = v_if_greater(zero, pooled, zero, pooled)  # rounding may take it below 0; NaN stays
                own = v_mul(v_add(squares[at], v_set(self.quadratic.bias[k])), factor)
                scores[at] = v_fma(v_log1p(pooled), v_set(self.pooled_weight), scores[at])
                scores[at] = v_fma(v_log1p(own), v_set(self.class_weight), scores[at])


cdef inline Rows tile_as_rows(const double* tile, Py_ssize_t count, Py_ssize_t width) noexcept nogil:
    """A tile as the input of another scorer."""
    cdef Rows rows
    memset(&rows, 0, sizeof(Rows))
    rows.layout = MATRIX
    rows.stop = count
    rows.width = width
    rows.values = Strided(<const char*>tile, sizeof(double), FLOAT64)
    rows.column_stride = TILE * sizeof(double)
    return rows


cdef void scale_column(const Scaling* scaling, Strided cells, Py_ssize_t count, double* out) noexcept nogil:
    """Write the scaled cells, in whole vectors. An infinite cell gives NaN, so that its row is refused."""
    cdef Py_ssize_t n_vectors = (count + LANES - 1) // LANES
    cdef vec* column = <vec*>out
    cdef vec zero = v_set(0.0)
    cdef vec high = v_set(scaling.high)
    cdef vec fill = v_set(scaling.fill)
    cdef vec x, z, bent
    cdef Py_ssize_t v
    v_store(out + (n_vectors - 1) * LANES, zero)
    widen(cells.data, cells.stride, cells.dtype, count, out)
    for v in range(n_vectors):
        x = column[v]
        z = v_mul(v_sub(v_mul(x, v_set(scaling.unit)), v_set(scaling.centre)), v_set(scaling.slope))
        z = v_if_greater(z, high, high, v_max(z, v_set(scaling.low)))
        if scaling.is_skewed:
            bent = v_asinh(v_abs(z))
            z = v_if_greater(zero, z, v_sub(zero, bent), bent)
        z = v_if_equal(x, x, z, fill)
        z = v_if_equal(x, v_set(scaling.low_sentinel), fill, z)
        z = v_if_equal(x, v_set(scaling.high_sentinel), fill, z)
        column[v] = v_if_equal(v_abs(x), v_set(INFINITY), v_set(NAN), z)
