"""Binary search for many values at once, and a grid that shortens it."""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from bayesfast._kernels.simd.vector cimport (
    LANES, v_add, v_if_equal, v_if_greater, v_load, v_max, v_set, v_shift_right, v_store, v_sub, vec,
)


cdef enum:
    CELLS_PER_KNOT = 4
    FEW_CANDIDATES = 5  # among this many slots, trying every knot is quicker than a binary search

cdef struct Grid:
    # Cuts a search short. A number's cell is the leading bits of clip(x, low, high) - low + offset, which never fall
    # as x rises. The cells are even if the offset is large, and widen like a logarithm's if it is small.
    double low, high, offset
    double missing  # its leading bits give the cell after the last
    int shift
    int64_t first_cell
    Py_ssize_t n_cells
    Py_ssize_t n_candidates  # the most slots that one cell touches
    const int32_t* first_slots  # by cell
    const double* knots  # where each slot begins, and then NaN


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


cdef inline void find_cells(const Grid* grid, const double* x, Py_ssize_t count, int64_t* cells) noexcept nogil:
    """Each number's cell, counted from `grid.first_cell`. The count is rounded up to whole vectors."""
    cdef vec low = v_set(grid.low)
    cdef vec high = v_set(grid.high)
    cdef vec offset = v_set(grid.offset)
    cdef vec missing = v_set(grid.missing)
    cdef int shift = grid.shift
    cdef vec value, place
    cdef Py_ssize_t r
    for r from 0 <= r < count by LANES:
        value = v_load(x + r)
        place = v_add(v_sub(v_if_greater(value, high, high, v_max(value, low)), low), offset)
        v_store(<double*>(cells + r), v_shift_right(v_if_equal(value, value, place, missing), shift))


cdef inline int64_t bits_of(double value) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &value, sizeof(double))
    return bits


cdef inline Grid new_grid(double low, double high, double offset, const double* knots, Py_ssize_t n_knots, int64_t* cells) noexcept:
    """A grid for these knots, without its two tables. `cells` is scratch."""
    cdef Grid grid = Grid(low, high, offset, 0, 0, 0, 0, 1, NULL, NULL)
    cdef int64_t first = bits_of(offset)
    cdef int64_t last = bits_of(high - low + offset)
    cdef int64_t beyond
    cdef Py_ssize_t i
    cdef Py_ssize_t in_cell = 0
    while (last - first) >> grid.shift > CELLS_PER_KNOT * n_knots:
        grid.shift += 1
    grid.first_cell = first >> grid.shift
    grid.n_cells = (last >> grid.shift) - grid.first_cell + 1
    beyond = (grid.first_cell + grid.n_cells) << grid.shift
    memcpy(&grid.missing, &beyond, sizeof(double))
    find_cells(&grid, knots, n_knots, cells)
    for i in range(n_knots):
        in_cell = in_cell + 1 if i and cells[i] == cells[i - 1] else 1
        grid.n_candidates = max(grid.n_candidates, in_cell + 1)
    return grid


cdef inline Grid best_grid(const double* knots, Py_ssize_t n_knots, int64_t* cells) noexcept:
    """Of a few grids, from an even one to one for very skewed numbers, that which leaves the shortest search."""
    cdef Grid best = new_grid(0, 0, 1, knots, n_knots, cells)
    cdef Grid grid
    cdef double offset = 16 * (knots[n_knots - 1] - knots[0]) if n_knots else 0
    if not 1e-250 < offset < 1e250:
        return best
    for _ in range(7):
        grid = new_grid(knots[0], knots[n_knots - 1], offset, knots, n_knots, cells)
        if grid.n_candidates < best.n_candidates:
            best = grid
        offset /= 16
    return best


cdef inline Py_ssize_t search_bytes(Py_ssize_t n_knots) noexcept:
    return (3 * n_knots + 2 + FEW_CANDIDATES + LANES) * sizeof(double) + (CELLS_PER_KNOT * n_knots + 4) * sizeof(int32_t)


cdef inline Grid new_search(const double[:] knots, void* memory) except *:
    """A grid for these rising knots, whose tables take `search_bytes` of memory."""
    cdef Py_ssize_t i
    cdef Py_ssize_t n_knots = knots.shape[0]
    cdef Py_ssize_t n_packed = 2 * n_knots + 2 + FEW_CANDIDATES
    cdef double* packed = <double*>memory
    cdef int64_t* cells = <int64_t*>(packed + n_packed)
    cdef int32_t* first_slots = <int32_t*>(cells + n_knots + LANES)
    memset(memory, 0, search_bytes(n_knots))
    packed[0] = -INFINITY
    for i in range(n_knots):
        packed[i + 1] = knots[i]
        if not packed[i + 1] >= packed[i]:
            raise ValueError("knots must rise")
    for i in range(n_knots + 1, n_packed):
        packed[i] = NAN
    cdef Grid grid = best_grid(packed + 1, n_knots, cells)
    find_cells(&grid, packed + 1, n_knots, cells)
    for i in range(n_knots):
        first_slots[cells[i] - grid.first_cell + 1] += 1
    for i in range(grid.n_cells):
        first_slots[i + 1] += first_slots[i]
    first_slots[grid.n_cells] = n_knots + 1
    grid.first_slots = first_slots
    grid.knots = packed
    return grid


cdef inline void search(const Grid* grid, const double* x, Py_ssize_t count, int64_t* cells, Py_ssize_t* slots) noexcept nogil:
    """slots = np.searchsorted(knots, x, "right"), and len(knots) + 1 for NaN.

    `x` and the scratch `cells` have room for `count` rounded up to whole vectors.
    """
    find_cells(grid, x, count, cells)
    if grid.n_candidates <= 2:
        search_cells(grid, 2, x, count, cells, slots)
    elif grid.n_candidates == 3:
        search_cells(grid, 3, x, count, cells, slots)
    elif grid.n_candidates <= FEW_CANDIDATES:
        search_cells(grid, FEW_CANDIDATES, x, count, cells, slots)
    else:
        search_cells(grid, 1, x, count, cells, slots)
        find_knots(grid.knots, grid.n_candidates, x, count, slots)


cdef inline void search_cells(
    const Grid* grid, int n_candidates, const double* x, Py_ssize_t count, const int64_t* cells, Py_ssize_t* slots
) noexcept nogil:
    """Write each number's slot, which is among the first `n_candidates` of its cell."""
    cdef const int32_t* first_slots = grid.first_slots
    cdef int64_t first_cell = grid.first_cell
    cdef const double* knots = grid.knots
    cdef Py_ssize_t r, first, slot
    cdef int i
    for r in range(count):
        first = first_slots[cells[r] - first_cell]
        slot = first
        for i in range(1, n_candidates):
            slot += knots[first + i] <= x[r]
        slots[r] = slot
