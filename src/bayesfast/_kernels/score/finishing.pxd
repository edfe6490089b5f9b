"""The finishing step: a tile of scores[class, row], still in cache, becomes the caller's output.

Every loop runs across rows. `vectors` is how many vectors the tile's rows fill, and `top` holds each row's highest score.
"""

from libc.math cimport INFINITY, NAN, isfinite
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from bayesfast._kernels.score.output_plan cimport (
    LEAST_RISK, LIKELIEST, LOG_ODDS, LOG_PROBA, SCORES, SHIFTS, Destination, PlanView,
)
from bayesfast._kernels.simd.tiles cimport LINE, TILE, TILE_VECTORS
from bayesfast._kernels.simd.vector cimport (
    LANES, exp_each, v_abs, v_add, v_div, v_fma, v_if_equal, v_if_greater, v_log1p, v_max, v_mul, v_nan_unless_finite, v_set,
    v_store, v_sub, vec,
)


cdef void rescale(vec* scores, Py_ssize_t n_classes, const double* step, Py_ssize_t vectors, vec* top) noexcept nogil
cdef void expected_loss(const PlanView* plan, const vec* proba, Py_ssize_t row, Py_ssize_t count, vec* risk) noexcept nogil
cdef void write_values(
    const vec* values, Py_ssize_t width, Py_ssize_t count, const Destination* destination, double* scratch
) noexcept nogil


cdef inline Py_ssize_t add_bias(
    vec* scores, Py_ssize_t n_classes, const double* bias, bint must_be_finite, Py_ssize_t count, vec* top
) noexcept nogil:
    """Add the bias and find each row's top score. Return the first row that has none, or -1.

    This is the check on the input too: NaN or infinity in a row leaves no finite top score.
    """
    cdef vec score, offset
    cdef vec zero = v_set(0.0)
    cdef vec all_faults = zero
    cdef vec best[TILE_VECTORS]
    cdef Py_ssize_t k, v, r
    cdef Py_ssize_t vectors = (count + LANES - 1) // LANES
    cdef double lanes[LANES]
    cdef vec faults[TILE_VECTORS]
    for v in range(vectors):
        best[v] = v_set(-INFINITY)
        faults[v] = zero
    for k in range(n_classes):
        offset = v_set(bias[k])
        for v in range(vectors):
            score = scores[k * TILE_VECTORS + v]
            score = v_add(v_nan_unless_finite(score) if must_be_finite else score, offset)
            scores[k * TILE_VECTORS + v] = score
            best[v] = v_max(score, best[v])
            faults[v] = v_add(score, faults[v])
    for v in range(vectors):
        top[v] = v_if_equal(faults[v], faults[v], best[v], v_set(NAN))  # the maximum can lose a NaN, but the sum cannot
        all_faults = v_fma(top[v], zero, all_faults)
    v_store(lanes, all_faults)
    for v in range(LANES):
        if lanes[v] != 0:
            for r in range(count):
                if not isfinite((<double*>top)[r]):
                    return r
    return -1


cdef inline void to_odds(const vec* scores, Py_ssize_t n_classes, Py_ssize_t vectors, const vec* top, vec* odds) noexcept nogil:
    """odds = exp(scores - top): each class's odds against its row's best class."""
    cdef Py_ssize_t k, v
    for k in range(n_classes):
        for v in range(vectors):
            odds[k * TILE_VECTORS + v] = v_sub(scores[k * TILE_VECTORS + v], top[v])
        if vectors == TILE_VECTORS:
            exp_each(odds + k * TILE_VECTORS, TILE_VECTORS, 1)
    for v in range(vectors if vectors < TILE_VECTORS else 0):
        exp_each(odds + v, n_classes, TILE_VECTORS)


cdef inline void softmax(vec* scores, Py_ssize_t n_classes, Py_ssize_t vectors, const vec* top) noexcept nogil:
    """Replace the scores by probabilities."""
    cdef vec totals[TILE_VECTORS]
    cdef vec larger, smaller
    cdef vec one = v_set(1.0)
    cdef Py_ssize_t k, v
    if n_classes == 2:  # one exp is enough
        for v in range(vectors):
            totals[v] = v_sub(v_set(0.0), v_abs(v_sub(scores[TILE_VECTORS + v], scores[v])))
        exp_each(totals, vectors, 1)
        for v in range(vectors):
            larger = v_div(one, v_add(one, totals[v]))
            smaller = v_mul(totals[v], larger)
            scores[TILE_VECTORS + v] = v_if_equal(scores[v], top[v], smaller, larger)
            scores[v] = v_if_equal(scores[v], top[v], larger, smaller)
        return
    to_odds(scores, n_classes, vectors, top, scores)
    for v in range(vectors):
        totals[v] = v_set(0.0)
    for k in range(n_classes):
        for v in range(vectors):
            totals[v] = v_add(totals[v], scores[k * TILE_VECTORS + v])
    for v in range(vectors):
        totals[v] = v_div(one, totals[v])
    for k in range(n_classes):
        for v in range(vectors):
            scores[k * TILE_VECTORS + v] = v_mul(scores[k * TILE_VECTORS + v], totals[v])


