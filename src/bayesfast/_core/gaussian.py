"""What the Gaussian models add: distances, and models made from known parameters."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from bayesfast._core.classifier import BayesClassifier
from bayesfast._input.alignment import Axis, column_labels_of, in_order, named_classes
from bayesfast._parameters.base import NormalParameters
from bayesfast._parameters.priors import Priors
from bayesfast._statistics.batch import Statistics
from bayesfast._typing import Data, Floats, Positions


def parameter_array(values: Data, name: str, shape: tuple[int, ...]) -> Floats:
    array = np.array(values, dtype=np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite numbers of shape {shape}; got shape {array.shape}.")
    return array


class GaussianClassifier[S: Statistics, P: NormalParameters](BayesClassifier[S, P]):
    _has_covariance_matrices: ClassVar[bool] = False

    @abstractmethod
    def _known_parameters(self, means: Floats, covariances: Any, order: Positions, priors: Priors) -> P:
        """For `from_parameters`. `order` sorts the classes; `means` and `priors` are already sorted."""

    def mahalanobis(self, X: Data) -> Floats:
        """The Mahalanobis distance, not squared, from each row to each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        predictor = self._packed(self._fitted_state(), "distance", lambda parameters: parameters.distance_scoring())
        distances = predictor.scores(X)
        distances *= -2
        return np.sqrt(np.maximum(distances, 0, out=distances), out=distances)

    @classmethod
    def from_parameters(cls, means: Data, covariances: Data, priors: Data, classes: Data = None) -> Self:
        """A model with known parameters.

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

        Returns
        -------
        model
            Ready to score. It has no statistics, so it cannot go on with `partial_fit`.
        """
        classes = named_classes(classes, priors, means)
        names = column_labels_of(means)
        by_class = Axis("classes", classes.tolist())
        by_column = Axis("columns", names)
        means = in_order(means, "means", by_class, by_column)
        covariances = in_order(
            covariances, "covariances", by_class, *[by_column] * (2 if cls._has_covariance_matrices else 1)
        )
        n_features = np.shape(means)[1] if np.ndim(means) == 2 and np.size(means) else 1
        feature_names = np.array(names, object) if set(map(type, names or ())) == {str} else None
        blank = cls()

        def build(order: Positions, sorted_priors: Priors) -> P:
            sorted_means = parameter_array(means, "means", (len(order), n_features))[order]
            return blank._known_parameters(sorted_means, covariances, order, sorted_priors)

        return blank._from_parameters(priors, classes, build, n_features=n_features, feature_names=feature_names)


class DiscriminantClassifier[S: Statistics, P: NormalParameters](GaussianClassifier[S, P]):
    _has_covariance_matrices = True

    def decision_function(self, X: Data) -> Floats:
        """The log-posteriors, up to a constant in each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            With two classes, only the second one's log-odds.
        """
        state = self._fitted_state()
        if len(state.schema.classes) == 2:
            return self._predictor_of(state).run(X, "log_odds")
        return self._packed(state, "decision", lambda parameters: parameters.decision_scoring()).scores(X)
