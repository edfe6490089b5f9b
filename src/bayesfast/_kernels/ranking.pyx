"""The ROC sweep. Scores are split by label, each half is sorted alone, and a merge walks the thresholds.

Arrays are read through NumPy's C API: memoryviews and their dispatch would cost more than ranking 100 scores.
"""

cimport numpy as cnp
from libc.math cimport NAN, frexp, isnan, ldexp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from bayesfast._kernels.batches cimport FLOAT32, FLOAT64, INT32, INT64, DType, Strided, checked_data, dtype_of, strided
from bayesfast._kernels.vector cimport *

from bayesfast._kernels.labels import are_plain_weights, own_codes

cnp.import_array()

cdef enum:
    POINTS = 512  # of the curve that the areas look at together

ctypedef fused score:
    double
    float
    int64_t


cdef DType score_type(cnp.ndarray scores) except *:
    cdef DType dtype = dtype_of(scores)
    if scores.ndim != 1 or dtype not in (FLOAT64, FLOAT32, INT64):
        raise TypeError("expected a 1-D array of float64, float32 or int64")
    return dtype


cdef inline cnp.ndarray new_array(cnp.npy_intp count, int type_number):
    return cnp.PyArray_EMPTY(1, &count, type_number, False)


include "sorting.pxi"


cdef struct Cursor:
    Py_ssize_t negatives, positives  # not yet passed
    const void* negative_scores  # rising
    const void* positive_scores
    const double* negative_weights  # NULL means 1
    const double* positive_weights
    double false_positives, true_positives


cdef Cursor cursor_at_top(
    cnp.ndarray negatives, cnp.ndarray positives, cnp.ndarray negative_weights, cnp.ndarray positive_weights
) except *:
    cdef DType dtype = score_type(negatives)
    if score_type(positives) != dtype or (negative_weights is None) != (positive_weights is None):
        raise TypeError("expected two halves of one kind")
    return Cursor(
        negatives.shape[0], positives.shape[0], checked_data(negatives, dtype, 0, False), checked_data(positives, dtype, 0, False),
        <const double*>checked_data(negative_weights, FLOAT64, negatives.shape[0], False),
        <const double*>checked_data(positive_weights, FLOAT64, positives.shape[0], False), 0, 0,
    )


cdef inline void set_origin(const Cursor* cursor, double* fps, double* tps, score* thresholds) noexcept nogil:
    """Point 0 is the origin, with a threshold that the top score does not equal."""
    fps[0] = tps[0] = thresholds[0] = 0
    while ((cursor.negatives and (<const score*>cursor.negative_scores)[cursor.negatives - 1] == thresholds[0])
           or (cursor.positives and (<const score*>cursor.positive_scores)[cursor.positives - 1] == thresholds[0])):
        thresholds[0] += 1


cdef inline Py_ssize_t merge(bint weighted, Cursor* cursor, Py_ssize_t steps, double* fps, double* tps, score* thresholds) noexcept nogil:
    """Pass up to `steps` scores from the top down. Point 0 is the one in progress; return the last one's index.

    Each score rewrites the current point, or the next one if it differs from the current threshold.
    """
    cdef const score* negatives = <const score*>cursor.negative_scores
    cdef const score* positives = <const score*>cursor.positive_scores
    cdef Py_ssize_t i = cursor.negatives, j = cursor.positives, point = 0, is_positive
    cdef double fp = cursor.false_positives, tp = cursor.true_positives
    cdef score value, last = thresholds[0]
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
            fps[point], tps[point], thresholds[point], last = fp, tp, value, value
        steps -= cursor.negatives + cursor.positives - i - j
        cursor.negatives, cursor.positives = i, j
    cursor.false_positives, cursor.true_positives = fp, tp
    return point


cdef Py_ssize_t advance(Cursor* cursor, Py_ssize_t steps, double* fps, double* tps, score* thresholds) noexcept nogil:
    if cursor.negative_weights != NULL:
        return merge(True, cursor, steps, fps, tps, thresholds)
    return merge(False, cursor, steps, fps, tps, thresholds)


cdef Py_ssize_t trace(Cursor* cursor, double* fps, double* tps, score* thresholds) noexcept nogil:
    set_origin(cursor, fps, tps, thresholds)
    return advance(cursor, cursor.negatives + cursor.positives, fps, tps, thresholds)


def curve(cnp.ndarray negatives not None, cnp.ndarray positives not None, cnp.ndarray negative_weights, cnp.ndarray positive_weights):
    """(false positives, true positives, thresholds) at each distinct score, falling, after the origin."""
    cdef Cursor cursor = cursor_at_top(negatives, positives, negative_weights, positive_weights)
    cdef DType dtype = dtype_of(negatives)
    cdef Py_ssize_t size = cursor.negatives + cursor.positives + 1, last
    cdef cnp.ndarray fps = new_array(size, cnp.NPY_FLOAT64), tps = new_array(size, cnp.NPY_FLOAT64)
    cdef cnp.ndarray thresholds = new_array(size, cnp.PyArray_TYPE(negatives))
    with nogil:
        if dtype == FLOAT64:
            last = trace(&cursor, <double*>fps.data, <double*>tps.data, <double*>thresholds.data)
        elif dtype == FLOAT32:
            last = trace(&cursor, <double*>fps.data, <double*>tps.data, <float*>thresholds.data)
        else:
            last = trace(&cursor, <double*>fps.data, <double*>tps.data, <int64_t*>thresholds.data)
    return tuple([array[:last + 1] if 2 * last > size else array[:last + 1].copy() for array in (fps, tps, thresholds)])


