"""Drift reports against the same shares in pandas, and decay against fitting again with smaller weights."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import bayesfast as bf

from .. import data
from ..peers import sklearn_model
from .case import DENSE, OURS, SKLEARN, Case, Workload
from .tables import TABLES

PANDAS = "pandas"
TRAINING_ROWS = 10_000
DRIFT_SHAPES = [(10_000, 6, 8, 2), (200_000, 6, 8, 2), (1_000_000, 6, 3, 2)]
DECAY_SHAPES = [(20_000, 16, 2), (50_000, 64, 10), (10_000, 256, 100)]


def _pandas_drift(old: pd.DataFrame) -> Any:
    """A function that gives each column's missing share and stability index, with training's shares made beforehand."""
    edges = {
        name: [-np.inf, *old[name].quantile(np.arange(1, 10) / 10).unique(), np.inf]
        for name in old.select_dtypes("number")
    }

    def shares(column: pd.Series) -> pd.Series:
        return (pd.cut(column, edges[column.name]) if column.name in edges else column).value_counts(normalize=True)

    def summary(column: pd.Series) -> tuple[float, float]:
        before, now = (side + 1e-6 for side in trained[column.name].align(shares(column), fill_value=0))
        return column.isna().mean(), ((now - before) * np.log(now / before)).sum()

    trained = {name: shares(old[name]) for name in old}
    return lambda new: {name: summary(new[name]) for name in new}


def drifting(kind: str, rows: int, numeric: int, textual: int, classes: int) -> Workload:
    columns, y = data.interacting(TRAINING_ROWS + rows, numeric, textual, classes)
    X = pd.DataFrame(columns)
    old, new = X[:TRAINING_ROWS], X[TRAINING_ROWS:]
    model = getattr(bf, kind)().fit(old, y[:TRAINING_ROWS])
    return Workload({OURS: lambda: bf.drift(model, new).flagged, PANDAS: partial(_pandas_drift(old), new)})


def decaying(rows: int, columns: int, classes: int) -> Workload:
    X, y = data.gaussian(rows, columns, classes)
    model, weights = bf.GaussianNB().fit(X, y), np.full(rows, 0.5)
    return Workload({OURS: lambda: model.decay(0.5), SKLEARN: lambda: sklearn_model("GaussianNB").fit(X, y, weights)})


CASES = [
    *(
        Case(
            f"drift.{kind}", TABLES, DRIFT_SHAPES, partial(drifting, kind), target=2, peers=(PANDAS,), same_result=False
        )
        for kind in ("NaiveBayes", "ScorecardClassifier")
    ),
    Case("GaussianNB.decay", DENSE, DECAY_SHAPES, decaying, target=10, same_result=False),
]
