"""Each row's highest positive contributions, and the lists that hold them.

A selection is (starts, rows, places, contributions). Those of row i are the entries from starts[i] to starts[i + 1] of
the other three, the highest first. Of equal ones, the earlier place comes first.
"""

cimport cython
cimport numpy as cnp
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.mem cimport PyMem_RawFree
from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF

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
    """Room for a selection, filled one row after another."""

    cdef cnp.ndarray starts, rows, places, contributions
    cdef Py_ssize_t size

    def __cinit__(self, cnp.npy_intp n_rows, cnp.npy_intp room):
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

    cdef tuple arrays(self):
        return self.starts, self.rows, self.places, self.contributions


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
    return selection.arrays()


def of_runs(cnp.ndarray contributions not None, cnp.ndarray starts not None, Py_ssize_t k):
    """The selection of up to k from each contributions[starts[i]:starts[i + 1]]. The places are positions in them all."""
    cdef Py_ssize_t size = cnp.PyArray_SIZE(contributions)
    cdef Py_ssize_t n_rows = cnp.PyArray_SIZE(starts) - 1
    cdef const double* values = <const double*>checked_data(contributions, FLOAT64, 0, False)
    cdef const Py_ssize_t* at = checked_starts(starts, 0, n_rows, size)
    cdef Py_ssize_t row
    cdef Py_ssize_t room = 0
    k = max(0, min(k, size))
    for row in range(n_rows):
        room += min(k, at[row + 1] - at[row])
    cdef Selection selection = Selection.__new__(Selection, n_rows, room)
    cdef void* memory = allocate(k)
    with nogil:
        for row in range(n_rows):
            selection.add_run(row, values + at[row], at[row + 1] - at[row], at[row], k, <Py_ssize_t*>memory)
    PyMem_RawFree(memory)
    return selection.arrays()


cdef const Py_ssize_t* checked_starts(cnp.ndarray starts, Py_ssize_t first, Py_ssize_t last, Py_ssize_t size) except NULL:
    """The memory of `starts`, once its entries from `first` to `last` are known to rise, and to go no further than `size`."""
    cdef const Py_ssize_t* at = checked_positions(starts, first, last + 1, 0, size + 1)
    cdef Py_ssize_t row
    cdef bint falls = last < first
    for row in range(first, last):
        falls |= at[row + 1] < at[row]
    if falls:
        raise IndexError("the rows' starts do not rise")
    return at


def as_lists(
    type kind not None, list names not None, list cells not None, cnp.ndarray contributions not None, cnp.ndarray starts,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Yield, for each row from `start` to `stop` of a selection, a list of `kind(name, cell, contribution)`, a named tuple.

    `names` and `cells` hold the entries of those rows alone. Lists that are dropped as they come never wake the
    garbage collector.
    """
    cdef const double* values = <const double*>checked_data(contributions, FLOAT64, 0, False)
    cdef const Py_ssize_t* at = checked_starts(starts, start, stop, cnp.PyArray_SIZE(contributions))
    if not issubclass(kind, tuple) or not len(names) == len(cells) == at[stop] - at[start]:
        raise TypeError("the names and the cells do not suit the rows")
    cdef list own
    cdef Py_ssize_t row, i
    for row in range(start, stop):
        own = PyList_New(at[row + 1] - at[row])
        for i in range(at[row], at[row + 1]):
            name, cell = names[i - at[start]], cells[i - at[start]]
            entry = new_tuple(<PyTypeObject*>kind, ((name, cell, values[i]),), NULL)
            if not (PyObject_IS_GC(name) or PyObject_IS_GC(cell)):  # as Python does for plain tuples that can be in no cycle
                PyObject_GC_UnTrack(<void*>entry)
            Py_INCREF(entry)
            PyList_SET_ITEM(own, i - at[row], entry)
        yield own
