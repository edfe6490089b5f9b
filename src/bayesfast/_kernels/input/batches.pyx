"""Checked, zero-copy views of users' arrays: all that a kernel knows about its input."""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX

cnp.import_array()


class BadRow(Exception):
    """The row `args[0]` has no finite score. The input layer finds the cause and explains it."""


class Malformed(Exception):
    """A sparse matrix's indices or indptr point outside it."""


class Duplicates(Exception):
    """A sparse row stores a column twice, and the kernel needs their sum first."""


cdef int raise_for(Status status, Py_ssize_t row) except -1:
    """Raise the exception that a kernel's status stands for, if any."""
    if status == BAD_ROW:
        raise BadRow(row)
    if status == MALFORMED:
        raise Malformed
    if status == DUPLICATES:
        raise Duplicates
    return 0


cdef DType dtype_of(cnp.ndarray array) noexcept:
    cdef int number = cnp.PyArray_TYPE(array)
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(array)
    if not cnp.PyArray_ISBEHAVED_RO(array):
        return UNREADABLE
    if number == cnp.NPY_DOUBLE:
        return FLOAT64
    if number == cnp.NPY_FLOAT:
        return FLOAT32
    if cnp.PyTypeNum_ISSIGNED(number):
        return INT64 if size == 8 else INT32 if size == 4 else INT16 if size == 2 else INT8
    if cnp.PyTypeNum_ISUNSIGNED(number) or number == cnp.NPY_BOOL:
        return UINT64 if size == 8 else UINT32 if size == 4 else UINT16 if size == 2 else UINT8
    return UNREADABLE


def is_readable(cnp.ndarray array not None):
    """Whether kernels can read this array in place: native, aligned, and of a dtype that they widen."""
    return dtype_of(array) != UNREADABLE


cdef Strided strided(cnp.ndarray array) except *:
    if array is None or array.ndim != 1 or dtype_of(array) == UNREADABLE:
        raise TypeError("expected a readable 1-D array")
    return Strided(cnp.PyArray_BYTES(array), array.strides[0], dtype_of(array))


cdef void* checked_data(cnp.ndarray array, DType dtype, Py_ssize_t size, bint writable) except? NULL:
    """The memory of a contiguous array with at least `size` items, or NULL for None."""
    if array is None:
        return NULL
    if dtype_of(array) != dtype or not cnp.PyArray_IS_C_CONTIGUOUS(array) or cnp.PyArray_SIZE(array) < size:
        raise TypeError(f"expected a contiguous array of at least {size} items in the kernel's dtype")
    if writable and not cnp.PyArray_ISWRITEABLE(array):
        raise TypeError("expected a writable array")
    return cnp.PyArray_DATA(array)


cdef bint view_matrix(cnp.ndarray array, Rows* view) noexcept:
    """Point `view` at a 2-D array. Return False if kernels cannot read it in place."""
    cdef DType dtype = dtype_of(array)
    if array.ndim != 2 or dtype == UNREADABLE:
        return False
    view.layout = MATRIX
    view.start = 0
    view.stop = array.shape[0]
    view.width = array.shape[1]
    view.single_precision = dtype == FLOAT32
    view.values = Strided(cnp.PyArray_BYTES(array), array.strides[0], dtype)
    view.column_stride = array.strides[1] if view.width > 1 else cnp.PyArray_ITEMSIZE(array)
    return True


cdef bint view_packed(object array, Strided* view, bint is_index) noexcept:
    if not cnp.PyArray_Check(array) or cnp.PyArray_NDIM(array) != 1 or not cnp.PyArray_IS_C_CONTIGUOUS(array):
        return False
    view[0] = Strided(cnp.PyArray_BYTES(array), cnp.PyArray_ITEMSIZE(array), dtype_of(array))
    return view.dtype in (INT32, INT64) if is_index else view.dtype != UNREADABLE


cdef bint view_csr(object data, object indices, object indptr, Py_ssize_t count, Py_ssize_t width, Rows* view) noexcept:
    """Check the arrays' types and lengths. Kernels check their contents as they read them."""
    if not (view_packed(data, &view.values, False) and view_packed(indices, &view.indices, True)
            and view_packed(indptr, &view.indptr, True)):
        return False
    view.layout = CSR
    view.start = 0
    view.stop = count
    view.width = width
    view.single_precision = view.values.dtype == FLOAT32
    view.stored = cnp.PyArray_SIZE(data)
    return (cnp.PyArray_SIZE(indices) == view.stored and cnp.PyArray_SIZE(indptr) == count + 1
            and count >= 0 and 0 <= width <= INT32_MAX)


cdef class Batch:
    """Rows `start` to `stop` of an input, which the batch keeps alive."""

    def __init__(self):
        raise TypeError("use one of the from_ functions")

    @property
    def start(self):
        return self.view.start

    def rows(self, Py_ssize_t start, Py_ssize_t stop):
        """The same input, narrowed to these rows."""
        if not self.view.start <= start <= stop <= self.view.stop:
            raise IndexError(f"rows {start} to {stop} are outside the batch")
        cdef Batch part = Batch.__new__(Batch)
        part.view = self.view
        part.owners = self
        part.view.start, part.view.stop = start, stop
        if self.view.layout == SEQUENCES:
            part.view.spans += start - self.view.start
        return part


def from_matrix(cnp.ndarray array not None):
    """A batch of a readable array of (rows, features), in any memory layout."""
    cdef Batch batch = Batch.__new__(Batch)
    if not view_matrix(array, &batch.view):
        raise TypeError("expected a readable 2-D array")
    batch.owners = array
    return batch


def from_columns(tuple columns not None, Py_ssize_t count, size_t start=0):
    """A batch of 1-D arrays of `count` values each. Its rows are numbered from `start`."""
    cdef Batch batch = Batch.__new__(Batch)
    cdef bytearray memory = bytearray(len(columns) * sizeof(Strided))
    cdef Strided* views = <Strided*><char*>memory
    cdef Py_ssize_t j
    batch.view.single_precision = True
    for j in range(len(columns)):
        views[j] = strided(columns[j])
        views[j].data -= start * views[j].stride
        batch.view.single_precision &= views[j].dtype == FLOAT32
        if len(columns[j]) != count:
            raise ValueError("columns differ in length")
    batch.view.layout = COLUMNS
    batch.view.columns = views
    batch.view.start = start
    batch.view.stop = start + count
    batch.view.width = len(columns)
    batch.owners = columns, memory
    return batch


def from_csr(data, indices, indptr, Py_ssize_t count, Py_ssize_t width, size_t start=0):
    """A batch of a CSR matrix of (count, width). Its rows are numbered from `start`."""
    cdef Batch batch = Batch.__new__(Batch)
    if not view_csr(data, indices, indptr, count, width, &batch.view):
        raise Malformed
    batch.view.start, batch.view.stop = start, start + count
    batch.view.indptr.data -= start * batch.view.indptr.stride
    batch.owners = data, indices, indptr
    return batch
