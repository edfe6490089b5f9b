"""The ROC sweep. Scores are split by label, each half is sorted alone, and a merge walks the thresholds."""

from libc.math cimport frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

import numpy as np

cdef enum:
    POINTS = 512  # of the curve that the areas look at together

ctypedef fused score:
    double
    float
    int64_t


cdef inline const score* first_of(const score[::1] values) noexcept nogil:
    return &values[0] if values.shape[0] else NULL


def split(const score[:] values not None, const int32_t[::1] codes not None, int32_t positive, score[::1] out not None):
    """Put the negatives' values at the front of `out` and the positives' at its back. Return how many are in front."""
    cdef Py_ssize_t i, front = 0, back = values.shape[0] - 1
    cdef bint is_positive
    if not values.shape[0] == codes.shape[0] == out.shape[0]:
        raise ValueError("expected arrays of one length")
    with nogil:
        for i in range(values.shape[0]):
            # Writing to both ends avoids a branch that random labels would mispredict.
            is_positive = codes[i] == positive
            out[front] = out[back] = values[i]
            front += not is_positive
            back -= is_positive
    return front


cdef inline uint64_t ordered_bits(score value) noexcept nogil:
    cdef double wide = <double>value
    cdef int64_t bits
    if score is int64_t:
        return <uint64_t>value ^ 0x8000000000000000ULL
    else:
        memcpy(&bits, &wide, 8)
        return <uint64_t>bits ^ (<uint64_t>(bits >> 63) | 0x8000000000000000ULL)


def sort_with_order(const score[::1] values not None):
    """(the values in rising order, their former positions). Several times faster than `argsort`.

    A key holds a value's leading bits and then its position, so that a plain vectorised sort carries the
    positions along. An insertion sort mends what the lost bits left out of order, if that is little.
    """
    cdef Py_ssize_t i, j, count = values.shape[0], budget = 2 * count
    cdef uint64_t lowest = ~<uint64_t>0, highest = 0, position_mask = 0
    cdef int spare = 0
    source = np.asarray(values)
    packed, result = np.empty(count, np.uint64), np.empty_like(source)
    cdef uint64_t[::1] keys = packed
    cdef score[::1] ordered = result
    cdef score value
    cdef uint64_t position
    with nogil:
        for i in range(count):
            lowest, highest = min(lowest, ordered_bits(values[i])), max(highest, ordered_bits(values[i]))
        while position_mask < <uint64_t>count:
            position_mask = 2 * position_mask + 1
        while spare < 63 and (highest - lowest) << spare >> 63 == 0:
            spare += 1
        for i in range(count):
            # The top bits 001 make a normal float64, which NumPy sorts faster than an integer.
            keys[i] = ((ordered_bits(values[i]) - lowest) << spare >> 3 | 0x2000000000000000ULL) & ~position_mask | i
    packed.view(np.float64).sort()
    with nogil:
        for i in range(count):
            keys[i] &= position_mask
            ordered[i] = values[keys[i]]
        for i in range(1, count):
            if ordered[i] < ordered[i - 1]:
                value, position, j = ordered[i], keys[i], i
                while j > 0 and value < ordered[j - 1]:
                    ordered[j], keys[j] = ordered[j - 1], keys[j - 1]
                    j -= 1
                ordered[j], keys[j] = value, position
                budget -= i - j
                if budget < 0:
                    break
    order = packed.view(np.int64)
    if budget >= 0:
        return result, order
    mended = result.argsort()
    return result[mended], order[mended]


cdef struct Cursor:
    Py_ssize_t negatives, positives  # not yet passed
    const double* negative_weights  # NULL means 1
    const double* positive_weights
    double false_positives, true_positives


cdef inline Py_ssize_t merge(
    bint weighted, Cursor* cursor, const score* negatives, const score* positives, Py_ssize_t steps,
    double* fps, double* tps, score* thresholds,
) noexcept nogil:
    """Pass up to `steps` scores from the top down. Point 0 is the one in progress; return the last one's index.

    Each score rewrites the current point, or the next one if it differs from the current threshold.
    """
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


cdef Py_ssize_t advance(
    Cursor* cursor, const score* negatives, const score* positives, Py_ssize_t steps, double* fps, double* tps, score* thresholds
) noexcept nogil:
    if cursor.negative_weights != NULL or cursor.positive_weights != NULL:
        return merge(True, cursor, negatives, positives, steps, fps, tps, thresholds)
    return merge(False, cursor, negatives, positives, steps, fps, tps, thresholds)


