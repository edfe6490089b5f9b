"""The vector type of vector.h, and the elementary functions built on it."""

from libc.math cimport NAN, sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t


cdef extern from "simd/vector.h" nogil:
    enum:
        LANES
        PANEL
        NARROW_PANEL

    ctypedef struct vec:
        pass

    vec v_set(double x)
    vec v_load(const double* source)
    vec v_load_half(const double* source)
    vec v_widen_bytes(const uint8_t* source)
    void v_store(double* target, vec a)
    vec v_add(vec a, vec b)
    vec v_add_integers(vec a, vec b)  # of any unsigned width, as long as no sum overflows
    vec v_sub(vec a, vec b)
    vec v_mul(vec a, vec b)
    vec v_div(vec a, vec b)
    vec v_fma(vec a, vec b, vec c)
    vec v_max(vec a, vec b)
    vec v_and(vec a, uint64_t bits)
    vec v_or(vec a, uint64_t bits)
    vec v_shift_left(vec a, uint64_t places)
    vec v_shift_right(vec a, uint64_t places)
    vec v_if_greater(vec a, vec b, vec yes, vec no)
    vec v_if_equal(vec a, vec b, vec yes, vec no)
    void v_transpose(vec* rows)
    void prefetch(const void* address)
    const bint HAS_TRANSLATE
    int translate16(const uint8_t* source, bint reversed, const uint8_t* table, uint8_t* target)


ctypedef fused vector_source:
    double
    float
    int64_t


cdef inline vec v_widened(const vector_source* source) noexcept nogil:
    """Load LANES values as float64."""
    cdef double lanes[LANES]
    cdef int i
    if vector_source is double:
        return v_load(source)
    else:
        for i in range(LANES):
            lanes[i] = source[i]
        return v_load(lanes)


cdef inline vec v_first_lanes(vec a, Py_ssize_t count) noexcept nogil:
    """Keep the first `count` lanes. The others become 0, even if they are NaN."""
    cdef double[8] numbers = [0, 1, 2, 3, 4, 5, 6, 7]
    return v_if_greater(v_set(count), v_load(numbers), a, v_set(0.0))


cdef inline vec v_abs(vec a) noexcept nogil:
    return v_and(a, 0x7FFFFFFFFFFFFFFFULL)


cdef inline vec v_nan_unless_finite(vec a) noexcept nogil:
    return v_fma(a, v_set(0.0), a)


cdef inline vec v_line(vec x, double intercept, double slope) noexcept nogil:
    """intercept + slope * x."""
    return v_fma(x, v_set(slope), v_set(intercept))


cdef enum:
    EXP_GROUP = 4


cdef inline void exp_group(vec* x, int count, Py_ssize_t step) noexcept nogil:
    """Replace x[0], x[step], ... by their exp, for x <= 0. Subnormal results become 0.

    It computes 2^n exp(r) with |r| <= ln(2)/2. Each operation waits for the one before, so up to EXP_GROUP vectors
    are interleaved to keep the processor busy.
    """
    # Adding 1.5 * 2^52 rounds to an integer and leaves n + 1023 in the low bits.
    cdef double rounder = 6755399441055744.0 + 1023
    # Chebyshev fit of exp(r), from the highest power down.
    cdef double[12] terms = [
        2.510038549551032e-08, 2.7620088445409746e-07, 2.7557268459997064e-06, 2.4801521295954376e-05, 0.00019841269863053618,
        0.0013888888917213717, 0.008333333333330062, 0.04166666666662413, 0.16666666666666669, 0.5000000000000001, 1.0, 1.0]
    cdef vec power[EXP_GROUP]
    cdef vec r[EXP_GROUP]
    cdef vec p[EXP_GROUP]
    cdef vec n
    cdef int i, term
    for i in range(count):
        power[i] = v_line(x[i * step], rounder, 1.4426950408889634)
    for i in range(count):
        n = v_sub(power[i], v_set(rounder))
        r[i] = v_fma(n, v_set(-1.9082149292705877e-10), v_fma(n, v_set(-0.6931471803691238), x[i * step]))
        p[i] = v_set(terms[0])
    for term in range(1, 12):
        for i in range(count):
            p[i] = v_fma(p[i], r[i], v_set(terms[term]))
    for i in range(count):
        x[i * step] = v_if_greater(v_set(-708.0), x[i * step], v_set(0.0), v_mul(p[i], v_shift_left(power[i], 52)))


