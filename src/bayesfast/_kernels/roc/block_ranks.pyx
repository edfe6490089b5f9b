"""Ranking each class's positives among negatives that arrive a block of rows at a time."""

from libc.stdint cimport int64_t


def add_ranks(
    const double[:, ::1] negatives not None, const double[::1] positives not None, const int64_t[::1] stops not None,
    int64_t[::1] below not None, int64_t[::1] not_above not None,
):
    """Add to `below` and `not_above` how many of its class's negatives score less than each positive, and no more.

    Class k has `negatives[k]` and `positives[stops[k - 1]:stops[k]]`, both in rising order. NaN comes last, and never counts.
    """
    cdef Py_ssize_t k, i, n_below, n_not_above
    cdef Py_ssize_t n_negatives = negatives.shape[1]
    cdef Py_ssize_t start = 0
    if not (stops.shape[0] == negatives.shape[0] and positives.shape[0] == below.shape[0] == not_above.shape[0]):
        raise ValueError("expected a stop for each class, and two counts for each positive")
    with nogil:
        for k in range(stops.shape[0]):
            n_below = n_not_above = 0
            for i in range(start, min(stops[k], positives.shape[0])):
                while n_below < n_negatives and negatives[k, n_below] < positives[i]:
                    n_below += 1
                n_not_above = max(n_below, n_not_above)
                while n_not_above < n_negatives and negatives[k, n_not_above] == positives[i]:
                    n_not_above += 1
                below[i] += n_below
                not_above[i] += n_not_above
            start = max(start, stops[k])
