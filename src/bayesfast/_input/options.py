"""Checks of constructor parameters, which `fit` makes as scikit-learn's protocol requires."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np


class InvalidParameterError(ValueError, TypeError):
    """Both kinds, like scikit-learn's error of this name."""


class Option(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Option") -> "Option":
        return Option(
            f"{self.description} or {other.description}", lambda value: self.accepts(value) or other.accepts(value)
        )


NONE = Option("None", lambda value: value is None)
BOOLEAN = Option("a bool", lambda value: isinstance(value, bool | np.bool_))
NON_NEGATIVE = Option(
    "a finite number from 0 up", lambda value: isinstance(value, numbers.Real) and 0 <= float(value) < np.inf
)
POSITIVE = Option("a finite number above 0", lambda value: NON_NEGATIVE.accepts(value) and value > 0)
FRACTION = Option("a number from 0 to 1", lambda value: NON_NEGATIVE.accepts(value) and value <= 1)
OPEN_FRACTION = Option("a number between 0 and 1", lambda value: NON_NEGATIVE.accepts(value) and 0 < value < 1)
ARRAY = Option(
    "an array-like", lambda value: hasattr(value, "__len__") and not isinstance(value, str | bytes | set | Mapping)
)
MAPPING = Option("a mapping by label", lambda value: isinstance(value, Mapping))
PRIORS = ARRAY | MAPPING
ESTIMATOR = Option("an object with a fit method", lambda value: hasattr(value, "fit") and not isinstance(value, type))


def one_of(*choices: str) -> Option:
    return Option(" or ".join(map(repr, choices)), lambda value: isinstance(value, str) and value in choices)


def integer_from(lowest: int) -> Option:
    return Option(
        f"an int from {lowest} up", lambda value: isinstance(value, numbers.Integral) and int(value) >= lowest
    )


def require_option(owner: str, name: str, value: Any, option: Option) -> None:
    if not option.accepts(value):
        raise InvalidParameterError(
            f"The {name!r} parameter of {owner} must be {option.description}. Got {value!r} instead."
        )
