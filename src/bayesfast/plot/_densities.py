"""The classes' densities, the decisions that follow from them, and whether they are normal."""

from itertools import pairwise
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy import stats

from bayesfast._input.labels import positions_in, require_same_length
from bayesfast._typing import Array, Data, Floats
from bayesfast.decision._wrapper import codes_among
from bayesfast.plot._colours import distinct_colours
from bayesfast.plot._column_axes import ColumnAxis, column_axes, rows_like
from bayesfast.plot._drawing import axes_or_new, class_legend, innermost, shortened

_MAX_POINTS = 3000
_HEADROOM = 1.12  # for the names of the decisions
_MAX_OUTER_ELLIPSES = 12
_MAX_BARS = 80  # more are drawn as steps
_MAX_FILLED = 6  # more classes' areas would hide each other
_LETTERS_ACROSS = 55  # of the names of decisions, along the top
_JITTER = 0.3  # how far points are spread around their category or count


def class_densities(model: Any, X: Data, *, ax: Axes | None = None) -> Axes:
    """Each class's prior × density over the range of one column, and where the model or rule changes its decision.

    Parameters
    ----------
    model : fitted classifier
        A model of one column that has `predict_joint_log_proba`, or a rule around one.
    X : array-like of shape (n_samples, 1)
        Values that set the range of the plot. Missing cells are skipped. A log-normal column, or a kernel column with
        a long tail, gets a logarithmic axis. Counts get bars, and so do up to 30 categories.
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
    inner = innermost(model)
    if not hasattr(inner, "predict_joint_log_proba"):
        raise TypeError(
            f"This plot needs a model of each class's density, which a {type(inner).__name__} is not. "
            "Use NaiveBayes or a Gaussian model, bare or in a wrapper."
        )
    (column,) = column_axes(inner, X, n_columns=1, n_points=4001)
    decisions = model.predict(rows_like(X, {column.name: column.values}))
    if column.scale == "categories":  # in order of the decision, so that each has one region
        order = np.argsort(positions_in(_choices(model), decisions), kind="stable")
        column, decisions = column.reordered(order), decisions[order]
    densities = np.exp(inner.predict_joint_log_proba(rows_like(X, {column.name: column.values}))).T
    meaning = "Prior × probability" if column.is_discrete else "Prior × density"
    if column.is_logarithmic:  # so that areas in the picture are still probabilities
        densities, meaning = densities * np.hypot(column.places, column.linear_width), "Prior × density on this scale"
    ax = axes_or_new(ax)
    handles = _draw_densities(ax, column, densities, model.classes_)
    column.label(ax, "x")
    ax.set(ylabel=meaning, ylim=(0, _HEADROOM * densities.max() or 1))
    class_legend(ax, [*handles, *_draw_decisions(ax, column, decisions)])
    return ax


def _choices(model: Any) -> Array:
    return np.asarray(getattr(model, "actions_", model.classes_))


def _draw_densities(ax: Axes, column: ColumnAxis, densities: Floats, classes: Array) -> list[Artist]:
    handles: list[Artist] = []
    width = 0.8 / len(classes)
    for k, colour in enumerate(distinct_colours(len(classes))):
        name = shortened(classes[k])
        if column.is_discrete and densities.size <= _MAX_BARS:
            ax.bar(column.places - 0.4 + (k + 0.5) * width, densities[k], width, color=colour, label=name)
            handles.append(Patch(color=colour, label=name))
            continue
        style = "steps-mid" if column.is_discrete else "default"
        handles += ax.plot(column.places, densities[k], color=colour, drawstyle=style, label=name)
        if len(classes) <= _MAX_FILLED:
            step: Literal["mid"] | None = "mid" if column.is_discrete else None
            ax.fill_between(column.places, densities[k], color=colour, alpha=0.15, step=step, linewidth=0)
    return handles


def _draw_decisions(ax: Axes, column: ColumnAxis, decisions: Array) -> list[Artist]:
    """Draw the boundaries, and name each region that is wide enough. Return a boundary, if any, for the legend."""
    starts = np.flatnonzero(decisions[1:] != decisions[:-1]) + 1
    lines = [
        ax.axvline(edge, color="0.2", linestyle="--", linewidth=1, label=None if number else "Boundary")
        for number, edge in enumerate(column.edges[starts])
    ]
    edges = ax.xaxis.get_transform().transform(column.edges)
    shares = (edges - edges[0]) / (edges[-1] - edges[0])
    for start, stop in pairwise([0, *starts, len(decisions)]):
        left, right = shares[start], shares[stop]
        name = shortened(decisions[start]) if lines else f"Always {shortened(decisions[start])}"
        if (right - left) * _LETTERS_ACROSS >= len(name):
            ax.text((left + right) / 2, 0.98, name, transform=ax.transAxes, ha="center", va="top", style="italic")
    return [*lines[:1]]


def decision_regions(model: Any, X: Data, y: Data = None, *, ax: Axes | None = None) -> Axes:
    """What a model or rule decides over two columns, with each Gaussian class's ellipses at distances 1 and 2.

    Above 12 classes, only the inner ellipses are drawn.

    Parameters
    ----------
    model : fitted classifier
        A model or rule for two columns.
    X : array-like of shape (n_samples, 2)
        Rows that set the range of the plot. The columns get axes as in `class_densities`.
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
    inner = innermost(model)
    across, up = column_axes(inner, X, n_columns=2, n_points=300)
    first, second = np.meshgrid(across.values, up.values)
    rows = rows_like(X, {across.name: first.ravel(), up.name: second.ravel()})
    shown = list(dict.fromkeys([*model.classes_.tolist(), *_choices(model).tolist()]))
    position = {name: k for k, name in enumerate(shown)}
    decided = np.reshape([position[decision] for decision in model.predict(rows).tolist()], first.shape)
    codes = None if y is None else codes_among(model.classes_, y)
    colours = distinct_colours(len(shown))
    ax = axes_or_new(ax)
    tints = ListedColormap(colours)
    ax.pcolormesh(
        across.edges, up.edges, decided, cmap=tints, vmin=-0.5, vmax=len(shown) - 0.5, alpha=0.25, rasterized=True
    )
    if hasattr(inner, "mahalanobis"):
        levels = [1, 2] if len(model.classes_) <= _MAX_OUTER_ELLIPSES else [1]
        for colour, distances in zip(colours, inner.mahalanobis(rows).T, strict=False):
            grid = across.places, up.places, distances.reshape(first.shape)
            ax.contour(*grid, levels, colors=colour, linestyles=["-", "--"], linewidths=[1.5, 0.8])
    if codes is not None:
        require_same_length(X=len(across.row_places), y=len(codes))
        random = np.random.default_rng(0)
        some = random.permutation(len(codes))[:_MAX_POINTS]  # in no order, or the last class would hide the others
        xs, ys = [
            each.row_places[some] + each.is_discrete * random.uniform(-_JITTER, _JITTER, len(some))
            for each in (across, up)
        ]
        ax.scatter(xs, ys, c=[colours[code] for code in codes[some]], s=10, linewidths=0)
    across.label(ax, "x")
    up.label(ax, "y")
    has_region = set(_choices(model).tolist())  # a rule's classes may be drawn only as points
    keys = [
        Patch(color=colour, alpha=0.7, label=shortened(name))
        if name in has_region
        else Line2D([], [], color=colour, marker=".", linestyle="none", label=shortened(name))
        for name, colour in zip(shown, colours, strict=True)
    ]
    class_legend(ax, keys, may_be_inside=False)
    return ax


