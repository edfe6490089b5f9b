"""Naive Bayes for word counts and for presence or absence, on dense or sparse rows."""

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
from bayesfast._core.learner import P
from bayesfast._core.state import Draft, FittedState, Summary
from bayesfast._input.constraints import (
    BOOLEAN,
    NON_NEGATIVE,
    NONE,
)
from bayesfast._input.numeric import NumericRows
from bayesfast._parameters.counts import BernoulliParameters, ComplementParameters, MultinomialParameters
from bayesfast._parameters.priors import Priors
from bayesfast._parameters.smoothing import log_shares
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._statistics.counts import Counts
from bayesfast._typing import Data, Floats
from bayesfast.naive_bayes._discrete import DiscreteNB
from bayesfast.naive_bayes._importances import (
    ImportanceAttribute,
    bernoulli_information,
    complement_information,
    multinomial_information,
)


class _CountingNB(DiscreteNB[Counts, P]):
    feature_count_ = StatisticAttribute[Floats]("per_class", BY_CLASS_AND_COLUMN)
    feature_log_prob_ = FittedAttribute[Floats]("log_probabilities", BY_CLASS_AND_COLUMN)

    _input = NumericInput(fits_sparse=True, scores_sparse=True)

    def _collect(self, batch: LabelledBatch[NumericRows]) -> Counts:
        return Counts.of(batch)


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
        return MultinomialParameters(priors, log_shares(summary.statistics.per_class, self._smoothing(summary.schema)))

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
            np.maximum(weights, np.log(np.finfo(np.float64).smallest_subnormal), out=weights)
        if self.norm:
            totals = weights.sum(axis=1, keepdims=True)
            weights /= np.where(totals == 0, 1, totals)
        else:
            np.negative(weights, out=weights)
        parameters = ComplementParameters.ignoring(priors, weights, running)
        if summary.prior_change is None:
            return parameters
        return parameters.with_priors(Priors.of(summary.prior_change.after, priors.has_rows, are_chosen=True))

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

    feature_log_prob_ = FittedAttribute[Floats]("log_probabilities", BY_CLASS_AND_COLUMN)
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
        if (excess := counts.max(axis=1) - weight > 1e-9 * weight).any():
            raise ValueError(
                f"Column {np.argmax(counts[np.argmax(excess)])} of X has values above 1, "
                "which binarize=None does not allow. Set a threshold, such as binarize=0."
            )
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
