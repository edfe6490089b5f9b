"""Each row's highest positive contributions, and the lists that hold them."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from cpython.object cimport PyObject, PyTypeObject

from bayesfast._kernels.explain.class_pairs cimport checked_positions
from bayesfast._kernels.input.batches cimport FLOAT64, Rows, checked_data, view_matrix
from bayesfast._kernels.input.dense_tiles cimport column_from, load_whole_tile, widen
from bayesfast._kernels.score.top_classes cimport select_top, select_top_of_tile
from bayesfast._kernels.simd.tiles cimport LINE, TILE, TILE_SIZE, allocate, line_aligned
from bayesfast._kernels.simd.vector cimport LANES, vec

cnp.import_array()


cdef extern from "Python.h":
    bint PyObject_IS_GC(object value)
    void PyObject_GC_UnTrack(void* value)
    # `tuple.__new__`, which skips the Python function that a named tuple puts before it
    object new_tuple "PyTuple_Type.tp_new" (PyTypeObject* kind, tuple arguments, PyObject* keywords)


cdef enum:
    WIDEST_TILE = 1024  # columns. Wider rows seldom change their best so far, so a heap's branches cost little


@cython.final
cdef class Selection:
    """Those of row i are the entries from starts[i] to starts[i + 1] of the other arrays, the highest first.

    Of equal ones, the earlier place comes first.
    """

    cdef cnp.ndarray starts, rows, places, contributions
    cdef Py_ssize_t size
    cdef readonly Py_ssize_t n_rows

    def __cinit__(self, cnp.npy_intp n_rows, cnp.npy_intp room):
        self.n_rows = n_rows
        cdef cnp.npy_intp n_starts = n_rows + 1
        self.starts = cnp.PyArray_ZEROS(1, &n_starts, cnp.NPY_INTP, 0)
        self.rows = cnp.PyArray_EMPTY(1, &room, cnp.NPY_INTP, 0)
        self.places = cnp.PyArray_EMPTY(1, &room, cnp.NPY_INTP, 0)
        self.contributions = cnp.PyArray_EMPTY(1, &room, cnp.NPY_DOUBLE, 0)

    cdef inline void offer(self, Py_ssize_t row, Py_ssize_t place, double contribution) noexcept nogil:
        """Keep a contribution if it is positive."""
        (<Py_ssize_t*>cnp.PyArray_DATA(self.rows))[self.size] = row
        (<Py_ssize_t*>cnp.PyArray_DATA(self.places))[self.size] = place
        (<double*>cnp.PyArray_DATA(self.contributions))[self.size] = contribution
        self.size += contribution > 0

    cdef inline void end_row(self, Py_ssize_t row) noexcept nogil:
        (<Py_ssize_t*>cnp.PyArray_DATA(self.starts))[row + 1] = self.size

    cdef void add_run(
        self, Py_ssize_t row, const double* run, Py_ssize_t length, Py_ssize_t first_place, Py_ssize_t k, Py_ssize_t* chosen
    ) noexcept nogil:
        cdef Py_ssize_t i
        k = min(k, length)
        if k:
            select_top(run, 1, length, k, chosen)
        for i in range(k):
            self.offer(row, first_place + chosen[i], run[chosen[i]])
        self.end_row(row)

    cdef void add_tiles(self, const Rows* rows, Py_ssize_t k, double* scratch) noexcept nogil:
        cdef double* tile = scratch + TILE_SIZE
        cdef double* best = tile + TILE * (rows.width + LINE)
        cdef double* chosen = best + TILE * k
        cdef Py_ssize_t row, count, r, i
        for row from 0 <= row < rows.stop by TILE:
            count = min(<Py_ssize_t>TILE, rows.stop - row)
            load_whole_tile(rows, row, count, tile, scratch)
            select_top_of_tile(<vec*>tile, rows.width, (count + LANES - 1) // LANES, k, <vec*>best, <vec*>chosen)
            for r in range(count):
                for i in range(k):
                    self.offer(row + r, <Py_ssize_t>chosen[i * TILE + r], best[i * TILE + r])
                self.end_row(row + r)

    def lists(self, type kind not None, describe, Py_ssize_t start, Py_ssize_t count):
        """Yield, for up to `count` rows from `start` on, a list of `kind(name, cell, contribution)`, a named tuple.

        `describe(rows, places)` gives the names and the cells. Lists that are dropped as they come never wake the garbage
        collector.
        """
        if not 0 <= start <= self.n_rows or count < 0 or not issubclass(kind, tuple):
            raise TypeError("expected a kind of tuple, and rows of the selection")
        cdef const Py_ssize_t* at = <const Py_ssize_t*>cnp.PyArray_DATA(self.starts)
        cdef const double* values = <const double*>cnp.PyArray_DATA(self.contributions)
        cdef Py_ssize_t stop = start + min(count, self.n_rows - start)
        cdef list names, cells, own
        cdef Py_ssize_t row, i
        names, cells = describe(self.rows[at[start]:at[stop]], self.places[at[start]:at[stop]])
        if not len(names) == len(cells) == at[stop] - at[start]:
            raise TypeError("the names and the cells do not suit the rows")
        for row in range(start, stop):
            own = []
            for i in range(at[row], at[row + 1]):
                name, cell = names[i - at[start]], cells[i - at[start]]
                entry = new_tuple(<PyTypeObject*>kind, ((name, cell, values[i]),), NULL)
                if not (PyObject_IS_GC(name) or PyObject_IS_GC(cell)):  # as Python does for plain tuples that are in no cycle
                    PyObject_GC_UnTrack(<void*>entry)
                own.append(entry)
            yield own


def of_matrix(cnp.ndarray contributions not None, Py_ssize_t k):
    """The selection of up to k from each row of a matrix. The places are columns."""
    cdef Rows rows
    if not view_matrix(contributions, &rows) or k < 0:
        raise TypeError("expected a readable 2-D array, and a count")
    k = min(k, rows.width)
    cdef Selection selection = Selection.__new__(Selection, rows.stop, rows.stop * k)
    cdef bint by_tile = rows.stop >= LANES and rows.width <= WIDEST_TILE and k <= 2 * LANES
    cdef void* memory = allocate(TILE_SIZE + TILE * (rows.width + LINE + 2 * k) if by_tile else rows.width + k)
    cdef double* scratch = line_aligned(memory)
    cdef Py_ssize_t row
    with nogil:
        if k and by_tile:
            selection.add_tiles(&rows, k, scratch)
        elif k:
            for row in range(rows.stop):
                widen(column_from(&rows, row, 0).data, rows.column_stride, rows.values.dtype, rows.width, scratch)
                selection.add_run(row, scratch, rows.width, 0, k, <Py_ssize_t*>(scratch + rows.width))
    PyMem_RawFree(memory)
    return selection


def of_runs(cnp.ndarray contributions not None, cnp.ndarray starts not None, Py_ssize_t k):
    """The selection of up to k from each contributions[starts[i]:starts[i + 1]]. The places are positions in them all."""
    cdef Py_ssize_t size = cnp.PyArray_SIZE(contributions)
    cdef Py_ssize_t n_rows = cnp.PyArray_SIZE(starts) - 1
    cdef const double* values = <const double*>checked_data(contributions, FLOAT64, 0, False)
    cdef const Py_ssize_t* at = checked_positions(starts, 0, max(n_rows, 0) + 1, 0, size + 1)
    cdef Py_ssize_t row
    cdef Py_ssize_t room = 0
    k = max(0, min(k, size))
    for row in range(n_rows):
        if at[row + 1] < at[row]:
            raise IndexError("the rows' starts do not rise")
        room += min(k, at[row + 1] - at[row])
    cdef Selection selection = Selection.__new__(Selection, n_rows, room)
    cdef void* memory = allocate(k)
    with nogil:
        for row in range(n_rows):
            selection.add_run(row, values + at[row], at[row + 1] - at[row], at[row], k, <Py_ssize_t*>memory)
    PyMem_RawFree(memory)
    return selection
