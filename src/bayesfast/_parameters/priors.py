"""Class priors, as a fitted model holds them."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from bayesfast._input.priors import log_of
from bayesfast._records import ByClass, Record, Shape
from bayesfast._typing import Array, Floats


@dataclass(frozen=True)
class Priors(Record, record="priors"):
    probabilities: ByClass  # some drop-ins keep priors that do not sum to 1
    logs: ByClass  # exact even where a probability underflows
    has_rows: Annotated[Array, Shape("classes", kinds="b")]  # a class without any is impossible, whatever its prior
    are_chosen: bool  # by the user, rather than taken from the rows or by default

    @classmethod
    def of(cls, probabilities: Floats, has_rows: Array, *, are_chosen: bool) -> Self:
        return cls(probabilities, log_of(probabilities), has_rows, are_chosen)

    @classmethod
    def from_logs(cls, logs: Floats, has_rows: Array, *, are_chosen: bool) -> Self:
        with np.errstate(over="ignore"):
            return cls(np.exp(logs), logs, has_rows, are_chosen)

    @property
    def bias(self) -> Floats:
        """What the priors add to each class's score."""
        return np.where(self.has_rows, self.logs, -np.inf)

    @property
    def empty_class_bias(self) -> Floats:
        """0 for a class that has had rows, and -inf for one that has not."""
        return np.where(self.has_rows, 0.0, -np.inf)

    @property
    def shares(self) -> Floats:
        """The probabilities, scaled to sum to 1."""
        odds = np.exp(self.logs - self.logs.max())
        return odds / odds.sum()
