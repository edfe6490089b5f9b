"""The ROC sweep. Scores are split by label, each half is sorted alone, and a merge walks the thresholds.

Arrays are read through NumPy's C API: memoryviews and their dispatch would cost more than ranking 100 scores.
"""

cimport numpy as cnp
from libc.math cimport NAN, frexp, ldexp
from libc.stdint cimport int64_t

from bayesfast._kernels.input.batches cimport FLOAT32, FLOAT64, INT64, DType, checked_data, dtype_of
from bayesfast._kernels.roc.sorting cimport new_vector, score_dtype, score_t
from bayesfast._kernels.simd.vector cimport LANES, v_add, v_if_greater, v_set, v_store, v_sub, v_widened, vec

from bayesfast._kernels.input.labels import are_plain_weights, own_codes
from bayesfast._kernels.roc.sorting import sorted_halves

cnp.import_array()


cdef enum:
    POINTS = 512  # points of the curve that `integrate` holds at a time

cdef struct Cursor:  # a threshold on its way down through both sorted halves
    Py_ssize_t negatives, positives  # how many of each are still below the threshold
    const void* negative_scores  # rising
    const void* positive_scores
    const double* negative_weights  # NULL means 1
    const double* positive_weights
    double false_positives, true_positives


cdef Cursor cursor_at_top(
    cnp.ndarray negatives, cnp.ndarray positives, cnp.ndarray negative_weights, cnp.ndarray positive_weights
) except *:
    cdef DType dtype = score_dtype(negatives)
    if score_dtype(positives) != dtype or (negative_weights is None) != (positive_weights is None):
        raise TypeError("expected two halves of one kind")
    return Cursor(
        negatives.shape[0], positives.shape[0], checked_data(negatives, dtype, 0, False),
        checked_data(positives, dtype, 0, False),
        <const double*>checked_data(negative_weights, FLOAT64, negatives.shape[0], False),
        <const double*>checked_data(positive_weights, FLOAT64, positives.shape[0], False), 0, 0,
    )


cdef inline void set_origin(const Cursor* cursor, double* fps, double* tps, score_t* thresholds) noexcept nogil:
    """Write point 0, the origin, with a threshold that differs from the top score."""
    fps[0] = tps[0] = thresholds[0] = 0
    while ((cursor.negatives and (<const score_t*>cursor.negative_scores)[cursor.negatives - 1] == thresholds[0])
           or (cursor.positives and (<const score_t*>cursor.positive_scores)[cursor.positives - 1] == thresholds[0])):
        thresholds[0] += 1


cdef inline Py_ssize_t merge(
    bint weighted, Cursor* cursor, Py_ssize_t steps, double* fps, double* tps, score_t* thresholds
) noexcept nogil:
    """Move the threshold down past up to `steps` scores, and return the index of the last point written.

    Point 0 is the one in progress. A score that ties with the current point updates it, and any other starts the next.
    """
    cdef const score_t* negatives = <const score_t*>cursor.negative_scores
    cdef const score_t* positives = <const score_t*>cursor.positive_scores
    cdef Py_ssize_t is_positive
    cdef Py_ssize_t i = cursor.negatives
    cdef Py_ssize_t j = cursor.positives
    cdef Py_ssize_t point = 0
    cdef double fp = cursor.false_positives
    cdef double tp = cursor.true_positives
    cdef score_t value
    cdef score_t last = thresholds[0]
    cdef Py_ssize_t both
    while steps and (i or j):
        both = min(steps, i, j)
        for _ in range(both or min(steps, i + j)):
            if both:
                is_positive = positives[j - 1] > negatives[i - 1]
                value = max(negatives[i - 1], positives[j - 1])
            else:
                is_positive = j > 0
                value = positives[j - 1] if is_positive else negatives[i - 1]
            if not weighted:
                tp += is_positive
                fp += 1 - is_positive
            elif both:
                tp += cursor.positive_weights[j - 1] * is_positive
                fp += cursor.negative_weights[i - 1] * (1 - is_positive)
            elif is_positive:
                tp += cursor.positive_weights[j - 1]
            else:
                fp += cursor.negative_weights[i - 1]
            j -= is_positive
            i -= 1 - is_positive
            point += value != last
            fps[point], tps[point], thresholds[point] = fp, tp, value
            last = value
        steps -= cursor.negatives + cursor.positives - i - j
        cursor.negatives, cursor.positives = i, j
    cursor.false_positives, cursor.true_positives = fp, tp
    return point


cdef Py_ssize_t advance(Cursor* cursor, Py_ssize_t steps, double* fps, double* tps, score_t* thresholds) noexcept nogil:
    if cursor.negative_weights != NULL:
        return merge(True, cursor, steps, fps, tps, thresholds)
    return merge(False, cursor, steps, fps, tps, thresholds)


