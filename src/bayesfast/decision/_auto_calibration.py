"""The choice behind `calibrate="auto"`: calibrate only if held-out rows show clear miscalibration."""

import warnings
from typing import Any

import numpy as np
from scipy.special import chdtri
from sklearn.pipeline import Pipeline

from bayesfast._core.classifier import BayesClassifier
from bayesfast._typing import Array, Codes, Floats, Positions
from bayesfast.decision._calibration import calibration_rows, fit_sigmoid, fit_temperature, reweighted_to
from bayesfast.decision._calibration_maps import SoftmaxMap
from bayesfast.decision._given_priors import log_ratios
from bayesfast.decision._groups import group_folds, in_groups_of
from bayesfast.decision._scores import chosen_priors_of, predictor_of_scores
from bayesfast.decision._training import ScoredRows, TrainingSet

N_FOLDS = 5
_MIN_ROWS = 100
_MIN_CLASS_ROWS = 10  # a smaller class is never held out
_ENOUGH_CLASS_ROWS = 2000  # once each class has this many held-out scores, no more folds are fitted
_MAX_CELLS = 2_000_000  # of held-out scores (rows × classes), to bound the memory
_MAX_INTERCEPTS = 100  # with more classes, only a temperature is fitted
_ATTEMPTS = 3
_MAX_HALVINGS = 6  # how often a fold is halved to find the rows that a model refuses

# Miscalibration is clear if its test has this p-value, and calibration saves this share of the log loss.
_SIGNIFICANCE = 1e-4
_MIN_SAVING = 0.01
_MAX_ROW_GAIN = 5.0  # nats, so that one or two odd rows prove nothing


def _scores_of(training: TrainingSet, model: Any, rows: Positions, halvings: int = _MAX_HALVINGS) -> list[ScoredRows]:
    """The scores of these rows, less any that the model refuses, such as one that is impossible without smoothing."""
    part = training.take(rows)
    try:
        scores = part.scores_from(model)
    except ValueError:
        halves = np.array_split(rows, 2) if halvings and len(rows) > 1 else []
        return [scored for half in halves for scored in _scores_of(training, model, half, halvings - 1)]
    return [ScoredRows(scores, part.codes, np.ones(len(rows)) if part.weights is None else part.weights, rows)]


def _joined(parts: list[ScoredRows]) -> ScoredRows:
    return ScoredRows(*map(np.concatenate, zip(*parts, strict=True)))


