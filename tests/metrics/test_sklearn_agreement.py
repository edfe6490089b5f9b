"""On ordinary input, the metrics give scikit-learn's answers."""

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics

from bayesfast import metrics
from tests.support import close

RNG = np.random.default_rng(0)
WEIGHTS = [None, RNG.integers(0, 4, 300), RNG.integers(1, 64, 300) / 64]
CLASSES, PROBA = RNG.integers(0, 4, 300), RNG.dirichlet(np.ones(4), 300)
LABELS = np.eye(4, dtype=int)[CLASSES] | np.eye(4, dtype=int)[RNG.integers(0, 4, 300)]


def check(name, *arguments, **options):
    got = getattr(metrics, name)(*arguments, **options)
    if options.get("sample_weight") is None and getattr(arguments[1], "dtype", None) == np.float32:
        options["sample_weight"] = np.ones(len(arguments[1]))  # or scikit-learn 1.10 would count in float32
    expected = getattr(sklearn.metrics, name)(*arguments, **options)
    for a, b in zip(got, expected, strict=True) if isinstance(expected, tuple) else [(got, expected)]:
        assert (np.shape(a), np.asarray(a).dtype) == (np.shape(b), np.asarray(b).dtype)
        close(a, b, 1e-12)


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize(
    "scores", [PROBA[:, 0], PROBA[:, 0].round(1).astype(np.float32), (PROBA[:, 0] * 50).astype(np.int16)]
)
def test_binary_metrics_agree(scores, weights):
    y = np.array(["no", "yes"])[CLASSES % 2]
    for name in ("roc_curve", "precision_recall_curve", "det_curve"):
        for drop in (False, True):
            check(name, y, scores, pos_label="no", sample_weight=weights, drop_intermediate=drop)
    check("confusion_matrix_at_thresholds", CLASSES, scores, pos_label=2, sample_weight=weights)
    check("average_precision_score", y, scores, pos_label="no", sample_weight=weights)
    for max_fpr in (None, 0.05, 0.5, 1):
        check("roc_auc_score", y, scores, sample_weight=weights, max_fpr=max_fpr)


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("average", [None, "micro", "macro", "weighted", "samples"])
def test_averages_agree(average, weights):
    check("roc_auc_score", LABELS, PROBA, average=average, sample_weight=weights, max_fpr=0.7)
    check("average_precision_score", LABELS, PROBA, average=average, sample_weight=weights)
    check("average_precision_score", CLASSES, PROBA, average=average, sample_weight=weights)
    if average != "samples":
        check("roc_auc_score", CLASSES.astype(str), PROBA, average=average, sample_weight=weights, multi_class="ovr")
    if average in ("macro", "weighted"):
        check("roc_auc_score", np.maximum(CLASSES, 1), PROBA, average=average, multi_class="ovo", labels=[0, 1, 2, 3])


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("normalize", [None, "true", "pred", "all"])
def test_confusion_matrices_agree(normalize, weights):
    predicted = PROBA.argmax(axis=1) + 1
    check("confusion_matrix", CLASSES, predicted, normalize=normalize, sample_weight=weights)
    names = pd.Series(CLASSES).astype(str), predicted.astype(str).tolist()
    check("confusion_matrix", *names, labels=["3", "9", "1"], normalize=normalize, sample_weight=weights)


def test_the_area_under_any_monotonic_curve_agrees():
    x = np.sort(PROBA[:, 0])
    check("auc", x, PROBA[:, 1])
    check("auc", x[::-1], PROBA[:, 1])
