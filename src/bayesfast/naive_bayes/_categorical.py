"""Naive Bayes for columns of category codes."""

from typing import Any

import numpy as np

from bayesfast import _sklearn_compat
from bayesfast._core.attributes import (
    FittedAttribute,
    Hyperparameter,
    StatisticAttribute,
    as_list_of_numbers,
)
from bayesfast._core.classifier import NumericInput
from bayesfast._core.state import Draft, FittedState, Summary
from bayesfast._input.alignment import by_column
from bayesfast._input.constraints import (
    ARRAY,
    MAPPING,
    NON_NEGATIVE,
    NONE,
    integer_from,
)
from bayesfast._input.numeric import NumericRows
from bayesfast._parameters.counts import CategoricalParameters
from bayesfast._parameters.priors import Priors
from bayesfast._parameters.smoothing import log_shares
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.counts import CategoryCounts, column_starts, padded
from bayesfast._typing import Array, Data, Floats
from bayesfast.naive_bayes._discrete import DiscreteNB
from bayesfast.naive_bayes._importances import ImportanceAttribute, categorical_information


class _CategoryCountAttribute(StatisticAttribute[list[Floats]]):
    """The counts, with zeros for the categories that only `min_categories` asks for."""

    def read(self, state: FittedState[CategoryCounts, CategoricalParameters]) -> Any:
        if (counts := super().read(state)) is None:
            return None
        tables = state.usable_parameters.log_probabilities
        return [padded(column, table.shape[1]) for column, table in zip(counts, tables, strict=False)]


class CategoricalNB(DiscreteNB[CategoryCounts, CategoricalParameters]):
    """Naive Bayes for columns coded 0, 1, 2, ... A code above those seen in training is skipped.

    Parameters
    ----------
    alpha : float, default=1.0
        Added to every category's count.
    force_alpha, fit_prior, class_prior
        As in `MultinomialNB`.
    min_categories : int or array-like of shape (n_features,), optional
        The least number of categories in each column, whether or not training has them all.

    Attributes
    ----------
    category_count_, feature_log_prob_ : list of ndarray of shape (n_classes, n_categories)
        For each column, the weight and the smoothed log-probability of each category in each class.
    n_categories_ : ndarray of shape (n_features,)
    class_count_, class_log_prior_, feature_importances_
        As in `MultinomialNB`.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), "The elements of statistical learning", 2nd edition, section 6.6.3.

    Examples
    --------
    >>> CategoricalNB().fit([[0, 2], [1, 0]], ["no", "yes"]).predict([[1, 7]]).tolist()
    ['yes']
    """

    alpha = Hyperparameter(NON_NEGATIVE)
    min_categories = Hyperparameter(integer_from(1) | ARRAY | MAPPING | NONE)

    category_count_ = _CategoryCountAttribute("per_column", convert=as_list_of_numbers)
    feature_log_prob_ = FittedAttribute[list[Floats]]("log_probabilities", convert=as_list_of_numbers)
    n_categories_ = FittedAttribute[Array]("n_categories", convert=np.array)
    feature_importances_ = ImportanceAttribute(categorical_information)

    _compat = _sklearn_compat.CATEGORICAL_NB
    _input = NumericInput(scorer_refuses_negatives=True)

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Data = None,
        min_categories: Data = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.min_categories = min_categories

    def _collect(self, batch: LabelledBatch[NumericRows]) -> CategoryCounts:
        return CategoryCounts.of(batch)

    def _estimate(self, summary: Summary[CategoryCounts], priors: Priors) -> CategoricalParameters:
        """P(category | class) = (N_ict + α) / (N_ic + α × the column's categories)."""
        statistics, alpha = summary.statistics, self._smoothing(summary.schema)
        sizes = np.array([counts.shape[1] for counts in statistics.per_column], dtype=np.int64)
        if self.min_categories is not None:
            least = np.asarray(by_column(self.min_categories, "min_categories", summary.schema.feature_names))
            if least.dtype.kind not in "iu":
                raise ValueError(f"'min_categories' should have integral type, not {least.dtype}.")
            if least.shape not in ((), (1,), sizes.shape):
                raise ValueError(
                    f"'min_categories' should have shape {sizes.shape}, one for each column, not {least.shape}."
                )
            sizes = np.maximum(sizes, least.astype(np.int64))
        column_starts(sizes, len(statistics.weight))  # refuses a model that is too large
        counts = [padded(column, size) for column, size in zip(statistics.per_column, sizes.tolist(), strict=True)]
        stacked = np.hstack(counts)
        starts = np.concatenate([[0], sizes.cumsum()])
        totals = np.repeat(np.add.reduceat(stacked + alpha, starts[:-1], axis=1), sizes, axis=1)
        log_probabilities = np.split(log_shares(stacked, alpha, totals), starts[1:-1], axis=1)
        return CategoricalParameters(priors, log_probabilities, sizes)

    def _assemble(self, draft: Draft) -> CategoricalParameters:
        priors = DiscreteNB.class_log_prior_.of_draft(draft)
        return CategoricalParameters(priors, draft.require("feature_log_prob_"), None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags
