"""Fitting a scorecard's tables: sweeps of Newton steps, and the evidence for tables that are not in the model yet."""

cimport cython
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from cpython.pythread cimport NOWAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock
from libc.stdint cimport int32_t, uint8_t, uint16_t
from libc.string cimport memset

from bayesfast._kernels.fit.residual_sums cimport (
    TILE_ROWS, Bins, Labelled, Table, add_parts, as_gradients, find_cells, n_copies, sum_residuals, update_rows,
)
from bayesfast._kernels.fit.shard_queue cimport MAX_SHARDS, ShardQueue, claim_shard, finish_shard, start_next_pass
from bayesfast._kernels.fit.table_step cimport MAX_ORDERED, load_classes, take_step, workspace_vectors
from bayesfast._kernels.simd.float8 cimport f_add, f_div, f_mul, f_set, f_sum, float8
from bayesfast._kernels.simd.tiles cimport line_aligned, round_up

import numpy as np


cdef enum:
    SHARD_NUMBERS = 8192  # of the rows' state, at least, in one shard
    TILE_NUMBERS = 4096

cdef Bins ONE_BIN = Bins(NULL, NULL, 1, 0, 0, 0)


@cython.final
cdef class Axis:
    """Each row's bin, as uint8 or int32, and the prior along the bins. See `Bins`."""

    cdef Bins bins
    cdef readonly object codes

    def __cinit__(self, codes, Py_ssize_t size, Py_ssize_t n_ordered=0, float correlation=0, int direction=0):
        cdef const uint8_t[::1] narrow
        cdef const int32_t[::1] wide
        cdef uint8_t highest = 0
        cdef Py_ssize_t i
        if not (0 <= n_ordered <= min(size, MAX_ORDERED) and 0 <= correlation < 1 and 0 < size < 1 << 28 and len(codes)):
            raise ValueError("expected some codes, and a valid prior")
        cdef Bins bins = Bins(NULL, NULL, size, n_ordered, correlation if n_ordered > 1 else 0, direction)
        if codes.dtype == np.uint8:
            narrow = codes
            bins.narrow = &narrow[0]
            for i in range(narrow.shape[0]):
                highest = max(highest, bins.narrow[i])
        else:
            wide = codes
            bins.wide = &wide[0]
        if (highest if bins.wide == NULL else codes.view(np.uint32).max()) >= size:
            raise ValueError("a code is out of range")
        self.bins = bins
        self.codes = codes

    @property
    def size(self):
        return self.bins.size


