"""Colours that stay apart, for any number of classes or curves."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb

_LEVELS = 24  # of each of red, green and blue, among the candidates
# Lightness and two opponent colours (YCbCr). Distances there follow the eye better than those in RGB.
_TO_APPEARANCE = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]]).T
_DARKEST, _LIGHTEST = 0.15, 0.75  # so that a colour is taken neither for the text nor for the page


def distinct_colours(n: int) -> list[str]:
    """The style's own colours, and then each time the one that is farthest from all those before it."""
    cycle = plt.rcParams["axes.prop_cycle"].by_key().get("color", ["black"])
    colours = list(dict.fromkeys(map(to_hex, cycle)))[:n]
    if len(colours) == n:
        return colours
    candidates = np.indices((_LEVELS,) * 3).reshape(3, -1).T / (_LEVELS - 1)
    lightness = candidates @ _TO_APPEARANCE[:, 0]
    candidates = candidates[(lightness > _DARKEST) & (lightness < _LIGHTEST)]
    gaps = np.full(len(candidates), np.inf)
    for k in range(n):
        if k == len(colours):
            red, green, blue = candidates[gaps.argmax()].tolist()
            colours.append(to_hex((red, green, blue)))
        gaps = np.minimum(gaps, np.square((candidates - to_rgb(colours[k])) @ _TO_APPEARANCE).sum(axis=1))
    return colours


def unused_colour(ax: Axes) -> str:
    """For a curve that joins any that the axes already have."""
    used = {to_hex(line.get_color()) for line in ax.lines}
    return next(colour for colour in distinct_colours(len(used) + 1) if colour not in used)
