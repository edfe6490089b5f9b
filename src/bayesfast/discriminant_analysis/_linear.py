"""Linear discriminant analysis: Gaussian classes that share one covariance."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import eigh, svd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from bayesfast import _sklearn_compat
from bayesfast._core.attributes import (
    BY_CLASS,
    BY_CLASS_AND_COLUMN,
    BY_COLUMN,
    COVARIANCES,
    AxisName,
    FittedAttribute,
    Hyperparameter,
    PriorAttribute,
    as_numbers,
)
from bayesfast._core.classifier import NumericInput
from bayesfast._core.gaussian import parameter_array
from bayesfast._core.state import Draft, FittedState, Summary
from bayesfast._errors import TooLittleData
from bayesfast._input.constraints import (
    NONE,
    integer_from,
    one_of,
)
from bayesfast._input.numeric import NumericRows
from bayesfast._parameters.linear import Discriminants, LinearParameters, SharedNormals
from bayesfast._parameters.priors import Priors
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.roots import EPSILON, Whitening, root_of, whitening_of
from bayesfast._statistics.scatter import Scatter
from bayesfast._typing import Array, Data, Floats, Positions
from bayesfast.discriminant_analysis._covariance import CovarianceClassifier

# Where no class varies at all, each column's variance is taken as this share of its overall variance.
_POINT_CLASS_VARIANCE = 1e-9

_State = FittedState[Scatter, LinearParameters]


class _DiscriminantAttribute(FittedAttribute[Floats]):
    """`coef_` or `intercept_`. Once one is assigned, the two give the posterior."""

    def _labels_along(self, axis: AxisName, labels: Array | None) -> list[Any] | None:
        is_one_row = axis == "classes" and labels is not None and len(labels) == 2
        return None if is_one_row else super()._labels_along(axis, labels)

    def read(self, state: _State) -> Any:
        return state.parameters and getattr(state.parameters.discriminants, self.source)

    def assigned(self, model: Any, state: _State, value: Floats) -> _State:
        given = replace(state.usable_parameters.discriminants, **{self.source: value})
        return state.with_fields(given_discriminants=given)


class LinearDiscriminantAnalysis(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    CovarianceClassifier[LinearParameters],
):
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

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), "The elements of statistical learning", 2nd edition, section 4.3.
    Ledoit and Wolf (2004), "A well-conditioned estimator for large-dimensional covariance matrices".

    Examples
    --------
    >>> model = LinearDiscriminantAnalysis().fit([[0.0], [2.0], [4.0], [6.0]], [0, 0, 1, 1])
    >>> model.decision_function([[3.0], [4.0]]).round(6).tolist()
    [0.0, 4.0]
    """

    solver = Hyperparameter(one_of("svd", "lsqr", "eigen"))
    n_components = Hyperparameter(integer_from(1) | NONE)

    coef_ = _DiscriminantAttribute("coefficients", BY_CLASS_AND_COLUMN, lambda value: np.atleast_2d(as_numbers(value)))
    intercept_ = _DiscriminantAttribute("intercepts", BY_CLASS, lambda value: np.atleast_1d(as_numbers(value)))
    means_ = FittedAttribute[Floats]("normals.means", BY_CLASS_AND_COLUMN)
    priors_ = PriorAttribute()
    covariance_ = FittedAttribute[Floats]("covariance", COVARIANCES)
    scalings_ = FittedAttribute[Floats]("directions")
    explained_variance_ratio_ = FittedAttribute[Floats]("explained_variance_ratios")
    xbar_ = FittedAttribute[Floats]("overall_mean", BY_COLUMN)

    _compat = _sklearn_compat.LDA
    _input = NumericInput(scores_sparse=True)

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
        """Project rows onto the directions that best separate the classes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_components)
        """
        if self.solver == "lsqr":
            raise NotImplementedError("transform not implemented for 'lsqr' solver. Use 'svd' or 'eigen'.")
        state = self._fitted_state()
        width = self._projection_width(state.usable_parameters)
        projector = self._packed(
            state, f"projection {width}", lambda parameters: parameters.projection_scoring(width), by_class=False
        )
        return projector.scores(X)[:, :width]

    @property
    def _n_features_out(self) -> int:
        """scikit-learn names the output columns by this, and takes its absence for an unfitted model."""
        if (parameters := self._fitted_state().parameters) is None:
            raise AttributeError("The model has too few rows to have any output columns.")
        return self._projection_width(parameters)

    def _projection_width(self, parameters: LinearParameters) -> int:
        width = self.n_components or len(parameters.priors.logs) - 1
        n_directions = self.n_features_in_ if parameters.directions is None else parameters.directions.shape[1]
        return int(min(width, n_directions))

    def _collect(self, batch: LabelledBatch[NumericRows]) -> Scatter:
        by_priors = self.priors is not None and (self.solver != "svd" or self.store_covariance)
        scatter = self._scatter(batch, pooled=not by_priors)
        if self.solver == "eigen" and self._why_not_mergeable():
            return replace(scatter, overall_root=self._scatter(batch.as_one_class(), pooled=True).roots[0])
        return scatter

    def _estimate(self, summary: Summary[Scatter], priors: Priors) -> LinearParameters:
        scatter, moments = summary.statistics, summary.statistics.moments
        if max(scatter.n_rows.max(), moments.weight.max()) < 2:
            raise TooLittleData(
                "The number of samples must be more than the number of classes, but each has 1 sample. Add rows."
            )
        if (self.n_components or 0) > (most_components := _most_components(moments.mean)):
            raise TooLittleData(
                f"n_components cannot be larger than min(n_features, n_classes - 1), which is {most_components}."
            )
        overall_variance = moments.require_measurable(every_column=True)

        # `with_priors` keeps the likelihoods, so later batches pool the covariance as it was pooled before.
        pooling_priors = priors.probabilities if priors.are_chosen else None
        if summary.prior_change is not None:
            pooling_priors = summary.prior_change.before
        root = self._shrunk(scatter.pooled_root(None if self.solver == "svd" else pooling_priors))
        magnitude = np.abs(moments.mean).max(axis=0) * (1 if self.solver == "svd" or not self.shrinkage else 0)
        whitening = whitening_of(root, magnitude, scatter.precision, self.tol if self.solver == "svd" else 0)
        if not whitening.rank:
            points = np.diag(np.sqrt(_POINT_CLASS_VARIANCE * overall_variance))
            whitening = whitening_of(points, magnitude * np.sqrt(_POINT_CLASS_VARIANCE), scatter.precision)

        parameters = self._solved(moments.mean, priors, whitening)
        if self.solver == "svd":
            return replace(
                parameters, covariance_root=scatter.pooled_root(pooling_priors) if self.store_covariance else None
            )
        if self.solver == "eigen":
            # Solve (total - within) v = λ within v, which whitening makes an ordinary eigenproblem.
            whitened = self._shrunk(scatter.total_root()) @ whitening.matrix
            values, vectors = eigh(whitened.T @ whitened - np.eye(whitening.rank))
            parameters = self._projecting(
                parameters, whitening.matrix @ vectors[:, ::-1], values[::-1], most_components
            )
        return replace(parameters, covariance_root=root)

    def _solved(self, means: Floats, priors: Priors, whitening: Whitening) -> LinearParameters:
        shares = priors.probabilities * priors.has_rows
        if not shares.any():
            raise TooLittleData("The priors allow only classes that have had no rows. Add rows of another class.")
        shares = shares / shares.sum()
        anchor = means[np.argmax(shares)]
        centre = anchor + shares @ (means - anchor)
        parameters = LinearParameters(priors, SharedNormals(means, whitening, centre))
        if self.solver != "svd":
            return parameters
        between = np.sqrt(shares)[:, None] * ((means - centre) @ whitening.matrix)
        values, vectors = svd(between, full_matrices=False)[1:] if between.size else (np.empty(0), between[:0])
        directions = whitening.matrix @ vectors[values > self.tol * values.max(initial=0)].T
        return self._projecting(
            replace(parameters, overall_mean=centre), directions, values**2, _most_components(means)
        )

    def _projecting(
        self, parameters: LinearParameters, directions: Floats, variances: Floats, most_components: int
    ) -> LinearParameters:
        # A direction's sign is arbitrary. Fix it, so that it does not depend on how batches were cut.
        largest = directions[np.abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
        # Shrinkage and explicit priors can make "total minus within" negative in some directions. Those explain
        # nothing, and must not cancel the total down to less than the leading directions hold.
        leading = np.maximum(variances[:most_components], 0)
        ratios = leading / (max(variances.sum(), leading.sum()) or 1)
        return replace(
            parameters, directions=directions * np.sign(largest), explained_variance_ratios=ratios[: self.n_components]
        )

    def _known_parameters(self, means: Floats, covariances: Any, order: Positions, priors: Priors) -> LinearParameters:
        covariance = parameter_array(covariances, "covariances (the shared matrix)", (means.shape[1],) * 2)
        return replace(self._solved(means, priors, _whitening_given(covariance)), given_covariance=covariance)

    def _assemble(self, draft: Draft) -> LinearParameters:
        discriminants = Discriminants(draft.require("coef_"), draft.require("intercept_"))
        values = draft.attributes.get("priors_", np.ones(len(draft.has_rows)))
        priors = LinearDiscriminantAnalysis.priors_.priors_from(values, draft.require("classes_"), draft.has_rows)
        overall_mean, directions = draft.attributes.get("xbar_"), draft.attributes.get("scalings_")
        return LinearParameters(priors, None, discriminants, overall_mean=overall_mean, directions=directions)

    # Assigning one of the next three brings `coef_` and `intercept_` back in line with the densities.

    @priors_.on_assignment
    def _assign_priors(self, state: _State, priors: Floats) -> _State:
        state = LinearDiscriminantAnalysis.priors_.assigned(self, state, priors)
        return _with_normals(state, state.usable_parameters.densities)

    @means_.on_assignment
    def _assign_means(self, state: _State, means: Floats) -> _State:
        normals = state.usable_parameters.densities
        return _with_normals(state, replace(normals, means=parameter_array(means, "means_", normals.means.shape)))

    @covariance_.on_assignment
    def _assign_covariance(self, state: _State, covariance: Floats) -> _State:
        normals = state.usable_parameters.densities
        covariance = parameter_array(covariance, "covariance_", (len(normals.centre),) * 2)
        state = state.with_fields(given_covariance=covariance, covariance_root=None)
        return _with_normals(state, replace(normals, whitening=_whitening_given(covariance)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _most_components(means: Floats) -> int:
    return min(len(means) - 1, means.shape[1])


def _with_normals(state: _State, normals: SharedNormals) -> _State:
    return state.with_fields(normals=normals, given_discriminants=None)


def _whitening_given(covariance: Floats) -> Whitening:
    whitening = whitening_of(root_of(covariance, "The covariance"), np.zeros(len(covariance)), EPSILON)
    if not whitening.rank:
        raise ValueError("The covariance is 0 everywhere. Give at least one column a positive variance.")
    return whitening
