"""What a hyperparameter or an argument may be. `fit` checks hyperparameters, as scikit-learn's protocol requires."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from bayesfast._sklearn_compat import InvalidParameterError


class Constraint(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: Constraint) -> Constraint:
        return Constraint(
            f"{self.description} or {other.description}", lambda value: self.accepts(value) or other.accepts(value)
        )


NONE = Constraint("None", lambda value: value is None)
BOOLEAN = Constraint("a bool", lambda value: isinstance(value, bool | np.bool_))
NON_NEGATIVE = Constraint(
    "a finite number from 0 up", lambda value: isinstance(value, numbers.Real) and 0 <= float(value) < np.inf
)
POSITIVE = Constraint("a finite number above 0", lambda value: NON_NEGATIVE.accepts(value) and value > 0)
FRACTION = Constraint("a number from 0 to 1", lambda value: NON_NEGATIVE.accepts(value) and value <= 1)
OPEN_FRACTION = Constraint("a number between 0 and 1", lambda value: NON_NEGATIVE.accepts(value) and 0 < value < 1)
ARRAY = Constraint(
    "an array-like", lambda value: hasattr(value, "__len__") and not isinstance(value, str | bytes | set | Mapping)
)
MAPPING = Constraint("a mapping by label", lambda value: isinstance(value, Mapping))
PRIORS = ARRAY | MAPPING
ESTIMATOR = Constraint(
    "an object with a fit method", lambda value: hasattr(value, "fit") and not isinstance(value, type)
)


def one_of(*choices: str) -> Constraint:
    return Constraint(" or ".join(map(repr, choices)), lambda value: isinstance(value, str) and value in choices)


def integer_from(lowest: int) -> Constraint:
    return Constraint(
        f"an int from {lowest} up", lambda value: isinstance(value, numbers.Integral) and int(value) >= lowest
    )


def require_valid(owner: str, name: str, value: Any, constraint: Constraint) -> None:
    if not constraint.accepts(value):
        raise InvalidParameterError(
            f"The {name!r} parameter of {owner} must be {constraint.description}. Got {value!r} instead."
        )
