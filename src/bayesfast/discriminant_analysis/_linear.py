"""Linear discriminant analysis: Gaussian classes that share one covariance."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import eigh, svd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from bayesfast._input.options import NONE, Option, integer_from, one_of
from bayesfast._input.priors import normalised_with_warning, read_priors
from bayesfast._input.tables import Table
from bayesfast._model.base import Purpose, Tables, log_priors, without_empty_classes
from bayesfast._model.explanation import Pair, Parts, linear_parts
from bayesfast._model.fitted import Attributes, Fitted, TooLittleData
from bayesfast._model.gaussian import LOG_TWO_PI, parameter_array
from bayesfast._scoring import scorers
from bayesfast._statistics.roots import EPSILON, Whitening, root_of, whitening_of
from bayesfast._statistics.sample import Sample
from bayesfast._statistics.scatter import Scatter
from bayesfast._typing import Codes, Data, Floats
from bayesfast.discriminant_analysis._covariance import CovarianceClassifier

# Where no class varies at all, each column's variance is taken as this share of its overall variance.
_POINT_CLASS_VARIANCE = 1e-9


class LinearDiscriminantAnalysis(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CovarianceClassifier):  # type: ignore[misc]
    """Gaussian classes with one shared covariance, so that the boundaries are linear.

    Parameters
    ----------
    solver : {"svd", "lsqr", "eigen"}, default="svd"
        "svd" pools the classes' covariances by class size and drops directions within `tol`. The others pool
        them by the priors and allow shrinkage; "lsqr" has no `transform`.
    shrinkage : float from 0 to 1 or "auto", optional
        How far to move the covariance toward a multiple of the identity. "auto" is Ledoit and Wolf's choice.
    priors : array-like of shape (n_classes,) or mapping, optional
        By default, the classes' shares of the data.
    n_components : int, optional
        The columns that `transform` gives; at most min(n_classes - 1, n_features).
    store_covariance : bool, default=False
        Keep `covariance_` with the "svd" solver too.
    tol : float, default=1e-4
        With "svd", directions of the standardised data with a smaller standard deviation are dropped.
    covariance_estimator : estimator, optional
        Fitted to each class in place of the plain estimate; it must set `covariance_`.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        `decision_function` is X @ coef_.T + intercept_. Two classes share one row.
    means_ : ndarray of shape (n_classes, n_features)
    priors_ : ndarray of shape (n_classes,)
    covariance_ : ndarray of shape (n_features, n_features)
    scalings_, explained_variance_ratio_ : ndarray
        The discriminant directions as columns, and their shares of the variance between classes.
    xbar_ : ndarray of shape (n_features,)
        The overall mean, with the "svd" solver.

    Examples
    --------
    >>> model = LinearDiscriminantAnalysis().fit([[0.0], [2.0], [4.0], [6.0]], [0, 0, 1, 1])
    >>> model.decision_function([[3.0], [4.0]]).round(6).tolist()
    [0.0, 4.0]
    """

    coef_: Floats
    intercept_: Floats
    covariance_: Floats
    scalings_: Floats
    explained_variance_ratio_: Floats
    xbar_: Floats

    _options: ClassVar[dict[str, Option]] = {
        "solver": one_of("svd", "lsqr", "eigen"),
        "n_components": integer_from(1) | NONE,
        **CovarianceClassifier._options,
    }
    _scores_sparse = True
    _lasting_attributes = ("pooling_priors",)
    _single_precision_attributes = (
        "coef_",
        "intercept_",
        "means_",
        "priors_",
        "scalings_",
        "xbar_",
        "explained_variance_ratio_",
    )
    _single_precision_output = True
    _svd_refusal = "covariance estimator is not supported with svd solver"

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: Data = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: Any = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator

    def transform(self, X: Data) -> Floats:
        """Project rows onto the directions that best separate the classes."""
        if self.solver == "lsqr":
            raise NotImplementedError("transform not implemented for 'lsqr' solver. Use 'svd' or 'eigen'.")
        n_components = self._n_features_out
        return self._predictor("transform").run(X, "scores")[:, :n_components]

    @property
    def _n_features_out(self) -> int:
        attributes = self._usable_state().attributes
        limit = self.n_components or min(len(attributes["classes_"]) - 1, attributes["n_features_in_"])
        return int(min(limit, attributes["scalings_"].shape[1]) if "scalings_" in attributes else limit)

    def _collect(self, sample: Sample[Table]) -> Scatter:
        by_priors = self.priors is not None and (self.solver != "svd" or self.store_covariance)
        scatter = self._scatter(sample, pooled=not by_priors)
        if self.solver == "eigen" and self._why_not_mergeable():
            return replace(scatter, overall_root=self._scatter(sample.as_one_class(), pooled=True).roots[0])
        return scatter

    def _estimate(self, statistics: Scatter, known: Attributes) -> Attributes:
        moments, explicit = statistics.moments, None
        if self.priors is not None:
            explicit = normalised_with_warning(read_priors(self.priors, known["classes_"]), "Renormalizing them.")
        priors = moments.weight / moments.weight.sum() if explicit is None else explicit
        if max(statistics.n_rows.max(), moments.weight.max()) < 2:
            raise TooLittleData(
                "The number of samples must be more than the number of classes, but each has 1 sample. Add rows."
            )
        most_components = min(len(priors) - 1, known["n_features_in_"])
        if (self.n_components or 0) > most_components:
            raise TooLittleData(
                f"n_components cannot be larger than min(n_features, n_classes - 1), which is {most_components}."
            )
        overall_variance = moments.require_measurable(every_column=True)

        pooling_priors = known.get("pooling_priors", explicit)
        root = self._shrunk(statistics.pooled_root(None if self.solver == "svd" else pooling_priors))
        magnitude = np.abs(moments.mean).max(axis=0) * (1 if self.solver == "svd" or not self.shrinkage else 0)
        whitening = whitening_of(root, magnitude, statistics.precision, self.tol if self.solver == "svd" else 0)
        if not whitening.rank:
            points = np.diag(np.sqrt(_POINT_CLASS_VARIANCE * overall_variance))
            whitening = whitening_of(points, magnitude * np.sqrt(_POINT_CLASS_VARIANCE), statistics.precision)
        attributes = known | self._solved(moments.mean, priors, whitening, known)
        if self.solver != "svd" or self.store_covariance:
            stored = statistics.pooled_root(pooling_priors) if self.solver == "svd" else root
            attributes["covariance_"] = stored.T @ stored
        if self.solver == "eigen":
            attributes |= self._eigen_directions(statistics, whitening.matrix, most_components)
        return attributes

    def _solved(self, means: Floats, priors: Floats, whitening: Whitening, known: Attributes) -> Attributes:
        shares = priors * known.get("has_rows", True)
        if not shares.any():
            raise TooLittleData("The priors allow only classes that have had no rows. Add rows of another class.")
        shares = shares / shares.sum()
        anchor = means[np.argmax(shares)]
        centre = anchor + shares @ (means - anchor)
        attributes = {"means_": means, "priors_": priors, "whitening": whitening, "centre": centre}
        if self.solver == "svd":
            attributes |= {"xbar_": centre} | self._svd_directions(
                (means - centre) @ whitening.matrix, shares, whitening.matrix
            )
        return attributes | self._discriminants(known | attributes)

    def _discriminants(self, attributes: Attributes) -> Attributes:
        """The score of class k is (μ_k - o)ᵀ Σ⁻¹ (x - o - (μ_k - o) / 2) + log P(k), for any origin o.

        The public attributes use scikit-learn's origin. Scoring uses the centre, where nothing cancels.
        """
        matrix, log_prior = attributes["whitening"].matrix, log_priors(attributes["priors_"], attributes)

        def around(origin: Floats | float) -> tuple[Floats, Floats]:
            whitened = (attributes["means_"] - origin) @ matrix
            return whitened @ matrix.T, log_prior - np.sum(whitened**2, axis=1) / 2

        centre = attributes["centre"]
        weights, bias = around(centre)
        if len(bias) == 2:
            coef, intercept = np.diff(weights, axis=0), np.diff(bias - weights @ centre)
        else:
            coef, intercept = (weights, bias - weights @ centre) if "xbar_" in attributes else around(0.0)
        return {"coef_": coef, "intercept_": intercept, "centred": (weights, bias)}

    def _svd_directions(self, whitened_means: Floats, shares: Floats, whitening: Floats) -> Attributes:
        between = np.sqrt(shares)[:, None] * whitened_means
        values, directions = svd(between, full_matrices=False)[1:] if between.size else (np.empty(0), between[:0])
        kept = values > self.tol * values.max(initial=0)
        most_components = min(len(shares) - 1, len(whitening))
        return self._directions(whitening @ directions[kept].T, values**2, most_components)

    def _eigen_directions(self, statistics: Scatter, whitening: Floats, most_components: int) -> Attributes:
        """Solve (total - within) v = λ within v, which whitening makes an ordinary eigenproblem."""
        whitened = self._shrunk(statistics.total_root()) @ whitening
        values, vectors = eigh(whitened.T @ whitened - np.eye(whitening.shape[1]))
        return self._directions(whitening @ vectors[:, ::-1], values[::-1], most_components)

    def _directions(self, scalings: Floats, variances: Floats, most_components: int) -> Attributes:
        # A direction's sign is arbitrary. Fix it, so that it does not depend on how batches were cut.
        largest = scalings[np.abs(scalings).argmax(axis=0), np.arange(scalings.shape[1])]
        # Shrinkage and explicit priors can make "total minus within" negative in some directions. Those explain
        # nothing, and must not cancel the total down to less than the leading directions hold.
        leading = np.maximum(variances[:most_components], 0)
        ratios = leading / (max(variances.sum(), leading.sum()) or 1)
        return {
            "scalings_": scalings * np.sign(largest),
            "explained_variance_ratio_": ratios[: self.n_components or most_components],
        }

    def _tables(self, attributes: Attributes, purpose: Purpose) -> Tables:
        if purpose == "transform":
            directions = attributes["scalings_"][:, : self._n_features_out].T
            directions = directions if len(directions) else np.zeros((1, directions.shape[1]))
            return Tables(scorers.linear(directions, np.zeros(len(directions)), centre=attributes.get("xbar_")))
        if purpose in ("joint", "distance"):
            whitening, bias = (
                attributes["whitening"],
                without_empty_classes(np.zeros(len(attributes["means_"])), attributes),
            )
            if purpose == "joint":
                bias = (
                    log_priors(attributes["priors_"], attributes)
                    - (whitening.log_determinant + whitening.rank * LOG_TWO_PI) / 2
                )
            return Tables(scorers.SharedQuadratic(attributes["means_"], whitening.matrix, bias, attributes["centre"]))
        if "centred" in attributes and (purpose == "posterior" or "xbar_" in attributes):
            return Tables(
                scorers.linear(*attributes["centred"], centre=attributes["centre"], relative=purpose == "posterior")
            )
        return Tables(scorers.linear(*_public_discriminants(attributes), relative=purpose == "posterior"))

    def _contributions(self, attributes: Attributes, rows: Table, pair: Pair) -> Parts:
        if "centred" not in attributes:
            return linear_parts(rows, pair, *_public_discriminants(attributes))
        return linear_parts(
            rows,
            pair,
            attributes["centred"][0],
            log_priors(attributes["priors_"], attributes),
            means=attributes["means_"],
        )

    def _given(self, means: Floats, covariances: Any, order: Codes, priors: Floats) -> Attributes:
        covariance = parameter_array(covariances, "covariances (the shared matrix)", (means.shape[1],) * 2)
        return self._solved(means, priors, _whitening_given(covariance), {}) | {"covariance_": covariance}

    def with_priors(self, priors: Data) -> Self:
        """A new model with the same likelihoods and other class priors, in the order of `classes_` or by label.

        Later batches pool the covariance as this model does, whatever the new priors are.
        """
        model, attributes = super().with_priors(priors), self._fitted.attributes
        pooling_priors = attributes.get("pooling_priors", None if self.priors is None else attributes["priors_"])
        return model._publish(model._fitted.with_(pooling_priors=pooling_priors))

    def _assigned(self, fitted: Fitted, name: str, value: Any) -> Fitted:
        old = fitted.attributes
        if name in ("coef_", "intercept_"):
            fitted = fitted.without("centred")
        elif name == "priors_":
            value = read_priors(value, old["classes_"])
        elif name in ("means_", "covariance_"):
            value = parameter_array(
                value, name, old["means_"].shape if name == "means_" else (old["n_features_in_"],) * 2
            )
            fitted = fitted.with_(whitening=_whitening_given(value)) if name == "covariance_" else fitted
        fitted = fitted.with_(**{name: value})
        return (
            fitted.with_(**self._discriminants(fitted.attributes))
            if name in ("priors_", "means_", "covariance_")
            else fitted
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _public_discriminants(attributes: Attributes) -> tuple[Floats, Floats]:
    """`coef_` and `intercept_`, with a row for each class."""
    weights, bias = np.atleast_2d(attributes["coef_"]), np.atleast_1d(attributes["intercept_"])
    if len(attributes["classes_"]) == 2 and len(weights) == 1:
        return np.vstack([np.zeros_like(weights), weights]), np.minimum([-bias[0], bias[0]], 0)
    return weights, bias


def _whitening_given(covariance: Floats) -> Whitening:
    whitening = whitening_of(root_of(covariance, "The covariance"), np.zeros(len(covariance)), EPSILON)
    if not whitening.rank:
        raise ValueError("The covariance is 0 everywhere. Give at least one column a positive variance.")
    return whitening
