"""Bins of about equal weight, and each training row's bin."""

from libc.stdint cimport int32_t, uint8_t

import numpy as np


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


def write_bins(const double[::1] numbers not None, const double[::1] edges not None, uint8_t[::1] out not None):
    """out = np.searchsorted(edges, numbers), and len(edges) + 1 for NaN. Return whether there was a NaN."""
    cdef Py_ssize_t below[16]
    cdef Py_ssize_t first, i, count, span, half
    cdef Py_ssize_t n_edges = edges.shape[0]
    cdef double x[16]
    cdef bint has_missing = False
    if out.shape[0] != numbers.shape[0] or n_edges > 254:
        raise ValueError("expected an output for each number, and at most 254 edges")
    with nogil:
        for first from 0 <= first < numbers.shape[0] by 16:
            count = min(16, numbers.shape[0] - first)
            for i in range(16):
                below[i] = 0
                x[i] = numbers[first + min(i, count - 1)]
            span = n_edges + 1
            while span > 1:
                half = span >> 1
                for i in range(16):
                    below[i] += half * (edges[below[i] + half - 1] < x[i])
                span -= half
            for i in range(count):
                out[first + i] = <uint8_t>(below[i] if x[i] == x[i] else n_edges + 1)
                has_missing |= x[i] != x[i]
    return has_missing
