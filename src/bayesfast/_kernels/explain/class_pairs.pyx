"""Choosing the two classes that each row compares, and measuring what calibration does to their log-odds.

A `pair` is two arrays with a class for every row of X: the target, and the class that it is compared with. Scores are
(rows, classes), for the rows from `start` on.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, exp, fabs, isfinite, log

from bayesfast._kernels.input.batches cimport FLOAT64, INT32, INT64, Rows, checked_data

cnp.import_array()


cdef enum:
    OPEN = -1  # a class that is still to be chosen

cdef double ROUNDING = 1e-12  # risks that differ by less than this share are tied


cdef struct Scores:
    const double* values
    Py_ssize_t count, n_classes


cdef Py_ssize_t* checked_positions(cnp.ndarray array, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t low, Py_ssize_t end) except NULL:
    """The memory of an array of positions, once those from `start` to `stop` are known to lie in range(low, end)."""
    if array is None or start < 0:
        raise TypeError("expected an array of positions")
    cdef Py_ssize_t* positions = <Py_ssize_t*>checked_data(array, INT64 if sizeof(Py_ssize_t) == 8 else INT32, stop, True)
    cdef Py_ssize_t i
    cdef size_t faults = 0
    for i in range(start, stop):
        faults |= <size_t>positions[i] - <size_t>low >= <size_t>(end - low)
    if faults:
        raise IndexError("a position is out of range")
    return positions


cdef Pairs checked_pairs(pair, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_classes) except *:
    return Pairs(checked_positions(pair[0], start, stop, 0, n_classes), checked_positions(pair[1], start, stop, 0, n_classes))


cdef Pairs open_pairs(pair, Py_ssize_t start, Scores scores) except *:
    """The pairs of the scores' rows alone. They may have OPEN classes."""
    cdef Py_ssize_t stop = start + scores.count
    return Pairs(
        checked_positions(pair[0], start, stop, OPEN, scores.n_classes) + start,
        checked_positions(pair[1], start, stop, OPEN, scores.n_classes) + start,
    )


cdef ByColumn checked_by_column(cnp.ndarray out, cnp.ndarray places, const Rows* rows) except *:
    if out is None or out.ndim != 2 or out.shape[1] < rows.stop:
        raise TypeError("the output does not suit the batch")
    return ByColumn(
        <double*>checked_data(out, FLOAT64, 0, True), out.shape[1], checked_positions(places, 0, rows.width, 0, out.shape[0])
    )


cdef Scores checked_scores(cnp.ndarray scores) except *:
    if scores is None or scores.ndim != 2 or scores.shape[1] < 2:
        raise TypeError("expected scores of at least two classes")
    return Scores(<const double*>checked_data(scores, FLOAT64, 0, False), scores.shape[0], scores.shape[1])


cdef inline Py_ssize_t likeliest_but(const double* scores, Py_ssize_t n_classes, Py_ssize_t excluded) noexcept nogil:
    """The first class with the highest score, leaving one out unless that is OPEN."""
    if n_classes == 2:
        return scores[1] > scores[0] if excluded == OPEN else 1 - excluded
    cdef Py_ssize_t k
    cdef Py_ssize_t best = excluded == 0
    cdef double highest = scores[best]
    cdef double score
    for k in range(best + 1, n_classes):
        score = -INFINITY if k == excluded else scores[k]
        best = k if score > highest else best
        highest = score if score > highest else highest
    return best


def undecided(cnp.npy_intp n_rows):
    """A class for each row, all of them -1."""
    cdef cnp.ndarray classes = cnp.PyArray_EMPTY(1, &n_rows, cnp.NPY_INTP, 0)
    cdef Py_ssize_t* out = <Py_ssize_t*>cnp.PyArray_DATA(classes)
    cdef Py_ssize_t r
    for r in range(n_rows):
        out[r] = OPEN
    return classes


def choose_likeliest(cnp.ndarray scores, pair, Py_ssize_t start):
    """Where the pair has -1, write the likeliest class as the target, and the likeliest other one as its rival."""
    cdef Scores given = checked_scores(scores)
    cdef Pairs pairs = open_pairs(pair, start, given)
    cdef Py_ssize_t r
    with nogil:
        for r in range(given.count):
            if pairs.target[r] == OPEN:
                pairs.target[r] = likeliest_but(given.values + r * given.n_classes, given.n_classes, OPEN)
            if pairs.versus[r] == OPEN:
                pairs.versus[r] = likeliest_but(given.values + r * given.n_classes, given.n_classes, pairs.target[r])


cdef struct RowCosts:
    Py_ssize_t action, true_class
    const double* costs  # from the scores' first row on

cdef struct Loss:
    const double* matrix  # [action, class]
    Py_ssize_t n_actions, n_classes
    const RowCosts* row_costs
    Py_ssize_t n_row_costs


