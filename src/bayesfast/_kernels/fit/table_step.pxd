"""One penalised Newton step on a scorecard table, as a banded system for eight classes at a time.

Along an ordered axis the prior is a first-order autoregression of variance 1, whose precision is tridiagonal. A table's
precision Q is the Kronecker product of those of its axes.
"""

from libc.math cimport sqrt
from libc.string cimport memset

from bayesfast._kernels.fit.residual_sums cimport Bins, Table
from bayesfast._kernels.simd.float8 cimport f_add, f_div, f_load, f_mul, f_set, f_store, f_sub, f_sum, float8
from bayesfast._kernels.simd.vector cimport LANES, v_exp, v_store, v_widened


cdef enum:
    MAX_ORDERED = 256


cdef inline Py_ssize_t bandwidth(const Table* table) noexcept nogil:
    """How far from the diagonal Q has entries."""
    return (table.inner.size if table.outer.correlation else 0) + (1 if table.inner.correlation else 0)


cdef inline float own_precision(const Bins* bins, Py_ssize_t i) noexcept nogil:
    cdef float square = bins.correlation * bins.correlation
    cdef int n_neighbours = (i + 1 < bins.n_ordered) + (0 < i < bins.n_ordered)
    return <float>1 + n_neighbours * (square / (<float>1 - square))


cdef inline float link_precision(const Bins* bins, Py_ssize_t i) noexcept nogil:
    """Between bins i and i + 1."""
    cdef float link = -bins.correlation / (<float>1 - bins.correlation * bins.correlation)
    return link if 0 <= i < bins.n_ordered - 1 else <float>0


cdef inline void write_precision(const Table* table, float penalty, float8* band) noexcept nogil:
    """band[i, d] = penalty * Q[i, i + d]."""
    cdef Bins inner = table.inner[0]
    cdef Py_ssize_t stride = bandwidth(table) + 1
    cdef Py_ssize_t a, b
    cdef float own, link
    cdef float8* row
    memset(band, 0, table.n_cells * stride * sizeof(float8))
    for a in range(table.outer.size):
        own = penalty * own_precision(table.outer, a)
        link = penalty * link_precision(table.outer, a)
        for b in range(inner.size):
            row = band + (a * inner.size + b) * stride
            row[0] = f_set(own * own_precision(&inner, b))
            if inner.correlation:
                row[1] = f_set(own * link_precision(&inner, b))
            if link:
                row[inner.size] = f_set(link * own_precision(&inner, b))
            if link and inner.correlation:
                row[inner.size - 1] = f_add(row[inner.size - 1], f_set(link * link_precision(&inner, b - 1)))
                row[inner.size + 1] = f_set(link * link_precision(&inner, b))


cdef inline float rise(const float* weights, Py_ssize_t width, Py_ssize_t i) noexcept nogil:
    """The distance between the weights of bins i and i + 1."""
    cdef float total = 0
    cdef Py_ssize_t k
    for k in range(i * width, (i + 1) * width):
        total += (weights[k + width] - weights[k]) ** 2
    return sqrt(total)


cdef inline void find_slack(const Bins* bins, const float* weights, Py_ssize_t width, float* slack) noexcept nogil:
    """The share of each link's precision to let go: much where a curve is steep, and less than none where it is flat.

    Over the sweeps, this lets a curve sharpen into a step where the data have one.
    """
    cdef Py_ssize_t i
    cdef Py_ssize_t n_links = bins.n_ordered - 1
    cdef float total = 0
    for i in range(n_links):
        slack[i] = rise(weights, width, i) + <float>1e-9
        total += slack[i]
    for i in range(n_links):
        slack[i] = <float>1 - <float>3 / (slack[i] * (n_links / total) + <float>2)


cdef inline void loosen_links(const Bins* bins, float penalty, const float* slack, float8* band) noexcept nogil:
    cdef Py_ssize_t i
    cdef float8 change
    for i in range(bins.n_ordered - 1):
        change = f_set(penalty * link_precision(bins, i) * slack[i])
        band[2 * i] = f_add(band[2 * i], change)
        band[2 * i + 1] = f_sub(band[2 * i + 1], change)
        band[2 * i + 2] = f_add(band[2 * i + 2], change)


cdef inline void solve_banded(float8* band, Py_ssize_t width, float8* x, Py_ssize_t n) noexcept nogil:
    """Overwrite x with the solution of A x' = x, by LDL'. band[i, d] is A[i, i + d] for d up to `width`, and is spoilt."""
    cdef Py_ssize_t i, d, e, reach
    cdef float8* row
    cdef float8* lower
    cdef float8 inverse, factor, value
    for i in range(n):
        row = band + i * (width + 1)
        reach = min(width, n - 1 - i)
        inverse = f_div(f_set(1), row[0])
        value = x[i]
        for d in range(1, reach + 1):
            factor = f_mul(row[d], inverse)
            lower = row + d * width
            for e in range(d, reach + 1):
                lower[e] = f_sub(lower[e], f_mul(factor, row[e]))
            row[d] = factor
            x[i + d] = f_sub(x[i + d], f_mul(factor, value))
        x[i] = f_mul(value, inverse)
    for i in range(n - 1, -1, -1):
        row = band + i * (width + 1)
        value = x[i]
        for d in range(min(width, n - 1 - i), 0, -1):  # the newest value last, since the others are ready sooner
            value = f_sub(value, f_mul(row[d], x[i + d]))
        x[i] = value


