"""How good a model's probabilities are, and how well they rank each class, from one block of rows at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bayesfast._kernels.roc.block_ranks import add_ranks
from bayesfast._scoring.predictor import Predictor
from bayesfast._typing import Codes, Data, Floats, Positions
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


class _Block(NamedTuple):
    log_proba: Floats  # [class, row]
    truth: Codes
    own: tuple[Codes, Positions]  # the cells of the rows' true classes, for those that the model knows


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


def _areas(blocks: Iterable[_Block], own_scores: Floats, truth: Codes, n_classes: int) -> tuple[Floats, Floats]:
    """Each class's AUC and average precision. The blocks hold ranking scores, and `own_scores` their `own` cells."""
    known = truth[truth < n_classes]
    sizes = np.bincount(known, minlength=n_classes)
    present = np.flatnonzero(sizes)
    sizes = sizes[present]
    stops = sizes.cumsum()
    starts = stops - sizes
    positives = own_scores[np.argsort(known.astype(np.min_scalar_type(n_classes)), kind="stable")]
    for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
        positives[start:stop].sort()
    below, not_above = np.zeros((2, len(positives)), np.int64)
    for scores, _, own in blocks:
        scores[own] = np.nan
        negatives = scores if len(present) == n_classes else scores[present]
        negatives.sort(axis=1)
        add_ranks(negatives, positives, stops, below, not_above)
    is_new_threshold = np.append(True, positives[1:] != positives[:-1])
    is_new_threshold[starts] = True
    first_of_tie = np.maximum.accumulate(np.arange(len(positives)) * is_new_threshold)
    true_positives = stops.repeat(sizes) - first_of_tie
    n_negatives = len(truth) - sizes
    precisions = true_positives / (true_positives + n_negatives.repeat(sizes) - below)
    auc, average_precision = np.full((2, n_classes), np.nan)
    with np.errstate(invalid="ignore"):
        auc[present] = np.add.reduceat(below + not_above, starts) / (2.0 * sizes * n_negatives)
    average_precision[present] = np.add.reduceat(precisions, starts) / sizes
    return auc, average_precision


def _sums(block: _Block) -> Floats:
    """The block's log loss, its squared error, and then its overconfidence in each bin of the top probability."""
    log_proba, truth, own = block
    proba = np.exp(log_proba)
    top = proba.max(axis=0)
    winners = proba[1] > proba[0] if len(proba) == 2 else proba.argmax(axis=0)
    bins = np.minimum(top * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
    gaps = np.bincount(bins, top - (winners == truth), _CALIBRATION_BINS)
    proba[own] -= 1
    n_unseen = len(truth) - len(own[0])  # each misses a class of probability 0 by 1
    return np.array([-log_proba[own].sum(), np.einsum("kr,kr->", proba, proba) + n_unseen, *gaps])


def probability_scores(posterior: Predictor, X: Data, truth: Codes) -> ProbabilityScores:
    """`truth` is each row's position among the classes, or a number past them for a label that the model never saw.

    Ranking takes two passes: one finds each row's score for its own class, and the next counts the scores below those.
    """
    n_classes = len(posterior.labels)

    def blocks() -> Iterator[_Block]:
        start = 0
        for log_proba in score_in_blocks(lambda rows: posterior.run(rows, "log_proba"), X, n_classes):
            codes = truth[start : (start := start + len(log_proba))]
            rows = np.flatnonzero(codes < n_classes)
            yield _Block(np.ascontiguousarray(log_proba.T, np.float64), codes, (codes[rows], rows))

    totals = np.zeros(2 + _CALIBRATION_BINS)
    own_scores = []
    for block in blocks():
        totals += _sums(block)
        own_scores.append(_to_ranking_scores(block.log_proba)[block.own])
    rescored = (each._replace(log_proba=_to_ranking_scores(each.log_proba)) for each in blocks())
    known_scores = np.concatenate(own_scores)
    return ProbabilityScores(
        *_areas([block] if len(own_scores) == 1 else rescored, known_scores, truth, n_classes),
        log_loss=float(totals[0] / len(known_scores)),
        brier_score=float(totals[1] / len(truth) / (2 if n_classes == 2 else 1)),
        calibration_error=float(np.abs(totals[2:]).sum() / len(truth)),
    )
