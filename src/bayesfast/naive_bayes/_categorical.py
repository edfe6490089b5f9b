"""Naive Bayes for columns of category codes."""

from typing import Any, ClassVar

import numpy as np

from bayesfast._input.labelled import by_column
from bayesfast._input.options import ARRAY, MAPPING, NON_NEGATIVE, NONE, Option, integer_from
from bayesfast._input.tables import Table
from bayesfast._model.base import Purpose, Tables
from bayesfast._model.explanation import Pair, Parts, dense_parts
from bayesfast._model.fitted import Attributes
from bayesfast._parameters.smoothing import log_shares
from bayesfast._scoring import scorers
from bayesfast._statistics.counts import CategoryCounts, column_starts, padded
from bayesfast._statistics.sample import Sample
from bayesfast._typing import Array, Data, Floats
from bayesfast.naive_bayes._discrete import DiscreteNB


class CategoricalNB(DiscreteNB[CategoryCounts]):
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
    class_count_, class_log_prior_
        As in `MultinomialNB`.

    Examples
    --------
    >>> CategoricalNB().fit([[0, 2], [1, 0]], ["no", "yes"]).predict([[1, 7]]).tolist()
    ['yes']
    """

    category_count_: list[Floats]
    feature_log_prob_: list[Floats]
    n_categories_: Array

    _options: ClassVar[dict[str, Option]] = {
        **DiscreteNB._options,
        "alpha": NON_NEGATIVE,
        "min_categories": integer_from(1) | ARRAY | MAPPING | NONE,
    }
    _scores_only_non_negative = True
    _count_attributes: ClassVar[dict[str, str]] = {"class_count_": "weight", "category_count_": "per_column"}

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

    def _collect(self, sample: Sample[Table]) -> CategoryCounts:
        return CategoryCounts.of(sample)

    def _likelihoods(self, statistics: CategoryCounts, alpha: Floats, known: Attributes) -> Attributes:
        """P(category | class) = (N_ict + α) / (N_ic + α × the column's categories)."""
        sizes = np.array([counts.shape[1] for counts in statistics.per_column], dtype=np.int64)
        if self.min_categories is not None:
            least = np.asarray(by_column(self.min_categories, "min_categories", known.get("feature_names_in_")))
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
        return {"category_count_": counts, "n_categories_": sizes, "feature_log_prob_": log_probabilities}

    def _tables(self, attributes: Attributes, purpose: Purpose) -> Tables:
        return Tables(scorers.categorical(attributes["feature_log_prob_"], self._bias(attributes)))

    def _contributions(self, attributes: Attributes, rows: Table, pair: Pair) -> Parts:
        tables = attributes["feature_log_prob_"]
        sizes = np.array([table.shape[1] for table in tables])
        stacked, starts = np.hstack([*tables, np.zeros((len(tables[0]), 1))]), sizes.cumsum() - sizes

        def term(X: Floats, classes: Array) -> Floats:
            return stacked[classes[:, None], np.where(sizes > X, starts + np.floor(X), -1).astype(np.intp)]

        return dense_parts(rows, pair, pair.gap(self._bias(attributes)), term)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags
