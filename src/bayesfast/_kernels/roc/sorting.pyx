"""Splitting scores by label, and sorting each half with its weights."""

cimport numpy as cnp
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from bayesfast._kernels.input.batches cimport FLOAT32, FLOAT64, INT32, INT64, DType, Strided, checked_data, dtype_of, strided

cnp.import_array()


cdef cnp.ndarray reinterpreted(cnp.ndarray array, int type_number):
    """A contiguous vector's memory as another type of the same size. It is several times faster than `view`."""
    cdef cnp.ndarray view = cnp.PyArray_SimpleNewFromData(1, array.shape, type_number, array.data)
    cnp.set_array_base(view, array)
    return view


cdef Py_ssize_t split_into(score_t* out, Strided values, const int32_t* codes, Py_ssize_t count, int32_t positive) noexcept nogil:
    cdef Py_ssize_t i
    cdef Py_ssize_t front = 0
    cdef Py_ssize_t back = count - 1
    cdef bint is_positive
    for i in range(count):
        # Writing to both ends avoids a branch that random labels would mispredict.
        is_positive = codes[i] == positive
        memcpy(out + front, values.data + i * values.stride, sizeof(score_t))
        memcpy(out + back, values.data + i * values.stride, sizeof(score_t))
        front += not is_positive
        back -= is_positive
    return front


def split(cnp.ndarray values not None, cnp.ndarray codes not None, int32_t positive):
    """(the negatives' values, the positives' values), as two parts of a new array. The positives are in reverse order."""
    cdef DType dtype = score_dtype(values)
    cdef Py_ssize_t front
    cdef Py_ssize_t count = values.shape[0]
    cdef const int32_t* labels = <const int32_t*>checked_data(codes, INT32, count, False)
    cdef Strided source = strided(values)
    cdef cnp.ndarray out = new_vector(count, cnp.PyArray_TYPE(values))
    with nogil:
        if dtype == FLOAT32:
            front = split_into(<float*>out.data, source, labels, count, positive)
        else:
            front = split_into(<int64_t*>out.data, source, labels, count, positive)
    return out[:front], out[front:]


cdef inline uint64_t ordered_bits(score_t value) noexcept nogil:
    """An unsigned integer that sorts as the value does."""
    cdef double wide = <double>value
    cdef int64_t bits
    if score_t is int64_t:
        return <uint64_t>value ^ 0x8000000000000000ULL
    else:
        memcpy(&bits, &wide, 8)
        return <uint64_t>bits ^ (<uint64_t>(bits >> 63) | 0x8000000000000000ULL)


cdef object sorted_with_order(const score_t* values, cnp.ndarray source):
    cdef Py_ssize_t i, j
    cdef Py_ssize_t count = source.shape[0]
    cdef Py_ssize_t budget = 2 * count
    cdef uint64_t lowest = ~<uint64_t>0
    cdef uint64_t highest = 0
    cdef uint64_t position_mask = 0
    cdef int spare_bits = 0
    cdef cnp.ndarray packed = new_vector(count, cnp.NPY_FLOAT64)
    cdef cnp.ndarray result = new_vector(count, cnp.PyArray_TYPE(source))
    cdef uint64_t* keys = <uint64_t*>packed.data
    cdef score_t* ordered = <score_t*>result.data
    cdef score_t value
    cdef uint64_t position
    with nogil:
        for i in range(count):
            lowest, highest = min(lowest, ordered_bits(values[i])), max(highest, ordered_bits(values[i]))
        while position_mask < <uint64_t>count:
            position_mask = 2 * position_mask + 1
        while spare_bits < 63 and (highest - lowest) << spare_bits >> 63 == 0:
            spare_bits += 1
        for i in range(count):
            # The top bits 001 make a normal float64, which NumPy sorts faster than an integer.
            keys[i] = ((ordered_bits(values[i]) - lowest) << spare_bits >> 3 | 0x2000000000000000ULL) & ~position_mask | i
    cnp.PyArray_Sort(packed, 0, cnp.NPY_QUICKSORT)
    with nogil:
        for i in range(count):
            keys[i] &= position_mask
            ordered[i] = values[keys[i]]
        for i in range(1, count):
            if ordered[i] < ordered[i - 1]:
                value = ordered[i]
                position = keys[i]
                j = i
                while j > 0 and value < ordered[j - 1]:
                    ordered[j], keys[j] = ordered[j - 1], keys[j - 1]
                    j -= 1
                ordered[j], keys[j] = value, position
                budget -= i - j
                if budget < 0:
                    break
    order = reinterpreted(packed, cnp.NPY_INT64)
    if budget >= 0:
        return result, order
    correction = result.argsort()
    return result[correction], order[correction]


def sort_with_order(cnp.ndarray values not None):
    """(np.sort(values), np.argsort(values)), several times faster than `argsort`.

    A key holds a value's leading bits and then its position, so that a plain vectorised sort carries the positions along.
    Values that differ only in the dropped bits may end out of order. An insertion sort mends a few, and `argsort` many.
    """
    cdef DType dtype = score_dtype(values)
    cdef const void* data = checked_data(values, dtype, 0, False)
    if dtype == FLOAT64:
        return sorted_with_order(<const double*>data, values)
    return sorted_with_order(<const float*>data, values) if dtype == FLOAT32 else sorted_with_order(<const int64_t*>data, values)


def sort_in_place(cnp.ndarray values not None):
    """`sort_with_order` for when the order is not needed."""
    cnp.PyArray_Sort(values, 0, cnp.NPY_QUICKSORT)
    return values, None


cdef bint has_nan(cnp.ndarray values, Py_ssize_t start) noexcept:
    cdef DType dtype = dtype_of(values)
    cdef Py_ssize_t i
    cdef int found = 0
    for i in range(max(start, 0), values.shape[0] if dtype != INT64 else 0):
        found |= isnan((<const double*>values.data)[i] if dtype == FLOAT64 else (<const float*>values.data)[i])
    return found


def sorted_halves(cnp.ndarray scores not None, cnp.ndarray codes not None, int32_t positive, cnp.ndarray weights, run=None):
    """(the negatives' scores, the positives' scores, the weights of each), in rising order. None if a score is NaN.

    `run` is a `map` that sorts the two halves in parallel.
    """
    cdef cnp.ndarray negatives, positives
    sort = sort_in_place if weights is None else sort_with_order
    halves = split(scores, codes, positive)
    results = (sort(halves[0]), sort(halves[1])) if run is None else run(sort, halves)
    (negatives, negative_order), (positives, positive_order) = results
    if weights is None:  # NumPy sorts NaN last
        return None if has_nan(negatives, len(negatives) - 1) or has_nan(positives, len(positives) - 1) else (*halves, None, None)
    if has_nan(negatives, 0) or has_nan(positives, 0):
        return None
    negative_weights, positive_weights = split(weights, codes, positive)
    return negatives, positives, take_into_order(negative_weights, negative_order), take_into_order(positive_weights, positive_order)


cdef cnp.ndarray take_into_order(cnp.ndarray values, cnp.ndarray order):
    """values[order], written over `order`."""
    cdef Py_ssize_t i
    cdef Py_ssize_t count = values.shape[0]
    if order.shape[0] != count:
        raise ValueError("expected one weight for each score")
    cdef int64_t* cells = <int64_t*>checked_data(order, INT64, count, True)
    cdef const int64_t* source = <const int64_t*>checked_data(values, FLOAT64, count, False)
    with nogil:
        for i in range(count):
            cells[i] = source[cells[i]]
    return reinterpreted(order, cnp.NPY_FLOAT64)
