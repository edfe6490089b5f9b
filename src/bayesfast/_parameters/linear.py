"""Normal classes that share one covariance, so that the boundaries are linear."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from bayesfast._input.numeric import NumericRows
from bayesfast._parameters.base import NormalParameters
from bayesfast._parameters.contributions import ClassPair, Contributions, linear_contributions
from bayesfast._parameters.gaussian import LOG_TWO_PI
from bayesfast._parameters.priors import Priors
from bayesfast._records import ByClassAndFeature, ByFeature, FeatureMatrix, Record, Shape
from bayesfast._scoring import scorers
from bayesfast._scoring.predictor import Scoring
from bayesfast._statistics.roots import Root, Whitening
from bayesfast._typing import Floats


@dataclass(frozen=True)
class Discriminants(Record, record="discriminants"):
    """Scores as X @ coefficients.T + intercepts. Two classes share one row, which gives the second one's log-odds."""

    coefficients: Annotated[Floats, Shape("discriminants", "features")]
    intercepts: Annotated[Floats, Shape("discriminants")]

    def by_class(self, n_classes: int) -> tuple[Floats, Floats]:
        """The weights and the bias, with a row for each class."""
        weights, bias = self.coefficients, self.intercepts
        if n_classes == 2 and len(weights) == 1:
            return np.vstack([np.zeros_like(weights), weights]), np.minimum([-bias[0], bias[0]], 0)
        return weights, bias


@dataclass(frozen=True)
class SharedNormals(Record, record="shared_normals"):
    means: ByClassAndFeature
    whitening: Whitening
    centre: ByFeature  # scores are computed around it, where nothing cancels

    def discriminants_around(self, origin: Floats | float, log_priors: Floats) -> tuple[Floats, Floats]:
        """Class k scores (μ_k - o)ᵀ Σ⁻¹ (x - o - (μ_k - o) / 2) + log P(k) for any origin o: the weights and bias."""
        whitened = (self.means - origin) @ self.whitening.matrix
        return whitened @ self.whitening.matrix.T, log_priors - np.sum(whitened**2, axis=1) / 2


@dataclass(frozen=True)
class LinearParameters(NormalParameters, record="linear_parameters"):
    """One of `normals` and `given_discriminants` is always there. The second, if present, gives the posterior."""

    normals: SharedNormals | None
    given_discriminants: Discriminants | None = None
    # The covariance to show, as a user gave it or as its root. With neither, there is none to show.
    given_covariance: FeatureMatrix | None = None
    covariance_root: Root | None = None
    # The projection of `transform`: (X - overall_mean) @ directions.
    overall_mean: ByFeature | None = None
    directions: Annotated[Floats, Shape("features", None)] | None = None
    explained_variance_ratios: Annotated[Floats, Shape(None)] | None = None

    @cached_property
    def covariance(self) -> Floats | None:
        if self.given_covariance is not None or self.covariance_root is None:
            return self.given_covariance
        return self.covariance_root.T @ self.covariance_root

    @cached_property
    def discriminants(self) -> Discriminants:
        """As scikit-learn shows them: measured from the overall mean if there is one, and otherwise from 0."""
        if self.given_discriminants is not None:
            return self.given_discriminants
        weights, bias = self._centred_discriminants
        bias = bias - weights @ self.densities.centre
        if len(bias) == 2:
            return Discriminants(np.diff(weights, axis=0), np.diff(bias))
        if self.overall_mean is None:
            return Discriminants(*self.densities.discriminants_around(0.0, self.priors.bias))
        return Discriminants(weights, bias)

    @property
    def densities(self) -> SharedNormals:
        if self.normals is None:
            raise ValueError("This model was put together from coef_ and intercept_, so it has no densities. Call fit.")
        return self.normals

    @cached_property
    def _centred_discriminants(self) -> tuple[Floats, Floats]:
        return self.densities.discriminants_around(self.densities.centre, self.priors.bias)

    def with_priors(self, priors: Priors) -> Self:
        if (given := self.given_discriminants) is None:
            return replace(self, priors=priors)
        shift = np.where(self.priors.probabilities > 0, priors.logs - np.nan_to_num(self.priors.logs), 0)
        intercepts = given.intercepts + (np.diff(shift) if len(given.intercepts) < len(shift) else shift)
        return replace(self, priors=priors, given_discriminants=replace(given, intercepts=intercepts))

    def posterior_scoring(self) -> Scoring:
        if self.given_discriminants is not None:
            return self._shown_scoring(relative=True)
        return Scoring(scorers.linear(*self._centred_discriminants, centre=self.densities.centre, relative=True))

    def decision_scoring(self) -> Scoring:
        if self.given_discriminants is not None or self.overall_mean is None:
            return self._shown_scoring(relative=False)
        return Scoring(scorers.linear(*self._centred_discriminants, centre=self.densities.centre))

    def _shown_scoring(self, *, relative: bool) -> Scoring:
        return Scoring(scorers.linear(*self.discriminants.by_class(len(self.priors.logs)), relative=relative))

    def joint_scoring(self) -> Scoring:
        whitening = self.densities.whitening
        return self._distances_plus(self.priors.bias - (whitening.log_determinant + whitening.rank * LOG_TWO_PI) / 2)

    def distance_scoring(self) -> Scoring:
        return self._distances_plus(self.priors.empty_class_bias)

    def _distances_plus(self, bias: Floats) -> Scoring:
        normals = self.densities
        return Scoring(scorers.SharedQuadratic(normals.means, normals.whitening.matrix, bias, normals.centre))

    def projection_scoring(self, n_components: int) -> Scoring:
        """The first directions' coordinates, as if they were scores. A scorer needs one, so none gives zeros."""
        if self.directions is None:
            raise ValueError("This model has no scalings_ to project onto. Fit it with solver='svd' or 'eigen'.")
        weights = self.directions[:, :n_components].T if n_components else np.zeros((1, len(self.directions)))
        return Scoring(scorers.linear(weights, np.zeros(len(weights)), centre=self.overall_mean))

    def contributions(self, rows: NumericRows, pair: ClassPair) -> Contributions:
        if self.given_discriminants is not None:
            return linear_contributions(rows, pair, *self.given_discriminants.by_class(len(self.priors.logs)))
        weights, _ = self._centred_discriminants
        return linear_contributions(rows, pair, weights, self.priors.bias, means=self.densities.means)
