"""Naive Bayes over the distinct k-mers of DNA.

With m of a class's M sequences holding a k-mer, and n of all N, the k-mer's share is p = (n + 0.5) / (N + 1), and

    log P(k-mer | class) = log((m + p) / (M + 1)) = log p + log1p(m / p) - log(M + 1).

The middle term, the weight, is 0 wherever m is. The last is the class's penalty.
"""

import functools
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from bayesfast._input.dna import DnaRows
from bayesfast._input.sequences import Sequences
from bayesfast._kernels.score import bootstrap, taxonomy
from bayesfast._kernels.score.rounded_table import RoundedTable
from bayesfast._kernels.strings import kmers as kmer_kernels
from bayesfast._kernels.strings.repeats import distinct_sequences
from bayesfast._parameters.base import Parameters
from bayesfast._parameters.contributions import ClassPair, Contributions, Runs
from bayesfast._parameters.priors import Priors
from bayesfast._records import ClassWeights, Shape
from bayesfast._scoring.predictor import Scoring
from bayesfast._statistics.kmers import KmerCounts, Kmers, index_of, require_suited
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._threads import get_num_threads, map_all, row_blocks
from bayesfast._typing import Array, Codes, Floats

# Adding this and taking it away rounds a weight to a multiple of 2^-40. A read's sum is then the same in any order, so
# classes that tie on paper tie here too.
_ROUNDER = 2.0**12
# The bases that one job classifies: enough to repay a hand-off, and few enough for Ctrl-C and for sharing out evenly.
_FEWEST_BASES = 1 << 12
_MOST_BASES = 1 << 16
_JOBS_PER_THREAD = 8


@dataclass(frozen=True)
class KmerNames:
    """For each read, the k-mer that starts at each position, or None."""

    reads: Sequences
    k: int

    def __len__(self) -> int:
        return len(self.reads)

    def __getitem__(self, row: int) -> list[str | None]:
        text = "".join(base or "N" for base in self.reads[row]) + "N"
        return [None if "N" in (kmer := text[i : i + self.k]) else kmer for i in range(len(text) - 1)]

    def _symbols_at(self, rows: Array, positions: Array) -> list[str | None]:
        """The k-mer that starts at each position of each of these reads."""
        lengths = self.reads.stops[rows] - self.reads.starts[rows]
        bases = [self.reads._symbols_at(rows, np.minimum(positions + i, lengths - 1)) for i in range(self.k)]
        fits = (positions + self.k <= lengths).tolist()
        return ["".join(kmer) if fit and None not in kmer else None for fit, *kmer in zip(fits, *bases, strict=True)]


@dataclass(frozen=True)
class TaxonomyParameters(Parameters, record="taxonomy_parameters"):
    k: int
    kmers: Kmers
    log_shares: Annotated[Floats, Shape(None, kinds="f")]  # of each k-mer, and then of an unseen one
    weights: SparseTable  # (classes, k-mers)
    penalties: ClassWeights

    def check(self) -> None:
        require_suited(self.k, self.kmers, self.weights)
        if len(self.log_shares) != len(self.kmers) + 1:
            raise ValueError("the k-mers do not suit their shares")

    @classmethod
    def of(cls, statistics: KmerCounts, priors: Priors) -> Self:
        counts, sizes = statistics.counts, statistics.weight
        shares = (np.append(counts.feature_totals(), 0) + 0.5) / (sizes.sum() + 1)
        weights = counts.for_each_cell(shares[:-1])
        np.log1p(np.divide(counts.values, weights, out=weights), out=weights)
        weights += _ROUNDER
        weights -= _ROUNDER
        # A class without rows is impossible. A low penalty for it would only loosen the bound of its block.
        penalties = np.log1p(np.where(sizes > 0, sizes, sizes.max()))
        return cls(priors, statistics.k, statistics.kmers, np.log(shares), counts.with_values(weights), penalties)

    @functools.cached_property
    def index(self) -> kmer_kernels.KmerIndex:
        return index_of(self.k, self.kmers)

    @functools.cached_property
    def scorer(self) -> taxonomy.TaxonomyScorer:
        table, priors = self.weights, self.priors
        rounded = RoundedTable(table.starts, table.classes, table.values, self.penalties)
        return taxonomy.TaxonomyScorer(
            self.index, table.packed(), rounded, self.log_shares, priors.bias, priors.has_rows
        )

    def posterior_scoring(self) -> Scoring:
        return self.joint_scoring()

    def joint_scoring(self) -> Scoring:
        return Scoring(self.scorer)

    def likeliest(self, rows: DnaRows) -> tuple[Codes, Array]:
        """Each read's likeliest class, and whether that is on its other strand."""
        return self.classified(rows, np.zeros((len(self.penalties), 1), np.int32), 0, 0)[:2]

    def classified(self, rows: DnaRows, taxa: Codes, n_bootstraps: int, seed: int) -> tuple[Codes, Array, Codes]:
        """The same, and the bootstraps' votes for that class's taxon at each rank. `taxa` is (classes, ranks)."""
        if not rows.n_rows:
            return np.empty(0, np.int32), np.empty(0, bool), np.empty((0, taxa.shape[1]), np.int32)
        batch = rows.rows(0, rows.n_rows)

        def classify(members: Array) -> tuple[Codes, Array, Codes]:
            return bootstrap.classify(self.scorer, batch, members, taxa, n_bootstraps, seed)

        if rows.n_rows == 1:
            return classify(np.zeros(1, np.intp))
        originals, positions = distinct_sequences(batch)
        length = max(rows.size / rows.n_rows, 1)
        bases = min(max(len(originals) * length / (_JOBS_PER_THREAD * get_num_threads()), _FEWEST_BASES), _MOST_BASES)
        parts = map_all(classify, [originals[slice(*block)] for block in row_blocks(len(originals), bases / length)])
        classes, is_reversed, votes = (np.concatenate(each)[positions] for each in zip(*parts, strict=True))
        return classes, is_reversed, votes

    def contributions(self, rows: DnaRows, pair: ClassPair) -> Contributions:
        """A k-mer's contribution stands at the position where it first starts, in the read as it was given."""
        is_reversed = self.likeliest(rows)[1]
        reads = rows.over(rows.alphabet).encoded()
        owners = np.repeat(np.arange(len(reads)), reads.stops - reads.starts)
        padded = np.append(reads.codes, np.zeros(self.k, np.uint8)).astype(np.uint32)
        is_whole = np.arange(len(owners)) + self.k <= reads.stops[owners]
        forward, backward = np.zeros((2, len(owners)), np.uint32)
        for i in range(self.k):
            bases = padded[i : i + len(owners)]
            is_whole &= bases < 4
            forward |= (bases & 3) << 2 * (self.k - 1 - i)
            backward |= (~bases & 3) << 2 * i
        starts = np.flatnonzero(is_whole)
        starts = starts[np.unique(owners[starts] * 4**self.k + forward[starts], return_index=True)[1]]
        features = self.index.positions(np.where(is_reversed[owners], backward, forward)[starts])
        sides, is_seen = pair.of_rows(owners[starts]), features < len(self.kmers)
        target, versus = (self.weights.at(classes, features * is_seen) * is_seen for classes in sides)
        values = np.zeros(len(owners))
        values[starts] = target - versus - sides.gap(self.penalties)
        by_read = Runs.of_sequences(values, reads.stops)
        return Contributions(pair.gap(self.priors.bias), by_read, KmerNames(reads, self.k))
