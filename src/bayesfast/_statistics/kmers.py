"""How many sequences of each class hold each k-mer."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from scipy.sparse import csr_array

from bayesfast._input.dna import DNA, DnaRows
from bayesfast._kernels.fit import kmer_counts
from bayesfast._kernels.strings import kmers as kmer_kernels
from bayesfast._records import ClassWeights, Shape
from bayesfast._statistics.batch import LabelledBatch, Statistics, among_classes, scaled_sums
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._threads import map_all, row_blocks
from bayesfast._typing import Array, Codes, Floats, Positions

type Kmers = Annotated[Array, Shape(None, kinds="u")]  # rising numbers with two bits for each base

_BLOCK_BASES = 1 << 20  # about so many are counted in one job
_MOST_FLAGS = 1 << 24  # up to this many possible k-mers, a flag for each is quicker than sorting those found


def require_suited(k: int, kmers: Array, table: SparseTable) -> None:
    if not 1 <= k <= kmer_kernels.MAX_K or kmers.dtype != np.uint32 or int(kmers.max(initial=0)) >= 4**k:
        raise ValueError("the k-mers do not suit k")
    if (kmers[1:] <= kmers[:-1]).any() or table.n_features != len(kmers):
        raise ValueError("the k-mers are out of order, or do not suit their table")
    if not 0 <= table.values.min(initial=0) <= table.values.max(initial=0) < np.inf:
        raise ValueError("the k-mers' table has a negative or infinite value")


def index_of(k: int, kmers: Array) -> kmer_kernels.KmerIndex:
    return kmer_kernels.KmerIndex(kmer_kernels.KmerReader(k, DNA.coder), kmers)


def _distinct(kmers: Array, k: int) -> Array:
    if 4**k > min(_MOST_FLAGS, 16 * len(kmers)):
        ordered = np.sort(kmers)
        return ordered[np.diff(ordered, prepend=np.uint32(4**k)) != 0]
    is_found = np.zeros(4**k, bool)
    is_found[kmers] = True
    return np.flatnonzero(is_found).astype(np.uint32)


@dataclass(frozen=True)
class KmerCounts(Statistics, record="kmer_counts"):
    weight: ClassWeights
    k: int
    kmers: Kmers  # those that occur
    counts: SparseTable  # (classes, k-mers)

    def check(self) -> None:
        require_suited(self.k, self.kmers, self.counts)

    @classmethod
    def of(cls, batch: LabelledBatch[DnaRows], k: int) -> Self:
        reader = kmer_kernels.KmerReader(k, DNA.coder)
        members = batch.rows_by_class()

        def by_class(rows: DnaRows) -> list[tuple[Array, Floats]]:
            sequences = rows.rows(0, rows.n_rows)

            def count(classes: list[Positions]) -> list[tuple[Array, Floats]]:
                return [kmer_counts.count_kmers(sequences, reader, each, batch.weights) for each in classes]

            blocks = row_blocks(len(members), len(members) * _BLOCK_BASES / max(rows.size, 1))
            return [pair for part in map_all(count, [members[slice(*block)] for block in blocks]) for pair in part]

        found, counts = zip(*batch.X.run_checked(by_class), strict=True)
        ends = np.cumsum([0, *map(len, found)])
        cells, values = np.concatenate(found), np.concatenate(counts)
        del found, counts
        kmers = _distinct(cells, k)
        cells = index_of(k, kmers).positions(cells)
        ends = ends.astype(np.int32 if ends[-1] < 2**31 else np.int64)  # or SciPy would widen the cells to match
        table = SparseTable.of(csr_array((values, cells, ends), shape=(batch.n_classes, len(kmers))))
        return cls(np.bincount(batch.codes, batch.weights, batch.n_classes).astype(np.float64), k, kmers, table)

    def merge(self, other: Self) -> Self:
        if self.k != other.k:
            raise ValueError(f"Earlier sequences were counted with k={self.k}, not {other.k}. Call fit.")
        kmers = _distinct(np.concatenate([self.kmers, other.kmers]), self.k)
        mine, theirs = (
            side.counts.among_features(np.searchsorted(kmers, side.kmers), len(kmers)) for side in (self, other)
        )
        return type(self)(self.weight + other.weight, self.k, kmers, mine.merge(theirs))

    def expanded(self, positions: Codes, n_classes: int) -> Self:
        weight = among_classes(self.weight, positions, n_classes)
        return replace(self, weight=weight, counts=self.counts.expanded(positions, n_classes))

    def scaled(self, factor: float) -> Self:
        return replace(self, weight=scaled_sums(self.weight, factor), counts=self.counts.scaled(factor))

    def pooled(self, targets: Positions) -> Self:
        """The same classes, after each has given all its counts to its target."""
        if np.array_equal(targets, np.arange(len(targets))):
            return self
        counts = self.counts.expanded(targets.astype(np.int32), len(targets))
        return replace(self, weight=np.bincount(targets, self.weight, len(targets)).astype(np.float64), counts=counts)
