"""Naive Bayes for word counts and for presence or absence, on dense or sparse rows."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from bayesfast._core.attributes import (
    BY_CLASS_AND_COLUMN,
    BY_COLUMN,
    FittedAttribute,
    Hyperparameter,
    PriorAttribute,
    StatisticAttribute,
)
from bayesfast._core.classifier import NumericInput
from bayesfast._core.state import Draft, FittedState, Summary
from bayesfast._input.constraints import (
    BOOLEAN,
    NON_NEGATIVE,
    NONE,
)
from bayesfast._input.numeric import NumericRows
from bayesfast._parameters.base import Parameters
from bayesfast._parameters.counts import BernoulliParameters, ComplementParameters, MultinomialParameters
from bayesfast._parameters.priors import Priors
from bayesfast._parameters.smoothed_tables import BernoulliTable, ComplementTable, MultinomialTable, SmoothedTable
from bayesfast._parameters.smoothing import LEAST_LOG_SHARE, log_shares
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.count_tables import CountTable, as_dense, in_best_form
from bayesfast._statistics.counts import Counts
from bayesfast._statistics.sparse_table import SparseTable
from bayesfast._typing import Data, Floats
from bayesfast.naive_bayes._discrete import DiscreteNB
from bayesfast.naive_bayes._importances import (
    ImportanceAttribute,
    bernoulli_information,
    complement_information,
    multinomial_information,
)

_MOST_LISTED_CELLS = 1 << 23


class _TableAttribute(FittedAttribute[Floats]):
    """Shows a table as an array. If the model holds it in a sparse form, that array is built when first read."""

    def read(self, state: FittedState[Counts, Any]) -> Any:
        table = super().read(state)
        return None if table is None else as_dense(table)


class _CountAttribute(_TableAttribute, StatisticAttribute[Floats]):
    """The same for the counts."""


class _CountingNB[P: Parameters](DiscreteNB[Counts, P]):
    feature_count_ = _CountAttribute("per_class", BY_CLASS_AND_COLUMN)
    feature_log_prob_ = _TableAttribute("log_probabilities", BY_CLASS_AND_COLUMN)

    _input = NumericInput(fits_sparse=True, scores_sparse=True)

    def _collect(self, batch: LabelledBatch[NumericRows]) -> Counts:
        return Counts.of(batch)

    def _estimated_from(self, state: FittedState[Counts, P], statistics: Counts) -> FittedState[Counts, P]:
        return super()._estimated_from(state, Counts(statistics.weight, in_best_form(statistics.per_class)))

    def __dir__(self) -> Iterable[str]:
        """Without the large arrays of a sparse model. A notebook reads all that is listed, merely to show the model."""
        state = self._state
        if isinstance(state, Draft):
            return super().__dir__()
        tables = {
            "feature_count_": getattr(state.statistics, "per_class", None),
            "feature_log_prob_": getattr(state.parameters, "log_probabilities", None),
        }
        hidden = {
            name
            for name, table in tables.items()
            if isinstance(table, SparseTable | SmoothedTable) and math.prod(table.shape) > _MOST_LISTED_CELLS
        }
        return [name for name in object.__dir__(self) if name not in hidden and hasattr(self, name)]


class MultinomialNB(_CountingNB[MultinomialParameters]):
    """Naive Bayes for counts, such as words in documents.

    Parameters
    ----------
    alpha : float or array-like of shape (n_features,), default=1.0
        Added to every count. With 0, a word that a class never had rules that class out.
    force_alpha : bool, default=True
        If False, an `alpha` below 1e-10 is raised to 1e-10, with a warning.
    fit_prior : bool, default=True
        Take the priors from the data. If False, they are uniform.
    class_prior : array-like of shape (n_classes,) or mapping, optional
        Priors to use instead.

    Attributes
    ----------
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_features)
        Each column's weighted sum and smoothed log-probability in each class.
    class_count_, class_log_prior_ : ndarray of shape (n_classes,)
        The total weight and the log prior of each class.
    feature_importances_ : ndarray of shape (n_features,)
        How much each column alone says about the class. They sum to 1.

    References
    ----------
    McCallum and Nigam (1998), "A comparison of event models for naive Bayes text classification".

    Examples
    --------
    >>> model = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
    >>> model.predict_proba([[1, 0]]).round(2).tolist()
    [[0.8, 0.2]]
    """

    feature_importances_ = ImportanceAttribute(multinomial_information)

    def _estimate(self, summary: Summary[Counts], priors: Priors) -> MultinomialParameters:
        """Laplace-smoothed word probabilities: (N_ij + α) / (N_i + αV)."""
        counts, alpha = summary.statistics.per_class, self._smoothing(summary.schema)
        if isinstance(counts, SparseTable):
            return MultinomialParameters(priors, MultinomialTable(counts, np.array(alpha)))
        return MultinomialParameters(priors, log_shares(counts, alpha))

    def _assemble(self, draft: Draft) -> MultinomialParameters:
        return MultinomialParameters(DiscreteNB.class_log_prior_.of_draft(draft), draft.require("feature_log_prob_"))


class ComplementNB(_CountingNB[ComplementParameters]):
    """Naive Bayes that scores a class by how badly all the other classes fit (Rennie et al., 2003).

    It suits text with unbalanced classes. As in scikit-learn, the priors do not affect its
    predictions; `with_priors` does.

    Parameters
    ----------
    alpha, force_alpha, fit_prior, class_prior
        As in `MultinomialNB`.
    norm : bool, default=False
        Scale each class's weights to sum to 1.

    Attributes
    ----------
    feature_log_prob_ : ndarray of shape (n_classes, n_features)
        The weights: minus the log-probability of each column in the other classes.
    feature_all_ : ndarray of shape (n_features,)
        Each column's sum over all classes.
    feature_count_, class_count_, class_log_prior_, feature_importances_
        As in `MultinomialNB`.

    References
    ----------
    Rennie, Shih, Teevan and Karger (2003), "Tackling the poor assumptions of naive Bayes text classifiers".

    Examples
    --------
    >>> ComplementNB().fit([[3, 0], [0, 3]], ["ham", "spam"]).predict([[0, 2]]).tolist()
    ['spam']
    """

    norm = Hyperparameter(BOOLEAN)

    feature_all_ = FittedAttribute[Floats]("feature_totals", BY_COLUMN)
    class_log_prior_ = PriorAttribute("nominal_priors", logs=True)
    feature_importances_ = ImportanceAttribute(complement_information)

    def __init__(
        self,
        *,
        alpha: Data = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Data = None,
        norm: bool = False,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.norm = norm

    def _estimate(self, summary: Summary[Counts], priors: Priors) -> ComplementParameters:
        """Weights -log θ, where θ is the smoothed word probability in all the other classes."""
        counts, alpha = summary.statistics.per_class, self._smoothing(summary.schema)
        if isinstance(counts, SparseTable):
            table = ComplementTable(counts, np.array(alpha), bool(self.norm))
            parameters = ComplementParameters.ignoring(priors, table, table.feature_sums.whole)
        else:
            parameters = ComplementParameters.ignoring(priors, *self._dense_weights(counts, alpha))
        if summary.prior_change is None:
            return parameters
        return parameters.with_priors(Priors.of(summary.prior_change.after, priors.has_rows, are_chosen=True))

    def _dense_weights(self, counts: Floats, alpha: Floats) -> tuple[Floats, Floats]:
        """The weights, and each column's sum."""
        # Sum the classes before and after each one: the total minus its own count could cancel.
        others, running = np.zeros(counts.shape), counts[-1].copy()
        for k in range(1, len(counts)):
            np.add(others[k - 1], counts[k - 1], out=others[k])
        for k in reversed(range(len(counts) - 1)):
            others[k] += running
            running += counts[k]
        weights = log_shares(others, alpha, out=others)
        if not np.all(alpha > 0):
            # No other class has the word. The weight would be infinite, and two such words inf - inf.
            weights = np.where(np.isneginf(weights).all(axis=1, keepdims=True), -np.log(counts.shape[1]), weights)
            np.maximum(weights, LEAST_LOG_SHARE, out=weights)
        if self.norm:
            totals = weights.sum(axis=1, keepdims=True)
            weights /= np.where(totals == 0, 1, totals)
        else:
            np.negative(weights, out=weights)
        return weights, running

    def _assemble(self, draft: Draft) -> ComplementParameters:
        unused_priors = Priors.of(np.ones(len(draft.has_rows)), draft.has_rows, are_chosen=False)
        return ComplementParameters.ignoring(unused_priors, draft.require("feature_log_prob_"), None)


