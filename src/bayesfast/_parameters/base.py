"""What every model's parameters supply."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

from bayesfast._parameters.contributions import ClassPair, Contributions
from bayesfast._parameters.priors import Priors
from bayesfast._records import Record
from bayesfast._scoring.predictor import Scoring


@dataclass(frozen=True)
class PosteriorParameters(Record, ABC):
    """Everything that scoring needs. A large table that follows from the fields is a cached property."""

    priors: Priors

    @abstractmethod
    def posterior_scoring(self) -> Scoring:
        """log P(class) + log p(x | class), less any term that is the same for all classes."""

    @abstractmethod
    def contributions(self, rows: Any, pair: ClassPair) -> Contributions:
        """The log-odds of each row's two classes, split among the parts of the row."""

    def with_priors(self, priors: Priors) -> Self:
        """The same likelihoods, with other priors."""
        return replace(self, priors=priors)


@dataclass(frozen=True)
class Parameters(PosteriorParameters):
    """Those of a generative model, which knows how likely the rows themselves are."""

    @abstractmethod
    def joint_scoring(self) -> Scoring:
        """log P(class) + log p(x | class), with every term."""


@dataclass(frozen=True)
class NormalParameters(Parameters):
    """Each class is a normal distribution."""

    @abstractmethod
    def distance_scoring(self) -> Scoring:
        """Minus half the squared Mahalanobis distance to each class."""

    def decision_scoring(self) -> Scoring:
        """What `decision_function` gives for more than two classes."""
        return self.posterior_scoring()
