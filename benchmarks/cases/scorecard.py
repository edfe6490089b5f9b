"""The scorecard, against LightGBM with its default settings."""

import pandas as pd

import bayesfast as bf
from bayesfast._typing import Array, Data

from .. import data
from ..peers import lightgbm_model
from .case import DENSE, LIGHTGBM, OURS, Case, Workload
from .tables import TABLES

# asv times the middle one, where LightGBM is quickest to fit.
SHAPES = [(4000, 20, 0, 7), (30_000, 6, 8, 2), (10_000, 10, 10, 4)]
_MIN_TRAINING_ROWS = 4000


def _frame(rows: int, numeric: int, textual: int, classes: int) -> tuple[pd.DataFrame, Array]:
    """Strings become categories, since LightGBM takes no others."""
    columns, y = data.interacting(max(rows, _MIN_TRAINING_ROWS), numeric, textual, classes)
    return pd.DataFrame(columns).astype({name: "category" for name in columns if name.startswith("text")}), y


def _fitting(X: Data, y: Array) -> Workload:
    return Workload({OURS: lambda: bf.ScorecardClassifier().fit(X, y), LIGHTGBM: lambda: lightgbm_model().fit(X, y)})


def fit(*shape: int) -> Workload:
    return _fitting(*_frame(*shape))


def fit_numbers(rows: int, columns: int, classes: int) -> Workload:
    X, y = _frame(rows, columns, 0, classes)
    return _fitting(X.to_numpy(), y)


def predict_proba(rows: int, *others: int) -> Workload:
    """For one row, the scorecard gets a dict and LightGBM a frame."""
    X, y = _frame(rows, *others)
    ours = bf.ScorecardClassifier().fit(X, y)
    theirs = lightgbm_model().fit(X, y)
    batch = X[:rows]
    given = batch if rows > 1 else batch.to_dict("records")[0]
    return Workload({OURS: lambda: ours.predict_proba(given), LIGHTGBM: lambda: theirs.predict_proba(batch)})


CASES = [
    Case(f"Scorecard.{job}", shape_format, shapes, prepare, target, peers=(LIGHTGBM,), same_result=False)
    for job, shape_format, shapes, prepare, target in [
        ("fit", TABLES, SHAPES, fit, 10),
        ("fit_large", DENSE, [(100_000, 60, 2)], fit_numbers, 4),
        ("predict_proba", TABLES, SHAPES, predict_proba, 15),
        ("one_dict", TABLES, [(1, 6, 8, 2)], predict_proba, 50),
    ]
]
