"""The transitions of a Markov model."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesfast._typing import Data
from bayesfast.decision._wrapper import codes_among
from bayesfast.markov import MarkovClassifier
from bayesfast.plot._drawing import axes_or_new, literal, shortened

_MAX_SYMBOLS = 60
_FULL_SIZE_SYMBOLS = 25  # more get smaller type
_POINTS_ACROSS = 250


def _visible(symbol: Any) -> str:
    """A space or a line end is shown as Python writes it."""
    text = str(symbol)
    return shortened(text if text.isprintable() and text.strip() else repr(text))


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
    matrix = model._transitions(shown, codes_among(model.classes_, [label]))[0]
    ax = axes_or_new(ax)
    ax.figure.colorbar(ax.imshow(matrix, vmin=0, cmap="Blues"), ax=ax, label="Probability")
    names = list(map(_visible, shown))
    ax.set_xticks(range(len(names)), names, rotation=90 if max(map(len, names)) > 3 else 0)
    ax.set_yticks(range(len(names)), names)
    if len(names) > _FULL_SIZE_SYMBOLS:
        ax.tick_params(labelsize=_POINTS_ACROSS / len(names))
    for (row, column), value in np.ndenumerate(matrix) if len(names) <= 10 else ():
        ax.text(
            column,
            row,
            f"{value:.2f}",
            ha="center",
            va="center",
            color="white" if value > 0.6 * matrix.max() else "black",
        )
    ax.set(xlabel="Next symbol", ylabel="Symbol", title=literal(label))
    return ax
