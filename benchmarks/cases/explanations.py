"""A decision with its three reasons, against the decision alone. A target of 0.1 allows ten times as long."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import bayesfast as bf

from .. import data
from .case import OURS, Case, Workload
from .tables import TABLES

PREDICT = "predict alone"
ONE_DICT = [(1, 6, 8, 2)]
BATCHES = [(20_000, 20, 0, 5), (100_000, 6, 8, 2), (20_000, 2, 3, 2)]
_TRAINING_ROWS = 10_000

MODELS: dict[str, Callable[[int], Any]] = {
    "NaiveBayes": lambda classes: bf.NaiveBayes(),
    "Scorecard": lambda classes: bf.ScorecardClassifier(),
    "rule": lambda classes: bf.MinimumRiskClassifier(  # its last action is a review, at a flat cost
        bf.NaiveBayes(),
        np.vstack([10 - 10 * np.eye(classes), np.ones(classes)]),
        actions=range(classes + 1),
        calibrate=True,
    ),
}


def reasons(name: str, are_read: bool, rows: int, numeric: int, textual: int, classes: int) -> Workload:
    """If they `are_read`, every reason becomes a Python object."""
    columns, y = data.interacting(max(rows, _TRAINING_ROWS), numeric, textual, classes)
    X = pd.DataFrame(columns)
    model = MODELS[name](classes).fit(X[:_TRAINING_ROWS], y[:_TRAINING_ROWS])
    given = X[:rows] if rows > 1 else X[:1].to_dict("records")[0]

    def with_reasons() -> Any:
        decisions, found = model.predict(given), model.explain(given).reasons(3)
        if are_read:
            deque(found, maxlen=0)
        return decisions

    return Workload({OURS: with_reasons, PREDICT: partial(model.predict, given)})


CASES = [
    Case(
        f"reasons.{name}.{job}", TABLES, shapes, partial(reasons, name, are_read), target, (PREDICT,), same_result=False
    )
    for name in MODELS
    for job, shapes, are_read, target in [
        ("one_dict", ONE_DICT, True, 0.1),
        ("batch", BATCHES, False, 0.1),
        ("batch_all_read", BATCHES, True, None),
    ]
]