@cython.final
cdef class Tables:
    """Tables over these axes. A row of `terms` is (outer axis, inner axis), or (axis, -1)."""

    cdef Table* tables
    cdef Py_ssize_t count, n_rows
    cdef readonly tuple axes
    cdef readonly object terms, starts  # each table's first cell, and then the number of cells

    def __cinit__(self, axes, terms):
        cdef const int32_t[:, :] positions = terms
        cdef Table* table
        cdef Py_ssize_t t
        self.axes = tuple(axes)
        self.terms = terms
        self.starts = np.zeros(len(terms) + 1, np.intp)
        cdef Py_ssize_t[::1] starts = self.starts
        self.n_rows = min([len((<Axis?>axis).codes) for axis in self.axes], default=0)
        self.tables = <Table*>PyMem_RawCalloc(len(terms) + 1, sizeof(Table))
        if self.tables == NULL:
            raise MemoryError
        if positions.shape[1] != 2 or (len(terms) and not (terms[:, 0].min() >= 0 and terms.max() < len(self.axes))):
            raise ValueError("expected pairs of positions among the axes")
        for t in range(positions.shape[0]):
            table = self.tables + t
            table.outer = &ONE_BIN
            table.inner = &(<Axis>self.axes[positions[t, 0]]).bins
            if positions[t, 1] >= 0:
                table.outer = table.inner
                table.inner = &(<Axis>self.axes[positions[t, 1]]).bins
                if table.outer.narrow == NULL or table.inner.narrow == NULL or max(table.outer.size, table.inner.size) > 256:
                    raise ValueError("expected at most 256 bins on each axis of a pair")
            table.start = starts[t]
            table.n_cells = table.outer.size * table.inner.size
            starts[t + 1] = table.start + table.n_cells
        self.count = positions.shape[0]

    def __dealloc__(self):
        PyMem_RawFree(self.tables)

    def __len__(self):
        return self.count

    cdef Py_ssize_t n_cells(self) noexcept:
        return self.tables[self.count - 1].start + self.tables[self.count - 1].n_cells if self.count else 0

    cdef Py_ssize_t sums_size(self, Py_ssize_t width) noexcept:
        """Floats that hold the residuals' sums of any of the tables."""
        cdef Py_ssize_t t
        cdef Py_ssize_t size = 0
        for t in range(self.count):
            size = max(size, 2 * width * self.tables[t].n_cells * n_copies(width, self.tables[t].n_cells))
        return round_up(size, 16)

    cdef int require(self, Py_ssize_t first, Py_ssize_t last, Py_ssize_t n_rows) except -1:
        if not (0 <= first <= last <= self.count and 0 <= n_rows and (first == last or n_rows <= self.n_rows)):
            raise ValueError("expected a range of the tables, and rows that their axes have")
        return 0

    def tally(self, Py_ssize_t first, Py_ssize_t last, const double[::1] weights, double[::1] totals not None):
        """Add the rows' weights, or 1 for None, to the cells of some of the tables."""
        cdef int32_t cells[TILE_ROWS]
        cdef Py_ssize_t t, row, i, count
        cdef double* own
        cdef bint is_weighted = weights is not None
        self.require(first, last, self.n_rows)
        if totals.shape[0] != self.n_cells() or (is_weighted and weights.shape[0] < self.n_rows):
            raise ValueError("expected a total for each cell, and a weight for each row")
        with nogil:
            for t in range(first, last):
                own = &totals[self.tables[t].start]
                for row from 0 <= row < self.n_rows by TILE_ROWS:
                    count = min(<Py_ssize_t>TILE_ROWS, self.n_rows - row)
                    find_cells(self.tables + t, row, count, cells)
                    for i in range(count):
                        own[cells[i]] += weights[row + i] if is_weighted else 1


@cython.final
cdef class Rows:
    """The training rows' classes and weights, and their `state`, which starts at 0. See residual_sums.pxd."""

    cdef Labelled rows
    cdef object arrays
    cdef readonly object state  # float32 (rows, width)

    def __cinit__(self, const uint16_t[::1] labels not None, const float[::1] weights, Py_ssize_t n_classes):
        cdef Py_ssize_t n_rows = labels.shape[0]
        if not (n_rows and np.asarray(labels).max() < n_classes <= 1 << 16 and (weights is None or weights.shape[0] == n_rows)):
            raise ValueError("expected a class and a weight for each row")
        cdef Py_ssize_t width = 1 if n_classes == 2 else round_up(n_classes, 8)
        cdef float[::1] one_hot = np.zeros(2 * width, np.float32)
        one_hot[width] = 1
        padded = np.zeros(n_rows * width + 16, np.float32)
        cdef float[::1] memory = padded
        cdef float* state = <float*>line_aligned(&memory[0])
        self.state = padded[state - &memory[0] :][: n_rows * width].reshape(n_rows, width)
        self.arrays = (labels, weights, one_hot, padded)
        self.rows = Labelled(&labels[0], NULL, state, &one_hot[0], n_rows, width)
        if weights is not None:
            self.rows.weights = &weights[0]


cdef struct Pass:  # over some rows: it brings them up to date with one table's step, and sums their residuals for another
    const Table* stepped  # or NULL
    const float* factors
    const Table* summed  # or NULL
    Py_ssize_t first, last
    Py_ssize_t n_summed  # the rows from here on are held out