cdef Cursor cursor_at_top(
    const score[::1] negatives, const score[::1] positives, const double[::1] negative_weights,
    const double[::1] positive_weights, double* fps, double* tps, score* thresholds,
) except *:
    """A cursor above all scores, and point 0 at the origin with a threshold that the top score does not equal."""
    cdef Cursor cursor = Cursor(negatives.shape[0], positives.shape[0], NULL, NULL, 0, 0)
    if negative_weights is not None or positive_weights is not None:
        if len(negative_weights) != len(negatives) or len(positive_weights) != len(positives):
            raise ValueError("expected one weight for each score")
        cursor.negative_weights, cursor.positive_weights = first_of[double](negative_weights), first_of[double](positive_weights)
    fps[0] = tps[0] = thresholds[0] = 0
    while ((cursor.negatives and negatives[cursor.negatives - 1] == thresholds[0])
           or (cursor.positives and positives[cursor.positives - 1] == thresholds[0])):
        thresholds[0] += 1
    return cursor


def curve(const score[::1] negatives not None, const score[::1] positives not None, negative_weights, positive_weights):
    """(false positives, true positives, thresholds) at each distinct score, falling, after the origin."""
    cdef Py_ssize_t size = negatives.shape[0] + positives.shape[0] + 1, last
    arrays = np.empty(size), np.empty(size), np.empty(size, np.asarray(negatives).dtype)
    cdef double[::1] fps = arrays[0], tps = arrays[1]
    cdef score[::1] thresholds = arrays[2]
    cdef Cursor cursor = cursor_at_top[score](negatives, positives, negative_weights, positive_weights, &fps[0], &tps[0], &thresholds[0])
    with nogil:
        last = advance(&cursor, first_of[score](negatives), first_of[score](positives), size, &fps[0], &tps[0], &thresholds[0])
    return tuple([array[:last + 1] if 2 * last > size else array[:last + 1].copy() for array in arrays])


cdef inline double unit_for(const double[::1] weights) noexcept nogil:
    """A power of two that brings these weights near 1 exactly, so that their products stay in range."""
    cdef double heaviest = 0
    cdef Py_ssize_t i
    cdef int exponent
    for i in range(weights.shape[0]):
        heaviest = max(heaviest, weights[i])
    frexp(heaviest, &exponent)
    return ldexp(1, min(-exponent, 1000))


def areas(const score[::1] negatives not None, const score[::1] positives not None,
          const double[::1] negative_weights, const double[::1] positive_weights, bint with_precision):
    """(the area under the ROC curve, average precision or 0), without storing the curve. NaN where undefined."""
    cdef double fps[POINTS + 2]
    cdef double tps[POINTS + 2]
    cdef score thresholds[POINTS + 2]
    cdef Cursor cursor = cursor_at_top[score](negatives, positives, negative_weights, positive_weights, fps + 1, tps + 1, &thresholds[1])
    cdef double fp_unit = 1, tp_unit = 1, area = 0, precision = 0, piece
    cdef Py_ssize_t i, last, closed
    cdef bint done = False
    fps[0] = tps[0] = 0  # the last point that no tie can still change
    if negative_weights is not None:
        fp_unit, tp_unit = unit_for(negative_weights), unit_for(positive_weights)
    with nogil:
        while not done:
            last = 1 + advance(&cursor, first_of[score](negatives), first_of[score](positives), POINTS, fps + 1, tps + 1, &thresholds[1])
            done = not cursor.negatives and not cursor.positives
            closed, piece = last - (not done), 0
            for i in range(1, closed + 1):
                piece += (fps[i] - fps[i - 1]) * fp_unit * (tps[i] * tp_unit + tps[i - 1] * tp_unit)
            area, piece = area + piece, 0
            for i in range(1, closed + 1 if with_precision else 0):
                piece += (tps[i] - tps[i - 1]) * tp_unit * (tps[i] / (tps[i] + fps[i] or 1))
            precision += piece
            fps[0], tps[0] = fps[closed], tps[closed]
            fps[1], tps[1], thresholds[1] = fps[last], tps[last], thresholds[last]
    tp_unit *= cursor.true_positives
    return min(area / (2 * (cursor.false_positives * fp_unit) * tp_unit), 1.0), min(precision / tp_unit, 1.0)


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
