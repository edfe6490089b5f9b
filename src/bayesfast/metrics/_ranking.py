"""Scores split by label and sorted: what every ranking metric starts from."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse

from bayesfast._input.cells import as_array
from bayesfast._input.labels import as_column, read_labels, read_weights, require_same_length, show_labels
from bayesfast._kernels.roc import ranking, sorting
from bayesfast._threads import map_all
from bayesfast._typing import Array, Codes, Data, Floats

THREADED_SORT = 50_000  # above this many scores, the two classes are sorted on separate threads
_SIGN_BIT = np.uint64(1 << 63)
_SORTABLE = {np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.int64)}


def warn_undefined(message: str) -> None:
    from sklearn.exceptions import UndefinedMetricWarning

    warnings.warn(message, UndefinedMetricWarning, stacklevel=4)


def read_scores(y_score: Data, name: str = "y_score") -> Array:
    """Real numbers in their own dtype, of any shape."""
    if y_score is None or scipy.sparse.issparse(y_score):
        raise TypeError(f"{name} must be a dense array of numbers, not {type(y_score).__name__}.")
    scores = as_array(y_score)
    if scores.dtype == object:
        try:
            scores = scores.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Input {name} contains NaN or something else that is not a number: {error}") from error
    if scores.dtype.kind not in "biuf" or scores.ndim not in (1, 2):
        raise ValueError(
            f"{name} must be real numbers in one or two dimensions; got {scores.dtype} of shape {scores.shape}."
        )
    if not scores.size:
        raise ValueError(f"Found array with 0 sample(s) in {name}, while a minimum of 1 is required.")
    return scores


def sortable(scores: Array) -> Array:
    """The scores as float64, float32 or int64, with their order and ties intact."""
    if scores.dtype in _SORTABLE and scores.flags.aligned:
        return scores
    if scores.dtype.kind == "u" and scores.itemsize == 8:
        return (scores ^ _SIGN_BIT).view(np.int64)
    if scores.itemsize <= (4 if scores.dtype.kind == "f" else 2):  # float32 holds these exactly
        return np.require(scores, np.float32, "A")
    is_int64 = scores.dtype.kind == "i" and scores.itemsize == 8
    return np.require(scores, np.int64 if is_int64 else np.float64, "A")


def _nan_error(scores: Array, name: str = "y_score") -> ValueError:
    row = np.argwhere(np.isnan(scores))[0, 0]
    return ValueError(f"Input {name} contains NaN in row {row}, which cannot be ranked. Drop or impute it.")


def refuse_nan(scores: Array, name: str = "y_score") -> None:
    if scores.dtype.kind == "f" and np.isnan(scores).any():
        raise _nan_error(scores, name)


def positive_code(classes: Array, pos_label: Any) -> int:
    """The position of the positive class, or -1 if no row has it. `pos_label` defaults to 1 for 0/1 or ±1 labels."""
    labels = classes.tolist()
    if pos_label is None:
        if not (set(labels) <= {0, 1} or set(labels) <= {-1, 1}):
            raise ValueError(
                f"y_true takes value in {{{show_labels(classes)[1:-1]}}} and pos_label is not specified: "
                "either make y_true take value in {0, 1} or {-1, 1} or pass pos_label explicitly."
            )
        pos_label = 1
    code = labels.index(pos_label) if pos_label in labels else -1
    if code < 0 and len(classes) > 1:
        raise ValueError(f"pos_label={pos_label!r} is not a valid label. It should be one of {classes}")
    return code


def read_binary(y_true: Data, y_score: Data, pos_label: Any, name: str = "y_score") -> tuple[Array, Codes, int]:
    """The scores, each row's class code, and the positive class's code."""
    if getattr(y_true, "shape", ())[1:] > (1,):
        raise ValueError("multilabel-indicator format is not supported. Pass one column of y_true and of y_score.")
    classes, codes = read_labels(y_true, "y_true")
    if len(classes) > 2 and pos_label is None:
        raise ValueError("multiclass format is not supported. Name the positive class with pos_label.")
    positive = positive_code(classes, pos_label)
    scores = as_column(read_scores(y_score, name), name)
    require_same_length(**{"y_true": len(codes), name: len(scores)})
    return scores, codes, positive


class Curve(NamedTuple):
    """Weighted counts of the false and true positives at each threshold, from the highest down.

    Point 0 is the origin: its threshold is above all scores.
    """

    fps: Floats
    tps: Floats
    thresholds: Array  # the origin's entry is a placeholder

    def without_intermediate(self, first: int, *, by_recall: bool) -> Curve:
        """Drop redundant points after index `first`, in place.

        A point is redundant if the steps on both sides are equal or, with `by_recall`, if neither adds a positive.
        """
        kept = first + ranking.drop_intermediate(self.fps[first:], self.tps[first:], self.thresholds[first:], by_recall)
        return Curve(*(part[:kept] for part in self))


@dataclass(slots=True)
class Ranking:
    """The scores of the negatives and of the positives, each in rising order, with their weights."""

    negatives: Array
    positives: Array
    negative_weights: Floats | None
    positive_weights: Floats | None
    dtype: np.dtype[Any]  # of the user's scores

    @classmethod
    def of(cls, scores: Array, codes: Codes, positive: int, weights: Floats | None = None) -> Self:
        values = sortable(scores)
        if weights is not None and np.count_nonzero(weights) < len(weights):
            refuse_nan(scores)
            values, codes, weights = values[weights > 0], codes[weights > 0], weights[weights > 0]
        run = map_all if len(values) > THREADED_SORT else None
        by_class = sorting.sorted_halves(values, codes, positive, weights, run)
        if by_class is None:
            raise _nan_error(scores)
        return cls(*by_class, scores.dtype)

    @classmethod
    def read(cls, y_true: Data, y_score: Data, pos_label: Any, sample_weight: Data) -> Self:
        """Check and rank a user's labels and scores. Every class other than `pos_label` counts as negative."""
        scores, codes, positive = read_binary(y_true, y_score, pos_label)
        return cls.of(scores, codes, positive, read_weights(sample_weight, len(codes)))

    @property
    def has_both_classes(self) -> bool:
        return bool(len(self.negatives) and len(self.positives))

    def curve(self) -> Curve:
        return Curve(*ranking.curve(self.negatives, self.positives, self.negative_weights, self.positive_weights))

    def area(self, *, precision: bool = False) -> float:
        """The area under the ROC curve or, with `precision`, the average precision."""
        return ranking.area(self.negatives, self.positives, self.negative_weights, self.positive_weights, precision)

    def as_scores(self, thresholds: Array) -> Array:
        """Thresholds of the curve, in the dtype of the user's scores."""
        if self.dtype.kind == "u" and self.dtype.itemsize == 8:
            return thresholds.view(np.uint64) ^ _SIGN_BIT
        return thresholds.astype(self.dtype.newbyteorder("="), copy=False)

    def float_thresholds(self, curve: Curve) -> Floats:
        """The curve's thresholds as float64, with infinity for the origin."""
        thresholds = self.as_scores(curve.thresholds).astype(np.float64, copy=False)
        thresholds[0] = np.inf
        return thresholds
