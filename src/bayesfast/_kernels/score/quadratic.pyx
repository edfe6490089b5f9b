"""Quadratic scores: whiten each row by a triangular matrix for each class, and sum the squares."""

from libc.string cimport memset

from bayesfast._kernels.input.batches cimport COLUMNS, MATRIX, OK, Rows, Status
from bayesfast._kernels.input.dense_tiles cimport load_whole_tile
from bayesfast._kernels.score.output_plan cimport PlanView
from bayesfast._kernels.score.scorer cimport FEW_ROWS, Scorer, as_float64, group_size
from bayesfast._kernels.simd.microkernels cimport PRODUCT, STRIP, RowFeatures, WeightTable, row_block, tile_block
from bayesfast._kernels.simd.tiles cimport CHUNK, LINE, TILE, TILE_SIZE, round_up
from bayesfast._kernels.simd.vector cimport LANES, PANEL, v_fma, v_load, v_mul, v_set, v_store, v_sub, vec

import numpy as np


cdef class QuadraticScorer(Scorer):
    """A squared Mahalanobis distance for each class::

        scores[k] = bias[k] - (((x - means[k]) @ whitening[k]) ** 2).sum() / 2

    `means` is (classes, features), `bias` is (classes,), and each whitening is upper triangular, (features, features).
    A matrix is packed as panels of PANEL columns, each only as deep as the triangle reaches.
    """

    cdef const double* means
    cdef const double* panels
    cdef Py_ssize_t class_size

    def __init__(self, means, whitening, bias):
        self.n_classes, self.n_features = np.shape(means)
        if not np.size(means) or len(whitening) != self.n_classes:
            raise ValueError("expected one matrix for each mean")
        self.n_outputs = self.n_classes
        self.cell_cost = 0.5 + self.n_classes * (0.1 + 0.025 * self.n_features)
        self.means = self.pack_vector(np.ravel(means), self.n_classes * self.n_features)
        self.bias = self.pack_vector(bias, self.n_classes)
        cdef Py_ssize_t k, start, i, j
        self.class_size = 0
        for start from 0 <= start < self.n_features by PANEL:
            self.class_size += self.depth(start) * PANEL
        cdef double* panel = self.new_table(self.n_classes * self.class_size)
        cdef const double[:, :] matrix
        self.panels = panel
        for k in range(self.n_classes):
            matrix = as_float64(whitening[k], (self.n_features, self.n_features))
            for start from 0 <= start < self.n_features by PANEL:
                for j in range(start, self.depth(start)):
                    for i in range(j + 1):
                        panel[i * PANEL + j - start] = matrix[i, j]
                panel += self.depth(start) * PANEL
        self.layouts = 1 << MATRIX | 1 << COLUMNS

    cdef inline Py_ssize_t depth(self, Py_ssize_t first_column) noexcept nogil:
        """The rows of the panel that starts at this column."""
        return min(first_column + PANEL, self.n_features)

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return TILE_SIZE + 2 * TILE * (self.n_features + LINE)

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        load_whole_tile(rows, row, count, scratch + TILE_SIZE, scratch)
        self.score_classes(0, self.n_classes, scratch + TILE_SIZE, count, scores)
        return OK

    cdef Py_ssize_t rows_at_once(self, const Rows* rows, const PlanView* plan) noexcept nogil:
        return group_size(rows, plan, self.n_outputs)

    cdef Status fill_rows(
        self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, Py_ssize_t stride, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t first, width, k, r
        load_whole_tile(rows, row, count, scratch + TILE_SIZE, scratch)
        for first from 0 <= first < self.n_classes by CHUNK:
            width = min(<Py_ssize_t>CHUNK, self.n_classes - first)
            self.score_classes(first, width, scratch + TILE_SIZE, count, scratch)
            for r in range(count):
                for k in range(width):
                    scores[r * stride + first + k] = scratch[k * TILE + r]
        return OK

    cdef void score_classes(
        self, Py_ssize_t first, Py_ssize_t n_classes, double* tile, Py_ssize_t count, double* scores
    ) noexcept nogil:
        """scores[k, r] = the score of the tile's row r for class first + k. The memory after the tile is scratch."""
        cdef double* centred = tile + TILE * (self.n_features + LINE)
        cdef Py_ssize_t k, r
        for k in range(n_classes):
            if count > FEW_ROWS:
                for r from 0 <= r < count by STRIP * LANES:
                    if 2 * (count - r) > STRIP * LANES:
                        self.score_strip(STRIP, first + k, tile + r, centred, scores + k * TILE + r)
                    else:
                        self.score_strip(STRIP // 2, first + k, tile + r, centred, scores + k * TILE + r)
            else:
                memset(scores + k * TILE, 0, LINE * sizeof(double))
                for r in range(count):
                    scores[k * TILE + r] = self.score_row(first + k, tile + r, centred)

    cdef inline void score_strip(
        self, int vectors, Py_ssize_t k, const double* tile, double* centred, double* out
    ) noexcept nogil:
        """Write class k's scores for `vectors` vectors of a tile's rows."""
        cdef const double* panel = self.panels + k * self.class_size
        cdef const double* mean = self.means + k * self.n_features
        cdef vec whitened[PANEL * STRIP]
        cdef vec total
        cdef Py_ssize_t start, j
        cdef int v, c
        for j in range(self.n_features):
            for v in range(vectors):
                v_store(centred + (j * STRIP + v) * LANES, v_sub(v_load(tile + j * TILE + v * LANES), v_set(mean[j])))
        memset(out, 0, vectors * sizeof(vec))
        for start from 0 <= start < self.n_features by PANEL:
            for c in range(PANEL * STRIP):
                whitened[c] = v_set(0.0)
            tile_block(
                PRODUCT, PANEL, vectors, centred, STRIP * LANES, WeightTable(panel, panel, PANEL), self.depth(start), whitened,
                NULL,
            )
            for v in range(vectors):
                total = v_load(out + v * LANES)
                for c in range(PANEL):
                    total = v_fma(whitened[c * STRIP + v], whitened[c * STRIP + v], total)
                v_store(out + v * LANES, total)
            panel += self.depth(start) * PANEL
        for v in range(vectors):
            v_store(out + v * LANES, v_mul(v_load(out + v * LANES), v_set(-0.5)))

    cdef inline double score_row(self, Py_ssize_t k, const double* tile, double* centred) noexcept nogil:
        """Class k's score for one of a tile's rows, with the same bits as `score_strip` gives."""
        cdef const double* panel = self.panels + k * self.class_size
        cdef double whitened[LINE]
        cdef vec total = v_set(0.0)
        cdef Py_ssize_t start, j
        for j in range(self.n_features):
            centred[j] = tile[j * TILE] - self.means[k * self.n_features + j]
        for start from 0 <= start < self.n_features by PANEL:
            row_block(
                PRODUCT, round_up(PANEL, LANES), False, 0, RowFeatures(self.depth(start), centred, NULL, 0, NULL),
                WeightTable(panel, panel, PANEL), True, whitened,
            )
            for j in range(PANEL):
                total = v_fma(v_set(whitened[j]), v_set(whitened[j]), total)
            panel += self.depth(start) * PANEL
        v_store(whitened, total)
        return -0.5 * whitened[0]
