"""Independent normal columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesfast._input.numeric import NumericRows
from bayesfast._parameters.base import NormalParameters
from bayesfast._parameters.contributions import ClassPair, Contributions, square_contributions
from bayesfast._records import ByClassAndFeature
from bayesfast._scoring import scorers
from bayesfast._scoring.predictor import Scoring
from bayesfast._typing import Array, Floats

LOG_TWO_PI = float(np.log(2 * np.pi))

_SMALLEST_VARIANCE = 1e-300


@dataclass(frozen=True)
class GaussianParameters(NormalParameters, record="gaussian_parameters"):
    """log p(x | class) = -sum(log(2π σ²) + (x - μ)² / σ²) / 2."""

    means: ByClassAndFeature
    variances: ByClassAndFeature
    added_variance: float  # what smoothing added to each of `variances`

    def posterior_scoring(self) -> Scoring:
        """A column that is the same in all classes is left out, since its rounding could only drown out the others."""
        variances, has_rows = self._positive_variances(), self.priors.has_rows
        first = has_rows.argmax()
        differs = (self.means != self.means[first]) | (variances != variances[first])
        return self._scoring_of(differs[has_rows].any(axis=0), variances)

    def joint_scoring(self) -> Scoring:
        return self._scoring_of(np.ones(self.means.shape[1], bool), self._positive_variances())

    def distance_scoring(self) -> Scoring:
        return Scoring(scorers.diagonal(self.means, 1 / self._positive_variances(), self.priors.empty_class_bias))

    @cached_property
    def _square_terms(self) -> tuple[Floats, Floats, Floats]:
        variances = np.asarray(self._positive_variances(), np.float64)
        return -0.5 / variances, self.means, np.log(variances) / -2

    def contributions(self, rows: NumericRows, pair: ClassPair) -> Contributions:
        return square_contributions(rows, pair, self.priors.bias, *self._square_terms)

    def _scoring_of(self, is_counted: Array, variances: Floats) -> Scoring:
        bias = self.priors.bias - ((np.log(variances) + LOG_TWO_PI) * is_counted).sum(axis=1) / 2
        return Scoring(scorers.diagonal(self.means, is_counted / variances, bias))

    def _positive_variances(self) -> Floats:
        """A variance of 0 becomes the column's rounding error, or 1 where the column never varies."""
        means, variances, has_rows = self.means, self.variances, self.priors.has_rows
        if means.ndim != 2 or len(means) != len(has_rows):
            raise ValueError(f"theta_ must have a row for each of the {len(has_rows)} classes.")
        if variances.shape != means.shape or not (least := variances.min()) >= 0:
            raise ValueError(f"var_ must be non-negative numbers of shape {means.shape}, like theta_.")
        if least > _SMALLEST_VARIANCE:
            return variances
        spread = variances[has_rows].max(axis=0) + np.ptp(means[has_rows], axis=0) ** 2
        floor = np.where(spread > 0, np.maximum(spread * np.finfo(np.float64).eps ** 2, _SMALLEST_VARIANCE), 1)
        return np.where(variances > _SMALLEST_VARIANCE, variances, floor)