def _assign_folds(training: TrainingSet, rows: Positions, can_hold_out: Array) -> tuple[Positions, Positions]:
    """Those of `rows`, which are in the order of their classes, that can be held out, and the fold of each."""
    n_classes = len(training.classes)
    is_candidate = can_hold_out[training.codes[rows]]
    if training.groups is not None:  # a small class keeps one of its groups in every training fold
        small = rows[~is_candidate]
        firsts = small[np.unique(training.codes[small], return_index=True)[1]]
        is_candidate &= ~in_groups_of(training.groups, firsts)[rows]
    candidates = rows[is_candidate]
    n_folds = max(N_FOLDS, -(-len(candidates) // (_MAX_CELLS // n_classes)))
    if training.groups is None:
        return candidates, np.arange(len(candidates)) % n_folds
    return candidates, group_folds(training.groups[candidates], training.codes[candidates], n_classes, n_folds)


def _score_folds(training: TrainingSet, rows: Positions, can_hold_out: Array) -> list[ScoredRows]:
    """Out-of-fold scores of some or all of `rows`. A fold that fails is left out."""
    candidates, folds = _assign_folds(training, rows, can_hold_out)
    max_rows = _MAX_CELLS // len(training.classes)
    parts: list[ScoredRows] = []
    sizes = np.zeros(len(training.classes), np.intp)
    n_scored = 0
    for fold in range(N_FOLDS):
        if not len(held_out := candidates[folds == fold]):
            break
        is_kept = np.ones(len(training.codes), bool)
        is_kept[held_out if training.groups is None else in_groups_of(training.groups, held_out)] = False
        held_out = held_out[:: -(-len(held_out) // max_rows)]  # one group may be larger than a fold should be
        try:
            model = training.take(np.flatnonzero(is_kept)).fit_estimator()
            parts += _scores_of(training, model, held_out)
        except Exception:  # a pipeline's steps may raise anything, and the fit on all the rows has succeeded
            continue
        sizes += training.class_sizes(held_out)
        n_scored += len(held_out)
        if sizes[can_hold_out].min() >= _ENOUGH_CLASS_ROWS or n_scored >= max_rows:
            break
    return parts


def _out_of_fold(training: TrainingSet, model: Any) -> ScoredRows | None:
    """Out-of-fold scores, reweighted to the class shares of all the rows. None if there are too few rows.

    A class too small to spare rows stays in every training fold, and `model` scores it, which is enough to set
    its intercept.
    """
    n_classes = len(training.classes)
    shuffled = np.random.default_rng(0).permutation(training.used_rows())  # rows may be sorted by anything
    rows = shuffled[np.argsort(training.codes[shuffled], kind="stable")]
    sizes = np.bincount(training.codes[rows], minlength=n_classes)
    can_hold_out = (sizes >= _MIN_CLASS_ROWS) & (training.class_sizes(rows) > 1)
    for _ in range(_ATTEMPTS):
        if can_hold_out.sum() < 2 or sizes[can_hold_out].sum() < _MIN_ROWS:
            break
        if parts := _score_folds(training, rows, can_hold_out):
            is_absent = _joined(parts).class_weights() == 0
            if len(others := rows[is_absent[training.codes[rows]]]):
                parts += _scores_of(training, model, others)
            return reweighted_to(_joined(parts), training.class_weights())
        # Small classes are the likeliest to fail a fold, as when QDA needs more rows than columns.
        can_hold_out &= sizes > 1.25 * sizes[can_hold_out].min()
    return None


def _row_losses(log_posterior: Floats, scored: ScoredRows, priors: Floats | None) -> Floats:
    """Each row's log loss, once any given priors are exchanged for the class shares of these rows."""
    if priors is not None:
        log_posterior = log_posterior + log_ratios(scored.class_shares(), priors)
    log_proba = predictor_of_scores(log_posterior).run(log_posterior, "log_proba")
    return -log_proba[np.arange(len(log_proba)), scored.codes]


def _design_effect(deviations: Floats, groups: Codes) -> float:
    """How many rows are worth one independent row: the variance of a sum by groups, over that by rows."""
    by_group = np.bincount(groups, deviations)
    return max(float(by_group @ by_group) / (float(deviations @ deviations) or np.inf), 1)


def _improves_significantly(
    calibration: SoftmaxMap, scored: ScoredRows, chosen_priors: Floats | None, n_parameters: int, groups: Codes | None
) -> bool:
    """A likelihood-ratio test of the calibrated posterior against the model's own."""
    calibrated = calibration.applied_to(predictor_of_scores(scored.scores)).run(scored.scores, "scores")
    after = _row_losses(calibrated, scored, chosen_priors)
    before = _row_losses(scored.scores, scored, chosen_priors)
    shares = scored.weights / scored.weights.sum()
    gains = np.minimum(before - after, _MAX_ROW_GAIN)
    gain = shares @ gains
    n_rows = 1 / (shares @ shares)  # Kish's effective sample size, so that scaling the weights changes nothing
    if groups is not None:
        n_rows /= _design_effect(shares * (gains - gain), groups[scored.positions])
    return bool(2 * n_rows * gain > chdtri(n_parameters, _SIGNIFICANCE) and gain > _MIN_SAVING * (shares @ after))


def calibration_if_needed(training: TrainingSet, model: Any) -> SoftmaxMap | None:
    """The calibration of `model`, which was fitted on `training`, or None to leave it as it is."""
    last_step = training.estimator
    while isinstance(last_step, Pipeline):
        last_step = last_step[-1]
    if not isinstance(last_step, BayesClassifier):  # which excludes frozen and calibrated models
        return None
    if last_step._learns_from_references():  # a curve fitted to their large scores would overrule a read's small ones
        return None
    if training.groups is not None and not training.groups.any():
        raise ValueError(
            "groups has only one group, so none can be held out to check the calibration. "
            "Give more groups, or set calibrate=False."
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the fit on all the rows has already warned
        scored = _out_of_fold(training, model)
    if scored is None or not len((scored := calibration_rows(scored, model)).codes):
        return None
    n_classes = len(training.classes)
    has_intercepts = n_classes <= _MAX_INTERCEPTS
    calibration = fit_sigmoid(scored, model) if has_intercepts else fit_temperature(scored, model)
    n_parameters = 2 + (n_classes - 1) * has_intercepts  # the slope, the compression and the intercepts
    is_clear = _improves_significantly(calibration, scored, chosen_priors_of(model), n_parameters, training.groups)
    return calibration if is_clear else None
