"""One report on a classifier or a decision rule."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from bayesfast._input.labels import positions_in, require_same_length
from bayesfast._text_table import TextTable
from bayesfast._typing import Array, Codes, Data, Floats
from bayesfast.decision._labelled_costs import require_aligned_costs
from bayesfast.decision._loss import Loss
from bayesfast.decision._minimum_risk import LossRule
from bayesfast.decision._rows import in_memory
from bayesfast.decision._scores import has_probabilities, posterior_of, unfrozen
from bayesfast.decision._wrapper import codes_among
from bayesfast.metrics._confusion import cross_table
from bayesfast.metrics._ranking import Ranking

_CALIBRATION_BINS = 10


@dataclass(frozen=True, repr=False)
class Report:
    """What `evaluate` found. It prints as tables, and a figure that is undefined is NaN.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
    actions : ndarray of shape (n_actions,) or None
        A rule's actions, or None for a model that only predicts classes.
    confusion_matrix : ndarray
        Indexed [action, true class] where there are actions, and otherwise [true class, predicted class].
    precision, recall : ndarray of shape (n_classes,)
        Where the actions are not classes, a class counts as predicted when its cheapest action is taken.
    auc, average_precision : ndarray of shape (n_classes,)
        Of each class against the rest.
    log_loss, brier_score : float
        The Brier score sums over the classes, and is halved for two.
    calibration_error : float
        The mean gap between the top probability and how often that class is right, over ten equal bins.
    mean_cost : float
        Under the loss; without one, the error rate.
    """

    classes: Array
    actions: Array | None
    confusion_matrix: Array
    precision: Floats
    recall: Floats
    auc: Floats
    average_precision: Floats
    log_loss: float
    brier_score: float
    calibration_error: float
    mean_cost: float

    def _tables(self) -> list[TextTable]:
        classes = self.classes.tolist()
        counts = self.confusion_matrix
        corner, rows = (
            ("true class \\ predicted", classes)
            if self.actions is None
            else ("action \\ true class", self.actions.tolist())
        )
        sizes = counts.sum(axis=int(self.actions is None)).tolist()
        by_class = zip(
            sizes,
            *(map(_formatted, each) for each in (self.precision, self.recall, self.auc, self.average_precision)),
            strict=True,
        )
        overall = {
            "log loss": self.log_loss,
            "Brier score": self.brier_score,
            "calibration error": self.calibration_error,
            "mean cost": self.mean_cost,
        }
        return [
            TextTable.of(corner, classes, rows, counts.tolist()),
            TextTable.of("class", ["rows", "precision", "recall", "AUC", "average precision"], classes, by_class),
            TextTable.of("overall", [""], overall, ([_formatted(value)] for value in overall.values())),
        ]

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self._tables()))

    def _repr_html_(self) -> str:
        return "".join(table.as_html() for table in self._tables())


def _formatted(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.4f}" if abs(value) < 1e6 else f"{value:.3g}"


def _decisions(model: Any, X: Data, classes: Array, loss: Data) -> tuple[Loss, Codes]:
    if isinstance(model, LossRule):
        return model._decide(X, loss)
    predicted = codes_among(classes, model.predict(X))
    if loss is None:
        return Loss.zero_one(classes), predicted
    costs = Loss.read(loss, classes, per_row=True)
    return costs, costs.right_actions(classes)[predicted]


def _one_against_rest(log_proba: Floats, truth: Codes) -> Floats:
    """Each class's AUC and average precision, of shape (2, classes).

    Rows are ranked by log-odds, since probabilities near 1 would tie.
    """
    winners = log_proba.argmax(axis=1)
    rivals = np.where(np.arange(log_proba.shape[1]) == winners[:, None], -np.inf, log_proba)
    with np.errstate(divide="ignore"):
        winning_odds = log_proba.max(axis=1) - logsumexp(rivals, axis=1)
    log_odds = (
        np.where(winners == k, winning_odds, column - np.log1p(-np.exp(column))) for k, column in enumerate(rivals.T)
    )
    rankings = (Ranking.of(column, truth, k) for k, column in enumerate(log_odds))
    return np.array([(ranking.area(), ranking.area(precision=True)) for ranking in rankings]).T


def _probability_scores(log_proba: Floats, truth: Codes) -> tuple[float, float, float]:
    """Log loss, Brier score and calibration error."""
    rows = np.arange(len(truth))
    proba = np.exp(log_proba)
    top = proba.max(axis=1)
    is_right = proba.argmax(axis=1) == truth
    gaps = np.bincount(np.minimum(top * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp), top - is_right)
    proba[rows, truth] -= 1
    brier = np.einsum("ik,ik->", proba, proba) / len(truth) / (2 if proba.shape[1] == 2 else 1)
    return 0.0 - float(log_proba[rows, truth].mean()), float(brier), float(np.abs(gaps).sum() / len(truth))


def evaluate(model: Any, X: Data, y: Data, loss: Data = None) -> Report:
    """How well a fitted classifier or rule does on labelled rows.

    Parameters
    ----------
    model : fitted classifier, rule or pipeline
    X : whatever the model takes
    y : array-like of shape (n_samples,)
    loss : mapping or array-like, optional
        As in `MinimumRiskClassifier.predict`. A rule with a loss of its own decides by this one instead.
        Any other model takes, for each row, the cheapest action for its predicted class.

    Returns
    -------
    Report
        The confusion matrix, each class's precision, recall and areas, the quality of the probabilities and the
        mean cost. Print it to see them as tables.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> X, y = [[0], [2], [3], [5]], ["ok", "ok", "fraud", "fraud"]
    >>> evaluate(GaussianNB().fit(X, y), X, y).confusion_matrix.tolist()
    [[2, 0], [0, 2]]
    """
    model = unfrozen(model)
    check_is_fitted(model)
    require_aligned_costs(X, loss)
    X = in_memory(X)
    while isinstance(model, Pipeline):
        if len(model) > 1:
            X = model[:-1].transform(X)
        model = unfrozen(model[-1])
    classes = np.asarray(model.classes_)
    truth = codes_among(classes, y)
    costs, actions = _decisions(model, X, classes, loss)
    require_same_length(X=len(actions), y=len(truth))
    if not len(truth):
        raise ValueError("There are no rows to evaluate. Give at least one.")
    counts = cross_table(actions, truth, costs.matrix.shape)
    right = costs.right_actions(classes)
    hits = counts[right, np.arange(len(classes))]
    with np.errstate(invalid="ignore"):
        precision = hits / counts.sum(axis=1)[right]
        recall = hits / counts.sum(axis=0)
    areas = np.full((2, len(classes)), np.nan)
    overall = (np.nan, np.nan, np.nan)
    if has_probabilities(model) or hasattr(model, "decision_function"):
        log_proba = posterior_of(model).run(X, "log_proba")
        areas = _one_against_rest(log_proba, truth)
        overall = _probability_scores(log_proba, truth) if has_probabilities(model) else overall
    has_actions = isinstance(model, LossRule) or (positions_in(classes, costs.actions) < 0).any()
    matrix = counts if has_actions else counts[right].T
    mean_cost = float(costs.incurred(actions, truth).mean())
    return Report(
        classes,
        costs.actions if has_actions else None,
        matrix,
        precision,
        recall,
        areas[0],
        areas[1],
        *overall,
        mean_cost,
    )
