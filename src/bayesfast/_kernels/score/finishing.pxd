"""The finishing step: the scores of a tile or of one row, still in cache, become the caller's output.

`score_shape` says how the scores lie in vectors. `top` holds each row's highest score.
"""

from libc.math cimport INFINITY, NAN, isfinite
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from bayesfast._kernels.score.output_plan cimport (
    LEAST_RISK, LIKELIEST, LOG_ODDS, LOG_PROBA, SCORES, SHIFTS, TOP, Destination, PlanView,
)
from bayesfast._kernels.score.score_shape cimport (
    MANY_CLASSES, Shape, class_terms, complete_max, complete_sum, without_padding,
)
from bayesfast._kernels.simd.tiles cimport LINE, TILE, TILE_VECTORS, round_up
from bayesfast._kernels.simd.vector cimport (
    LANES, exp_each, v_abs, v_add, v_div, v_fma, v_if_equal, v_if_greater, v_log1p, v_max, v_mul, v_nan_unless_finite, v_set,
    v_store, v_sub, vec,
)


cdef void rescale_tile(vec* scores, Py_ssize_t n_classes, Py_ssize_t count, const double* step, vec* top) noexcept nogil
cdef void rescale_row(vec* scores, Py_ssize_t n_classes, const double* step, vec* top) noexcept nogil
cdef void expected_loss(const PlanView* plan, const vec* proba, Py_ssize_t row, Py_ssize_t count, vec* risk) noexcept nogil
cdef void expected_loss_of_row(const PlanView* plan, const double* proba, Py_ssize_t row, double* risk) noexcept nogil
cdef void find_top_classes(
    const PlanView* plan, const double* scores, Py_ssize_t stride, Py_ssize_t count, double* results, double* scratch
) noexcept nogil
cdef void look_up_top_classes(
    const PlanView* plan, const double* proba, Py_ssize_t stride, Py_ssize_t count, double* results
) noexcept nogil
cdef void sum_tile_as_rows(const vec* values, Py_ssize_t n_classes, Py_ssize_t vectors, vec* totals) noexcept nogil
cdef void write_likeliest_of_row(const PlanView* plan, const double* scores, double top, char* out) noexcept nogil
cdef void write_least_risk_of_row(const PlanView* plan, const double* risk, char* out) noexcept nogil
cdef void write_values(
    const vec* values, Py_ssize_t width, Py_ssize_t count, const Destination* destination, double* scratch
) noexcept nogil


cdef inline Py_ssize_t add_bias(vec* scores, Shape shape, const double* bias, bint must_be_finite, vec* top) noexcept nogil:
    """Add the bias and find each row's top score. Return the first row that has none, or -1.

    This is the check on the input too: NaN or infinity in a row leaves no finite top score.
    """
    cdef vec score
    cdef vec zero = v_set(0.0)
    cdef vec all_faults = zero
    cdef vec best[TILE_VECTORS]
    cdef Py_ssize_t k, v, r
    cdef double lanes[LANES]
    cdef vec faults[TILE_VECTORS]
    for v in range(shape.vectors):
        best[v] = v_set(-INFINITY)
        faults[v] = zero
    for k in range(shape.length):
        for v in range(shape.vectors):
            score = scores[k * TILE_VECTORS + v]
            score = v_add(v_nan_unless_finite(score) if must_be_finite else score, class_terms(shape, bias, k, v))
            score = without_padding(shape, score, k, v)
            scores[k * TILE_VECTORS + v] = score
            best[v] = v_max(score, best[v])
            faults[v] = v_add(score, faults[v])
    complete_max(shape, best)
    complete_sum(shape, faults)
    for v in range(shape.vectors):
        top[v] = v_if_equal(faults[v], faults[v], best[v], v_set(NAN))  # the maximum can lose a NaN, but the sum cannot
        all_faults = v_fma(top[v], zero, all_faults)
    v_store(lanes, all_faults)
    for v in range(LANES):
        if lanes[v] != 0:
            for r in range(shape.n_rows):
                if not isfinite((<double*>top)[r]):
                    return r
    return -1


cdef inline void to_odds(const vec* scores, Shape shape, const vec* top, vec* odds) noexcept nogil:
    """odds = exp(scores - top): each class's odds against its row's best class."""
    cdef Py_ssize_t k, v
    for k in range(shape.length):
        for v in range(shape.vectors):
            odds[k * TILE_VECTORS + v] = v_sub(scores[k * TILE_VECTORS + v], top[v])
        if shape.vectors == TILE_VECTORS:
            exp_each(odds + k * TILE_VECTORS, TILE_VECTORS, 1)
    for v in range(shape.vectors if shape.vectors < TILE_VECTORS else 0):
        exp_each(odds + v, shape.length, TILE_VECTORS)


