"""Normal classes, each with its own covariance."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy.linalg import svd

from bayesfast._errors import SingularCovariance
from bayesfast._input.numeric import NumericRows
from bayesfast._parameters.base import NormalParameters
from bayesfast._parameters.contributions import ClassPair, Contributions, cell_contributions
from bayesfast._parameters.gaussian import LOG_TWO_PI
from bayesfast._records import ByClassAndFeature, ByFeature, FeatureMatrix, Length, Record
from bayesfast._scoring import scorers
from bayesfast._scoring.predictor import Scoring
from bayesfast._statistics.roots import EPSILON, Whitening, whitening_of
from bayesfast._typing import Floats, Positions


def full_whitening(root: Floats) -> Whitening:
    whitening = whitening_of(root, np.zeros(root.shape[1]), EPSILON)
    if whitening.rank < root.shape[1]:
        raise SingularCovariance("A class's covariance matrix is not full rank. Each must be positive definite.")
    return whitening


@dataclass(frozen=True)
class PrincipalAxes(Record, record="principal_axes"):
    """Each class's covariance as its eigenvalues, largest first, and its eigenvectors as columns."""

    scalings: Annotated[list[ByFeature], Length("classes")]
    rotations: Annotated[list[FeatureMatrix], Length("classes")]


@dataclass(frozen=True)
class QuadraticParameters(NormalParameters, record="quadratic_parameters"):
    """log p(x | class) = -(|W (x - μ)|² + log |Σ| + features × log 2π) / 2, where W whitens the class's Σ."""

    means: ByClassAndFeature
    # The covariances: as fitting finds them, or as a user assigned them. Each form derives the other.
    shapes: Annotated[list[Whitening], Length("classes")] | PrincipalAxes
    covariances: Annotated[list[FeatureMatrix], Length("classes")] | None  # only if stored or given

    def check(self) -> None:
        if any(whitening.rank != self.means.shape[1] for whitening in self.whitenings):
            raise ValueError("a whitening is not square")

    @cached_property
    def whitenings(self) -> list[Whitening]:
        if not isinstance(self.shapes, PrincipalAxes):
            return self.shapes
        axes = zip(self.shapes.scalings, self.shapes.rotations, strict=True)
        return [full_whitening(np.sqrt(values)[:, None] * vectors.T) for values, vectors in axes]

    @cached_property
    def axes(self) -> PrincipalAxes:
        """Scoring does not need these, and they would take most of a wide model's `fit`."""
        if isinstance(self.shapes, PrincipalAxes):
            return self.shapes
        # Σ = (W Wᵀ)⁻¹, so its eigenvectors are W's left singular vectors, in reverse.
        parts = [svd(whitening.matrix)[:2] for whitening in self.shapes]
        # Copies, since a file cannot keep a reversed view's layout, on which the rounding of products depends.
        rotations = [vectors[:, ::-1].copy() for vectors, _ in parts]
        return PrincipalAxes([values[::-1] ** -2.0 for _, values in parts], rotations)

    @property
    def _bias(self) -> Floats:
        return self.priors.bias - np.array([whitening.log_determinant for whitening in self.whitenings]) / 2

    def posterior_scoring(self) -> Scoring:
        return self._distances_plus(self._bias)

    def joint_scoring(self) -> Scoring:
        return self._distances_plus(self._bias - self.means.shape[1] * LOG_TWO_PI / 2)

    def distance_scoring(self) -> Scoring:
        return self._distances_plus(self.priors.empty_class_bias)

    def _distances_plus(self, bias: Floats) -> Scoring:
        return Scoring(scorers.quadratic(self.means, [whitening.matrix for whitening in self.whitenings], bias))

    def contributions(self, rows: NumericRows, pair: ClassPair) -> Contributions:
        """With z = x - μ, column j gets -z_j (Σ⁻¹ z)_j / 2, which gives it half of each cross term that it is in."""

        def shares_of_distance(X: Floats, classes: Positions) -> Floats:
            shares = np.empty(X.shape)
            for k in np.unique(classes):
                members, matrix = np.flatnonzero(classes == k), self.whitenings[k].matrix
                centred = X[members] - self.means[k]
                centred *= centred @ matrix @ matrix.T
                shares[members] = centred
            shares *= -0.5
            return shares

        return cell_contributions(rows, pair, pair.gap(self._bias), shares_of_distance)
