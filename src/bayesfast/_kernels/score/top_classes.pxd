"""Finding each row's highest scores: by insertion across the rows of a tile, or with a heap for one row."""

from bayesfast._kernels.score.score_shape cimport highest_of_fold
from bayesfast._kernels.simd.tiles cimport TILE, TILE_VECTORS
from bayesfast._kernels.simd.vector cimport v_if_greater, v_max, v_set, vec


cdef inline void select_top_of_tile(
    const vec* scores, Py_ssize_t n_classes, Py_ssize_t vectors, Py_ssize_t n_top, vec* best, vec* chosen
) noexcept nogil:
    """`select_top` for all of a tile's rows, without a branch. `best` and `chosen` are (n_top, TILE): scores and classes."""
    cdef Py_ssize_t k, v, at
    cdef vec score, position, above, above_position
    for k in range(n_classes):
        for v in range(vectors):
            score, position = scores[k * TILE_VECTORS + v], v_set(k)
            at = min(k, n_top - 1) * TILE_VECTORS + v
            if k >= n_top:
                position = v_if_greater(score, best[at], position, chosen[at])
                score = v_max(score, best[at])
            for _ in range(min(k, n_top - 1)):
                above, above_position = best[at - TILE_VECTORS], chosen[at - TILE_VECTORS]
                best[at] = v_if_greater(score, above, above, score)
                chosen[at] = v_if_greater(score, above, above_position, position)
                position = v_if_greater(score, above, position, above_position)
                score = v_max(score, above)
                at -= TILE_VECTORS
            best[at], chosen[at] = score, position


cdef inline bint ranks_below(const double* scores, Py_ssize_t stride, Py_ssize_t first, Py_ssize_t second) noexcept nogil:
    return scores[first * stride] < scores[second * stride] or (scores[first * stride] == scores[second * stride] and first > second)


cdef inline void sink(
    const double* scores, Py_ssize_t stride, Py_ssize_t* heap, Py_ssize_t size, Py_ssize_t at, Py_ssize_t newcomer
) noexcept nogil:
    """Put a class in the heap's place `at`, and move it down until no class under it ranks below it."""
    cdef Py_ssize_t child = 2 * at + 1
    while child < size:
        child += child + 1 < size and ranks_below(scores, stride, heap[child + 1], heap[child])
        if not ranks_below(scores, stride, heap[child], newcomer):
            break
        heap[at] = heap[child]
        at = child
        child = 2 * at + 1
    heap[at] = newcomer


cdef inline void select_top(
    const double* scores, Py_ssize_t stride, Py_ssize_t n_classes, Py_ssize_t n_top, Py_ssize_t* chosen
) noexcept nogil:
    """chosen = np.argsort(-scores[::stride], kind="stable")[:n_top], for 1 <= n_top <= n_classes.

    The best so far are kept in a heap, whose root is the next to leave.
    """
    cdef Py_ssize_t start, k, last
    for k in range(n_top - 1, -1, -1):
        sink(scores, stride, chosen, n_top, k, k)
    cdef double to_beat = scores[chosen[0] * stride]
    for start from n_top <= start < n_classes by TILE:
        if stride == 1 and start + TILE <= n_classes and highest_of_fold(scores + start) <= to_beat:
            continue
        for k in range(start, min(start + TILE, n_classes)):
            if scores[k * stride] > to_beat:
                sink(scores, stride, chosen, n_top, 0, k)
                to_beat = scores[chosen[0] * stride]
    for k in range(n_top - 1, 0, -1):
        last = chosen[k]
        chosen[k] = chosen[0]
        sink(scores, stride, chosen, k, 0, last)
