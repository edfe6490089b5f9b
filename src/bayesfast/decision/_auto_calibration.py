"""The choice behind `calibrate="auto"`: calibrate only where held-out rows clearly call for it."""

import warnings
from typing import Any

import numpy as np
from scipy.special import chdtri
from sklearn.pipeline import Pipeline

from bayesfast._core.classifier import BayesClassifier
from bayesfast._input.priors import log_of
from bayesfast._typing import Array, Floats, Positions
from bayesfast.decision._calibration import counted, fit_sigmoid, fit_temperature, with_shares
from bayesfast.decision._calibration_maps import SoftmaxMap
from bayesfast.decision._scores import chosen_priors_of, run_on
from bayesfast.decision._training import Scored, Training

N_FOLDS = 5
_LEAST_ROWS = 100
_LEAST_CLASS_ROWS = 10  # a smaller class is never held out
_ENOUGH_CLASS_ROWS = 2000  # once each class has this many held-out scores, no more folds are fitted
_MOST_CELLS = 2_000_000  # held-out scores, which bounds the memory
_MOST_INTERCEPTS = 100  # with more classes, only a temperature is fitted
_ATTEMPTS = 3
_SPLITS = 6  # how often a fold is halved to find the rows that a model refuses

# Miscalibration is clear if its test has this p-value, and calibration saves this share of the log loss.
_SIGNIFICANCE = 1e-4
_LEAST_SAVING = 0.01
_MOST_ROW_GAIN = 5.0  # nats, so that one or two odd rows prove nothing


def _scores_of(training: Training, model: Any, rows: Positions, splits: int = _SPLITS) -> list[Scored]:
    """The scores of these rows, less any that the model refuses, such as one that is impossible without smoothing."""
    part = training.take(rows)
    try:
        scores = part.log_proba(model)
    except ValueError:
        halves = np.array_split(rows, 2) if splits and len(rows) > 1 else []
        return [scored for half in halves for scored in _scores_of(training, model, half, splits - 1)]
    return [Scored(scores, part.codes, np.ones(len(rows)) if part.weights is None else part.weights)]


def _joined(parts: list[Scored]) -> Scored:
    return Scored(*map(np.concatenate, zip(*parts, strict=True)))


def _held_out(training: Training, rows: Positions, is_judged: Array) -> list[Scored]:
    """Out-of-fold scores of some or all of `rows`, which are grouped by class. A fold that fails is left out."""
    n_classes = len(training.classes)
    candidates = rows[is_judged[training.codes[rows]]]
    most_rows = _MOST_CELLS // n_classes
    n_folds = max(N_FOLDS, -(-len(candidates) // most_rows))
    parts: list[Scored] = []
    sizes = np.zeros(n_classes, np.intp)
    for fold in range(N_FOLDS):
        held = candidates[fold::n_folds]
        is_kept = np.ones(len(training.codes), bool)
        is_kept[held] = False
        try:
            model = training.take(np.flatnonzero(is_kept)).fitted()
            parts += _scores_of(training, model, held)
        except Exception:  # a pipeline's steps may raise anything, and the fit on all the rows has succeeded
            continue
        sizes += np.bincount(training.codes[held], minlength=n_classes)
        if sizes[is_judged].min() >= _ENOUGH_CLASS_ROWS or sizes.sum() >= most_rows:
            break
    return parts


def _out_of_fold(training: Training, model: Any) -> Scored | None:
    """Scores that stand for the whole sample, or None if it is too small to judge.

    A class too small to spare rows stays in every training fold, and `model` scores it, which is enough to set
    its intercept.
    """
    n_classes = len(training.classes)
    used = np.arange(len(training.codes)) if training.weights is None else np.flatnonzero(training.weights)
    shuffled = np.random.default_rng(0).permutation(used)  # rows may be sorted by anything
    rows = shuffled[np.argsort(training.codes[shuffled], kind="stable")]
    sizes = np.bincount(training.codes[rows], minlength=n_classes)
    is_judged = sizes >= _LEAST_CLASS_ROWS
    for _ in range(_ATTEMPTS):
        if is_judged.sum() < 2 or sizes[is_judged].sum() < _LEAST_ROWS:
            break
        if parts := _held_out(training, rows, is_judged):
            is_absent = _joined(parts).class_weights() == 0
            if len(others := rows[is_absent[training.codes[rows]]]):
                parts += _scores_of(training, model, others)
            return with_shares(_joined(parts), training.class_weights())
        # Small classes are the likeliest to fail a fold, as when QDA needs more rows than columns.
        is_judged &= sizes > 1.25 * sizes[is_judged].min()
    return None


def _row_losses(log_posterior: Floats, scored: Scored, priors: Floats | None) -> Floats:
    """Each row's log loss, once any given priors are exchanged for the class shares of these rows."""
    if priors is not None:
        shares = scored.class_shares()
        log_posterior = log_posterior + log_of(np.divide(shares, priors, out=np.zeros(len(priors)), where=priors > 0))
    log_proba = run_on(log_posterior).run(log_posterior, "log_proba")
    return -log_proba[np.arange(len(log_proba)), scored.codes]


def _gains_clearly(calibration: SoftmaxMap, scored: Scored, given: Floats | None, n_parameters: int) -> bool:
    """A likelihood-ratio test of the calibrated posterior against the model's own."""
    calibrated = calibration.applied_to(run_on(scored.scores)).run(scored.scores, "scores")
    after = _row_losses(calibrated, scored, given)
    before = _row_losses(scored.scores, scored, given)
    shares = scored.weights / scored.weights.sum()
    gain = shares @ np.minimum(before - after, _MOST_ROW_GAIN)
    n_rows = 1 / (shares @ shares)  # Kish's effective number: a larger weight is no more evidence
    return bool(2 * n_rows * gain > chdtri(n_parameters, _SIGNIFICANCE) and gain > _LEAST_SAVING * (shares @ after))


def calibration_if_needed(training: Training, model: Any) -> SoftmaxMap | None:
    """The calibration of `model`, which was fitted on `training`, or None to leave it as it is."""
    last_step = training.estimator
    while isinstance(last_step, Pipeline):
        last_step = last_step[-1]
    if not isinstance(last_step, BayesClassifier):  # a frozen or calibrated model is none
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the fit on all the rows has given those that matter
        scored = _out_of_fold(training, model)
    if scored is None or not len((scored := counted(scored, model)).codes):
        return None
    n_classes = len(training.classes)
    has_intercepts = n_classes <= _MOST_INTERCEPTS
    calibration = fit_sigmoid(scored, model) if has_intercepts else fit_temperature(scored, model)
    n_parameters = 2 + (n_classes - 1) * has_intercepts  # the slope, the compression and the intercepts
    return calibration if _gains_clearly(calibration, scored, chosen_priors_of(model), n_parameters) else None