cdef inline void pool_violators(float* values, const float* sums, Py_ssize_t step, const Bins* bins) noexcept nogil:
    """Isotonic regression of one line of cells, `step` apart, each weighted by its sum of |r|."""
    cdef double means[MAX_ORDERED]
    cdef double masses[MAX_ORDERED]
    cdef Py_ssize_t ends[MAX_ORDERED]
    cdef Py_ssize_t i
    cdef Py_ssize_t last = -1
    for i in range(bins.n_ordered):
        last += 1
        means[last] = values[i * step]
        masses[last] = sums[2 * i * step + 1] + 0.01  # an empty cell counts a little
        while last and bins.direction * (means[last] - means[last - 1]) < 0:
            masses[last - 1] += masses[last]
            means[last - 1] += (means[last] - means[last - 1]) * masses[last] / masses[last - 1]
            last -= 1
        ends[last] = i
    last = 0
    for i in range(bins.n_ordered):
        last += i > ends[last]
        values[i * step] = <float>means[last]


cdef inline void make_monotone(const Table* table, const float* sums, float* values) noexcept nogil:
    """Make a table of two classes obey its axes' directions."""
    cdef Py_ssize_t size = table.inner.size
    cdef Py_ssize_t a, b
    for b in range(size if table.outer.direction else 0):
        pool_violators(values + b, sums + 2 * b, size, table.outer)
    for a in range(table.outer.size if table.inner.direction else 0):
        pool_violators(values + a * size, sums + 2 * a * size, 1, table.inner)
    # That may have broken the outer order again. A running extreme mends it, and keeps the inner order.
    for a in range(1, table.outer.n_ordered if table.outer.direction else 0):
        for b in range(a * size, (a + 1) * size):
            if table.outer.direction * (values[b] - values[b - size]) < 0:
                values[b] = values[b - size]


cdef inline float8 load_classes(const float* source, Py_ssize_t width) noexcept nogil:
    return f_set(source[0]) if width == 1 else f_load(source)


cdef inline void exp_in_place(float* values, Py_ssize_t count) noexcept nogil:
    """There must be room for LANES more values."""
    cdef double lanes[LANES]
    cdef Py_ssize_t i, lane
    memset(values + count, 0, LANES * sizeof(float))
    for i from 0 <= i < count by LANES:
        v_store(lanes, v_exp(v_widened(values + i)))
        for lane in range(LANES):
            values[i + lane] = <float>lanes[lane]


cdef inline Py_ssize_t workspace_vectors(const Table* table) noexcept nogil:
    return table.n_cells * (bandwidth(table) + 2)


cdef inline float take_step(
    const Table* table, Py_ssize_t width, float penalty, const float* sums, float* weights, float* factors, float8* workspace
) noexcept nogil:
    """Solve (H + penalty Q) w' = G + H w, where G is a cell's sum of r. Return w' Q w'.

    H is a share of its sum of |r|, which is about twice the true curvature and never less than |G|, so a step cannot
    run away. Several classes need all of it, since they move at once. The one output of two classes does with less.
    `weights` becomes w', and `factors` becomes exp(w' - w) in the layout that `update_rows` takes.
    """
    cdef Py_ssize_t n_cells = table.n_cells
    cdef Py_ssize_t reach = bandwidth(table)
    cdef float8* solution = workspace
    cdef float8* band = workspace + n_cells
    cdef float8 curvature, right_side
    cdef float8 share = f_set(0.65 if width == 1 else 1)
    cdef float8 energy = f_set(0)
    cdef float change
    cdef Py_ssize_t i, k
    cdef float slack[MAX_ORDERED]
    cdef bint is_curve = table.outer.size == 1 and table.inner.correlation > 0
    if is_curve:
        find_slack(table.inner, weights, width, slack)
    for k from 0 <= k < width by 8:
        write_precision(table, penalty, band)
        if is_curve:
            loosen_links(table.inner, penalty, slack, band)
        for i in range(n_cells):
            curvature = f_mul(share, load_classes(sums + (2 * i + 1) * width + k, width))
            band[i * (reach + 1)] = f_add(band[i * (reach + 1)], curvature)
            right_side = f_mul(curvature, load_classes(weights + i * width + k, width))
            solution[i] = f_add(load_classes(sums + 2 * i * width + k, width), right_side)
        if reach == 1:
            solve_banded(band, 1, solution, n_cells)
        else:
            solve_banded(band, reach, solution, n_cells)
        for i in range(n_cells):
            curvature = f_mul(share, load_classes(sums + (2 * i + 1) * width + k, width))
            right_side = f_mul(curvature, f_sub(load_classes(weights + i * width + k, width), solution[i]))
            energy = f_add(energy, f_mul(solution[i], f_add(load_classes(sums + 2 * i * width + k, width), right_side)))
            if width == 1:
                factors[i] = (<float*>&solution[i])[0]
            else:
                f_store(factors + i * width + k, solution[i])
    if table.outer.direction or table.inner.direction:
        make_monotone(table, sums, factors)
    for i in range(n_cells * width):
        change = factors[i] - weights[i]
        weights[i] = factors[i]
        factors[i] = min(max(change, <float>-20), <float>20)
    exp_in_place(factors, n_cells * width)
    for i in range(n_cells - 1 if width == 1 else -1, -1, -1):  # the odds against the second class move the other way
        factors[2 * i] = factors[i]
        factors[2 * i + 1] = <float>1 / factors[2 * i]
    return f_sum(energy) / penalty
