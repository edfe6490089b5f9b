"""Learning in steps: rows become a summary, summaries merge, and a summary becomes a fitted state.

`fit`, `partial_fit`, `merge` and `decay` are made of these steps. Whatever else fits a model, such as Dask or the text
model, goes through `Learner` too, and never calls a model's hooks itself.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from bayesfast._core.priors import choose_priors
from bayesfast._core.state import Derivation, FittedState, Schema, Summary
from bayesfast._errors import TooLittleData
from bayesfast._input.alignment import as_builtin
from bayesfast._input.labels import positions_in, read_labels, read_weights, require_same_length, show_labels, union_of
from bayesfast._kernels.input.labels import recode
from bayesfast._parameters.base import Parameters
from bayesfast._scoring.predictor import Reader
from bayesfast._statistics.batch import LabelledBatch, Statistics
from bayesfast._typing import Array, Codes, Data

if TYPE_CHECKING:
    from bayesfast._core.classifier import BayesClassifier


_IMMUTABLE = (str, int, float, type(None))
# Decay stops at this total weight, where any smoothing or new row outweighs the old rows, but their shares are exact.
_LEAST_TOTAL_WEIGHT = 1e-150


@dataclass(frozen=True)
class Learner[S: Statistics, P: Parameters]:
    """The steps under one model's hyperparameters. None of them changes that model."""

    model: BayesClassifier[S, P]

    def check_hyperparameters(self) -> None:
        self.model._check_hyperparameters()

    def why_not_mergeable(self) -> str | None:
        """The reason, if the model needs all its rows at once."""
        return self.model._why_not_mergeable()

    def summarise(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        earlier: Summary[S] | None = None,
        classes: Array | None = None,
        is_all: bool = False,
    ) -> Summary[S]:
        """The summary of one batch.

        It has the classes and columns of `earlier`; or else these `classes`; or else those that it holds. Unless it
        `is_all` the rows, its weights may all be 0.
        """
        model = self.model
        self.check_hyperparameters()
        present, batch = read_batch(
            type(model).__name__, model._training_reader(earlier), X, y, sample_weight, is_all=is_all
        )
        schema = (
            earlier.schema
            if earlier
            else model._describe(batch.X, model._compat.as_classes(present if classes is None else classes))
        )
        if earlier or classes is not None:
            _recode(batch.codes, present, schema.classes)
        return Summary(schema, model._collect(replace(batch, n_classes=len(schema.classes))))

    def merge(self, first: Summary[S], second: Summary[S]) -> Summary[S]:
        """The summary of both sets of rows, whose classes may differ."""
        classes = first.schema.classes
        if first.schema is not second.schema:
            classes = union_of(classes, second.schema.classes)
            self.model._require_same_columns(first.schema, second.schema)
        mine, theirs = (
            summary.statistics
            if np.array_equal(summary.schema.classes, classes)
            else summary.statistics.expanded(positions_in(classes, summary.schema.classes), len(classes))
            for summary in (first, second)
        )
        statistics = mine.merge(theirs)
        single_precision = first.schema.single_precision and second.schema.single_precision
        schema = replace(first.schema, classes=classes, single_precision=single_precision)
        return Summary(
            self.model._grown_schema(schema, statistics), statistics, first.prior_change or second.prior_change
        )

    def decay(self, summary: Summary[S], factor: float) -> Summary[S]:
        """The summary of the same rows, with each weight multiplied by `factor`."""
        total = max(float(summary.statistics.weight.sum()), _LEAST_TOTAL_WEIGHT)
        with np.errstate(under="ignore"):
            return replace(summary, statistics=summary.statistics.scaled(max(factor, _LEAST_TOTAL_WEIGHT / total)))

    def estimate(self, summary: Summary[S], *, is_all: bool) -> FittedState[S, P]:
        """The fitted state. Unless the summary `is_all` the rows, too few of them are an error only when scoring."""
        model, weight = self.model, summary.statistics.weight
        state = FittedState[S, P](summary.schema, None, summary.statistics, prior_change=summary.prior_change)
        try:
            if not weight.any():
                raise TooLittleData("All rows so far have weight 0. Add rows of positive weight with partial_fit.")
            priors = choose_priors(model._requested_priors(), weight, summary.schema.classes, model._compat)
            parameters = model._estimate(summary, priors)
        except TooLittleData as error:
            if is_all:
                raise
            return replace(state, pending_error=type(error)(*error.args))  # without the traceback, which holds the rows
        return replace(state, parameters=parameters, derivation=Derivation(self._copied_hyperparameters()))

    def model_with(self, state: FittedState[S, P]) -> Any:
        """A new model with these hyperparameters, in that state."""
        return clone(self.model)._publish(state)

    def part_with(self, state: FittedState[S, P], on_swap: Callable[[Any, Any], None]) -> Any:
        """The same as a part of another model, which hears (old state, new state) before each change to it."""
        part = clone(self.model)
        part._swap(state)
        part._on_swap = on_swap
        return part

    def fitted_state(self) -> FittedState[S, P]:
        """What the model has learnt so far."""
        return self.model._fitted_state()

    def _copied_hyperparameters(self) -> dict[str, Any]:
        """Copies, since the user may go on to edit a list of priors, say."""
        values = {name: getattr(self.model, name) for name in self.model._hyperparameters()}
        return {
            name: value if isinstance(value, _IMMUTABLE) else clone(value, safe=False) for name, value in values.items()
        }


