"""The nearest-centroid classifier: a drop-in for `sklearn.neighbors.NearestCentroid`."""

from typing import Any

import numpy as np

from bayesfast import _sklearn_compat
from bayesfast._core.attributes import (
    BY_CLASS_AND_COLUMN,
    BY_COLUMN,
    FittedAttribute,
    Hyperparameter,
    PriorAttribute,
)
from bayesfast._core.classifier import NumericInput
from bayesfast._core.gaussian import DiscriminantClassifier
from bayesfast._core.state import Draft, Summary
from bayesfast._errors import TooLittleData
from bayesfast._input.constraints import (
    NONE,
    POSITIVE,
    PRIORS,
    one_of,
)
from bayesfast._input.numeric import NumericRows
from bayesfast._parameters.centroids import CentroidParameters
from bayesfast._parameters.priors import Priors
from bayesfast._sklearn_compat import unless, warn
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.centroids import CentroidStatistics
from bayesfast._typing import Data, Floats, Positions

__all__ = ["NearestCentroid"]

_euclidean_only = unless("_why_no_density")


class NearestCentroid(DiscriminantClassifier[CentroidStatistics, CentroidParameters]):
    """Give each row the class of the nearest centroid: the Gaussian model with covariance σ²I.

    Parameters
    ----------
    metric : {"euclidean", "manhattan"}, default="euclidean"
        With "manhattan" the centroids are medians, and the model gives labels only.
    shrink_threshold : float, optional
        Move each centroid toward the overall mean by this many standard errors (Tibshirani et al., 2002),
        which removes the columns that do not tell classes apart.
    priors : "uniform", "empirical", array-like of shape (n_classes,) or mapping, default="uniform"

    Attributes
    ----------
    centroids_, deviations_ : ndarray of shape (n_classes, n_features)
        The centroids, and their shrunken distances from the overall mean in standard errors.
    within_class_std_dev_ : ndarray of shape (n_features,)
        σ² is the mean of their squares, or 1 where that is 0.
    class_prior_ : ndarray of shape (n_classes,)

    References
    ----------
    Tibshirani, Hastie, Narasimhan and Chu (2002), "Diagnosis of multiple cancer types by shrunken centroids of gene
    expression".

    Examples
    --------
    >>> NearestCentroid().fit([[0], [2], [8], [10]], ["a", "a", "b", "b"]).predict([[4], [6]]).tolist()
    ['a', 'b']
    """

    metric = Hyperparameter(one_of("euclidean", "manhattan"), field="metric")
    shrink_threshold = Hyperparameter(POSITIVE | NONE)
    priors = Hyperparameter(one_of("uniform", "empirical") | PRIORS)

    centroids_ = FittedAttribute[Floats]("centroids", BY_CLASS_AND_COLUMN)
    deviations_ = FittedAttribute[Floats]("standardised_gaps", BY_CLASS_AND_COLUMN)
    within_class_std_dev_ = FittedAttribute[Floats]("standard_deviations", BY_COLUMN)
    class_prior_ = PriorAttribute()

    _compat = _sklearn_compat.NEAREST_CENTROID
    _input = NumericInput(fits_sparse=True, scores_sparse=True)

    def __init__(
        self, metric: str = "euclidean", *, shrink_threshold: float | None = None, priors: Data = "uniform"
    ) -> None:
        self.metric = metric
        self.shrink_threshold = shrink_threshold
        self.priors = priors

    decision_function = _euclidean_only(DiscriminantClassifier.decision_function)
    explain = _euclidean_only(DiscriminantClassifier.explain)
    mahalanobis = _euclidean_only(DiscriminantClassifier.mahalanobis)
    predict_proba = _euclidean_only(DiscriminantClassifier.predict_proba)
    predict_log_proba = _euclidean_only(DiscriminantClassifier.predict_log_proba)
    predict_top = _euclidean_only(DiscriminantClassifier.predict_top)
    predict_joint_log_proba = _euclidean_only(DiscriminantClassifier.predict_joint_log_proba)

    def _why_no_density(self) -> str | None:
        return "metric='manhattan' gives labels only. Use metric='euclidean'." if self.metric == "manhattan" else None

    def _why_not_mergeable(self) -> str | None:
        return (
            "the medians of metric='manhattan' need all the rows at once. Call fit."
            if self.metric == "manhattan"
            else None
        )

    def _collect(self, batch: LabelledBatch[NumericRows]) -> CentroidStatistics:
        return CentroidStatistics.of(batch, with_medians=self.metric == "manhattan")

    def _estimate(self, summary: Summary[CentroidStatistics], priors: Priors) -> CentroidParameters:
        statistics = summary.statistics
        moments, weight, seen = statistics.moments, statistics.class_sizes, priors.has_rows
        if len(weight) < 2:
            raise TooLittleData("The number of classes has to be greater than one, but y has 1 class.")
        if not moments.require_measurable(every_column=False).any():
            raise TooLittleData(
                "All features have zero variance, so no centroid is nearer than another. Add rows that differ."
            )

        overall, gaps = moments.between_classes()
        centroids, variance = moments.mean, moments.variance
        if statistics.medians is not None:
            skew = statistics.medians - centroids
            centroids, gaps, variance = statistics.medians, gaps + skew, variance + skew**2
        freedom = weight.sum() - seen.sum()
        deviation = np.sqrt((weight / freedom) @ variance) if freedom > 0 else np.zeros(variance.shape[1])
        if not deviation.all():
            warn(
                "self.within_class_std_dev_ has at least 1 zero standard deviation: "
                "a column is constant in every class."
            )
        relative_error = np.sqrt(np.maximum(1 / np.where(seen, weight, weight.sum()) - 1 / weight.sum(), 0))
        error = relative_error[:, None] * (deviation + np.median(deviation))
        with np.errstate(divide="ignore", invalid="ignore"):
            deviations = np.where(gaps == 0, 0, gaps / error)
        if self.shrink_threshold:
            deviations = np.sign(deviations) * np.maximum(np.abs(deviations) - self.shrink_threshold, 0)
            centroids = overall + np.sign(gaps) * np.maximum(np.abs(gaps) - self.shrink_threshold * error, 0)
        return CentroidParameters(priors, centroids, deviation, self.metric, deviations)

    def _assemble(self, draft: Draft) -> CentroidParameters:
        centroids, deviations = draft.require("centroids_"), draft.require("within_class_std_dev_")
        return CentroidParameters(NearestCentroid.class_prior_.of_draft(draft), centroids, deviations, self.metric)

    def _known_parameters(
        self, means: Floats, covariances: Any, order: Positions, priors: Priors
    ) -> CentroidParameters:
        variance = np.asarray(covariances, dtype=np.float64)
        n_features = means.shape[1]
        if variance.shape == (n_features, n_features) and np.array_equal(variance, np.diag(variance.diagonal())):
            variance = variance.diagonal()
        if variance.shape not in ((), (n_features,)) or np.ptp(variance) != 0 or not 0 < variance.min() < np.inf:
            raise ValueError("NearestCentroid has one variance for all classes and columns: give a positive number.")
        return CentroidParameters(priors, means, np.full(n_features, np.sqrt(variance)), self.metric)
