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
from bayesfast._input.labels import require_same_length, show_labels
from bayesfast._input.tables import TableReader
from bayesfast._model.explanation import Explanation
from bayesfast._typing import Array, Data, Floats
from bayesfast.decision import CalibratedClassifier, cost_threshold
from bayesfast.decision._scores import posterior_of, thawed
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

_MOST_POINTS = 3000
_MOST_SYMBOLS = 60


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _literal(text: Any) -> str:
    """matplotlib would read dollars as mathematics, and leave a leading underscore out of a legend."""
    shown = str(text).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown


def _binary(model: Any, X: Data, y: Data, pos_label: Any) -> tuple[Array, Floats]:
    """Which rows are positive, and the model's log-odds for that."""
    predictor = posterior_of(model)
    if len(predictor.labels) != 2:
        raise ValueError(
            f"This plot needs two classes, but the model has {show_labels(predictor.labels)}. "
            "Compare one with the rest."
        )
    positive, log_odds = positive_code(predictor.labels, pos_label), predictor.run(X, "log_odds")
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
    """The ROC curve, with the points of MAP, of minimum cost, of a false-positive limit and of minimax.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> X, y = [[0], [2], [1], [3]], [0, 0, 1, 1]
    >>> ax = roc(GaussianNB().fit(X, y), X, y, false_negative=8)
    """
    is_positive, log_odds = _binary(model, X, y, pos_label)
    ax, sweep = _axes(ax), metrics.sweep(is_positive, log_odds)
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

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> X, y = [[0], [2], [1], [3]], [0, 0, 1, 1]
    >>> ax = expected_cost(GaussianNB().fit(X, y), X, y, false_positive=1, false_negative=8)
    """
    bayes, (is_positive, log_odds), ax = (
        cost_threshold(false_positive, false_negative),
        _binary(model, X, y, pos_label),
        _axes(ax),
    )
    _, alarms, misses, _, thresholds = metrics.confusion_matrix_at_thresholds(is_positive, log_odds)
    costs = np.append(false_negative * is_positive.sum(), false_positive * alarms + false_negative * misses) / len(
        log_odds
    )
    cuts = np.concatenate([[1], expit(thresholds), [0]])
    ax.step(cuts, np.append(costs, costs[-1]), where="post", label="Cost on these rows")
    ax.plot(cuts[costs.argmin()], costs.min(), "o", label=f"Least: {costs.min():.3g}")
    ax.axvline(bayes, color="C2", linestyle="--", label=f"Bayes' threshold: {bayes:.3g}")
    ax.axvline(0.5, color="0.5", linestyle=":", label="MAP")
    ax.set(xlabel="Threshold on the positive class's probability", ylabel="Mean cost", xlim=(0, 1), ylim=(0, None))
    ax.legend()
    return ax


def _columns(X: Data, n_columns: int) -> tuple[Floats, list[str]]:
    table = TableReader("This plot").read(X)
    if table.n_columns != n_columns:
        raise ValueError(
            f"This plot needs X with {n_columns} column(s), not {table.n_columns}. Fit a model on those alone."
        )
    table.require_valid_values(0, table.n_rows, non_negative=False)
    return table.dense_rows(np.arange(table.n_rows)), table.column_names


def _grid(column: Floats, points: int) -> Floats:
    margin = 0.1 * np.ptp(column) or 1
    return np.linspace(column.min() - margin, column.max() + margin, points)


def _like(X: Data, values: Floats) -> Data:
    """New rows in a container like X, so that a model finds its column names."""
    if not hasattr(X, "columns"):
        return values
    frame = nw.from_native(X)
    return nw.from_dict(
        dict(zip(frame.columns, values.T, strict=True)), backend=nw.get_native_namespace(frame)
    ).to_native()


def _innermost(model: Any) -> Any:
    while hasattr(model := thawed(model), "estimator_"):
        model = model.estimator_
    return model


def class_densities(model: Any, X: Data, *, ax: Axes | None = None) -> Axes:
    """Each class's prior × density over the range of one column, and where the model or rule changes its decision.

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> model = GaussianNB.from_parameters([[0], [2]], [[1], [1]], [0.8, 0.2])
    >>> ax = class_densities(model, [[-3], [5]])
    """
    (values, names), ax = _columns(X, 1), _axes(ax)
    grid = _grid(values, 2001)
    rows = _like(X, grid[:, None])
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

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> X, y = [[0, 0], [1, 2], [4, 1], [6, 2]], [0, 0, 1, 1]
    >>> ax = decision_regions(GaussianNB().fit(X, y), X, y)
    """
    (values, names), ax = _columns(X, 2), _axes(ax)
    first, second = np.meshgrid(*(_grid(column, 300) for column in values.T))
    rows, classes = _like(X, np.column_stack([first.ravel(), second.ravel()])), model.classes_.tolist()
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
        codes, some = codes_among(model.classes_, y), slice(None, None, len(values) // _MOST_POINTS + 1)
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

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> X, y = [[0], [2], [1], [3]], [0, 0, 1, 1]
    >>> ax = mahalanobis_qq(GaussianNB().fit(X, y), X, y)
    """
    distances, codes, ax = model.mahalanobis(X), codes_among(model.classes_, y), _axes(ax)
    require_same_length(X=len(distances), y=len(codes))
    for k in np.unique(codes):
        own = np.sort(distances[codes == k, k])[::-1]
        ranks = np.unique(
            np.geomspace(1, len(own), _MOST_POINTS).astype(np.intp)
        )  # all of the tail, and less of the bulk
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
    """Predicted probability against observed frequency.

    A `CalibratedClassifier` is shown before and after; a mapping from names to models shows each.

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
        is_positive, log_odds = _binary(each, X, y, pos_label)
        CalibrationDisplay.from_predictions(is_positive, expit(log_odds), n_bins=n_bins, name=_literal(name), ax=ax)
    ax.set(xlabel="Predicted probability", ylabel="Observed frequency")
    return ax


def explanation(explained: Explanation, row: int = 0, k: int = 10, *, ax: Axes | None = None) -> Axes:
    """One row's largest contributions as bars, which with the rest and the baseline add up to its log-odds.

    Examples
    --------
    >>> from bayesfast import TextClassifier
    >>> model = TextClassifier().fit(["win cash now", "lunch now"], ["spam", "ham"])
    >>> ax = explanation(model.explain(["cash for lunch"]))
    """
    every, ax = explained.top(row, 2**31), _axes(ax)
    bars = every[:k] + [(f"({len(every) - k} others)", sum(value for _, value in every[k:]))] * (len(every) > k)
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

    Examples
    --------
    >>> ax = transitions(MarkovClassifier().fit(["ACGTAC", "GGCCGG"], ["a", "b"]), "b")
    """
    shown = list(model.alphabet_ if symbols is None else symbols)
    if len(shown) > _MOST_SYMBOLS:
        raise ValueError(f"{len(shown)} symbols are too many to read. Choose up to {_MOST_SYMBOLS} with symbols=.")
    matrix, ax = model.transition_matrix(shown)[codes_among(model.classes_, [label])[0]], _axes(ax)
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
