"""What `evaluate` returns, and how it prints: in full for a few classes, and as a summary for many."""

import textwrap
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse

from bayesfast._text_table import TextTable, as_html
from bayesfast._typing import Array, Floats

_FEW_CLASSES = 30  # up to this many are all listed
_WIDEST_MATRIX = 200  # characters
_SHOWN = 10  # rows in each table of a summary
_LONGEST_NAME = 50
_LINE_WIDTH = 100


def _formatted(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.4f}" if abs(value) < 1e6 else f"{value:.3g}"


def _rounded(counts: Array) -> Array:
    """Large sums of weights as whole numbers, which a table prints without an exponent."""
    return np.where(counts >= 1000, counts.round(), counts)


def _shortened(label: Any) -> Any:
    """A long name loses its middle. More of its end is kept, since that is where lineages and paths differ."""
    if not isinstance(label, str) or len(label) <= _LONGEST_NAME:
        return label
    return f"{label[:10]}...{label[13 - _LONGEST_NAME :]}"


def _largest(counts: Array) -> Array:
    """The positions of the few largest counts above 0."""
    positions = np.argsort(-counts, kind="stable")[:_SHOWN]
    return positions[counts[positions] > 0]


def _mean(values: Floats) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


@dataclass(frozen=True, repr=False)
class Report:
    """What `evaluate` found. It prints as tables, and a figure that is undefined is NaN.

    Above 30 classes it prints only the worst classes and the commonest confusions. The attributes hold them all.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
    unseen_labels : ndarray
        The labels of y that are not among the model's classes. Their rows count as errors.
    actions : ndarray of shape (n_actions,) or None
        A rule's actions, or None for a model that only predicts classes.
    confusion_matrix : ndarray
        Indexed [action, true class] where there are actions, and otherwise [true class, predicted class].
        The true classes are `classes` and then `unseen_labels`. It is built when it is first read.
    sparse_confusion_matrix : scipy.sparse.csr_array
        The same counts, in memory that follows the pairs that occur.
    precision, recall : ndarray of shape (n_classes,)
        Where the actions are not classes, a class counts as predicted when its cheapest action is taken.
    auc, average_precision : ndarray of shape (n_classes,)
        Of each class against the rest.
    log_loss : float
        Over the rows of known classes, since that of an unseen label is infinite.
    brier_score : float
        It sums over the classes, and is halved for two. An unseen label is a class of probability 0.
    calibration_error : float
        The mean gap between the top probability and how often that class is right, over ten equal bins.
    mean_cost : float
        Under the loss; without one, the error rate. A row with an unseen label costs the most that its action can.
    minimum_risk_cost : float
        For a plain model under a loss, whose `mean_cost` is that of its likeliest class: the mean cost if each row got
        the action of least risk under the model's probabilities. Otherwise NaN.
    """

    classes: Array
    unseen_labels: Array
    actions: Array | None
    sparse_confusion_matrix: scipy.sparse.csr_array
    precision: Floats
    recall: Floats
    auc: Floats
    average_precision: Floats
    log_loss: float
    brier_score: float
    calibration_error: float
    mean_cost: float
    minimum_risk_cost: float
    _right_choices: Array  # each class's position among the actions, or among the predicted classes

    @cached_property
    def confusion_matrix(self) -> Array:
        return self.sparse_confusion_matrix.toarray()

    @property
    def _by_true_class(self) -> Any:
        return self.sparse_confusion_matrix if self.actions is None else self.sparse_confusion_matrix.T

    @property
    def _true_labels(self) -> list[Any]:
        return [*self.classes.tolist(), *self.unseen_labels.tolist()]

    @property
    def _choices(self) -> list[Any]:
        return (self.classes if self.actions is None else self.actions).tolist()

    def _errors(self) -> tuple[Any, Array]:
        """The pairs of a true class and a choice that occur, and the count of each, or 0 where the choice is right."""
        pairs = self._by_true_class.tocoo()
        right = np.append(self._right_choices, np.full(len(self.unseen_labels), -1))
        return pairs, np.where(pairs.col == right[pairs.row], 0, pairs.data)

    def _confusions(self) -> list[str | TextTable]:
        """The whole matrix if it can be read, and otherwise its largest errors."""
        labels, choices = self._true_labels, self._choices
        if max(len(self.classes), len(choices)) <= _FEW_CLASSES and len(self.unseen_labels) <= _SHOWN:
            cells = _rounded(self.confusion_matrix).tolist()
            matrix = (
                TextTable.of("true class \\ predicted", choices, labels, cells)
                if self.actions is None
                else TextTable.of("action \\ true class", labels, choices, cells)
            )
            if matrix.width <= _WIDEST_MATRIX:
                return [matrix]
        pairs, errors = self._errors()
        errors = _rounded(errors)
        if not errors.any():
            return ["No row was given the wrong class."]
        shown = _largest(errors)
        table = TextTable.of(
            "true class",
            ["predicted" if self.actions is None else "action", "rows"],
            (_shortened(labels[k]) for k in pairs.row[shown]),
            ([_shortened(choices[pairs.col[i]]), errors[i]] for i in shown),
        )
        return [f"The commonest confusions, {len(shown)} of {np.count_nonzero(errors):,}:", table]

    def _by_class(self, sizes: Array) -> list[str | TextTable]:
        """Every class's figures, or else those of the worst classes and the means."""
        figures = (self.precision, self.recall, self.auc, self.average_precision)
        is_summary = len(sizes) > _FEW_CLASSES
        pairs, errors = self._errors()
        missed = np.bincount(pairs.row, errors, len(sizes))[: len(sizes)]
        shown = _largest(missed) if is_summary else np.arange(len(sizes))
        names = [_shortened(label) for label in self.classes[shown].tolist()]
        n_rows = _rounded(sizes)
        cells = [[n_rows[k], *(_formatted(each[k]) for each in figures)] for k in shown]
        headings = ["rows", "precision", "recall", "AUC", "average precision"]
        if not is_summary:
            return [TextTable.of("class", headings, names, cells)]
        means = ["", *(_formatted(_mean(each[sizes > 0])) for each in figures)]
        caption = f"Of {len(sizes):,} classes, {np.count_nonzero(sizes):,} have rows here."
        caption += " Those with the most missed:" if len(shown) else " None of their rows was missed."
        return [caption, TextTable.of("class", headings, [*names, "mean of all with rows"], [*cells, means])]

    def _unseen_note(self, sizes: Array) -> list[str]:
        unseen_sizes = sizes[len(self.classes) :]
        if not len(unseen_sizes):
            return []
        commonest = self.unseen_labels[_largest(unseen_sizes)[:3]].tolist()
        return [
            f"{unseen_sizes.sum():,.12g} of the {sizes.sum():,.12g} rows have a label that the model never saw "
            f"({len(unseen_sizes):,} in all, led by {', '.join(repr(_shortened(label)) for label in commonest)}). "
            "Each is an error, at the highest cost that its action has, and a negative for every class. "
            "Only the log loss leaves them out, since theirs is infinite."
        ]

    def _costs(self) -> tuple[dict[str, float], list[str]]:
        """The mean costs by name, and a note on them if there are two."""
        if np.isnan(self.minimum_risk_cost):
            return {"mean cost": self.mean_cost}, []
        note = (
            "The model predicts the likeliest class, whatever the loss, and the counts above are of that. "
            "To decide by minimum risk, wrap it in MinimumRiskClassifier."
        )
        return {"mean cost, likeliest class": self.mean_cost, "mean cost, minimum risk": self.minimum_risk_cost}, [note]

    def _parts(self) -> list[str | TextTable]:
        sizes = self._by_true_class.sum(axis=1)
        costs, cost_note = self._costs()
        overall = {
            "log loss": self.log_loss,
            "Brier score": self.brier_score,
            "calibration error": self.calibration_error,
            **costs,
        }
        return [
            *self._confusions(),
            *self._by_class(sizes[: len(self.classes)]),
            TextTable.of("overall", [""], overall, ([_formatted(value)] for value in overall.values())),
            *cost_note,
            *self._unseen_note(sizes),
        ]

    def __repr__(self) -> str:
        return "\n\n".join(
            textwrap.fill(part, _LINE_WIDTH) if isinstance(part, str) else str(part) for part in self._parts()
        )

    def _repr_html_(self) -> str:
        return as_html(self._parts())
