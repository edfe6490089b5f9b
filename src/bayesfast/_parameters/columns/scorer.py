"""The kernel for a table whose columns each have a distribution."""

from collections.abc import Collection
from typing import Any

import numpy as np

from bayesfast._kernels.score import mixed
from bayesfast._parameters.columns.base import Distribution
from bayesfast._parameters.columns.categorical import Bernoulli, Categorical
from bayesfast._parameters.columns.parametric import Gaussian, LogNormal, Parametric, Poisson, Terms
from bayesfast._parameters.columns.piecewise import KernelDensity, Piecewise, TwoValued
from bayesfast._scoring import scorers
from bayesfast._scoring.scorers import Scorer
from bayesfast._typing import Floats

# In the order in which the kernel takes its columns.
_CLASSES: tuple[type[Distribution], ...] = (
    Gaussian,
    LogNormal,
    Poisson,
    KernelDensity,
    TwoValued,
    Bernoulli,
    Categorical,
)
DISTRIBUTIONS = {distribution.name: distribution for distribution in _CLASSES}


def in_kernel_order(columns: dict[Any, Distribution]) -> dict[Any, Distribution]:
    return dict(sorted(columns.items(), key=lambda item: _CLASSES.index(type(item[1]))))


def mixed_kernel(distributions: Collection[Distribution], bias: Floats) -> Scorer:
    """The distributions come in the kernel's order."""
    parametric = [column for column in distributions if isinstance(column, Parametric)]
    by_column = np.reshape([column.terms() for column in parametric], (-1, len(Terms._fields), len(bias)))
    terms = Terms(*by_column.transpose(1, 2, 0))
    tables = [column.log_probabilities for column in distributions if isinstance(column, Categorical)]
    return mixed.MixedScorer(
        [sum(type(column) is kind for column in parametric) for kind in (Gaussian, LogNormal, Poisson)],
        *terms,
        [column.curve() for column in distributions if isinstance(column, Piecewise)],
        scorers.categorical(tables, bias) if tables else None,
        bias,
    )