cdef inline void run_pass_at(const Labelled* rows, Py_ssize_t width, const Pass* job, float* sums) noexcept nogil:
    cdef int32_t cells[TILE_ROWS]
    cdef Py_ssize_t tile_rows = max(1, min(<Py_ssize_t>TILE_ROWS, TILE_NUMBERS // width))
    cdef Py_ssize_t row = job.first
    cdef Py_ssize_t count
    while row < job.last:
        count = min(tile_rows, job.last - row)
        if job.stepped != NULL:
            find_cells(job.stepped, row, count, cells)
            update_rows(rows, width, row, count, cells, job.factors)
        count = min(count, job.n_summed - row)
        if job.summed != NULL and count > 0:
            find_cells(job.summed, row, count, cells)
            sum_residuals(rows, width, row, count, cells, job.summed.n_cells, sums)
        row += tile_rows


cdef void run_pass(const Labelled* rows, const Pass* job, float* sums) noexcept nogil:
    """Leave the sums, as (cells, 2, width), at the start of `sums`."""
    cdef Py_ssize_t length = 0 if job.summed == NULL else 2 * rows.width * job.summed.n_cells
    cdef Py_ssize_t copies = 0 if job.summed == NULL else n_copies(rows.width, job.summed.n_cells)
    memset(sums, 0, copies * length * sizeof(float))
    if rows.width == 1:
        run_pass_at(rows, 1, job, sums)
    elif rows.width == 8:
        run_pass_at(rows, 8, job, sums)
    elif rows.width == 16:
        run_pass_at(rows, 16, job, sums)
    else:
        run_pass_at(rows, rows.width, job, sums)
    add_parts(sums, length, copies, length)


@cython.final
cdef class Sweep:
    """One step on each of the tables from `first` to `last`, in turn. Any number of threads may call `work`.

    Only the first `n_summed` rows are learnt from, but the state of all is kept up to date. `penalties` and `energies`
    have an entry for each table, and `weights` is (cells, width). See `take_step`.

    The shards depend only on the data, and their sums are added in order, so the threads do not change the result.
    """

    cdef ShardQueue queue
    cdef const Labelled* rows
    cdef const Table* tables
    cdef Py_ssize_t n_summed, shard_rows, sums_size
    cdef const float* penalties
    cdef float* weights
    cdef float* energies
    cdef float* sums  # (shards, sums_size)
    cdef float* factors
    cdef float8* workspace
    cdef object owners

    def __cinit__(
        self, Rows rows not None, Tables tables not None, Py_ssize_t first, Py_ssize_t last, Py_ssize_t n_summed,
        const float[::1] penalties not None, float[:, ::1] weights not None, float[::1] energies not None,
    ):
        cdef Py_ssize_t n_rows = rows.rows.n_rows
        cdef Py_ssize_t width = rows.rows.width
        cdef Py_ssize_t t
        cdef Py_ssize_t vectors = 0
        tables.require(first, last, n_rows)
        if not (first < last and penalties.shape[0] == energies.shape[0] == tables.count and weights.shape[0] == tables.n_cells()
                and weights.shape[1] == width):
            raise ValueError("expected a penalty and an energy for each table, and weights for each cell")
        for t in range(first, last):
            vectors = max(vectors, workspace_vectors(tables.tables + t))
            if width > 1 and (tables.tables[t].outer.direction or tables.tables[t].inner.direction):
                raise ValueError("expected two classes where an axis is monotone")
        self.sums_size = tables.sums_size(width)
        # A shard has several times as many numbers in its rows as in its sums, which one thread must add up.
        cdef Py_ssize_t n_shards = n_rows * width // max(<Py_ssize_t>SHARD_NUMBERS, 4 * self.sums_size)
        self.shard_rows = round_up(n_rows // max(1, min(n_shards, <Py_ssize_t>MAX_SHARDS)) + 1, 64)
        self.queue.n_shards = (n_rows + self.shard_rows - 1) // self.shard_rows
        self.queue.n_passes = last - first + 1
        cdef float[::1] memory = np.empty((self.queue.n_shards + 1) * self.sums_size + 8 * vectors + 48, np.float32)
        self.sums = <float*>line_aligned(&memory[0])
        self.factors = self.sums + self.queue.n_shards * self.sums_size
        self.workspace = <float8*>(self.factors + self.sums_size + 16)
        self.rows = &rows.rows
        self.tables = tables.tables + first
        self.n_summed = n_summed
        self.penalties = &penalties[first]
        self.energies = &energies[first]
        self.weights = &weights[0, 0]
        self.owners = (rows, tables, penalties, weights, energies, memory)
        self.queue.lock = PyThread_allocate_lock()
        self.queue.never_free = PyThread_allocate_lock()
        if self.queue.never_free == NULL or not PyThread_acquire_lock(self.queue.never_free, NOWAIT_LOCK) or self.queue.lock == NULL:
            raise MemoryError

    def __dealloc__(self):
        if self.queue.lock != NULL:
            PyThread_free_lock(self.queue.lock)
        if self.queue.never_free != NULL:
            PyThread_release_lock(self.queue.never_free)
            PyThread_free_lock(self.queue.never_free)

    @property
    def n_shards(self):
        return self.queue.n_shards

    def work(self, size_t preferred_shard):
        """Return when the sweep is done."""
        cdef Py_ssize_t t, shard
        cdef Pass job
        with nogil:
            while True:
                shard = claim_shard(&self.queue, preferred_shard % MAX_SHARDS, &t)
                if shard < 0:
                    break
                job.stepped = self.tables + t - 1 if t else NULL
                job.factors = self.factors
                job.summed = self.tables + t if t + 1 < self.queue.n_passes else NULL
                job.first = shard * self.shard_rows
                job.last = min(job.first + self.shard_rows, self.rows.n_rows)
                job.n_summed = self.n_summed
                run_pass(self.rows, &job, self.sums + shard * self.sums_size)
                if finish_shard(&self.queue):
                    if job.summed != NULL:
                        self.step(t)
                    start_next_pass(&self.queue)

    cdef void step(self, Py_ssize_t t) noexcept nogil:
        cdef const Table* table = self.tables + t
        cdef Py_ssize_t width = self.rows.width
        add_parts(self.sums, 2 * width * table.n_cells, self.queue.n_shards, self.sums_size)
        as_gradients(self.sums, width, table.n_cells)
        self.energies[t] = take_step(
            table, width, self.penalties[t], self.sums, self.weights + table.start * width, self.factors, self.workspace)


def write_evidence(
    Rows rows not None, Tables tables not None, Py_ssize_t first, Py_ssize_t last, Py_ssize_t n_rows, float damping,
    double[:, ::1] out not None,
):
    """For the tables from `first` to `last`: what each would explain of the residuals of the first rows.

    A row of `out` gets the sum of G^2 / (H + damping) over the table's cells and classes, and then the mean and the
    variance of that sum where the residuals are noise.
    """
    cdef Py_ssize_t width = rows.rows.width
    cdef Py_ssize_t t
    tables.require(first, last, n_rows)
    if not (n_rows <= rows.rows.n_rows and out.shape[0] == tables.count and out.shape[1] == 3):
        raise ValueError("expected three outputs for each table")
    cdef float[::1] memory = np.empty(tables.sums_size(width) + 16, np.float32)
    cdef float* sums = <float*>line_aligned(&memory[0])
    cdef Pass job = Pass(NULL, NULL, NULL, 0, n_rows, n_rows)
    with nogil:
        for t in range(first, last):
            job.summed = tables.tables + t
            run_pass(&rows.rows, &job, sums)
            as_gradients(sums, width, job.summed.n_cells)
            weigh_evidence(sums, width, job.summed.n_cells, damping, &out[t, 0])


cdef void weigh_evidence(const float* sums, Py_ssize_t width, Py_ssize_t n_cells, float damping, double* out) noexcept nogil:
    """Where the model is right, G has mean 0 and variance H / 2."""
    cdef float8 explained = f_set(0)
    cdef float8 mean = f_set(0)
    cdef float8 variance = f_set(0)
    cdef float8 gradient, curvature, inverse, share
    cdef Py_ssize_t i, k
    for i in range(n_cells):
        for k from 0 <= k < width by 8:
            gradient = load_classes(sums + 2 * i * width + k, width)
            # A trace of curvature keeps empty classes from making slow subnormal squares.
            curvature = f_add(load_classes(sums + (2 * i + 1) * width + k, width), f_set(1e-9))
            inverse = f_div(f_set(1), f_add(curvature, f_set(damping)))
            share = f_mul(curvature, inverse)
            explained = f_add(explained, f_mul(f_mul(gradient, gradient), inverse))
            mean = f_add(mean, share)
            variance = f_add(variance, f_mul(share, share))
    cdef double repeats = 8 if width == 1 else 1  # the one output of two classes fills every lane
    out[0] = f_sum(explained) / repeats
    out[1] = f_sum(mean) / (2 * repeats)
    out[2] = f_sum(variance) / (2 * repeats)
