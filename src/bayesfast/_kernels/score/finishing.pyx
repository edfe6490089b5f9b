"""The parts of the finishing step that gain nothing from being inlined. finishing.pxd has the rest."""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from bayesfast._kernels.input.dense_tiles cimport widen
from bayesfast._kernels.score.output_plan cimport FLOOR, SCALE, SHIFTS, SLOPE, Destination, PlanView, RowCost
from bayesfast._kernels.simd.accumulate cimport add_tile
from bayesfast._kernels.simd.microkernels cimport PRODUCT, WeightTable
from bayesfast._kernels.simd.tiles cimport LINE, TILE, TILE_VECTORS, Prefetcher, tile_to_rows
from bayesfast._kernels.simd.vector cimport LANES, v_abs, v_asinh, v_div, v_fma, v_line, v_max, v_set, v_sub, vec


cdef void compress(vec* scores, Py_ssize_t n_classes, const double* step, Py_ssize_t vectors, vec* top) noexcept nogil:
    """Apply a rescaling whose scale is finite, and update `top`."""
    cdef vec gap, score, best
    cdef vec scale = v_set(step[SCALE])
    cdef vec lowest = v_set(-min(step[FLOOR], 1e150 * step[SCALE]))
    cdef double slope = -step[SLOPE] * step[SCALE]
    cdef Py_ssize_t k, v
    for v in range(vectors):
        best = v_set(-INFINITY)
        for k in range(n_classes):
            gap = v_abs(v_max(v_sub(scores[k * TILE_VECTORS + v], top[v]), lowest))
            score = v_line(v_asinh(v_div(gap, scale)), step[SHIFTS + k], slope)
            scores[k * TILE_VECTORS + v] = score
            best = v_max(score, best)
        top[v] = best


cdef void rescale(vec* scores, Py_ssize_t n_classes, const double* step, Py_ssize_t vectors, vec* top) noexcept nogil:
    """Apply one of the plan's rescalings, as `OutputPlan` defines them, and update `top`."""
    cdef vec score, best
    cdef Py_ssize_t k, v
    if step[SCALE] < INFINITY:
        compress(scores, n_classes, step, vectors, top)
        return
    for v in range(vectors):
        best = v_set(-INFINITY)
        for k in range(n_classes):
            score = v_line(v_max(v_sub(scores[k * TILE_VECTORS + v], top[v]), v_set(-step[FLOOR])), step[SHIFTS + k], step[SLOPE])
            scores[k * TILE_VECTORS + v] = score
            best = v_max(score, best)
        top[v] = best


cdef void expected_loss(const PlanView* plan, const vec* proba, Py_ssize_t row, Py_ssize_t count, vec* risk) noexcept nogil:
    """risk[action, r] = the sum over classes of loss[class, action] * proba[class, r], with each row's own costs added."""
    cdef vec costs[TILE_VECTORS]
    cdef const RowCost* entry
    cdef Py_ssize_t i, v
    add_tile(
        PRODUCT, <const double*>proba, count, WeightTable(plan.loss, plan.loss, plan.n_actions), plan.n_classes, plan.n_actions,
        True, <double*>risk, Prefetcher(<const char*>risk, 0),
    )
    for i in range(plan.n_row_costs):
        entry = plan.row_costs + i
        costs[(count - 1) // LANES] = v_set(0.0)
        widen(entry.costs.data + row * entry.costs.stride, entry.costs.stride, entry.costs.dtype, count, <double*>costs)
        for v in range((count + LANES - 1) // LANES):
            risk[entry.action * TILE_VECTORS + v] = v_fma(
                costs[v], proba[entry.true_class * TILE_VECTORS + v], risk[entry.action * TILE_VECTORS + v]
            )


cdef void write_values(
    const vec* values, Py_ssize_t width, Py_ssize_t count, const Destination* destination, double* scratch
) noexcept nogil:
    """Write values[:width, :count].T to the destination, in its precision."""
    cdef const double* rows = <const double*>values
    cdef char* out = destination.data
    cdef Py_ssize_t i
    if width > 1:
        if not destination.single_precision and destination.rows_left >= TILE + LINE:
            tile_to_rows(rows, count, width, <double*>out, width)
            return
        tile_to_rows(rows, count, width, scratch, width)
        rows = scratch
    if destination.single_precision:
        for i in range(count * width):
            (<float*>out)[i] = <float>rows[i]
    else:
        memcpy(out, rows, count * width * sizeof(double))
