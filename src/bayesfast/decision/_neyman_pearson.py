"""A threshold whose true false-positive rate, or sensitivity, is within a limit, with a stated confidence."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, NamedTuple, NoReturn, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import UNUSED

from bayesfast._core.attributes import FittedAttribute, Hyperparameter
from bayesfast._input.constraints import ESTIMATOR, NONE, OPEN_FRACTION
from bayesfast._input.labels import read_weights, require_same_length, show_labels
from bayesfast._records import Shape
from bayesfast._scoring.predictor import Predictor, rescaling
from bayesfast._typing import Array, Codes, Data, Floats, Positions
from bayesfast.decision._groups import one_of_each_group
from bayesfast.decision._holdout import hold_out
from bayesfast.decision._labelled_costs import require_aligned_costs
from bayesfast.decision._loss import Loss
from bayesfast.decision._marker import marker_name, marker_predictor, read_marker
from bayesfast.decision._rows import in_memory
from bayesfast.decision._scores import HUGE, has_probabilities
from bayesfast.decision._thresholds import allowed_errors, cheapest_threshold, just_above, rows_needed, short_of_next
from bayesfast.decision._training import TrainingSet
from bayesfast.decision._wrapper import Wrapper, WrapperParameters, codes_among
from bayesfast.metrics._ranking import positive_code


class Guarantee(NamedTuple):
    """At most `max_rate` of the guarded class falls on the wrong side of the threshold."""

    guarded: int  # the class's position
    max_rate: float
    setting: str  # for messages, as is the rest
    rows: str
    remedy: str


def _actions_by_class(loss: Loss) -> Codes:
    """The position of the action that each class calls for."""
    if len(loss.actions) != 2:
        raise ValueError(
            f"A threshold chooses between two actions, but the loss has {show_labels(loss.actions)}. "
            "Use MinimumRiskClassifier for more."
        )
    first, second = loss.mean_matrix()
    if np.prod(np.sign(first - second)) >= 0:
        raise ValueError(
            f"Of the actions {show_labels(loss.actions)} in the loss, each must be the cheaper for one class, "
            "or there is nothing to decide."
        )
    return (second < first).astype(np.int32)


def _extra_costs(loss: Loss, actions: Codes, training: TrainingSet, rows: Positions) -> Floats:
    """What each of these rows adds to the cost by taking the second of `actions` in place of the first.

    They are weighted so that the classes are in the proportions of the whole training set.
    """
    codes = training.codes[rows]
    sizes = np.bincount(codes, minlength=2)
    if not sizes.all():
        raise ValueError(
            f"The loss needs held-out rows of both classes, but {training.classes.tolist()[sizes.argmin()]!r} has "
            "none. Add rows of that class."
        )
    before, after = (loss.take(rows).incurred(np.full(len(rows), action), codes) for action in actions)
    return (after - before) * (np.bincount(training.codes) / sizes)[codes]


@dataclass(frozen=True)
class NeymanPearsonParameters(WrapperParameters, record="neyman_pearson_parameters"):
    """The estimator is None for a marker."""

    threshold: float  # in log-odds for the positive class, or in the marker's units
    positive_label: Any
    marker_name: str | None = None
    costs: Loss | None = None
    class_actions: Annotated[Codes, Shape(2, kinds="i")] | None = None  # as from `_actions_by_class`

    def check(self) -> None:
        actions = None if self.class_actions is None else sorted(self.class_actions.tolist())
        if self.costs is not None and (actions != [0, 1] or len(self.costs.actions) != 2):
            raise ValueError("the actions do not suit the classes")

    def inner_getter(self, classes: Array) -> Callable[[], Predictor]:
        if self.estimator is not None:
            return super().inner_getter(classes)
        predictor = marker_predictor(self.marker_name, classes, classes.tolist().index(self.positive_label))
        return lambda: predictor

    def at_threshold(self, posterior: Predictor) -> Predictor:
        """The scores, moved so that the likelier class is the one on a row's side of the threshold."""
        shift = np.zeros(2)
        shift[posterior.labels.tolist().index(self.positive_label)] = -np.clip(self.threshold, -2 * HUGE, 2 * HUGE)
        return posterior.rescaled(rescaling(shift, floor=HUGE))

    def decider(self, posterior: Predictor) -> Predictor:
        decider = self.at_threshold(posterior)
        return decider if self.costs is None else replace(decider, labels=self.costs.actions[self.class_actions])

    @property
    def actions(self) -> Array | None:
        return None if self.costs is None else self.costs.actions

    @property
    def shown_loss(self) -> Array | None:
        return None if self.costs is None else self.costs.as_array()


