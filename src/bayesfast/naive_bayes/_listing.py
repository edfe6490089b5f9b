"""A naive Bayes table model written out, with a line for each parameter of each class."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bayesfast._input.cells import objects
from bayesfast._parameters.columns.table import TableParameters
from bayesfast._typing import Array, Floats


def _lines(parameters: TableParameters) -> Iterator[tuple[Any, str, str, Any, Floats]]:
    """The term, distribution, parameter and category of each line, with its value in each class."""
    yield "prior", "", "probability", None, parameters.priors.shares
    for name, kind in parameters.distribution_names.items():
        if distribution := parameters.distributions.get(name):
            for parameter, category, values in distribution.listed():
                yield name, kind, parameter, category, values


def list_parameters(parameters: TableParameters, classes: Array) -> dict[str, Array]:
    """The columns that `NaiveBayes.tables` describes."""
    *labels, values = zip(*_lines(parameters), strict=True)
    headings = ("term", "distribution", "parameter", "bin")
    return {
        **{heading: objects(column).repeat(len(classes)) for heading, column in zip(headings, labels, strict=True)},
        "class": np.tile(classes, len(values)),
        "value": np.concatenate(values, dtype=np.float64),
    }
