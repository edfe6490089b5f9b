"""How LDA and QDA estimate covariances: plain, shrunk, by Ledoit and Wolf, or by a user's estimator."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from bayesfast._core.attributes import (
    Hyperparameter,
)
from bayesfast._core.gaussian import DiscriminantClassifier
from bayesfast._input.constraints import (
    BOOLEAN,
    ESTIMATOR,
    FRACTION,
    NON_NEGATIVE,
    NONE,
    PRIORS,
    one_of,
)
from bayesfast._input.numeric import NumericRows
from bayesfast._parameters.base import NormalParameters
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.roots import add_roots, column_norms, root_of
from bayesfast._statistics.scatter import Scatter, deviations
from bayesfast._typing import Floats, Positions


def blended(root: Floats, share: float, deviation: Floats | float) -> Floats:
    """The root of (1 - share) Σ + share diag(deviation²)."""
    if not share:
        return root
    return add_roots(np.sqrt(1 - share) * root, np.diag(np.full(root.shape[1], np.sqrt(share) * deviation)))


def _ledoit_wolf(batch: LabelledBatch[NumericRows], scatter: Scatter, k: int, rows: Positions) -> Floats:
    """Shrink one class's correlations by the share of Ledoit and Wolf (2004), which weights extend naturally."""
    root = scatter.roots[k]
    deviation = column_norms(root)
    scale = np.where(deviation > 0, deviation, 1)
    standardised = root / scale
    squared_norm = np.sum((standardised @ standardised.T) ** 2)
    mean_variance = np.mean(deviation > 0)
    distance_to_target = squared_norm - len(scale) * mean_variance**2
    fourth_moment = sum(
        shares @ column_norms((block / scale).T) ** 4 for block, shares in deviations(batch, scatter.moments, rows)
    )
    sampling_error = (fourth_moment - squared_norm) / scatter.weight[k]
    share = min(max(sampling_error, 0) / distance_to_target, 1) if distance_to_target > 1e-12 else 0
    return blended(root, share, np.sqrt(mean_variance) * scale)


def _by_estimator(estimator: Any, batch: LabelledBatch[NumericRows], rows: Positions) -> Floats:
    if batch.weights is not None:
        weights = batch.weights[rows]
        if (weights != np.round(weights)).any() or weights.mean() > 1000:
            raise ValueError(
                "covariance_estimator takes no weights, so sample_weight must be whole numbers that average at most "
                "1,000, by which rows are repeated. Use shrinkage for other weights."
            )
        rows = np.repeat(rows, weights.astype(np.intp))
    fitted = clone(estimator, safe=False)
    fitted.fit(batch.X.dense_rows(rows))
    if not hasattr(fitted, "covariance_"):
        raise ValueError(
            f"{type(estimator).__name__} does not have a covariance_ attribute. Use one from sklearn.covariance."
        )
    return root_of(
        np.atleast_2d(fitted.covariance_).astype(np.float64), f"The covariance_ of {type(estimator).__name__}"
    )


class CovarianceClassifier[P: NormalParameters](DiscriminantClassifier[Scatter, P]):
    solver = Hyperparameter(one_of("svd", "eigen"))
    shrinkage = Hyperparameter(one_of("auto") | FRACTION | NONE)
    priors = Hyperparameter(PRIORS | NONE)
    store_covariance = Hyperparameter(BOOLEAN)
    tol = Hyperparameter(NON_NEGATIVE)
    covariance_estimator = Hyperparameter(ESTIMATOR | NONE)

    def _check_hyperparameters(self) -> None:
        super()._check_hyperparameters()
        if self.solver == "svd" and self.shrinkage is not None:
            raise NotImplementedError("shrinkage not supported with 'svd' solver. Use solver='eigen'.")
        if self.solver == "svd" and self.covariance_estimator is not None:
            raise ValueError(f"{self._compat.svd_refusal}. Use solver='eigen'.")
        if self.shrinkage and self.covariance_estimator is not None:
            raise ValueError(
                "covariance_estimator and shrinkage parameters are not None. Only one of the two can be set."
            )

    def _why_not_mergeable(self) -> str | None:
        if self.covariance_estimator is None and not isinstance(self.shrinkage, str):
            return None
        option = "shrinkage='auto'" if self.covariance_estimator is None else "covariance_estimator"
        return f"{option} needs all the rows at once. Call fit, or set shrinkage to a number."

    def _scatter(self, batch: LabelledBatch[NumericRows], *, pooled: bool) -> Scatter:
        if not self._why_not_mergeable():
            return Scatter.of(batch, pooled=pooled)
        scatter = Scatter.of(batch, pooled=False)
        roots = list(scatter.roots)
        for k, rows in enumerate(batch.rows_by_class()):
            if len(rows) and self.covariance_estimator is None:
                roots[k] = _ledoit_wolf(batch, scatter, k, rows)
            elif len(rows):
                roots[k] = _by_estimator(self.covariance_estimator, batch, rows)
        return replace(scatter, roots=roots)

    def _shrunk(self, root: Floats) -> Floats:
        """The root of (1 - s) Σ + s tr(Σ) / d I, for a fixed shrinkage s."""
        if not self.shrinkage or isinstance(self.shrinkage, str):
            return root
        return blended(root, self.shrinkage, float(np.sqrt(np.mean(column_norms(root) ** 2))))
