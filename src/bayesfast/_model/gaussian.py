"""What the Gaussian models add: distances, and models made from known parameters."""

from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from bayesfast._input.labelled import Axis, column_labels_of, in_order, named_classes
from bayesfast._model.base import BayesClassifier
from bayesfast._model.fitted import Attributes
from bayesfast._statistics.sample import Statistics
from bayesfast._typing import Codes, Data, Floats

Stats = TypeVar("Stats", bound=Statistics)

LOG_TWO_PI = float(np.log(2 * np.pi))


def parameter_array(values: Data, name: str, shape: tuple[int, ...]) -> Floats:
    array = np.array(values, dtype=np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite numbers of shape {shape}; got shape {array.shape}.")
    return array


class GaussianClassifier(BayesClassifier[Stats]):
    _has_covariance_matrices: ClassVar[bool] = False

    def _given(self, means: Floats, covariances: Any, order: Codes, priors: Floats) -> Attributes:
        """The attributes for known parameters. `means` and `priors` are already in class order."""
        raise NotImplementedError

    def mahalanobis(self, X: Data) -> Floats:
        """The Mahalanobis distance (not squared) from each row to each class, of shape (n_samples, n_classes)."""
        distances = self._predictor("distance").run(X, "scores")
        distances *= -2
        return np.sqrt(np.maximum(distances, 0, out=distances), out=distances)

    @classmethod
    def from_parameters(cls, means: Data, covariances: Data, priors: Data, classes: Data = None) -> Self:
        """A model with known parameters, ready to score.

        Frames and Series are read by their labels. The columns of `means` name the model's columns.

        Parameters
        ----------
        means : array-like of shape (n_classes, n_features)
        covariances : array-like
            What the model holds: variances of shape (n_classes, n_features) for `GaussianNB`, one matrix
            for LDA, a matrix for each class for QDA, and one variance for `NearestCentroid`.
        priors : array-like of shape (n_classes,) or mapping
            Scaled to sum to 1.
        classes : array-like of shape (n_classes,), optional
            The labels of the rows above. By default, those of `priors` or `means`, or else 0, 1, 2, ...
            `classes_` is sorted, as after `fit`.
        """
        classes = named_classes(classes, priors, means)
        names = column_labels_of(means)
        by_class = Axis("classes", classes.tolist())
        by_column = Axis("columns", names)
        means = in_order(means, "means", by_class, by_column)
        covariances = in_order(
            covariances, "covariances", by_class, *[by_column] * (2 if cls._has_covariance_matrices else 1)
        )
        named = {"feature_names_in_": np.array(names, object)} if set(map(type, names or ())) == {str} else {}

        def build(model: Self, order: Codes, sorted_priors: Floats) -> Attributes:
            n_features = np.shape(means)[1] if np.ndim(means) == 2 and np.size(means) else 1
            sorted_means = parameter_array(means, "means", (len(order), n_features))[order]
            return (
                {"n_features_in_": n_features} | named | model._given(sorted_means, covariances, order, sorted_priors)
            )

        return cls._from_attributes(priors, classes, build)


class DiscriminantClassifier(GaussianClassifier[Stats]):
    _has_covariance_matrices = True

    def decision_function(self, X: Data) -> Floats:
        """Log-posteriors up to a constant in each row; with two classes, only the second one's log-odds."""
        posterior = self._predictor()
        return (
            posterior.run(X, "log_odds") if len(posterior.labels) == 2 else self._predictor("decision").run(X, "scores")
        )
