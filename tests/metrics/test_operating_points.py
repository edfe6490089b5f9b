"""Operating points against a search of every threshold."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesfast import metrics
from tests.support import S8, Y8, close


@given(
    st.lists(st.tuples(st.booleans(), st.integers(-4, 4), st.integers(0, 3)), max_size=25),
    st.sampled_from([0, 0.1, 0.25, 0.5, 1]),
    st.integers(0, 5),
)
def test_each_point_is_the_best_of_all_thresholds(rows, rate, miss_cost):
    y, scores, weights = map(np.array, zip(*rows, (True, 0, 1), (False, 1, 1), strict=True))
    negatives, positives = weights[~y].sum(), weights[y].sum()

    def rates(threshold):
        return weights[~y & (scores >= threshold)].sum() / negatives, weights[
            y & (scores >= threshold)
        ].sum() / positives

    def cost(fpr, tpr):
        return 2 * fpr * negatives + miss_cost * (1 - tpr) * positives

    sweep, every = metrics.sweep(y, scores, sample_weight=weights), [rates(threshold) for threshold in range(-4, 6)]
    points = sweep.at_fpr(rate), sweep.at_tpr(rate), sweep.min_cost(2, miss_cost), sweep.minimax()
    assert all(rates(point.threshold) == (point.fpr, point.tpr) for point in points)
    assert (points[0].tpr, -points[0].fpr) == max((tpr, -fpr) for fpr, tpr in every if fpr <= rate)
    assert (points[1].fpr, -points[1].tpr) == min((fpr, -tpr) for fpr, tpr in every if tpr >= rate)
    close(cost(points[2].fpr, points[2].tpr), min(cost(*point) for point in every))
    close(max(points[3].fpr, 1 - points[3].tpr), min(max(fpr, 1 - tpr) for fpr, tpr in every))
    assert sweep.auc == metrics.roc_auc_score(y, scores, sample_weight=weights)
    assert sweep.average_precision == metrics.average_precision_score(y, scores, sample_weight=weights)


def test_flagging_nothing_holds_for_infinite_scores_too():
    point = metrics.sweep([0, 1], [np.inf, 0]).at_fpr(0)
    assert (point.fpr, np.inf >= point.threshold) == (0, False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.sweep(np.array(Y8) + 1, S8), "pos_label is not specified"),
        (lambda: metrics.sweep([1, 1], [0, 1]), "Only one class"),
        (lambda: metrics.sweep(Y8, S8).at_fpr(5), "from 0 to 1"),
        (lambda: metrics.sweep(Y8, S8).min_cost(-1, 1), "false_positive"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()
