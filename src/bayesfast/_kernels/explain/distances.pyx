"""Splitting the gap between two heavy-tailed log-densities among the columns."""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from libc.math cimport fabs, log1p

from bayesfast._kernels.explain.class_pairs cimport Pairs, checked_pairs, checked_positions
from bayesfast._kernels.input.batches cimport FLOAT64, checked_data
from bayesfast._kernels.score.scorer cimport pack_transposed, table_stride
from bayesfast._kernels.simd.accumulate cimport add_dense_row
from bayesfast._kernels.simd.microkernels cimport PRODUCT, ROW_VECTORS, RowFeatures, WeightTable
from bayesfast._kernels.simd.tiles cimport LINE, TILE, allocate, line_aligned, round_up

import numpy as np

cnp.import_array()


cdef class StudentShares:
    """`means` is (classes, columns). `precisions` has a matrix for each class, and then the pooled one.

    With z = row - mean, column j has z[j] × (precision @ z)[j] of a squared distance q. A class's score has
    weight × log(1 + q / degrees_of_freedom) for its own precision and for the pooled one, whose weight comes first.
    """

    cdef cnp.ndarray means, memory
    cdef const double* precisions
    cdef Py_ssize_t n_classes, width, stride
    cdef double pooled_weight, class_weight, degrees_of_freedom

    def __init__(self, means, const double[:, :, :] precisions not None, weights, double degrees_of_freedom):
        self.means = np.array(means, np.float64, order="C")
        self.n_classes, self.width = np.shape(means)
        if precisions.shape[0] != self.n_classes + 1 or not 0 < self.width == precisions.shape[1] == precisions.shape[2]:
            raise ValueError("the parts of the model do not suit each other")
        self.stride = table_stride(self.width)
        self.memory = np.zeros((self.n_classes + 1) * self.width * self.stride + (ROW_VECTORS + 1) * LINE)
        cdef double* packed = line_aligned(cnp.PyArray_DATA(self.memory))
        cdef Py_ssize_t k
        for k in range(self.n_classes + 1):
            pack_transposed(precisions[k], False, packed + k * self.width * self.stride, self.stride)
        self.precisions = packed
        self.pooled_weight, self.class_weight = weights
        self.degrees_of_freedom = degrees_of_freedom

    def add(self, cnp.ndarray scaled not None, pair, Py_ssize_t start, cnp.ndarray places, cnp.ndarray out not None):
        """Add to out[places[j], start + r] what scaled[j, r] adds to the log-odds of that row's pair of classes."""
        if self.precisions == NULL or scaled.ndim != 2 or scaled.shape[0] != self.width:
            raise TypeError("the rows do not suit the model")
        cdef Py_ssize_t count = scaled.shape[1]
        cdef Pairs pairs = checked_pairs(pair, start, start + count, self.n_classes)
        if out.ndim != 2 or out.shape[1] < start + count:
            raise TypeError("the output does not suit the rows")
        cdef const Py_ssize_t* columns = checked_positions(places, 0, self.width, 0, out.shape[0])
        cdef const double* cells = <const double*>checked_data(scaled, FLOAT64, 0, False)
        cdef double* sums = <double*>checked_data(out, FLOAT64, 0, True) + start
        cdef Py_ssize_t n_rows = out.shape[1]
        cdef Py_ssize_t room = round_up(self.width, TILE) + LINE
        cdef void* memory = allocate(5 * room)
        cdef double* row = line_aligned(memory)
        cdef double* shares = row + room
        cdef Py_ssize_t r, j
        with nogil:
            for r in range(count):
                for j in range(self.width):
                    row[j] = cells[j * count + r]
                    shares[j] = 0
                self.add_gaps(row, pairs.target[start + r], pairs.versus[start + r], True, shares, room)
                self.add_gaps(row, pairs.target[start + r], pairs.versus[start + r], False, shares, room)
                for j in range(self.width):
                    sums[columns[j] * n_rows + r] += shares[j]
        PyMem_RawFree(memory)

    cdef void add_gaps(
        self, const double* row, Py_ssize_t target, Py_ssize_t versus, bint is_pooled, double* shares, Py_ssize_t room
    ) noexcept nogil:
        """Add one density's term to `shares`, after which there is `room` for three more rows.

        A heavy tail shrinks the gap between two squared distances, and so all its shares by one factor.
        """
        cdef double weight = self.pooled_weight if is_pooled else self.class_weight
        cdef double* first = shares + room
        cdef double* second = first + room
        cdef Py_ssize_t j
        if weight == 0:
            return
        cdef double to_target = self.split_distance(row, target, is_pooled, first, second + room)
        cdef double to_versus = self.split_distance(row, versus, is_pooled, second, second + room)
        cdef double nearer = self.degrees_of_freedom + min(to_target, to_versus)
        cdef double growth = fabs(to_target - to_versus) / nearer
        cdef double factor = weight / nearer * (log1p(growth) / growth if growth > 0 else 1)
        for j in range(self.width):
            shares[j] += (first[j] - second[j]) * factor

    cdef double split_distance(self, const double* row, Py_ssize_t k, bint is_pooled, double* parts, double* centred) noexcept nogil:
        """The squared distance to class k. Each column's part of it goes to `parts`."""
        cdef const double* mean = <const double*>cnp.PyArray_DATA(self.means) + k * self.width
        cdef const double* precision = self.precisions + (self.n_classes if is_pooled else k) * self.width * self.stride
        cdef double total = 0
        cdef Py_ssize_t j
        for j in range(self.width):
            centred[j] = row[j] - mean[j]
        add_dense_row(
            PRODUCT, RowFeatures(self.width, centred, NULL, 0, NULL), WeightTable(precision, precision, self.stride), self.width, True,
            parts,
        )
        for j in range(self.width):
            parts[j] *= centred[j]
            total += parts[j]
        return total
