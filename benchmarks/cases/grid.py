"""The grid: every size in the usual input form, and every other form at a few sizes."""

import functools
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
import sklearn.metrics

import bayesfast as bf
from bayesfast import reference
from bayesfast._typing import Array, Data

from .. import data
from ..peers import GAUSSIANS, auc_peers, in_onnx_runtime, reference_scores, sklearn_model
from .case import DENSE, ONNX, OURS, REFERENCE, SKLEARN, Calls, Case, Workload
from .sequences import markov_read, markov_scoring

ROWS = (1, 7, 100, 10_000, 1_000_000)
CLASSES = (2, 3, 10, 100, 1000)
WORDS_PER_ROW = 40
READ_LENGTH = 150

USUAL = ""  # a C-ordered float64 array, or int64 counts in CSR
DENSE_FORMS: dict[str, Callable[[Array], Data]] = {
    USUAL: np.asarray,
    "float32": np.float32,
    "int64": lambda X: np.rint(3 * X).astype(np.int64),
    "Fortran": np.asfortranarray,
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "polars": partial(pl.DataFrame, orient="row"),
}
SPARSE_FORMS: dict[str, Callable[[Data], Data]] = {
    USUAL: lambda X: X,
    "float64": lambda X: X.astype(np.float64),
    "float32": lambda X: X.astype(np.float32),
    "CSC": scipy.sparse.csc_matrix,
}

# Larger shapes would take scikit-learn many seconds each, and show nothing new.
_MAX_WORK = 2e8
_MAX_VALUES = 4e7
_MAX_PARAMETERS = 2.2e7
_MAX_QDA_PARAMETERS = 1.1e6
_MAX_ONNX_CLASSES = 100  # its graph has nodes for each class, and takes minutes to convert
_COUNT_MODELS = ("MultinomialNB", "ComplementNB", "BernoulliNB")


def _fit_both(name: str, X: Data, y: Array) -> tuple[Any, Any]:
    """Our model and scikit-learn's. Ours keeps its covariance, which the reference scores from."""
    ours = getattr(bf, name)()
    if "store_covariance" in ours.get_params():
        ours.set_params(store_covariance=True)
    return ours.fit(X, y), sklearn_model(name).fit(X, y)


