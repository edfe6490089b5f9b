"""Fitting, scoring, explaining and loading the drop-in models."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl

import bayesfast as bf
from bayesfast import reference
from bayesfast._typing import Array, Data

from .. import data
from ..peers import reference_scores, sklearn_model
from .job import BARE, DENSE, OURS, REFERENCE, SKLEARN, Calls, Job

DENSE_SHAPES = [
    (500_000, 4, 2),
    (300_000, 8, 5),
    (200_000, 32, 10),
    (30_000, 32, 100),
    (20_000, 256, 2),
    (20_000, 256, 10),
    (5_000, 500, 100),
]

QDA_SHAPES = [(500_000, 4, 2), (300_000, 8, 5), (200_000, 32, 10), (30_000, 32, 100)]

WIDE_QDA_SHAPES = [(20_000, 256, 2), (20_000, 256, 10)]

CATEGORY_SHAPES = [(300_000, 8, 2), (100_000, 32, 10), (30_000, 32, 100), (20_000, 256, 5)]

SPARSE = "rows, vocabulary, words a row, classes"

SPARSE_SHAPES = [
    (300_000, 10_000, 15, 2),
    (100_000, 50_000, 130, 2),
    (100_000, 20_000, 60, 5),
    (80_000, 50_000, 130, 20),
    (20_000, 20_000, 100, 100),
]

LDA, QDA = "LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"

GAUSSIAN = (DENSE, DENSE_SHAPES, data.gaussian)

DOCUMENTS = (SPARSE, SPARSE_SHAPES, data.documents)

CATEGORIES = (DENSE, CATEGORY_SHAPES, data.categories)


def scoring(
    name: str,
    make: Callable[..., tuple[Data, Array]],
    *shape: int,
    method: str = "predict_proba",
    form: Callable[..., Data] = lambda X: X,
) -> Calls:
    X, y = make(*shape)
    given, ours, theirs = form(X), getattr(bf, name)(), sklearn_model(name)
    if "store_covariance" in ours.get_params():
        ours.set_params(store_covariance=True)
    finish = reference.softmax if method == "predict_proba" else partial(np.argmax, axis=1)
    return {
        OURS: partial(getattr(ours.fit(given, y), method), given),
        SKLEARN: partial(getattr(theirs.fit(given, y), method), given),
        REFERENCE: lambda: finish(reference_scores(ours, X)),
    }


def fitting(name: str, make: Callable[..., tuple[Data, Array]], *shape: int, strings: bool = False) -> Calls:
    X, y = make(*shape)
    y = data.as_strings(y) if strings else y
    return {OURS: lambda: getattr(bf, name)().fit(X, y), SKLEARN: lambda: sklearn_model(name).fit(X, y)}


def streaming(name: str, make: Callable[..., tuple[Data, Array]], *shape: int) -> Calls:
    X, y = make(*shape)
    models = {OURS: getattr(bf, name)().fit(X, y), SKLEARN: sklearn_model(name)}
    return {
        library: partial(model.partial_fit, X, y, np.unique(y))
        for library, model in models.items()
        if hasattr(model, "partial_fit")
    }


def explaining(name: str, make: Callable[..., tuple[Data, Array]], *shape: int) -> Calls:
    X, y = make(*shape)
    model = getattr(bf, name)().fit(X, y)
    return {OURS: partial(model.explain, X), BARE: partial(model.predict_proba, X)}


def loading(name: str, make: Callable[..., tuple[Data, Array]], *shape: int) -> Calls:
    """From a model file, and scikit-learn's model from a pickle."""
    (X, y), folder = make(*shape), tempfile.TemporaryDirectory()
    bf.save(getattr(bf, name)().fit(X, y), Path(folder.name, "ours"))
    joblib.dump(sklearn_model(name).fit(X, y), Path(folder.name, "theirs"))
    return {OURS: lambda: bf.load(Path(folder.name, "ours")), SKLEARN: lambda: joblib.load(Path(folder.name, "theirs"))}


def jobs() -> list[Job]:
    both, listed = (SKLEARN, REFERENCE), []
    for label, name, (axes, shapes, make), scoring_target, fitting_target in [
        ("GaussianNB", "GaussianNB", GAUSSIAN, 25, 10),
        ("QDA", QDA, (DENSE, QDA_SHAPES, data.gaussian), 10, 5),
        ("LDA", LDA, GAUSSIAN, 3, 10),
        ("MultinomialNB", "MultinomialNB", DOCUMENTS, 5, 3),
        ("ComplementNB", "ComplementNB", DOCUMENTS, 5, 3),
        ("BernoulliNB", "BernoulliNB", DOCUMENTS, 6, 3),
        ("CategoricalNB", "CategoricalNB", CATEGORIES, 10, 10),
        ("NearestCentroid", "NearestCentroid", GAUSSIAN, 10, None),
    ]:
        predict = partial(scoring, name, make, method="predict")
        listed += [
            Job(
                f"{label}.predict_proba",
                axes,
                shapes,
                partial(scoring, name, make),
                scoring_target,
                both,
                name != "NearestCentroid",
            ),
            Job(f"{label}.predict", axes, shapes, predict, 2 if name == LDA else None, both),
            Job(f"{label}.fit", axes, shapes, partial(fitting, name, make), fitting_target, same_result=False),
            Job(
                f"{label}.fit_string_labels",
                axes,
                shapes,
                partial(fitting, name, make, strings=True),
                fitting_target,
                same_result=False,
            ),
        ]
        if label in ("GaussianNB", "QDA", "MultinomialNB"):
            listed += [
                Job(
                    f"{label}.partial_fit",
                    axes,
                    shapes,
                    partial(streaming, name, make),
                    peers=(SKLEARN,) * (name != QDA),
                ),
                Job(f"{label}.explain", axes, shapes, partial(explaining, name, make), peers=(BARE,)),
                Job(f"{label}.load", axes, shapes, partial(loading, name, make)),
            ]
    gaussian = partial(scoring, "GaussianNB", data.gaussian)
    return [
        *listed,
        Job("QDA.predict_proba_wide", DENSE, WIDE_QDA_SHAPES, partial(scoring, QDA, data.gaussian), 4, both),
        Job(
            "GaussianNB.predict_proba_float32",
            DENSE,
            DENSE_SHAPES,
            partial(gaussian, form=np.float32),
            20,
            same_result=False,
        ),
        Job("GaussianNB.predict_proba_pandas", DENSE, DENSE_SHAPES, partial(gaussian, form=pd.DataFrame), 20),
        Job("GaussianNB.predict_proba_polars", DENSE, DENSE_SHAPES, partial(gaussian, form=pl.DataFrame), 20),
    ]
