"""Pictures of models and decisions. Needs the `plot` extra.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np
from scipy import stats
from scipy.special import expit
from sklearn.calibration import CalibrationDisplay
from sklearn.metrics import RocCurveDisplay

from bayesfast import metrics
from bayesfast._core.explanation import Explanation
from bayesfast._input.labels import require_same_length, show_labels
from bayesfast._input.numeric import NumericReader
from bayesfast._typing import Array, Data, Floats
from bayesfast.decision import CalibratedClassifier, cost_threshold
from bayesfast.decision._scores import posterior_of, unfrozen
from bayesfast.decision._wrapper import codes_among
from bayesfast.markov import MarkovClassifier
from bayesfast.metrics._ranking import positive_code

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch
except ImportError as error:
    raise ImportError("bayesfast.plot needs matplotlib. Install it with: pip install matplotlib") from error

__all__ = [
    "class_densities",
    "decision_regions",
    "expected_cost",
    "explanation",
    "mahalanobis_qq",
    "reliability",
    "roc",
    "transitions",
]

_MAX_POINTS = 3000
_MAX_SYMBOLS = 60


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _literal(text: Any) -> str:
    """Escape a user's text. matplotlib reads `$` as mathematics, and hides legend labels that start with `_`."""
    shown = str(text).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown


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
    ax = _axes(ax)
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
    ax = _axes(ax)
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


def _columns(X: Data, n_columns: int) -> tuple[Floats, list[str]]:
    table = NumericReader("This plot").read(X)
    if table.n_columns != n_columns:
        raise ValueError(
            f"This plot needs X with {n_columns} column(s), not {table.n_columns}. Fit a model on those alone."
        )
    table.require_valid_values(0, table.n_rows, non_negative=False)
    return table.dense_rows(np.arange(table.n_rows)), table.column_names


def _grid(column: Floats, points: int) -> Floats:
    margin = 0.1 * np.ptp(column) or 1
    return np.linspace(column.min() - margin, column.max() + margin, points)


def _in_container_of(X: Data, values: Floats) -> Data:
    """New rows in a container like X, so that a model finds its column names."""
    if not hasattr(X, "columns"):
        return values
    frame = nw.from_native(X)
    return nw.from_dict(
        dict(zip(frame.columns, values.T, strict=True)), backend=nw.get_native_namespace(frame)
    ).to_native()


def _innermost(model: Any) -> Any:
    while hasattr(model := unfrozen(model), "estimator_"):
        model = model.estimator_
    return model


def class_densities(model: Any, X: Data, *, ax: Axes | None = None) -> Axes:
    """Each class's prior × density over the range of one column, and where the model or rule changes its decision.

    Parameters
    ----------
    model : fitted classifier
        A model of one column that has `predict_joint_log_proba`, or a rule around one.
    X : array-like of shape (n_samples, 1)
        Values that set the range of the plot.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> model = GaussianNB.from_parameters([[0], [2]], [[1], [1]], [0.8, 0.2])
    >>> ax = class_densities(model, [[-3], [5]])
    """
    values, names = _columns(X, 1)
    ax = _axes(ax)
    grid = _grid(values, 2001)
    rows = _in_container_of(X, grid[:, None])
    for label, density in zip(model.classes_, np.exp(_innermost(model).predict_joint_log_proba(rows)).T, strict=True):
        (line,) = ax.plot(grid, density, label=_literal(label))
        ax.fill_between(grid, density, color=line.get_color(), alpha=0.15)
    decisions = model.predict(rows)
    for number, change in enumerate(np.flatnonzero(decisions[1:] != decisions[:-1])):
        ax.axvline(grid[change : change + 2].mean(), color="0.2", linestyle="--", label=None if number else "Boundary")
    ax.set(xlabel=_literal(names[0]), ylabel="Prior × density", ylim=(0, None))
    ax.legend()
    return ax


