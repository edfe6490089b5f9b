"""Print the log loss and the error of the table models on real data, beside LightGBM and logistic regression.

python -m benchmarks.quality [pattern]

The tables are scikit-learn's bundled sets, and those in the folder that BAYESFAST_DATA names.
"""

import argparse
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, zero_one_loss
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import bayesfast as bf
from bayesfast._typing import Array, Floats

from .cases.case import LIGHTGBM
from .peers import lightgbm_model

N_FOLDS = 5
MIN_CLASS_ROWS = 10  # so that every fold, and the rows held out for early stopping, have every class
# Added before ratios are taken, or a table that every model nearly solves would decide the means.
MARGINS = {"Log loss": 0.01, "Error": 0.005}

_BUNDLED = ("breast_cancer", "digits", "iris", "wine")
_FILES = ("adult_train.csv.gz", "german_credit.csv", "house_votes_84.csv", "tables/*.csv.gz")


def early_stopped_lightgbm(X: pd.DataFrame, y: Array) -> Any:
    """Up to 1,000 trees for each class, until 20 more gain nothing on a fifth of the rows."""
    X_train, X_held_out, y_train, y_held_out = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
    stop = lightgbm.early_stopping(20, verbose=False)
    return lightgbm_model(n_estimators=1000).fit(
        X_train, y_train, eval_X=X_held_out, eval_y=y_held_out, callbacks=[stop]
    )


def logistic_regression(X: pd.DataFrame, y: Array) -> Any:
    numbers = make_pipeline(SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler())
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")), remainder=numbers
    )
    return make_pipeline(encoder, LogisticRegression(max_iter=1000)).fit(X, y)


# Each takes training rows, and returns a fitted model.
MODELS: dict[str, Callable[[pd.DataFrame, Array], Any]] = {
    LIGHTGBM: lambda X, y: lightgbm_model().fit(X, y),
    "Scorecard": lambda X, y: bf.ScorecardClassifier().fit(X, y),
    "Scorecard with the discriminant": lambda X, y: bf.ScorecardClassifier(discriminant=True).fit(X, y),
    "LightGBM with early stopping": early_stopped_lightgbm,
    "Logistic regression": logistic_regression,
    "NaiveBayes": lambda X, y: bf.NaiveBayes().fit(X, y),
}


def tables() -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table's name and rows, with the class in the last column."""
    for name in _BUNDLED:
        yield name, getattr(datasets, f"load_{name}")(as_frame=True).frame
    if folder := os.environ.get("BAYESFAST_DATA"):
        for path in sorted(path for pattern in _FILES for path in Path(folder).glob(pattern)):
            yield path.name.partition(".")[0], pd.read_csv(path, na_values="?")


def rows_and_classes(table: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    """The table as every model takes it: without tiny classes, with strings as categories, and with plain names."""
    label = table.columns[-1]
    table = table.groupby(label).filter(lambda rows: len(rows) >= MIN_CLASS_ROWS)
    X = table.drop(columns=label).rename(columns=lambda name: re.sub(r"\W", "_", name))
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    return X, pd.factorize(table[label], sort=True)[0]


def cross_validated(fit: Callable[[pd.DataFrame, Array], Any], X: pd.DataFrame, y: Array) -> tuple[float, float]:
    """The log loss and the error, with each row scored by a model that was fitted without it."""
    probabilities = np.empty((len(y), y.max() + 1))
    for train, test in StratifiedKFold(N_FOLDS, shuffle=True, random_state=0).split(X, y):
        probabilities[test] = fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
    return log_loss(y, probabilities), zero_one_loss(y, probabilities.argmax(axis=1))


def print_table(measure: str, names: list[str], losses: Floats) -> None:
    """`losses` has a row for each table and a column for each model."""
    padded = losses + MARGINS[measure]
    ratios = padded / padded[:, [list(MODELS).index(LIGHTGBM)]]
    print("\n|", " | ".join([measure, *MODELS]), "|\n|" + "---|" * (1 + len(MODELS)))
    for name, row in zip(names, losses, strict=True):
        print("|", " | ".join([name, *(f"{loss:.4f}" for loss in row)]), "|")
    means = np.exp(np.log(ratios).mean(axis=0))
    print("|", " | ".join(["Over LightGBM's, geometric mean", *(f"{mean:.2f}" for mean in means)]), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="use only the tables whose names match")
    pattern = parser.parse_args().pattern
    chosen = {name: rows_and_classes(table) for name, table in tables() if re.search(pattern, name)}
    if not chosen:
        parser.error(f"no table's name matches {pattern!r}")
    with bf.threads(1), threadpool_limits(1):
        losses = np.array([[cross_validated(fit, X, y) for fit in MODELS.values()] for X, y in chosen.values()])
    for position, measure in enumerate(MARGINS):
        print_table(measure, list(chosen), losses[:, :, position])


if __name__ == "__main__":
    main()
