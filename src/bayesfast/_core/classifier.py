"""The methods that every generative model has: rows -> statistics -> parameters -> scores."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from bayesfast._core.learner import Learner, require_equal, require_same_classes, summary_of
from bayesfast._core.locks import writing
from bayesfast._core.posterior import PosteriorClassifier
from bayesfast._core.state import FittedState, Schema, Summary
from bayesfast._input.alignment import named_classes
from bayesfast._input.constraints import FRACTION, Constraint, require_valid
from bayesfast._input.labels import read_labels
from bayesfast._input.numeric import NumericReader
from bayesfast._input.priors import normalised, read_priors
from bayesfast._parameters.base import Parameters
from bayesfast._parameters.priors import Priors
from bayesfast._scoring.predictor import Predictor, Reader
from bayesfast._sklearn_compat import unless
from bayesfast._statistics.batch import LabelledBatch, Statistics
from bayesfast._typing import Array, Data, Floats, Positions

_FACTOR = Constraint(
    "a number above 0 and at most 1", lambda value: FRACTION.accepts(value) and value > 0 and value is not True
)


@dataclass(frozen=True)
class NumericInput:
    """What a model of numeric columns takes."""

    fits_sparse: bool = False
    scores_sparse: bool = False
    scorer_refuses_negatives: bool = False  # so that the error about such a row names the negative value


class BayesClassifier[S: Statistics, P: Parameters](PosteriorClassifier[S, P]):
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

    def _learns_from_references(self) -> bool:
        """Whether it is fitted on whole sequences and scores fragments, so that training rows are no sample."""
        return False

    # Hooks for a model whose priors are not simply one hyperparameter.

    def _requested_priors(self) -> Data:
        """None or "empirical", "uniform", or the priors themselves."""
        return getattr(self, self._compat.prior_hyperparameter)

    def _requesting(self, priors: Floats) -> Self:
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

    @unless("_why_not_mergeable")
    def decay(self, factor: float) -> Self:
        """Let the rows so far count for less than those that `partial_fit` or `merge` will add.

        Parameters
        ----------
        factor : float
            Above 0 and at most 1. For a half-life of h batches, decay by 0.5 ** (1 / h) before each.

        Returns
        -------
        model
            A new one, equal to one fitted with every weight so far multiplied by `factor`.
        """
        require_valid("decay", "factor", factor, _FACTOR)
        decayed: Self = clone(self)
        learner = Learner(decayed)
        learner.check_hyperparameters()
        summary = learner.decay(summary_of(self._fitted_state(), type(self).__name__), float(factor))
        return decayed._publish(learner.estimate(summary, is_all=False))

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

    def _joint_predictor(self) -> Predictor:
        return self._packed(self._fitted_state(), "joint", lambda parameters: parameters.joint_scoring())

    def _numeric_reader(self, accepts_sparse: bool, schema: Schema | None) -> NumericReader:
        reader = NumericReader(type(self).__name__, accepts_sparse, self._input.scorer_refuses_negatives)
        if schema is None:
            return reader
        names = None if schema.feature_names is None else tuple(schema.feature_names)
        return replace(reader, n_columns=schema.n_features, names=names)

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
