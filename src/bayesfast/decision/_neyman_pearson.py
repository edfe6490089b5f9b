"""A threshold whose true false-positive rate is within a limit, with a stated confidence."""

import bisect
import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import bdtr
from sklearn import get_config
from sklearn.utils import check_random_state

from bayesfast._core.attributes import FittedAttribute, Hyperparameter
from bayesfast._input.constraints import NONE, OPEN_FRACTION
from bayesfast._input.labels import show_labels
from bayesfast._scoring.predictor import Predictor, rescaling
from bayesfast._typing import Array, Data, Floats
from bayesfast.decision._scores import HUGE, has_probabilities
from bayesfast.decision._training import TrainingSet, weight_argument
from bayesfast.decision._wrapper import Wrapper, WrapperParameters
from bayesfast.metrics._ranking import positive_code

# How far the threshold lies above the order statistic, as a share of it. That exceeds even float32's rounding.
_MARGIN = 1e-6


def _allowed_false_positives(n_negatives: int, max_fpr: float, confidence: float | None) -> int:
    """How many held-out negatives may score above the threshold, or -1 if there are too few for any guarantee.

    The true rate exceeds the limit only if at most that many fell in the top `max_fpr` of their
    distribution, which has a binomial probability (Tong, Feng and Li, 2018).
    """
    counts = range(n_negatives)
    if confidence is None:
        return bisect.bisect_right(counts, max_fpr, key=lambda count: count / n_negatives) - 1
    return bisect.bisect_right(counts, 1 - confidence, key=lambda count: bdtr(count, n_negatives, max_fpr)) - 1


@dataclass(frozen=True)
class NeymanPearsonParameters(WrapperParameters, record="neyman_pearson_parameters"):
    threshold: float  # in log-odds for the positive class
    positive_label: Any

    def decider(self, posterior: Predictor) -> Predictor:
        shift = np.zeros(2)
        shift[posterior.labels.tolist().index(self.positive_label)] = -min(self.threshold, 2 * HUGE)
        return posterior.rescaled(rescaling(shift, floor=HUGE))


