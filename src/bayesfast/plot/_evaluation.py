"""How well a model's probabilities separate two classes, what they cost, and whether they are calibrated."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import expit
from sklearn.calibration import CalibrationDisplay
from sklearn.metrics import RocCurveDisplay

from bayesfast import metrics
from bayesfast._input.labels import require_same_length, show_labels
from bayesfast._typing import Array, Data, Floats
from bayesfast.decision import CalibratedClassifier, cost_threshold
from bayesfast.decision._scores import posterior_of
from bayesfast.decision._wrapper import codes_among
from bayesfast.metrics._ranking import positive_code
from bayesfast.plot._drawing import axes_or_new, literal


def _labels_and_log_odds(model: Any, X: Data, y: Data, pos_label: Any) -> tuple[Array, Floats]:
    """Which rows are positive, and the model's log-odds for that."""
    predictor = posterior_of(model)
    if len(predictor.labels) != 2:
        raise ValueError(
            f"This plot needs two classes, but the model has {show_labels(predictor.labels)}. "
            "Compare one with the rest."
        )
    positive = positive_code(predictor.labels, pos_label)
    log_odds = predictor.run(X, "log_odds")
    is_positive = codes_among(predictor.labels, y) == positive
    require_same_length(X=len(log_odds), y=len(is_positive))
    return is_positive, log_odds if positive else -log_odds


def roc(
    model: Any,
    X: Data,
    y: Data,
    *,
    pos_label: Any = None,
    false_positive: float = 1,
    false_negative: float = 1,
    max_fpr: float = 0.05,
    ax: Axes | None = None,
) -> Axes:
    """The ROC curve, with four thresholds marked: MAP, least cost, a false-positive limit and minimax.

    Parameters
    ----------
    model : fitted classifier
        A model or rule for two classes that gives probabilities.
    X, y : array-like
        Rows that the model can score, and their true classes. Use rows that it was not fitted on.
    pos_label : label, optional
        The positive class. Required unless the labels are booleans, {0, 1} or {-1, 1}.
    false_positive, false_negative : float, default=1
        The cost of each kind of error, for the point of least cost.
    max_fpr : float, default=0.05
        The limit on the false positive rate.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> X, y = [[0], [2], [1], [3]], [0, 0, 1, 1]
    >>> ax = roc(GaussianNB().fit(X, y), X, y, false_negative=8)
    """
    is_positive, log_odds = _labels_and_log_odds(model, X, y, pos_label)
    ax = axes_or_new(ax)
    sweep = metrics.sweep(is_positive, log_odds)
    fpr, tpr, _ = metrics.roc_curve(is_positive, log_odds)
    RocCurveDisplay(fpr=fpr, tpr=tpr, roc_auc=sweep.auc).plot(
        ax, name="Model", plot_chance_level=True, chance_level_kw={"color": "0.7"}
    )
    points: dict[str, Any] = {
        "MAP": (np.mean(log_odds[~is_positive] > 0), np.mean(log_odds[is_positive] > 0)),
        f"Least cost ({false_positive:g} : {false_negative:g})": sweep.min_cost(false_positive, false_negative)[1:3],
        f"FPR at most {max_fpr:g}": sweep.at_fpr(max_fpr)[1:3],
        "Minimax": sweep.minimax()[1:3],
    }
    for colour, ((name, point), marker) in enumerate(zip(points.items(), "os^D", strict=True), 1):
        ax.plot(
            *point,
            marker,
            color=f"C{colour}",
            markersize=9,
            markerfacecolor="none",
            markeredgewidth=2,
            label=name,
            clip_on=False,
        )
    ax.set(xlabel="False positive rate", ylabel="True positive rate")
    ax.legend(loc="lower right")
    return ax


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
    is_positive, log_odds = _labels_and_log_odds(model, X, y, pos_label)
    ax = axes_or_new(ax)
    _, fps, fns, _, thresholds = metrics.confusion_matrix_at_thresholds(is_positive, log_odds)
    cost_of_flagging_nothing = false_negative * is_positive.sum()
    costs = np.append(cost_of_flagging_nothing, false_positive * fps + false_negative * fns) / len(log_odds)
    cuts = np.concatenate([[1], expit(thresholds), [0]])
    ax.step(cuts, np.append(costs, costs[-1]), where="post", label="Cost on these rows")
    ax.plot(cuts[costs.argmin()], costs.min(), "o", label=f"Least: {costs.min():.3g}")
    ax.axvline(bayes, color="C2", linestyle="--", label=f"Bayes' threshold: {bayes:.3g}")
    ax.axvline(0.5, color="0.5", linestyle=":", label="MAP")
    ax.set(xlabel="Threshold on the positive class's probability", ylabel="Mean cost", xlim=(0, 1), ylim=(0, None))
    ax.legend()
    return ax


def reliability(
    model: Any, X: Data, y: Data, *, pos_label: Any = None, n_bins: int = 10, ax: Axes | None = None
) -> Axes:
    """A reliability diagram: predicted probability against observed frequency.

    Parameters
    ----------
    model : fitted classifier, or mapping of names to them
        Models for two classes. A `CalibratedClassifier` is drawn both before and after calibration.
    X, y : array-like
        Rows that the model can score, and their true classes. Use rows that it was not fitted on.
    pos_label : label, optional
        The positive class. Required unless the labels are booleans, {0, 1} or {-1, 1}.
    n_bins : int, default=10
        How many bins of equal width the probabilities are grouped into.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> y = np.arange(200) % 2
    >>> X = np.random.default_rng(0).normal(y)[:, None]
    >>> ax = reliability(CalibratedClassifier(GaussianNB()).fit(X, y), X, y)
    """
    models = (
        {"Before": model.estimator_, "After calibration": model} if isinstance(model, CalibratedClassifier) else model
    )
    ax = axes_or_new(ax)
    for name, each in (models if isinstance(models, Mapping) else {"Model": model}).items():
        is_positive, log_odds = _labels_and_log_odds(each, X, y, pos_label)
        CalibrationDisplay.from_predictions(is_positive, expit(log_odds), n_bins=n_bins, name=literal(name), ax=ax)
    ax.set(xlabel="Predicted probability", ylabel="Observed frequency")
    return ax
