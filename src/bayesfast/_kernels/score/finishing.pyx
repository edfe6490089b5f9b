"""The parts of the finishing step that gain nothing from being inlined. finishing.pxd has the rest."""

from libc.math cimport INFINITY
from libc.string cimport memcpy

from bayesfast._kernels.input.dense_tiles cimport widen
from bayesfast._kernels.score.output_plan cimport FLOOR, SCALE, SHIFTS, SLOPE, Destination, PlanView, RowCost
from bayesfast._kernels.score.score_shape cimport (
    Shape, class_terms, complete_max, highest_of_fold, row_shape, tile_shape, without_padding,
)
from bayesfast._kernels.score.top_classes cimport select_top, select_top_of_tile
from bayesfast._kernels.simd.accumulate cimport add_dense_row, add_tile
from bayesfast._kernels.simd.microkernels cimport PRODUCT, STRIP, RowFeatures, WeightTable
from bayesfast._kernels.simd.tiles cimport LINE, TILE, TILE_VECTORS, Prefetcher, tile_to_rows
from bayesfast._kernels.simd.vector cimport LANES, v_abs, v_add, v_asinh, v_div, v_fma, v_max, v_set, v_sub, vec


cdef inline void rescale(vec* scores, Shape shape, const double* step, bint compresses, vec* top) noexcept nogil:
    """Apply one of the plan's rescalings, as `OutputPlan` defines them, and update `top`."""
    cdef vec gap, score, best
    cdef vec scale = v_set(step[SCALE])
    cdef vec lowest = v_set(-min(step[FLOOR], 1e150 * step[SCALE]))
    cdef vec slope = v_set(-step[SLOPE] * step[SCALE] if compresses else step[SLOPE])
    cdef Py_ssize_t k, v
    for v in range(shape.vectors):
        best = v_set(-INFINITY)
        for k in range(shape.length):
            gap = v_max(v_sub(scores[k * TILE_VECTORS + v], top[v]), lowest)
            if compresses:
                gap = v_asinh(v_div(v_abs(gap), scale))
            score = without_padding(shape, v_fma(gap, slope, class_terms(shape, step + SHIFTS, k, v)), k, v)
            scores[k * TILE_VECTORS + v] = score
            best = v_max(score, best)
        top[v] = best
    complete_max(shape, top)


cdef void rescale_tile(vec* scores, Py_ssize_t n_classes, Py_ssize_t count, const double* step, vec* top) noexcept nogil:
    if step[SCALE] < INFINITY:
        rescale(scores, tile_shape(n_classes, count), step, True, top)
    else:
        rescale(scores, tile_shape(n_classes, count), step, False, top)


cdef void rescale_row(vec* scores, Py_ssize_t n_classes, const double* step, vec* top) noexcept nogil:
    rescale(scores, row_shape(n_classes), step, step[SCALE] < INFINITY, top)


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


cdef void expected_loss_of_row(const PlanView* plan, const double* proba, Py_ssize_t row, double* risk) noexcept nogil:
    """`expected_loss` for one row."""
    cdef const RowCost* entry
    cdef double cost
    cdef Py_ssize_t i
    add_dense_row(
        PRODUCT, RowFeatures(plan.n_classes, proba, NULL, 0, NULL), WeightTable(plan.loss, plan.loss, plan.n_actions),
        plan.n_actions, True, risk,
    )
    for i in range(plan.n_row_costs):
        entry = plan.row_costs + i
        widen(entry.costs.data + row * entry.costs.stride, entry.costs.stride, entry.costs.dtype, 1, &cost)
        risk[entry.action] += cost * proba[entry.true_class]


cdef void find_top_classes(
    const PlanView* plan, const double* scores, Py_ssize_t stride, Py_ssize_t count, double* results, double* scratch
) noexcept nogil:
    """results[n_top + i, r] = the class with the i-th highest of scores[:, r]. Both arrays have this stride."""
    cdef Py_ssize_t* chosen = <Py_ssize_t*>scratch
    cdef Py_ssize_t r, i
    if stride == TILE and plan.n_top <= 4 * LANES:  # beyond that, a heap's fewer steps outweigh its branches
        select_top_of_tile(
            <const vec*>scores, plan.n_classes, (count + LANES - 1) // LANES, plan.n_top, <vec*>results,
            <vec*>(results + plan.n_top * TILE),
        )
        return
    for r in range(count):
        select_top(scores + r, stride, plan.n_classes, plan.n_top, chosen)
        for i in range(plan.n_top):
            results[(plan.n_top + i) * stride + r] = chosen[i]


cdef void look_up_top_classes(
    const PlanView* plan, const double* proba, Py_ssize_t stride, Py_ssize_t count, double* results
) noexcept nogil:
    """results[i, r] = the probability of the class in results[n_top + i, r]."""
    cdef Py_ssize_t r, i
    for i in range(plan.n_top):
        for r in range(count):
            results[i * stride + r] = proba[<Py_ssize_t>results[(plan.n_top + i) * stride + r] * stride + r]


cdef inline void sum_strip(const vec* values, Py_ssize_t n_classes, vec* totals) noexcept nogil:
    """`sum_tile_as_rows` for a STRIP of vectors, whose sums stay in registers."""
    cdef vec of_row[STRIP]
    cdef vec of_lane[STRIP]
    cdef vec of_place[STRIP]
    cdef Py_ssize_t lane, place, k
    cdef int v
    for v in range(STRIP):
        of_row[v] = v_set(0.0)
    for lane in range(LANES):
        for v in range(STRIP):
            of_lane[v] = v_set(0.0)
        for place from lane <= place < TILE by LANES:
            for v in range(STRIP):
                of_place[v] = v_set(0.0)
            for k from place <= k < n_classes by TILE:
                for v in range(STRIP):
                    of_place[v] = v_add(of_place[v], values[k * TILE_VECTORS + v])
            for v in range(STRIP):
                of_lane[v] = v_add(of_lane[v], of_place[v])
        for v in range(STRIP):
            of_row[v] = v_add(of_row[v], of_lane[v])
    for v in range(STRIP):
        totals[v] = of_row[v]


cdef void sum_tile_as_rows(const vec* values, Py_ssize_t n_classes, Py_ssize_t vectors, vec* totals) noexcept nogil:
    """Each row's sum, added up in the order of a folded row: down the folds, then across the vectors, then across the lanes."""
    cdef Py_ssize_t v
    for v from 0 <= v < vectors by STRIP:
        sum_strip(values + v, n_classes, totals + v)


cdef void write_likeliest_of_row(const PlanView* plan, const double* scores, double top, char* out) noexcept nogil:
    """Write the label of the first class that has the top score."""
    cdef Py_ssize_t k = 0
    while k + TILE < plan.n_classes and highest_of_fold(scores + k) < top:
        k += TILE
    while k + 1 < plan.n_classes and scores[k] < top:
        k += 1
    memcpy(out, plan.labels + k * plan.label_size, plan.label_size)


cdef void write_least_risk_of_row(const PlanView* plan, const double* risk, char* out) noexcept nogil:
    cdef Py_ssize_t action
    cdef Py_ssize_t least = 0
    for action in range(1, plan.n_actions):
        least = action if risk[action] < risk[least] else least
    memcpy(out, plan.labels + least * plan.label_size, plan.label_size)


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