class NeymanPearsonClassifier(Wrapper[NeymanPearsonParameters]):
    """Find as many positives as possible while the true false-positive rate stays within a limit.

    The threshold lies just above an order statistic of negatives that the estimator was not fitted on. The
    guarantee holds for any estimator and with tied scores, if new negatives are drawn like those.

    Parameters
    ----------
    estimator : classifier with probabilities or a decision function
        It is cloned and fitted. With `FrozenEstimator(model)` all the negatives set the threshold, so pass
        `fit` rows that the model has not seen.
    max_fpr : float, default=0.05
    confidence : float or None, default=0.95
        The probability that the limit holds. None takes the empirical point, with no guarantee.
    pos_label : label, optional
        Required unless the labels are booleans, {0, 1} or {-1, 1}.
    holdout : float, default=0.5
        The share of the negatives that is held out.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    threshold_ : float
        A row is positive if its log-odds for `pos_label_` exceed this.
    pos_label_ : label
    estimator_ : the fitted estimator

    References
    ----------
    Tong, Feng and Li (2018), "Neyman-Pearson classification algorithms and NP receiver operating characteristics".

    Examples
    --------
    >>> from bayesfast import GaussianNB
    >>> y = np.arange(2000) % 2
    >>> X = np.random.default_rng(0).normal(3 * y)[:, None]
    >>> NeymanPearsonClassifier(GaussianNB(), max_fpr=0.01).fit(X, y).predict([[2.0], [3.5]]).tolist()
    [0, 1]
    """

    max_fpr = Hyperparameter(OPEN_FRACTION)
    confidence = Hyperparameter(OPEN_FRACTION | NONE)
    pos_label = Hyperparameter()
    holdout = Hyperparameter(OPEN_FRACTION)
    random_state = Hyperparameter()

    threshold_ = FittedAttribute[float]("threshold")
    pos_label_ = FittedAttribute[Any]("positive_label", convert=lambda label: label)

    _needs_probabilities = False

    def __init__(
        self,
        estimator: Any,
        max_fpr: float = 0.05,
        *,
        confidence: float | None = 0.95,
        pos_label: Any = None,
        holdout: float = 0.5,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.max_fpr = max_fpr
        self.confidence = confidence
        self.pos_label = pos_label
        self.holdout = holdout
        self.random_state = random_state

    def fit(self, X: Data, y: Data) -> Self:  # type: ignore[override]
        """Fit the estimator and set the threshold. There are no weights, because the guarantee counts rows.

        Parameters
        ----------
        X : whatever the estimator takes
        y : array-like of shape (n_samples,)

        Returns
        -------
        self
        """
        return super().fit(X, y)

    def _learn(self, training: TrainingSet) -> NeymanPearsonParameters:
        classes = training.classes
        if len(classes) != 2:
            raise ValueError(
                f"Only binary classification is supported. There are {len(classes)} classes, {show_labels(classes)}: "
                "compare one with the rest, or use MinimumRiskClassifier or MinimaxClassifier."
            )
        positive = positive_code(classes, self.pos_label)
        negatives = np.flatnonzero(training.codes != positive)
        n_held_out = len(negatives) if training.is_frozen else int(self.holdout * len(negatives))
        n_allowed = _allowed_false_positives(n_held_out, self.max_fpr, self.confidence)
        if n_allowed < 0:
            raise self._too_few_negatives(n_held_out, training.is_frozen)
        model = training.estimator
        if not training.is_frozen:
            random = check_random_state(self.random_state)
            negatives = np.sort(random.permutation(negatives)[:n_held_out])
            model = self._rows_to_fit(training, negatives, positive, random).fit_estimator()
        scores = training.take(negatives).scores_from(model)
        log_odds = scores[:, positive] - scores[:, 1 - positive]
        statistic = float(np.partition(log_odds, -n_allowed - 1)[-n_allowed - 1])
        statistic = max(statistic, -HUGE)
        threshold = statistic + _MARGIN * max(abs(statistic), min(1, float(np.median(np.abs(np.diff(scores)))) or 1))
        return NeymanPearsonParameters(model, threshold, classes.tolist()[positive])

    def _rows_to_fit(self, training: TrainingSet, held_out: Array, positive: int, random: Any) -> TrainingSet:
        """The rows left to fit on, with the classes still in proportion so that probabilities keep their meaning."""
        kept = np.ones(len(training.codes), bool)
        is_positive = training.codes == positive
        kept[held_out] = False
        # Under metadata routing, a pipeline takes weights only if its steps ask for them.
        if weight_argument(training.estimator) and not get_config()["enable_metadata_routing"]:
            n_negatives = np.count_nonzero(~is_positive)
            training = replace(training, weights=np.where(is_positive, 1, n_negatives / (n_negatives - len(held_out))))
        else:
            kept[random.permutation(np.flatnonzero(is_positive))[: int(self.holdout * is_positive.sum())]] = False
        return training.take(np.flatnonzero(kept))

    def _too_few_negatives(self, n_held_out: int, is_frozen: bool) -> ValueError:
        needed = 1 if self.confidence is None else math.ceil(math.log1p(-self.confidence) / math.log1p(-self.max_fpr))
        in_all = "" if is_frozen else f" ({math.ceil(needed / self.holdout)} in all, at holdout={self.holdout})"
        return ValueError(
            f"max_fpr={self.max_fpr} with confidence={self.confidence} needs {needed} held-out negatives{in_all}, "
            f"but there are {n_held_out}. Add negatives, raise max_fpr, or lower confidence."
        )

    def _why_no_probabilities(self) -> str | None:
        return None if has_probabilities(self.estimator) else "the estimator has none. Wrap it in CalibratedClassifier."

    def decision_function(self, X: Data) -> Floats:
        """How far each row's log-odds lie beyond the threshold, positive where `classes_[1]` is predicted.

        Parameters
        ----------
        X : whatever the estimator takes

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._predictors().decider.run(X, "log_odds")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = True
        return tags
