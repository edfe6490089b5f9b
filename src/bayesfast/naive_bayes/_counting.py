"""Naive Bayes for word counts and for presence or absence, on dense or sparse rows."""

from typing import Any, ClassVar

import numpy as np

from bayesfast._input.options import BOOLEAN, NON_NEGATIVE, NONE, Option
from bayesfast._input.priors import log_of
from bayesfast._input.tables import Table
from bayesfast._model.base import Purpose, Tables, without_empty_classes
from bayesfast._model.explanation import Pair, Parts, linear_parts
from bayesfast._model.fitted import Attributes, Fitted
from bayesfast._parameters.smoothing import log_shares
from bayesfast._scoring import scorers
from bayesfast._scoring.predictor import Predictor
from bayesfast._statistics.counts import Counts
from bayesfast._statistics.sample import Sample
from bayesfast._typing import Data, Floats
from bayesfast.naive_bayes._discrete import DiscreteNB


class _CountingNB(DiscreteNB[Counts]):
    feature_count_: Floats
    feature_log_prob_: Floats

    _fits_sparse = _scores_sparse = True
    _count_attributes: ClassVar[dict[str, str]] = {"class_count_": "weight", "feature_count_": "per_class"}

    def _collect(self, sample: Sample[Table]) -> Counts:
        return Counts.of(sample)

    def _tables(self, attributes: Attributes, purpose: Purpose) -> Tables:
        weights = attributes["feature_log_prob_"]
        return Tables(scorers.log_linear(weights, self._bias(attributes), relative=purpose == "posterior"))

    def _contributions(self, attributes: Attributes, rows: Table, pair: Pair) -> Parts:
        return linear_parts(rows, pair, attributes["feature_log_prob_"], self._bias(attributes))


class MultinomialNB(_CountingNB):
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

    Examples
    --------
    >>> model = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
    >>> model.predict_proba([[1, 0]]).round(2).tolist()
    [[0.8, 0.2]]
    """

    def _likelihoods(self, statistics: Counts, alpha: Floats, known: Attributes) -> Attributes:
        """Laplace-smoothed word probabilities: (N_ij + α) / (N_i + αV)."""
        return {"feature_count_": statistics.per_class, "feature_log_prob_": log_shares(statistics.per_class, alpha)}


class ComplementNB(_CountingNB):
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
    feature_count_, class_count_, class_log_prior_
        As in `MultinomialNB`.

    Examples
    --------
    >>> ComplementNB().fit([[3, 0], [0, 3]], ["ham", "spam"]).predict([[0, 2]]).tolist()
    ['spam']
    """

    feature_all_: Floats

    _options: ClassVar[dict[str, Option]] = {**DiscreteNB._options, "norm": BOOLEAN}
    _lasting_attributes = ("imposed_log_prior",)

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

    def _likelihoods(self, statistics: Counts, alpha: Floats, known: Attributes) -> Attributes:
        """Weights -log θ, where θ is the smoothed word probability in all the other classes."""
        counts = statistics.per_class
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
        return {"feature_count_": counts, "feature_all_": running, "feature_log_prob_": weights}

    def _bias(self, attributes: Attributes) -> Floats:
        if len(attributes["classes_"]) == 1:
            return super()._bias(attributes)
        return without_empty_classes(
            attributes.get("imposed_log_prior", np.zeros(len(attributes["classes_"]))), attributes
        )

    def _given_priors(self) -> Floats | None:
        return self._priors() if "imposed_log_prior" in self._usable_state().attributes else None

    def _reprioritised(self, fitted: Fitted, priors: Floats) -> Fitted:
        return super()._reprioritised(fitted, priors).with_(imposed_log_prior=log_of(priors * len(priors)))


class BernoulliNB(_CountingNB):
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
    class_count_, class_log_prior_
        As in `MultinomialNB`.

    Examples
    --------
    >>> BernoulliNB().fit([[5, 0], [0, 1]], ["ham", "spam"]).predict_proba([[2, 0]]).round(2).tolist()
    [[0.8, 0.2]]
    """

    _options: ClassVar[dict[str, Option]] = {**DiscreteNB._options, "binarize": NON_NEGATIVE | NONE}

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

    def _collect(self, sample: Sample[Table]) -> Counts:
        return Counts.of(sample, self.binarize)

    def _likelihoods(self, statistics: Counts, alpha: Floats, known: Attributes) -> Attributes:
        """P(present) = (N_ij + α) / (N_i + 2α). Absence is counted directly, since 1 - P would cancel."""
        counts, weight = statistics.per_class, statistics.weight
        if (excess := counts.max(axis=1) - weight > 1e-9 * weight).any():
            raise ValueError(
                f"Column {np.argmax(counts[np.argmax(excess)])} of X has values above 1, "
                "which binarize=None does not allow. Set a threshold, such as binarize=0."
            )
        totals = weight[:, None] + 2 * alpha
        return {
            "feature_count_": counts,
            "feature_log_prob_": log_shares(counts, alpha, totals),
            "log_absent": log_shares(counts, alpha, totals, taken_from=weight),
        }

    def _tables(self, attributes: Attributes, purpose: Purpose) -> Tables:
        present, absent = attributes["feature_log_prob_"], _log_absent(attributes)
        bias, relative = self._bias(attributes), purpose == "posterior"
        return Tables(scorers.log_linear(present, bias, log_absent=absent, threshold=self.binarize, relative=relative))

    def _contributions(self, attributes: Attributes, rows: Table, pair: Pair) -> Parts:
        """A column contributes what its presence adds to a row that has nothing, so sparse rows stay sparse."""
        present, absent = attributes["feature_log_prob_"], _log_absent(attributes)
        certain = np.isneginf(absent)
        absent = np.where(certain, 0, absent)
        parts = linear_parts(
            rows, pair, present - absent, self._bias(attributes) + absent.sum(axis=1), threshold=self.binarize
        )
        if not certain.any():
            return parts
        # With alpha=0, lacking a column that a class always has rules that class out.
        found = scorers.linear(certain.astype(np.float64), -certain.sum(axis=1), threshold=self.binarize)
        lacking = Predictor(rows.reader, found, attributes["classes_"]).score_rows(rows, "scores") < 0
        vetoes = [np.where(lacking[np.arange(rows.n_rows), side], -np.inf, 0) for side in pair]
        return parts._replace(baseline=parts.baseline + vetoes[0] - vetoes[1])

    def _assigned(self, fitted: Fitted, name: str, value: Any) -> Fitted:
        return super()._assigned(fitted.without("log_absent") if name == "feature_log_prob_" else fitted, name, value)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.binarize is None
        return tags


def _log_absent(attributes: Attributes) -> Floats:
    return (
        attributes["log_absent"] if "log_absent" in attributes else log_of(-np.expm1(attributes["feature_log_prob_"]))
    )
