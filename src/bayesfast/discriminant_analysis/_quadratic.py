"""Quadratic discriminant analysis: Gaussian classes, each with its own covariance."""

from typing import Any, ClassVar

import numpy as np
from scipy.linalg import svd

from bayesfast._input.options import FRACTION, Option, one_of
from bayesfast._input.priors import read_priors
from bayesfast._input.tables import Table
from bayesfast._model.base import Purpose, Tables, log_priors, without_empty_classes
from bayesfast._model.explanation import Pair, Parts, dense_parts
from bayesfast._model.fitted import Attributes, Fitted, SingularCovariance, TooLittleData, read_only
from bayesfast._model.gaussian import LOG_TWO_PI, parameter_array
from bayesfast._scoring import scorers
from bayesfast._statistics.roots import EPSILON, Whitening, root_of, whitening_of, whitenings_of
from bayesfast._statistics.sample import Sample
from bayesfast._statistics.scatter import Scatter
from bayesfast._typing import Array, Codes, Data, Floats
from bayesfast.discriminant_analysis._covariance import CovarianceClassifier, blended


class QuadraticDiscriminantAnalysis(CovarianceClassifier):
    """Gaussian classes with a covariance each, so that the boundaries are quadratic.

    Parameters
    ----------
    solver : {"svd", "eigen"}, default="svd"
        Both give the same model, but only "eigen" takes `shrinkage` and `covariance_estimator`.
    shrinkage, priors, covariance_estimator
        As in `LinearDiscriminantAnalysis`.
    reg_param : float from 0 to 1, default=0.0
        Each covariance becomes (1 - reg_param) Σ + reg_param I.
    store_covariance : bool, default=False
        Keep `covariance_`.
    tol : float, default=1e-4
        Has no effect. A class is refused only if its covariance is singular to working precision.

    Attributes
    ----------
    means_ : ndarray of shape (n_classes, n_features)
    priors_ : ndarray of shape (n_classes,)
    covariance_ : list of ndarray of shape (n_features, n_features)
    rotations_, scalings_ : list of ndarray
        Each covariance's eigenvectors as columns and its eigenvalues, largest first. Computed on first use.

    Examples
    --------
    >>> model = QuadraticDiscriminantAnalysis().fit([[-1], [1], [-9], [9]], ["narrow", "narrow", "wide", "wide"])
    >>> model.predict([[0], [5], [-5]]).tolist()
    ['narrow', 'wide', 'wide']
    """

    covariance_: list[Floats]

    _options: ClassVar[dict[str, Option]] = {
        "solver": one_of("svd", "eigen"),
        "reg_param": FRACTION,
        **CovarianceClassifier._options,
    }
    _keeps_object_labels = True
    _single_precision_attributes = ("means_",)
    _svd_refusal = "covariance_estimator is not supported with solver='svd'"

    def __init__(
        self,
        *,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: Data = None,
        reg_param: float = 0.0,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: Any = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.reg_param = reg_param
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator

    @property
    def scalings_(self) -> list[Floats]:
        return self._principal_axes("scalings_")

    @property
    def rotations_(self) -> list[Floats]:
        return self._principal_axes("rotations_")

    def _principal_axes(self, name: str) -> list[Floats]:
        """Scoring does not need these, and they would take most of a wide model's `fit`."""
        fitted = self._fitted
        if name not in fitted.attributes and "whitenings" not in fitted.attributes:
            raise AttributeError(f"{type(self).__name__} has no {name} until it is fitted.")
        axes = fitted.attributes if name in fitted.attributes else _eigendecompositions(fitted)
        return read_only(axes[name], fitted.attributes.get("single_precision", False))

    def _collect(self, sample: Sample[Table]) -> Scatter:
        return self._scatter(sample, pooled=False)

    def _estimate(self, statistics: Scatter, known: Attributes) -> Attributes:
        classes, means = known["classes_"].tolist(), statistics.moments.mean
        priors = statistics.weight / statistics.weight.sum()
        if self.priors is not None:
            priors = read_priors(self.priors, known["classes_"])
        if len(classes) < 2:
            raise TooLittleData("The number of classes has to be greater than one, but y has 1 class.")
        statistics.moments.require_measurable(every_column=True)
        roots = [
            blended(self._shrunk(root), self.reg_param, 1.0) if n_rows else np.eye(means.shape[1])
            for root, n_rows in zip(statistics.roots, statistics.n_rows.tolist(), strict=True)
        ]
        whitenings, candidates = [], whitenings_of(roots, np.abs(means), statistics.precision)
        for k, label in enumerate(classes):
            if statistics.n_rows[k] == 1 and statistics.weight[k] < 2:
                raise TooLittleData(
                    f"y has only 1 sample in class {label}, which gives no covariance. Add rows or drop it."
                )
            if len(roots[k]) >= means.shape[1]:
                whitenings.append(next(candidates))
            if len(whitenings) == k or whitenings[k].rank < means.shape[1]:
                raise SingularCovariance(
                    f"The covariance matrix of class {label} is not full rank. When using `solver='{self.solver}'` "
                    f"without regularisation, a class needs more rows ({statistics.n_rows[k]:.0f}) than columns "
                    f"({means.shape[1]}), and no constant or collinear column. Raise reg_param, or drop such columns."
                )
        attributes = {"means_": means, "priors_": priors, "whitenings": whitenings}
        return attributes | {"covariance_": [root.T @ root for root in roots]} if self.store_covariance else attributes

    def _tables(self, attributes: Attributes, purpose: Purpose) -> Tables:
        """log p(x, k) = log P(k) - (|W_k (x - μ_k)|² + log |Σ_k| + d log 2π) / 2, where W_k whitens Σ_k."""
        means, (whitenings, bias) = attributes["means_"], _densities(attributes)
        if purpose == "joint":
            bias -= means.shape[1] * LOG_TWO_PI / 2
        elif purpose == "distance":
            bias = without_empty_classes(np.zeros(len(means)), attributes)
        return Tables(scorers.quadratic(means, whitenings, bias))

    def _contributions(self, attributes: Attributes, rows: Table, pair: Pair) -> Parts:
        """Column j gets -z_j (Σ⁻¹ z)_j / 2, which gives it half of each cross term that it is in."""
        whitenings, bias = _densities(attributes)

        def term(X: Floats, classes: Array) -> Floats:
            centred = X - attributes["means_"][classes]
            for k in np.unique(classes):
                own = centred[classes == k]
                centred[classes == k] = own * (own @ whitenings[k] @ whitenings[k].T) / -2
            return centred

        return dense_parts(rows, pair, pair.gap(bias), term)

    def _given(self, means: Floats, covariances: Any, order: Codes, priors: Floats) -> Attributes:
        matrices = parameter_array(
            covariances, "covariances (a matrix for each class)", (*means.shape, means.shape[1])
        )[order]
        whitenings = [_full_whitening(root_of(matrix, "Each covariance")) for matrix in matrices]
        return {"means_": means, "priors_": priors, "covariance_": list(matrices), "whitenings": whitenings}

    def _assigned(self, fitted: Fitted, name: str, value: Any) -> Fitted:
        old = fitted.attributes
        if name == "covariance_":
            given = self._given(old["means_"], value, np.arange(len(old["means_"]), dtype=np.int32), old["priors_"])
            return fitted.without("scalings_", "rotations_").with_(**given)
        if name in ("scalings_", "rotations_") and "whitenings" in old:
            fitted = fitted.with_(**_eigendecompositions(fitted)).without("whitenings")
        return fitted.with_(**{name: read_priors(value, old["classes_"]) if name == "priors_" else value})


def _densities(attributes: Attributes) -> tuple[list[Floats], Floats]:
    """Each class's whitening matrix, and its log prior minus half its log determinant."""
    whitenings = attributes.get("whitenings") or [
        _full_whitening(np.sqrt(values)[:, None] * vectors.T)
        for values, vectors in zip(attributes["scalings_"], attributes["rotations_"], strict=True)
    ]
    log_determinants = np.array([each.log_determinant for each in whitenings])
    return [each.matrix for each in whitenings], log_priors(attributes["priors_"], attributes) - log_determinants / 2


def _full_whitening(root: Floats) -> Whitening:
    whitening = whitening_of(root, np.zeros(root.shape[1]), EPSILON)
    if whitening.rank < root.shape[1]:
        raise SingularCovariance("A class's covariance matrix is not full rank. Each must be positive definite.")
    return whitening


def _eigendecompositions(fitted: Fitted) -> Attributes:
    if "axes" not in fitted.derived:
        # Σ = (W Wᵀ)⁻¹, so its eigenvectors are W's left singular vectors, in reverse.
        parts = [svd(each.matrix)[:2] for each in fitted.attributes["whitenings"]]
        axes = {"rotations_": [u[:, ::-1] for u, _ in parts], "scalings_": [s[::-1] ** -2.0 for _, s in parts]}
        fitted.derived["axes"] = axes
    return fitted.derived["axes"]
