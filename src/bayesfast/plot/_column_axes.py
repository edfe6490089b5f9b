"""A column of X as the axis of a plot: the values at which to score a model, and where they lie."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayesfast._input.cells import objects
from bayesfast._input.columns import Column
from bayesfast._input.frames import Frame
from bayesfast._input.libraries import as_frame, frame_library
from bayesfast._statistics.columns import require_in_range
from bayesfast._typing import Array, Data, Floats, Positions
from bayesfast.plot._drawing import literal, shortened

type Scale = Literal["linear", "log", "asinh", "counts", "categories"]

_MARGIN = 0.1  # beyond the values, as a share of their range
_MAX_CATEGORIES = 30
_LETTERS_ACROSS = 60  # that fit beside each other along an axis
_SCALES: dict[str, Scale] = {
    "lognormal": "log",
    "poisson": "counts",
    "bernoulli": "categories",
    "categorical": "categories",
}
# Ours and scikit-learn's have the same names.
_DISTRIBUTIONS = {
    "MultinomialNB": "poisson",
    "ComplementNB": "poisson",
    "CategoricalNB": "categorical",
}


@dataclass(frozen=True)
class ColumnAxis:
    name: Any
    scale: Scale
    values: Array  # at which to score
    places: Floats  # of the values along the axis, rising
    row_places: Floats  # of the rows of X. NaN where a cell is missing or its category is not shown
    note: str = ""
    linear_width: float = 0  # of an asinh scale, which is logarithmic beyond this

    @property
    def is_discrete(self) -> bool:
        return self.scale in ("counts", "categories")

    @property
    def edges(self) -> Floats:
        """The ends of the axis, and the midpoints between the places."""
        room = 0.5 * self.is_discrete
        places = self.places
        return np.concatenate([[places[0] - room], places[:-1] / 2 + places[1:] / 2, [places[-1] + room]])

    @property
    def is_logarithmic(self) -> bool:
        return self.scale in ("log", "asinh")

    def reordered(self, order: Positions) -> Self:
        """The same categories in another order."""
        is_shown = ~np.isnan(self.row_places)
        row_places = self.row_places.copy()
        row_places[is_shown] = np.argsort(order)[row_places[is_shown].astype(np.intp)]
        return replace(self, values=self.values[order], row_places=row_places)

    def label(self, ax: Axes, which: Literal["x", "y"]) -> None:
        """Give one axis this column's name, scale, range and ticks."""
        axis = ax.xaxis if which == "x" else ax.yaxis
        axis.set_label_text(literal(f"x{self.name}" if isinstance(self.name, int) else self.name) + self.note)
        if self.scale == "log":
            ax.set(**{f"{which}scale": "log"})
        elif self.scale == "asinh":
            (ax.set_xscale if which == "x" else ax.set_yscale)("asinh", linear_width=self.linear_width)
        elif self.scale == "counts":
            axis.set_major_locator(MaxNLocator(integer=True))
        elif self.scale == "categories":
            names = list(map(shortened, self.values))
            is_crowded = which == "x" and len(names) * (1 + max(map(len, names))) > _LETTERS_ACROSS
            axis.set_ticks(self.places, names, fontsize="small")
            for text in axis.get_ticklabels() if is_crowded else ():
                text.set(rotation=45, rotation_mode="anchor", ha="right")
        low, high = self.edges[[0, -1]]
        ax.set(**{f"{which}lim": (low, high)})
        if self.scale == "asinh":  # whose ticks would run into the one at 0
            ticks = axis.get_ticklocs()
            is_clear = (ticks == 0) | (np.abs(ticks) > self.linear_width)
            axis.set_ticks(ticks[is_clear & (low <= ticks) & (ticks <= high)])


def _distribution(model: Any, column: Column, position: int) -> str | None:
    """The model's distribution for the column if it has one, and otherwise the one that the column's type suggests."""
    by_name = getattr(model, "distributions_", {})
    if column.name in by_name:
        return by_name[column.name]
    if position < len(by_name):  # an array, whose columns the model matches by position
        return list(by_name.values())[position]
    return _DISTRIBUTIONS.get(type(model).__name__) or column.suggested_distribution()


