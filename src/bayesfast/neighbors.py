"""The nearest-centroid classifier: a drop-in for `sklearn.neighbors.NearestCentroid`."""

import warnings
from typing import Any, ClassVar

import numpy as np

from bayesfast._input.options import NONE, POSITIVE, PRIORS, Option, one_of
from bayesfast._input.priors import log_of, normalised_with_warning, read_priors
from bayesfast._input.tables import Table
from bayesfast._model.base import Purpose, Tables, log_priors, without_empty_classes
from bayesfast._model.explanation import Pair, Parts, linear_parts
from bayesfast._model.fitted import Attributes, TooLittleData, unless
from bayesfast._model.gaussian import LOG_TWO_PI, DiscriminantClassifier
from bayesfast._scoring import scorers
from bayesfast._scoring.predictor import rescaling
from bayesfast._statistics.centroids import CentroidStatistics
from bayesfast._statistics.sample import Sample
from bayesfast._typing import Codes, Data, Floats

__all__ = ["NearestCentroid"]

_euclidean_only = unless("_why_no_density")


class NearestCentroid(DiscriminantClassifier[CentroidStatistics]):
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

    Examples
    --------
    >>> NearestCentroid().fit([[0], [2], [8], [10]], ["a", "a", "b", "b"]).predict([[4], [6]]).tolist()
    ['a', 'b']
    """

    centroids_: Floats
    deviations_: Floats
    within_class_std_dev_: Floats
    class_prior_: Floats

    _options: ClassVar[dict[str, Option]] = {
        "metric": one_of("euclidean", "manhattan"),
        "shrink_threshold": POSITIVE | NONE,
        "priors": one_of("uniform", "empirical") | PRIORS,
    }
    _fits_sparse = _scores_sparse = _keeps_object_labels = True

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
    predict_joint_log_proba = _euclidean_only(DiscriminantClassifier.predict_joint_log_proba)

    def _why_no_density(self) -> str | None:
        return "metric='manhattan' gives labels only. Use metric='euclidean'." if self.metric == "manhattan" else None

    def _why_not_mergeable(self) -> str | None:
        return (
            "the medians of metric='manhattan' need all the rows at once. Call fit."
            if self.metric == "manhattan"
            else None
        )

    def _collect(self, sample: Sample[Table]) -> CentroidStatistics:
        return CentroidStatistics.of(sample, with_medians=self.metric == "manhattan")

    def _default_priors(self, weight: Floats) -> Floats | None:
        if not isinstance(self.priors, str):
            return None
        return weight / weight.sum() if self.priors == "empirical" else np.full(len(weight), 1 / len(weight))

    def _estimate(self, statistics: CentroidStatistics, known: Attributes) -> Attributes:
        moments, weight, seen = statistics.moments, statistics.class_sizes, known["has_rows"]
        if (priors := self._default_priors(weight)) is None:
            priors = read_priors(self.priors, known["classes_"])
            priors = normalised_with_warning(priors, "Normalizing such that it sums to one.")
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
            message = (
                "self.within_class_std_dev_ has at least 1 zero standard deviation: "
                "a column is constant in every class."
            )
            warnings.warn(message, UserWarning, stacklevel=4)
        relative_error = np.sqrt(np.maximum(1 / np.where(seen, weight, weight.sum()) - 1 / weight.sum(), 0))
        error = relative_error[:, None] * (deviation + np.median(deviation))
        with np.errstate(divide="ignore", invalid="ignore"):
            deviations = np.where(gaps == 0, 0, gaps / error)
        if self.shrink_threshold:
            deviations = np.sign(deviations) * np.maximum(np.abs(deviations) - self.shrink_threshold, 0)
            centroids = overall + np.sign(gaps) * np.maximum(np.abs(gaps) - self.shrink_threshold * error, 0)
        return {
            "centroids_": centroids,
            "deviations_": deviations,
            "within_class_std_dev_": deviation,
            "class_prior_": priors,
        }

    def _tables(self, attributes: Attributes, purpose: Purpose) -> Tables:
        """log p(x, k) = log P(k) - (|x - μ_k|² / σ² + d log 2πσ²) / 2."""
        centroids, priors = np.asarray(attributes["centroids_"], np.float64), attributes["class_prior_"]
        variance = _variance(attributes)
        possible = without_empty_classes(np.zeros(len(centroids)), attributes)
        if purpose == "posterior":
            # Distances are compared before they are scaled, which keeps exact ties exact.
            possible = np.where(priors > 0, possible, -np.inf)
            if (
                self.metric == "manhattan"
            ):  # a Laplace density with the same variance weighs distance against the priors
                return Tables(
                    scorers.manhattan(centroids, possible), (rescaling(log_of(priors), np.sqrt(2 / variance)),)
                )
            centre = centroids[np.argmax(possible)]
            gaps = centroids - centre
            nearness = scorers.linear(gaps, possible - np.sum(gaps**2, axis=1) / 2, centre=centre, relative=True)
            return Tables(nearness, (rescaling(log_of(priors), 1 / variance),))
        bias = possible if purpose == "distance" else log_priors(priors, attributes)
        if purpose == "joint":
            bias = bias - centroids.shape[1] * (LOG_TWO_PI + np.log(variance)) / 2
        return Tables(scorers.diagonal(centroids, 1 / variance, bias, reads_sparse=True))

    def _contributions(self, attributes: Attributes, rows: Table, pair: Pair) -> Parts:
        centroids, bias = attributes["centroids_"], log_priors(attributes["class_prior_"], attributes)
        return linear_parts(rows, pair, (centroids - centroids[0]) / _variance(attributes), bias, means=centroids)

    def _given(self, means: Floats, covariances: Any, order: Codes, priors: Floats) -> Attributes:
        variance = np.asarray(covariances, dtype=np.float64)
        n_features = means.shape[1]
        if variance.shape == (n_features, n_features) and np.array_equal(variance, np.diag(variance.diagonal())):
            variance = variance.diagonal()
        if variance.shape not in ((), (n_features,)) or np.ptp(variance) != 0 or not 0 < variance.min() < np.inf:
            raise ValueError("NearestCentroid has one variance for all classes and columns: give a positive number.")
        return {
            "centroids_": means,
            "within_class_std_dev_": np.full(n_features, np.sqrt(variance)),
            "class_prior_": priors,
        }


def _variance(attributes: Attributes) -> float:
    variance = float(np.mean(np.square(attributes["within_class_std_dev_"])))
    return variance if variance > 1e-300 else 1.0