cdef inline void sum_classes(const vec* values, Shape shape, vec* totals) noexcept nogil:
    """Each row's sum. With MANY_CLASSES, it has the same bits in either shape."""
    cdef Py_ssize_t k, v
    cdef vec total
    if not shape.is_row and shape.n_classes >= MANY_CLASSES:
        sum_tile_as_rows(values, shape.n_classes, shape.vectors, totals)
        return
    if shape.vectors == 1:  # a sum in memory would wait for its own store at each step
        total = v_set(0.0)
        for k in range(shape.length):
            total = v_add(total, values[k * TILE_VECTORS])
        totals[0] = total
        return
    cdef vec running[TILE_VECTORS]
    for v in range(shape.vectors):
        running[v] = v_set(0.0)
    for k in range(shape.length):
        for v in range(shape.vectors):
            running[v] = v_add(running[v], values[k * TILE_VECTORS + v])
    for v in range(shape.vectors):
        totals[v] = running[v]
    complete_sum(shape, totals)


cdef inline void softmax(vec* scores, Shape shape, const vec* top) noexcept nogil:
    """Replace the scores by probabilities."""
    cdef vec totals[TILE_VECTORS]
    cdef vec larger, smaller
    cdef vec one = v_set(1.0)
    cdef Py_ssize_t k, v
    if shape.n_classes == 2 and not shape.is_row:  # one exp is enough
        for v in range(shape.vectors):
            totals[v] = v_sub(v_set(0.0), v_abs(v_sub(scores[TILE_VECTORS + v], scores[v])))
        exp_each(totals, shape.vectors, 1)
        for v in range(shape.vectors):
            larger = v_div(one, v_add(one, totals[v]))
            smaller = v_mul(totals[v], larger)
            scores[TILE_VECTORS + v] = v_if_equal(scores[v], top[v], smaller, larger)
            scores[v] = v_if_equal(scores[v], top[v], larger, smaller)
        return
    to_odds(scores, shape, top, scores)
    sum_classes(scores, shape, totals)
    for v in range(shape.vectors):
        totals[v] = v_div(one, totals[v])
    for k in range(shape.length):
        for v in range(shape.vectors):
            scores[k * TILE_VECTORS + v] = v_mul(scores[k * TILE_VECTORS + v], totals[v])


cdef inline void log_softmax(vec* scores, Shape shape, const vec* top, vec* odds) noexcept nogil:
    """Replace the scores by log-probabilities.

    The best class's odds of 1 are kept out of the sum and added by log1p, so that log P = -1e-30 is not lost.
    """
    cdef vec others[TILE_VECTORS]
    cdef vec ties[TILE_VECTORS]
    cdef vec gap
    cdef vec zero = v_set(0.0)
    cdef vec one = v_set(1.0)
    cdef Py_ssize_t k, v
    to_odds(scores, shape, top, odds)
    for v in range(shape.vectors):
        ties[v] = zero
    for k in range(shape.length):
        for v in range(shape.vectors):
            gap = v_sub(scores[k * TILE_VECTORS + v], top[v])
            scores[k * TILE_VECTORS + v] = gap
            odds[k * TILE_VECTORS + v] = v_if_equal(gap, zero, zero, odds[k * TILE_VECTORS + v])
            ties[v] = v_add(ties[v], v_if_equal(gap, zero, one, zero))
    sum_classes(odds, shape, others)
    complete_sum(shape, ties)
    for v in range(1 if shape.is_row else shape.vectors):
        others[v] = v_log1p(v_add(others[v], v_sub(ties[v], one)))
    for k in range(shape.length):
        for v in range(shape.vectors):
            scores[k * TILE_VECTORS + v] = v_sub(scores[k * TILE_VECTORS + v], others[0 if shape.is_row else v])


