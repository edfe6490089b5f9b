"""The search for each sample's best class, by branch and bound. Its winners are those of scoring every class exactly.

Sums of rounded weights bound the scores from above: first for each block, then for the classes of the blocks that could
hold the winner. Exact weights settle what rounding leaves open.
"""

from libc.math cimport INFINITY, NAN, isnan
from libc.stdint cimport INT32_MIN, int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from bayesfast._kernels.score.rounded_table cimport SECTIONS, WIDTH, GroupNode, Node, RoundedView, lowest_bit, place_of
from bayesfast._kernels.simd.tiles cimport LINE, round_up
from bayesfast._kernels.simd.vector cimport LANES, prefetch, v_add_integers, v_set, v_store, v_widen_bytes, vec


cdef enum:
    ROW_VECTORS = LINE // LANES  # in a row of the tile, which is one cache line
    SHORT_SUM = 256  # this many levels cannot overflow 16 bits
    LOWEST_FLOOR = -(1 << 29)  # below the score of the class with the top bias
    LOWEST_OFFSET = -(1 << 30)  # no levels lift a class from here to the lowest floor
    REQUESTS_FOR_COLUMN = 3  # after this many exact scores of a class, all its weights for the row are looked up


cdef Py_ssize_t search_size(const RoundedView* table, Py_ssize_t most_features) noexcept nogil:
    """The doubles of memory that `new_search` needs."""
    return (round_up(sizeof(Search) // sizeof(double) + 1, LINE) + table.n_groups * MOST_SAMPLES * WIDTH // 2
            + most_features * (LINE + WIDTH + 2 + table.n_groups * sizeof(GroupNode) // sizeof(double)))


cdef Search* new_search(const RoundedView* table, Py_ssize_t most_features, double* memory) noexcept nogil:
    """A search in this memory, which starts a cache line."""
    cdef Search* search = <Search*>memory
    search.table = table
    search.block_bounds = <int32_t*>(memory + round_up(sizeof(Search) // sizeof(double) + 1, LINE))
    search.tile = <uint16_t*>(search.block_bounds + table.n_groups * MOST_SAMPLES * WIDTH)
    search.columns = <double*>(search.tile + most_features * WIDTH)
    search.level_starts = <uint32_t*>(search.columns + most_features * WIDTH)
    search.drawn = search.level_starts + most_features
    search.group_nodes = <GroupNode*>(search.drawn + most_features)
    return search


cdef double rough_bound(const RoundedView* table, const uint32_t* features, Py_ssize_t count) noexcept nogil:
    """A number above every class's score for a whole row, without its bias or a shared term. It is far quicker than a search."""
    cdef int32_t sums[SECTIONS]
    cdef const uint8_t* levels
    cdef Py_ssize_t i, section
    cdef double bound = -INFINITY
    memset(sums, 0, sizeof(sums))
    for i in range(count):
        levels = table.section_levels + <Py_ssize_t>features[i] * SECTIONS
        for section in range(SECTIONS):
            sums[section] += levels[section]
    for section in range(SECTIONS):
        bound = max(bound, (sums[section] + 1) * table.step - count * table.section_penalties[section])
    return bound


cdef void set_row(Search* search, const uint32_t* features, Py_ssize_t count) noexcept nogil:
    """Begin on a row. A feature may be one past the table's last, and then has no cells."""
    cdef const RoundedView* table = search.table
    cdef GroupNode* group_nodes = search.group_nodes
    cdef Py_ssize_t i
    cdef uint32_t number
    search.n_features = count
    memset(search.column_classes, NO_CLASS, sizeof(search.column_classes))
    memset(group_nodes, 0, table.n_groups * count * sizeof(GroupNode))
    for i in range(count):
        prefetch(table.group_nodes + table.starts[features[i]])
        prefetch(table.group_nodes + table.starts[features[i] + 1])
    for i in range(count):
        for number in range(table.starts[features[i]], table.starts[features[i] + 1]):
            group_nodes[table.group_nodes[number].group * count + i] = table.group_nodes[number]


cdef void find_leaders(Search* search, Samples samples, Biases biases, int32_t likely_class, double lowest_score) noexcept nogil:
    """Set each sample's leader to its best class. If none reaches `lowest_score`, it may be a lesser one or NO_CLASS.

    A `likely_class` only saves time, and may be NO_CLASS.
    """
    cdef Py_ssize_t sample, group
    cdef uint32_t open_blocks
    cdef int32_t block
    search.samples = samples
    search.biases = biases
    cdef int32_t floor = floor_below(search, lowest_score)
    for sample in range(samples.count):
        search.floors[sample] = floor
        search.leaders[sample] = Leader(NO_CLASS, INT32_MIN, False, -INFINITY)
    for group in range(search.table.n_groups):
        bound_blocks(search, group)
    cdef int32_t first_block = best_block(search) if likely_class == NO_CLASS else likely_class // WIDTH
    visit_block(search, first_block)
    for group in range(search.table.n_groups):
        open_blocks = 0
        for sample in range(samples.count):
            open_blocks |= lanes_from(bounds_of(search, group, sample), search.floors[sample])
        while open_blocks:
            block = group * WIDTH + lowest_bit(open_blocks)
            open_blocks &= open_blocks - 1
            if block != first_block:
                visit_block(search, block)


cdef double assured_score(const Search* search, Py_ssize_t sample) noexcept nogil:
    """What the sample's leader scores at least. It needs no exact weights."""
    return search.floors[sample] * search.table.step + search.samples.shared_term + search.biases.top


cdef double leading_score(Search* search, Py_ssize_t sample) noexcept nogil:
    """The exact score of the sample's leader, or -inf if it has none."""
    cdef Leader* leader = search.leaders + sample
    if isnan(leader.score):
        leader.score = exact_score(search, sample, leader)
    return leader.score


cdef inline int32_t* bounds_of(const Search* search, Py_ssize_t group, Py_ssize_t sample) noexcept nogil:
    return search.block_bounds + (group * search.samples.count + sample) * WIDTH


cdef inline const uint32_t* draws_of(const Search* search, Py_ssize_t sample) noexcept nogil:
    return search.samples.draws + sample * search.samples.size


cdef inline const GroupNode* nodes_of(const Search* search, Py_ssize_t group) noexcept nogil:
    return search.group_nodes + group * search.n_features


cdef void bound_blocks(Search* search, Py_ssize_t group) noexcept nogil:
    """Write each sample's bounds for the blocks of a group."""
    cdef const RoundedView* table = search.table
    cdef const GroupNode* nodes = nodes_of(search, group)
    cdef const uint8_t* levels = table.levels
    cdef uint32_t* starts = search.level_starts
    cdef int32_t offsets[WIDTH]
    cdef Py_ssize_t i, sample
    for i in range(search.n_features):
        starts[i] = nodes[i].block_levels
        prefetch(levels + starts[i])
    set_offsets(search, search.biases.by_block + group * WIDTH, table.block_penalties + group * WIDTH, offsets)
    load_tile(search, NULL, search.n_features)
    for sample in range(search.samples.count):
        sum_tile(search.tile, draws_of(search, sample), search.samples.size, offsets, bounds_of(search, group, sample))


cdef int32_t best_block(const Search* search) noexcept nogil:
    """The one with the first sample's highest bound."""
    cdef int32_t block, bound
    cdef int32_t best = 0
    cdef int32_t highest = INT32_MIN
    for block in range(search.table.n_groups * WIDTH):
        bound = bounds_of(search, block // WIDTH, 0)[block % WIDTH]
        if bound > highest:
            best, highest = block, bound
    return best


cdef void visit_block(Search* search, uint32_t block) noexcept nogil:
    """Let the block's classes challenge the leaders of the samples that they could win."""
    cdef const int32_t* block_bounds = bounds_of(search, block // WIDTH, 0) + block % WIDTH
    cdef Py_ssize_t size = search.samples.size
    cdef uint8_t open_samples[MOST_SAMPLES]
    cdef int32_t offsets[WIDTH]
    cdef int32_t bounds[WIDTH]
    cdef Py_ssize_t i, sample
    cdef Py_ssize_t n_open = 0
    cdef uint32_t rivals
    cdef int32_t top, lane
    for sample in range(search.samples.count):
        open_samples[n_open] = sample
        n_open += block_bounds[sample * WIDTH] >= search.floors[sample]
    if not n_open:
        return
    set_offsets(search, search.biases.by_class + block * WIDTH, search.table.penalties + block * WIDTH, offsets)
    if n_open * size < search.n_features:  # most features are not drawn, and each could be a cache miss
        for i in range(n_open):
            memcpy(search.drawn + i * size, draws_of(search, open_samples[i]), size * sizeof(uint32_t))
        load_block(search, block, search.drawn, n_open * size)
    else:
        load_block(search, block, NULL, search.n_features)
    for i in range(n_open):
        sample = open_samples[i]
        sum_tile(search.tile, draws_of(search, sample), size, offsets, bounds)
        top = INT32_MIN
        for lane in range(WIDTH):
            top = max(top, bounds[lane])
        if top < search.floors[sample]:
            continue
        # Rounding added at most a step to each level, and one to the offset.
        search.floors[sample] = max(search.floors[sample], top - <int32_t>size - 3)
        rivals = lanes_from(bounds, search.floors[sample])
        while rivals:
            lane = lowest_bit(rivals)
            rivals &= rivals - 1
            challenge(search, sample, Leader(block * WIDTH + lane, bounds[lane], bounds[lane] > offsets[lane], NAN))


cdef inline void challenge(Search* search, Py_ssize_t sample, Leader rival) noexcept nogil:
    cdef Leader* leader = search.leaders + sample
    if leader.bound < search.floors[sample]:
        leader[0] = rival
    elif rival.bound >= search.floors[sample]:
        rival.score = exact_score(search, sample, &rival)
        if rival.score > leading_score(search, sample) or (
            rival.score == leader.score and tie_rank(search, sample, rival.class_code) < tie_rank(search, sample, leader.class_code)
        ):
            leader[0] = rival
        search.floors[sample] = max(search.floors[sample], floor_below(search, leader.score))


cdef inline uint32_t tie_rank(const Search* search, Py_ssize_t sample, uint32_t class_code) noexcept nogil:
    if not search.samples.ties_at_random:
        return class_code
    return scrambled(scrambled(search.samples.seed + <uint32_t>sample) + class_code)


cdef double exact_score(Search* search, Py_ssize_t sample, const Leader* entrant) noexcept nogil:
    cdef const uint32_t* draws = draws_of(search, sample)
    cdef uint32_t class_code = entrant.class_code
    cdef uint32_t lane = class_code % WIDTH
    cdef double* column = search.columns + lane * search.n_features
    cdef double total = 0
    cdef Py_ssize_t i
    if entrant.has_cells:
        if search.column_classes[lane] != entrant.class_code:
            search.column_classes[lane] = entrant.class_code
            search.column_requests[lane] = 0
        search.column_requests[lane] += 1
        if search.column_requests[lane] < REQUESTS_FOR_COLUMN:
            load_column(search, class_code, draws, search.samples.size, column)
        elif search.column_requests[lane] == REQUESTS_FOR_COLUMN:
            load_column(search, class_code, NULL, search.n_features, column)
        for i in range(search.samples.size):
            total += column[draws[i]]
    total = finished_score(total, search.samples.shared_term, search.samples.size, search.table.penalties[class_code])
    return total + search.biases.by_class[class_code]


# The next three load the row's features at these positions, or the first `count` if there are no positions.

cdef inline void load_column(
    const Search* search, uint32_t class_code, const uint32_t* positions, Py_ssize_t count, double* column
) noexcept nogil:
    cdef const GroupNode* nodes = nodes_of(search, class_code // (WIDTH * WIDTH))
    cdef const Node* block_nodes = search.table.block_nodes
    cdef const double* weights = search.table.weights
    cdef uint32_t* places = search.level_starts
    cdef uint32_t lane = class_code % WIDTH
    cdef Py_ssize_t i
    cdef Node node
    for i in range(count):
        node = nodes[positions[i] if positions else i].node
        places[i] = place_of(node.members, class_code // WIDTH % WIDTH, node.first_member, 1)
        prefetch(block_nodes + places[i])
    for i in range(count):
        node = block_nodes[places[i]]
        prefetch(weights + place_of(node.members, lane, node.first_member, 1))
    for i in range(count):
        node = block_nodes[places[i]]
        column[positions[i] if positions else i] = weights[place_of(node.members, lane, node.first_member, 1)] * (node.members >> lane & 1)


cdef inline void load_block(Search* search, uint32_t block, const uint32_t* positions, Py_ssize_t count) noexcept nogil:
    cdef const GroupNode* nodes = nodes_of(search, block // WIDTH)
    cdef const uint8_t* levels = search.table.levels
    cdef uint32_t* starts = search.level_starts
    cdef const GroupNode* node
    cdef Py_ssize_t i
    for i in range(count):
        node = nodes + (positions[i] if positions else i)
        starts[i] = place_of(node.node.members, block % WIDTH, node.class_levels, WIDTH)
        prefetch(levels + starts[i])
    load_tile(search, positions, count)


cdef inline void load_tile(Search* search, const uint32_t* positions, Py_ssize_t count) noexcept nogil:
    cdef const uint8_t* all_levels = search.table.levels
    cdef const uint32_t* starts = search.level_starts
    cdef uint16_t* tile = search.tile
    cdef const uint8_t* levels
    cdef vec* row
    cdef Py_ssize_t i, j
    for i in range(count):
        levels = all_levels + starts[i]
        row = <vec*>(tile + (positions[i] if positions else i) * WIDTH)
        for j in range(ROW_VECTORS):
            row[j] = v_widen_bytes(levels + j * WIDTH // ROW_VECTORS)


cdef inline void sum_tile(
    const uint16_t* tile, const uint32_t* draws, Py_ssize_t count, const int32_t* offsets, int32_t* bounds
) noexcept nogil:
    """bounds = offsets + tile[draws].sum(axis=0)."""
    cdef uint16_t sums[WIDTH]
    cdef Py_ssize_t start, lane
    short_sum(tile, draws, min(count, <Py_ssize_t>SHORT_SUM), sums)
    for lane in range(WIDTH):
        bounds[lane] = offsets[lane] + sums[lane]
    for start from SHORT_SUM <= start < count by SHORT_SUM:
        short_sum(tile, draws + start, min(count - start, <Py_ssize_t>SHORT_SUM), sums)
        for lane in range(WIDTH):
            bounds[lane] += sums[lane]


cdef inline void short_sum(const uint16_t* tile, const uint32_t* draws, Py_ssize_t count, uint16_t* out) noexcept nogil:
    cdef vec sums[ROW_VECTORS]
    cdef Py_ssize_t i, j
    for j in range(ROW_VECTORS):
        sums[j] = v_set(0.0)
    for i from 0 <= i < count - 7 by 8:
        add_rows(tile, draws + i, 8, sums)
    if count & 4:
        add_rows(tile, draws + (count & -8), 4, sums)
    if count & 2:
        add_rows(tile, draws + (count & -4), 2, sums)
    if count & 1:
        add_rows(tile, draws + (count & -2), 1, sums)
    for j in range(ROW_VECTORS):
        v_store(<double*>out + j * LANES, sums[j])


cdef inline void add_rows(const uint16_t* tile, const uint32_t* draws, int count, vec* sums) noexcept nogil:
    cdef int i, j
    for i in range(count):
        for j in range(ROW_VECTORS):
            sums[j] = v_add_integers(sums[j], (<const vec*>(tile + <Py_ssize_t>draws[i] * WIDTH))[j])


cdef inline uint32_t lanes_from(const int32_t* bounds, int32_t floor) noexcept nogil:
    """A bit for each lane whose bound reaches the floor."""
    cdef uint32_t lane
    cdef uint32_t bits = 0
    for lane in range(WIDTH):
        bits |= <uint32_t>(bounds[lane] >= floor) << lane
    return bits


cdef void set_offsets(const Search* search, const double* biases, const double* penalties, int32_t* offsets) noexcept nogil:
    """The part of each lane's bound that is the same for all samples. None is positive, so the cast rounds up."""
    cdef double per_step = 1 / search.table.step
    cdef double size = search.samples.size
    cdef double top = search.biases.top
    cdef Py_ssize_t lane
    for lane in range(WIDTH):
        offsets[lane] = <int32_t>max((biases[lane] - top - size * penalties[lane]) * per_step, <double>LOWEST_OFFSET)


cdef inline int32_t floor_below(const Search* search, double score) noexcept nogil:
    cdef double steps = (score - search.samples.shared_term - search.biases.top) / search.table.step
    return <int32_t>min(max(steps - 2, <double>LOWEST_FLOOR), -<double>LOWEST_FLOOR)
