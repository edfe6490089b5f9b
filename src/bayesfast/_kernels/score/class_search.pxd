"""Finding the best class for each of several samples of one row's features, without scoring every class."""

from libc.stdint cimport int32_t, uint16_t, uint32_t

from bayesfast._kernels.score.rounded_table cimport WIDTH, GroupNode, RoundedView


cdef enum:
    MOST_SAMPLES = 128  # searched together
    MOST_FEATURES = 1 << 20  # of a row, so that sums of levels fit 32 bits
    NO_CLASS = -1

cdef struct Biases:  # what is added once to each class's score
    const double* by_class  # (groups * WIDTH * WIDTH,), padded with -inf
    const double* by_block  # (groups * WIDTH,): the largest in each block
    double top  # the largest of all, which is finite

cdef struct Samples:
    Py_ssize_t count, size
    const uint32_t* draws  # (count, size): positions among the row's features
    double shared_term  # added to every class's score
    bint ties_at_random  # rather than to the first class
    uint32_t seed  # for those ties

cdef struct Leader:  # a sample's best class so far
    int32_t class_code
    int32_t bound  # above its score, in steps
    bint has_cells  # for any of the sample's features
    double score  # NaN until it is needed

cdef struct Search:  # the memory to work in, and what is known so far
    const RoundedView* table
    Py_ssize_t n_features  # of the row
    GroupNode* group_nodes  # (groups, n_features)
    uint32_t* level_starts  # (n_features,), for the block or group at hand
    uint32_t* drawn  # (n_features,): the draws of the few samples that it could win
    uint16_t* tile  # (n_features, WIDTH): the levels
    int32_t* block_bounds  # (groups, samples, WIDTH)
    double* columns  # (WIDTH, n_features): the exact weights of one class for each lane
    int32_t column_classes[WIDTH]
    int32_t column_requests[WIDTH]
    Biases biases
    Samples samples
    int32_t floors[MOST_SAMPLES]  # below each sample's best score, in steps
    Leader leaders[MOST_SAMPLES]


cdef Py_ssize_t search_size(const RoundedView* table, Py_ssize_t most_features) noexcept nogil
cdef Search* new_search(const RoundedView* table, Py_ssize_t most_features, double* memory) noexcept nogil
cdef double rough_bound(const RoundedView* table, const uint32_t* features, Py_ssize_t count) noexcept nogil
cdef void set_row(Search* search, const uint32_t* features, Py_ssize_t count) noexcept nogil
cdef void find_leaders(Search* search, Samples samples, Biases biases, int32_t likely_class, double lowest_score) noexcept nogil
cdef double assured_score(const Search* search, Py_ssize_t sample) noexcept nogil
cdef double leading_score(Search* search, Py_ssize_t sample) noexcept nogil


cdef inline uint32_t scrambled(uint32_t x) noexcept nogil:
    """A one-to-one hash, in which each bit of the result depends on every bit of x."""
    x = (x ^ x >> 16) * 0x85EBCA6BU
    x = (x ^ x >> 13) * 0xC2B2AE35U
    return x ^ x >> 16


cdef inline double finished_score(double weights, double shared_term, double n_features, double penalty) noexcept nogil:
    """A class's score without its bias. Whatever scores all classes uses this too, and so agrees to the last bit."""
    return weights + (shared_term - n_features * penalty)
