"""Mixed tables and raw text, against what users of scikit-learn put together."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import bayesfast as bf
from bayesfast import reference
from bayesfast._typing import Array, Data

from .. import data
from ..peers import sklearn_model
from .job import OURS, SKLEARN, Calls, Job


def text(method: str, rows: int, words: int, classes: int) -> Calls:
    messages, y = data.messages(max(rows, 4000), words, classes)
    models = {OURS: bf.TextClassifier(), SKLEARN: make_pipeline(CountVectorizer(), sklearn_model("MultinomialNB"))}
    arguments = (messages, y) if method == "fit" else (messages[:rows],)
    return {library: partial(getattr(model.fit(messages, y), method), *arguments) for library, model in models.items()}


class _Recipe:
    """What users of scikit-learn put together for a mixed table."""

    def fit(self, X: Data, y: Array) -> "_Recipe":
        textual = [name for name in X.columns if name.startswith("text")]
        self.columns, self.split = (
            ColumnTransformer([("text", OrdinalEncoder(), textual)], remainder="passthrough"),
            len(textual),
        )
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


def table(frame: Callable[..., Data], method: str, rows: int, numeric: int, textual: int, classes: int) -> Calls:
    columns, y = data.census(max(rows, 5000), numeric, textual, classes)
    X = frame(columns)
    if method == "fit":
        return {OURS: lambda: bf.NaiveBayes().fit(X, y), SKLEARN: lambda: _Recipe().fit(X, y)}
    ours, theirs = bf.NaiveBayes(alpha=1).fit(X, y), _Recipe().fit(X, y)  # the recipe's smoothing, so that they agree
    batch = X[:rows]
    given = batch if rows > 1 else [{name: column[0].item() for name, column in columns.items()}]
    return {OURS: lambda: ours.predict_proba(given), SKLEARN: lambda: theirs.predict_proba(batch)}


def jobs() -> list[Job]:
    texts, tables = (
        [(4000, 15, 2), (50_000, 15, 2), (5000, 300, 20)],
        [(16_000, 6, 8, 2), (200_000, 6, 8, 2), (50_000, 20, 3, 10)],
    )
    text_axes, table_axes = "documents, words each, classes", "rows, numeric columns, string columns, classes"
    jobs = [
        Job("Text.one_message", text_axes, [(1, 15, 2), (1, 60, 5)], partial(text, "predict_proba"), 40),
        Job("NaiveBayes.one_dict", table_axes, [(1, 6, 8, 2)], partial(table, pd.DataFrame, "predict_proba"), 200),
    ]
    for method in ("fit", "predict_proba"):
        jobs.append(Job(f"Text.{method}", text_axes, texts, partial(text, method), 10, same_result=method != "fit"))
        for library in (pd, pl):
            prepare = partial(table, library.DataFrame, method)
            jobs.append(
                Job(
                    f"NaiveBayes.{method}_{library.__name__}",
                    table_axes,
                    tables,
                    prepare,
                    10,
                    same_result=method != "fit",
                )
            )
    return jobs
