"""The contributions to one row's log-odds."""

import numpy as np
from matplotlib.axes import Axes

from bayesfast._core.explanation import Explanation
from bayesfast.plot._drawing import axes_or_new, literal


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
    ax = axes_or_new(ax)
    bars, rest = contributions[:k], contributions[k:]
    if rest:
        bars.append((f"({len(rest)} others)", sum(value for _, value in rest)))
    names, values = zip(*bars, ("(baseline)", explained.baseline[row]), strict=True)
    reach = 1.2 * max((abs(value) for value in values if np.isfinite(value)), default=1)
    drawn = ax.barh(
        range(len(values)), np.clip(values, -reach, reach), color=["C3" if value > 0 else "C0" for value in values]
    )
    ax.bar_label(drawn, [f"{value:+.2f}" for value in values], padding=3)
    ax.set_yticks(range(len(names)), map(literal, names))
    ax.axvline(0, color="0.2", linewidth=1)
    ax.margins(x=0.2)
    ax.invert_yaxis()
    ax.set_xlabel(
        literal(f"Log-odds of {explained.target[row]} over {explained.versus[row]}: {sum(values):+.2f} in all")
    )
    return ax
