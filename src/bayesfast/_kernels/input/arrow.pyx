"""Arrow's C stream interface, which polars, pandas and pyarrow all export, as NumPy views of its buffers."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t, uint8_t

import numpy as np

cnp.import_array()


cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags
    int64_t n_children
    ArrowSchema** children
    ArrowSchema* dictionary
    void (*release)(ArrowSchema*) noexcept
    void* private_data

cdef struct ArrowArray:
    int64_t length
    int64_t null_count
    int64_t offset
    int64_t n_buffers
    int64_t n_children
    const void** buffers
    ArrowArray** children
    ArrowArray* dictionary
    void (*release)(ArrowArray*) noexcept
    void* private_data

cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept
    int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept
    const char* (*get_last_error)(ArrowArrayStream*) noexcept
    void (*release)(ArrowArrayStream*) noexcept
    void* private_data


cdef class Exported:
    """Owns a schema or an array, and gives it back to its producer in the end."""

    cdef ArrowSchema schema
    cdef ArrowArray array

    def __dealloc__(self):
        if self.schema.release != NULL:
            self.schema.release(&self.schema)
        if self.array.release != NULL:
            self.array.release(&self.array)


cdef class Chunk:
    """One Arrow array. Buffers carry no sizes, so the caller works each out from the format."""

    cdef const ArrowSchema* schema
    cdef const ArrowArray* array
    cdef object owners

    def __init__(self):
        raise TypeError("use chunks_of")

    @property
    def format(self):
        return self.schema.format.decode()

    @property
    def length(self):
        return self.array.length

    @property
    def offset(self):
        return self.array.offset

    @property
    def may_have_nulls(self):
        return self.array.null_count != 0 and self.array.n_buffers > 0 and self.array.buffers[0] != NULL

    @property
    def n_buffers(self):
        return self.array.n_buffers

    @property
    def children(self):
        return [chunk(self.schema.children[i], self.array.children[i], self.owners) for i in range(self.array.n_children)]

    @property
    def dictionary(self):
        return None if self.array.dictionary == NULL else chunk(self.schema.dictionary, self.array.dictionary, self.owners)

    def buffer(self, Py_ssize_t number, dtype, Py_ssize_t count):
        """A read-only view of the first `count` items of a buffer."""
        cdef cnp.npy_intp size = count * np.dtype(dtype).itemsize
        if not 0 <= number < self.array.n_buffers or size < 0:
            raise ValueError("The Arrow column is malformed. Rebuild it.")
        if size == 0 or self.array.buffers[number] == NULL:
            return np.zeros(count, dtype)
        cdef cnp.ndarray view = cnp.PyArray_SimpleNewFromData(1, &size, cnp.NPY_UINT8, <uint8_t*>self.array.buffers[number])
        cnp.set_array_base(view, self.owners)
        cnp.PyArray_CLEARFLAGS(view, cnp.NPY_ARRAY_WRITEABLE)
        return np.require(view.view(dtype), requirements="A")


cdef Chunk chunk(const ArrowSchema* schema, const ArrowArray* array, owners):
    cdef Chunk result = Chunk.__new__(Chunk)
    result.schema = schema
    result.array = array
    result.owners = owners
    return result


def chunks_of(column):
    """The non-empty chunks of an object that has `__arrow_c_stream__` or `__arrow_c_array__`."""
    cdef Exported exported
    cdef Exported described = Exported()
    if not hasattr(column, "__arrow_c_stream__"):
        capsules = column.__arrow_c_array__()
        only = chunk(<ArrowSchema*>PyCapsule_GetPointer(capsules[0], "arrow_schema"),
                     <ArrowArray*>PyCapsule_GetPointer(capsules[1], "arrow_array"), capsules)
        return [only] if only.length else []
    capsule = column.__arrow_c_stream__()
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(capsule, "arrow_array_stream")
    cdef list chunks = []
    cdef int failed = stream.get_schema(stream, &described.schema)
    while not failed:
        exported = Exported()
        failed = stream.get_next(stream, &exported.array)
        if not failed and exported.array.release == NULL:
            return chunks
        if not failed and exported.array.length:
            chunks.append(chunk(&described.schema, &exported.array, (described, exported)))
    cdef const char* reason = stream.get_last_error(stream)
    raise ValueError(f"The Arrow column could not be read: {reason.decode(errors='replace') if reason != NULL else failed}")
