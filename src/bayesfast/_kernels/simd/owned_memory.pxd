"""Memory for a packed table. It comes from NumPy, which asks for huge pages and reports to tracemalloc."""

cimport numpy as cnp

from bayesfast._kernels.simd.tiles cimport LINE, line_aligned


cdef inline void* zeroed(list owners, Py_ssize_t size) except NULL:
    """This many bytes from the start of a cache line, which live as long as `owners`. The module calls `import_array`."""
    cdef cnp.npy_intp padded_size = size + LINE * sizeof(double)
    memory = cnp.PyArray_ZEROS(1, &padded_size, cnp.NPY_UINT8, 0)
    owners.append(memory)
    return line_aligned(cnp.PyArray_DATA(memory))
