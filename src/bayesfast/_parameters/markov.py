"""A Markov chain for each class, held in a trie of the n-grams that training saw."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from bayesfast._input.alphabet import Alphabet
from bayesfast._input.sequences import SequenceRows
from bayesfast._kernels.score import markov
from bayesfast._kernels.strings.trie import Trie
from bayesfast._parameters.base import Parameters
from bayesfast._parameters.contributions import ClassPair, Contributions, difference
from bayesfast._records import Length
from bayesfast._scoring.predictor import Scoring
from bayesfast._statistics.ngrams import ROOT, NgramCounts, NgramTable, dense_step, require_suited
from bayesfast._typing import Array, Codes, Floats, Positions

# Dense tables may take this many cells whatever training saw, or this many for each cell that it did see.
_FREE_DENSE_CELLS = 1 << 16
_DENSE_CELLS_PER_SEEN = 64
_MAX_DENSE_CELLS = 1 << 27


def smoothed_probabilities(statistics: NgramCounts, alpha: float, *, interpolated: bool) -> tuple[Floats, Floats]:
    """Each n-gram's P(last symbol | context), and each context's share for its base. Both are (ngrams, classes).

    P(symbol | context) = (count + m × base) / (the context's total + m). Additive smoothing has m = αA and
    base = 1 / A, for an alphabet of size A. When interpolating, the base is the symbol's probability after the shorter
    context, and m = α × 2^(the context's length) × the kinds of symbol that follow it: Witten and Bell's rule, with
    each longer context needing twice the evidence.
    """
    trie, size = statistics.trie, len(statistics.alphabet)
    parent, _, shorter, depth = trie.nodes.T
    counts, totals, kinds = trie.totals(statistics.counts)
    mass: Any = alpha * size
    if interpolated:
        mass = np.maximum(kinds, 1, out=kinds) * (alpha * 2.0**depth)[:, None]
        mass[ROOT] = alpha * size
    totals += mass
    if not np.isfinite(totals[ROOT]).all():
        raise ValueError("The weighted counts and alpha sum to more than float64 holds. Divide them by a constant.")
    is_empty = totals == 0  # only with alpha=0, where the base is all that is left
    totals[is_empty] = 1
    escapes = np.where(is_empty, 1, mass / totals)
    probabilities = counts
    probabilities[ROOT] = 1 / size
    for level in range(1, trie.order + 2):
        ngrams = np.flatnonzero(depth == level)
        contexts = parent[ngrams]
        base = probabilities.take(shorter[ngrams], axis=0) if interpolated else 1 / size
        probabilities[ngrams] = (
            counts.take(ngrams, axis=0) / totals.take(contexts, axis=0) + escapes.take(contexts, axis=0) * base
        )
    return probabilities, escapes


@dataclass(frozen=True)
class MarkovParameters(Parameters, record="markov_parameters"):
    alphabet: Alphabet
    trie: Annotated[Trie, Length("ngrams")]
    log_probabilities: NgramTable  # of each n-gram's last symbol, after the others
    log_escapes: NgramTable  # of each context's share for the symbols that never followed it
    interpolated: bool  # whether that share goes by the shorter context, rather than evenly
    start: Literal["first", "anywhere"]
    both_strands: bool

    def check(self) -> None:
        require_suited(self.trie, self.alphabet, self.log_probabilities, self.log_escapes)

    def posterior_scoring(self) -> Scoring:
        return self.joint_scoring()

    def joint_scoring(self) -> Scoring:
        coder, n_classes = self.alphabet.coder, self.log_probabilities.shape[1]
        affordable = min(max(_FREE_DENSE_CELLS, _DENSE_CELLS_PER_SEEN * self.log_probabilities.size), _MAX_DENSE_CELLS)
        scorer = markov.MarkovScorer(
            self.trie,
            self.log_probabilities,
            self.log_escapes,
            self.priors.bias,
            coder,
            self.alphabet.complement_coder() if self.both_strands else None,
            self.start == "first",
            self.interpolated,
            dense_step(self.trie.order, coder.bits, n_classes, affordable),
        )
        return Scoring(scorer)

    def log_steps(self, codes: Codes, ends: Array, classes: Positions, *, from_start: bool) -> Floats:
        """Each symbol's log-probability in its sequence's class. Sequences lie end to end, with -1 for unknown."""
        tables = self.log_probabilities, self.log_escapes
        return self.trie.log_steps(codes, ends, classes, *tables, from_start, self.interpolated)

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

        baseline, values = map(difference, baseline_and_steps(pair.target), baseline_and_steps(pair.versus))
        return Contributions(baseline, np.split(values, ends[:-1])[: len(ends)], encoded)
