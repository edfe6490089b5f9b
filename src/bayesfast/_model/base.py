"""scikit-learn's protocol, written once: statistics -> attributes -> tables -> outputs."""

import copy
import threading
from collections.abc import Callable, Set
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError

from bayesfast._input.labelled import as_builtin, named_classes
from bayesfast._input.labels import positions_in, read_labels, read_weights, require_same_length, show_labels, union_of
from bayesfast._input.options import Option, require_option
from bayesfast._input.priors import log_of, normalised, read_priors
from bayesfast._input.tables import TableReader
from bayesfast._kernels.labels import recode
from bayesfast._model.assignment import in_model_order
from bayesfast._model.explanation import Explanation, Pair, Parts, compared_classes
from bayesfast._model.fitted import Attributes, Fitted, TooLittleData, own_copy, read_only, unless
from bayesfast._scoring.predictor import Predictor
from bayesfast._scoring.scorers import Scorer
from bayesfast._statistics.sample import Sample, Statistics
from bayesfast._typing import Array, Codes, Data, Floats

Stats = TypeVar("Stats", bound=Statistics)
# "posterior" scores may leave out any term that is the same for all classes.
Purpose: TypeAlias = Literal["posterior", "joint", "decision", "distance", "transform"]

_UNFITTED = Fitted({})
_ABOUT_THE_INPUT = ("classes_", "n_features_in_", "feature_names_in_", "single_precision", "declared_with_repeats")


class Tables(NamedTuple):
    scorer: Scorer
    rescalings: tuple[Floats, ...] = ()


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def log_priors(priors: Floats, attributes: Attributes) -> Floats:
    """Log priors, with no chance for a class that has had no rows."""
    return without_empty_classes(log_of(priors), attributes)


def without_empty_classes(scores: Floats, attributes: Attributes) -> Floats:
    return np.where(attributes.get("has_rows", True), scores, -np.inf)


