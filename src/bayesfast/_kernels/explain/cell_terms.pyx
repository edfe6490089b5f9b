"""The contributions of numeric cells whose terms are products or squares. Parameters are indexed [class, column]."""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from libc.math cimport isnan

from bayesfast._kernels.explain.class_pairs cimport Pairs, checked_pairs, checked_positions, difference
from bayesfast._kernels.input.batches cimport COLUMNS, FLOAT64, MATRIX, Batch, Rows, checked_data, dtype_of, threshold_for
from bayesfast._kernels.input.dense_tiles cimport load_rows
from bayesfast._kernels.simd.tiles cimport CHUNK, LINE, TILE, TILE_SIZE, Float64Rows, allocate, line_aligned

cnp.import_array()


cdef enum Kind:
    PRODUCTS, PRESENCES, CENTRED_PRODUCTS, SQUARES

cdef struct Terms:
    Kind kind
    const double* weights
    const double* means
    const double* constants
    double threshold


cdef inline double times(double x, double gap) noexcept nogil:
    """A cell of 0 contributes nothing, even where the gap is infinite."""
    return 0.0 if x == 0 else x * gap


def dense(Batch batch not None, pair, cnp.ndarray out not None, weights, means, constants, double threshold):
    """out[row, j] = cell j's term for the row's target, less its term for the other class of the pair.

    With `constants`, a term is constants + weights × (x - means)². Otherwise it is weights × x, where x is measured from
    the midpoint of the two classes' `means` if those are given, and is `x > threshold` unless that is NaN.
    """
    cdef const Rows* rows = &batch.view
    if rows.layout not in (MATRIX, COLUMNS) or weights is None or (constants is not None and means is None):
        raise TypeError("expected dense rows, and the parameters of one kind of term")
    cdef Py_ssize_t n_classes = len(weights)
    cdef Py_ssize_t size = n_classes * rows.width
    cdef Pairs pairs = checked_pairs(pair, rows.start, rows.stop, n_classes)
    cdef Terms terms = Terms(
        SQUARES if constants is not None else CENTRED_PRODUCTS if means is not None else PRODUCTS if isnan(threshold) else PRESENCES,
        <const double*>checked_data(weights, FLOAT64, size, False), <const double*>checked_data(means, FLOAT64, size, False),
        <const double*>checked_data(constants, FLOAT64, size, False), threshold_for(rows, threshold),
    )
    cdef double* values = <double*>checked_data(out, FLOAT64, rows.stop * rows.width, True)
    cdef void* memory = allocate(2 * TILE_SIZE + LINE)
    cdef Float64Rows cells
    cdef Py_ssize_t row, count, column, width, r
    with nogil:
        for row from rows.start <= row < rows.stop by TILE:
            count = min(<Py_ssize_t>TILE, rows.stop - row)
            for column from 0 <= column < rows.width by CHUNK:
                width = min(<Py_ssize_t>CHUNK, rows.width - column)
                cells = load_rows(rows, row, count, column, width, line_aligned(memory))
                for r in range(count):
                    compare_terms(
                        terms, cells.data + r * cells.stride, width, pairs.target[row + r] * rows.width + column,
                        pairs.versus[row + r] * rows.width + column, values + (row + r) * rows.width + column,
                    )
    PyMem_RawFree(memory)


cdef inline void compare_terms(
    Terms terms, const double* x, Py_ssize_t width, Py_ssize_t target, Py_ssize_t versus, double* out
) noexcept nogil:
    """`target` and `versus` are where the parameters of these cells begin, for each of the two classes."""
    cdef const double* weights = terms.weights
    cdef const double* means = terms.means
    cdef double first, second
    cdef Py_ssize_t j
    if terms.kind == SQUARES:
        for j in range(width):
            first, second = x[j] - means[target + j], x[j] - means[versus + j]
            out[j] = difference(
                terms.constants[target + j] + weights[target + j] * (first * first),
                terms.constants[versus + j] + weights[versus + j] * (second * second),
            )
        return
    for j in range(width):
        out[j] = difference(weights[target + j], weights[versus + j])
    if terms.kind == PRODUCTS:
        for j in range(width):
            out[j] = times(x[j], out[j])
    elif terms.kind == PRESENCES:
        for j in range(width):
            out[j] = out[j] if x[j] > terms.threshold else 0.0
    else:
        for j in range(width):
            out[j] = times(x[j] - (means[target + j] + means[versus + j]) / 2, out[j])


def look_up(cnp.ndarray weights not None, cnp.ndarray classes not None, cnp.ndarray columns not None):
    """weights[classes, columns], for classes of shape (2, cells). The weights are float64, in any layout."""
    cdef cnp.npy_intp shape[2]
    shape[0], shape[1] = 2, cnp.PyArray_SIZE(columns)
    if weights.ndim != 2 or dtype_of(weights) != FLOAT64:
        raise TypeError("expected a matrix of float64")
    cdef const Py_ssize_t* ks = checked_positions(classes, 0, 2 * shape[1], 0, weights.shape[0])
    cdef const Py_ssize_t* js = checked_positions(columns, 0, shape[1], 0, weights.shape[1])
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, 0)
    cdef double* out = <double*>cnp.PyArray_DATA(result)
    cdef const char* table = cnp.PyArray_BYTES(weights)
    cdef Py_ssize_t by_class = weights.strides[0]
    cdef Py_ssize_t by_column = weights.strides[1]
    cdef Py_ssize_t i, side
    for side in range(2):
        for i in range(shape[1]):
            out[side * shape[1] + i] = (<const double*>(table + ks[side * shape[1] + i] * by_class + js[i] * by_column))[0]
    return result


def stored(Batch batch not None, cnp.ndarray cells not None, cnp.ndarray weights not None, double threshold):
    """The products of `dense` for some float64 cells of a batch. `weights` is (2, cells): the target's, and the other's."""
    cdef cnp.npy_intp size = cnp.PyArray_SIZE(cells)
    cdef const double* x = <const double*>checked_data(cells, FLOAT64, size, False)
    cdef Terms terms = Terms(
        PRODUCTS if isnan(threshold) else PRESENCES, <const double*>checked_data(weights, FLOAT64, 2 * size, False), NULL, NULL,
        threshold_for(&batch.view, threshold),
    )
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0)
    compare_terms(terms, x, size, 0, size, <double*>cnp.PyArray_DATA(result))
    return result
