"""Each read's likeliest class, and the votes of its bootstraps for the taxa above that class."""

from cpython.mem cimport PyMem_RawFree
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from bayesfast._kernels.input.batches cimport BAD_ROW, Batch, Rows, raise_for, sequences_in
from bayesfast._kernels.score.class_search cimport MOST_FEATURES, MOST_SAMPLES, Leader, Samples, find_leaders, scrambled
from bayesfast._kernels.score.taxonomy cimport Strand, TaxonomyScorer
from bayesfast._kernels.simd.tiles cimport allocate, line_aligned

import numpy as np


cdef struct Ballot:  # how a read's bootstraps are drawn and counted
    Py_ssize_t n_bootstraps, n_ranks
    uint32_t seed
    const int32_t* taxa  # (classes, ranks)
    uint32_t* draws  # room for one round of samples


def classify(
    TaxonomyScorer scorer not None, Batch batch, const Py_ssize_t[::1] members not None, const int32_t[:, ::1] taxa not None,
    Py_ssize_t n_bootstraps, uint32_t seed,
):
    """(the likeliest class, whether the read was reversed, the votes at each rank) for these rows of the batch.

    `taxa` numbers each class's taxon at each rank. A read with fewer than k distinct k-mers has -1 for its votes.
    """
    cdef const Rows* rows = sequences_in(batch)
    cdef Py_ssize_t i
    cdef Py_ssize_t longest = 0
    cdef Py_ssize_t bad_row = -1
    if not scorer.layouts or taxa.shape[0] != scorer.n_classes or not taxa.shape[1]:
        raise ValueError("expected a scorer with tables, and taxa for each class")
    cdef Py_ssize_t k = scorer.index.reader.k
    for i in range(members.shape[0]):
        if not 0 <= members[i] < rows.stop - rows.start:
            raise IndexError("a row is outside the batch")
        longest = max(longest, rows.spans[members[i]].length)
    classes = np.empty(members.shape[0], np.int32)
    is_reversed = np.empty(members.shape[0], np.uint8)
    votes = np.full((members.shape[0], taxa.shape[1]), -1, np.int32)
    cdef int32_t[::1] class_of = classes
    cdef uint8_t[::1] side_of = is_reversed
    cdef int32_t[:, ::1] votes_of = votes
    cdef Py_ssize_t size = scorer.read_scratch_size(longest)
    cdef Py_ssize_t most_draws = min(scorer.index.reader.most_kmers(longest), <Py_ssize_t>MOST_FEATURES) // k
    cdef void* memory = allocate(size + most_draws * (MOST_SAMPLES if n_bootstraps > 0 else 0) // 2)
    cdef Ballot ballot = Ballot(n_bootstraps, taxa.shape[1], seed, &taxa[0, 0], <uint32_t*>(line_aligned(memory) + size))
    cdef Strand strand
    with nogil:
        for i in range(members.shape[0]):
            strand = scorer.oriented(rows.spans[members[i]], line_aligned(memory))
            if not 0 <= strand.count <= MOST_FEATURES:
                bad_row = rows.start + members[i]
                break
            class_of[i] = scorer.likeliest_class(&strand)
            side_of[i] = strand.is_reversed
            if strand.count >= k:
                count_votes(scorer, &strand, strand.count // k, class_of[i], &ballot, &votes_of[i, 0])
    PyMem_RawFree(memory)
    if bad_row >= 0:
        raise_for(BAD_ROW, bad_row)
    return classes, is_reversed.view(bool), votes


cdef void count_votes(
    TaxonomyScorer scorer, const Strand* strand, Py_ssize_t size, int32_t likeliest, const Ballot* ballot, int32_t* votes
) noexcept nogil:
    """Draw bootstraps of this size. One votes for the taxa of its winner, unless that holds none of its k-mers."""
    cdef uint32_t seed = scrambled(scrambled(ballot.seed) + strand.fingerprint)
    cdef const int32_t* own_taxa = ballot.taxa + likeliest * ballot.n_ranks
    cdef const Leader* winner
    cdef Py_ssize_t first, count, sample, rank
    cdef int32_t agreeing = 0
    for rank in range(ballot.n_ranks):
        votes[rank] = 0
    for first from 0 <= first < ballot.n_bootstraps by MOST_SAMPLES:
        count = min(<Py_ssize_t>MOST_SAMPLES, ballot.n_bootstraps - first)
        draw(seed + <uint32_t>(first * size) * 0x9E3779B1U, strand.count, ballot.draws, count * size)
        find_leaders(strand.search, Samples(count, size, ballot.draws, 0, True, ~seed + first), scorer.biases, likeliest, -INFINITY)
        for sample in range(count):
            winner = strand.search.leaders + sample
            if winner.class_code == likeliest:
                agreeing += winner.has_cells
            elif winner.has_cells:
                for rank in range(ballot.n_ranks):
                    votes[rank] += ballot.taxa[winner.class_code * ballot.n_ranks + rank] == own_taxa[rank]
    for rank in range(ballot.n_ranks):
        votes[rank] += agreeing


cdef inline void draw(uint32_t state, uint32_t limit, uint32_t* draws, Py_ssize_t count) noexcept nogil:
    """Random numbers below the limit. Each is a hash of a counter, so none waits for the one before."""
    cdef Py_ssize_t i
    for i in range(count):
        draws[i] = <uint64_t>scrambled(state) * limit >> 32
        state += 0x9E3779B1U
