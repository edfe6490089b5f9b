# The lookup kernel: each feature adds one row of a table.


cdef class CategoryScorer(Scorer):
    """scores[k] = bias[k] + the sum over columns j of entries[k, starts[j] + x[j]].

    Each column's entries end with the two spare ones of `load_categories`.
    """

    cdef Table table
    cdef const int32_t* starts

    def __init__(self, entries, starts, bias):
        self.n_classes, table_rows = np.shape(entries)
        self.n_features, self.n_outputs = len(starts) - 1, self.n_classes
        if self.n_classes < 1 or self.n_features < 1:
            raise ValueError("expected at least one class and one column")
        starts = np.array(starts)
        self.owners.append(starts)
        self.starts = checked_starts(starts, self.n_features, table_rows)
        self.cell_cost = 1 + 0.1 * self.n_classes
        cdef Py_ssize_t stride = table_stride(self.n_classes)
        cdef double* packed = self.new_table(table_rows * stride)
        pack_transposed(np.asarray(entries, dtype=np.float64), False, packed, stride)
        self.table = Table(packed, packed, stride)
        self.bias = self.pack_vector(bias, self.n_classes)
        self.layouts = 1 << MATRIX | 1 << COLUMNS

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return 3 * TILE_SIZE + TILE * round_up(self.n_classes, LINE)

    cdef Status fill(self, const Rows* rows, Py_ssize_t row, Py_ssize_t count, double* scores, double* scratch) noexcept nogil:
        cdef Py_ssize_t column, width, r, stride = round_up(self.n_classes, LINE)
        cdef uint32_t* numbers = <uint32_t*>(scratch + 2 * TILE_SIZE)
        cdef double* by_row = scratch + 3 * TILE_SIZE
        for column from 0 <= column < self.n_features by CHUNK:
            width = min(<Py_ssize_t>CHUNK, self.n_features - column)
            load_categories(rows, row, count, column, width, self.starts, numbers, scratch)
            for r in range(count):
                add_row(ENTRY, True, 0, Features(width, NULL, numbers + r, TILE, NULL), self.table, self.n_classes,
                        column == 0, by_row + r * stride)
        gather_rows(by_row, stride, count, self.n_classes, scores)
        return OK
