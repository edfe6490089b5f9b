"""Each class's AUC and average precision against the rest, from one block of rows at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from bayesfast._kernels.roc import sorting
from bayesfast._kernels.roc.block_ranks import add_ranks
from bayesfast._typing import Array, Codes, Floats, Positions


class Block(NamedTuple):
    scores: Floats  # [class, row]
    truth: Codes
    own: tuple[Codes, Positions]  # the cells of the rows' true classes, for those that the model knows
    weights: Floats | None


class _Positives(NamedTuple):
    """Each row's score for its own class, sorted by class and then by score."""

    scores: Floats
    weights: Floats | None
    classes: Positions  # those that have any rows
    starts: Positions  # of each one's run of scores
    stops: Positions

    @classmethod
    def of(cls, own_scores: Floats, truth: Codes, weights: Floats | None, n_classes: int) -> Self:
        is_known = truth < n_classes
        known = truth[is_known]
        sizes = np.bincount(known, minlength=n_classes)
        classes = np.flatnonzero(sizes)
        stops = sizes[classes].cumsum()
        by_class = np.argsort(known.astype(np.min_scalar_type(n_classes)), kind="stable")
        weights = None if weights is None else weights[is_known][by_class]
        positives = cls(own_scores[by_class], weights, classes, stops - sizes[classes], stops)
        for run in positives.runs():
            if weights is None:
                positives.scores[run].sort()
            else:
                positives.scores[run], order = sorting.sort_with_order(positives.scores[run])
                weights[run] = weights[run][order]
        return positives

    def runs(self) -> Iterator[slice]:
        return map(slice, self.starts.tolist(), self.stops.tolist(), strict=True)

    def repeated(self, by_class: Array) -> Array:
        return by_class.repeat(self.stops - self.starts)

    def true_positives(self) -> Array:
        """For each positive, the weight of those of its class that score no less."""
        is_new_threshold = np.append(True, self.scores[1:] != self.scores[:-1])
        is_new_threshold[self.starts] = True
        first_of_tie = np.maximum.accumulate(np.arange(len(self.scores)) * is_new_threshold)
        if self.weights is None:
            return self.repeated(self.stops) - first_of_tie
        return np.concatenate([_sums_to_end(self.weights[run]) for run in self.runs()])[first_of_tie]


class _Negatives(NamedTuple):
    """The weight of the other classes' rows: for each class in all, and on either side of each of its positives."""

    total: Array
    above: Array
    not_below: Array


def _sums_to_end(weights: Floats) -> Floats:
    """Summed from the top down, so that heavy rows at low scores cannot round away light ones at high scores."""
    return np.flip(np.flip(weights, -1).cumsum(-1), -1)


def _count_negatives(blocks: Iterable[Block], positives: _Positives, n_rows: int) -> _Negatives:
    below, not_above = np.zeros((2, len(positives.scores)), np.int64)
    for block in blocks:
        scores = block.scores
        scores[block.own] = np.nan
        negatives = scores if len(positives.classes) == len(scores) else scores[positives.classes]
        negatives.sort(axis=1)
        add_ranks(negatives, positives.scores, positives.stops, below, not_above)
    total = n_rows - (positives.stops - positives.starts)
    each_total = positives.repeated(total)
    return _Negatives(total, each_total - not_above, each_total - below)


def _weigh_negatives(blocks: Iterable[Block], positives: _Positives) -> _Negatives:
    classes = positives.classes
    total, sides = np.zeros(len(classes)), np.zeros((2, len(positives.scores)))
    class_of_positive = positives.repeated(np.arange(len(classes)))
    for scores, truth, _, weights in blocks:
        assert weights is not None
        negatives = np.empty((len(classes), len(truth)))
        sorted_weights = np.zeros((len(classes), len(truth) + 1))  # the last is for a positive above them all
        for i, k in enumerate(classes.tolist()):
            negatives[i], order = sorting.sort_with_order(scores[k])
            sorted_weights[i, :-1] = (weights * (truth != k))[order]
        ranks = not_above, below = np.zeros(sides.shape, np.int64)
        add_ranks(negatives, positives.scores, positives.stops, below, not_above)
        weight_from = _sums_to_end(sorted_weights)
        sides += weight_from[class_of_positive, ranks]
        total += weight_from[:, 0]
    return _Negatives(total, *sides)


def class_areas(
    blocks: Iterable[Block], own_scores: Floats, truth: Codes, weights: Floats | None, n_classes: int
) -> tuple[Floats, Floats]:
    """`own_scores` holds the `own` cells of all the blocks, and each of those rows has a weight above 0."""
    positives = _Positives.of(own_scores, truth, weights, n_classes)
    negatives = (
        _count_negatives(blocks, positives, len(truth)) if weights is None else _weigh_negatives(blocks, positives)
    )
    true_positives = positives.true_positives()

    def mean_by_class(values: Array) -> Floats:
        weighted = values if positives.weights is None else values * positives.weights
        return np.add.reduceat(weighted, positives.starts) / true_positives[positives.starts]

    auc, average_precision = np.full((2, n_classes), np.nan)
    with np.errstate(invalid="ignore"):
        auc[positives.classes] = 1 - mean_by_class(negatives.above + negatives.not_below) / (2 * negatives.total)
    average_precision[positives.classes] = mean_by_class(true_positives / (true_positives + negatives.not_below))
    return auc.clip(0, 1), average_precision.clip(0, 1)
