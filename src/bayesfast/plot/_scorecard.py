"""One term of a scorecard. This file finds its table and chooses the classes; `_weights` draws them."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesfast._input.frames import require_known
from bayesfast._input.labels import show_labels
from bayesfast._parameters.scorecard.features import Feature
from bayesfast._parameters.scorecard.model import ScorecardParameters
from bayesfast._parameters.scorecard.table import Table
from bayesfast._typing import Array, Floats, Positions
from bayesfast.decision._wrapper import codes_among
from bayesfast.plot._drawing import axes_or_new, innermost, literal
from bayesfast.plot._weights import draw_column, draw_pair
from bayesfast.scorecard import ScorecardClassifier

_MAX_CLASSES = 10  # more curves could not be followed


def term(model: Any, name: Any, ax: Axes | None = None, *, target: Any = None) -> Axes:
    """A column's weights over its values, with the training rows beneath, or the heat map of a pair of columns.

    Parameters
    ----------
    model : ScorecardClassifier
        A fitted model, or a wrapper around one. The weights are those before any calibration.
    name : column name, or a pair of them
        Or a `term` of the model's `tables()`, such as "time (hour)".
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    target : label, optional
        The class to show. By default, the second of two. Of more, those whose weights vary most: up to ten for a
        column, and one for a pair.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ages = np.arange(1000) % 60 + 20
    >>> ax = term(ScorecardClassifier().fit({"age": ages}, ages > 50), "age")
    """
    scorecard = innermost(model)
    if not isinstance(scorecard, ScorecardClassifier):
        raise TypeError(
            f"This plot needs a fitted ScorecardClassifier, bare or in a wrapper, not a {type(scorecard).__name__}."
        )
    tables = _tables_named(scorecard._fitted_state().usable_parameters, name)
    is_pair = len(tables[0].features) == 2
    classes = scorecard.classes_
    shown = _shown_classes(tables, classes, target, 1 if is_pair else _MAX_CLASSES)
    tables = [replace(table, weights=_weights_of(table, shown)) for table in tables]
    names = [literal(label) for label in classes[shown]]
    meaning = "Weight" if len(shown) > 1 else f"Weight for {names[0]}"
    if len(classes) == 2:
        meaning = f"Log-odds of {names[0]} over {literal(classes[1 - shown[0]])}"
    elif 1 < len(shown) < len(classes):
        meaning = f"Weight, in {len(shown)} of {len(classes)} classes"
    ax = axes_or_new(ax)
    if is_pair:
        draw_pair(ax, tables[0], meaning)
    else:
        draw_column(ax, tables, names, meaning)
    return ax


def _is_named(feature: Feature, name: Any) -> bool:
    return name in (feature.column, feature.name)


def _tables_named(parameters: ScorecardParameters, name: Any) -> list[Table]:
    """One table, or those of the weekday and the hour of one column."""
    tables = list(parameters.tables())
    if found := [table for table in tables if len(table.features) == 1 and _is_named(table.features[0], name)]:
        return found
    pairs = [table for table in tables if len(table.features) == 2]
    if found := [table for table in pairs if table.name == name]:
        return found[:1]
    is_pair = isinstance(name, tuple | list) and len(name) == 2 and name not in parameters.columns
    for each in name if is_pair else [name]:
        if not any(_is_named(feature, each) for feature in parameters.features):
            require_known(each, parameters.columns, "The plot")
            reason = "it is ignored" if each in parameters.ignored else "it told the model nothing about the class"
            raise ValueError(f"Column {each!r} has no table, since {reason}. Choose a term of the model's tables().")
    both_ways = pairs + [_transposed(table) for table in pairs]
    found = [table for table in both_ways if is_pair and all(map(_is_named, table.features, name, strict=True))]
    if not found:
        known = f"Its pairs are {show_labels([table.name for table in pairs])}" if pairs else "It has no pairs"
        raise ValueError(f"The model has no table for {name!r}. {known}; list others in pairs= and fit it again.")
    if len(found) > 1:
        raise ValueError(f"{name!r} has several tables. Choose from {show_labels([table.name for table in found])}.")
    return found


def _transposed(pair: Table) -> Table:
    return Table(pair.features[::-1], pair.weights.swapaxes(0, 1), pair.rows.T)


def _shown_classes(tables: list[Table], classes: Array, target: Any, most: int) -> Positions:
    if target is not None:
        return codes_among(classes, [target]).astype(np.intp)
    if len(classes) == 2:
        return np.array([1])
    squares = sum(np.tensordot(table.rows, table.weights**2, table.rows.ndim) for table in tables)
    return np.sort(np.argsort(np.negative(squares), kind="stable")[:most])


def _weights_of(table: Table, shown: Positions) -> Floats:
    """With two classes a table holds only the second one's log-odds."""
    if table.weights.shape[-1] == 1:
        return table.weights if shown[0] else -table.weights
    return table.weights[..., shown]