cdef inline void find_risks(const Loss* loss, const double* scores, Py_ssize_t top, Py_ssize_t row, double* risks) noexcept nogil:
    """Each action's risk, up to a factor. `risks` is followed by room for each class."""
    cdef double* odds = risks + loss.n_actions
    cdef Py_ssize_t action, k, i
    cdef double total
    for k in range(loss.n_classes):
        odds[k] = 1.0 if k == top else exp(scores[k] - scores[top])
    for action in range(loss.n_actions):
        total = 0
        for k in range(loss.n_classes):
            total += loss.matrix[action * loss.n_classes + k] * odds[k]
        risks[action] = total
    for i in range(loss.n_row_costs):
        risks[loss.row_costs[i].action] += loss.row_costs[i].costs[row] * odds[loss.row_costs[i].true_class]


cdef inline Py_ssize_t next_best(const Loss* loss, const double* scores, Py_ssize_t taken, Py_ssize_t row, double* risks) noexcept nogil:
    """The action of least risk but the one taken. Where one class is so sure that risks tie, the runner-up decides."""
    if loss.n_actions == 2:
        return 1 - taken
    cdef Py_ssize_t top = likeliest_but(scores, loss.n_classes, OPEN)
    cdef const double* on_runner_up = loss.matrix + likeliest_but(scores, loss.n_classes, top)
    cdef Py_ssize_t action
    cdef Py_ssize_t best = taken == 0
    cdef bint is_better
    find_risks(loss, scores, top, row, risks)
    for action in range(best + 1, loss.n_actions):
        if fabs(risks[action] - risks[best]) <= ROUNDING * fabs(risks[best]):
            is_better = on_runner_up[action * loss.n_classes] < on_runner_up[best * loss.n_classes]
        else:
            is_better = risks[action] < risks[best]
        best = action if is_better and action != taken else best
    return best


cdef inline void find_savings(const Loss* loss, Py_ssize_t taken, Py_ssize_t other, Py_ssize_t row, double* savings) noexcept nogil:
    """What the action taken saves over the other one, if the row is of each class."""
    cdef const RowCosts* entry
    cdef Py_ssize_t k, i
    for k in range(loss.n_classes):
        savings[k] = loss.matrix[other * loss.n_classes + k] - loss.matrix[taken * loss.n_classes + k]
    for i in range(loss.n_row_costs):
        entry = loss.row_costs + i
        savings[entry.true_class] += entry.costs[row] * (<int>(entry.action == other) - <int>(entry.action == taken))


cdef inline Py_ssize_t keenest(const double* savings, double sign, const double* scores, Py_ssize_t n_classes) noexcept nogil:
    """The class with the highest probability × sign × saving, or OPEN if all save the same.

    Unless some classes gain and others lose, savings are measured from the middle of their range.
    """
    if n_classes == 2:
        return OPEN if savings[0] == savings[1] else sign * savings[1] > sign * savings[0]
    cdef Py_ssize_t k
    cdef Py_ssize_t best = OPEN
    cdef double low = savings[0]
    cdef double high = savings[0]
    cdef double highest = -INFINITY
    cdef double saving, weight
    for k in range(1, n_classes):
        low = min(low, savings[k])
        high = max(high, savings[k])
    cdef double origin = 0.0 if low < 0 < high else low / 2 + high / 2
    for k in range(n_classes):
        saving = sign * (savings[k] - origin)
        if saving > 0:
            weight = scores[k] + log(saving)
            if best == OPEN or weight > highest:
                best, highest = k, weight
    return best


def choose_for_actions(cnp.ndarray scores, pair, Py_ssize_t start, cnp.ndarray actions, cnp.ndarray matrix, row_costs):
    """Where a target is -1, write the class that most favours the row's action over the next best.

    Its rival, if that is -1 too, is the class that most favours the next best. A row stays as it is if no class
    favours its action more than another does. `matrix` is the loss, as [action, class]. Each of `row_costs` is
    (action, class, float64 costs), and adds to it. Those costs and `actions` have an entry for every row of X.
    """
    cdef Scores given = checked_scores(scores)
    cdef Scores fixed = checked_scores(matrix)
    cdef Pairs pairs = open_pairs(pair, start, given)
    if fixed.n_classes != given.n_classes or fixed.count < 2:
        raise TypeError("the loss does not suit the scores")
    cdef const Py_ssize_t* taken = checked_positions(actions, start, start + given.count, 0, fixed.count) + start
    row_costs = tuple(row_costs)
    cdef bytearray memory = bytearray((fixed.count + fixed.n_classes) * sizeof(double) + len(row_costs) * sizeof(RowCosts))
    cdef double* scratch = <double*><char*>memory
    cdef RowCosts* entries = <RowCosts*>(scratch + fixed.count + fixed.n_classes)
    cdef Py_ssize_t r, i
    for i, (action, true_class, costs) in enumerate(row_costs):
        if not (0 <= action < fixed.count and 0 <= true_class < fixed.n_classes) or costs is None:
            raise IndexError("a cost is outside the loss matrix")
        entries[i] = RowCosts(action, true_class, <const double*>checked_data(costs, FLOAT64, start + given.count, False) + start)
    cdef Loss loss = Loss(fixed.values, fixed.count, fixed.n_classes, entries, len(row_costs))
    cdef const double* own
    with nogil:
        for r in range(given.count):
            if pairs.target[r] != OPEN:
                continue
            own = given.values + r * given.n_classes
            find_savings(&loss, taken[r], next_best(&loss, own, taken[r], r, scratch), r, scratch)
            pairs.target[r] = keenest(scratch, 1, own, given.n_classes)
            if pairs.versus[r] == OPEN:
                pairs.versus[r] = keenest(scratch, -1, own, given.n_classes)


