"""ROC curves, alone or overlaid, with the points at which rules would operate."""

from collections import Counter
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bayesfast import metrics
from bayesfast._input.libraries import column_library
from bayesfast._typing import Array, Data
from bayesfast.decision._decisions import Decisions, is_rule
from bayesfast.decision._rows import in_memory
from bayesfast.decision._scores import final_model, has_probabilities
from bayesfast.metrics._ranking import read_binary
from bayesfast.plot._colours import unused_colour
from bayesfast.plot._drawing import axes_or_new, draw_diagonal, literal, shortened
from bayesfast.plot._two_classes import labels_and_log_odds, positive_class

_MOST_INSIDE = 9  # entries of a legend that lies under the curves
_SHARED_COLOUR = "0.2"  # in the legend, of a mark that several curves have


class _Point(NamedTuple):
    fpr: float
    tpr: float
    shape: str
    is_filled: bool = False


class _Mark(Line2D):
    """A point on a curve, in that curve's colour. Its shape shows its meaning."""

    def __init__(self, meaning: str, point: _Point, colour: str) -> None:
        super().__init__([point.fpr], [point.tpr], color=colour, marker=point.shape, linestyle="none", clip_on=False)
        self.meaning = meaning
        if point.is_filled:
            self.set(markersize=15 if point.shape == "*" else 10, markeredgecolor="black", zorder=3)
        else:
            self.set(markersize=8, markerfacecolor="none", markeredgewidth=1.5)


def roc(
    model: Any,
    X: Data,
    y: Data = None,
    *,
    name: Any = None,
    pos_label: Any = None,
    false_positive: float = 1,
    false_negative: float = 1,
    max_fpr: float = 0.05,
    marks: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The ROC curve of a model, as `roc(model, X, y)`, or of raw scores, as `roc(y_true, y_score)`.

    Four thresholds are marked: MAP (where there are probabilities), least cost, a false-positive limit and minimax.
    A star shows what a rule does on these rows. Curves on the same axes get their own colours, and share one legend.

    Parameters
    ----------
    model : fitted classifier, or None
        A model or rule for two classes. With None, X holds the scores.
    X, y : array-like
        Rows that the model can score, and their true classes. Use rows that it was not fitted on.
    name : str, optional
        For the legend. By default, the model's type or the name of a column of scores.
    pos_label : label, optional
        The positive class. Required unless the labels are booleans, {0, 1} or {-1, 1}, or the rule has one.
    false_positive, false_negative : float, default=1
        The cost of each kind of error, for the point of least cost.
    max_fpr : float, default=0.05
        The limit on the false positive rate.
    marks : bool, default=True
        False leaves out the four thresholds, but not a rule's own point.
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
    >>> ax = roc(y, [0.3, 0.1, 0.2, 0.9], name="marker", ax=ax)
    """
    if y is None and not hasattr(model, "predict"):
        model, y = None, model
    if y is None or not (model is None or hasattr(model, "predict")):
        raise TypeError("Call roc(model, X, y) with a fitted classifier, or roc(y_true, y_score) with raw scores.")
    X = in_memory(X)
    if model is None:
        scores, codes, positive = read_binary(y, X, pos_label)
        is_positive = codes == positive
        default_name = X.name if column_library(X) and getattr(X, "name", None) else "Score"
    else:
        is_positive, scores = labels_and_log_odds(model, X, y, pos_label)
        default_name = type(final_model(model)).__name__
    sweep = metrics.sweep(is_positive, scores)
    points: dict[str, _Point] = {}
    if is_rule(final_model(model)):
        points |= _points_of_rule(model, X, is_positive, positive_class(model, pos_label))
    if marks and has_probabilities(model):
        points["MAP"] = _Point(*_rates(scores > 0, is_positive), "o")
    if marks:
        least_cost = sweep.min_cost(false_positive, false_negative)
        points[f"Least cost ({false_positive:g} : {false_negative:g})"] = _Point(least_cost.fpr, least_cost.tpr, "s")
        limited, minimax = sweep.at_fpr(max_fpr), sweep.minimax()
        points[f"FPR at most {max_fpr:g}"] = _Point(limited.fpr, limited.tpr, "^")
        points["Minimax"] = _Point(minimax.fpr, minimax.tpr, "D")

    ax = axes_or_new(ax)
    draw_diagonal(ax)
    colour = unused_colour(ax)
    fpr, tpr, _ = metrics.roc_curve(is_positive, scores)
    ax.plot(fpr, tpr, color=colour, label=f"{literal(default_name if name is None else name)} (AUC {sweep.auc:.3f})")
    for meaning, point in points.items():
        ax.add_line(_Mark(meaning, point, colour))
    limits = (-0.01, 1.01)
    ax.set(xlabel="False positive rate", ylabel="True positive rate", xlim=limits, ylim=limits, aspect="equal")
    _draw_legend(ax)
    return ax


def _rates(is_flagged: Array, is_positive: Array) -> tuple[float, float]:
    return float(is_flagged[~is_positive].mean()), float(is_flagged[is_positive].mean())


def _points_of_rule(rule: Any, X: Data, is_positive: Array, positive: int) -> dict[str, _Point]:
    """With an action between the two classes' own, such as "review", a rule has a point on each side of it."""
    _, _, loss, actions, right_actions = Decisions.of(rule, X)
    for_positives, for_negatives = right_actions[positive], right_actions[1 - positive]
    strict = _Point(*_rates(actions == for_positives, is_positive), "*", is_filled=True)
    if loss is None or len(loss.actions) == 2:
        return {"The rule": strict}
    lenient = _Point(*_rates(actions != for_negatives, is_positive), "P", is_filled=True)
    return {
        f"The rule: {shortened(loss.actions[for_positives])}": strict,
        f"The rule: not {shortened(loss.actions[for_negatives])}": lenient,
    }


def _draw_legend(ax: Axes) -> None:
    """The curves, and then each kind of mark once."""
    marks = [line for line in ax.lines if isinstance(line, _Mark)]
    firsts = {mark.meaning: mark for mark in reversed(marks)}
    counts = Counter(mark.meaning for mark in marks)
    keys = []
    for meaning, count in counts.items():
        firsts[meaning].set_label(meaning)  # so that a later ax.legend() has each once too
        keys.append(key := Line2D([], []))
        key.update_from(firsts[meaning])
        if count > 1:
            key.set_color(_SHARED_COLOUR)
    handles = [each for each in ax.get_legend_handles_labels()[0] if not isinstance(each, _Mark)] + keys
    if len(handles) <= _MOST_INSIDE:
        ax.legend(handles=handles, loc="lower right", fontsize="small")
    else:
        ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), fontsize="x-small", frameon=False)
