"""Scoring and explaining sequences with a Markov chain for each class."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesfast._input.alphabet import Alphabet
from bayesfast._input.sequences import SequenceRows
from bayesfast._kernels.score import markov
from bayesfast._kernels.score.markov_terms import StepReader
from bayesfast._memory import has_memory
from bayesfast._parameters.base import Parameters
from bayesfast._parameters.chains import Chains
from bayesfast._parameters.contributions import ClassPair, Contributions, Runs, difference
from bayesfast._scoring.predictor import Scoring
from bayesfast._statistics.ngrams import dense_step, require_suited
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._typing import Array, Codes, Floats, Positions

# Dense tables of either kind may take this many cells, or this many for each term, whichever is more.
_FREE_DENSE_CELLS = 1 << 24
_DENSE_CELLS_PER_TERM = 8
# A table of windows takes time to fill, so beyond a small size it must be in proportion to the n-grams seen.
_FREE_WINDOW_CELLS = 1 << 16
_WINDOWS_PER_NGRAM = 64
_MAX_WINDOW_CELLS = 1 << 27
# Where not all rows can be dense, those that these shares of the classes have a term for still are. An n-gram's dense
# row stands for all its shorter n-grams too, so it pays sooner than a context's.
_DENSE_NGRAM_SHARE = 1 / 4
_DENSE_CONTEXT_SHARE = 2 / 3
_BYTES_PER_DENSE_CELL = 24  # with room for padding, the smaller tables and the output


def dense_rows(table: SparseTable, affordable_cells: float) -> Array | None:
    """Which n-grams, and then which contexts, a scorer should keep a dense row for. None stands for all."""
    if table.n_features * table.n_classes <= affordable_cells:
        return None
    shares = np.array([[_DENSE_NGRAM_SHARE], [_DENSE_CONTEXT_SHARE]])
    return (np.diff(table.starts).reshape(2, -1) > shares * table.n_classes).ravel()


@dataclass(frozen=True)
class MarkovParameters(Parameters, record="markov_parameters"):
    alphabet: Alphabet
    chains: Chains
    start: Literal["first", "anywhere"]
    both_strands: bool

    def check(self) -> None:
        require_suited(self.chains.trie, self.alphabet)

    def posterior_scoring(self) -> Scoring:
        return self.joint_scoring()

    def joint_scoring(self) -> Scoring:
        coder, trie, table = self.alphabet.coder, self.chains.trie, self.chains.table
        affordable = max(_FREE_DENSE_CELLS, _DENSE_CELLS_PER_TERM * len(table.values))
        dense = dense_rows(table, affordable)
        in_proportion = max(_FREE_WINDOW_CELLS, _WINDOWS_PER_NGRAM * len(trie) * table.n_classes)
        step = dense_step(trie.order, coder.bits, table.n_classes, min(affordable, in_proportion, _MAX_WINDOW_CELLS))
        n_rows = table.n_features if dense is None else int(np.count_nonzero(dense))
        n_rows += 2 ** ((trie.order + step) * coder.bits) if step else 0
        if not has_memory(n_rows * table.n_classes * _BYTES_PER_DENSE_CELL):  # they only add speed
            dense, step = np.zeros(table.n_features, bool), 0
        scorer = markov.MarkovScorer(
            trie,
            table,
            dense,
            self.priors.bias,
            coder,
            self.alphabet.complement_coder() if self.both_strands else None,
            self.start == "first",
            self.chains.interpolated,
            step,
        )
        return Scoring(scorer)

    @functools.cached_property
    def _step_reader(self) -> StepReader:
        chains = self.chains
        return StepReader(chains.trie, chains.table, len(self.priors.logs), len(self.alphabet), chains.interpolated)

    def log_steps(self, codes: Codes, ends: Array, classes: Positions, *, from_start: bool) -> Floats:
        """Each symbol's log-probability in its sequence's class. Sequences lie end to end, with -1 for unknown."""
        return self._step_reader.log_steps(codes, ends, classes, from_start)

    def contributions(self, rows: SequenceRows, pair: ClassPair) -> Contributions:
        """Each position's log-probability; with both strands, on each class's likelier one."""
        encoded = rows.over(rows.alphabet).encoded()
        ends = encoded.stops
        codes = np.append(np.arange(len(self.alphabet)), -1).astype(np.int32)[encoded.codes]
        owners = np.repeat(np.arange(len(ends)), ends - encoded.starts)
        from_start = self.start == "first"

        def baseline_and_steps(classes: Positions) -> tuple[Floats, Floats]:
            forward = self.log_steps(codes, ends, classes, from_start=from_start)
            if not self.both_strands:
                return self.priors.bias[classes], forward
            mirror = (encoded.starts + ends - 1)[owners] - np.arange(len(codes))
            other_strand = np.append(self.alphabet.complements(), -1).astype(np.int32)[codes[mirror]]
            backward = self.log_steps(other_strand, ends, classes, from_start=from_start)[mirror]
            totals: list[Array] = [np.bincount(owners, strand, len(ends)) for strand in (forward, backward)]
            lead = difference(*totals)
            baseline = self.priors.bias[classes] + np.log1p(np.exp(-np.abs(lead)))
            return baseline, np.where((lead >= 0)[owners], forward, backward)

        baseline, values = map(
            difference, baseline_and_steps(pair.target), baseline_and_steps(pair.versus), strict=True
        )
        return Contributions(baseline, Runs.of_sequences(values, ends), encoded)