cdef Py_ssize_t trace(Cursor* cursor, double* fps, double* tps, score_t* thresholds) noexcept nogil:
    set_origin(cursor, fps, tps, thresholds)
    return advance(cursor, cursor.negatives + cursor.positives, fps, tps, thresholds)


def curve(
    cnp.ndarray negatives not None, cnp.ndarray positives not None, cnp.ndarray negative_weights, cnp.ndarray positive_weights
):
    """(false positives, true positives, thresholds): the origin, and then each distinct score from the top down.

    Both halves are sorted in rising order. After the origin, in NumPy::

        thresholds = np.unique(np.concatenate([negatives, positives]))[::-1]
        fps = (negatives >= thresholds[:, None]) @ negative_weights
        tps = (positives >= thresholds[:, None]) @ positive_weights
    """
    cdef Cursor cursor = cursor_at_top(negatives, positives, negative_weights, positive_weights)
    cdef DType dtype = dtype_of(negatives)
    cdef Py_ssize_t last
    cdef Py_ssize_t size = cursor.negatives + cursor.positives + 1
    cdef cnp.ndarray fps = new_vector(size, cnp.NPY_FLOAT64)
    cdef cnp.ndarray tps = new_vector(size, cnp.NPY_FLOAT64)
    cdef cnp.ndarray thresholds = new_vector(size, cnp.PyArray_TYPE(negatives))
    with nogil:
        if dtype == FLOAT64:
            last = trace(&cursor, <double*>fps.data, <double*>tps.data, <double*>thresholds.data)
        elif dtype == FLOAT32:
            last = trace(&cursor, <double*>fps.data, <double*>tps.data, <float*>thresholds.data)
        else:
            last = trace(&cursor, <double*>fps.data, <double*>tps.data, <int64_t*>thresholds.data)
    return tuple([array[:last + 1] if 2 * last > size else array[:last + 1].copy() for array in (fps, tps, thresholds)])


cdef inline double weight_scale(const double* weights, Py_ssize_t count) noexcept nogil:
    """A power of two that brings these weights near 1 exactly, so that their products stay in range."""
    cdef double heaviest = 0
    cdef Py_ssize_t i
    cdef int exponent
    for i in range(count if weights != NULL else 0):
        heaviest = max(heaviest, weights[i])
    frexp(heaviest, &exponent)
    return ldexp(1, min(-exponent, 1000))


cdef inline vec doubled_wins(const score_t* negatives, const score_t* positives) noexcept nogil:
    """For each of LANES negatives: 2 for each of LANES positives above it, and 1 for each that ties."""
    cdef vec positive
    cdef vec negative = v_widened(negatives)
    cdef vec one = v_set(1.0)
    cdef vec zero = v_set(0.0)
    cdef vec wins = zero
    cdef vec losses = zero
    cdef int i
    for i in range(LANES):
        positive = v_set(positives[i])
        wins = v_add(wins, v_if_greater(positive, negative, one, zero))
        losses = v_add(losses, v_if_greater(negative, positive, one, zero))
    return v_add(v_sub(wins, losses), v_set(LANES))


cdef double mann_whitney_area(
    const score_t* negatives, Py_ssize_t n_negatives, const score_t* positives, Py_ssize_t n_positives
) noexcept nogil:
    """The unweighted area under the ROC curve, a few times faster than by a merge. In NumPy::

        np.mean((positives[:, None] > negatives) + 0.5 * (positives[:, None] == negatives))

    Throughout the loop, every pair with a negative before i or a positive before j has been counted.
    """
    cdef Py_ssize_t passed, first_negative, first_positive
    cdef Py_ssize_t i = 0
    cdef Py_ssize_t j = 0
    cdef int64_t points = 0
    cdef vec in_blocks = v_set(0.0)
    cdef double lanes[LANES]
    cdef score_t lowest
    while i < n_negatives and j < n_positives:
        # Compare two blocks, and pass the one that ends lower. A tie at their ends may continue, so it is counted below.
        while (score_t is not int64_t and i + LANES <= n_negatives and j + LANES <= n_positives
               and negatives[i + LANES - 1] != positives[j + LANES - 1]):
            in_blocks = v_add(in_blocks, doubled_wins(negatives + i, positives + j))
            passed = LANES * (negatives[i + LANES - 1] < positives[j + LANES - 1])
            points += 2 * passed * (n_positives - j - LANES)
            i += passed
            j += LANES - passed
        if i < n_negatives and j < n_positives:
            lowest = min(negatives[i], positives[j])
            first_negative = i
            first_positive = j
            while i < n_negatives and not negatives[i] > lowest:
                i += 1
            while j < n_positives and not positives[j] > lowest:
                j += 1
            points += (i - first_negative) * (2 * n_positives - j - first_positive)
    v_store(lanes, in_blocks)
    for i in range(LANES):
        points += <int64_t>lanes[i]
    return points / (2.0 * n_negatives * n_positives)