class BernoulliNB(_CountingNB[BernoulliParameters]):
    """Naive Bayes for columns that are present or absent. Absence counts as evidence too.

    Parameters
    ----------
    alpha, force_alpha, fit_prior, class_prior
        As in `MultinomialNB`.
    binarize : float or None, default=0.0
        A value above this is present. None means that X already holds 0 and 1.

    Attributes
    ----------
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_features)
        The weight of the rows that have each column, and its smoothed log-probability.
    class_count_, class_log_prior_, feature_importances_
        As in `MultinomialNB`.

    References
    ----------
    McCallum and Nigam (1998), "A comparison of event models for naive Bayes text classification".

    Examples
    --------
    >>> BernoulliNB().fit([[5, 0], [0, 1]], ["ham", "spam"]).predict_proba([[2, 0]]).round(2).tolist()
    [[0.8, 0.2]]
    """

    binarize = Hyperparameter(NON_NEGATIVE | NONE, field="threshold")

    feature_log_prob_ = _TableAttribute("log_probabilities", BY_CLASS_AND_COLUMN)
    feature_importances_ = ImportanceAttribute(bernoulli_information)

    def __init__(
        self,
        *,
        alpha: Data = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Data = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.binarize = binarize

    def _collect(self, batch: LabelledBatch[NumericRows]) -> Counts:
        return Counts.of(batch, self.binarize)

    def _estimate(self, summary: Summary[Counts], priors: Priors) -> BernoulliParameters:
        """P(present) = (N_ij + α) / (N_i + 2α). Absence is counted directly, since 1 - P would cancel."""
        counts, weight = summary.statistics.per_class, summary.statistics.weight
        alpha = self._smoothing(summary.schema)
        if (column := _column_above(counts, weight * (1 + 1e-9))) is not None:
            raise ValueError(
                f"Column {column} of X has values above 1, "
                "which binarize=None does not allow. Set a threshold, such as binarize=0."
            )
        if isinstance(counts, SparseTable):
            return BernoulliParameters(priors, BernoulliTable(counts, np.array(alpha), weight), None, self.binarize)
        totals = weight[:, None] + 2 * alpha
        log_absent = log_shares(counts, alpha, totals, taken_from=weight)
        return BernoulliParameters(priors, log_shares(counts, alpha, totals), log_absent, self.binarize)

    def _assemble(self, draft: Draft) -> BernoulliParameters:
        priors = DiscreteNB.class_log_prior_.of_draft(draft)
        return BernoulliParameters(priors, draft.require("feature_log_prob_"), None, self.binarize)

    @feature_log_prob_.on_assignment
    def _assign_presence(self, state: FittedState[Counts, Any], log_probabilities: Floats) -> FittedState[Counts, Any]:
        return state.with_fields(log_probabilities=log_probabilities, exact_log_absent=None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.binarize is None
        return tags


def _column_above(counts: CountTable, limits: Floats) -> int | None:
    """A column in which some class's count is above that class's limit, if there is one."""
    if isinstance(counts, SparseTable):
        is_above = counts.values > limits[counts.classes]
        return int(counts.features()[is_above.argmax()]) if is_above.any() else None
    is_above = counts.max(axis=1) > limits
    return int(counts[is_above.argmax()].argmax()) if is_above.any() else None
