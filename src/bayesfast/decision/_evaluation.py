"""One report on a classifier or a decision rule."""

from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from bayesfast._input.labels import positions_in, read_labels, require_same_length
from bayesfast._kernels.input.labels import recode
from bayesfast._typing import Array, Codes, Data, Floats
from bayesfast.decision._labelled_costs import require_aligned_costs
from bayesfast.decision._loss import Loss
from bayesfast.decision._minimum_risk import LossRule
from bayesfast.decision._probability_scores import ProbabilityScores, probability_scores
from bayesfast.decision._report import Report
from bayesfast.decision._rows import in_memory, score_in_blocks
from bayesfast.decision._scores import has_probabilities, posterior_of, unfrozen
from bayesfast.decision._wrapper import codes_among, unknown_labels_error
from bayesfast.metrics._confusion import cross_table


def _true_classes(classes: Array, y: Data) -> tuple[Codes, Array]:
    """Each label's position among the classes followed by the unseen labels, and those labels."""
    present, codes = read_labels(y, warn=True)
    positions = positions_in(classes, present)
    is_unseen = positions < 0
    if len(present) and is_unseen.all():  # a slip in their spelling or type, far more often than a real result
        raise unknown_labels_error(present, classes)
    positions[is_unseen] = len(classes) + np.arange(is_unseen.sum())
    recode(codes, positions)
    return codes, present[is_unseen]


def _decisions(model: Any, X: Data, classes: Array, loss: Data) -> tuple[Loss | None, Codes]:
    """The loss in force and each row's action. Without a loss, the actions are the classes."""
    if isinstance(model, LossRule):
        return model._decide(X, loss)
    predicted = codes_among(classes, np.concatenate(list(score_in_blocks(model.predict, X, len(classes)))))
    if loss is None:
        return None, predicted
    costs = Loss.read(loss, classes, per_row=True)
    return costs, costs.right_actions(classes)[predicted]


def _count_pairs(actions: Codes, truth: Codes, shape: tuple[int, int]) -> Any:
    """A sparse table of how often each action met each true class."""
    if shape[0] * shape[1] <= len(truth):
        return scipy.sparse.csr_array(cross_table(actions, truth, shape))
    return scipy.sparse.csr_array((np.ones(len(truth), np.int64), (actions, truth)), shape)


def _incurred(costs: Loss, actions: Codes, truth: Codes) -> Floats:
    """Each row's cost. The loss has none for an unseen label, so that takes the highest of its action."""
    n_classes = costs.matrix.shape[1]
    is_known = truth < n_classes
    if is_known.all():
        return costs.incurred(actions, truth)
    return reduce(np.maximum, (costs.incurred(actions, np.where(is_known, truth, k)) for k in range(n_classes)))


def _probability_scores(model: Any, X: Data, truth: Codes) -> ProbabilityScores:
    """Those that the model allows: a decision function can rank, but has no probabilities to judge."""
    if not (has_probabilities(model) or hasattr(model, "decision_function")):
        return ProbabilityScores(np.full(len(model.classes_), np.nan), np.full(len(model.classes_), np.nan))
    scores = probability_scores(posterior_of(model), X, truth)
    return scores if has_probabilities(model) else ProbabilityScores(scores.auc, scores.average_precision)


def evaluate(model: Any, X: Data, y: Data, loss: Data = None) -> Report:
    """How well a fitted classifier or rule does on labelled rows.

    Parameters
    ----------
    model : fitted classifier, rule or pipeline
    X : whatever the model takes
    y : array-like of shape (n_samples,)
        A label that the model never saw counts as an error. If all are unseen, y is refused.
    loss : mapping or array-like, optional
        As in `MinimumRiskClassifier.predict`. A rule with a loss of its own decides by this one instead.
        Any other model takes, for each row, the cheapest action for its predicted class.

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
    model = unfrozen(model)
    check_is_fitted(model)
    require_aligned_costs(X, loss)
    X = in_memory(X)
    while isinstance(model, Pipeline):
        if len(model) > 1:
            X = model[:-1].transform(X)
        model = unfrozen(model[-1])
    classes = np.asarray(model.classes_)
    truth, unseen_labels = _true_classes(classes, y)
    costs, actions = _decisions(model, X, classes, loss)
    require_same_length(X=len(actions), y=len(truth))
    if not len(truth):
        raise ValueError("There are no rows to evaluate. Give at least one.")
    names = classes if costs is None else costs.actions
    each_class = np.arange(len(classes))
    right = each_class if costs is None else costs.right_actions(classes)
    counts = _count_pairs(actions, truth, (len(names), len(classes) + len(unseen_labels)))
    hits = counts[right, each_class]
    with np.errstate(invalid="ignore"):
        precision = hits / counts.sum(axis=1)[right]
        recall = hits / counts.sum(axis=0)[each_class]
    has_actions = isinstance(model, LossRule) or (positions_in(classes, names) < 0).any()
    return Report(
        classes=classes,
        unseen_labels=unseen_labels,
        actions=names if has_actions else None,
        sparse_confusion_matrix=counts if has_actions else counts[right].T.tocsr(),
        precision=precision,
        recall=recall,
        **_probability_scores(model, X, truth)._asdict(),
        mean_cost=float((actions != truth if costs is None else _incurred(costs, actions, truth)).mean()),
        _right_choices=right if has_actions else each_class,
    )