cdef inline void write_choices(
    const PlanView* plan, const vec* values, Py_ssize_t n_choices, bint least, Py_ssize_t count, char* out
) noexcept nogil:
    """Write the label of the greatest or least value of each row of a tile; ties go to the first."""
    cdef vec chosen[TILE_VECTORS]
    cdef vec best[TILE_VECTORS]
    cdef vec value
    cdef vec zero = v_set(0.0)
    cdef int32_t choices[TILE]
    cdef Py_ssize_t k, v, r, word
    cdef Py_ssize_t size = plan.label_size
    cdef Py_ssize_t vectors = (count + LANES - 1) // LANES
    cdef const char* labels = plan.labels
    for v in range(vectors):
        best[v] = v_sub(zero, values[v]) if least else values[v]
        chosen[v] = zero
    for k in range(1, n_choices):
        for v in range(vectors):
            value = v_sub(zero, values[k * TILE_VECTORS + v]) if least else values[k * TILE_VECTORS + v]
            chosen[v] = v_max(v_if_greater(value, best[v], v_set(k), zero), chosen[v])
            best[v] = v_max(value, best[v])
    for r in range(count):
        choices[r] = <int32_t>(<const double*>chosen)[r]
    # Fixed sizes compile to plain moves, where a memcpy of any size would be a call for each row.
    if size % 8 == 0:
        for word in range(0, size, 8):
            for r in range(count):
                memcpy(out + r * size + word, labels + choices[r] * size + word, 8)
    elif size % 4 == 0:
        for word in range(0, size, 4):
            for r in range(count):
                memcpy(out + r * size + word, labels + choices[r] * size + word, 4)
    else:
        for word in range(size):
            for r in range(count):
                out[r * size + word] = labels[choices[r] * size + word]


cdef inline Py_ssize_t results_size(const PlanView* plan, Shape shape) noexcept nogil:
    """The doubles that hold the risks or the top classes."""
    return round_up(shape.class_stride * (plan.n_actions + 2 * plan.n_top + LINE), LINE)


cdef inline Py_ssize_t finishing_size(const PlanView* plan, Shape shape) noexcept nogil:
    """The doubles of scratch that `finish` needs."""
    cdef Py_ssize_t widest = max(plan.n_actions, 2 * plan.n_top, plan.n_classes)
    return results_size(plan, shape) + round_up(shape.class_stride * (widest + LINE), TILE)


cdef inline Py_ssize_t finish(
    const PlanView* plan, vec* scores, Shape shape, const double* bias, bint must_be_finite, Py_ssize_t row,
    const Destination* destination, double* scratch,
) noexcept nogil:
    """Turn the scores of the shape's rows, from `row` on, into the plan's output.

    Return -1, or the first r that has no finite score. `scores` is overwritten. For the probabilities of a tile::

        scores += bias[:, None]
        odds = np.exp(scores - scores.max(axis=0))
        out = (odds / odds.sum(axis=0)).T
    """
    cdef vec top[TILE_VECTORS]
    cdef Py_ssize_t i
    cdef Py_ssize_t width = shape.n_classes
    cdef double* results = scratch
    cdef Py_ssize_t bad_row = add_bias(scores, shape, bias, must_be_finite, top)
    if bad_row >= 0:
        return bad_row
    for i in range(plan.n_rescalings):
        if shape.is_row:
            rescale_row(scores, width, plan.rescalings + i * (SHIFTS + width), top)
        else:
            rescale_tile(scores, width, shape.n_rows, plan.rescalings + i * (SHIFTS + width), top)
    if plan.output == LIKELIEST:
        if shape.is_row:
            write_likeliest_of_row(plan, <double*>scores, (<double*>top)[0], destination.data)
        else:
            write_choices(plan, scores, width, False, shape.n_rows, destination.data)
        return -1
    scratch += results_size(plan, shape)
    if plan.output == TOP:  # by the scores, which still differ where the probabilities round to 0
        find_top_classes(plan, <double*>scores, shape.class_stride, shape.n_rows, results, scratch)
    if plan.output == LOG_ODDS:
        width = 1
        for i in range(1 if shape.is_row else shape.vectors):
            scores[i] = v_sub(v_set((<double*>scores)[1]) if shape.is_row else scores[TILE_VECTORS + i], scores[i])
    elif plan.output == LOG_PROBA:
        log_softmax(scores, shape, top, <vec*>scratch)
    elif plan.output != SCORES:
        softmax(scores, shape, top)
    if plan.output == TOP:
        look_up_top_classes(plan, <double*>scores, shape.class_stride, shape.n_rows, results)
        scores = <vec*>results
        width = 2 * plan.n_top
    elif plan.n_actions:
        if shape.is_row:
            expected_loss_of_row(plan, <double*>scores, row, results)
        else:
            expected_loss(plan, scores, row, shape.n_rows, <vec*>results)
        scores = <vec*>results
        width = plan.n_actions
    if plan.output == LEAST_RISK and shape.is_row:
        write_least_risk_of_row(plan, results, destination.data)
    elif plan.output == LEAST_RISK:
        write_choices(plan, scores, width, True, shape.n_rows, destination.data)
    elif shape.is_row:
        write_values(scores, 1, width, destination, scratch)  # which, like a single column, needs no transposing
    else:
        write_values(scores, width, shape.n_rows, destination, scratch)
    return -1
