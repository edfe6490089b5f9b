"""The fitting kernels: weighted sums by class, in one pass over a batch.

NaN and infinity in the input, and negative counts, make a sum non-finite; callers look for that.
"""

from libc.math cimport sqrt

import numpy as np

include "loading.pxi"
include "sparse.pxi"
include "blocks.pxi"
include "categories.pxi"

cdef enum:
    GRAM_DEPTH = 128  # rows in one update of a scatter matrix
    GRAM_BUFFER = 131072  # doubles of buffered rows, unless the matrices themselves are larger

cdef enum Sum:
    COUNTS, BINARY_COUNTS, MOMENTS

cdef struct Labelled:
    const Rows* rows
    const int32_t* codes
    const double* weights  # NULL means 1
    Py_ssize_t n_classes

cdef struct Sums:  # arrays are [class, column], `stride` apart
    Sum kind
    double threshold
    Py_ssize_t stride
    double* totals
    double* first
    double* second
    const double* origin
    double* stored_weight  # CSR moments: the weight of the rows that store each column
    double* buffer  # deviations for the scatter matrices, or NULL
    const Py_ssize_t* places  # each row's place in the buffer
    Py_ssize_t buffer_stride


cdef Labelled labelled(Batch batch, cnp.ndarray codes, cnp.ndarray weights, Py_ssize_t n_classes) except *:
    cdef Labelled sample = Labelled(&batch.view, <const int32_t*>checked_data(codes, INT32, batch.view.stop, False),
                                    <const double*>checked_data(weights, FLOAT64, batch.view.stop, False), n_classes)
    cdef uint32_t highest = 0
    cdef Py_ssize_t row
    if codes is None or n_classes < 1 or batch.view.layout == SEQUENCES:
        raise ValueError("expected a table with class codes")
    for row in range(batch.view.start, batch.view.stop):
        highest = max(highest, <uint32_t>sample.codes[row])
    if highest >= n_classes:
        raise ValueError("a class code is out of range")
    return sample


