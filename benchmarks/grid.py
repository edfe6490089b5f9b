"""The cells that `compare` times: all sizes in the usual form, and every other form at a few sizes."""

import functools
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
import sklearn.metrics

import bayesfast as bf
from bayesfast import reference
from bayesfast._typing import Array, Data

from . import data
from .jobs.job import OURS, REFERENCE, SKLEARN, Calls
from .jobs.sequences import markov_read, markov_scoring
from .peers import GAUSSIANS, auc_rivals, in_onnx_runtime, reference_scores, sklearn_model

ROWS, CLASSES = (1, 7, 100, 10_000, 1_000_000), (2, 3, 10, 100, 1000)
DENSE_FORMS: dict[str, Callable[[Array], Data]] = {
    "": np.asarray,
    "float32": np.float32,
    "int64": lambda X: np.rint(3 * X).astype(np.int64),
    "Fortran": np.asfortranarray,
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "polars": partial(pl.DataFrame, orient="row"),
}
SPARSE_FORMS: dict[str, Callable[[Data], Data]] = {
    "": lambda X: X,
    "float64": lambda X: X.astype(np.float64),
    "float32": lambda X: X.astype(np.float32),
    "CSC": scipy.sparse.csc_matrix,
}
WORDS = 40
# Larger cells would take scikit-learn many seconds each, and show nothing new.
_MOST_WORK, _MOST_PARAMETERS = 2e8, 2.2e7
_COUNTING = ("MultinomialNB", "ComplementNB", "BernoulliNB")
_FITTED_VOCABULARIES = ((1000, 2), (1000, 100), (2**15, 10), (2**20, 2), (2**20, 10))
_MOST_ONNX_CLASSES = 100  # its graph has nodes for each class, and takes minutes to convert


class Case(NamedTuple):
    calls: Calls
    n_bytes: float  # of the input, and of a dense model's parameters
    operations: float
    tolerance: float = 1e-9


class Cell(NamedTuple):
    job: str
    case: str
    prepare: Callable[[int], Case]


def _models(name: str, train: Data, y: Array, threads: int) -> tuple[Any, Any, Callable[[Array], Array] | None]:
    ours = getattr(bf, name)()
    ours.set_params(**{"store_covariance": True} if "store_covariance" in ours.get_params() else {}).fit(train, y)
    theirs = sklearn_model(name).fit(train, y)
    convertible = isinstance(train, np.ndarray) and train.dtype.kind == "f" and len(ours.classes_) <= _MOST_ONNX_CLASSES
    return ours, theirs, in_onnx_runtime(theirs, train, threads) if convertible else None


