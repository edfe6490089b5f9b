"""The two ways in which scores lie in vectors, so that the finishing step is written once for both.

In a tile, a vector holds one class of several rows. In a row, it holds several classes. Either way, the loops are::

    for k in range(shape.length):
        for v in range(shape.vectors):
            scores[k * shape.step + v]
"""

from libc.math cimport INFINITY

from bayesfast._kernels.simd.tiles cimport TILE, TILE_VECTORS
from bayesfast._kernels.simd.vector cimport LANES, v_if_greater, v_load, v_set, v_store, vec


cdef struct Shape:
    bint is_row
    Py_ssize_t n_classes, n_rows
    Py_ssize_t length, step  # the number of vectors along the classes, and the distance between them
    Py_ssize_t vectors  # the number across the rows
    Py_ssize_t class_stride  # doubles from one class of a row to the next


cdef inline Shape tile_shape(Py_ssize_t n_classes, Py_ssize_t n_rows) noexcept nogil:
    return Shape(False, n_classes, n_rows, n_classes, TILE_VECTORS, (n_rows + LANES - 1) // LANES, TILE)


cdef inline Shape row_shape(Py_ssize_t n_classes) noexcept nogil:
    return Shape(True, n_classes, 1, (n_classes + LANES - 1) // LANES, 1, 1, 1)


cdef inline vec class_terms(Shape shape, const double* by_class, Py_ssize_t k) noexcept nogil:
    """The entries of `by_class` that go with vector k. It must be readable up to a whole vector."""
    return v_load(by_class + k * LANES) if shape.is_row else v_set(by_class[k])


cdef inline vec without_padding(Shape shape, vec scores, Py_ssize_t k) noexcept nogil:
    """Vector k of the scores, with -inf in any lanes past the last class."""
    cdef double[8] lanes = [0, 1, 2, 3, 4, 5, 6, 7]
    if shape.is_row and k == shape.length - 1:
        return v_if_greater(v_set(shape.n_classes - k * LANES), v_load(lanes), scores, v_set(-INFINITY))
    return scores


cdef inline double highest_lane(vec values) noexcept nogil:
    cdef double lanes[LANES]
    cdef int i
    v_store(lanes, values)
    for i in range(1, LANES):
        lanes[0] = lanes[i] if lanes[i] > lanes[0] else lanes[0]
    return lanes[0]


cdef inline vec row_max(Shape shape, vec running) noexcept nogil:
    """Complete a running maximum along the classes, so that each lane holds its row's."""
    return v_set(highest_lane(running)) if shape.is_row else running


cdef inline vec row_sum(Shape shape, vec running) noexcept nogil:
    """Complete a running sum along the classes, so that each lane holds its row's."""
    cdef double lanes[LANES]
    cdef int i
    if not shape.is_row:
        return running
    v_store(lanes, running)
    for i in range(1, LANES):
        lanes[0] += lanes[i]
    return v_set(lanes[0])
