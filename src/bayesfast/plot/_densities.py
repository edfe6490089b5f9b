"""The classes' densities, the decisions that follow from them, and whether they are normal."""

from typing import Any

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from scipy import stats

from bayesfast._input.labels import require_same_length
from bayesfast._input.numeric import NumericReader
from bayesfast._typing import Data, Floats
from bayesfast.decision._wrapper import codes_among
from bayesfast.plot._drawing import axes_or_new, innermost, literal

_MAX_POINTS = 3000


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
    ax = axes_or_new(ax)
    grid = _grid(values, 2001)
    rows = _in_container_of(X, grid[:, None])
    for label, density in zip(model.classes_, np.exp(innermost(model).predict_joint_log_proba(rows)).T, strict=True):
        (line,) = ax.plot(grid, density, label=literal(label))
        ax.fill_between(grid, density, color=line.get_color(), alpha=0.15)
    decisions = model.predict(rows)
    for number, change in enumerate(np.flatnonzero(decisions[1:] != decisions[:-1])):
        ax.axvline(grid[change : change + 2].mean(), color="0.2", linestyle="--", label=None if number else "Boundary")
    ax.set(xlabel=literal(names[0]), ylabel="Prior × density", ylim=(0, None))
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
    ax = axes_or_new(ax)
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
    if hasattr(inner := innermost(model), "mahalanobis"):
        for colour, distances in zip(colours, inner.mahalanobis(rows).T, strict=False):
            ax.contour(first, second, distances.reshape(first.shape), [1, 2], colors=colour, linestyles=["-", "--"])
    if y is not None:
        codes = codes_among(model.classes_, y)
        some = slice(None, None, len(values) // _MAX_POINTS + 1)
        require_same_length(X=len(values), y=len(codes))
        ax.scatter(values[some, 0], values[some, 1], c=[colours[code] for code in codes[some]], s=10)
    ax.legend(
        handles=[
            Patch(color=colour, alpha=0.6, label=literal(name)) for name, colour in zip(shown, colours, strict=True)
        ]
    )
    ax.set(xlabel=literal(names[0]), ylabel=literal(names[1]))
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
    ax = axes_or_new(ax)
    require_same_length(X=len(distances), y=len(codes))
    for k in np.unique(codes):
        own = np.sort(distances[codes == k, k])[::-1]
        # Geometric spacing keeps every point of the tail, and thins out the bulk.
        ranks = np.unique(np.geomspace(1, len(own), _MAX_POINTS).astype(np.intp))
        ax.plot(
            stats.chi.isf((ranks - 0.5) / len(own), model.n_features_in_),
            own[ranks - 1],
            ".",
            label=literal(model.classes_[k]),
        )
    ax.axline((0, 0), slope=1, color="0.5", linestyle="--", label="Normal")
    ax.set(xlabel="Expected distance", ylabel="Mahalanobis distance")
    ax.legend()
    return ax
