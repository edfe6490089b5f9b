"""A wrapper's training rows, and their scores from models that were not fitted on them."""

import numbers
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from bayesfast._input.labels import positions_in, require_same_length, show_labels
from bayesfast._typing import Array, Codes, Data, Floats, Positions
from bayesfast.decision._rows import is_dict, take_rows, with_every_key
from bayesfast.decision._scores import posterior_of
from bayesfast.naive_bayes import NaiveBayes


def weight_argument(estimator: Any) -> str | None:
    """The name under which the estimator's `fit` takes weights, if it does."""
    if not isinstance(estimator, Pipeline):
        return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
    name, last = estimator.steps[-1]
    inner = weight_argument(last)
    return inner and ("sample_weight" if sklearn.get_config()["enable_metadata_routing"] else f"{name}__{inner}")


@dataclass(frozen=True)
class TrainingSet:
    """A wrapper's checked arguments to `fit`."""

    estimator: Any
    X: Data
    classes: Array
    codes: Codes
    weights: Floats | None

    @property
    def is_frozen(self) -> bool:
        return isinstance(self.estimator, FrozenEstimator)

    def class_weights(self) -> Floats:
        return np.bincount(self.codes, self.weights, len(self.classes)).astype(np.float64)

    def take(self, rows: Positions) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        X = take_rows(self.X, rows)
        if isinstance(getattr(self.estimator, "estimator", self.estimator), NaiveBayes) and not self.is_frozen:
            X = with_every_key(X, self.X)
        return replace(self, X=X, codes=self.codes[rows], weights=weights)

    def fit_estimator(self) -> Any:
        """A clone of the estimator, fitted on these rows. A frozen one is returned as it is."""
        if self.is_frozen:
            return self.estimator
        name = None if self.weights is None else weight_argument(self.estimator)
        model = clone(self.estimator)
        model.fit(self.X, self.classes[self.codes], **({name: self.weights} if name else {}))
        return model

    def scores_from(self, model: Any) -> Floats:
        """A fitted model's scores of these rows, with a column for each class."""
        predictor = posterior_of(model)
        scores = predictor.run(self.X, "scores")
        require_same_length(X=len(scores), y=len(self.codes))
        columns = positions_in(predictor.labels, self.classes)
        if (columns < 0).any():
            raise ValueError(
                f"A training fold lacks the classes {show_labels(self.classes[columns < 0])}. "
                "Use a stratified splitter."
            )
        return scores[:, columns]

    def _rows_for_splitter(self) -> Data:
        """X, or row numbers where a splitter would count a dict's columns as its rows."""
        return np.arange(len(self.codes)) if is_dict(self.X) else self.X

    def _folds(self, cv: Any) -> Any:
        if not isinstance(cv, numbers.Integral):
            return check_cv(cv, self.codes, classifier=True).split(self._rows_for_splitter(), self.classes[self.codes])
        used = np.arange(len(self.codes)) if self.weights is None else np.flatnonzero(self.weights)
        sizes = np.bincount(self.codes[used], minlength=len(self.classes))
        if sizes.min() < cv:
            raise ValueError(
                f"Class {self.classes.tolist()[sizes.argmin()]!r} has {sizes.min()} sample(s), "
                f"too few for cv={cv} folds. "
                "Lower cv (to 2 at least), add rows of that class, or pass a fitted model as FrozenEstimator(model)."
            )
        # Rows may be sorted by a column. Without a shuffle, a fold would hold values that the others lack.
        splitter = StratifiedKFold(cv, shuffle=True, random_state=0)
        return ((used[train], used[test]) for train, test in splitter.split(used, self.codes[used]))

    def out_of_fold(self, cv: Any) -> "ScoredRows":
        """Each row's scores from a model that was not fitted on it. A frozen model scores all the rows."""
        if self.is_frozen:
            scores = self.scores_from(self.estimator)
            rows = np.arange(len(self.codes))
        else:
            folds = [
                (self.take(test).scores_from(self.take(train).fit_estimator()), test) for train, test in self._folds(cv)
            ]
            if not folds:
                raise ValueError("cv gave no folds. Pass a list of splits rather than a used-up generator.")
            scores, rows = (np.concatenate(parts) for parts in zip(*folds, strict=True))
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        scored = ScoredRows(scores[weights > 0], self.codes[rows][weights > 0], weights[weights > 0], rows[weights > 0])
        if not (totals := scored.class_weights()).all():
            raise ValueError(
                f"No held-out row has the class {self.classes.tolist()[totals.argmin()]!r}. Give rows of every class."
            )
        return scored


class ScoredRows(NamedTuple):
    """Labelled rows as a model scored them."""

    scores: Floats  # (rows, classes): log-posteriors, up to a constant in each row
    codes: Codes  # (rows,): each row's true class, as a position
    weights: Floats  # (rows,)
    positions: Positions  # (rows,): in the training set

    def class_weights(self) -> Floats:
        return np.bincount(self.codes, self.weights, self.scores.shape[1]).astype(np.float64)

    def class_shares(self) -> Floats:
        return self.class_weights() / self.weights.sum()

    def take(self, rows: Array) -> "ScoredRows":
        return ScoredRows(self.scores[rows], self.codes[rows], self.weights[rows], self.positions[rows])
