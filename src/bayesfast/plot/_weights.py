"""Drawing a scorecard's tables: steps for numbers, bars for categories and a heat map for a pair."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.ticker import MaxNLocator

from bayesfast._parameters.scorecard.features import Hour, Intervals, Weekday
from bayesfast._parameters.scorecard.labels import MISSING
from bayesfast._parameters.scorecard.table import Table
from bayesfast._typing import Array, Floats, Positions
from bayesfast.plot._colours import distinct_colours
from bayesfast.plot._drawing import literal, shortened

_MAX_NAMED_INTERVALS = 12  # more are drawn as steps
_MAX_BINS = 32  # on an axis where each is named
_MAX_BARS = 64  # more are drawn as dots
_LETTERS_ACROSS = 60  # that fit beside each other along an axis
_LEGEND_KEY_LETTERS = 6
_ROW_BARS = 40
_ROWS_HEIGHT = 0.2  # as a share of the axes
_ROWS_COLOUR = "0.75"
_OUTER_WIDTH = 0.05  # of the first, the last and the missing bin, as a share of the range of the edges
_ROOM_FOR_ROWS = 0.15  # on an axis spaced by rank, the width that the bins share in proportion to their rows
_N_TICKS = 7
_TICK_SHIFT = 0.02  # how far along such an axis a tick may move to reach a round number


def draw_column(ax: Axes, tables: list[Table], class_names: list[str], meaning: str) -> None:
    """The tables of one column. Their weights have a column for each of `class_names`."""
    feature = tables[0].features[0]
    if isinstance(feature, Intervals) and feature.n_values > _MAX_NAMED_INTERVALS:
        _draw_steps(ax, tables[0], feature, class_names)
    else:
        _draw_bars(ax, tables, class_names)
    ax.axhline(0, color="0.3", linewidth=0.8, zorder=0.5)
    ax.set_ylabel(meaning)
    low, high = ax.get_ylim()
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    ax.set_ylim(low - (high - low) * _ROWS_HEIGHT / (1 - _ROWS_HEIGHT), high)  # which leaves room for the rows
    if len(class_names) > 1:
        n_across = max(1, _LETTERS_ACROSS // (_LEGEND_KEY_LETTERS + max(map(len, class_names))))
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=n_across, frameon=False, fontsize="small")


def draw_pair(ax: Axes, table: Table, meaning: str) -> None:
    """The first feature runs along the x axis. The weights are of one class."""
    image = ax.imshow(table.weights[:, :, 0].T, cmap="RdBu_r", norm=CenteredNorm(), origin="lower", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=meaning)
    across, up = np.nonzero(table.rows)
    ax.scatter(across, up, 120 * table.rows[across, up] / table.rows.max(), "0.2", edgecolors="white", linewidths=0.4)
    labels_across, labels_up = table.labels
    _name_bins(ax, labels_across, _LETTERS_ACROSS // 2)
    ax.set_yticks(range(len(labels_up)), map(shortened, labels_up), fontsize="small")
    ax.set(xlabel=literal(table.features[0].name), ylabel=literal(table.features[1].name))
    ax.set_title(f"Dots show the rows: at most {table.rows.max():,.0f}", fontsize="small", loc="right")


def _draw_rows(ax: Axes, lefts: Floats, rights: Floats, rows: Floats) -> None:
    """Along the bottom, with a scale of their own on the right."""
    beneath = ax.twinx()
    beneath.bar(lefts, rows, rights - lefts, align="edge", color=_ROWS_COLOUR)
    most = float(rows.max()) or 1
    beneath.set_ylim(0, most / (0.9 * _ROWS_HEIGHT))
    beneath.set_yticks([0, most], ["0", f"{most:,.0f}" if most >= 10 else f"{most:.2g}"])
    beneath.set_ylabel("Rows", y=_ROWS_HEIGHT / 2)
    ax.figure.sca(ax)  # or pyplot's next call would go to the rows


# Named bins


def _draw_bars(ax: Axes, tables: list[Table], class_names: list[str]) -> None:
    labels = [label for table in tables for label in table.labels[0]]
    weights = np.concatenate([table.weights for table in tables])
    rows = np.concatenate([table.rows for table in tables])
    feature = tables[0].features[0]
    shown = np.arange(len(labels))
    if not isinstance(feature, Intervals | Weekday | Hour):
        shown = _notable_categories(weights, rows, np.array(labels, object) == MISSING)
    places = np.arange(len(shown), dtype=np.float64)
    width = 0.8 / len(class_names)
    colours = distinct_colours(len(class_names))
    for k, name in enumerate(class_names):
        centres = places - 0.4 + (k + 0.5) * width
        if len(shown) * len(class_names) <= _MAX_BARS:
            ax.bar(centres, weights[shown, k], width, color=colours[k], label=name)
        else:
            ax.plot(centres, weights[shown, k], ".", color=colours[k], label=name)
    ax.use_sticky_edges = False  # or bars that all point up would stand on the rows
    _draw_rows(ax, places - 0.4, places + 0.4, rows[shown])
    _name_bins(ax, [labels[position] for position in shown], _LETTERS_ACROSS)
    title = literal(feature.name if len(tables) == 1 else feature.column)
    if len(shown) < len(labels):
        title += f": the highest, lowest and commonest of {len(labels):,} bins"
    ax.set_xlabel(title)


def _notable_categories(weights: Floats, rows: Floats, is_missing: Array) -> Positions:
    """The bins with the highest weights, the lowest weights and the most rows, taken in turns.

    Those of one class are sorted by weight. The missing bin is always shown, and comes last.
    """
    rankings = np.argsort([-weights.max(axis=1), weights.min(axis=1), -rows], kind="stable")[:, :_MAX_BINS]
    in_turns = dict.fromkeys([*np.flatnonzero(is_missing), *rankings.T.ravel()])
    shown = np.sort(list(in_turns)[:_MAX_BINS])
    order = weights[shown, 0] if weights.shape[1] == 1 else shown
    return shown[np.lexsort((order, is_missing[shown]))]


def _name_bins(ax: Axes, labels: list[str], letters_across: int) -> None:
    shown = list(map(shortened, labels))
    ax.set_xticks(range(len(shown)), shown, fontsize="small")
    if len(shown) * (1 + max(map(len, shown))) > letters_across:
        angle = 45 if len(shown) <= _MAX_BINS / 2 else 90
        for text in ax.get_xticklabels():
            text.set(rotation=angle, rotation_mode="anchor", ha="right", va="center")


# Numbers


def _draw_steps(ax: Axes, table: Table, feature: Intervals, class_names: list[str]) -> None:
    edges = feature.edges
    rows = table.rows[: feature.n_values]
    outer_width = _OUTER_WIDTH * edges[-1] - _OUTER_WIDTH * edges[0]
    limits = np.concatenate([[edges[0] - outer_width], edges, [edges[-1] + outer_width]])
    missing_limits = limits[-1] + outer_width * np.array([2.0, 3.0])
    end = missing_limits[1] + outer_width if feature.has_missing else limits[-1]
    colours = distinct_colours(len(class_names))
    for k, name in enumerate(class_names):
        ax.stairs(table.weights[: len(rows), k], limits, baseline=None, color=colours[k], linewidth=1.5, label=name)
        if feature.has_missing:
            ax.stairs(table.weights[-1:, k], missing_limits, baseline=None, color=colours[k], linewidth=2.5)

    if _is_skewed(edges):
        ticks = _space_by_rank(ax, limits, rows)
        ax.set_xlabel(f"{literal(feature.name)} (spaced by rank)")
    else:
        round_numbers = np.array(MaxNLocator(_N_TICKS, steps=[1, 2, 5, 10]).tick_values(limits[0], limits[-1]))
        round_numbers[np.abs(round_numbers) < 1e-9 * outer_width] = 0  # or rounding would show as 1e-17
        ticks = [tick for tick in round_numbers if limits[0] <= tick <= limits[-1] - outer_width / 2]
        ax.set_xlabel(literal(feature.name))
    tick_labels = [f"{tick:,.14g}" for tick in ticks]

    bars = _histogram(ax, limits, rows)
    if feature.has_missing:
        bars = np.vstack([bars, [*missing_limits, table.rows[-1]]])
        ticks.append(missing_limits.mean())
        tick_labels.append(MISSING)
    _draw_rows(ax, *bars.T)
    ax.set_xticks(ticks, tick_labels)
    ax.set_xlim(limits[0], end)


def _is_skewed(edges: Floats) -> bool:
    """Whether an even scale would crowd four fifths of the bins into a third of the axis."""
    most = len(edges) * 4 // 5
    return bool((edges[most:] - edges[:-most]).min() < edges[-1] / 3 - edges[0] / 3)


def _space_by_rank(ax: Axes, limits: Floats, rows: Floats) -> list[float]:
    """Give the bins equal widths, but for more room where one value has many rows. Return round numbers for ticks."""
    widths = 1 / len(rows) + _ROOM_FOR_ROWS * rows / (rows.sum() or 1)
    places = np.append(0, widths.cumsum())
    outer_width = limits[-1] - limits[-2]
    values = np.append(limits, limits[-1] + 5 * outer_width)  # on past the missing bin
    to_place = partial(np.interp, xp=values, fp=np.append(places, places[-1] + 5 * _OUTER_WIDTH))
    to_value = partial(np.interp, xp=to_place(values), fp=values)
    ax.set_xscale("function", functions=(to_place, to_value))
    ticks = []
    for place in np.linspace(places[1], places[-2], _N_TICKS):
        roundings = (float(f"{to_value(place):.{digits}g}") for digits in range(1, 18))
        ticks.append(next(tick for tick in roundings if abs(to_place(tick) - place) < _TICK_SHIFT))
    return ticks


def _histogram(ax: Axes, limits: Floats, rows: Floats) -> Floats:
    """The left, the right and the rows of each bar. Narrow bins are joined, until a bar is wide enough to see."""
    places = ax.xaxis.get_transform().transform(limits)
    wanted = np.linspace(places[0], places[-1], _ROW_BARS + 1)
    kept = np.unique(np.abs(places - wanted[:, None]).argmin(axis=1))
    return np.column_stack([limits[kept[:-1]], limits[kept[1:]], np.add.reduceat(rows, kept[:-1])])
