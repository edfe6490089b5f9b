"""Ranking metrics and confusion matrices."""

from functools import partial
from typing import Any

import numpy as np
import sklearn.metrics

import bayesfast as bf
from bayesfast import reference

from .. import data
from ..peers import auc_peers
from .case import DENSE, OURS, REFERENCE, SKLEARN, Case, Workload

SCORES = "{:,} scores"
SCORE_SHAPES = [(1_000,), (10_000,), (100_000,), (1_000_000,), (10_000_000,)]


def metric(name: str, rows: int, *, strings: bool = False) -> Workload:
    y, scores = data.scored(rows)
    labels = data.as_strings(y) if strings else y
    options = {"pos_label": "class 1"} if strings and name not in ("roc_auc_score", "confusion_matrix") else {}
    if name == "confusion_matrix":
        scores = np.clip(scores, 0, 4).astype(np.int64)
        scores = data.as_strings(scores) if strings else scores
    calls = {
        OURS: lambda: getattr(bf.metrics, name)(labels, scores, **options),
        SKLEARN: lambda: getattr(sklearn.metrics, name)(labels, scores, **options),
    }
    if name == "roc_auc_score":
        calls[REFERENCE] = lambda: reference.roc_auc(y, scores)
    return Workload(calls)


def operating_points(rows: int) -> Workload:
    y, scores = data.scored(rows)

    def all_four() -> tuple[Any, ...]:
        sweep = bf.metrics.sweep(y, scores)
        return sweep.at_fpr(0.01), sweep.at_tpr(0.9), sweep.min_cost(1, 8), sweep.minimax()

    return Workload({OURS: all_four, SKLEARN: lambda: sklearn.metrics.roc_curve(y, scores)})


def cut_offs(rows: int) -> Workload:
    y, scores = data.scored(rows)

    def with_intervals() -> list[Any]:
        sweep = bf.metrics.sweep(y, scores)
        return [sweep.intervals(point) for point in (sweep.youden(), sweep.at_count(rows // 100))]

    return Workload({OURS: with_intervals, SKLEARN: lambda: sklearn.metrics.roc_curve(y, scores)})


def comparing(rows: int) -> Workload:
    """The peer only finds the two areas, since it has no test."""
    y, scores = data.scored(rows)
    noisier = scores + np.random.default_rng(1).normal(size=rows)
    return Workload(
        {
            OURS: lambda: bf.metrics.compare_auc(y, scores, noisier),
            SKLEARN: lambda: [sklearn.metrics.roc_auc_score(y, each) for each in (scores, noisier)],
        }
    )


def weighted_report(rows: int, columns: int, classes: int) -> Workload:
    X, y = data.gaussian(rows, columns, classes)
    model = bf.LinearDiscriminantAnalysis().fit(X, y)
    weights = np.random.default_rng(1).gamma(2, size=rows)
    loss = (1 - np.eye(classes)) * np.arange(1, classes + 1)

    def in_sklearn() -> tuple[Any, ...]:
        proba, truth = model.predict_proba(X), np.eye(classes)[y]
        return (
            sklearn.metrics.confusion_matrix(y, proba.argmax(axis=1), sample_weight=weights),
            sklearn.metrics.roc_auc_score(truth, proba, average=None, sample_weight=weights),
            np.average(loss[(proba @ loss.T).argmin(axis=1), y], weights=weights),
        )

    return Workload({OURS: lambda: bf.evaluate(model, X, y, loss, sample_weight=weights), SKLEARN: in_sklearn})


def auc_beside_compiled_peers(rows: int) -> Workload:
    y, scores = data.scored(rows)
    return Workload({OURS: lambda: bf.metrics.roc_auc_score(y, scores), **auc_peers(y, scores, None)})


def _metric_cases(name: str, target: float, peers: tuple[str, ...] = (SKLEARN,)) -> list[Case]:
    """With integer labels, and with string labels."""
    return [
        Case(name, SCORES, SCORE_SHAPES, partial(metric, name), target, peers),
        Case(f"{name}_string_labels", SCORES, SCORE_SHAPES[:-1], partial(metric, name, strings=True), target, peers),
    ]


CASES = [
    *_metric_cases("roc_auc_score", target=20, peers=(SKLEARN, REFERENCE)),
    *_metric_cases("roc_curve", target=10),
    *_metric_cases("precision_recall_curve", target=10),
    *_metric_cases("average_precision_score", target=15),
    *_metric_cases("confusion_matrix", target=10),
    Case("sweep", SCORES, [(1_000_000,)], operating_points, target=10, same_result=False),
    Case("sweep_with_intervals", SCORES, [(1_000,), (1_000_000,)], cut_offs, target=4, same_result=False),
    Case("compare_auc", SCORES, [(1_000,), (100_000,)], comparing, target=2, same_result=False),
    Case(
        "evaluate_with_weights_and_loss",
        DENSE,
        [(1_000, 10, 2), (100_000, 10, 2), (20_000, 10, 20)],
        weighted_report,
        target=2,
        same_result=False,
    ),
    Case("roc_auc_score_against_scors", SCORES, SCORE_SHAPES, auc_beside_compiled_peers, target=4, peers=("scors",)),
    Case(
        "roc_auc_score_against_rapidstats",
        SCORES,
        SCORE_SHAPES,
        auc_beside_compiled_peers,
        target=4,
        peers=("rapidstats",),
    ),
]
