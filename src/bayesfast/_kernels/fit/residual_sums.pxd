"""A tile of training rows against one scorecard table: find the rows' cells, sum their residuals, update the rows.

The state of a row is float32, and `width` numbers long:

- With two classes the width is 1, and the state is the odds against the row's own class. A cell has two slots, one for
  the rows of each class, so that one look-up or one addition serves a row.
- With more, the state is the classes' probabilities, padded to a multiple of 8 with classes that have no rows.
"""

from libc.stdint cimport int32_t, uint8_t, uint16_t

from bayesfast._kernels.simd.float8 cimport f_abs, f_add, f_load, f_mul, f_set, f_store, f_sub, f_sum, float8


cdef enum:
    TILE_ROWS = 256
    COPIES = 4  # of the sums for two classes, used in turn, so that a run of rows in one cell does not wait on itself

cdef struct Bins:  # one axis of a table
    const uint8_t* narrow  # each row's bin, or NULL if there are more than 256
    const int32_t* wide  # the same, in that case
    Py_ssize_t size
    Py_ssize_t n_ordered  # the first bins, which are neighbours along a scale
    float correlation  # of two neighbours' weights, in the prior
    int direction  # 1 if the weights may never fall along the ordered bins, -1 if they may never rise, and otherwise 0

cdef struct Table:  # its cell is outer bin * inner.size + inner bin
    const Bins* outer  # one bin, without codes, in a table of one feature
    const Bins* inner
    Py_ssize_t start, n_cells

cdef struct Labelled:
    const uint16_t* labels
    const float* weights  # NULL means 1
    float* state  # (rows, width)
    const float* one_hot  # 2 * width numbers, of which only the one at `width` is not 0
    Py_ssize_t n_rows, width


cdef inline void find_cells(const Table* table, Py_ssize_t first, Py_ssize_t count, int32_t* cells) noexcept nogil:
    cdef const uint8_t* outer = table.outer.narrow
    cdef const uint8_t* inner = table.inner.narrow
    cdef const int32_t* wide = table.inner.wide
    cdef uint16_t size = <uint16_t>table.inner.size
    cdef Py_ssize_t i
    if outer != NULL:
        for i in range(count):
            cells[i] = <uint16_t>(outer[first + i] * size + inner[first + i])
    elif inner != NULL:
        for i in range(count):
            cells[i] = inner[first + i]
    else:
        for i in range(count):
            cells[i] = wide[first + i]


cdef inline void update_odds(
    const Labelled* rows, Py_ssize_t first, Py_ssize_t count, const int32_t* cells, const float* factors
) noexcept nogil:
    cdef const uint16_t* labels = rows.labels + first
    cdef float* odds = rows.state + first
    cdef int32_t slots[TILE_ROWS]
    cdef float product
    cdef Py_ssize_t i
    for i in range(count):
        slots[i] = 2 * cells[i] + labels[i]
    cdef float found[TILE_ROWS]
    for i in range(count):
        found[i] = factors[slots[i]]
    for i in range(count):  # the limits keep out infinity and the slow subnormal numbers
        product = odds[i] * found[i]
        product = product if product < <float>1e20 else <float>1e20
        odds[i] = product if product > <float>1e-20 else <float>1e-20


cdef inline void update_probabilities(
    float* probabilities, Py_ssize_t width, Py_ssize_t count, const int32_t* cells, const float* factors
) noexcept nogil:
    cdef float8 total, scale
    cdef float8 least = f_set(1e-15)  # keeps out the slow subnormal numbers, and lets a class come back
    cdef const float* own
    cdef float* row
    cdef float scales[TILE_ROWS]
    cdef Py_ssize_t i, k
    for i in range(count):
        row = probabilities + i * width
        own = factors + cells[i] * width
        total = f_mul(f_load(row), f_load(own))
        for k from 8 <= k < width by 8:
            total = f_add(total, f_mul(f_load(row + k), f_load(own + k)))
        scales[i] = f_sum(total)
    for i in range(count):
        scales[i] = <float>1 / scales[i]
    for i in range(count):
        row = probabilities + i * width
        own = factors + cells[i] * width
        scale = f_set(scales[i])
        for k from 0 <= k < width by 8:
            f_store(row + k, f_add(f_mul(f_mul(f_load(row + k), f_load(own + k)), scale), least))


