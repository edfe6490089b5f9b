"""Scorers for the models' formulas. All parameters are indexed [class, column]."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bayesfast._kernels.input import batches
from bayesfast._kernels.score import linear_diagonal, lookup
from bayesfast._kernels.score import quadratic as quadratic_kernel
from bayesfast._kernels.score.output_plan import OutputPlan
from bayesfast._statistics.counts import SPARE_ROWS, column_starts
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Data, Floats

_PROJECTED_CELLS = 1 << 17


class Scorer(Protocol):
    @property
    def n_features(self) -> int: ...
    @property
    def n_classes(self) -> int: ...
    def cost(self, count: float, cells: float) -> float: ...
    def score(self, batch: batches.Batch, plan: OutputPlan, out: Array, cells: float) -> None: ...
    def score_plain(self, X: Data, plan: OutputPlan, keep_single_precision: bool) -> Array | None: ...


def scores_of(scorer: Scorer, rows: Floats) -> Floats:
    """The scores of a matrix of valid rows, on the caller's thread."""
    plan = OutputPlan("scores", scorer.n_classes)
    out = plan.new_output(len(rows), False)
    scorer.score(batches.from_matrix(rows), plan, out, rows.size)
    return out


def linear(
    weights: Floats,
    bias: Floats,
    *,
    centre: Floats | None = None,
    threshold: float | None = None,
    relative: bool = False,
) -> Scorer:
    """bias + weights @ (x - centre). If `relative`, up to a term that is the same for all classes."""
    return linear_diagonal.TermScorer("product", weights, bias, centre=centre, threshold=threshold, relative=relative)


def log_linear(
    log_present: Floats,
    bias: Floats,
    *,
    log_absent: Floats | None = None,
    threshold: float | None = None,
    relative: bool,
) -> Scorer:
    """bias + log_present @ x + log_absent @ (1 - x), where 0 × log 0 is 0."""
    weights, zero_probability_counts = log_present, None
    all_absent = 0.0 if log_absent is None else log_absent.sum(axis=1)
    if log_present.min() == -np.inf or np.isneginf(all_absent).any():
        never = np.isneginf(log_present)
        always = np.zeros_like(never) if log_absent is None else np.isneginf(log_absent)
        zero_probability_counts = (never.astype(np.float64) - always, always.sum(axis=1))
        weights = np.where(never, 0, log_present)
        if log_absent is not None:
            log_absent = np.where(always, 0, log_absent)
            all_absent = log_absent.sum(axis=1)
    return linear_diagonal.TermScorer(
        "product",
        weights,
        bias + all_absent,
        absent=log_absent,
        threshold=threshold,
        zero_probability_counts=zero_probability_counts,
        relative=relative,
    )


def diagonal(means: Floats, precisions: Floats | float, bias: Floats, *, reads_sparse: bool = False) -> Scorer:
    """bias - sum(precisions × (x - means)²) / 2."""
    return linear_diagonal.TermScorer("square", means, bias, b=-0.5 * precisions, reads_sparse=reads_sparse)


def manhattan(centres: Floats, bias: Floats) -> Scorer:
    """bias - sum(|x - centres|)."""
    return linear_diagonal.TermScorer("distance", centres, bias, b=-1.0)


def quadratic(means: Floats, whitenings: Sequence[Floats], bias: Floats) -> Scorer:
    """bias - |(x - means[k]) @ whitenings[k]|² / 2, for upper triangular whitenings."""
    return quadratic_kernel.QuadraticScorer(means, whitenings, bias)


def categorical(log_probabilities: Sequence[Floats], bias: Floats) -> Scorer:
    """bias + the sum over columns j of log_probabilities[j][class, x[j]]. A larger code adds nothing."""
    starts = column_starts(np.array([column.shape[1] for column in log_probabilities]), len(bias))
    spare = np.zeros((len(bias), SPARE_ROWS))
    spare[:, -1] = np.nan
    entries = np.hstack([part for column in log_probabilities for part in (column, spare)])
    return lookup.CategoryScorer(entries, starts, bias)


class SharedQuadratic:
    """bias - |(x - means[k]) @ whitening|² / 2: whiten each row once, then take diagonal distances."""

    def __init__(self, means: Floats, whitening: Floats, bias: Floats, centre: Floats) -> None:
        if not whitening.size:
            whitening = np.zeros((len(centre), 1))
        self.n_classes, self.n_features = means.shape
        self._whiten = linear(whitening.T, np.zeros(whitening.shape[1]), centre=centre)
        self._whitened = OutputPlan("scores", whitening.shape[1])
        self._distances = diagonal((means - centre) @ whitening, 1.0, bias)

    def cost(self, count: float, cells: float) -> float:
        return self._whiten.cost(count, cells) + self._distances.cost(count, count * self._whiten.n_classes)

    def score(self, batch: batches.Batch, plan: OutputPlan, out: Array, cells: float) -> None:
        for start, stop in row_blocks(len(out), max(32, _PROJECTED_CELLS / self._whiten.n_classes)):
            whitened = self._whitened.new_output(stop - start, False)
            rows = batch.rows(batch.start + start, batch.start + stop)
            self._whiten.score(rows, self._whitened, whitened, cells * len(whitened) / len(out))
            try:
                self._distances.score(batches.from_matrix(whitened), plan, out[start:stop], whitened.size)
            except batches.BadRow as error:
                raise batches.BadRow(rows.start + error.args[0]) from None

    def score_plain(self, X: Data, plan: OutputPlan, keep_single_precision: bool) -> Array | None:
        whitened = None if keep_single_precision else self._whiten.score_plain(X, self._whitened, False)
        return None if whitened is None else self._distances.score_plain(whitened, plan, False)
