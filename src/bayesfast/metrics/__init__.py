"""Ranking metrics and confusion matrices that drop in for `sklearn.metrics`, operating points and DeLong's tests."""

from bayesfast.metrics._areas import auc, average_precision_score, roc_auc_score
from bayesfast.metrics._confusion import confusion_matrix
from bayesfast.metrics._curves import confusion_matrix_at_thresholds, det_curve, precision_recall_curve, roc_curve
from bayesfast.metrics._delong import AucComparison, AucInterval, auc_interval, compare_auc
from bayesfast.metrics._sweep import OperatingPoint, Sweep, sweep
from bayesfast.metrics._wilson import Interval

__all__ = [
    "AucComparison",
    "AucInterval",
    "Interval",
    "OperatingPoint",
    "Sweep",
    "auc",
    "auc_interval",
    "average_precision_score",
    "compare_auc",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "det_curve",
    "precision_recall_curve",
    "roc_auc_score",
    "roc_curve",
    "sweep",
]
