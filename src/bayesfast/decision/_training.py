"""A wrapper's training rows, and their scores from models that were not fitted on them."""

import numbers
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedKFold, check_cv

from bayesfast._input.labels import positions_in, require_same_length, show_labels
from bayesfast._typing import Array, Codes, Data, Floats, Positions
from bayesfast.decision._groups import group_folds, groups_per_class, require_whole_groups
from bayesfast.decision._metadata import Metadata
from bayesfast.decision._rows import is_dict, take_rows, with_every_key
from bayesfast.decision._scores import posterior_of
from bayesfast.naive_bayes import NaiveBayes


@dataclass(frozen=True)
class TrainingSet:
    """A wrapper's checked arguments to `fit`."""

    estimator: Any
    X: Data
    classes: Array
    codes: Codes
    weights: Floats | None
    groups: Codes | None
    metadata: Metadata

    @property
    def is_frozen(self) -> bool:
        return isinstance(self.estimator, FrozenEstimator)

    def class_weights(self) -> Floats:
        return np.bincount(self.codes, self.weights, len(self.classes)).astype(np.float64)

    def used_rows(self) -> Positions:
        return np.arange(len(self.codes)) if self.weights is None else np.flatnonzero(self.weights)

    def class_sizes(self, rows: Positions) -> Array:
        """How many of these rows each class has or, if there are groups, how many of their groups."""
        if self.groups is None:
            return np.bincount(self.codes[rows], minlength=len(self.classes))
        return groups_per_class(self.groups[rows], self.codes[rows], len(self.classes))

    def take(self, rows: Positions) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        metadata = self.metadata.take(rows, len(self.codes))
        X = take_rows(self.X, rows)
        if isinstance(getattr(self.estimator, "estimator", self.estimator), NaiveBayes) and not self.is_frozen:
            X = with_every_key(X, self.X)
        return replace(self, X=X, codes=self.codes[rows], weights=weights, groups=groups, metadata=metadata)

    def fit_estimator(self) -> Any:
        """A clone of the estimator, fitted on these rows. A frozen one is returned as it is."""
        if self.is_frozen:
            return self.estimator
        model = clone(self.estimator)
        model.fit(self.X, self.classes[self.codes], **self.metadata.for_estimator)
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

    def _splits_by(self, cv: Any) -> Iterator[tuple[Positions, Positions]]:
        splitter = check_cv(cv, self.codes, classifier=True)
        labels = self.classes[self.codes]
        for train, test in splitter.split(self._rows_for_splitter(), labels, **self.metadata.for_splitter):
            if self.groups is not None:
                require_whole_groups(self.groups, train, test)
            yield train, test

    def _folds(self, cv: Any) -> Iterator[tuple[Positions, Positions]]:
        if not isinstance(cv, numbers.Integral):
            return self._splits_by(cv)
        used = self.used_rows()
        sizes = self.class_sizes(used)
        if sizes.min() < cv:
            counted, unit = ("sample(s)", "rows") if self.groups is None else ("group(s)", "groups")
            raise ValueError(
                f"Class {self.classes.tolist()[sizes.argmin()]!r} has {sizes.min()} {counted}, "
                f"too few for cv={cv} folds. Lower cv (to 2 at least), add {unit} of that class, "
                "or pass a fitted model as FrozenEstimator(model)."
            )
        if self.groups is not None:
            folds = group_folds(self.groups[used], self.codes[used], len(self.classes), int(cv))
            return ((used[folds != fold], used[folds == fold]) for fold in range(cv))
        # Rows may be sorted by a column. Without a shuffle, a fold would hold values that the others lack.
        splitter = StratifiedKFold(cv, shuffle=True, random_state=0)
        return ((used[train], used[test]) for train, test in splitter.split(used, self.codes[used]))

    def out_of_fold(self, cv: Any) -> ScoredRows:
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

    def take(self, rows: Array) -> ScoredRows:
        return ScoredRows(self.scores[rows], self.codes[rows], self.weights[rows], self.positions[rows])
