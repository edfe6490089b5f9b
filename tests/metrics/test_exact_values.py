"""Small inputs on which ranking metrics can go wrong, with their exact answers."""

import numpy as np
import pandas as pd
import pytest

from bayesfast import metrics
from tests.exact import ap_exact, auc_exact
from tests.support import S8, Y8, close


def check_ranking(y, s, w=None):
    values = np.asarray(s).tolist()
    exact_w = None if w is None else np.asarray(w).tolist()
    close(metrics.roc_auc_score(y, s, sample_weight=w), auc_exact(y, values, exact_w), 1e-13)
    close(metrics.average_precision_score(y, s, sample_weight=w), ap_exact(y, values, exact_w), 1e-13)


def test_ties_get_half_credit():
    check_ranking(Y8, [2, 1, 2, 3, 1, 1, 3, 2])
    check_ranking(Y8, [2, 1, 2, 3, 1, 1, 3, 2], [1, 2, 3, 4, 5, 6, 7, 0.5])
    check_ranking([1, 0, 0, 0, 0], [0.3] * 5)


def test_scores_one_ulp_apart_are_distinct():
    check_ranking([0, 1, 0, 1], [0.0, 5e-324, 1.0, np.nextafter(1, 2)])


def test_zero_weight_rows_give_no_thresholds():
    w = [1, 1, 1, 0, 1, 1, 1, 0]
    check_ranking(Y8, S8, w)
    close(metrics.precision_recall_curve(Y8, S8, sample_weight=w)[2], S8[np.array(w) > 0])


def test_one_class_warns():
    with pytest.warns(UserWarning, match="class"):
        assert np.isnan(metrics.roc_auc_score([1, 1], [0.2, 0.4]))
    with pytest.warns(UserWarning, match="class"):
        assert metrics.average_precision_score([0, 0], [0.2, 0.4]) == 0


def test_infinite_scores_are_ranked():
    check_ranking([0, 1, 0, 1, 0], [-np.inf, -np.inf, 0, np.inf, np.inf])


def test_nan_scores_are_refused():
    for f in (
        metrics.roc_auc_score,
        metrics.average_precision_score,
        metrics.roc_curve,
        metrics.precision_recall_curve,
    ):
        with pytest.raises(ValueError, match="NaN in row 1"):
            f([0, 1, 1], [0.1, np.nan, 0.3])


def test_every_score_dtype_is_ranked_exactly():
    y = [0, 1, 0, 1]
    for s in (
        2**60 + np.arange(4),
        np.uint64([0, 1, 2**64 - 2, 2**64 - 1]),
        np.uint8([0, 255, 7, 1]),
        np.array([False, True, True, True]),
        np.float16([0.1, 0.3, 0.3, 0.2]),
    ):
        check_ranking(y, s)


def test_curves_have_their_end_points():
    y, s = [0, 1, 0, 1], [1, 2, 3, 3]
    close(metrics.roc_curve(y, s, drop_intermediate=False), [[0, 0.5, 0.5, 1], [0, 0.5, 1, 1], [np.inf, 3, 2, 1]])
    p, r, t = metrics.precision_recall_curve(y, s)
    close(np.r_[p, r, t], [0.5, 2 / 3, 0.5, 1, 1, 1, 0.5, 0, 1, 2, 3])


def test_negative_weights_are_refused():
    with pytest.raises(ValueError, match="-1.0 in row 0"):
        metrics.roc_auc_score([1, 0, 1], [1, 2, 3], sample_weight=[-1, 1, 2])


def test_positive_labels_follow_the_conventions():
    y = np.array(Y8)
    for labels in (y + 1, 2 * y - 1, y == 1, np.array(["no", "yes"], object)[y]):
        close(metrics.roc_auc_score(labels, S8), auc_exact(y, S8))
    close(metrics.average_precision_score(y + 1, S8), ap_exact(1 - y, S8))
    with pytest.raises(ValueError, match="pos_label is not specified"):
        metrics.roc_curve(y + 1, S8)


def test_partial_auc_interpolates_through_a_tie():
    close(metrics.roc_auc_score([1, 1, 0, 0], [3, 2, 2, 1], max_fpr=0.25), 11 / 14)


def test_partial_auc_without_weighted_negatives_is_nan():
    with pytest.warns(UserWarning, match="Only one class"):
        assert np.isnan(metrics.roc_auc_score([0, 1, 1], [1, 2, 3], sample_weight=[0, 1, 1], max_fpr=0.5))


def test_multiclass_average_precision_takes_lists():
    close(metrics.average_precision_score([0, 1, 2], np.eye(3).tolist()), 1)


def test_pandas_columns_are_read_by_position():
    for dtype in ("Int64", "boolean", "category"):
        y, s = pd.Series(Y8, index=range(8, 0, -1)).astype(dtype), pd.Series(S8, dtype="Float64")
        close(
            [metrics.roc_auc_score(y, s), metrics.average_precision_score(y, s)], [auc_exact(Y8, S8), ap_exact(Y8, S8)]
        )