def _refuse_assignment(value: Any) -> NoReturn:
    raise ValueError("The threshold was chosen for the fitted loss and actions. Set loss, and call fit again.")


class NeymanPearsonClassifier(Wrapper[NeymanPearsonParameters]):
    """Find as many positives as possible while the true false-positive rate stays within a limit.

    The threshold lies just above an order statistic of negatives that the estimator was not fitted on. The
    guarantee holds for any estimator and with tied scores, if new negatives are drawn like those. With `min_tpr` the
    classes change places: the threshold lies just below an order statistic of positives.

    Parameters
    ----------
    estimator : classifier with probabilities or a decision function, or None
        It is cloned and fitted. With `FrozenEstimator(model)` all the negatives set the threshold, so pass
        `fit` rows that the model has not seen. With None, X is one column of scores, such as a biomarker, that are
        higher for positives, and all the rows count.
    max_fpr : float, default=0.05
    min_tpr : float, optional
        Guarantee this sensitivity instead. `max_fpr` then plays no part.
    loss : mapping, frame or array-like, optional
        Of two actions, as in `MinimumRiskClassifier`. Of the thresholds that keep the guarantee, the rule takes the one
        that costs the least on held-out rows, and predicts those actions.
    confidence : float or None, default=0.95
        The probability that the limit holds. None takes the empirical point, with no guarantee.
    pos_label : label, optional
        Required unless the labels are booleans, {0, 1} or {-1, 1}.
    holdout : float, default=0.5
        The share of the guarded class that is held out; with a loss, of both classes.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    threshold_ : float
        A row is positive if its log-odds for `pos_label_` exceed this, or with no estimator, if its score does.
    pos_label_ : label
    estimator_ : the fitted estimator, if there is one
    actions_, loss_
        With a loss, as in `MinimumRiskClassifier`.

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

    estimator = Hyperparameter(ESTIMATOR | NONE)
    max_fpr = Hyperparameter(OPEN_FRACTION)
    min_tpr = Hyperparameter(OPEN_FRACTION | NONE)
    loss = Hyperparameter()
    confidence = Hyperparameter(OPEN_FRACTION | NONE)
    pos_label = Hyperparameter()
    holdout = Hyperparameter(OPEN_FRACTION)
    random_state = Hyperparameter()

    threshold_ = FittedAttribute[float]("threshold")
    pos_label_ = FittedAttribute[Any]("positive_label", convert=lambda label: label)
    actions_ = FittedAttribute[Array]("actions", convert=_refuse_assignment)
    loss_ = FittedAttribute[Array]("shown_loss", convert=_refuse_assignment)

    _needs_probabilities = False
    __metadata_request__fit: ClassVar[dict[str, Any]] = {"sample_weight": UNUSED}

    def __init__(
        self,
        estimator: Any,
        max_fpr: float = 0.05,
        *,
        min_tpr: float | None = None,
        loss: Data = None,
        confidence: float | None = 0.95,
        pos_label: Any = None,
        holdout: float = 0.5,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.max_fpr = max_fpr
        self.min_tpr = min_tpr
        self.loss = loss
        self.confidence = confidence
        self.pos_label = pos_label
        self.holdout = holdout
        self.random_state = random_state

    def fit(self, X: Data, y: Data, *, groups: Data = None, **params: Any) -> Self:  # type: ignore[override]
        """Fit the estimator and set the threshold. There are no weights, because the guarantee counts rows.

        Parameters
        ----------
        X : whatever the estimator takes
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,), optional
            A label that rows share if they belong together, such as copies of one message. Groups are held out whole,
            and one random row of each counts toward the guarantee.
        **params
            With scikit-learn's metadata routing enabled, whatever the estimator has requested.

        Returns
        -------
        self
        """
        return self._fit(X, y, None, groups, params)

    def _guarantee(self, positive: int) -> Guarantee:
        if self.min_tpr is None:
            return Guarantee(1 - positive, self.max_fpr, f"max_fpr={self.max_fpr}", "negatives", "raise max_fpr")
        max_rate = round(1 - float(self.min_tpr), 15)  # 1 - 0.9 falls short of 0.1
        return Guarantee(positive, max_rate or 1e-16, f"min_tpr={self.min_tpr}", "positives", "lower min_tpr")

    def _learn(self, training: TrainingSet) -> NeymanPearsonParameters:
        classes = training.classes
        if len(classes) != 2:
            raise ValueError(
                f"Only binary classification is supported. There are {len(classes)} classes, {show_labels(classes)}: "
                "compare one with the rest, or use MinimumRiskClassifier or MinimaxClassifier."
            )
        positive = positive_code(classes, self.pos_label)
        guarantee = self._guarantee(positive)
        guarded = guarantee.guarded
        costs = None if self.loss is None else Loss.read(self.loss, classes, X=training.X)
        loss = None if costs is None else costs.for_rows(training.X)
        class_actions = None if loss is None else _actions_by_class(loss)
        is_marker = training.estimator is None
        needs_fitting = not (is_marker or training.is_frozen)
        n_allowed = self._allowed_errors(training, guarantee, needs_fitting)

        random = check_random_state(self.random_state)
        model = training.estimator
        rows = np.arange(len(training.codes))
        if needs_fitting:
            kept, rows = hold_out(training, guarded, self.holdout, random, both_classes=loss is not None)
            model = kept.fit_estimator()
        counted = rows[training.codes[rows] == guarded]
        if training.groups is not None:
            counted = one_of_each_group(training.groups, counted, random)
        if loss is None and not is_marker:
            rows = counted

        # The scores rise toward the class that is not guarded, so that both guarantees are upper limits.
        sign = -1 if guarded == positive else 1
        name = marker_name(training.X, [] if costs is None else costs.columns) if is_marker else None
        if is_marker:
            scores = sign * read_marker(training.X, name)
        else:
            by_class = training.take(rows).scores_from(model)
            scores = by_class[:, 1 - guarded] - by_class[:, guarded]
        counted_scores = scores if rows is counted else scores[np.searchsorted(rows, counted)]
        statistic = float(np.partition(counted_scores, -n_allowed - 1)[-n_allowed - 1])
        threshold = just_above(statistic, counted_scores)
        if is_marker:
            threshold = short_of_next(threshold, statistic, scores)
        if loss is not None and class_actions is not None:
            extra_costs = _extra_costs(loss, class_actions[[guarded, 1 - guarded]], training, rows)
            threshold = cheapest_threshold(threshold, scores, extra_costs)
        return NeymanPearsonParameters(model, sign * threshold, classes.tolist()[positive], name, costs, class_actions)

    def _allowed_errors(self, training: TrainingSet, guarantee: Guarantee, needs_fitting: bool) -> int:
        n_all = int(training.class_sizes(training.used_rows())[guarantee.guarded])
        n_held_out = int(self.holdout * n_all) if needs_fitting else n_all
        if (n_allowed := allowed_errors(n_held_out, guarantee.max_rate, self.confidence)) >= 0:
            return n_allowed
        needed = rows_needed(guarantee.max_rate, self.confidence)
        units = guarantee.rows if training.groups is None else f"groups with {guarantee.rows}"
        in_all = f" ({math.ceil(needed / self.holdout)} in all, at holdout={self.holdout})" if needs_fitting else ""
        raise ValueError(
            f"{guarantee.setting} with confidence={self.confidence} needs {needed} held-out {units}{in_all}, "
            f"but there are {n_held_out}. Add {units}, {guarantee.remedy}, or lower confidence."
        )

    @property
    def _has_loss(self) -> bool:
        return self._fitted_state().usable_parameters.costs is not None

    def _decide(self, X: Data, loss: Data) -> tuple[Loss, Codes]:
        """For a rule with a loss: that loss, with the costs of X's rows, and the position of each row's action in it.

        Another `loss` for the same actions changes what they cost, but not the threshold.
        """
        state = self._fitted_state()
        parameters = state.usable_parameters
        if parameters.costs is None or parameters.class_actions is None:
            raise TypeError("the rule has no loss")
        require_aligned_costs(X, loss)
        X = in_memory(X)
        costs = parameters.costs
        if loss is not None:
            costs = Loss.read(loss, state.schema.classes, costs.actions, per_row=True, X=X)
        decider = replace(parameters.at_threshold(self._predictor_of(state)), labels=parameters.class_actions)
        return costs.for_rows(X), decider.run(X, "likeliest")

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The accuracy or, if the rule has a loss, minus the mean loss, so that higher is better.

        Parameters
        ----------
        X, y
            As in `fit`.
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        float
        """
        if not self._has_loss:
            return super().score(X, y, sample_weight)
        loss, actions = self._decide(X, None)
        true_classes = codes_among(self.classes_, y)
        require_same_length(X=len(actions), y=len(true_classes))
        weights = read_weights(sample_weight, len(actions))
        return 0.0 - float(np.average(loss.incurred(actions, true_classes), weights=weights))

    def _why_no_probabilities(self) -> str | None:
        if self.estimator is None:
            return "a marker has none. Give an estimator."
        return None if has_probabilities(self.estimator) else "the estimator has none. Wrap it in CalibratedClassifier."

    def decision_function(self, X: Data) -> Floats:
        """How far each row's log-odds or marker lie beyond the threshold, positive on the side of `classes_[1]`.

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
