"""Choosing among many classes, and reporting on them, against the same work in NumPy and scikit-learn."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics

import bayesfast as bf
from bayesfast import reference
from bayesfast._typing import Array

from .. import data
from .case import DENSE, OURS, SKLEARN, Case, Workload

NUMPY = "NumPy"
TOP = 5

BATCHES = [(200_000, 8, 10), (30_000, 32, 100), (5_000, 32, 2_000), (200, 32, 100_000)]
ONE_ROW = [(1, 256, 2_000), (1, 4, 100_000), (1, 32, 100_000), (1, 200, 50_000)]
EVALUATED = [(200_000, 16, 3), (20_000, 16, 20), (10_000, 16, 200), (5_000, 16, 1_000)]


def _linear_model(rows: int, columns: int, classes: int) -> tuple[Any, Array, Any]:
    """A model, rows for it, and a function that gives their scores by one matrix product."""
    rng = np.random.default_rng(0)
    means, X = rng.normal(0, 2 / np.sqrt(columns), (classes, columns)), rng.standard_normal((rows, columns))
    model = bf.LinearDiscriminantAnalysis.from_parameters(means, np.eye(columns), np.ones(classes))
    bias = -(means**2).sum(axis=1) / 2
    return model, X, lambda: X @ means.T + bias


def _top_in_numpy(scores: Array) -> tuple[Array, Array]:
    unordered = np.argpartition(scores, -TOP, axis=1)[:, -TOP:]
    top = np.take_along_axis(unordered, np.argsort(-np.take_along_axis(scores, unordered, 1), axis=1), 1)
    return top, np.take_along_axis(reference.softmax(scores), top, 1)


def choosing(method: str, *shape: int) -> Workload:
    model, X, scores = _linear_model(*shape)
    finish = {"predict": partial(np.argmax, axis=1), "predict_proba": reference.softmax, "predict_top": _top_in_numpy}
    return Workload({OURS: partial(getattr(model, method), X), NUMPY: lambda: finish[method](scores())})


def evaluating(rows: int, columns: int, classes: int) -> Workload:
    X, y = data.gaussian(rows, columns, classes)
    model = bf.LinearDiscriminantAnalysis().fit(X, y)

    def in_sklearn() -> tuple[Any, ...]:
        proba = model.predict_proba(X)
        auc = metrics.roc_auc_score(y, proba, multi_class="ovr", average=None)
        return metrics.classification_report(y, proba.argmax(axis=1), zero_division=0), auc

    return Workload({OURS: lambda: str(bf.evaluate(model, X, y)), SKLEARN: in_sklearn})


CASES = [
    Case("predict_top", DENSE, BATCHES, partial(choosing, "predict_top"), target=2, peers=(NUMPY,)),
    *(
        Case(f"one_row_of_many_classes.{method}", DENSE, ONE_ROW, partial(choosing, method), target=1, peers=(NUMPY,))
        for method in ("predict", "predict_proba", "predict_top")
    ),
    Case("evaluate", DENSE, EVALUATED, evaluating, target=5, same_result=False),
]
