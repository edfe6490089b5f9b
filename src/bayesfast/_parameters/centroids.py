"""Normal classes that share the covariance σ²I."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesfast._input.numeric import NumericRows
from bayesfast._parameters.base import NormalParameters
from bayesfast._parameters.contributions import ClassPair, Contributions, linear_contributions
from bayesfast._parameters.gaussian import LOG_TWO_PI
from bayesfast._records import ByClassAndFeature, ByFeature
from bayesfast._scoring import scorers
from bayesfast._scoring.predictor import Scoring, rescaling
from bayesfast._typing import Floats


@dataclass(frozen=True)
class CentroidParameters(NormalParameters, record="centroid_parameters"):
    """log p(x | class) = -(|x - centroid|² / σ² + features × log 2πσ²) / 2."""

    centroids: ByClassAndFeature
    standard_deviations: ByFeature  # within classes
    metric: Literal["euclidean", "manhattan"]
    standardised_gaps: ByClassAndFeature | None = None  # from the overall mean, in standard errors

    @property
    def variance(self) -> float:
        variance = float(np.mean(np.square(self.standard_deviations)))
        return variance if variance > 1e-300 else 1.0

    def posterior_scoring(self) -> Scoring:
        """Distances are compared before they are scaled, which keeps exact ties exact."""
        centroids, log_priors = self.centroids, self.priors.logs
        possible = np.where(self.priors.bias > -np.inf, 0.0, -np.inf)
        if self.metric == "manhattan":  # a Laplace density of the same variance weighs distance against the priors
            return Scoring(scorers.manhattan(centroids, possible), (rescaling(log_priors, np.sqrt(2 / self.variance)),))
        centre = centroids[np.argmax(possible)]
        gaps = centroids - centre
        nearness = scorers.linear(gaps, possible - np.sum(gaps**2, axis=1) / 2, centre=centre, relative=True)
        return Scoring(nearness, (rescaling(log_priors, 1 / self.variance),))

    def joint_scoring(self) -> Scoring:
        return self._distances_plus(
            self.priors.bias - self.centroids.shape[1] * (LOG_TWO_PI + np.log(self.variance)) / 2
        )

    def distance_scoring(self) -> Scoring:
        return self._distances_plus(self.priors.empty_class_bias)

    def decision_scoring(self) -> Scoring:
        return self._distances_plus(self.priors.bias)

    def _distances_plus(self, bias: Floats) -> Scoring:
        return Scoring(scorers.diagonal(self.centroids, 1 / self.variance, bias, reads_sparse=True))

    def contributions(self, rows: NumericRows, pair: ClassPair) -> Contributions:
        weights = (self.centroids - self.centroids[0]) / self.variance
        return linear_contributions(rows, pair, weights, self.priors.bias, means=self.centroids)
