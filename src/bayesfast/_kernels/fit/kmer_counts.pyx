"""Counting the sequences of a class that hold each k-mer."""

from libc.stdint cimport uint8_t, uint32_t

from bayesfast._kernels.input.batches cimport BAD_ROW, Batch, Rows, raise_for, sequences_in
from bayesfast._kernels.strings.kmers cimport KmerReader, KmerSet, add_kmer

import numpy as np


def count_kmers(Batch batch, KmerReader reader not None, const Py_ssize_t[::1] members not None, const double[::1] weights):
    """(the distinct k-mers of these rows of the batch, the weight of the rows that hold each). `weights` is by row."""
    cdef const Rows* rows = sequences_in(batch)
    cdef Py_ssize_t member, row, i, length, position, n_known
    cdef Py_ssize_t total = 0
    cdef Py_ssize_t longest = 0
    cdef double weight
    if weights is not None and weights.shape[0] != rows.stop - rows.start:
        raise ValueError("expected a weight for each row")
    for member in range(members.shape[0]):
        if not 0 <= members[member] < rows.stop - rows.start:
            raise IndexError("a row is outside the batch")
        total += rows.spans[members[member]].length
        longest = max(longest, rows.spans[members[member]].length)
    cdef uint8_t[::1] bases = np.empty(longest + 1, np.uint8)
    cdef uint32_t[::1] listed = np.empty(longest + 1, np.uint32)
    cdef uint32_t[::1] slots = np.empty(reader.slots_for(total), np.uint32)
    cdef uint32_t[::1] kmers = np.empty(reader.most_kmers(total) + 1, np.uint32)
    cdef double[::1] counts = np.empty(kmers.shape[0])
    cdef Py_ssize_t[::1] last_holder = np.empty(kmers.shape[0], np.intp)  # so that a row counts once for a repeated k-mer
    cdef KmerSet known = reader.empty_set(total, &kmers[0], &slots[0])
    with nogil:
        for member in range(members.shape[0]):
            row = members[member]
            weight = 1 if weights is None else weights[row]
            length = reader.read_bases(rows.spans[row], &bases[0])
            if length < 0:
                with gil:
                    raise_for(BAD_ROW, rows.start + row)
            for i in range(reader.list_kmers(&bases[0], length, &listed[0])):
                n_known = known.count
                position = add_kmer(&known, listed[i])
                if position == n_known:
                    counts[position] = weight
                elif last_holder[position] != member:
                    counts[position] += weight
                last_holder[position] = member
    return np.array(kmers[:known.count]), np.array(counts[:known.count])
