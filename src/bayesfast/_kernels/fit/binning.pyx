"""Bins of about equal weight, and each training row's bin."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from bayesfast._kernels.simd.search cimport Grid, new_search, search, search_bytes

import numpy as np


cdef enum:
    BLOCK = 256


def count_distinct(const double[::1] ordered not None):
    """np.unique(ordered, return_counts=True) of sorted numbers, with float64 counts, leaving out the NaN at the end."""
    cdef Py_ssize_t n = ordered.shape[0]
    values_array = np.empty(n + 1)
    counts_array = np.empty(n + 1)
    cdef double[::1] values = values_array
    cdef double[::1] counts = counts_array
    cdef Py_ssize_t i
    cdef Py_ssize_t n_distinct = 0
    with nogil:
        while n and ordered[n - 1] != ordered[n - 1]:
            n -= 1
        for i in range(n):  # without a branch: the entry of a value is written again for each of its copies
            values[n_distinct] = ordered[i]
            counts[n_distinct] = i + 1
            n_distinct += i + 1 == n or ordered[i] != ordered[i + 1]
        for i in range(n_distinct - 1, 0, -1):
            counts[i] -= counts[i - 1]
    return values_array[:n_distinct], counts_array[:n_distinct]


def group_evenly(const double[::1] counts not None, Py_ssize_t most):
    """Group neighbouring values into at most this many bins of about equal weight. Return each value's bin.

    A value that is heavier than a bin counts as one bin, so that a column of mostly zeros keeps bins for the rest.
    """
    cdef Py_ssize_t n = counts.shape[0]
    if n <= most:
        return np.arange(n, dtype=np.int32)
    result = np.empty(n, np.int32)
    cdef int32_t[::1] bins = result
    cdef double total = 0
    cdef double heaviest = 0
    cdef double limit, light, weight, boundary
    cdef Py_ssize_t i, n_heavy
    cdef Py_ssize_t n_known_heavy = 0
    cdef int32_t current = 0
    with nogil:
        for i in range(n):
            total += counts[i]
            heaviest = max(heaviest, counts[i])
        limit = total / most
        while heaviest > limit:
            n_heavy = 0
            light = 0
            for i in range(n):
                n_heavy += counts[i] > limit
                light += 0 if counts[i] > limit else counts[i]
            if n_heavy <= n_known_heavy or n_heavy >= most or light <= 0:
                break
            n_known_heavy = n_heavy
            limit = light / (most - n_heavy)
        total = 0
        boundary = limit
        for i in range(n):
            weight = min(counts[i], limit)
            if total + weight / 2 >= boundary:
                current += 0 < i and current + 1 < most
                boundary = limit * (<Py_ssize_t>((total + weight / 2) / limit) + 1)
            bins[i] = current
            total += weight
    return result


def write_bins(const double[::1] numbers not None, const double[:] knots not None, uint8_t[::1] out not None):
    """out = np.searchsorted(knots, numbers, "right"), and len(knots) + 1 for NaN."""
    cdef double x[BLOCK]
    cdef int64_t cells[BLOCK]
    cdef Py_ssize_t slots[BLOCK]
    cdef Py_ssize_t first, i, count
    if out.shape[0] != numbers.shape[0] or knots.shape[0] > 254:
        raise ValueError("expected an output for each number, and at most 254 knots")
    cdef double[::1] memory = np.empty(search_bytes(knots.shape[0]) // sizeof(double) + 1)
    cdef Grid grid = new_search(knots, &memory[0])
    with nogil:
        memset(x, 0, sizeof(x))
        for first from 0 <= first < numbers.shape[0] by BLOCK:
            count = min(<Py_ssize_t>BLOCK, numbers.shape[0] - first)
            memcpy(x, &numbers[first], count * sizeof(double))
            search(&grid, x, count, cells, slots)
            for i in range(count):
                out[first + i] = <uint8_t>slots[i]
