"""Binary search for many values at once."""


cdef inline void find_knots(
    const double* knots, Py_ssize_t n_candidates, const double* x, Py_ssize_t count, Py_ssize_t* below
) noexcept nogil:
    """Move below[r] up to the last knot that is at most x[r], among the `n_candidates` from below[r] on.

    All rows take each step together and without a branch, so that their loads overlap. A NaN moves nothing.
    """
    cdef Py_ssize_t r, half
    while n_candidates > 1:
        half = n_candidates // 2
        n_candidates -= half
        for r in range(count):
            below[r] += half * (knots[below[r] + half] <= x[r])
