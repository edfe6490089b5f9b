"""What all the plots share."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from bayesfast.decision._scores import unfrozen

_LONGEST_LABEL = 28
_MOST_INSIDE = 6  # entries of a legend that lies over the picture
_LEGEND_ROWS = 20
_LEGEND_LETTERS = 36  # across the columns of a legend beside the axes
_LEGEND_KEY_LETTERS = 4


def axes_or_new(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def literal(text: Any) -> str:
    """Escape a user's text. matplotlib reads `$` as mathematics, and hides legend labels that start with `_`."""
    shown = str(text).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown


def shortened(label: Any) -> str:
    """A user's text, escaped. A long one loses its middle, since lineages and paths differ at their ends."""
    text = str(label)
    return literal(text if len(text) <= _LONGEST_LABEL else f"{text[:10]}…{text[11 - _LONGEST_LABEL :]}")


def class_legend(ax: Axes, handles: Sequence[Artist], *, may_be_inside: bool = True) -> None:
    """A legend that moves beside the axes if it is long, and lists as many entries as fit there."""
    if may_be_inside and len(handles) <= _MOST_INSIDE:
        ax.legend(handles=handles)
        return
    width = _LEGEND_KEY_LETTERS + max(len(str(handle.get_label())) for handle in handles)
    shown = handles[: _LEGEND_ROWS * max(1, _LEGEND_LETTERS // width)]
    ax.legend(
        handles=shown,
        title=f"{len(shown)} of {len(handles):,}" if len(shown) < len(handles) else None,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=-(-len(shown) // _LEGEND_ROWS),
        frameon=False,
        fontsize="small",
        handlelength=1,
        columnspacing=1,
    )


def draw_diagonal(ax: Axes) -> None:
    """The line of chance or of perfect calibration, once however many curves share the axes."""
    if not any(line.get_gid() == "diagonal" for line in ax.lines):
        ax.axline((0, 0), slope=1, color="0.7", linestyle="--", linewidth=1, gid="diagonal")


def innermost(model: Any) -> Any:
    """The model inside any wrappers."""
    while hasattr(model := unfrozen(model), "estimator_"):
        model = model.estimator_
    return model
