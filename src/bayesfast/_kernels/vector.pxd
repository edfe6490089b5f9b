"""The vector type of vector.h, and the elementary functions built on it."""

from libc.stdint cimport uint8_t, uint64_t


cdef extern from "vector.h" nogil:
    enum:
        LANES
        PANEL
        NARROW_PANEL

    ctypedef struct vec:
        pass

    vec v_set(double x)
    vec v_load(const double* source)
    vec v_load_half(const double* source)
    void v_store(double* target, vec a)
    vec v_add(vec a, vec b)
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


cdef inline vec v_abs(vec a) noexcept nogil:
    return v_and(a, 0x7FFFFFFFFFFFFFFFULL)


cdef inline vec v_nan_unless_finite(vec a) noexcept nogil:
    return v_fma(a, v_set(0.0), a)


cdef inline vec v_line(vec x, double intercept, double slope) noexcept nogil:
    return v_fma(x, v_set(slope), v_set(intercept))


cdef inline vec v_exp(vec x) noexcept nogil:
    """exp(x) for x <= 0 as 2^n exp(r), |r| <= ln(2)/2. Subnormal results become 0."""
    # Adding 1.5 * 2^52 rounds to an integer and leaves n + 1023 in the low bits.
    cdef double rounder = 6755399441055744.0 + 1023
    cdef vec biased = v_line(x, rounder, 1.4426950408889634)
    cdef vec n = v_sub(biased, v_set(rounder))
    cdef vec r = v_fma(n, v_set(-1.9082149292705877e-10), v_fma(n, v_set(-0.6931471803691238), x))
    cdef vec square = v_mul(r, r)
    # Chebyshev fit of (exp(r) - 1 - r) / r^2, in pairs of terms to shorten the dependency chain.
    cdef vec p = v_line(r, 2.7620088445409746e-07, 2.510038549551032e-08)
    p = v_fma(p, square, v_line(r, 2.4801521295954376e-05, 2.7557268459997064e-06))
    p = v_fma(p, square, v_line(r, 0.0013888888917213717, 0.00019841269863053618))
    p = v_fma(p, square, v_line(r, 0.04166666666662413, 0.008333333333330062))
    p = v_fma(p, square, v_line(r, 0.5000000000000001, 0.16666666666666669))
    p = v_add(v_fma(p, square, r), v_set(1.0))
    return v_if_greater(v_set(-708.0), x, v_set(0.0), v_mul(p, v_shift_left(biased, 52)))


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