def gaps(values, pair):
    """For each row, the target's entry of `values` minus the other class's."""
    cdef cnp.ndarray packed = cnp.PyArray_ContiguousFromAny(values, cnp.NPY_DOUBLE, 1, 1)
    cdef const double* by_class = <const double*>cnp.PyArray_DATA(packed)
    cdef cnp.npy_intp n_rows = len(pair[0])
    cdef Pairs pairs = checked_pairs(pair, 0, n_rows, packed.shape[0])
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(1, &n_rows, cnp.NPY_DOUBLE, 0)
    cdef double* out = <double*>cnp.PyArray_DATA(result)
    cdef Py_ssize_t r
    for r in range(n_rows):
        out[r] = difference(by_class[pairs.target[r]], by_class[pairs.versus[r]])
    return result


def calibration_terms(
    cnp.ndarray scores, cnp.ndarray calibrated, pair, Py_ssize_t start, cnp.ndarray pivots, double slope, double softness,
    double most_damping, cnp.ndarray out not None,
):
    """Split each row's calibrated log-odds into factor × its log-odds + rest, and write (factors, rests) into `out`.

    With `before, after = pivots` as gaps between the row's two classes::

        damping = (abs(calibrated - after) + softness) / (slope * abs(log_odds - before) + softness)
        factor = slope * min(damping, most_damping)

    A softness of 0 stands for no damping. Where either log-odds is infinite, the factor is the slope and the rest is 0.
    Such rows are returned, each with its calibrated log-odds.
    """
    cdef Scores raw = checked_scores(scores)
    cdef Scores final = checked_scores(calibrated)
    cdef Py_ssize_t n_classes = raw.n_classes
    if final.count != raw.count or final.n_classes != n_classes or pivots is None or out.ndim != 2 or out.shape[0] != 2:
        raise TypeError("the scores and the output do not suit each other")
    cdef Pairs pairs = checked_pairs(pair, start, start + raw.count, n_classes)
    cdef const double* before = <const double*>checked_data(pivots, FLOAT64, 2 * n_classes, False)
    cdef const double* after = before + n_classes
    cdef double* factors = <double*>checked_data(out, FLOAT64, 2 * (start + raw.count), True) + start
    cdef double* rests = factors + out.shape[1]
    cdef double log_odds, own, damping, shift_before, shift_after
    cdef Py_ssize_t r, target, versus
    cdef Py_ssize_t n_infinite = 0
    with nogil:
        for r in range(raw.count):
            target, versus = pairs.target[start + r], pairs.versus[start + r]
            log_odds = difference(raw.values[r * n_classes + target], raw.values[r * n_classes + versus])
            own = difference(final.values[r * n_classes + target], final.values[r * n_classes + versus])
            if not (isfinite(log_odds) and isfinite(own)):
                factors[r], rests[r] = -slope, 0  # the sign marks the row
                n_infinite += 1
                continue
            shift_before, shift_after = before[target] - before[versus], after[target] - after[versus]
            if softness:
                damping = (fabs(own - shift_after) + softness) / (slope * fabs(log_odds - shift_before) + softness)
                factors[r] = slope * min(damping, most_damping)
                rests[r] = own - factors[r] * log_odds
            else:  # the same rest, without the rounding of huge log-odds
                factors[r], rests[r] = slope, shift_after - slope * shift_before
    infinite = []
    for r in range(raw.count if n_infinite else 0):
        if factors[r] < 0:
            factors[r] = slope
            target, versus = pairs.target[start + r], pairs.versus[start + r]
            infinite.append((start + r, difference(final.values[r * n_classes + target], final.values[r * n_classes + versus])))
    return infinite


def scale(cnp.ndarray baseline not None, cnp.ndarray by_column, cnp.ndarray terms not None):
    """With (factors, rests) = terms, do baseline = factors × baseline + rests, and by_column *= factors unless it is None."""
    cdef Py_ssize_t n_rows = cnp.PyArray_SIZE(baseline)
    cdef const double* factors = <const double*>checked_data(terms, FLOAT64, 2 * n_rows, False)
    cdef double* constants = <double*>checked_data(baseline, FLOAT64, n_rows, True)
    cdef Py_ssize_t n_columns = 0 if by_column is None else len(by_column)
    cdef double* values = <double*>checked_data(by_column, FLOAT64, n_columns * n_rows, True)
    cdef Py_ssize_t r, j
    with nogil:
        for r in range(n_rows):
            constants[r] = factors[r] * constants[r] + factors[n_rows + r]
        for j in range(n_columns):
            for r in range(n_rows):
                values[j * n_rows + r] *= factors[r]