class BayesClassifier(ClassifierMixin, BaseEstimator, Generic[Stats]):  # type: ignore[misc]
    """A model supplies `_options`, `_collect`, `_estimate`, `_tables` and `_contributions`; the rest is shared."""

    classes_: Array
    n_features_in_: int
    feature_names_in_: Array

    _options: ClassVar[dict[str, Option]] = {}
    _prior_parameter: ClassVar[str] = "priors"
    _prior_attribute: ClassVar[str] = "class_prior_"
    _fits_sparse: ClassVar[bool] = False
    _scores_sparse: ClassVar[bool] = False
    _scores_only_non_negative: ClassVar[bool] = False
    _keeps_object_labels: ClassVar[bool] = False
    _single_precision_attributes: ClassVar[tuple[str, ...]] = ()  # shown as float32 after float32 data
    _single_precision_output: ClassVar[bool] = False
    _lasting_attributes: ClassVar[tuple[str, ...]] = ()  # kept by partial_fit and merge
    _differences_that_merge: ClassVar[set[str]] = {"classes_", "single_precision", "declared_with_repeats"}
    _fitted: Fitted = _UNFITTED

    def _collect(self, sample: Sample[Any]) -> Stats:
        raise NotImplementedError

    def _estimate(self, statistics: Stats, known: Attributes) -> Attributes:
        """The fitted attributes. `known` has those that describe the input, such as `classes_`."""
        raise NotImplementedError

    def _tables(self, attributes: Attributes, purpose: Purpose) -> Tables:
        raise NotImplementedError

    def _contributions(self, attributes: Attributes, rows: Any, pair: Pair) -> Parts:
        raise NotImplementedError

    def _why_not_mergeable(self) -> str | None:
        return None

    def _assigned(self, fitted: Fitted, name: str, value: Any) -> Fitted:
        """The state after a user assigns an attribute. Models update here whatever derives from it."""
        return fitted.with_(**{name: value})

    def _reader(self, attributes: Attributes, *, fitting: bool) -> Any:
        names = attributes.get("feature_names_in_")
        return TableReader(
            type(self).__name__,
            self._fits_sparse if fitting else self._scores_sparse,
            self._scores_only_non_negative,
            attributes.get("n_features_in_"),
            None if names is None else tuple(names),
        )

    def _describe(self, X: Any) -> Attributes:
        """What the first batch fixes about the input."""
        known = {"n_features_in_": X.n_columns, "single_precision": X.single_precision}
        return known if X.reader.names is None else known | {"feature_names_in_": np.array(X.reader.names, object)}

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
        """
        statistics, known = self._summarise(X, y, sample_weight, {}, is_all=True)
        return self._publish(self._state_from(statistics, known, complete=True))

    @unless("_why_not_mergeable")
    def partial_fit(self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None) -> Self:
        """Add rows to those seen so far, with the same result as one `fit` on them all.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        classes : array-like, optional
            Every class that will occur. Required on the first call.
        """
        with self.__dict__.setdefault("_writing", threading.Lock()):  # so that no thread's batch is lost
            return self._add_batch(X, y, classes, sample_weight)

    def _add_batch(self, X: Data, y: Data, classes: Data, sample_weight: Data) -> Self:
        fitted = self._fitted
        known = self._kept_from(fitted) if fitted.attributes else {}
        if classes is not None:
            declared, codes = read_labels(classes, "classes")
            # A first call may list a class many times, as `classes=y` does. Later ones must list them alike.
            repeats = len(codes) > len(declared)
            if not known:
                known = {"classes_": self._own_labels(declared), "declared_with_repeats": repeats}
            elif not np.array_equal(declared, np.sort(known["classes_"])) or repeats > known.get(
                "declared_with_repeats", False
            ):
                raise ValueError(
                    f"classes={show_labels(declared[codes])} is not the same as on last call to partial_fit, which had "
                    f"{show_labels(known['classes_'])}. Leave it out or, to add classes, "
                    "merge with a model that has them."
                )
        elif not known:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        statistics, known = self._summarise(X, y, sample_weight, known, is_all=False)
        if fitted.attributes:
            statistics = fitted.statistics.merge(statistics)
        return self._publish(self._state_from(statistics, known))

    @unless("_why_not_mergeable")
    def merge(self, other: Self) -> Self:
        """A new model, equal to one fitted on the rows of both. Their classes may differ.

        Parameters
        ----------
        other : model
            A fitted model of the same type, with the same parameters and columns.
        """
        if type(other) is not type(self):
            raise TypeError(
                f"Cannot merge a {type(self).__name__} with a {type(other).__name__}. Use one kind of model."
            )
        _require_equal(self.get_params(), other.get_params())
        summaries = ((state.statistics, self._kept_from(state)) for state in (self._state(), other._state()))
        merged: Self = clone(self)
        return merged._publish(merged._state_from(*self._joined(*summaries)))

    def _joined(self, *summaries: tuple[Stats, Attributes]) -> tuple[Stats, Attributes]:
        """Two results of `_summarise` as one."""
        (_, mine), (_, theirs) = summaries
        _require_equal(mine, theirs, self._differences_that_merge)
        classes = union_of(mine["classes_"], theirs["classes_"])
        first, second = (
            statistics
            if np.array_equal(known["classes_"], classes)
            else statistics.expanded(positions_in(classes, known["classes_"]), len(classes))
            for statistics, known in summaries
        )
        single_precision = mine["single_precision"] and theirs["single_precision"]
        return first.merge(second), mine | {"classes_": classes, "single_precision": single_precision}

    def with_priors(self, priors: Data) -> Self:
        """A new model with the same likelihoods and other class priors.

        Parameters
        ----------
        priors : array-like of shape (n_classes,) or mapping
            In the order of `classes_`, or by label. They are scaled to sum to 1.
        """
        fitted = self._usable_state()
        values = normalised(read_priors(priors, fitted.attributes["classes_"]))
        if not values[np.broadcast_to(fitted.attributes.get("has_rows", True), values.shape)].any():
            raise ValueError(
                "These priors allow only classes that have had no rows. Give another class a positive prior."
            )
        model: Self = clone(self).set_params(**{self._prior_parameter: values.tolist()})
        return model._publish(model._reprioritised(fitted, values))

    def _priors(self) -> Floats:
        """The priors that the posterior assumes."""
        return normalised(np.asarray(self._usable_state().attributes[self._prior_attribute], np.float64))

    def _default_priors(self, weight: Floats) -> Floats | None:
        """The priors that classes of this weight get when the user chooses none. None if a parameter chooses them."""
        return weight / weight.sum() if getattr(self, self._prior_parameter, None) is None else None

    def _given_priors(self) -> Floats | None:
        """The priors, if the user chose them by a parameter, `with_priors` or assignment."""
        priors, statistics = self._priors(), self._fitted.statistics
        default = None if statistics is None else self._default_priors(statistics.weight)
        return priors if default is None or not np.allclose(priors, default, rtol=1e-9, atol=0) else None

    def _reprioritised(self, fitted: Fitted, priors: Floats) -> Fitted:
        return self._assigned(fitted, self._prior_attribute, priors)

    def predict(self, X: Data) -> Array:
        """The most probable class of each row. Exact ties go to the first class."""
        return self._predictor().run(X, "likeliest")

    def predict_proba(self, X: Data) -> Floats:
        """P(class | x), of shape (n_samples, n_classes), with columns in the order of `classes_`."""
        return self._predictor().run(X, "proba")

    def predict_log_proba(self, X: Data) -> Floats:
        """log P(class | x), exact even where the probability rounds to 0 or 1."""
        return self._predictor().run(X, "log_proba")

    def predict_joint_log_proba(self, X: Data) -> Floats:
        """log p(x, class), of shape (n_samples, n_classes)."""
        return self._predictor("joint").run(X, "scores")

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of rows, by weight, whose class is predicted. `y` and `sample_weight` are as in `fit`."""
        classes, codes = read_labels(y)
        return float(super().score(X, classes[codes], read_weights(sample_weight, len(codes))))

    def explain(self, X: Data, target: Any = None, versus: Any = None) -> Explanation:
        """Split each row's log P(target | x) - log P(versus | x) exactly among its columns, words or positions.

        Parameters
        ----------
        X : as in `predict`
        target, versus : label or array-like of shape (n_samples,), optional
            By default, the predicted class and its best rival.
        """
        fitted = self._usable_state()
        predictor = self._predictor()

        def explained(rows: Any) -> Explanation:
            pair = compared_classes(predictor.score_rows(rows, "scores"), predictor.labels, target, versus)
            with np.errstate(invalid="ignore"):
                parts = self._contributions(fitted.attributes, rows, pair)
            return Explanation(
                parts.baseline, parts.values, predictor.labels[pair.target], predictor.labels[pair.versus], parts.names
            )

        return predictor.reader.read(X).through_kernel(explained)

    def _own_labels(self, classes: Array) -> Array:
        return classes if self._keeps_object_labels or classes.dtype != object else np.array(classes.tolist())

    def _check_options(self) -> None:
        for name, option in self._options.items():
            require_option(type(self).__name__, name, getattr(self, name), option)

    def _summarise(
        self, X: Data, y: Data, sample_weight: Data, known: Attributes, *, is_all: bool
    ) -> tuple[Stats, Attributes]:
        """One batch's statistics, and what is known of the input with it."""
        self._check_options()
        if y is None:
            raise ValueError(f"This {type(self).__name__} estimator requires y to be passed, but the target y is None.")
        rows = self._reader(known, fitting=True).read(X)
        classes, codes = read_labels(y, warn=True)
        require_same_length(X=rows.n_rows, y=len(codes))
        weights = read_weights(sample_weight, rows.n_rows, allow_all_zero=not is_all)
        if known:
            _recode(codes, classes, known["classes_"])
        if "single_precision" not in known:
            known = {"classes_": self._own_labels(classes)} | known | self._describe(rows)
        return self._collect(Sample(rows, codes, weights, len(known["classes_"]))), known

    def _kept_from(self, fitted: Fitted) -> Attributes:
        if fitted.statistics is None:
            raise ValueError(
                f"This {type(self).__name__} was made from parameters, so it has no statistics to add to. "
                "Call fit instead."
            )
        names = (*_ABOUT_THE_INPUT, *self._lasting_attributes)
        return {name: fitted.attributes[name] for name in names if name in fitted.attributes}

    def _state_from(self, statistics: Stats, known: Attributes, *, complete: bool = False) -> Fitted:
        known = known | {"has_rows": statistics.weight > 0}
        try:
            if not known["has_rows"].any():
                raise TooLittleData("All rows so far have weight 0. Add rows of positive weight with partial_fit.")
            return Fitted(known | self._estimate(statistics, known), statistics)
        except TooLittleData as shortfall:
            if complete:
                raise
            return Fitted(known, statistics, type(shortfall)(*shortfall.args))

    def _publish(self, fitted: Fitted, *, pack: bool = True) -> Self:
        """Swap the state in at once: a reader sees the old model or the new one."""
        if pack and fitted.shortfall is None:
            self._pack(fitted, "posterior")
        single = self._single_precision_attributes if fitted.attributes.get("single_precision") else ()
        shown = {
            name: read_only(value, name in single) for name, value in fitted.attributes.items() if _is_fitted_name(name)
        }
        outdated = [name for name in self._fitted.attributes if _is_fitted_name(name) and name not in shown]
        self.__dict__.update(shown, _fitted=fitted)
        for name in outdated:
            self.__dict__.pop(name, None)
        return self

    def _state(self) -> Fitted:
        fitted = self._fitted
        if "classes_" not in fitted.attributes:
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' before using it.")
        return fitted

    def _usable_state(self) -> Fitted:
        fitted = self._state()
        if fitted.shortfall is not None:
            raise copy.copy(fitted.shortfall)
        return fitted

    def _predictor(self, purpose: Purpose = "posterior") -> Predictor:
        return self._fitted.predictors.get(purpose) or self._pack(self._usable_state(), purpose)

    def _pack(self, fitted: Fitted, purpose: Purpose) -> Predictor:
        attributes = fitted.attributes
        try:
            scorer, rescalings = self._tables(attributes, purpose)
        except KeyError as missing:
            raise NotFittedError(f"This {type(self).__name__} has no {missing}. Call 'fit', or assign it.") from None
        if purpose != "transform" and np.shape(attributes["classes_"]) != (scorer.n_classes,):
            raise ValueError(
                f"classes_ must have one label for each of the {scorer.n_classes} classes of the parameters."
            )
        predictor = Predictor(
            self._reader(attributes | {"n_features_in_": scorer.n_features}, fitting=False),
            scorer,
            attributes["classes_"],
            self._single_precision_output and attributes.get("single_precision", False),
            rescalings,
        )
        return fitted.predictors.setdefault(purpose, predictor)

    @classmethod
    def _from_attributes(
        cls, priors: Data, classes: Data, build: Callable[[Self, Codes, Floats], Attributes], **options: Any
    ) -> Self:
        """A model without statistics. `build` gets the order that sorts the classes, and the sorted priors."""
        labels, ranks = read_labels(named_classes(classes, priors), "classes")
        order = np.argsort(ranks).astype(np.int32)
        values = normalised(read_priors(priors, labels[ranks]))[order]
        model = cls(**options).set_params(**{cls._prior_parameter: values.tolist()})
        known = {"classes_": model._own_labels(labels), "has_rows": np.ones(len(labels), bool)}
        return model._publish(Fitted(known | build(model, order, values)))

    def __setattr__(self, name: str, value: Any) -> None:
        """Keep the packed tables in step with what users assign. They are rebuilt when next needed."""
        fitted = self._fitted
        if _is_fitted_name(name):
            value = own_copy(in_model_order(name, value, fitted.attributes), fitted.attributes.get(name))
            # A model that is being put together by hand has nothing yet that derives from the attribute.
            is_whole = "has_rows" in fitted.attributes and fitted.shortfall is None
            self._publish(
                self._assigned(fitted, name, value) if is_whole else fitted.with_(**{name: value}), pack=False
            )
            return
        super().__setattr__(name, value)
        if name in self._options and fitted.predictors:
            self.__dict__["_fitted"] = replace(fitted)

    def __delattr__(self, name: str) -> None:
        fitted = self._fitted
        if _is_fitted_name(name) and name in fitted.attributes:
            self._publish(fitted.without(name), pack=False)
        else:
            super().__delattr__(name)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in super().__getstate__().items()
            if not _is_fitted_name(name) and name != "_writing"
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        fitted = state.pop("_fitted", None)
        super().__setstate__(state)
        if fitted is not None:
            self._publish(replace(fitted), pack=False)
            with suppress(ValueError):  # attributes that are still being assigned, or too few rows so far
                self._predictor()

    def __sklearn_is_fitted__(self) -> bool:
        return "classes_" in self._fitted.attributes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._fits_sparse
        return tags


def _recode(codes: Codes, present: Array, declared: Array) -> None:
    """Renumber `codes` in place, from the classes present to the classes declared."""
    positions = positions_in(declared, present)
    if (positions < 0).any():
        raise ValueError(
            f"The target label(s) {show_labels(present[positions < 0])} in y do not exist in the initial classes "
            f"{show_labels(declared)}. Declare every class on the first call to partial_fit."
        )
    recode(codes, positions)


def _require_equal(mine: dict[str, Any], theirs: dict[str, Any], ignored: Set[str] = frozenset()) -> None:
    for name in sorted({*mine, *theirs} - ignored):
        values: list[Any] = [side.get(name) for side in (mine, theirs)]
        values = [type(value).__name__ if hasattr(type(value), "get_params") else as_builtin(value) for value in values]
        if not np.array_equal(*values):
            raise ValueError(f"Cannot merge models that differ in {name}: {values[0]!r:.80} and {values[1]!r:.80}.")
