"""Ranking metrics and confusion matrices: drop-ins for `sklearn.metrics`."""

from bayesfast.metrics._areas import auc, average_precision_score, roc_auc_score
from bayesfast.metrics._confusion import confusion_matrix
from bayesfast.metrics._curves import confusion_matrix_at_thresholds, det_curve, precision_recall_curve, roc_curve

__all__ = [
    "auc",
    "average_precision_score",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "det_curve",
    "precision_recall_curve",
    "roc_auc_score",
    "roc_curve",
]