cdef inline double unit_for(const double* weights, Py_ssize_t count) noexcept nogil:
    """A power of two that brings these weights near 1 exactly, so that their products stay in range."""
    cdef double heaviest = 0
    cdef Py_ssize_t i
    cdef int exponent
    for i in range(count if weights != NULL else 0):
        heaviest = max(heaviest, weights[i])
    frexp(heaviest, &exponent)
    return ldexp(1, min(-exponent, 1000))


cdef inline vec half_points(const score* negatives, const score* positives) noexcept nogil:
    """For each of LANES negatives: 2 for each of LANES positives above it, and 1 for each that ties."""
    cdef vec positive, negative = v_widened(negatives), one = v_set(1.0), zero = v_set(0.0), wins = zero, losses = zero
    cdef int i
    for i in range(LANES):
        positive = v_set(positives[i])
        wins = v_add(wins, v_if_greater(positive, negative, one, zero))
        losses = v_add(losses, v_if_greater(negative, positive, one, zero))
    return v_add(v_sub(wins, losses), v_set(LANES))


cdef double share_of_pairs(const score* negatives, Py_ssize_t n_negatives, const score* positives, Py_ssize_t n_positives) noexcept nogil:
    """The unweighted area, a few times sooner than by a merge. Every pair with a score before i or j has been counted."""
    cdef Py_ssize_t i = 0, j = 0, passed, first_negative, first_positive
    cdef int64_t points = 0
    cdef vec in_blocks = v_set(0.0)
    cdef double lanes[LANES]
    cdef score lowest
    while i < n_negatives and j < n_positives:
        # Compare two blocks, and pass the one that ends lower. Where they end in a tie, it may go on in the next ones.
        while (score is not int64_t and i + LANES <= n_negatives and j + LANES <= n_positives
               and negatives[i + LANES - 1] != positives[j + LANES - 1]):
            in_blocks = v_add(in_blocks, half_points(negatives + i, positives + j))
            passed = LANES * (negatives[i + LANES - 1] < positives[j + LANES - 1])
            points += 2 * passed * (n_positives - j - LANES)
            i += passed
            j += LANES - passed
        if i < n_negatives and j < n_positives:
            lowest, first_negative, first_positive = min(negatives[i], positives[j]), i, j
            while i < n_negatives and not negatives[i] > lowest:
                i += 1
            while j < n_positives and not positives[j] > lowest:
                j += 1
            points += (i - first_negative) * (2 * n_positives - j - first_positive)
    v_store(lanes, in_blocks)
    for i in range(LANES):
        points += <int64_t>lanes[i]
    return points / (2.0 * n_negatives * n_positives)


cdef double integrate(Cursor* cursor, bint precision, score _kind) noexcept nogil:
    if not precision and cursor.negative_weights == NULL:
        return share_of_pairs(<const score*>cursor.negative_scores, cursor.negatives,
                              <const score*>cursor.positive_scores, cursor.positives)
    cdef double fps[POINTS + 2]
    cdef double tps[POINTS + 2]
    cdef score thresholds[POINTS + 2]
    cdef double fp_unit = unit_for(cursor.negative_weights, cursor.negatives)
    cdef double tp_unit = unit_for(cursor.positive_weights, cursor.positives), total = 0, piece
    cdef Py_ssize_t i, last, closed
    cdef bint done = False
    set_origin(cursor, fps + 1, tps + 1, &thresholds[1])
    fps[0] = tps[0] = 0  # the last point that no tie can still change
    while not done:
        last = 1 + advance(cursor, POINTS, fps + 1, tps + 1, &thresholds[1])
        done = not cursor.negatives and not cursor.positives
        closed, piece = last - (not done), 0
        for i in range(1, closed + 1):
            if precision:
                piece += (tps[i] - tps[i - 1]) * tp_unit * (tps[i] / (tps[i] + fps[i] or 1))
            else:
                piece += (fps[i] - fps[i - 1]) * fp_unit * (tps[i] * tp_unit + tps[i - 1] * tp_unit)
        total += piece
        fps[0], tps[0] = fps[closed], tps[closed]
        fps[1], tps[1], thresholds[1] = fps[last], tps[last], thresholds[last]
    return min(total / ((1 if precision else 2 * (cursor.false_positives * fp_unit)) * (cursor.true_positives * tp_unit)), 1.0)


cpdef double area(
    cnp.ndarray negatives, cnp.ndarray positives, cnp.ndarray negative_weights, cnp.ndarray positive_weights, bint precision
) except? -1:
    """The area under the ROC curve or else average precision, without storing the curve. NaN where undefined."""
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


def drop_intermediate(double[::1] fps not None, double[::1] tps not None, score[::1] thresholds not None, bint by_recall):
    """Move the points to keep to the front, and return how many they are. Both ends stay.

    An inner point goes if the steps before and after it are equal or, `by_recall`, if neither finds a positive.
    """
    cdef Py_ssize_t i, kept = 1, count = fps.shape[0]
    if not count == tps.shape[0] == thresholds.shape[0]:
        raise ValueError("expected arrays of one length")
    if count < 3:
        return count
    cdef double fp = fps[1], tp = tps[1], fp_step = fps[1] - fps[0], tp_step = tps[1] - tps[0], next_fp, next_tp
    with nogil:
        for i in range(1, count - 1):
            next_fp, next_tp = fps[i + 1], tps[i + 1]
            fps[kept], tps[kept], thresholds[kept] = fp, tp, thresholds[i]
            if by_recall:
                kept += (tp_step != 0) | (next_tp != tp)
            else:
                kept += (next_fp - fp != fp_step) | (next_tp - tp != tp_step)
            fp_step, tp_step, fp, tp = next_fp - fp, next_tp - tp, next_fp, next_tp
        fps[kept], tps[kept], thresholds[kept] = fp, tp, thresholds[count - 1]
    return kept + 1
