"""The choice of class priors, for every model."""

import numpy as np

from bayesfast._input.priors import normalised, read_priors
from bayesfast._parameters.priors import Priors
from bayesfast._sklearn_compat import SklearnCompat, warn
from bayesfast._typing import Array, Data, Floats


def choose_priors(requested: Data, weight: Floats, classes: Array, compat: SklearnCompat) -> Priors:
    """`requested` is None or "empirical" for the classes' shares of `weight`, "uniform", or the priors themselves."""
    has_rows = weight > 0
    if requested is None or (isinstance(requested, str) and requested == "empirical"):
        return Priors.of(weight / weight.sum(), has_rows, are_chosen=False)
    if isinstance(requested, str):
        uniform = np.full(len(weight), 1 / len(weight))
        return Priors.of(uniform, has_rows, are_chosen=not compat.uniform_priors_are_default)
    values = read_priors(requested, classes, subject=compat.priors_subject)
    return Priors.of(_with_right_sum(values, compat), has_rows, are_chosen=True)


def _with_right_sum(priors: Floats, compat: SklearnCompat) -> Floats:
    if compat.unnormalised_priors == "scale":
        return normalised(priors)
    if compat.unnormalised_priors == "keep" or np.isclose(priors.sum(), 1):
        return priors
    if compat.unnormalised_priors == "refuse":
        raise ValueError(f"The sum of the priors should be 1, not {priors.sum()}. Divide them by their sum.")
    warn(compat.scaling_warning)
    return normalised(priors)
