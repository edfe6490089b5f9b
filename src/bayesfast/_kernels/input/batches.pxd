"""The structs through which kernels see their input."""

cimport numpy as cnp


cdef enum DType:
    FLOAT64, FLOAT32, INT64, INT32, INT16, INT8, UINT64, UINT32, UINT16, UINT8, UTF8, UNREADABLE

cdef enum Layout:
    MATRIX, COLUMNS, CSR, SEQUENCES

cdef enum Status:
    OK, BAD_ROW, MALFORMED, DUPLICATES

cdef struct Strided:  # a 1-D array
    const char* data
    Py_ssize_t stride  # in bytes
    DType dtype

cdef enum Meaning:  # what a sequence's values stand for
    CHARACTERS, INTEGERS, CODES

cdef struct Span:  # one sequence
    const char* data
    Py_ssize_t length  # in items; in bytes for UTF8
    Py_ssize_t stride
    DType dtype
    Meaning meaning
    Py_ssize_t room  # bytes that may be read from `data` on, where that is known

cdef struct Rows:  # a Batch, as kernels read it without the GIL
    Layout layout
    Py_ssize_t start, stop, width
    bint single_precision
    Strided values  # MATRIX: the first column. CSR: the stored values
    Py_ssize_t column_stride  # MATRIX
    const Strided* columns  # COLUMNS
    Strided indices, indptr  # CSR
    Py_ssize_t stored  # CSR: the entries that indices and values both hold
    const Span* spans  # SEQUENCES, from row `start` on
    Py_ssize_t* tally  # SEQUENCES: kernels add the numbers of known and of unknown symbols here


cdef class Batch:
    cdef Rows view
    cdef object owners


cdef DType dtype_of(cnp.ndarray array) noexcept
cdef Strided strided(cnp.ndarray array) except *
cdef bint view_matrix(cnp.ndarray array, Rows* view) noexcept
cdef bint view_csr(object data, object indices, object indptr, Py_ssize_t count, Py_ssize_t width, Rows* view) noexcept
cdef void* checked_data(cnp.ndarray array, DType dtype, Py_ssize_t size, bint writable) except? NULL
cdef int raise_for(Status status, Py_ssize_t row) except -1


cdef inline double threshold_for(const Rows* rows, double threshold) noexcept nogil:
    """The threshold in the input's own precision, so that float32(0.1) is not above 0.1."""
    return <float>threshold if rows.single_precision else threshold


cdef inline const Rows* sequences_in(Batch batch) except NULL:
    """The view of a batch that must hold sequences."""
    if batch is None or batch.view.layout != SEQUENCES:
        raise TypeError("expected a batch of sequences")
    return &batch.view
