"""Fitting, scoring, explaining and loading the drop-in models."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
import polars as pl

import bayesfast as bf
from bayesfast import reference
from bayesfast._typing import Array, Data

from .. import data
from ..peers import reference_scores, sklearn_model
from .case import BARE, DENSE, OURS, REFERENCE, SKLEARN, Case, Shape, Workload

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

SPARSE = "{:,} × {:,}, {} words a row, {} classes"

SPARSE_SHAPES = [
    (300_000, 10_000, 15, 2),
    (100_000, 50_000, 130, 2),
    (100_000, 20_000, 60, 5),
    (80_000, 50_000, 130, 20),
    (20_000, 20_000, 100, 100),
]


class Model(NamedTuple):
    """A model that both libraries have, and the data that it is timed on."""

    label: str  # begins the names of its cases
    class_name: str
    make_data: Callable[..., tuple[Data, Array]]
    shape_format: str
    shapes: list[Shape]


GAUSSIAN_NB = Model("GaussianNB", "GaussianNB", data.gaussian, DENSE, DENSE_SHAPES)
QDA = Model("QDA", "QuadraticDiscriminantAnalysis", data.gaussian, DENSE, QDA_SHAPES)
LDA = Model("LDA", "LinearDiscriminantAnalysis", data.gaussian, DENSE, DENSE_SHAPES)
MULTINOMIAL_NB = Model("MultinomialNB", "MultinomialNB", data.documents, SPARSE, SPARSE_SHAPES)
COMPLEMENT_NB = Model("ComplementNB", "ComplementNB", data.documents, SPARSE, SPARSE_SHAPES)
BERNOULLI_NB = Model("BernoulliNB", "BernoulliNB", data.documents, SPARSE, SPARSE_SHAPES)
CATEGORICAL_NB = Model("CategoricalNB", "CategoricalNB", data.categories, DENSE, CATEGORY_SHAPES)
NEAREST_CENTROID = Model("NearestCentroid", "NearestCentroid", data.gaussian, DENSE, DENSE_SHAPES)


def scoring(
    model: Model, *shape: int, method: str = "predict_proba", form: Callable[..., Data] = lambda X: X
) -> Workload:
    X, y = model.make_data(*shape)
    given = form(X)
    ours = getattr(bf, model.class_name)()
    if "store_covariance" in ours.get_params():
        ours.set_params(store_covariance=True)  # the reference scores from it
    finish = reference.softmax if method == "predict_proba" else partial(np.argmax, axis=1)
    calls = {
        OURS: partial(getattr(ours.fit(given, y), method), given),
        SKLEARN: partial(getattr(sklearn_model(model.class_name).fit(given, y), method), given),
        REFERENCE: lambda: finish(reference_scores(ours, X)),
    }
    return Workload(calls)


def fitting(model: Model, *shape: int, strings: bool = False) -> Workload:
    X, y = model.make_data(*shape)
    y = data.as_strings(y) if strings else y
    name = model.class_name
    return Workload({OURS: lambda: getattr(bf, name)().fit(X, y), SKLEARN: lambda: sklearn_model(name).fit(X, y)})


def streaming(model: Model, *shape: int) -> Workload:
    X, y = model.make_data(*shape)
    estimators = {OURS: getattr(bf, model.class_name)().fit(X, y), SKLEARN: sklearn_model(model.class_name)}
    calls = {
        library: partial(estimator.partial_fit, X, y, np.unique(y))
        for library, estimator in estimators.items()
        if hasattr(estimator, "partial_fit")
    }
    return Workload(calls)


def explaining(model: Model, *shape: int) -> Workload:
    X, y = model.make_data(*shape)
    ours = getattr(bf, model.class_name)().fit(X, y)
    return Workload({OURS: partial(ours.explain, X), BARE: partial(ours.predict_proba, X)})


def loading(model: Model, *shape: int) -> Workload:
    """Our model from a model file, and scikit-learn's from a pickle."""
    X, y = model.make_data(*shape)
    folder = tempfile.TemporaryDirectory()  # removed with the last call that refers to it
    bf.save(getattr(bf, model.class_name)().fit(X, y), Path(folder.name, "ours"))
    joblib.dump(sklearn_model(model.class_name).fit(X, y), Path(folder.name, "theirs"))
    calls = {
        OURS: lambda: bf.load(Path(folder.name, "ours")),
        SKLEARN: lambda: joblib.load(Path(folder.name, "theirs")),
    }
    return Workload(calls)


def _case(model: Model, job: str, prepare: Callable[..., Workload], **fields: Any) -> Case:
    return Case(f"{model.label}.{job}", model.shape_format, model.shapes, partial(prepare, model), **fields)


def _score_and_fit_cases(
    model: Model,
    *,
    proba_target: float,
    predict_target: float | None = None,
    fit_target: float | None = None,
    same_proba: bool = True,
) -> list[Case]:
    peers = (SKLEARN, REFERENCE)
    return [
        _case(model, "predict_proba", scoring, target=proba_target, peers=peers, same_result=same_proba),
        _case(model, "predict", partial(scoring, method="predict"), target=predict_target, peers=peers),
        _case(model, "fit", fitting, target=fit_target, same_result=False),
        _case(model, "fit_string_labels", partial(fitting, strings=True), target=fit_target, same_result=False),
    ]


def _stream_explain_and_load_cases(model: Model, streaming_peers: tuple[str, ...] = (SKLEARN,)) -> list[Case]:
    return [
        _case(model, "partial_fit", streaming, peers=streaming_peers, same_result=False),
        _case(model, "explain", explaining, peers=(BARE,), same_result=False),
        _case(model, "load", loading, same_result=False),
    ]


CASES = [
    *_score_and_fit_cases(GAUSSIAN_NB, proba_target=25, fit_target=10),
    *_score_and_fit_cases(QDA, proba_target=10, fit_target=5),
    *_score_and_fit_cases(LDA, proba_target=3, predict_target=2, fit_target=10),
    *_score_and_fit_cases(MULTINOMIAL_NB, proba_target=5, fit_target=3),
    *_score_and_fit_cases(COMPLEMENT_NB, proba_target=5, fit_target=3),
    *_score_and_fit_cases(BERNOULLI_NB, proba_target=6, fit_target=3),
    *_score_and_fit_cases(CATEGORICAL_NB, proba_target=10, fit_target=10),
    *_score_and_fit_cases(NEAREST_CENTROID, proba_target=10, same_proba=False),
    *_stream_explain_and_load_cases(GAUSSIAN_NB),
    *_stream_explain_and_load_cases(QDA, streaming_peers=()),
    *_stream_explain_and_load_cases(MULTINOMIAL_NB),
    _case(QDA._replace(shapes=WIDE_QDA_SHAPES), "predict_proba_wide", scoring, target=4, peers=(SKLEARN, REFERENCE)),
    _case(GAUSSIAN_NB, "predict_proba_float32", partial(scoring, form=np.float32), target=20, same_result=False),
    _case(GAUSSIAN_NB, "predict_proba_pandas", partial(scoring, form=pd.DataFrame), target=20),
    _case(GAUSSIAN_NB, "predict_proba_polars", partial(scoring, form=pl.DataFrame), target=20),
]
