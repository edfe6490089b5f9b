"""The two ways in which scores lie in vectors, so that the finishing step is written once for both.

In a tile, a vector holds one class of several rows. In a row, it holds several classes. Either way, the loops are::

    for k in range(shape.length):
        for v in range(shape.vectors):
            scores[k * TILE_VECTORS + v]

A row is folded to a tile's width, so that its running sums and maxima do not wait for each other either.
"""

from libc.math cimport INFINITY

from bayesfast._kernels.simd.tiles cimport TILE, TILE_VECTORS
from bayesfast._kernels.simd.vector cimport LANES, v_add, v_first_lanes, v_if_greater, v_load, v_max, v_set, v_store, vec


cdef enum:
    MANY_CLASSES = 128  # from this many on, a row's scores fill vectors well


cdef struct Shape:
    bint is_row
    Py_ssize_t n_classes, n_rows
    Py_ssize_t length  # the number of classes in a tile, or of folds in a row
    Py_ssize_t vectors  # the vectors in use, of the TILE_VECTORS that each of those has
    Py_ssize_t class_stride  # doubles from one class of a row to the next


cdef inline Shape tile_shape(Py_ssize_t n_classes, Py_ssize_t n_rows) noexcept nogil:
    return Shape(False, n_classes, n_rows, n_classes, (n_rows + LANES - 1) // LANES, TILE)


cdef inline Shape row_shape(Py_ssize_t n_classes) noexcept nogil:
    return Shape(True, n_classes, 1, (n_classes + TILE - 1) // TILE, TILE_VECTORS, 1)


cdef inline vec class_terms(Shape shape, const double* by_class, Py_ssize_t k, Py_ssize_t v) noexcept nogil:
    """The entries of `by_class` that go with vector (k, v). It must be readable up to a whole fold."""
    return v_load(by_class + k * TILE + v * LANES) if shape.is_row else v_set(by_class[k])


cdef inline vec without_padding(Shape shape, vec scores, Py_ssize_t k, Py_ssize_t v) noexcept nogil:
    """Vector (k, v) of the scores, with -inf in any lanes past the last class."""
    cdef vec is_class
    if shape.is_row and k == shape.length - 1:
        is_class = v_first_lanes(v_set(1.0), shape.n_classes - k * TILE - v * LANES)
        return v_if_greater(is_class, v_set(0.0), scores, v_set(-INFINITY))
    return scores


cdef inline double highest_of_fold(const double* scores) noexcept nogil:
    cdef double lanes[LANES]
    cdef vec highest = v_load(scores)
    cdef int i
    for i in range(1, TILE_VECTORS):
        highest = v_max(v_load(scores + i * LANES), highest)
    v_store(lanes, highest)
    for i in range(1, LANES):
        lanes[0] = lanes[i] if lanes[i] > lanes[0] else lanes[0]
    return lanes[0]


cdef inline void complete_max(Shape shape, vec* running) noexcept nogil:
    """Complete running maxima along the classes, so that each lane holds its row's."""
    cdef vec highest
    cdef int v
    if shape.is_row:
        highest = v_set(highest_of_fold(<const double*>running))
        for v in range(TILE_VECTORS):
            running[v] = highest


cdef inline void complete_sum(Shape shape, vec* running) noexcept nogil:
    """Complete running sums along the classes, so that each lane holds its row's."""
    cdef double lanes[LANES]
    cdef int i
    if shape.is_row:
        for i in range(1, TILE_VECTORS):
            running[0] = v_add(running[0], running[i])
        v_store(lanes, running[0])
        for i in range(1, LANES):
            lanes[0] += lanes[i]
        for i in range(TILE_VECTORS):
            running[i] = v_set(lanes[0])
