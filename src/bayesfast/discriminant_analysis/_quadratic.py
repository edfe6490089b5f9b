"""Quadratic discriminant analysis: Gaussian classes, each with its own covariance."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayesfast import _sklearn_compat
from bayesfast._core.attributes import (
    BY_CLASS_AND_COLUMN,
    COVARIANCES,
    FittedAttribute,
    Hyperparameter,
    PriorAttribute,
    as_list_of_numbers,
)
from bayesfast._core.gaussian import parameter_array
from bayesfast._core.state import Draft, FittedState, Summary
from bayesfast._errors import SingularCovariance, TooLittleData
from bayesfast._input.constraints import (
    FRACTION,
)
from bayesfast._input.numeric import NumericRows
from bayesfast._parameters.priors import Priors
from bayesfast._parameters.quadratic import PrincipalAxes, QuadraticParameters, full_whitening
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.roots import root_of, whitenings_of
from bayesfast._statistics.scatter import Scatter
from bayesfast._typing import Data, Floats, Positions
from bayesfast.discriminant_analysis._covariance import CovarianceClassifier, blended

_State = FittedState[Scatter, QuadraticParameters]


class QuadraticDiscriminantAnalysis(CovarianceClassifier[QuadraticParameters]):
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

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), "The elements of statistical learning", 2nd edition, section 4.3.

    Examples
    --------
    >>> model = QuadraticDiscriminantAnalysis().fit([[-1], [1], [-9], [9]], ["narrow", "narrow", "wide", "wide"])
    >>> model.predict([[0], [5], [-5]]).tolist()
    ['narrow', 'wide', 'wide']
    """

    reg_param = Hyperparameter(FRACTION)

    means_ = FittedAttribute[Floats]("means", BY_CLASS_AND_COLUMN)
    priors_ = PriorAttribute()
    covariance_ = FittedAttribute[list[Floats]]("covariances", COVARIANCES, as_list_of_numbers)
    scalings_ = FittedAttribute[list[Floats]]("axes.scalings", convert=as_list_of_numbers)
    rotations_ = FittedAttribute[list[Floats]]("axes.rotations", convert=as_list_of_numbers)

    _compat = _sklearn_compat.QDA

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

    def _collect(self, batch: LabelledBatch[NumericRows]) -> Scatter:
        return self._scatter(batch, pooled=False)

    def _estimate(self, summary: Summary[Scatter], priors: Priors) -> QuadraticParameters:
        statistics = summary.statistics
        classes, means = summary.schema.classes.tolist(), statistics.moments.mean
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
        covariances: list[Floats] | None = [root.T @ root for root in roots] if self.store_covariance else None
        return QuadraticParameters(priors, means, whitenings, covariances)

    def _known_parameters(
        self, means: Floats, covariances: Any, order: Positions, priors: Priors
    ) -> QuadraticParameters:
        shape = (*means.shape, means.shape[1])
        matrices = parameter_array(covariances, "covariances (a matrix for each class)", shape)[order]
        whitenings = [full_whitening(root_of(matrix, "Each covariance")) for matrix in matrices]
        return QuadraticParameters(priors, means, whitenings, list(matrices))

    def _assemble(self, draft: Draft) -> QuadraticParameters:
        axes = PrincipalAxes(draft.require("scalings_"), draft.require("rotations_"))
        priors = QuadraticDiscriminantAnalysis.priors_.of_draft(draft)
        return QuadraticParameters(priors, draft.require("means_"), axes, None)

    @covariance_.on_assignment
    def _assign_covariances(self, state: _State, covariances: list[Floats]) -> _State:
        old = state.usable_parameters
        return state.with_parameters(
            self._known_parameters(old.means, covariances, np.arange(len(old.means)), old.priors)
        )

    @scalings_.on_assignment
    def _assign_scalings(self, state: _State, scalings: list[Floats]) -> _State:
        return state.with_fields(shapes=replace(state.usable_parameters.axes, scalings=scalings))

    @rotations_.on_assignment
    def _assign_rotations(self, state: _State, rotations: list[Floats]) -> _State:
        return state.with_fields(shapes=replace(state.usable_parameters.axes, rotations=rotations))