@functools.lru_cache(1)  # neighbouring shapes differ only in their rows
def _dense_models(name: str, form: str, columns: int, classes: int, threads: int) -> tuple[Any, Any, Any]:
    """Our model, scikit-learn's, and ONNX Runtime's scoring function or None."""
    rows_per_class = 3 * columns + 20 if name.startswith("Quadratic") else max(5, (2 * columns + 50) // classes)
    X, y = data.gaussian(rows_per_class * classes, columns, classes)
    X = DENSE_FORMS[form](X)
    ours, theirs = _fit_both(name, X, y)
    is_convertible = isinstance(X, np.ndarray) and X.dtype.kind == "f" and classes <= _MAX_ONNX_CLASSES
    return ours, theirs, in_onnx_runtime(theirs, X, threads) if is_convertible else None


@functools.lru_cache(1)
def _sparse_models(vocabulary: int, classes: int) -> tuple[Any, Any]:
    return _fit_both("MultinomialNB", *data.documents(5000, vocabulary, WORDS_PER_ROW, classes))


def _operations_per_value(model: str, columns: int, classes: int) -> int:
    return {"GaussianNB": 4 * classes, "LDA": 2 * (classes - 1), "QDA": classes * (columns + 3)}[model]


def dense_scoring(model: str, form: str, rows: int, columns: int, classes: int) -> Workload:
    ours, theirs, onnx = _dense_models(GAUSSIANS[model], form, columns, classes, bf.get_num_threads())
    X = DENSE_FORMS[form](data.gaussian(rows, columns, classes)[0])
    calls = {
        OURS: lambda: ours.predict_proba(X),
        SKLEARN: lambda: theirs.predict_proba(X),
        REFERENCE: lambda: reference.softmax(reference_scores(ours, np.asarray(X))),
    }
    if onnx is not None:
        calls[ONNX] = lambda: onnx(X)
    n_parameters = classes * columns * {"GaussianNB": 2, "LDA": 1, "QDA": columns / 2}[model]
    n_operations = rows * columns * _operations_per_value(model, columns, classes)
    return Workload(calls, np.asarray(X).nbytes + 8 * n_parameters, n_operations)


def sparse_scoring(form: str, rows: int, vocabulary: int, classes: int) -> Workload:
    ours, theirs = _sparse_models(vocabulary, classes)
    X = SPARSE_FORMS[form](data.documents(rows, vocabulary, WORDS_PER_ROW, classes)[0])
    calls = {
        OURS: lambda: ours.predict_proba(X),
        SKLEARN: lambda: theirs.predict_proba(X),
        REFERENCE: lambda: reference.softmax(reference_scores(ours, X)),
    }
    return Workload(calls, X.data.nbytes + X.indices.nbytes, 2 * X.nnz * (classes - 1))


def predicting(model: str, label_type: str, rows: int, columns: int, classes: int) -> Workload:
    X, y = data.gaussian(max(rows, 200 * classes), columns, classes)
    labels = data.as_strings(y) if label_type == "string" else y
    ours = getattr(bf, GAUSSIANS[model])().fit(X[:20_000], labels[:20_000])
    theirs = sklearn_model(GAUSSIANS[model]).fit(X[:20_000], labels[:20_000])
    batch = X[:rows]
    calls = {OURS: lambda: ours.predict(batch), SKLEARN: lambda: theirs.predict(batch)}
    return Workload(calls, batch.nbytes, batch.size * _operations_per_value(model, columns, classes))


def fitting(name: str, method: str, form: str, rows: int, columns: int, classes: int) -> Workload:
    """Each call returns one fitted attribute, so that the libraries' results can be compared."""
    if name in _COUNT_MODELS:
        X, y = data.documents(rows, columns, WORDS_PER_ROW, classes)
        n_bytes = X.data.nbytes + X.indices.nbytes
        attribute = "feature_log_prob_"
    else:
        X, y = data.gaussian(rows, columns, classes)
        n_bytes = X.nbytes
        attribute = {"GaussianNB": "var_", "NearestCentroid": "centroids_"}.get(name, "means_")
        X = DENSE_FORMS.get(form, np.asarray)(X)
    if form == "string labels":
        y = data.as_strings(y)

    def refitting(model: Any) -> Callable[[], Array]:
        learn = getattr(model.fit(X, y), method)
        return lambda: getattr(learn(X, y), attribute)

    calls = {OURS: refitting(getattr(bf, name)()), SKLEARN: refitting(sklearn_model(name))}
    return Workload(calls, n_bytes, rows * columns**2 if name.endswith("DiscriminantAnalysis") else 0)


def _auc_calls(y: Array, scores: Array, **options: Any) -> Calls:
    return {
        OURS: partial(bf.metrics.roc_auc_score, y, scores, **options),
        SKLEARN: partial(sklearn.metrics.roc_auc_score, y, scores, **options),
    }


def binary_auc(form: str, rows: int) -> Workload:
    y, scores = data.scored(rows)
    y[:3] = 0, 1, 0  # both classes, even in the smallest sample
    if form == "heavy ties":
        scores = scores.round(1)
    elif form == "float32":
        scores = scores.astype(np.float32)
    weights = np.random.default_rng(0).random(rows) if form == "weighted" else None
    calls = _auc_calls(y, scores, sample_weight=weights)
    calls[REFERENCE] = lambda: reference.roc_auc(y, scores, weights)
    return Workload(calls | auc_peers(y, scores, weights), y.nbytes + scores.nbytes)


def multiclass_auc(rows: int) -> Workload:
    proba = np.random.default_rng(0).dirichlet(np.ones(5), rows)
    return Workload(_auc_calls(np.arange(rows) % 5, proba, multi_class="ovr"), proba.nbytes)


def markov(rows: int, order: int, classes: int) -> Workload:
    if rows == 1 and order == 1:
        workload = markov_read(READ_LENGTH, order, classes)
    else:
        workload = markov_scoring(rows, READ_LENGTH, order, classes, strings=True)
    return Workload(workload.calls, rows * READ_LENGTH, rows * READ_LENGTH * classes)


def _dense_is_affordable(model: str, rows: int, columns: int, classes: int) -> bool:
    n_parameters = classes * columns * (columns if model == "QDA" else 1)
    # scikit-learn scores LDA and QDA by matrix products, which are about eight times quicker for each parameter.
    work = rows * (classes * 10 + (n_parameters if model == "GaussianNB" else n_parameters / 8))
    max_parameters = _MAX_QDA_PARAMETERS if model == "QDA" else _MAX_PARAMETERS
    return work <= _MAX_WORK and n_parameters <= max_parameters and rows * columns <= _MAX_VALUES


def _dense_cases() -> Iterator[Case]:
    for model, form in product(GAUSSIANS, DENSE_FORMS):
        if form == USUAL:
            sizes = product((2, 32, 256, 2000), CLASSES, ROWS)
        else:
            sizes = product((32,), (2, 10), (1, 100, 10_000, 1_000_000))
        shapes = [(rows, columns, classes) for columns, classes, rows in sizes]
        yield Case(
            model,
            "{:,} × {}, {} classes " + form,
            [shape for shape in shapes if _dense_is_affordable(model, *shape)],
            partial(dense_scoring, model, form),
            peers=(SKLEARN, REFERENCE, ONNX),
            tolerance=1e-3 if form == "float32" else 1e-8,
        )


def _predict_cases() -> Iterator[Case]:
    shapes = [(rows, 32, classes) for classes in (2, 10) for rows in (1, 100, 100_000)]
    for model, label_type in product(("GaussianNB", "LDA"), ("integer", "string")):
        shape_format = model + ", {:,} × {}, {} " + label_type + " labels"
        yield Case("predict", shape_format, shapes, partial(predicting, model, label_type))


def _sparse_cases() -> Iterator[Case]:
    for form in SPARSE_FORMS:
        sizes = product((1000, 2**15, 2**20), CLASSES, ROWS) if form == USUAL else product((2**15,), (2, 10), ROWS)
        shapes = [
            (rows, vocabulary, classes)
            for vocabulary, classes, rows in sizes
            if vocabulary * classes <= _MAX_PARAMETERS and rows * classes <= (1e7 if rows < 1e6 else 2e6)
        ]
        yield Case(
            "MultinomialNB", f"{DENSE} {form}", shapes, partial(sparse_scoring, form), peers=(SKLEARN, REFERENCE)
        )


def _auc_cases() -> Iterator[Case]:
    shapes = [(rows,) for rows in ROWS if rows > 1]
    for form in ("plain", "weighted", "heavy ties", "float32"):
        yield Case(
            "AUC",
            "{:,} " + form,
            shapes,
            partial(binary_auc, form),
            peers=(SKLEARN, REFERENCE, "scors", "rapidstats"),
            tolerance=1e-6 if form == "float32" else 1e-9,
        )
    yield Case("AUC", "{:,} multiclass", shapes, multiclass_auc)


def _fitting_cases() -> Iterator[Case]:
    small = [(7, 2, 2), (100, 2, 3), (100, 32, 2)]
    dense = [*small, (10_000, 2, 1000), (10_000, 32, 10), (10_000, 32, 100), (10_000, 256, 3), (1_000_000, 2, 10)]
    wide = [(100, 2000, 10), (10_000, 256, 1000)]
    vocabularies_and_classes = ((1000, 2), (1000, 100), (2**15, 10), (2**20, 2), (2**20, 10))
    sparse = [(rows, *sizes) for rows in (100, 10_000) for sizes in vocabularies_and_classes]
    usual_shapes = {"GaussianNB": dense + wide, "LDA": dense + wide, "QDA": dense, "NearestCentroid": dense + wide}
    for model, shapes in (usual_shapes | dict.fromkeys(_COUNT_MODELS, sparse)).items():
        methods = ("fit", "partial_fit") if model in ("GaussianNB", "MultinomialNB") else ("fit",)
        forms = [*DENSE_FORMS, "string labels"] if model in GAUSSIANS else [USUAL]
        for method, form in product(methods, forms):
            yield Case(
                method,
                f"{model}, {DENSE} {form}",
                shapes if form == USUAL else [(10_000, 32, 10)],
                partial(fitting, GAUSSIANS.get(model, model), method, form),
                tolerance=1e-2 if form == "float32" else 1e-8,
            )


CASES = [
    *_dense_cases(),
    *_predict_cases(),
    *_sparse_cases(),
    Case(
        "Markov",
        "{:,} reads, order {}, {} classes",
        [(rows, order, classes) for order, classes, rows in product((1, 5, 8), (2, 10), (1, 100, 10_000))],
        markov,
        peers=(REFERENCE, "hmmlearn"),
    ),
    *_auc_cases(),
    *_fitting_cases(),
]
