"""Smoothed counts to log-probabilities, in one pass over tables that may be far larger than their data."""

from libc.math cimport log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

cdef enum:
    MEMO_BITS = 8

cdef struct Logarithm:
    double argument, value


cdef inline double remembered_log(Logarithm* memo, double x) noexcept nogil:
    """Most counts are 0 or one of a few small numbers."""
    cdef uint64_t bits
    memcpy(&bits, &x, 8)
    memo += bits * 0x9E3779B97F4A7C15ULL >> (64 - MEMO_BITS)
    if memo.argument != x:
        memo[0] = Logarithm(x, log(x))
    return memo.value


def write_log_shares(const double[:, :] counts not None, const double[:] alpha not None, const double[:, :] log_totals not None,
                     const double[:] wholes, double[:, ::1] out not None):
    """out = log(counts + alpha) - log_totals. With `wholes`, each row's counts are what it lacks of its whole."""
    cdef Logarithm memo[1 << MEMO_BITS]
    cdef Py_ssize_t k, j, n_rows = out.shape[0], width = out.shape[1]
    cdef double count
    if not (counts.shape[0] == log_totals.shape[0] == n_rows and counts.shape[1] == log_totals.shape[1] == alpha.shape[0] == width
            and (wholes is None or wholes.shape[0] == n_rows)):
        raise ValueError("expected arrays that suit the output's shape")
    cdef bint lacking = wholes is not None
    with nogil:
        for j in range(1 << MEMO_BITS):
            memo[j] = Logarithm(1, 0)
        for k in range(n_rows):
            for j in range(width):
                count = max(wholes[k] - counts[k, j], 0) if lacking else counts[k, j]
                out[k, j] = remembered_log(memo, count + alpha[j]) - log_totals[k, j]
