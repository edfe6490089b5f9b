"""The fields of an OutputPlan, and where its output goes."""

cimport numpy as cnp

from bayesfast._kernels.input.batches cimport Strided


cdef enum Output:
    SCORES, LOG_ODDS, LOG_PROBA, PROBA, LIKELIEST, TOP, RISK, LEAST_RISK

cdef enum:  # positions in a rescaling
    SLOPE, FLOOR, SCALE, SHIFTS

cdef struct RowCost:
    Py_ssize_t action, true_class
    Strided costs

cdef struct PlanView:  # an OutputPlan, as the finishing step reads it without the GIL
    Output output
    Py_ssize_t n_classes, n_top, n_rescalings, n_actions, n_row_costs
    const double* rescalings  # [step, (slope, floor, scale, a shift for each class)]
    const double* loss  # [class, action]
    const RowCost* row_costs
    const char* labels
    Py_ssize_t label_size

cdef struct Destination:  # where a tile's output goes
    char* data
    bint single_precision
    Py_ssize_t rows_left  # in the output, counting this tile's


cdef class OutputPlan:
    cdef PlanView view
    cdef Py_ssize_t rows_with_costs  # -1 if no cost varies by row
    cdef cnp.dtype label_dtype
    cdef object owners
    cdef readonly Py_ssize_t width  # columns of the output; 0 if it is a vector
    cdef readonly bint chooses  # whether the output is labels

    cdef const double* keep(self, values) except NULL
    cdef int set_loss(self, loss, row_costs) except -1
    cpdef cnp.ndarray new_output(self, Py_ssize_t count, bint single_precision)
    cdef int check_output(self, cnp.ndarray out, Py_ssize_t count) except -1
