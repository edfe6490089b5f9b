"""The steps of `explain`: score the rows a block at a time, choose each one's two classes, and split their log-odds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesfast._input.documents import Documents
from bayesfast._input.labels import as_column, positions_in, read_labels, show_labels
from bayesfast._kernels.explain.class_pairs import choose_likeliest, undecided
from bayesfast._parameters.base import PosteriorParameters
from bayesfast._parameters.contributions import ClassPair, Contributions, with_word_counts
from bayesfast._scoring.frames import FewRecords, FrameScorer
from bayesfast._scoring.predictor import Predictor
from bayesfast._typing import Array, Data, Floats

# It gets the scores of a block of rows, the pairs of all the rows and the block's first row, and completes its pairs.
type Chooser = Callable[[Floats, ClassPair, int], None]


def _named_classes(labels: Any, classes: Array, n_rows: int, name: str) -> Any:
    """The position of one label, or of a label for each row."""
    if type(labels) in (str, int, bool) and classes.dtype.kind in "biuUO" and labels in (known := classes.tolist()):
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


class Explainer:
    def __init__(self, predictor: Predictor, parameters: PosteriorParameters) -> None:
        if len(predictor.labels) < 2:
            raise ValueError("An explanation compares two classes, but the model has only one.")
        self.predictor = predictor
        self.classes = predictor.labels
        self._contributions = parameters.contributions
        self._frame_scorer = predictor.scorer if isinstance(predictor.scorer, FrameScorer) else None
        self._plan = predictor.plan_for("scores")

    def few_records(self, X: Data) -> FewRecords | None:
        """The rows by the fast path of a table model, if that takes them."""
        return None if self._frame_scorer is None else self._frame_scorer.few_records(X, self._plan)

    def read(self, X: Data) -> Any:
        return self.few_records(X) or self.predictor.reader.read(X)

    def split(
        self, rows: Any, target: Any, versus: Any, choose: Chooser = choose_likeliest
    ) -> tuple[Contributions, ClassPair]:
        """The model's own contributions, and the classes that they compare. This is a job for `rows.run_checked`."""
        pair = ClassPair(undecided(rows.n_rows), undecided(rows.n_rows))
        if target is not None:
            pair.target[:] = _named_classes(target, self.classes, rows.n_rows, "target")
        if versus is not None:
            pair.versus[:] = _named_classes(versus, self.classes, rows.n_rows, "versus")
        if type(rows) is FewRecords:
            choose(rows.scores, pair, 0)
        else:
            self.predictor.visit_scores(rows, lambda scores, start: choose(scores, pair, start))
        parts = self._contributions(rows, pair)
        return with_word_counts(parts, rows) if type(rows) is Documents else parts, pair
