"""Joining the sorted keys of `_statistics/histogram.py` into bins, by dropping their last bits."""

from libc.stdint cimport int64_t, uint64_t

import numpy as np


cdef enum:
    MAX_BINS = 256
    # Bins are widened until the densest half of the distinct values spans about 2^5 of them, so that a small sample's
    # values are not kept. That stops at 32 bins to each doubling, or about two significant digits.
    BITS_FOR_HALF = 5
    MOST_ROUNDED_BITS = 47


cdef int bits_to_round(const int64_t* distinct, Py_ssize_t n) noexcept nogil:
    """One or two values stay exact, as their mean and variance would give them anyway."""
    cdef Py_ssize_t half = (n - 1) // 2
    cdef Py_ssize_t i
    cdef uint64_t span = ~(<uint64_t>0)
    cdef int bits = 0
    for i in range(n - half):
        span = min(span, <uint64_t>distinct[i + half] - <uint64_t>distinct[i])
    while bits < MOST_ROUNDED_BITS and span >> (bits + BITS_FOR_HALF):
        bits += 1
    return bits


cdef Py_ssize_t keep_distinct(const int64_t* keys, Py_ssize_t n, int bits, int64_t* out) noexcept nogil:
    """Write the distinct keys without their last bits, and return how many they are. `out` may be `keys`."""
    cdef Py_ssize_t i
    cdef Py_ssize_t last = 0
    cdef int64_t key
    cdef int64_t previous = keys[0] >> bits
    out[0] = previous
    for i in range(1, n):
        key = keys[i] >> bits
        last += key != previous
        out[last] = key
        previous = key
    return last + 1


def join_keys(const int64_t[::1] keys not None, const double[:, ::1] counts not None, bint are_exact):
    """(bits dropped, each bin's key, its two counts), from sorted keys that may repeat and their two counts."""
    cdef Py_ssize_t n = keys.shape[0]
    if not n or counts.shape[0] != 2 or counts.shape[1] != n:
        raise ValueError("expected at least one key, and two counts for each")
    bins_array = np.empty(n, np.int64)
    cdef int64_t[::1] bins = bins_array
    cdef Py_ssize_t n_bins = keep_distinct(&keys[0], n, 0, &bins[0])
    cdef int bits = bits_to_round(&bins[0], n_bins) if are_exact else 0
    n_bins = keep_distinct(&bins[0], n_bins, bits, &bins[0])
    while n_bins > MAX_BINS:
        if bits == 63:
            raise ValueError("expected sorted keys")
        bits += 1
        n_bins = keep_distinct(&bins[0], n_bins, 1, &bins[0])
    sums_array = np.empty((2, n_bins))
    cdef double[:, ::1] sums = sums_array
    cdef Py_ssize_t position
    cdef Py_ssize_t i = 0
    cdef double first, second
    for position in range(n_bins):
        first = second = 0
        while i < n and keys[i] >> bits == bins[position]:
            first += counts[0, i]
            second += counts[1, i]
            i += 1
        sums[0, position] = first
        sums[1, position] = second
    return bits, bins_array[:n_bins].copy(), sums_array