cdef inline void log_softmax(vec* scores, Py_ssize_t n_classes, Py_ssize_t vectors, const vec* top, vec* odds) noexcept nogil:
    """Replace the scores by log-probabilities.

    The best class's odds of 1 are kept out of the sum and added by log1p, so that log P = -1e-30 is not lost.
    """
    cdef vec others[TILE_VECTORS]
    cdef vec ties[TILE_VECTORS]
    cdef vec gap
    cdef vec zero = v_set(0.0)
    cdef Py_ssize_t k, v
    to_odds(scores, n_classes, vectors, top, odds)
    for v in range(vectors):
        others[v] = zero
        ties[v] = v_set(-1.0)
    for k in range(n_classes):
        for v in range(vectors):
            gap = v_sub(scores[k * TILE_VECTORS + v], top[v])
            scores[k * TILE_VECTORS + v] = gap
            others[v] = v_add(others[v], v_if_equal(gap, zero, zero, odds[k * TILE_VECTORS + v]))
            ties[v] = v_add(ties[v], v_if_equal(gap, zero, v_set(1.0), zero))
    for v in range(vectors):
        others[v] = v_log1p(v_add(others[v], ties[v]))
    for k in range(n_classes):
        for v in range(vectors):
            scores[k * TILE_VECTORS + v] = v_sub(scores[k * TILE_VECTORS + v], others[v])


cdef inline void write_choices(
    const PlanView* plan, const vec* values, Py_ssize_t n_choices, bint least, Py_ssize_t count, char* out
) noexcept nogil:
    """Write the label of each row's greatest or least value; ties go to the first."""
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


cdef inline Py_ssize_t finishing_size(const PlanView* plan) noexcept nogil:
    """The doubles of scratch that `finish_tile` needs."""
    return TILE * (plan.n_actions + max(plan.n_actions, plan.n_classes) + 2 * LINE)


cdef inline Py_ssize_t finish_tile(
    const PlanView* plan, vec* scores, const double* bias, bint must_be_finite, Py_ssize_t row, Py_ssize_t count,
    const Destination* destination, double* scratch,
) noexcept nogil:
    """Turn scores[class, r], for the `count` rows from `row` on, into the plan's output.

    Return -1, or the first r that has no finite score. `scores` is overwritten. For probabilities::

        scores += bias[:, None]
        odds = np.exp(scores - scores.max(axis=0))
        out = (odds / odds.sum(axis=0)).T
    """
    cdef vec top[TILE_VECTORS]
    cdef Py_ssize_t i
    cdef Py_ssize_t n_classes = plan.n_classes
    cdef Py_ssize_t vectors = (count + LANES - 1) // LANES
    cdef Py_ssize_t bad_row = add_bias(scores, n_classes, bias, must_be_finite, count, top)
    if bad_row >= 0:
        return bad_row
    for i in range(plan.n_rescalings):
        rescale(scores, n_classes, plan.rescalings + i * (SHIFTS + n_classes), vectors, top)
    if plan.output == LIKELIEST:
        write_choices(plan, scores, n_classes, False, count, destination.data)
        return -1
    cdef Py_ssize_t width = n_classes
    if plan.output == LOG_ODDS:
        width = 1
        for i in range(vectors):
            scores[i] = v_sub(scores[TILE_VECTORS + i], scores[i])
    elif plan.output == LOG_PROBA:
        log_softmax(scores, n_classes, vectors, top, <vec*>scratch)
    elif plan.output != SCORES:
        softmax(scores, n_classes, vectors, top)
    if plan.n_actions:
        expected_loss(plan, scores, row, count, <vec*>scratch)
        scores = <vec*>scratch
        width = plan.n_actions
        scratch += TILE * (width + LINE)
    if plan.output == LEAST_RISK:
        write_choices(plan, scores, width, True, count, destination.data)
    else:
        write_values(scores, width, count, destination, scratch)
    return -1
