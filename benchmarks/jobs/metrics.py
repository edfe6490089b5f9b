"""Ranking metrics and confusion matrices."""

from functools import partial
from typing import Any

import numpy as np
import sklearn.metrics

import bayesfast as bf
from bayesfast import reference

from .. import data
from ..peers import auc_rivals
from .job import OURS, REFERENCE, SKLEARN, Calls, Job

SCORE_SHAPES = [(1_000,), (10_000,), (100_000,), (1_000_000,), (10_000_000,)]


def ranking(name: str, rows: int, *, strings: bool = False) -> Calls:
    y, scores = data.scored(rows)
    labels = data.as_strings(y) if strings else y
    options = {"pos_label": "class 1"} if strings and name not in ("roc_auc_score", "confusion_matrix") else {}
    if name == "confusion_matrix":
        scores = np.clip(scores, 0, 4).astype(np.int64)
        scores = data.as_strings(scores) if strings else scores
    calls: Calls = {
        OURS: lambda: getattr(bf.metrics, name)(labels, scores, **options),
        SKLEARN: lambda: getattr(sklearn.metrics, name)(labels, scores, **options),
    }
    return calls | {REFERENCE: lambda: reference.roc_auc(y, scores)} if name == "roc_auc_score" else calls


def operating_points(rows: int) -> Calls:
    y, scores = data.scored(rows)

    def all_four() -> tuple[Any, ...]:
        sweep = bf.metrics.sweep(y, scores)
        return sweep.at_fpr(0.01), sweep.at_tpr(0.9), sweep.min_cost(1, 8), sweep.minimax()

    return {OURS: all_four, SKLEARN: lambda: sklearn.metrics.roc_curve(y, scores)}


def rival_auc(rows: int) -> Calls:
    y, scores = data.scored(rows)
    return {OURS: lambda: bf.metrics.roc_auc_score(y, scores), **auc_rivals(y, scores, None)}


def _drop_in_jobs() -> list[Job]:
    targets = {
        "roc_auc_score": 20,
        "roc_curve": 10,
        "precision_recall_curve": 10,
        "average_precision_score": 15,
        "confusion_matrix": 10,
    }
    return [
        Job(
            f"{name}{suffix}",
            "scores",
            SCORE_SHAPES[:-1] if suffix else SCORE_SHAPES,
            partial(ranking, name, strings=bool(suffix)),
            target,
            (SKLEARN, REFERENCE) if name == "roc_auc_score" else (SKLEARN,),
        )
        for name, target in targets.items()
        for suffix in ("", "_string_labels")
    ]


def jobs() -> list[Job]:
    return [
        *_drop_in_jobs(),
        Job("sweep", "scores", [(1_000_000,)], operating_points, 10, same_result=False),
        *(
            Job(f"roc_auc_score_against_{rival}", "scores", SCORE_SHAPES, rival_auc, 4, (rival,))
            for rival in ("scors", "rapidstats")
        ),
    ]
