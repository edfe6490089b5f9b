"""Memory that can grow while the GIL is released."""

from cpython.mem cimport PyMem_RawRealloc


cdef struct Buffer:  # memory that grows without the GIL; its owner frees `data` with PyMem_RawFree
    char* data
    Py_ssize_t size, capacity  # in bytes


cdef inline int reserve_bytes(Buffer* buffer, Py_ssize_t more) except -1 nogil:
    """Make room for this many bytes after `size`."""
    cdef void* grown
    if buffer.size + more > buffer.capacity:
        grown = PyMem_RawRealloc(buffer.data, 2 * (buffer.size + more))
        if grown == NULL:
            with gil:
                raise MemoryError
        buffer.data = <char*>grown
        buffer.capacity = 2 * (buffer.size + more)
    return 0
