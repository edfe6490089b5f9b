"""What the finishing step does with the scores, as data."""

cimport numpy as cnp
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from cpython.ref cimport Py_INCREF
from libc.math cimport isfinite

from bayesfast._kernels.input.batches cimport FLOAT32, FLOAT64, checked_data, dtype_of, strided

import numpy as np

cnp.import_array()


cdef enum:
    PADDING = 32  # doubles after an array, so that its last fold (see score_shape) can be read whole
    EXACT_IN_FLOAT32 = 1 << 24


cdef dict OUTPUTS = {"scores": SCORES, "log_odds": LOG_ODDS, "log_proba": LOG_PROBA, "proba": PROBA,
                     "likeliest": LIKELIEST, "top": TOP, "risk": RISK, "least_risk": LEAST_RISK}


cdef class OutputPlan:
    """Rescalings of the scores, and then one kind of output.

    A rescaling is a row (slope, floor, scale, shift for each class), and means::

        gaps = np.maximum(scores - scores.max(), -floor)
        if scale < np.inf:
            gaps = scale * np.arcsinh(np.maximum(gaps / scale, -1e150))
        scores = slope * gaps + shift

    `loss` is indexed [action, class]. Each of `row_costs` is (action, class, a cost for each row), and
    adds to it. "likeliest" and "least_risk" write the chosen entry of `labels`, which holds no objects.
    "top" writes the probabilities of the `n_top` likeliest classes, and then those classes' positions.
    """

    def __cinit__(self, str name, Py_ssize_t n_classes, rescalings=(), labels=None, loss=None, row_costs=(), Py_ssize_t n_top=0):
        if name is None:  # for `with_costs_of` to fill in. Until then it has no classes, so no scorer accepts it
            return
        cdef Output output = OUTPUTS[name]
        if n_classes < 1 or (output == LOG_ODDS and n_classes != 2) or (output == TOP and not 1 <= n_top <= n_classes):
            raise ValueError("this output does not suit the number of classes")
        self.owners = []
        self.view.output = output
        self.view.n_classes = n_classes
        self.view.n_top = n_top if output == TOP else 0
        self.view.n_rescalings = len(rescalings)
        self.view.rescalings = self.keep(np.reshape(rescalings, (len(rescalings), SHIFTS + n_classes)))
        self.rows_with_costs = -1
        if output in (RISK, LEAST_RISK):
            self.set_loss(loss, row_costs)
        cdef Py_ssize_t choices = self.view.n_actions or n_classes
        self.chooses = output in (LIKELIEST, LEAST_RISK)
        self.width = 0 if self.chooses or output == LOG_ODDS else 2 * self.view.n_top or choices
        if self.chooses:
            labels = np.array(labels)
            if labels.shape != (choices,) or labels.dtype.hasobject:
                raise TypeError("expected one plain label for each choice")
            self.owners.append(labels)
            self.label_dtype = labels.dtype
            self.view.labels = cnp.PyArray_BYTES(labels)
            self.view.label_size = labels.itemsize

    cdef const double* keep(self, values) except NULL:
        padded = np.zeros(values.size + PADDING)
        padded[:values.size].reshape(values.shape)[...] = values
        self.owners.append(padded)
        return <const double*>checked_data(padded, FLOAT64, 0, False)

    cdef int set_loss(self, loss, row_costs) except -1:
        if not len(loss):
            raise ValueError("expected at least one action")
        self.view.n_actions = len(loss)
        self.view.n_row_costs = len(row_costs)
        self.view.loss = self.keep(np.reshape(loss, (len(loss), self.view.n_classes)).T)
        cdef bytearray memory = bytearray(len(row_costs) * sizeof(RowCost))
        cdef RowCost* entries = <RowCost*><char*>memory
        cdef Py_ssize_t i
        for i, (action, true_class, costs) in enumerate(row_costs):
            if not (0 <= action < self.view.n_actions and 0 <= true_class < self.view.n_classes):
                raise IndexError("a cost is outside the loss matrix")
            entries[i] = RowCost(action, true_class, strided(costs))
            self.rows_with_costs = len(costs) if i == 0 else min(len(costs), self.rows_with_costs)
            self.owners.append(costs)
        self.owners.append(memory)
        self.view.row_costs = entries
        return 0

    def with_costs_of(self, dict record not None, list cells not None):
        """The plan for one row: for each of `cells`, (action, class, key), the loss there is `record[key]`.

        None unless each of those is a finite float or an int. A plan made from scratch would take longer than scoring.
        """
        if self.view.loss == NULL:
            raise TypeError("the plan has no loss")
        cdef Py_ssize_t size = self.view.n_classes * self.view.n_actions + PADDING
        cdef bytearray memory = PyByteArray_FromStringAndSize(<const char*>self.view.loss, size * sizeof(double))
        cdef double* loss = <double*><char*>memory
        cdef Py_ssize_t action, true_class
        for action, true_class, key in cells:
            if not (0 <= action < self.view.n_actions and 0 <= true_class < self.view.n_classes):
                raise IndexError("a cost is outside the loss matrix")
            cost = record.get(key)
            if not (isfinite(cost) if isinstance(cost, float) else isinstance(cost, int) and cost.bit_length() < 64):
                return None
            loss[true_class * self.view.n_actions + action] = cost
        cdef OutputPlan plan = OutputPlan.__new__(OutputPlan, None, 0)
        plan.view = self.view
        plan.view.loss = loss
        plan.rows_with_costs = self.rows_with_costs
        plan.label_dtype = self.label_dtype
        plan.width = self.width
        plan.chooses = self.chooses
        plan.owners = (self.owners, memory)
        return plan

    cpdef cnp.ndarray new_output(self, Py_ssize_t count, bint single_precision):
        """An empty result for this many rows."""
        cdef cnp.npy_intp shape[2]
        shape[0], shape[1] = count, self.width
        if self.view.n_top and self.view.n_classes > EXACT_IN_FLOAT32:
            single_precision = False
        if self.label_dtype is None:
            return cnp.PyArray_EMPTY(2 if self.width else 1, shape, cnp.NPY_FLOAT if single_precision else cnp.NPY_DOUBLE, 0)
        Py_INCREF(self.label_dtype)  # PyArray_Empty steals a reference
        return new_array(1, shape, self.label_dtype, 0)

    cdef int check_output(self, cnp.ndarray out, Py_ssize_t count) except -1:
        cdef bint suits = dtype_of(out) in (FLOAT32, FLOAT64) if self.label_dtype is None else out.dtype == self.label_dtype
        if not (suits and cnp.PyArray_ISCARRAY(out) and cnp.PyArray_SIZE(out) == count * max(self.width, 1)):
            raise TypeError("the output does not suit the plan and the batch")
        return 0


cdef extern from "numpy/arrayobject.h":
    cnp.ndarray new_array "PyArray_Empty" (int ndim, cnp.npy_intp* shape, cnp.dtype dtype, int fortran)