def read_batch(
    model_name: str, reader: Reader, X: Data, y: Data, sample_weight: Data, *, is_all: bool
) -> tuple[Array, LabelledBatch[Any]]:
    """The classes in y, and the checked rows. Unless they are all the rows, their weights may all be 0."""
    if y is None:
        raise ValueError(f"This {model_name} estimator requires y to be passed, but the target y is None.")
    rows = reader.read(X)
    classes, codes = read_labels(y, warn=True)
    require_same_length(X=rows.n_rows, y=len(codes))
    weights = read_weights(sample_weight, rows.n_rows, allow_all_zero=not is_all)
    return classes, LabelledBatch(rows, codes, weights, len(classes))


def summary_of[S: Statistics](state: FittedState[S, Any], model_name: str) -> Summary[S]:
    if state.statistics is None:
        raise ValueError(
            f"This {model_name} was made from parameters, so it has no statistics to add to or to decay. "
            "Call fit instead."
        )
    return Summary(state.schema, state.statistics, state.prior_change)


def require_same_classes(schema: Schema, classes: Data) -> None:
    """A later call to `partial_fit` may repeat its first `classes`, and must then list them alike."""
    declared, codes = read_labels(classes, "classes")
    has_new_repeats = len(codes) > len(declared) and not schema.classes_may_repeat
    if has_new_repeats or not np.array_equal(declared, np.sort(schema.classes)):
        raise ValueError(
            f"classes={show_labels(declared[codes])} is not the same as on last call to partial_fit, which had "
            f"{show_labels(schema.classes)}. Leave it out or, to add classes, merge with a model that has them."
        )


def require_equal(mine: Mapping[str, Any], theirs: Mapping[str, Any]) -> None:
    """Refuse to merge models that differ in one of these values."""
    for name in sorted({*mine, *theirs}):
        values: list[Any] = [side.get(name) for side in (mine, theirs)]
        values = [type(value).__name__ if hasattr(type(value), "get_params") else as_builtin(value) for value in values]
        if not np.array_equal(*values):
            raise ValueError(f"Cannot merge models that differ in {name}: {values[0]!r:.80} and {values[1]!r:.80}.")


def _recode(codes: Codes, present: Array, declared: Array) -> None:
    """Renumber `codes` in place, from the classes present to the classes declared."""
    if present.dtype == declared.dtype and np.array_equal(present, declared):
        return
    positions = positions_in(declared, present)
    if (positions < 0).any():
        raise ValueError(
            f"The target label(s) {show_labels(present[positions < 0])} in y do not exist in the initial classes "
            f"{show_labels(declared)}. Declare every class on the first call to partial_fit."
        )
    recode(codes, positions)
