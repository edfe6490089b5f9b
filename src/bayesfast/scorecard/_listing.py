"""A scorecard written out, with a line for each weight."""

import itertools

import numpy as np

from bayesfast._input.cells import objects
from bayesfast._parameters.scorecard.model import ScorecardParameters
from bayesfast._typing import Array


def list_weights(parameters: ScorecardParameters, classes: Array) -> dict[str, Array]:
    """The columns that `ScorecardClassifier.tables` describes."""
    tables = list(parameters.tables())
    bias = parameters.bias
    if len(classes) == 2:
        classes = classes[1:]
        bias = np.diff(bias)
    terms = ["intercept"]
    bins = [""]
    for table in tables:
        terms += [table.name] * table.rows.size
        bins += map(" × ".join, itertools.product(*table.labels))
    n_rows = max((table.rows.sum() for table in tables), default=np.nan)
    rows = np.append(n_rows, parameters.cell_rows)
    weights = np.append(bias, parameters.weights)
    if parameters.discriminant is not None:  # it has no weights to look up, but the list would mislead without it
        terms.append("discriminant")
        bins.append("a function of " + ", ".join(map(str, parameters.discriminant.columns)))
        rows = np.append(rows, n_rows)
        weights = np.append(weights, np.full(len(classes), np.nan))
    return {
        "term": objects(terms).repeat(len(classes)),
        "bin": objects(bins).repeat(len(classes)),
        "rows": rows.repeat(len(classes)),
        "class": np.tile(classes, len(terms)),
        "weight": weights,
    }