cdef inline double weight_of(Labelled sample, Py_ssize_t row) noexcept nogil:
    return 1.0 if sample.weights == NULL else sample.weights[row]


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
    Sum kind, Labelled sample, Sums sums, Py_ssize_t row, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width,
    Cells cells, Py_ssize_t first_row,
) noexcept nogil:
    cdef Py_ssize_t r, j, at
    cdef double* buffered
    cdef const double* source
    cdef vec x, weighted, weight, root
    cdef Ahead ahead = ahead_of(sample.rows, row, column, width, 0, count * ((width + LANES - 1) // LANES))
    ahead.step *= 2  # these loops are all the work on a tile, so they fetch both halves
    for r in range(count):
        at = sample.codes[row + r] * sums.stride + column
        weight, source = v_set(weight_of(sample, row + r)), cells.data + r * cells.stride
        for j from 0 <= j < width by LANES:
            x = v_load(source + j)
            read_ahead(&ahead, 1)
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
            root = v_set(1.0 if sample.weights == NULL else sqrt(sample.weights[row + r]))
            for j from 0 <= j < width by LANES:
                v_store(buffered + j, v_mul(root, v_sub(v_load(source + j), v_load(sums.origin + at + j))))


cdef void add_dense(Labelled sample, Sums sums, Py_ssize_t start, Py_ssize_t stop, double* scratch) noexcept nogil:
    cdef const Rows* rows = sample.rows
    cdef Py_ssize_t row, count, column, width, r
    cdef Cells cells
    for row from start <= row < stop by TILE:
        count, column = min(<Py_ssize_t>TILE, stop - row), 0
        for r in range(row, row + count):
            sums.totals[sample.codes[r]] += weight_of(sample, r)
        while column < rows.width:
            width = rows.width if is_usable_in_place(rows, row) else min(<Py_ssize_t>CHUNK, rows.width - column)
            cells = load_rows(rows, row, count, column, width, scratch)
            if sums.kind == COUNTS:
                add_cells(COUNTS, sample, sums, row, count, column, width, cells, start)
            elif sums.kind == BINARY_COUNTS:
                add_cells(BINARY_COUNTS, sample, sums, row, count, column, width, cells, start)
            else:
                add_cells(MOMENTS, sample, sums, row, count, column, width, cells, start)
            column += width


cdef inline void add_sparse_counts(Entries entries, double weight, double* sums, Ahead values, Ahead indices) noexcept nogil:
    cdef Py_ssize_t i, u
    for i in range(0, entries.count - 1, 2):
        read_ahead(&values, 1)
        read_ahead(&indices, 1)
        for u in range(i, i + 2):
            sums[entries.columns[u]] += weight * entries.values[u]
    if entries.count & 1:
        sums[entries.columns[entries.count - 1]] += weight * entries.values[entries.count - 1]


cdef Status add_sparse(Labelled sample, Sums sums, double* scratch) noexcept nogil:
    cdef const Rows* rows = sample.rows
    cdef Window* window = open_window(rows, sums.threshold, sums.kind != COUNTS, scratch)
    cdef Py_ssize_t row, i, at, base
    cdef double weight, x
    cdef Entries entries
    window.counts_only = sums.kind == COUNTS
    for row in range(rows.start, rows.stop):
        weight, base = weight_of(sample, row), sample.codes[row] * sums.stride
        sums.totals[sample.codes[row]] += weight
        entries = entries_of(window, rows, row)
        while next_piece(&entries, window, rows):
            if sums.kind != MOMENTS:
                add_sparse_counts(entries, weight, sums.first + base, ahead_of_piece(rows.values, entries),
                                  ahead_of_piece(rows.indices, entries))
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


cdef int add_batch(Labelled sample, Sums sums) except -1:
    cdef void* memory = allocate(max(2 * TILE_SIZE, window_size(sample.rows, True)))
    cdef Status status = OK
    with nogil:
        if sample.rows.layout == CSR:
            status = add_sparse(sample, sums, line_aligned(memory))
        else:
            add_dense(sample, sums, sample.rows.start, sample.rows.stop, line_aligned(memory))
    PyMem_RawFree(memory)
    return raise_for(status, 0)


cdef Sums zero_sums(Sum kind, Labelled sample, list arrays) except *:
    cdef Sums sums
    memset(&sums, 0, sizeof(Sums))
    sums.kind, sums.threshold, sums.stride = kind, NAN, round_up(sample.rows.width, LINE)
    sums.totals = new_sums(arrays, (sample.n_classes,), sample.n_classes)
    sums.first = new_sums(arrays, (sample.n_classes, sample.rows.width), sums.stride)
    if kind == MOMENTS:
        sums.second = new_sums(arrays, (sample.n_classes, sample.rows.width), sums.stride)
    return sums


def sum_counts(Batch batch not None, codes, weights, Py_ssize_t n_classes, threshold):
    """[class weights, column sums by class], after binarising at `threshold` unless it is None."""
    cdef Labelled sample = labelled(batch, codes, weights, n_classes)
    cdef list arrays = []
    cdef Sums sums = zero_sums(COUNTS if threshold is None else BINARY_COUNTS, sample, arrays)
    if threshold is not None:
        sums.threshold = threshold_for(sample.rows, threshold)
    add_batch(sample, sums)
    return arrays


def sum_moments(Batch batch not None, codes, weights, origin, Py_ssize_t n_grams):
    """[class weights, sums of z, sums of z^2] by class, for z = x - origin[class].

    With `n_grams` of 1 or the number of classes, the sums of outer(z, z) follow, pooled or by class.
    Only their lower triangles are right.
    """
    cdef Labelled sample = labelled(batch, codes, weights, len(origin))
    cdef list arrays = [], held = []
    cdef Sums sums = zero_sums(MOMENTS, sample, arrays)
    shape = (sample.n_classes, batch.view.width)
    sums.origin = new_sums(held, shape, sums.stride)
    held[0][...] = origin
    if n_grams:
        add_with_grams(sample, sums, n_grams, arrays)
        return arrays
    if batch.view.layout == CSR:
        sums.stored_weight = new_sums(held, shape, sums.stride)
    add_batch(sample, sums)
    if batch.view.layout == CSR:  # the rows that do not store a column hold 0 there
        zeros = (arrays[0][:, None] - held[1]) * origin
        arrays[1] -= zeros
        arrays[2] += zeros * origin
    return arrays


cdef void add_gram(const double* rows, Py_ssize_t count, Py_ssize_t width, Py_ssize_t stride, double* gram) noexcept nogil:
    """The lower triangle of gram += rows.T @ rows. Both are padded to whole blocks."""
    cdef Py_ssize_t start, i, j
    cdef const double* part
    for start from 0 <= start < count by GRAM_DEPTH:
        part = rows + start * stride
        for j from 0 <= j < width by STRIP * LANES:
            for i from j <= i < width by PANEL:
                add_tile_block(PRODUCT, PANEL, part + j, stride, Table(part + i, part + i, stride),
                               min(<Py_ssize_t>GRAM_DEPTH, count - start), False, gram + i * stride + j, stride, NULL)


cdef int add_with_grams(Labelled sample, Sums sums, Py_ssize_t n_grams, list arrays) except -1:
    """Buffer the deviations of some rows, sorted by class, and add each class's run to its matrix."""
    if sample.rows.layout == CSR or n_grams not in (1, sample.n_classes):
        raise ValueError("scatter matrices need dense rows, and are pooled or by class")
    cdef Py_ssize_t width = sample.rows.width, height = width + PANEL
    # The extra line holds a panel's overhang, and spreads a column over the cache's sets.
    cdef Py_ssize_t stride = round_up(width, max(STRIP * LANES, 2 * LINE)) + LINE
    cdef Py_ssize_t capacity = min(n_grams * GRAM_DEPTH, max(GRAM_BUFFER // stride, n_grams * width // 2), sample.rows.stop)
    cdef list held = []
    cdef double* grams = new_sums(held, (n_grams, height, width), stride)
    cdef double* scratch = new_sums(held, (2 * TILE_SIZE,), 2 * TILE_SIZE)
    capacity = max(capacity, TILE)
    cdef Py_ssize_t[::1] places = np.empty(capacity, np.intp), ends = np.empty(n_grams, np.intp)
    cdef Py_ssize_t start = sample.rows.start, count, group, first
    sums.buffer, sums.buffer_stride, sums.places = new_sums(held, (capacity, width), stride), stride, &places[0]
    with nogil:
        while start < sample.rows.stop:
            count = min(capacity, sample.rows.stop - start)
            sort_by_class(sample.codes + start, count, n_grams, &places[0], &ends[0])
            add_dense(sample, sums, start, start + count, scratch)
            for group in range(n_grams):
                first = ends[group - 1] if group else 0
                add_gram(sums.buffer + first * stride, ends[group] - first, width, stride, grams + group * height * stride)
            start += count
    arrays.append(held[0][:, :width])
    return 0


cdef void sort_by_class(
    const int32_t* codes, Py_ssize_t count, Py_ssize_t n_groups, Py_ssize_t* places, Py_ssize_t* ends
) noexcept nogil:
    """A counting sort: each row's place, and the end of each class. One group holds all rows in order."""
    cdef Py_ssize_t r, group, start = 0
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
    """[class weights, the weight in each row of the stacked category table by class]."""
    cdef Labelled sample = labelled(batch, codes, weights, n_classes)
    cdef const Rows* rows = sample.rows
    cdef Py_ssize_t table_rows = starts[len(starts) - 1], row, count, column, width, r, j
    cdef const int32_t* first_rows = checked_starts(starts, rows.width, table_rows)
    cdef list arrays = [], held = []
    cdef double* totals = new_sums(arrays, (n_classes,), n_classes)
    cdef double* counts = new_sums(arrays, (n_classes, table_rows), table_rows)
    cdef double* scratch = new_sums(held, (3 * TILE_SIZE,), 3 * TILE_SIZE)
    cdef uint32_t* numbers = <uint32_t*>(scratch + 2 * TILE_SIZE)
    cdef double* of_class
    cdef double weight
    if rows.layout == CSR:
        raise ValueError("categories need dense rows")
    with nogil:
        for row from rows.start <= row < rows.stop by TILE:
            count = min(<Py_ssize_t>TILE, rows.stop - row)
            for r in range(row, row + count):
                totals[sample.codes[r]] += weight_of(sample, r)
            for column from 0 <= column < rows.width by CHUNK:
                width = min(<Py_ssize_t>CHUNK, rows.width - column)
                load_categories(rows, row, count, column, width, first_rows, numbers, scratch)
                for r in range(count):
                    of_class, weight = counts + sample.codes[row + r] * table_rows, weight_of(sample, row + r)
                    for j in range(width):
                        of_class[numbers[j * TILE + r]] += weight
                    if weight == 0:  # an invalid value is refused even where it would weigh nothing
                        for j in range(width):
                            of_class[numbers[j * TILE + r]] += numbers[j * TILE + r] + 1 == <uint32_t>first_rows[column + j + 1]
    invalid = arrays[1][:, starts[1:] - 1]
    arrays[1][:, starts[1:] - 1] = np.where(invalid, np.nan, 0)
    return arrays


def read_rows(Batch batch not None, const Py_ssize_t[:] positions not None):
    """Some rows of a dense batch, as a float64 array."""
    cdef const Rows* rows = &batch.view
    cdef Py_ssize_t total = positions.shape[0], done = 0, row, count, column, width, r
    cdef list held = []
    cdef double* scratch = new_sums(held, (2 * TILE_SIZE,), 2 * TILE_SIZE)
    cdef cnp.ndarray result = np.empty((total, rows.width))
    cdef double* out = <double*>cnp.PyArray_DATA(result)
    cdef Cells cells
    if rows.layout not in (MATRIX, COLUMNS):
        raise ValueError("expected dense rows")
    while done < total:
        row, count = positions[done], 1
        while count < min(<Py_ssize_t>TILE, total - done) and positions[done + count] - count == row:
            count += 1
        if not rows.start <= row <= rows.stop - count:
            raise IndexError(f"row {row} is outside the batch")
        for column from 0 <= column < rows.width by CHUNK:
            width = min(<Py_ssize_t>CHUNK, rows.width - column)
            cells = load_rows(rows, row, count, column, width, scratch)
            for r in range(count):
                memcpy(out + (done + r) * rows.width + column, cells.data + r * cells.stride, width * sizeof(double))
        done += count
    return result