cdef inline void update_rows(
    const Labelled* rows, Py_ssize_t width, Py_ssize_t first, Py_ssize_t count, const int32_t* cells, const float* factors
) noexcept nogil:
    """Multiply each row's probabilities by the factors of its cell, and normalise them. No row needs an exp."""
    if width == 1:
        update_odds(rows, first, count, cells, factors)
    else:
        update_probabilities(rows.state + first * width, width, count, cells, factors)


cdef inline Py_ssize_t n_copies(Py_ssize_t width, Py_ssize_t n_cells) noexcept nogil:
    return COPIES if width == 1 and n_cells <= 2048 else 1


cdef inline void sum_two_class_residuals(
    const Labelled* rows, Py_ssize_t first, Py_ssize_t count, const int32_t* cells, Py_ssize_t n_cells, float* sums
) noexcept nogil:
    cdef const uint16_t* labels = rows.labels + first
    cdef const float* odds = rows.state + first
    cdef int32_t slots[TILE_ROWS]
    cdef float misses[TILE_ROWS]
    cdef Py_ssize_t stride = 2 * n_cells if n_copies(1, n_cells) > 1 else 0
    cdef float* copies[COPIES]
    cdef Py_ssize_t i, copy
    cdef Py_ssize_t whole = count - count % COPIES
    for i in range(count):
        slots[i] = 2 * cells[i] + labels[i]
        misses[i] = odds[i] / (<float>1 + odds[i])
    if rows.weights != NULL:
        for i in range(count):
            misses[i] *= rows.weights[first + i]
    for copy in range(COPIES):
        copies[copy] = sums + copy * stride
    for i from 0 <= i < whole by COPIES:
        for copy in range(COPIES):
            copies[copy][slots[i + copy]] += misses[i + copy]
    for i in range(whole, count):
        sums[slots[i]] += misses[i]


cdef inline void sum_residuals(
    const Labelled* rows, Py_ssize_t width, Py_ssize_t first, Py_ssize_t count, const int32_t* cells, Py_ssize_t n_cells, float* sums
) noexcept nogil:
    """Add the rows' weighted residuals r = one_hot(label) - probabilities to their cells.

    `sums` is (copies, cells, 2, width). With two classes a cell holds the sum of |r| over the rows of each class, and
    with more it holds the sums of r and of |r|.
    """
    cdef const uint16_t* labels = rows.labels + first
    cdef const float* probabilities = rows.state + first * width
    cdef const float* weights = rows.weights
    cdef const float* one_hot = rows.one_hot + width
    cdef float8 residual
    cdef float* cell
    cdef Py_ssize_t i, k
    if width == 1:
        sum_two_class_residuals(rows, first, count, cells, n_cells, sums)
        return
    for i in range(count):
        cell = sums + 2 * width * cells[i]
        for k from 0 <= k < width by 8:
            residual = f_sub(f_load(one_hot - labels[i] + k), f_load(probabilities + i * width + k))
            if weights != NULL:
                residual = f_mul(residual, f_set(weights[first + i]))
            f_store(cell + k, f_add(f_load(cell + k), residual))
            f_store(cell + width + k, f_add(f_load(cell + width + k), f_abs(residual)))


cdef inline void add_parts(float* sums, Py_ssize_t length, Py_ssize_t n_parts, Py_ssize_t stride) noexcept nogil:
    """Add later parts to the first, always in the same order."""
    cdef Py_ssize_t part, i
    for part in range(1, n_parts):
        for i in range(length):
            sums[i] += sums[part * stride + i]


cdef inline void as_gradients(float* sums, Py_ssize_t width, Py_ssize_t n_cells) noexcept nogil:
    """Make each cell hold the sum of r and then that of |r|, with two classes too."""
    cdef Py_ssize_t i
    cdef float of_first_class
    for i in range(n_cells if width == 1 else 0):
        of_first_class = sums[2 * i]
        sums[2 * i] = sums[2 * i + 1] - of_first_class
        sums[2 * i + 1] += of_first_class