def mahalanobis_qq(model: Any, X: Data, y: Data, *, ax: Axes | None = None) -> Axes:
    """Each row's distance to its own class against what a normal class would give. Heavy tails rise above the line.

    Parameters
    ----------
    model : fitted classifier
        A Gaussian model, which has `mahalanobis`, bare or in a wrapper.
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
    model = innermost(model)
    if not hasattr(model, "mahalanobis"):
        raise TypeError(f"This plot needs a Gaussian model, which has mahalanobis, not a {type(model).__name__}.")
    distances = model.mahalanobis(X)
    codes = codes_among(model.classes_, y)
    ax = axes_or_new(ax)
    require_same_length(X=len(distances), y=len(codes))
    colours = distinct_colours(len(model.classes_))
    handles = []
    for k in np.unique(codes):
        own = np.sort(distances[codes == k, k])[::-1]
        # Geometric spacing keeps every point of the tail, and thins out the bulk.
        ranks = np.unique(np.geomspace(1, len(own), _MAX_POINTS).astype(np.intp))
        handles += ax.plot(
            stats.chi.isf((ranks - 0.5) / len(own), model.n_features_in_),
            own[ranks - 1],
            ".",
            color=colours[k],
            label=shortened(model.classes_[k]),
        )
    normal = ax.axline((0, 0), slope=1, color="0.5", linestyle="--", label="Normal")
    ax.set(xlabel="Expected distance", ylabel="Mahalanobis distance")
    class_legend(ax, [normal, *handles])
    return ax
