"""One report on a classifier or a decision rule."""

from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse

from bayesfast._core.estimator import Estimator
from bayesfast._input.labels import positions_in, read_labels, read_weights, require_same_length
from bayesfast._kernels.input.labels import recode
from bayesfast._typing import Array, Codes, Data, Floats
from bayesfast.decision._decisions import Decisions, has_own_loss, is_rule, least_risk_actions
from bayesfast.decision._loss import Loss
from bayesfast.decision._probability_scores import ProbabilityScores, probability_scores
from bayesfast.decision._report import Report
from bayesfast.decision._scores import has_probabilities, posterior_of
from bayesfast.decision._wrapper import unknown_labels_error
from bayesfast.metrics._confusion import counting_weights, cross_table


def _true_classes(model: Any, y: Data, sample_weight: Data) -> tuple[Codes, Array, Floats | None]:
    """Each label's position among the classes followed by the unseen labels, those labels, and the checked weights."""
    present, codes = read_labels(y, warn=True)
    if not len(codes):
        raise ValueError("There are no rows to evaluate. Give at least one.")
    weights = read_weights(sample_weight, len(codes))
    has_weight = np.ones(len(present), bool) if weights is None else np.bincount(codes, weights, len(present)) > 0
    classes = np.asarray(model.classes_)
    positions = positions_in(classes, model._as_predicted(present) if isinstance(model, Estimator) else present)
    is_unseen = has_weight & (positions < 0)
    if is_unseen[has_weight].all():  # a slip in their spelling or type, far more often than a real result
        raise unknown_labels_error(present[has_weight], classes)
    positions[is_unseen] = len(classes) + np.arange(is_unseen.sum())
    positions[~has_weight] = 0  # any class will do for rows that count for nothing
    recode(codes, positions)
    return codes, present[is_unseen], weights


def _count_pairs(actions: Codes, truth: Codes, shape: tuple[int, int], sample_weight: Data) -> Any:
    """A sparse table of how often each action met each true class."""
    if shape[0] * shape[1] <= len(truth):
        return scipy.sparse.csr_array(cross_table(actions, truth, shape, sample_weight))
    counts = scipy.sparse.csr_array((counting_weights(sample_weight, len(truth)).copy(), (actions, truth)), shape)
    counts.eliminate_zeros()
    return counts


def _incurred(costs: Loss, actions: Codes, truth: Codes) -> Floats:
    """Each row's cost. The loss has none for an unseen label, so that takes the highest of its action."""
    n_classes = costs.matrix.shape[1]
    is_known = truth < n_classes
    if is_known.all():
        return costs.incurred(actions, truth)
    fixed = costs.matrix.copy()
    for action, true_class, _ in costs.row_costs:
        fixed[action, true_class] = -np.inf
    candidates = [fixed.argmax(axis=1)[actions], *{true_class for _, true_class, _ in costs.row_costs}]
    return reduce(np.maximum, (costs.incurred(actions, np.where(is_known, truth, each)) for each in candidates))


def _mean_cost(costs: Loss | None, actions: Codes, truth: Codes, weights: Floats | None) -> float:
    by_row = actions != truth if costs is None else _incurred(costs, actions, truth)
    return float(np.average(by_row, weights=None if weights is None else weights / weights.max()))


def _probability_scores(model: Any, X: Data, truth: Codes, weights: Floats | None) -> ProbabilityScores:
    """Those that the model allows: a decision function can rank, but has no probabilities to judge."""
    if not (has_probabilities(model) or hasattr(model, "decision_function")):
        return ProbabilityScores(np.full(len(model.classes_), np.nan), np.full(len(model.classes_), np.nan))
    scores = probability_scores(posterior_of(model), X, truth, weights)
    return scores if has_probabilities(model) else ProbabilityScores(scores.auc, scores.average_precision)


def evaluate(model: Any, X: Data, y: Data, loss: Data = None, *, sample_weight: Data = None) -> Report:
    """How well a fitted classifier or rule does on labelled rows.

    Parameters
    ----------
    model : fitted classifier, rule or pipeline
    X : whatever the model takes
    y : array-like of shape (n_samples,)
        A label that the model never saw counts as an error. If all are unseen, y is refused.
    loss : mapping or array-like, optional
        As in `MinimumRiskClassifier.predict`. A rule with a loss of its own decides by this one instead, but a
        `NeymanPearsonClassifier` keeps its threshold.
        Any other model takes, for each row, the cheapest action for its predicted class. For a plain model with
        probabilities, the report also has the cost of deciding by minimum risk.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for in every figure. A weight of 3 equals three copies of the row.

    Returns
    -------
    Report
        The confusion matrix, each class's precision, recall and areas, the quality of the probabilities and the
        mean cost. Print it to see them as tables, or as a summary where the classes are many.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> X, y = [[0], [2], [3], [5]], ["ok", "ok", "fraud", "fraud"]
    >>> evaluate(GaussianNB().fit(X, y), X, y).confusion_matrix.tolist()
    [[2, 0], [0, 2]]
    """
    model, X, costs, actions, right = Decisions.of(model, X, loss, sample_weight)
    classes = np.asarray(model.classes_)
    truth, unseen_labels, weights = _true_classes(model, y, sample_weight)
    require_same_length(X=len(actions), y=len(truth))
    names = classes if costs is None else costs.actions
    each_class = np.arange(len(classes))
    counts = _count_pairs(actions, truth, (len(names), len(classes) + len(unseen_labels)), sample_weight)
    hits = counts[right, each_class]
    with np.errstate(invalid="ignore"):
        precision = hits / counts.sum(axis=1)[right]
        recall = hits / counts.sum(axis=0)[each_class]
    minimum_risk_cost = np.nan
    if costs is not None and has_probabilities(model) and not is_rule(model):
        minimum_risk_cost = _mean_cost(costs, least_risk_actions(model, X, costs), truth, weights)
    has_actions = has_own_loss(model) or (positions_in(classes, names) < 0).any()
    return Report(
        classes=classes,
        unseen_labels=unseen_labels,
        actions=names if has_actions else None,
        sparse_confusion_matrix=counts if has_actions else counts[right].T.tocsr(),
        precision=precision,
        recall=recall,
        **_probability_scores(model, X, truth, weights)._asdict(),
        mean_cost=_mean_cost(costs, actions, truth, weights),
        minimum_risk_cost=minimum_risk_cost,
        _right_choices=right if has_actions else each_class,
    )