def decision_regions(model: Any, X: Data, y: Data = None, *, ax: Axes | None = None) -> Axes:
    """What a model or rule decides over two columns, with each Gaussian class's ellipses at distances 1 and 2.

    Parameters
    ----------
    model : fitted classifier
        A model or rule for two columns.
    X : array-like of shape (n_samples, 2)
        Rows that set the range of the plot.
    y : array-like of shape (n_samples,), optional
        The rows' classes. If given, up to 3,000 rows are drawn as points.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> X, y = [[0, 0], [1, 2], [4, 1], [6, 2]], [0, 0, 1, 1]
    >>> ax = decision_regions(GaussianNB().fit(X, y), X, y)
    """
    values, names = _columns(X, 2)
    ax = _axes(ax)
    first, second = np.meshgrid(*(_grid(column, 300) for column in values.T))
    rows = _in_container_of(X, np.column_stack([first.ravel(), second.ravel()]))
    classes = model.classes_.tolist()
    shown = list(dict.fromkeys([*classes, *getattr(model, "actions_", model.classes_).tolist()]))
    decided = np.array([shown.index(decision) for decision in model.predict(rows).tolist()]).reshape(first.shape)
    colours = [f"C{number}" for number in range(len(shown))]
    ax.pcolormesh(
        first,
        second,
        decided,
        cmap=ListedColormap(colours),
        vmin=-0.5,
        vmax=len(shown) - 0.5,
        alpha=0.2,
        rasterized=True,
    )
    if hasattr(inner := _innermost(model), "mahalanobis"):
        for colour, distances in zip(colours, inner.mahalanobis(rows).T, strict=False):
            ax.contour(first, second, distances.reshape(first.shape), [1, 2], colors=colour, linestyles=["-", "--"])
    if y is not None:
        codes = codes_among(model.classes_, y)
        some = slice(None, None, len(values) // _MAX_POINTS + 1)
        require_same_length(X=len(values), y=len(codes))
        ax.scatter(values[some, 0], values[some, 1], c=[colours[code] for code in codes[some]], s=10)
    ax.legend(
        handles=[
            Patch(color=colour, alpha=0.6, label=_literal(name)) for name, colour in zip(shown, colours, strict=True)
        ]
    )
    ax.set(xlabel=_literal(names[0]), ylabel=_literal(names[1]))
    return ax


def mahalanobis_qq(model: Any, X: Data, y: Data, *, ax: Axes | None = None) -> Axes:
    """Each row's distance to its own class against what a normal class would give. Heavy tails rise above the line.

    Parameters
    ----------
    model : fitted classifier
        A Gaussian model, which has `mahalanobis`.
    X, y : array-like
        Rows that the model can score, and their true classes.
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
    >>> ax = mahalanobis_qq(GaussianNB().fit(X, y), X, y)
    """
    distances = model.mahalanobis(X)
    codes = codes_among(model.classes_, y)
    ax = _axes(ax)
    require_same_length(X=len(distances), y=len(codes))
    for k in np.unique(codes):
        own = np.sort(distances[codes == k, k])[::-1]
        # Geometric spacing keeps every point of the tail, and thins out the bulk.
        ranks = np.unique(np.geomspace(1, len(own), _MAX_POINTS).astype(np.intp))
        ax.plot(
            stats.chi.isf((ranks - 0.5) / len(own), model.n_features_in_),
            own[ranks - 1],
            ".",
            label=_literal(model.classes_[k]),
        )
    ax.axline((0, 0), slope=1, color="0.5", linestyle="--", label="Normal")
    ax.set(xlabel="Expected distance", ylabel="Mahalanobis distance")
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
    ax = _axes(ax)
    for name, each in (models if isinstance(models, Mapping) else {"Model": model}).items():
        is_positive, log_odds = _labels_and_log_odds(each, X, y, pos_label)
        CalibrationDisplay.from_predictions(is_positive, expit(log_odds), n_bins=n_bins, name=_literal(name), ax=ax)
    ax.set(xlabel="Predicted probability", ylabel="Observed frequency")
    return ax


def explanation(explained: Explanation, row: int = 0, k: int = 10, *, ax: Axes | None = None) -> Axes:
    """A bar chart of one row's largest contributions. With the bars for the rest, they add up to its log-odds.

    Parameters
    ----------
    explained : Explanation
        The result of a model's `explain`.
    row : int, default=0
        The position of the row to show.
    k : int, default=10
        How many contributions get a bar of their own.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from bayesfast import TextClassifier
    >>> model = TextClassifier().fit(["win cash now", "lunch now"], ["spam", "ham"])
    >>> ax = explanation(model.explain(["cash for lunch"]))
    """
    contributions = explained.top(row, 2**31)
    ax = _axes(ax)
    bars, rest = contributions[:k], contributions[k:]
    if rest:
        bars.append((f"({len(rest)} others)", sum(value for _, value in rest)))
    names, values = zip(*bars, ("(baseline)", explained.baseline[row]), strict=True)
    reach = 1.2 * max((abs(value) for value in values if np.isfinite(value)), default=1)
    drawn = ax.barh(
        range(len(values)), np.clip(values, -reach, reach), color=["C3" if value > 0 else "C0" for value in values]
    )
    ax.bar_label(drawn, [f"{value:+.2f}" for value in values], padding=3)
    ax.set_yticks(range(len(names)), map(_literal, names))
    ax.axvline(0, color="0.2", linewidth=1)
    ax.margins(x=0.2)
    ax.invert_yaxis()
    ax.set_xlabel(
        _literal(f"Log-odds of {explained.target[row]} over {explained.versus[row]}: {sum(values):+.2f} in all")
    )
    return ax


def transitions(model: MarkovClassifier, label: Any, *, symbols: Data = None, ax: Axes | None = None) -> Axes:
    """A heat map of P(next symbol | symbol) in one class, for up to 60 symbols.

    Parameters
    ----------
    model : MarkovClassifier
        A fitted model.
    label : label
        The class to show.
    symbols : sequence, optional
        The symbols to show, in order. By default, the whole alphabet.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = transitions(MarkovClassifier().fit(["ACGTAC", "GGCCGG"], ["a", "b"]), "b")
    """
    shown = list(model.alphabet_ if symbols is None else symbols)
    if len(shown) > _MAX_SYMBOLS:
        raise ValueError(f"{len(shown)} symbols are too many to read. Choose up to {_MAX_SYMBOLS} with symbols=.")
    matrix = model.transition_matrix(shown)[codes_among(model.classes_, [label])[0]]
    ax = _axes(ax)
    ax.figure.colorbar(ax.imshow(matrix, vmin=0, cmap="Blues"), ax=ax, label="Probability")
    names = list(map(_literal, shown))
    ax.set_xticks(range(len(names)), names, rotation=90 if max(map(len, names)) > 3 else 0)
    ax.set_yticks(range(len(names)), names)
    for (row, column), value in np.ndenumerate(matrix) if len(names) <= 10 else ():
        ax.text(
            column,
            row,
            f"{value:.2f}",
            ha="center",
            va="center",
            color="white" if value > 0.6 * matrix.max() else "black",
        )
    ax.set(xlabel="Next symbol", ylabel="Symbol", title=_literal(label))
    return ax
