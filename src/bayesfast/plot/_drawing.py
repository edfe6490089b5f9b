"""What all the plots share."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from bayesfast.decision._scores import unfrozen


def axes_or_new(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def literal(text: Any) -> str:
    """Escape a user's text. matplotlib reads `$` as mathematics, and hides legend labels that start with `_`."""
    shown = str(text).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown


def innermost(model: Any) -> Any:
    """The model inside any wrappers."""
    while hasattr(model := unfrozen(model), "estimator_"):
        model = model.estimator_
    return model
