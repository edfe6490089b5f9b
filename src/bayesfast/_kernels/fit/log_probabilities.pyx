"""Smoothed counts to log-probabilities, in one pass over tables that may be far larger than their data."""

from libc.math cimport log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef enum:
    MEMO_BITS = 8

cdef struct Logarithm:
    double argument, value


cdef inline double memoised_log(Logarithm* memo, double x) noexcept nogil:
    """log(x), through a small hash table, since most counts are 0 or one of a few small numbers."""
    cdef uint64_t bits
    memcpy(&bits, &x, 8)
    memo += bits * 0x9E3779B97F4A7C15ULL >> (64 - MEMO_BITS)
    if memo.argument != x:
        memo[0] = Logarithm(x, log(x))
    return memo.value


def write_log_probabilities(
    const double[:, :] counts not None, const double[:] alpha not None, const double[:, :] log_totals not None,
    const double[:] class_totals, double[:, ::1] out not None,
):
    """out = np.log(counts + alpha) - log_totals, where `alpha` is (features,) and the rest are (classes, features).

    If `class_totals` of (classes,) is given, count absences: max(class_totals[k] - counts[k, j], 0).
    """
    cdef Logarithm memo[1 << MEMO_BITS]
    cdef Py_ssize_t k, j
    cdef Py_ssize_t n_rows = out.shape[0]
    cdef Py_ssize_t width = out.shape[1]
    cdef double count
    if not (counts.shape[0] == log_totals.shape[0] == n_rows and counts.shape[1] == log_totals.shape[1] == alpha.shape[0] == width
            and (class_totals is None or class_totals.shape[0] == n_rows)):
        raise ValueError("expected arrays that suit the output's shape")
    cdef bint counts_absences = class_totals is not None
    with nogil:
        for j in range(1 << MEMO_BITS):
            memo[j] = Logarithm(1, 0)
        for k in range(n_rows):
            for j in range(width):
                count = max(class_totals[k] - counts[k, j], 0) if counts_absences else counts[k, j]
                out[k, j] = memoised_log(memo, count + alpha[j]) - log_totals[k, j]
