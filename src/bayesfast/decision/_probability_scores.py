"""How good a model's probabilities are, and how well they rank each class, from one block of rows at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesfast._scoring.predictor import Predictor
from bayesfast._typing import Codes, Data, Floats
from bayesfast.decision._class_areas import Block, class_areas
from bayesfast.decision._rows import score_in_blocks

_CALIBRATION_BINS = 10
_LOG_HALF = -np.log(2)
_SATURATED = -1e-290  # a log-probability above this has lost its digits


class ProbabilityScores(NamedTuple):
    auc: Floats
    average_precision: Floats
    log_loss: float = np.nan
    brier_score: float = np.nan
    calibration_error: float = np.nan


def _to_ranking_scores(log_proba: Floats) -> Floats:
    """Turn log_proba[class, row] into scores of the same order that do not tie near p = 1, in place.

    Above one half, the score is -log(1 - p). Where that has rounded away, it comes from the other classes.
    """
    cells = np.flatnonzero(log_proba > _LOG_HALF)
    flat = log_proba.reshape(-1)
    winners = flat[cells]
    saturated = winners > _SATURATED
    with np.errstate(divide="ignore"):
        scores = -np.log(-np.expm1(winners))
        if saturated.any():
            flat[cells] = -np.inf
            rivals = log_proba.take(cells[saturated] % log_proba.shape[1], axis=1)
            best = np.nan_to_num(rivals.max(axis=0))
            rivals -= best
            scores[saturated] = -best - np.log(np.exp(rivals, out=rivals).sum(axis=0))
    flat[cells] = scores
    return log_proba


def _sums(block: Block) -> Floats:
    """The block's log loss, its squared error, and then its overconfidence in each bin of the top probability."""
    log_proba, truth, own, weights = block
    proba = np.exp(log_proba)
    top = proba.max(axis=0)
    winners = proba[1] > proba[0] if len(proba) == 2 else proba.argmax(axis=0)
    bins = np.minimum(top * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
    gaps = top - (winners == truth)
    losses = -log_proba[own]
    proba[own] -= 1
    unseen: float = len(truth) - len(losses)  # each such row misses a class of probability 0 by 1
    if weights is not None:
        losses *= weights[own[1]]
        gaps *= weights
        proba *= np.sqrt(weights)
        unseen = float(weights[truth >= len(proba)].sum())
    squared_error = np.einsum("kr,kr->", proba, proba) + unseen
    return np.array([losses.sum(), squared_error, *np.bincount(bins, gaps, _CALIBRATION_BINS)])


def probability_scores(posterior: Predictor, X: Data, truth: Codes, weights: Floats | None) -> ProbabilityScores:
    """`truth` is each row's position among the classes, or a number past them for a label that the model never saw.

    Ranking takes two passes: one finds each row's score for its own class, and the next counts the scores below those.
    """
    n_classes = len(posterior.labels)
    if weights is not None:
        weights = weights / weights.max()  # which keeps their products in range
        truth = np.where(weights > 0, truth, n_classes)  # or 0 times an infinite log loss would be NaN

    def blocks() -> Iterator[Block]:
        start = 0
        for log_proba in score_in_blocks(lambda rows: posterior.run(rows, "log_proba"), X, n_classes):
            span = slice(start, start := start + len(log_proba))
            codes = truth[span]
            rows = np.flatnonzero(codes < n_classes)
            by_class = np.ascontiguousarray(log_proba.T, np.float64)
            yield Block(by_class, codes, (codes[rows], rows), None if weights is None else weights[span])

    totals = np.zeros(2 + _CALIBRATION_BINS)
    own_scores = []
    for block in blocks():
        totals += _sums(block)
        own_scores.append(_to_ranking_scores(block.scores)[block.own])
    rescored = (each._replace(scores=_to_ranking_scores(each.scores)) for each in blocks())
    ranked = [block] if len(own_scores) == 1 else rescored
    known_scores = np.concatenate(own_scores)
    weight = len(truth) if weights is None else weights.sum()
    known_weight = len(known_scores) if weights is None else weights[truth < n_classes].sum()
    return ProbabilityScores(
        *class_areas(ranked, known_scores, truth, weights, n_classes),
        log_loss=float(totals[0] / known_weight),
        brier_score=float(totals[1] / weight / (2 if n_classes == 2 else 1)),
        calibration_error=float(np.abs(totals[2:]).sum() / weight),
    )
