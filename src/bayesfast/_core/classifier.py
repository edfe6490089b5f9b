"""The methods that every generative model has: rows -> statistics -> parameters -> scores."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from bayesfast._core.estimator import Estimator
from bayesfast._core.explanation import Explanation, compared_classes
from bayesfast._core.learner import Learner, P, S, require_equal, require_same_classes, summary_of
from bayesfast._core.locks import writing
from bayesfast._core.state import FittedState, PriorChange, Schema, Summary
from bayesfast._input.alignment import named_classes
from bayesfast._input.labels import read_labels
from bayesfast._input.numeric import NumericReader
from bayesfast._input.priors import normalised, read_priors
from bayesfast._parameters.priors import Priors
from bayesfast._scoring.predictor import Predictor, Reader, Scoring
from bayesfast._sklearn_compat import unless
from bayesfast._statistics.batch import LabelledBatch
from bayesfast._typing import Array, Data, Floats, Positions


@dataclass(frozen=True)
class NumericInput:
    """What a model of numeric columns takes."""

    fits_sparse: bool = False
    scores_sparse: bool = False
    scorer_refuses_negatives: bool = False  # so that the error about such a row names the negative value


class BayesClassifier(Estimator[S, P]):
    """A model supplies `_collect` and `_estimate`, and declares its hyperparameters and fitted attributes.

    The other hooks have defaults, which suit a model of numeric columns with a `priors` hyperparameter.
    """

    _input: ClassVar[NumericInput] = NumericInput()

    @abstractmethod
    def _collect(self, batch: LabelledBatch[Any]) -> S:
        """The statistics of one batch."""

    @abstractmethod
    def _estimate(self, summary: Summary[S], priors: Priors) -> P:
        """The parameters. Raise `TooLittleData` if more rows could cure what is wrong."""

    def _why_not_mergeable(self) -> str | None:
        """A reason if, with these hyperparameters, the statistics need all the rows at once."""
        return None

    # Hooks for a model whose priors are not simply one hyperparameter.

    def _requested_priors(self) -> Data:
        """None or "empirical", "uniform", or the priors themselves."""
        return getattr(self, self._compat.prior_hyperparameter)

    def _requesting(self, priors: Floats) -> Self:
        """An unfitted model like this one, whose hyperparameters ask for these priors."""
        return clone(self).set_params(**{self._compat.prior_hyperparameter: priors.tolist()})

    # Hooks for a model whose rows are not numeric columns.

    def _training_reader(self, earlier: Summary[S] | None) -> Reader:
        return self._numeric_reader(self._input.fits_sparse, earlier.schema if earlier else None)

    def _scoring_reader(self, state: FittedState[S, P], n_features: int) -> Reader:
        return self._numeric_reader(self._input.scores_sparse, replace(state.schema, n_features=n_features))

    def _describe(self, rows: Any, classes: Array) -> Schema:
        """What the first batch fixes about the input."""
        names = None if rows.reader.names is None else np.array(rows.reader.names, object)
        return Schema(classes, rows.n_columns, names, rows.single_precision)

    # Hooks for a model whose later batches may bring new columns.

    def _require_same_columns(self, first: Schema, second: Schema) -> None:
        require_equal(
            *({"n_features_in_": each.n_features, "feature_names_in_": each.feature_names} for each in (first, second))
        )

    def _grown_schema(self, schema: Schema, statistics: S) -> Schema:
        return schema

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn from these rows alone. If they are refused, the model stays as it was.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training rows.
        y : array-like of shape (n_samples,)
            Their classes: whole numbers, booleans or strings.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights. A weight of 2 is the row twice, and 0 leaves it out.

        Returns
        -------
        self
        """
        learner = Learner(self)
        with writing(self):
            return self._publish(learner.estimate(learner.summarise(X, y, sample_weight, is_all=True), is_all=True))

    @unless("_why_not_mergeable")
    def partial_fit(self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None) -> Self:
        """Add rows to those seen so far, with the same result as one `fit` on them all.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        classes : array-like, optional
            Every class that will occur. Required on the first call.

        Returns
        -------
        self
        """
        learner = Learner(self)
        with writing(self):
            if self.__sklearn_is_fitted__():
                earlier = summary_of(self._fitted_state(), type(self).__name__)
                if classes is not None:
                    require_same_classes(earlier.schema, classes)
                summary = learner.merge(earlier, learner.summarise(X, y, sample_weight, earlier=earlier))
            elif classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            else:
                declared, codes = read_labels(classes, "classes")
                summary = learner.summarise(X, y, sample_weight, classes=declared)
                summary = replace(
                    summary, schema=replace(summary.schema, classes_may_repeat=len(codes) > len(declared))
                )
            return self._publish(learner.estimate(summary, is_all=False))

    @unless("_why_not_mergeable")
    def merge(self, other: Self) -> Self:
        """Join what two models have learnt. Their classes may differ.

        Parameters
        ----------
        other : model
            A fitted model of the same type, with the same hyperparameters and columns.

        Returns
        -------
        model
            A new one, equal to one fitted on the rows of both.
        """
        name = type(self).__name__
        if type(other) is not type(self):
            raise TypeError(f"Cannot merge a {name} with a {type(other).__name__}. Use one kind of model.")
        require_equal(self.get_params(), other.get_params())
        merged: Self = clone(self)
        learner = Learner(merged)
        learner.check_hyperparameters()
        summary = learner.merge(summary_of(self._fitted_state(), name), summary_of(other._fitted_state(), name))
        return merged._publish(learner.estimate(summary, is_all=False))

    def with_priors(self, priors: Data) -> Self:
        """The same likelihoods with other class priors, which last through `partial_fit`.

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

    def predict_joint_log_proba(self, X: Data) -> Floats:
        """log p(x, class), of the cells that are present.

        Parameters
        ----------
        X : rows, in any form that `fit` takes

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._joint_predictor().scores(X)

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
        state = self._fitted_state()
        predictor, classes = self._predictor_of(state), state.schema.classes

        def explained(rows: Any) -> Explanation:
            pair = compared_classes(predictor.score_rows(rows, "scores"), classes, target, versus)
            with np.errstate(invalid="ignore"):
                baseline, values, names = state.usable_parameters.contributions(rows, pair)
            return Explanation(baseline, values, classes[pair.target], classes[pair.versus], names)

        return predictor.reader.read(X).run_checked(explained)

    def _predictor(self) -> Predictor:
        return self._state.predictors.get("posterior") or super()._predictor()  # one row feels every call

    def _predictor_of(self, state: FittedState[S, P]) -> Predictor:
        return self._packed(state, "posterior", lambda parameters: parameters.posterior_scoring())

    def _joint_predictor(self) -> Predictor:
        return self._packed(self._fitted_state(), "joint", lambda parameters: parameters.joint_scoring())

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

    def _numeric_reader(self, accepts_sparse: bool, schema: Schema | None) -> NumericReader:
        reader = NumericReader(type(self).__name__, accepts_sparse, self._input.scorer_refuses_negatives)
        if schema is None:
            return reader
        names = None if schema.feature_names is None else tuple(schema.feature_names)
        return replace(reader, n_columns=schema.n_features, names=names)

    def _assumed_priors(self) -> Floats:
        return self._fitted_state().usable_parameters.priors.shares

    def _chosen_priors(self) -> Floats | None:
        priors = self._fitted_state().usable_parameters.priors
        return priors.shares if priors.are_chosen else None

    def _estimated_from(self, state: FittedState[S, P], statistics: S) -> FittedState[S, P]:
        """The state that assigned statistics give."""
        self._check_hyperparameters()
        return Learner(self).estimate(Summary(state.schema, statistics, state.prior_change), is_all=True)

    def _from_parameters(
        self, priors: Data, classes: Data, build: Callable[[Positions, Priors], P], **columns: Any
    ) -> Self:
        """A model like this one, without statistics. `build` gets the order that sorts the classes, and priors."""
        labels, ranks = read_labels(named_classes(classes, priors), "classes")
        order = np.argsort(ranks)
        values = normalised(read_priors(priors, labels[ranks]))[order]
        parameters = build(order, Priors.of(values, np.ones(len(labels), bool), are_chosen=True))
        return self._requesting(values)._publish(
            FittedState(Schema(self._compat.as_classes(labels), **columns), parameters)
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._input.fits_sparse
        return tags
