"""Weighted sums by class, in one pass over a batch.

`codes` (int32) and `weights` (float64, or None for 1) have an entry for each row of the whole input.
NaN and infinity in the input, and negative counts, make a sum non-finite. Callers look for that.
"""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree
from libc.math cimport NAN, sqrt
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

from bayesfast._kernels.input.batches cimport (
    CSR, FLOAT64, INT32, OK, SEQUENCES, Batch, Rows, Status, checked_data, raise_for, threshold_for,
)
from bayesfast._kernels.input.category_codes cimport checked_starts, load_categories
from bayesfast._kernels.input.csr_reader cimport (
    CsrReader, RowEntries, entries_of, next_piece, open_reader, piece_prefetcher, reader_size,
)
from bayesfast._kernels.input.dense_tiles cimport is_usable_in_place, load_rows, tile_prefetcher
from bayesfast._kernels.simd.microkernels cimport PRODUCT, STRIP, WeightTable, add_tile_block
from bayesfast._kernels.simd.tiles cimport (
    CHUNK, LINE, TILE, TILE_SIZE, Float64Rows, Prefetcher, allocate, line_aligned, prefetch_next, round_up,
)
from bayesfast._kernels.simd.vector cimport (
    LANES, PANEL, v_add, v_binarize, v_fma, v_load, v_mul, v_nan_if_negative, v_set, v_store, v_sub, vec,
)

import numpy as np

cnp.import_array()


cdef enum:
    SCATTER_DEPTH = 128  # rows in one update of a scatter matrix
    SCATTER_BUFFER = 131072  # doubles of buffered rows, unless the matrices themselves are larger

cdef enum SumKind:
    COUNTS, BINARY_COUNTS, MOMENTS

cdef struct LabelledRows:
    const Rows* rows
    const int32_t* codes  # each row's class
    const double* weights  # each row's weight; NULL means 1
    Py_ssize_t n_classes

cdef struct Sums:  # tables are (classes, features), with rows `stride` apart
    SumKind kind
    double threshold
    Py_ssize_t stride
    double* totals  # (classes,), the rows' weights
    double* first  # the weighted sums of the values
    double* second  # MOMENTS: the weighted sums of their squares
    const double* origin  # MOMENTS: subtracted from each value first
    double* stored_weight  # CSR moments: the weight of the rows that store each column
    double* buffer  # deviations for the scatter matrices, or NULL
    const Py_ssize_t* places  # each row's place in the buffer
    Py_ssize_t buffer_stride


cdef LabelledRows labelled_rows(Batch batch, cnp.ndarray codes, cnp.ndarray weights, Py_ssize_t n_classes) except *:
    """Check the class codes and the weights against the batch."""
    cdef LabelledRows labelled = LabelledRows(
        &batch.view, <const int32_t*>checked_data(codes, INT32, batch.view.stop, False),
        <const double*>checked_data(weights, FLOAT64, batch.view.stop, False), n_classes,
    )
    cdef uint32_t highest = 0
    cdef Py_ssize_t row
    if codes is None or n_classes < 1 or batch.view.layout == SEQUENCES:
        raise ValueError("expected a table with class codes")
    for row in range(batch.view.start, batch.view.stop):
        highest = max(highest, <uint32_t>labelled.codes[row])
    if highest >= n_classes:
        raise ValueError("a class code is out of range")
    return labelled


cdef inline double weight_of(LabelledRows labelled, Py_ssize_t row) noexcept nogil:
    return 1.0 if labelled.weights == NULL else labelled.weights[row]


cdef double* new_sums(list arrays, tuple shape, Py_ssize_t stride) except NULL:
    """Aligned zeros with rows `stride` apart. Their view without the padding is appended to `arrays`."""
    cdef Py_ssize_t size = stride
    for length in shape[:len(shape) - 1]:
        size *= length
    memory = np.zeros(size + LINE)
    cdef double* data = line_aligned(cnp.PyArray_DATA(memory))
    cdef Py_ssize_t offset = data - <double*>cnp.PyArray_DATA(memory)
    arrays.append(memory[offset:offset + size].reshape(*shape[:len(shape) - 1], stride)[..., :shape[len(shape) - 1]])
    return data


