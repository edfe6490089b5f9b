"""From counts to log-probabilities: with a fixed pseudo-count, or with one that the counts choose."""

import numpy as np
from scipy.special import gammaln

from bayesfast._kernels.fit.log_probabilities import write_log_probabilities
from bayesfast._typing import Floats

# The pseudo-rows that each category may get, as multiples of Laplace's one for each class. The prior halves with
# each step away from Laplace's, so that a few rows give nearly the textbook numbers.
_STEPS = np.arange(-1, 9)
_MULTIPLES = 4.0**_STEPS
_LOG_PRIOR = -np.log(2) * np.abs(_STEPS)

LEAST_LOG_SHARE = float(np.log(np.finfo(np.float64).smallest_subnormal))


def log_of_totals(totals: Floats) -> Floats:
    """What to subtract from the logarithms of smoothed counts. Nothing has a share of a zero total."""
    if not np.isfinite(totals).all():
        raise ValueError("The counts and alpha sum to more than float64 holds. Divide them by a constant.")
    return np.log(np.where(totals > 0, totals, 1))


def log_shares(
    counts: Floats,
    alpha: Floats | float,
    totals: Floats | None = None,
    *,
    taken_from: Floats | None = None,
    out: Floats | None = None,
) -> Floats:
    """log((counts + alpha) / totals); by default over each row's smoothed sum.

    With `taken_from`, the counts are what they leave of its number for their row.
    """
    each, out = np.broadcast_to(np.float64(alpha), counts.shape[1]), np.empty(counts.shape) if out is None else out
    with np.errstate(over="ignore"):
        totals = counts.sum(axis=1, keepdims=True) + each.sum() if totals is None else totals
    write_log_probabilities(counts, each, np.broadcast_to(log_of_totals(totals), counts.shape), taken_from, out)
    return out


def _log_rising_factorials(starts: Floats, counts: Floats) -> Floats:
    """The sum over `counts` of log Γ(start + count) / Γ(start), for each of `starts`. Equal counts are done once."""
    distinct, repeats = np.unique(counts, return_counts=True)
    return (gammaln(starts[:, None] + distinct) - gammaln(starts)[:, None]) @ repeats


def _pseudo_rows(counts: Floats, priors: Floats) -> float:
    """How many rows, divided among the classes as the whole sample is, to add to each category.

    Each category's class shares are taken as drawn from a Dirichlet distribution around the priors. This is the
    posterior mean of its log concentration: large where the categories differ no more than chance would make them.
    """
    candidates = len(priors) * _MULTIPLES
    log_evidence = _LOG_PRIOR - _log_rising_factorials(candidates, counts.sum(axis=0))
    for prior, own in zip(priors, counts, strict=True):
        log_evidence += _log_rising_factorials(candidates * prior, own)
    if not np.isfinite(log_evidence).all():  # weights so extreme that no pseudo-count matters
        return float(len(priors))
    chances = np.exp(log_evidence - log_evidence.max())
    return float(np.exp(chances @ np.log(candidates) / chances.sum()))


def shrunken_log_shares(counts: Floats) -> Floats:
    """log P(category | class) from counts of shape (classes, categories), shrunk toward the overall shares.

    Pseudo-counts in proportion to the classes' sizes keep a rare category from favouring a rare class. One more row
    in each class, spread like the whole column, keeps a small class from ruling out the categories that it lacks.
    """
    class_weights = counts.sum(axis=1, keepdims=True)
    total, seen = class_weights.sum(), class_weights[:, 0] > 0
    priors = class_weights / total
    with np.errstate(over="ignore", invalid="ignore"):
        pseudo_rows = _pseudo_rows(counts[seen], priors[seen, 0])
    shrunken = (counts + pseudo_rows * priors) * (total / (total + pseudo_rows * counts.shape[1]))
    overall = (counts.sum(axis=0) + pseudo_rows) / (total + pseudo_rows * counts.shape[1])
    return np.log(shrunken + overall) - np.log1p(class_weights)