cdef inline vec v_exp(vec x) noexcept nogil:
    exp_group(&x, 1, 1)
    return x


cdef inline void exp_each(vec* x, Py_ssize_t count, Py_ssize_t step) noexcept nogil:
    """`exp_group` for any number of vectors."""
    cdef Py_ssize_t i
    cdef Py_ssize_t grouped = count - count % EXP_GROUP
    for i from 0 <= i < grouped by EXP_GROUP:
        exp_group(x + i * step, EXP_GROUP, step)
    for i in range(grouped, count):
        exp_group(x + i * step, 1, step)


cdef inline vec v_log(vec x) noexcept nogil:
    """log(x) for a normal x > 0 as n ln(2) + 2 atanh((m - 1) / (m + 1)), with m near 1."""
    cdef vec one = v_set(1.0)
    cdef vec n = v_sub(v_or(v_shift_right(x, 52), 0x4330000000000000ULL), v_set(4503599627370496.0 + 1023))
    cdef vec m = v_or(v_and(x, 0x000FFFFFFFFFFFFFULL), 0x3FF0000000000000ULL)
    n = v_add(n, v_if_greater(m, v_set(1.4142135623730951), one, v_set(0.0)))
    m = v_if_greater(m, v_set(1.4142135623730951), v_mul(m, v_set(0.5)), m)
    cdef vec s = v_div(v_sub(m, one), v_add(m, one))
    cdef vec z = v_mul(s, s)
    cdef vec square = v_mul(z, z)
    # Chebyshev fit of 2 atanh(s) / s in z = s^2.
    cdef vec p = v_line(z, 0.15331710618210773, 0.14616585424888623)
    p = v_fma(p, square, v_line(z, 0.22222211130259878, 0.18182889455674947))
    p = v_fma(p, square, v_line(z, 0.39999999999899444, 0.2857142862600327))
    p = v_fma(p, square, v_line(z, 2.0, 0.666666666666667))
    return v_fma(n, v_set(0.6931471805599453), v_mul(p, s))


cdef inline vec v_log1p(vec x) noexcept nogil:
    """log(1 + x) for x >= 0; the second term restores what rounding 1 + x lost."""
    cdef vec rounded = v_add(x, v_set(1.0))
    return v_add(v_log(rounded), v_div(v_sub(x, v_sub(rounded, v_set(1.0))), rounded))


cdef inline vec v_sqrt(vec x) noexcept nogil:
    cdef double lanes[LANES]
    cdef int i
    v_store(lanes, x)
    for i in range(LANES):
        lanes[i] = sqrt(lanes[i])
    return v_load(lanes)


cdef inline vec v_asinh(vec x) noexcept nogil:
    """asinh(x) for 0 <= x <= 1e150, as log1p(x + x^2 / (1 + sqrt(1 + x^2))), which keeps the digits of a small x."""
    cdef vec one = v_set(1.0)
    cdef vec square = v_mul(x, x)
    return v_log1p(v_add(x, v_div(square, v_add(one, v_sqrt(v_add(one, square))))))


cdef inline vec v_binarize(vec x, double threshold) noexcept nogil:
    """1 above the threshold and 0 elsewhere. NaN and infinity give NaN, so that they are still refused."""
    return v_fma(x, v_set(0.0), v_if_greater(x, v_set(threshold), v_set(1.0), v_set(0.0)))


cdef inline vec v_nan_if_negative(vec x) noexcept nogil:
    return v_if_greater(v_set(0.0), x, v_set(NAN), x)