@functools.lru_cache(1)
def _dense_models(name: str, columns: int, classes: int, form: str, threads: int) -> tuple[Any, ...]:
    rows_in_a_class = 3 * columns + 20 if name.startswith("Quadratic") else max(5, (2 * columns + 50) // classes)
    X, y = data.gaussian(rows_in_a_class * classes, columns, classes)
    return _models(name, DENSE_FORMS[form](X), y, threads)


def _operations_for_each_cell(job: str, columns: int, classes: int) -> float:
    """Of the peak's multiply-adds, which count twice."""
    return {"GaussianNB": 4 * classes, "QDA": classes * (columns + 3)}.get(job, 2 * (classes - 1))


def _dense(job: str, rows: int, columns: int, classes: int, form: str, threads: int) -> Case:
    ours, theirs, onnx = _dense_models(GAUSSIANS[job], columns, classes, form, threads)
    X = DENSE_FORMS[form](data.gaussian(rows, columns, classes)[0])
    calls = {OURS: lambda: ours.predict_proba(X), SKLEARN: lambda: theirs.predict_proba(X)}
    calls[REFERENCE] = lambda: reference.softmax(reference_scores(ours, np.asarray(X)))
    if onnx is not None:
        calls["ONNX Runtime"] = lambda: onnx(X)
    return Case(
        calls,
        np.asarray(X).nbytes + 8 * classes * columns * {"GaussianNB": 2, "QDA": columns / 2}.get(job, 1),
        rows * columns * _operations_for_each_cell(job, columns, classes),
        1e-3 if form == "float32" else 1e-8,
    )


@functools.lru_cache(1)
def _sparse_models(vocabulary: int, classes: int) -> tuple[Any, ...]:
    return _models("MultinomialNB", *data.documents(5000, vocabulary, WORDS, classes), 1)


def _sparse(rows: int, vocabulary: int, classes: int, form: str, threads: int) -> Case:
    ours, theirs, _ = _sparse_models(vocabulary, classes)
    X = SPARSE_FORMS[form](data.documents(rows, vocabulary, WORDS, classes)[0])
    calls = {OURS: lambda: ours.predict_proba(X), SKLEARN: lambda: theirs.predict_proba(X)}
    calls[REFERENCE] = lambda: reference.softmax(reference_scores(ours, X))
    return Case(calls, X.data.nbytes + X.indices.nbytes, 2 * X.nnz * (classes - 1))


def _labels(job: str, kind: str, rows: int, classes: int, threads: int) -> Case:
    X, y = data.gaussian(max(rows, 200 * classes), 32, classes)
    labels, batch = data.as_strings(y) if kind == "string" else y, X[:rows]
    ours, theirs = (
        model.fit(X[:20_000], labels[:20_000])
        for model in (getattr(bf, GAUSSIANS[job])(), sklearn_model(GAUSSIANS[job]))
    )
    calls = {OURS: lambda: ours.predict(batch), SKLEARN: lambda: theirs.predict(batch)}
    return Case(calls, batch.nbytes, batch.size * _operations_for_each_cell(job, 32, classes))


def _fitting(name: str, method: str, rows: int, columns: int, classes: int, form: str, threads: int) -> Case:
    """Each call gives one fitted table, by which the libraries are checked equal."""
    if name in _COUNTING:
        X, y = data.documents(rows, columns, WORDS, classes)
        n_bytes, table = X.data.nbytes + X.indices.nbytes, "feature_log_prob_"
    else:
        X, y = data.gaussian(rows, columns, classes)
        n_bytes, table = X.nbytes, {"GaussianNB": "var_", "NearestCentroid": "centroids_"}.get(name, "means_")
        X = DENSE_FORMS.get(form, np.asarray)(X)
    y = data.as_strings(y) if form == "string labels" else y

    def fitted(model: Any) -> Callable[[], Array]:
        learn = getattr(model.fit(X, y), method)
        return lambda: getattr(learn(X, y), table)

    products = rows * columns**2 if name.endswith("Analysis") else 0
    calls = {OURS: fitted(getattr(bf, name)()), SKLEARN: fitted(sklearn_model(name))}
    return Case(calls, n_bytes, products, 1e-2 if form == "float32" else 1e-8)


def _fitting_cells() -> Iterator[Cell]:
    small = [(7, 2, 2), (100, 2, 3), (100, 32, 2)]
    dense = [*small, (10_000, 2, 1000), (10_000, 32, 10), (10_000, 32, 100), (10_000, 256, 3), (1_000_000, 2, 10)]
    wide = [(100, 2000, 10), (10_000, 256, 1000)]
    sparse = [(rows, vocabulary, classes) for rows in (100, 10_000) for vocabulary, classes in _FITTED_VOCABULARIES]
    for job, name in [*GAUSSIANS.items(), *((name, name) for name in ("NearestCentroid", *_COUNTING))]:
        cases = [(shape, "") for shape in (sparse if name in _COUNTING else dense + wide * (job != "QDA"))]
        if job in GAUSSIANS:
            cases += product([(10_000, 32, 10)], [*list(DENSE_FORMS)[1:], "string labels"])
        methods = ("fit", "partial_fit") if job in ("GaussianNB", "MultinomialNB") else ("fit",)
        for method, ((rows, columns, classes), form) in product(methods, cases):
            case = f"{job}, {rows:,} × {columns:,}, {classes} classes {form}".strip()
            yield Cell(method, case, partial(_fitting, name, method, rows, columns, classes, form))


def _auc(rows: int, kind: str, threads: int) -> Case:
    (y, scores), rng = data.scored(rows), np.random.default_rng(0)
    y[:3] = 0, 1, 0
    if kind == "multiclass":
        y, proba = np.arange(rows) % 5, rng.dirichlet(np.ones(5), rows)
        return Case(
            {
                name: partial(module.roc_auc_score, y, proba, multi_class="ovr")
                for name, module in [(OURS, bf.metrics), (SKLEARN, sklearn.metrics)]
            },
            proba.nbytes,
            0,
        )
    scores = scores.round(1) if kind == "heavy ties" else scores.astype(np.float32) if kind == "float32" else scores
    weights = rng.random(rows) if kind == "weighted" else None
    calls = {
        name: partial(module.roc_auc_score, y, scores, sample_weight=weights)
        for name, module in [(OURS, bf.metrics), (SKLEARN, sklearn.metrics)]
    }
    calls[REFERENCE] = lambda: reference.roc_auc(y, scores, weights)
    return Case(
        calls | auc_rivals(y, scores, weights), y.nbytes + scores.nbytes, 0, 1e-6 if kind == "float32" else 1e-9
    )


def _markov(rows: int, order: int, classes: int, threads: int) -> Case:
    if (rows, order) == (1, 1):
        return Case(markov_read(150, order, classes), 150, 150 * classes)
    return Case(markov_scoring(rows, 150, order, classes, strings=True), 150 * rows, 150 * rows * classes)


def cells() -> Iterator[Cell]:
    for job in GAUSSIANS:
        shapes = [*product((2, 32, 256, 2000), CLASSES, [""]), *product((32,), (2, 10), list(DENSE_FORMS)[1:])]
        for (columns, classes, form), rows in product(shapes, ROWS):
            parameters = classes * columns * (columns if job == "QDA" else 1)
            work = rows * (classes * 10 + (parameters / 8 if job != "GaussianNB" else parameters))
            if (
                work <= _MOST_WORK
                and parameters <= (1.1e6 if job == "QDA" else _MOST_PARAMETERS)
                and rows * columns <= 4e7
                and (not form or rows != 7)
            ):
                yield Cell(
                    job,
                    f"{rows:,} × {columns}, {classes} classes {form}".strip(),
                    partial(_dense, job, rows, columns, classes, form),
                )
    for job, kind, classes, rows in product(("GaussianNB", "LDA"), ("integer", "string"), (2, 10), (1, 100, 100_000)):
        yield Cell(
            "predict", f"{job}, {rows:,} × 32, {classes} {kind} labels", partial(_labels, job, kind, rows, classes)
        )
    shapes = [*product((1000, 2**15, 2**20), CLASSES, [""]), *product((2**15,), (2, 10), list(SPARSE_FORMS)[1:])]
    for (vocabulary, classes, form), rows in product(shapes, ROWS):
        if vocabulary * classes <= _MOST_PARAMETERS and rows * classes <= (1e7 if rows < 1e6 else 2e6):
            case = f"{rows:,} × {vocabulary:,}, {classes} classes {form}".strip()
            yield Cell("MultinomialNB", case, partial(_sparse, rows, vocabulary, classes, form))
    for order, classes, rows in product((1, 5, 8), (2, 10), (1, 100, 10_000)):
        yield Cell(
            "Markov", f"{rows:,} reads, order {order}, {classes} classes", partial(_markov, rows, order, classes)
        )
    for kind, rows in product(("plain", "weighted", "heavy ties", "float32", "multiclass"), ROWS[1:]):
        yield Cell("AUC", f"{rows:,} {kind}", partial(_auc, rows, kind))
    yield from _fitting_cells()