cdef double integrate(Cursor* cursor, bint precision, score_t _kind) noexcept nogil:
    """The body of `area`. The last argument only selects the scores' type."""
    if not precision and cursor.negative_weights == NULL:
        return mann_whitney_area(
            <const score_t*>cursor.negative_scores, cursor.negatives, <const score_t*>cursor.positive_scores, cursor.positives
        )
    cdef double fps[POINTS + 2]
    cdef double tps[POINTS + 2]
    cdef score_t thresholds[POINTS + 2]
    cdef double fp_scale = weight_scale(cursor.negative_weights, cursor.negatives)
    cdef double piece
    cdef double tp_scale = weight_scale(cursor.positive_weights, cursor.positives)
    cdef double total = 0
    cdef Py_ssize_t i, last, closed
    cdef bint done = False
    set_origin(cursor, fps + 1, tps + 1, &thresholds[1])
    fps[0] = tps[0] = 0  # the last point that no tie can still change
    while not done:
        last = 1 + advance(cursor, POINTS, fps + 1, tps + 1, &thresholds[1])
        done = not cursor.negatives and not cursor.positives
        closed = last - (not done)
        piece = 0
        for i in range(1, closed + 1):
            if precision:
                piece += (tps[i] - tps[i - 1]) * tp_scale * (tps[i] / (tps[i] + fps[i] or 1))
            else:
                piece += (fps[i] - fps[i - 1]) * fp_scale * (tps[i] * tp_scale + tps[i - 1] * tp_scale)
        total += piece
        fps[0], tps[0] = fps[closed], tps[closed]
        fps[1], tps[1], thresholds[1] = fps[last], tps[last], thresholds[last]
    return min(total / ((1 if precision else 2 * (cursor.false_positives * fp_scale)) * (cursor.true_positives * tp_scale)), 1.0)


cpdef double area(
    cnp.ndarray negatives, cnp.ndarray positives, cnp.ndarray negative_weights, cnp.ndarray positive_weights, bint precision
) except? -1:
    """The area under the ROC curve, or average precision if `precision`, without storing the curve. NaN where undefined."""
    if negatives is None or positives is None:
        raise TypeError("expected two arrays")
    cdef Cursor cursor = cursor_at_top(negatives, positives, negative_weights, positive_weights)
    cdef DType dtype = dtype_of(negatives)
    with nogil:
        if dtype == FLOAT64:
            return integrate(&cursor, precision, <double>0)
        return integrate(&cursor, precision, <float>0) if dtype == FLOAT32 else integrate(&cursor, precision, <int64_t>0)


def plain_roc_area(labels, scores, weights, Py_ssize_t most):
    """The fast path: the area for up to `most` valid scores and labels of 0 and 1 in arrays, and NaN for anything else."""
    if not (cnp.PyArray_CheckExact(labels) and cnp.PyArray_CheckExact(scores) and cnp.PyArray_NDIM(labels) == cnp.PyArray_NDIM(scores) == 1
            and cnp.PyArray_SIZE(labels) == cnp.PyArray_SIZE(scores) <= most and dtype_of(scores) in (FLOAT64, FLOAT32, INT64)
            and (weights is None or are_plain_weights(weights, len(scores)))):
        return NAN
    coded = own_codes(labels)
    halves = sorted_halves(scores, coded[0], 1, weights) if coded and coded[1] == 2 else None
    return NAN if halves is None else area(halves[0], halves[1], halves[2], halves[3], False)


def drop_intermediate(double[::1] fps not None, double[::1] tps not None, score_t[::1] thresholds not None, bint by_recall):
    """Move the points to keep to the front, and return how many they are. Both ends stay.

    An inner point is dropped if the steps before and after it are equal. With `by_recall`, it is dropped if neither
    step adds a true positive.
    """
    cdef Py_ssize_t i
    cdef Py_ssize_t kept = 1
    cdef Py_ssize_t count = fps.shape[0]
    if not count == tps.shape[0] == thresholds.shape[0]:
        raise ValueError("expected arrays of one length")
    if count < 3:
        return count
    cdef double next_fp, next_tp
    cdef double fp = fps[1]
    cdef double tp = tps[1]
    cdef double fp_step = fps[1] - fps[0]
    cdef double tp_step = tps[1] - tps[0]
    with nogil:
        for i in range(1, count - 1):
            next_fp, next_tp = fps[i + 1], tps[i + 1]
            fps[kept], tps[kept], thresholds[kept] = fp, tp, thresholds[i]
            if by_recall:
                kept += (tp_step != 0) | (next_tp != tp)
            else:
                kept += (next_fp - fp != fp_step) | (next_tp - tp != tp_step)
            fp_step = next_fp - fp
            tp_step = next_tp - tp
            fp = next_fp
            tp = next_tp
        fps[kept], tps[kept], thresholds[kept] = fp, tp, thresholds[count - 1]
    return kept + 1