def _no_values_error(column: Column) -> ValueError:
    return ValueError(f"Column {column.name!r} of X has no values to set the range of the plot. Give some.")


def _category_axis(column: Column) -> ColumnAxis:
    codes, values = column.distinct
    sizes = np.bincount(codes[codes >= 0], minlength=len(values))
    present = [code for code, kind in enumerate(column.kinds) if kind != "missing"]
    if not present:
        raise _no_values_error(column)
    commonest = sorted(present, key=lambda code: -sizes[code])[:_MAX_CATEGORIES]
    shown = sorted(commonest, key=lambda code: (isinstance(values[code], str), values[code]))
    place_of_code = np.full(len(values) + 1, np.nan)  # the last is for code -1
    place_of_code[shown] = np.arange(len(shown))
    note = f": the {len(shown)} commonest of {len(present):,} values" if len(shown) < len(present) else ""
    return ColumnAxis(
        column.name, "categories", objects(values)[shown], place_of_code[shown], place_of_code[codes], note
    )


def _has_long_tail(cells: Floats) -> bool:
    """Whether an even scale would crowd nine tenths of the rows into a tenth of the axis."""
    low, bulk_low, bulk_high, high = np.nanquantile(cells, [0, 0.05, 0.95, 1])
    return bool(bulk_high - bulk_low < (high - low) / 10)


def _number_axis(column: Column, distribution: str, n_points: int) -> ColumnAxis:
    cells = column.numbers().astype(np.float64)
    require_in_range(column, cells, distribution)
    if np.isnan(cells).all():
        raise _no_values_error(column)
    scale = _SCALES.get(distribution, "linear")
    low, high = np.nanmin(cells), np.nanmax(cells)
    if distribution == "kernel" and _has_long_tail(cells):
        width = float(np.nanquantile(np.abs(cells[cells != 0]), 0.1))
        start, stop = np.arcsinh([low / width, high / width])
        margin = float(_MARGIN * (stop - start))
        grid = width * np.sinh(np.linspace(start - margin, stop + margin, n_points))
        return ColumnAxis(column.name, "asinh", grid, grid, cells, linear_width=width)
    if scale == "counts":
        margin = np.ceil(_MARGIN * (high - low)) or 1
        grid = np.unique(np.linspace(max(low - margin, 0), high + margin, n_points).round())
    elif scale == "log":
        factor = (high / low) ** _MARGIN if high > low else 2
        grid = np.geomspace(low / factor, high * factor, n_points)
    else:
        margin = _MARGIN * (high - low) or 1
        grid = np.linspace(low - margin, high + margin, n_points)
    return ColumnAxis(column.name, scale, grid, grid, cells)


def column_axes(model: Any, X: Data, n_columns: int, n_points: int) -> list[ColumnAxis]:
    """An axis for each column of X, with only values that the model's distribution for it allows."""
    frame = Frame(X)
    if len(frame.names) != n_columns:
        raise ValueError(
            f"This plot needs X with {n_columns} column(s), not {len(frame.names)}. Fit a model on those alone."
        )
    axes = []
    for position, column in enumerate(map(frame.column, frame.names)):
        distribution = _distribution(model, column, position) or "gaussian"
        is_categorical = _SCALES.get(distribution) == "categories"
        axes.append(_category_axis(column) if is_categorical else _number_axis(column, distribution, n_points))
    return axes


def rows_like(X: Data, columns: dict[Any, Array]) -> Data:
    """New rows in a container like X, so that a model finds its column names."""
    X = as_frame(X)
    if frame_library(X):
        lists = {name: values.tolist() for name, values in columns.items()}
        return nw.from_dict(lists, backend=nw.get_native_namespace(nw.from_native(X))).to_native()
    if isinstance(X, Mapping) or list(columns) != list(range(len(columns))):
        return columns
    return np.column_stack(list(columns.values()))
