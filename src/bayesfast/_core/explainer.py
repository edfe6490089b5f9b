"""The steps of `explain`: score the rows a block at a time, choose each one's two classes, and split their log-odds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from bayesfast._input.labels import as_column, positions_in, read_labels, show_labels
from bayesfast._kernels.explain.class_pairs import choose_likeliest
from bayesfast._parameters.base import PosteriorParameters
from bayesfast._parameters.contributions import ClassPair, Contributions
from bayesfast._scoring.frames import FrameScorer
from bayesfast._scoring.predictor import Predictor
from bayesfast._typing import Array, Data, Floats

# It gets the scores of a block of rows, the pairs of all the rows and the block's first row, and completes its pairs.
Chooser: TypeAlias = Callable[[Floats, ClassPair, int], None]

_OPEN = -1  # a class that is left to the chooser


def _named_classes(labels: Any, classes: Array, n_rows: int, name: str) -> Any:
    """The position of one label, or of a label for each row."""
    if type(labels) is str and labels in (known := classes.tolist()):
        return known.index(labels)
    present, codes = read_labels(as_column([labels] if np.ndim(labels) == 0 else labels, name), name)
    positions = positions_in(classes, present)
    if (positions < 0).any():
        raise ValueError(
            f"{name} names {show_labels(present[positions < 0])}, but the classes are {show_labels(classes)}."
        )
    if len(codes) not in (1, n_rows):
        raise ValueError(f"{name} has {len(codes)} labels for {n_rows} rows. Give one label, or one for each row.")
    return positions[codes]


@dataclass(frozen=True, slots=True)
class Explainer:
    predictor: Predictor
    parameters: PosteriorParameters

    def read(self, X: Data) -> Any:
        """The checked rows, by the scorer's fast path if it has one for them."""
        scorer = self.predictor.scorer
        rows = scorer.few_records(X) if type(scorer) is FrameScorer else None
        return self.predictor.reader.read(X) if rows is None else rows

    def split(
        self, rows: Any, target: Any, versus: Any, choose: Chooser = choose_likeliest
    ) -> tuple[Contributions, ClassPair]:
        """The model's own contributions, and the classes that they compare. This is a job for `rows.run_checked`."""
        classes = self.predictor.labels
        if len(classes) < 2:
            raise ValueError("An explanation compares two classes, but the model has only one.")
        pair = ClassPair(np.empty(rows.n_rows, np.intp), np.empty(rows.n_rows, np.intp))
        pair.target[:] = _OPEN if target is None else _named_classes(target, classes, rows.n_rows, "target")
        pair.versus[:] = _OPEN if versus is None else _named_classes(versus, classes, rows.n_rows, "versus")
        self.predictor.visit_scores(rows, lambda scores, start: choose(scores, pair, start))
        return self.parameters.contributions(rows, pair), pair
