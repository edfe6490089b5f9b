"""Moving what one feature does alone out of a table of two."""

from libc.stdint cimport int32_t


cdef enum:
    ROUNDS = 3  # of backfitting, since the means along one axis change those along the other
    MAX_BINS = 256


def move_main_effects(
    double[:, ::1] pair not None, const double[::1] rows not None,
    double[:, ::1] outer not None, const int32_t[::1] outer_bins not None,
    double[:, ::1] inner not None, const int32_t[::1] inner_bins not None, Py_ssize_t inner_size,
):
    """Move the means of a pair's rows and columns into the two single tables. No sum of the three changes.

    `pair` is (outer bins * inner bins, outputs), and `rows` weighs its cells. `outer` and `inner` are (codes, outputs),
    and `outer_bins` and `inner_bins` give each code's bin in the pair.
    """
    cdef double outer_means[MAX_BINS]
    cdef double inner_means[MAX_BINS]
    cdef Py_ssize_t outer_size = pair.shape[0] // max(inner_size, 1)
    cdef Py_ssize_t n_outputs = pair.shape[1]
    cdef Py_ssize_t k, i, _round
    if not (0 < inner_size <= MAX_BINS and 0 < outer_size <= MAX_BINS and outer_size * inner_size == rows.shape[0] == pair.shape[0]
            and outer.shape[1] == inner.shape[1] == n_outputs
            and are_bins(outer_bins, outer.shape[0], outer_size) and are_bins(inner_bins, inner.shape[0], inner_size)):
        raise ValueError("expected tables that suit one another")
    for k in range(n_outputs):
        for i in range(max(outer_size, inner_size)):
            outer_means[i] = 0
            inner_means[i] = 0
        for _round in range(ROUNDS):
            for i in range(outer_size):
                outer_means[i] += remove_mean(&pair[i * inner_size, k], n_outputs, &rows[i * inner_size], 1, inner_size)
            for i in range(inner_size):
                inner_means[i] += remove_mean(&pair[i, k], n_outputs, &rows[i], inner_size, outer_size)
        for i in range(outer.shape[0]):
            outer[i, k] += outer_means[outer_bins[i]]
        for i in range(inner.shape[0]):
            inner[i, k] += inner_means[inner_bins[i]]


cdef bint are_bins(const int32_t[::1] bins, Py_ssize_t n_codes, Py_ssize_t size) noexcept:
    cdef Py_ssize_t i
    for i in range(bins.shape[0]):
        if not 0 <= bins[i] < size:
            return False
    return bins.shape[0] == n_codes


cdef inline double remove_mean(double* weights, Py_ssize_t n_outputs, const double* rows, Py_ssize_t step, Py_ssize_t count) noexcept:
    """Subtract their weighted mean from a line of cells that are `step` apart, and return it."""
    cdef double mean = 0
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count):
        mean += rows[i * step] * weights[i * step * n_outputs]
        total += rows[i * step]
    mean = mean / total if total else 0
    for i in range(count):
        weights[i * step * n_outputs] -= mean
    return mean
