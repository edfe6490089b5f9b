"""Mixed tables, against what users of scikit-learn put together."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OrdinalEncoder

import bayesfast as bf
from bayesfast import reference
from bayesfast._typing import Array, Data

from .. import data
from ..peers import sklearn_model
from .case import OURS, SKLEARN, Case, Workload

TABLES = "{:,} rows, {} numeric and {} string columns, {} classes"
TABLE_SHAPES = [(16_000, 6, 8, 2), (200_000, 6, 8, 2), (50_000, 20, 3, 10)]


class _SklearnMixedNB:
    """Naive Bayes for a mixed table, from scikit-learn's parts: CategoricalNB for strings, GaussianNB for numbers."""

    def fit(self, X: Data, y: Array) -> _SklearnMixedNB:
        textual = [name for name in X.columns if name.startswith("text")]
        self.columns = ColumnTransformer([("text", OrdinalEncoder(), textual)], remainder="passthrough")
        self.split = len(textual)
        codes, numbers = np.hsplit(self.columns.fit_transform(X), [self.split])
        self.models = (
            sklearn_model("CategoricalNB").fit(codes, y),
            sklearn_model("GaussianNB").set_params(var_smoothing=0).fit(numbers, y),
        )
        return self

    def predict_proba(self, X: Data) -> Array:
        parts = zip(self.models, np.hsplit(self.columns.transform(X), [self.split]), strict=True)
        return reference.softmax(
            sum(model.predict_joint_log_proba(part) for model, part in parts) - self.models[0].class_log_prior_
        )


def table(frame: Callable[..., Data], method: str, rows: int, numeric: int, textual: int, classes: int) -> Workload:
    columns, y = data.census(max(rows, 5000), numeric, textual, classes)
    X = frame(columns)
    if method == "fit":
        return Workload({OURS: lambda: bf.NaiveBayes().fit(X, y), SKLEARN: lambda: _SklearnMixedNB().fit(X, y)})
    ours = bf.NaiveBayes(alpha=1).fit(X, y)  # scikit-learn's smoothing, so that the results agree
    theirs = _SklearnMixedNB().fit(X, y)
    batch = X[:rows]
    given = batch if rows > 1 else [{name: column[0].item() for name, column in columns.items()}]
    return Workload({OURS: lambda: ours.predict_proba(given), SKLEARN: lambda: theirs.predict_proba(batch)})


CASES = [
    Case("NaiveBayes.one_dict", TABLES, [(1, 6, 8, 2)], partial(table, pd.DataFrame, "predict_proba"), target=200),
    Case(
        "NaiveBayes.fit_pandas", TABLES, TABLE_SHAPES, partial(table, pd.DataFrame, "fit"), target=10, same_result=False
    ),
    Case(
        "NaiveBayes.fit_polars", TABLES, TABLE_SHAPES, partial(table, pl.DataFrame, "fit"), target=10, same_result=False
    ),
    Case(
        "NaiveBayes.predict_proba_pandas",
        TABLES,
        TABLE_SHAPES,
        partial(table, pd.DataFrame, "predict_proba"),
        target=10,
    ),
    Case(
        "NaiveBayes.predict_proba_polars",
        TABLES,
        TABLE_SHAPES,
        partial(table, pl.DataFrame, "predict_proba"),
        target=10,
    ),
]
