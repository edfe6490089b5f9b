"""Whether predicted probabilities match the frequencies that follow."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation
from scipy.special import expit

from bayesfast._input.constraints import OPEN_FRACTION, integer_from, one_of, require_valid
from bayesfast._typing import Array, Data, Floats
from bayesfast.decision import CalibratedClassifier
from bayesfast.decision._rows import in_memory
from bayesfast.decision._scores import final_model, has_probabilities
from bayesfast.metrics._wilson import wilson_interval
from bayesfast.plot._colours import unused_colour
from bayesfast.plot._drawing import axes_or_new, draw_diagonal, literal
from bayesfast.plot._two_classes import labels_and_log_odds, require_probabilities

Strategy = Literal["quantile", "uniform"]

_HEADROOM = 1.3
_SIMILAR_SIZES = 1.25  # bins within this ratio need no counts but the legend's
_COUNT_ROOM = (0.09, 0.04)  # the width and the height of a count, as shares of the axes


class _Bins(NamedTuple):
    """Those that have any rows."""

    predicted: Floats
    observed: Floats
    n_rows: Array

    @classmethod
    def of(cls, is_positive: Array, log_odds: Floats, n_bins: int, strategy: Strategy) -> Self:
        probabilities = expit(log_odds)
        shares = probabilities
        if strategy == "quantile":  # tied rows share their mean rank, and so their bin
            _, codes, sizes = np.unique(log_odds, return_inverse=True, return_counts=True)
            shares = ((sizes.cumsum() - sizes / 2) / len(codes))[codes]
        bins = np.searchsorted(np.arange(1, n_bins) / n_bins, shares)
        n_rows = np.bincount(bins)
        predicted, observed = (np.bincount(bins, each)[n_rows > 0] for each in (probabilities, is_positive))
        n_rows = n_rows[n_rows > 0]
        return cls(predicted / n_rows, observed / n_rows, n_rows)


def reliability(
    model: Any,
    X: Data,
    y: Data,
    *,
    pos_label: Any = None,
    n_bins: int = 10,
    strategy: Strategy = "quantile",
    confidence: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """A reliability diagram: predicted probability against observed frequency, with Wilson's interval for each bin.

    The legend has the rows in a bin. Where bins differ in size, the points have their counts beside them.

    Parameters
    ----------
    model : fitted classifier, or mapping of names to them
        Models for two classes. A `CalibratedClassifier` is drawn both before and after calibration.
    X, y : array-like
        Rows that the model can score, and their true classes. Use rows that it was not fitted on.
    pos_label : label, optional
        The positive class. Required unless the labels are booleans, {0, 1} or {-1, 1}, or the rule has one.
    n_bins : int, default=10
        How many bins the probabilities are grouped into.
    strategy : {"quantile", "uniform"}, default="quantile"
        Bins with equally many rows, as far as ties allow, or bins of equal width.
    confidence : float, default=0.95
        How often each interval should hold the true frequency.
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
    require_valid("reliability", "n_bins", n_bins, integer_from(1))
    require_valid("reliability", "strategy", strategy, one_of("quantile", "uniform"))
    require_valid("reliability", "confidence", confidence, OPEN_FRACTION)
    X = in_memory(X)
    curves = {}
    for name, each in _by_name(model).items():
        require_probabilities(each)
        curves[name] = _Bins.of(*labels_and_log_odds(each, X, y, pos_label), n_bins, strategy)
    ax = axes_or_new(ax)
    draw_diagonal(ax)
    colours = [_draw_bins(ax, bins, name, confidence) for name, bins in curves.items()]
    reach = min(1.0, _HEADROOM * max(ax.dataLim.max))  # a rare class fills only a corner of the unit square
    for bins, colour in zip(curves.values(), colours, strict=True):
        if bins.n_rows.max() > _SIMILAR_SIZES * bins.n_rows.min():
            _write_counts(ax, bins, colour, reach)
    limits = (-0.02 * reach, 1.02 * reach)
    ax.set(xlabel="Predicted probability", xlim=limits, ylim=limits, aspect="equal")
    ax.set_ylabel(f"Observed frequency, with {100 * confidence:g}% intervals")
    ax.legend(loc="upper left", fontsize="small")
    return ax


def _by_name(model: Any) -> Mapping[Any, Any]:
    if isinstance(model, CalibratedClassifier) and has_probabilities(model.estimator_):
        return {"Before": model.estimator_, "After calibration": model}
    return model if isinstance(model, Mapping) else {type(final_model(model)).__name__: model}


def _draw_bins(ax: Axes, bins: _Bins, name: Any, confidence: float) -> str:
    """Return the colour that they got."""
    colour = unused_colour(ax)
    predicted, observed, n_rows = bins
    intervals = [wilson_interval(share, size, confidence) for share, size in zip(observed, n_rows, strict=True)]
    ax.vlines(predicted, *np.transpose(intervals), color=colour, alpha=0.6, linewidth=1.2)
    fewest, most = n_rows.min(), n_rows.max()
    sizes = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    ax.plot(predicted, observed, "o-", color=colour, markersize=4, label=f"{literal(name)} ({sizes} rows a bin)")
    return colour


def _write_counts(ax: Axes, bins: _Bins, colour: str, reach: float) -> None:
    """Beside each point where there is room. The axes run from 0 to `reach`."""
    width, height = np.multiply(_COUNT_ROOM, reach)
    for x, y, size in zip(*bins, strict=True):
        taken = [text.xy for text in ax.texts if isinstance(text, Annotation)]
        if any(abs(x - other_x) < width and abs(y - other_y) < height for other_x, other_y in taken):
            continue
        is_at_edge = x > reach - width
        ax.annotate(
            f"{size:,}",
            (x, y),
            (-4, 2) if is_at_edge else (4, -2 if y > height else 0),
            textcoords="offset points",
            ha="right" if is_at_edge else "left",
            va="bottom" if is_at_edge or y <= height else "top",
            color=colour,
            fontsize="x-small",
            path_effects=[withStroke(linewidth=3, foreground=ax.get_facecolor())],
        )