cdef inline void add_cells(
    SumKind kind, LabelledRows labelled, Sums sums, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width,
    Float64Rows cells, Py_ssize_t first_row,
) noexcept nogil:
    """Add a block of dense rows to their classes' sums, and to the buffer of deviations if there is one."""
    cdef Py_ssize_t r, j, at
    cdef double* buffered
    cdef const double* source
    cdef vec x, weighted, weight, root_weight
    cdef Prefetcher prefetcher = tile_prefetcher(labelled.rows, row, column, width, 0, count * ((width + LANES - 1) // LANES))
    prefetcher.step *= 2  # no other loop works on this tile, so this one prefetches both halves
    for r in range(count):
        at = labelled.codes[row + r] * sums.stride + column
        weight = v_set(weight_of(labelled, row + r))
        source = cells.data + r * cells.stride
        for j from 0 <= j < width by LANES:
            x = v_load(source + j)
            prefetch_next(&prefetcher, 1)
            if kind == COUNTS:
                x = v_nan_if_negative(x)
            elif kind == BINARY_COUNTS:
                x = v_binarize(x, sums.threshold)
            else:
                x = v_sub(x, v_load(sums.origin + at + j))
            weighted = v_mul(weight, x)
            v_store(sums.first + at + j, v_add(v_load(sums.first + at + j), weighted))
            if kind == MOMENTS:
                v_store(sums.second + at + j, v_fma(weighted, x, v_load(sums.second + at + j)))
        if kind == MOMENTS and sums.buffer != NULL:
            buffered = sums.buffer + sums.places[row + r - first_row] * sums.buffer_stride + column
            root_weight = v_set(1.0 if labelled.weights == NULL else sqrt(labelled.weights[row + r]))
            for j from 0 <= j < width by LANES:
                v_store(buffered + j, v_mul(root_weight, v_sub(v_load(source + j), v_load(sums.origin + at + j))))


cdef void add_dense(LabelledRows labelled, Sums sums, Py_ssize_t start, Py_ssize_t stop, double* scratch) noexcept nogil:
    cdef const Rows* rows = labelled.rows
    cdef Py_ssize_t row, count, column, width, r
    cdef Float64Rows cells
    for row from start <= row < stop by TILE:
        count = min(<Py_ssize_t>TILE, stop - row)
        column = 0
        for r in range(row, row + count):
            sums.totals[labelled.codes[r]] += weight_of(labelled, r)
        while column < rows.width:
            width = rows.width if is_usable_in_place(rows, row) else min(<Py_ssize_t>CHUNK, rows.width - column)
            cells = load_rows(rows, row, count, column, width, scratch)
            if sums.kind == COUNTS:
                add_cells(COUNTS, labelled, sums, row, count, column, width, cells, start)
            elif sums.kind == BINARY_COUNTS:
                add_cells(BINARY_COUNTS, labelled, sums, row, count, column, width, cells, start)
            else:
                add_cells(MOMENTS, labelled, sums, row, count, column, width, cells, start)
            column += width


cdef inline void add_sparse_counts(
    RowEntries entries, double weight, double* sums, Prefetcher values, Prefetcher indices
) noexcept nogil:
    cdef Py_ssize_t i, u
    for i in range(0, entries.count - 1, 2):
        prefetch_next(&values, 1)
        prefetch_next(&indices, 1)
        for u in range(i, i + 2):
            sums[entries.columns[u]] += weight * entries.values[u]
    if entries.count & 1:
        sums[entries.columns[entries.count - 1]] += weight * entries.values[entries.count - 1]


cdef Status add_sparse(LabelledRows labelled, Sums sums, double* scratch) noexcept nogil:
    cdef const Rows* rows = labelled.rows
    cdef CsrReader* reader = open_reader(rows, sums.threshold, sums.kind != COUNTS, scratch)
    cdef Py_ssize_t row, i, at, base
    cdef double weight, x
    cdef RowEntries entries
    reader.counts_only = sums.kind == COUNTS
    for row in range(rows.start, rows.stop):
        weight = weight_of(labelled, row)
        base = labelled.codes[row] * sums.stride
        sums.totals[labelled.codes[row]] += weight
        entries = entries_of(reader, rows, row)
        while next_piece(&entries, reader, rows):
            if sums.kind != MOMENTS:
                add_sparse_counts(
                    entries, weight, sums.first + base, piece_prefetcher(rows.values, entries),
                    piece_prefetcher(rows.indices, entries),
                )
                continue
            for i in range(entries.count):
                at = base + entries.columns[i]
                x = entries.values[i] - sums.origin[at]
                sums.first[at] += weight * x
                sums.second[at] += weight * x * x
                sums.stored_weight[at] += weight
        if entries.status != OK:
            return entries.status
    return OK


cdef int add_batch(LabelledRows labelled, Sums sums) except -1:
    """Add all the rows to the sums, without the GIL."""
    cdef void* memory = allocate(max(2 * TILE_SIZE, reader_size(labelled.rows, True)))
    cdef Status status = OK
    with nogil:
        if labelled.rows.layout == CSR:
            status = add_sparse(labelled, sums, line_aligned(memory))
        else:
            add_dense(labelled, sums, labelled.rows.start, labelled.rows.stop, line_aligned(memory))
    PyMem_RawFree(memory)
    return raise_for(status, 0)


cdef Sums zero_sums(SumKind kind, LabelledRows labelled, list arrays) except *:
    """New sums, whose arrays are appended to `arrays`."""
    cdef Sums sums
    memset(&sums, 0, sizeof(Sums))
    sums.kind = kind
    sums.threshold = NAN
    sums.stride = round_up(labelled.rows.width, LINE)
    sums.totals = new_sums(arrays, (labelled.n_classes,), labelled.n_classes)
    sums.first = new_sums(arrays, (labelled.n_classes, labelled.rows.width), sums.stride)
    if kind == MOMENTS:
        sums.second = new_sums(arrays, (labelled.n_classes, labelled.rows.width), sums.stride)
    return sums


def sum_counts(Batch batch not None, codes, weights, Py_ssize_t n_classes, threshold):
    """[each class's weight, its column sums], of (classes,) and (classes, features). In NumPy::

        X = X if threshold is None else X > threshold
        members = (codes == np.arange(n_classes)[:, None]) * weights
        return [members.sum(axis=1), members @ X]
    """
    cdef LabelledRows labelled = labelled_rows(batch, codes, weights, n_classes)
    cdef list arrays = []
    cdef Sums sums = zero_sums(COUNTS if threshold is None else BINARY_COUNTS, labelled, arrays)
    if threshold is not None:
        sums.threshold = threshold_for(labelled.rows, threshold)
    add_batch(labelled, sums)
    return arrays


def sum_moments(Batch batch not None, codes, weights, origin, Py_ssize_t n_scatter_matrices):
    """[each class's weight, its sums of z, its sums of z ** 2], around an `origin` of (classes, features). In NumPy::

        z = X - origin[codes]
        members = (codes == np.arange(len(origin))[:, None]) * weights
        return [members.sum(axis=1), members @ z, members @ z**2]

    Unless `n_scatter_matrices` is 0, the weighted sums of outer(z, z) follow, as (n_scatter_matrices, features, features).
    Ask for 1 to pool the classes, or for one for each class. Only the lower triangles are valid.
    """
    cdef LabelledRows labelled = labelled_rows(batch, codes, weights, len(origin))
    cdef list arrays = []
    cdef list owners = []
    cdef Sums sums = zero_sums(MOMENTS, labelled, arrays)
    shape = (labelled.n_classes, batch.view.width)
    sums.origin = new_sums(owners, shape, sums.stride)
    owners[0][...] = origin
    if n_scatter_matrices:
        add_with_scatter(labelled, sums, n_scatter_matrices, arrays)
        return arrays
    if batch.view.layout == CSR:
        sums.stored_weight = new_sums(owners, shape, sums.stride)
    add_batch(labelled, sums)
    if batch.view.layout == CSR:  # the rows that do not store a column hold 0 there
        zeros = (arrays[0][:, None] - owners[1]) * origin
        arrays[1] -= zeros
        arrays[2] += zeros * origin
    return arrays


cdef void add_scatter(const double* rows, Py_ssize_t count, Py_ssize_t width, Py_ssize_t stride, double* scatter) noexcept nogil:
    """scatter += rows.T @ rows, in the lower triangle. Both arrays are padded to whole blocks."""
    cdef Py_ssize_t start, i, j
    cdef const double* part
    for start from 0 <= start < count by SCATTER_DEPTH:
        part = rows + start * stride
        for j from 0 <= j < width by STRIP * LANES:
            for i from j <= i < width by PANEL:
                add_tile_block(
                    PRODUCT, PANEL, part + j, stride, WeightTable(part + i, part + i, stride),
                    min(<Py_ssize_t>SCATTER_DEPTH, count - start), False, scatter + i * stride + j, stride, NULL,
                )


cdef int add_with_scatter(LabelledRows labelled, Sums sums, Py_ssize_t n_scatter_matrices, list arrays) except -1:
    """Buffer the deviations of some rows, sorted by class, and add each class's run to its matrix."""
    if labelled.rows.layout == CSR or n_scatter_matrices not in (1, labelled.n_classes):
        raise ValueError("scatter matrices need dense rows, and are pooled or by class")
    cdef Py_ssize_t width = labelled.rows.width
    cdef Py_ssize_t height = width + PANEL
    # The extra line holds a panel's overhang, and spreads a column over the cache's sets.
    cdef Py_ssize_t stride = round_up(width, max(STRIP * LANES, 2 * LINE)) + LINE
    cdef Py_ssize_t capacity = min(
        n_scatter_matrices * SCATTER_DEPTH, max(SCATTER_BUFFER // stride, n_scatter_matrices * width // 2), labelled.rows.stop
    )
    cdef list owners = []
    cdef double* matrices = new_sums(owners, (n_scatter_matrices, height, width), stride)
    cdef double* scratch = new_sums(owners, (2 * TILE_SIZE,), 2 * TILE_SIZE)
    capacity = max(capacity, TILE)
    cdef Py_ssize_t[::1] places = np.empty(capacity, np.intp)
    cdef Py_ssize_t[::1] ends = np.empty(n_scatter_matrices, np.intp)
    cdef Py_ssize_t count, group, first
    cdef Py_ssize_t start = labelled.rows.start
    sums.buffer = new_sums(owners, (capacity, width), stride)
    sums.buffer_stride = stride
    sums.places = &places[0]
    with nogil:
        while start < labelled.rows.stop:
            count = min(capacity, labelled.rows.stop - start)
            sort_by_class(labelled.codes + start, count, n_scatter_matrices, &places[0], &ends[0])
            add_dense(labelled, sums, start, start + count, scratch)
            for group in range(n_scatter_matrices):
                first = ends[group - 1] if group else 0
                add_scatter(sums.buffer + first * stride, ends[group] - first, width, stride, matrices + group * height * stride)
            start += count
    arrays.append(owners[0][:, :width])
    return 0


cdef void sort_by_class(
    const int32_t* codes, Py_ssize_t count, Py_ssize_t n_groups, Py_ssize_t* places, Py_ssize_t* ends
) noexcept nogil:
    """A counting sort: each row's place, and the end of each class. One group holds all rows in order."""
    cdef Py_ssize_t r, group
    cdef Py_ssize_t start = 0
    if n_groups == 1:
        ends[0] = count
        for r in range(count):
            places[r] = r
        return
    memset(ends, 0, n_groups * sizeof(Py_ssize_t))
    for r in range(count):
        ends[codes[r]] += 1
    for group in range(n_groups):
        ends[group], start = start, start + ends[group]
    for r in range(count):
        places[r] = ends[codes[r]]
        ends[codes[r]] += 1


def sum_categories(Batch batch not None, codes, weights, Py_ssize_t n_classes, cnp.ndarray starts not None):
    """[each class's weight, its weight in each row of the stacked table], of (classes,) and (classes, starts[-1]).

    For valid categories, in NumPy::

        np.add.at(counts, (codes[:, None], starts[:-1] + X), weights[:, None])

    A column's last row is NaN for a class with an invalid value there, and otherwise 0.
    """
    cdef LabelledRows labelled = labelled_rows(batch, codes, weights, n_classes)
    cdef const Rows* rows = labelled.rows
    cdef Py_ssize_t row, count, column, width, r, j
    cdef Py_ssize_t n_table_rows = starts[len(starts) - 1]
    cdef const int32_t* first_rows = checked_starts(starts, rows.width, n_table_rows)
    cdef list arrays = []
    cdef list owners = []
    cdef double* totals = new_sums(arrays, (n_classes,), n_classes)
    cdef double* counts = new_sums(arrays, (n_classes, n_table_rows), n_table_rows)
    cdef double* scratch = new_sums(owners, (3 * TILE_SIZE,), 3 * TILE_SIZE)
    cdef uint32_t* table_rows = <uint32_t*>(scratch + 2 * TILE_SIZE)
    cdef double* of_class
    cdef double weight
    if rows.layout == CSR:
        raise ValueError("categories need dense rows")
    with nogil:
        for row from rows.start <= row < rows.stop by TILE:
            count = min(<Py_ssize_t>TILE, rows.stop - row)
            for r in range(row, row + count):
                totals[labelled.codes[r]] += weight_of(labelled, r)
            for column from 0 <= column < rows.width by CHUNK:
                width = min(<Py_ssize_t>CHUNK, rows.width - column)
                load_categories(rows, row, count, column, width, first_rows, table_rows, scratch)
                for r in range(count):
                    of_class = counts + labelled.codes[row + r] * n_table_rows
                    weight = weight_of(labelled, row + r)
                    for j in range(width):
                        of_class[table_rows[j * TILE + r]] += weight
                    if weight == 0:  # an invalid value is refused even where it would weigh nothing
                        for j in range(width):
                            of_class[table_rows[j * TILE + r]] += table_rows[j * TILE + r] + 1 == <uint32_t>first_rows[column + j + 1]
    invalid = arrays[1][:, starts[1:] - 1]
    arrays[1][:, starts[1:] - 1] = np.where(invalid, np.nan, 0)
    return arrays
