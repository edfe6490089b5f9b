"""What each threshold on a model's probability costs."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import expit

from bayesfast import metrics
from bayesfast._typing import Data
from bayesfast.decision import cost_threshold
from bayesfast.plot._drawing import axes_or_new
from bayesfast.plot._two_classes import labels_and_log_odds, require_probabilities


def expected_cost(
    model: Any,
    X: Data,
    y: Data,
    false_positive: float,
    false_negative: float,
    *,
    pos_label: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The mean cost at each probability threshold. A calibrated model's least cost lies near Bayes' threshold.

    Parameters
    ----------
    model : fitted classifier
        A model or rule for two classes that gives probabilities.
    X, y : array-like
        Rows that the model can score, and their true classes. Use rows that it was not fitted on.
    false_positive, false_negative : float
        The cost of each kind of error.
    pos_label : label, optional
        The positive class. Required unless the labels are booleans, {0, 1} or {-1, 1}.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    References
    ----------
    Elkan (2001), The foundations of cost-sensitive learning, Proceedings of IJCAI, 973-978.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> X, y = [[0], [2], [1], [3]], [0, 0, 1, 1]
    >>> ax = expected_cost(GaussianNB().fit(X, y), X, y, false_positive=1, false_negative=8)
    """
    bayes = cost_threshold(false_positive, false_negative)
    require_probabilities(model)
    is_positive, log_odds = labels_and_log_odds(model, X, y, pos_label)
    ax = axes_or_new(ax)
    _, fps, fns, _, thresholds = metrics.confusion_matrix_at_thresholds(is_positive, log_odds)
    cost_of_flagging_nothing = false_negative * is_positive.sum()
    costs = np.append(cost_of_flagging_nothing, false_positive * fps + false_negative * fns) / len(log_odds)
    cuts = np.concatenate([[1], expit(thresholds), [0]])
    ax.step(cuts, np.append(costs, costs[-1]), where="post", label="Cost on these rows")
    best = cuts[costs.argmin()]
    ax.plot(best, costs.min(), "o", label=f"Least: {costs.min():.3g}, at {best:.3g}")
    ax.axvline(bayes, color="C2", linestyle="--", label=f"Bayes' threshold: {bayes:.3g}")
    ax.axvline(0.5, color="0.5", linestyle=":", label="MAP")
    ax.set(xlabel="Threshold on the positive class's probability", ylabel="Mean cost", ylim=(0, None))
    ax.set_xlim(-0.01, 1.01)  # or the frame would hide the cost of probabilities that are nearly 0 or 1
    ax.legend()
    return ax
