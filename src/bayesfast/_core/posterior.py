"""The methods of every model that has priors and a posterior, however it is fitted."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

from sklearn.base import clone

from bayesfast._core.estimator import Estimator
from bayesfast._core.explainer import Explainer
from bayesfast._core.explanation import Explanation
from bayesfast._core.state import FittedState, PriorChange
from bayesfast._input.priors import normalised, read_priors
from bayesfast._parameters.base import PosteriorParameters
from bayesfast._parameters.priors import Priors
from bayesfast._scoring.predictor import Predictor, Reader, Scoring
from bayesfast._typing import Array, Data, Floats


class PosteriorClassifier[S, P: PosteriorParameters](Estimator[S, P]):
    """A model supplies `fit`, which publishes a state, and `_scoring_reader`."""

    @abstractmethod
    def _scoring_reader(self, state: FittedState[S, P], n_features: int) -> Reader:
        """What checks the rows that this state scores."""

    def _requesting(self, priors: Floats) -> Self:
        """An unfitted model like this one, whose hyperparameters ask for these priors if any of them can."""
        return clone(self)

    def with_priors(self, priors: Data) -> Self:
        """The same evidence with other class priors, which last through any `partial_fit`.

        Parameters
        ----------
        priors : array-like of shape (n_classes,) or mapping
            In the order of `classes_`, or by label. They are scaled to sum to 1.

        Returns
        -------
        model
            A new one, whose posterior is this one's × new prior ÷ old prior, renormalised.
        """
        state = self._fitted_state()
        parameters = state.usable_parameters
        old = parameters.priors
        values = normalised(read_priors(priors, state.schema.classes))
        if not values[old.has_rows].any():
            raise ValueError(
                "These priors allow only classes that have had no rows. Give another class a positive prior."
            )
        before = state.prior_change.before if state.prior_change else old.probabilities if old.are_chosen else None
        state = state.with_parameters(parameters.with_priors(Priors.of(values, old.has_rows, are_chosen=True)))
        return self._requesting(values)._publish(replace(state, prior_change=PriorChange(before, values)))

    def predict(self, X: Data) -> Array:
        """The most probable class of each row. Exact ties go to the first class.

        Parameters
        ----------
        X : rows, in any form that `fit` takes

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._predictor().run(X, "likeliest")

    def predict_proba(self, X: Data) -> Floats:
        """P(class | x).

        Parameters
        ----------
        X : rows, in any form that `fit` takes

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            With columns in the order of `classes_`.
        """
        return self._predictor().run(X, "proba")

    def predict_log_proba(self, X: Data) -> Floats:
        """log P(class | x), exact even where the probability rounds to 0 or 1.

        Parameters
        ----------
        X : rows, in any form that `fit` takes

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._predictor().run(X, "log_proba")

    def predict_top(self, X: Data, k: int = 5) -> tuple[Array, Floats]:
        """Each row's k most probable classes, without the memory that `predict_proba` needs for them all.

        Parameters
        ----------
        X : rows, in any form that `fit` takes
        k : int, default=5
            From 1 up. A k above the number of classes gives them all.

        Returns
        -------
        labels : ndarray of shape (n_samples, min(k, n_classes))
            The most probable first. Exact ties go to the first class.
        probabilities : ndarray of the same shape
            As in `predict_proba`, so a row's sum falls short of 1 by the share of the other classes.
        """
        return self._predictor().top(X, k)

    def explain(self, X: Data, target: Any = None, versus: Any = None) -> Explanation:
        """Split each row's log P(target | x) - log P(versus | x) exactly among its columns, words or positions.

        Parameters
        ----------
        X : rows, in any form that `fit` takes
        target, versus : label or array-like of shape (n_samples,), optional
            By default, the predicted class and its best rival.

        Returns
        -------
        Explanation
        """
        explainer = self._explainer()
        classes = explainer.classes
        return explainer.read(X).run_checked(lambda rows: Explanation(*explainer.split(rows, target, versus), classes))

    def _explainer(self) -> Explainer:
        if explainer := self._state.predictors.get("explainer"):
            return explainer
        state = self._fitted_state()
        return state.predictors.setdefault("explainer", Explainer(self._predictor_of(state), state.usable_parameters))

    def _predictor(self) -> Predictor:
        return self._state.predictors.get("posterior") or super()._predictor()  # one row feels every call

    def _predictor_of(self, state: FittedState[S, P]) -> Predictor:
        return self._packed(state, "posterior", lambda parameters: parameters.posterior_scoring())

    def _packed(
        self, state: FittedState[S, P], name: str, scoring_of: Callable[[P], Scoring], *, by_class: bool = True
    ) -> Predictor:
        """The predictor that the state keeps under this name, packed on first use."""
        if predictor := state.predictors.get(name):
            return predictor
        scorer, rescalings, shared_term = scoring_of(state.usable_parameters)
        classes = state.schema.classes
        if by_class and classes.shape != (scorer.n_classes,):
            raise ValueError(
                f"classes_ must have one label for each of the {scorer.n_classes} classes of the parameters."
            )
        reader = self._scoring_reader(state, scorer.n_features)
        float32_output = self._compat.float32_output and state.schema.single_precision
        predictor = Predictor(reader, scorer, classes, float32_output, rescalings, shared_term=shared_term)
        return state.predictors.setdefault(name, predictor)

    def _assumed_priors(self) -> Floats:
        return self._fitted_state().usable_parameters.priors.shares

    def _chosen_priors(self) -> Floats | None:
        priors = self._fitted_state().usable_parameters.priors
        return priors.shares if priors.are_chosen else None
