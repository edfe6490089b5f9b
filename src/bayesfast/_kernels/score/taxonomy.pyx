"""Scoring DNA by its distinct k-mers, on the strand that fits the reference better."""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

from bayesfast._kernels.input.batches cimport OK, SEQUENCES, Rows, Span, Status
from bayesfast._kernels.score.class_search cimport (
    MOST_FEATURES, NO_CLASS, Biases, Samples, Search, assured_score, find_leaders, finished_score, leading_score, new_search,
    rough_bound, search_size, set_row,
)
from bayesfast._kernels.score.rounded_table cimport WIDTH, RoundedTable
from bayesfast._kernels.score.scorer cimport Scorer
from bayesfast._kernels.score.sparse_table cimport PackedTable, add_weights, prefetch_place
from bayesfast._kernels.simd.tiles cimport LINE, line_aligned, round_up
from bayesfast._kernels.strings.kmers cimport KmerIndex, Read, longest_of

import numpy as np

MAX_KMERS = MOST_FEATURES


cdef class TaxonomyScorer(Scorer):
    """score[class] = bias[class] + sum(log_shares[k-mer] + weights[class, k-mer] - penalties[class]) over a read's k-mers.

    Both tables hold the weights, and the rounded one the penalties. `log_shares` ends with that of an unseen k-mer.
    The strand is the one with the higher top score before the bias, among the classes that have rows.
    """

    def __init__(
        self, KmerIndex index not None, PackedTable table not None, RoundedTable rounded not None, log_shares, bias, has_rows
    ):
        if not index.size == table.view.n_features == rounded.n_features or table.view.n_classes != rounded.n_classes:
            raise ValueError("the k-mers and the tables do not suit each other")
        if not np.isfinite(log_shares).all():
            raise ValueError("expected finite shares")
        self.index = index
        self.table = table
        self.rounded = rounded
        self.n_classes = self.n_outputs = rounded.n_classes
        self.log_shares = self.pack_vector(log_shares, index.size + 1)
        self.biases = self.pack_biases(bias)
        self.bias = self.biases.by_class
        even_bias = np.where(has_rows, self.biases.top, -INFINITY)
        self.even_biases = self.pack_biases(even_bias)
        self.has_even_priors = np.array_equal(bias, even_bias)
        self.cell_cost = 50 + table.feature_cost
        self.by_row = True
        self.layouts = 1 << SEQUENCES

    cdef Biases pack_biases(self, bias) except *:
        padded = np.full((self.rounded.view.n_groups * WIDTH, WIDTH), -INFINITY)
        padded.reshape(-1)[:self.n_classes] = bias
        if not np.isfinite(padded.max()):
            raise ValueError("These priors allow no class that has had rows. Give such a class a positive prior.")
        return Biases(self.pack_vector(padded.ravel(), padded.size), self.pack_vector(padded.max(axis=1), len(padded)), padded.max())

    cdef Py_ssize_t read_scratch_size(self, Py_ssize_t length) noexcept nogil:
        """The doubles of scratch that `oriented` needs for a read of up to this length."""
        cdef Py_ssize_t most = min(self.index.reader.most_kmers(length), <Py_ssize_t>MOST_FEATURES)
        return round_up(2 * round_up(search_size(&self.rounded.view, most), LINE) + most + self.index.reader.scratch_size(length), LINE)

    cdef Strand oriented(self, Span span, double* scratch) noexcept nogil:
        """The read's better strand, which lives in the scratch. That starts a cache line."""
        cdef Py_ssize_t most = min(self.index.reader.most_kmers(span.length), <Py_ssize_t>MOST_FEATURES)
        cdef Py_ssize_t size = round_up(search_size(&self.rounded.view, most), LINE)
        cdef uint32_t* in_order = <uint32_t*>(scratch + 2 * size)
        cdef Read read = self.index.reader.read(span, scratch + 2 * size + most)
        cdef Strand strands[2]
        cdef double scores[2]
        cdef Py_ssize_t i, side
        cdef uint32_t fingerprint = 0
        cdef double shared_term
        if not 0 < read.count <= MOST_FEATURES:
            return Strand(NULL, read.count, 0, False, 0, NO_CLASS, NULL)
        for i in range(read.count):
            in_order[i] = i
            fingerprint += read.strands[0][i]
        for side in range(2):
            self.index.find(read.strands[side], read.count, read.strands[side])
            shared_term = 0
            for i in range(read.count):
                shared_term += self.log_shares[read.strands[side][i]]
            strands[side] = Strand(
                read.strands[side], read.count, shared_term, read.is_flipped != side, fingerprint, NO_CLASS,
                new_search(&self.rounded.view, most, scratch + side * size),
            )
        # The strand with the commoner k-mers nearly always wins, and its score then cuts the other's search short.
        side = strands[1].shared_term > strands[0].shared_term
        search_whole(strands + side, in_order, self.even_biases, -INFINITY)
        cdef Strand* other = strands + 1 - side
        cdef double to_beat = assured_score(strands[side].search, 0)
        if rough_bound(&self.rounded.view, other.features, other.count) + other.shared_term + self.even_biases.top >= to_beat:
            search_whole(other, in_order, self.even_biases, to_beat)
        if other.best_class == NO_CLASS:
            return strands[side]
        for side in range(2):
            scores[side] = leading_score(strands[side].search, 0)
        if scores[0] == scores[1]:
            return strands[<int>(strands[1].best_class < strands[0].best_class)]
        return strands[<int>(scores[1] > scores[0])]

    cdef int32_t likeliest_class(self, const Strand* strand) noexcept nogil:
        """With the priors. Call it straight after `oriented`."""
        cdef int32_t best = 0
        if strand.search == NULL:
            while self.bias[best] != self.biases.top:
                best += 1
            return best
        if self.has_even_priors:
            return strand.best_class
        find_leaders(strand.search, strand.search.samples, self.biases, NO_CLASS, -INFINITY)
        return strand.search.leaders[0].class_code

    cdef Py_ssize_t scratch_size(self, const Rows* rows) noexcept nogil:
        return LINE + self.read_scratch_size(longest_of(rows))

    cdef Status fill_row(self, const Rows* rows, Py_ssize_t row, double* scores, double* scratch) noexcept nogil:
        cdef Strand strand = self.oriented(rows.spans[row - rows.start], line_aligned(scratch))
        cdef const double* penalties = self.rounded.view.penalties
        cdef Py_ssize_t i
        memset(scores, 0, self.table.view.stride * sizeof(double))
        if not 0 <= strand.count <= MOST_FEATURES:
            scores[0] = NAN
            return OK
        for i in range(strand.count):
            prefetch_place(&self.table.view, strand.features[i])
        for i in range(strand.count):
            if strand.features[i] < self.index.size:
                add_weights(&self.table.view, strand.features[i], 1, scores)
        for i in range(self.n_classes):
            scores[i] = finished_score(scores[i], strand.shared_term, strand.count, penalties[i])
        return OK


cdef void search_whole(Strand* strand, const uint32_t* in_order, Biases biases, double lowest_score) noexcept nogil:
    """Find the strand's best class from all its k-mers. It is right if it reaches `lowest_score`."""
    cdef Search* search = strand.search
    set_row(search, strand.features, strand.count)
    find_leaders(search, Samples(1, strand.count, in_order, strand.shared_term, False, 0), biases, NO_CLASS, lowest_score)
    strand.best_class = search.leaders[0].class_code
