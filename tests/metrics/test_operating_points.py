"""Operating points against a search of every threshold, and DeLong's figures against pROC's."""

import numpy as np
import pandas as pd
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
    ("marker", "expected"),
    [
        ("s100b", (0.731368563685637, 0.630118211761623, 0.832618915609651, 0.00266868245717244)),
        ("ndka", (0.611957994579946, 0.501244999271703, 0.722670989888189, 0.0031908105493913)),
        ("wfns", (0.823678861788618, 0.748534887819453, 0.898822835757783, 0.00146991470882363)),
    ],
)
def test_asah_intervals_match_proc(data, marker, expected):
    patients = pd.read_csv(data / "asah.csv")
    close(metrics.auc_interval(patients["outcome"], patients[marker], pos_label="Poor"), expected, 1e-10)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("wfns", "s100b", (2.20898359144091, 0.0271757822291882)),
        ("wfns", "ndka", (2.79777591868904, 0.00514557970691098)),
        ("ndka", "s100b", (-1.39077002573558, 0.164295175223054)),
    ],
)
def test_asah_paired_tests_match_proc(data, first, second, expected):
    patients = pd.read_csv(data / "asah.csv")
    close(
        metrics.compare_auc(patients["outcome"], patients[first], patients[second], pos_label="Poor"), expected, 1e-10
    )


def test_the_variance_equals_its_quadratic_definition():
    rng = np.random.default_rng(0)
    y, scores = rng.random(300) < 0.3, rng.integers(0, 20, 300)
    wins = (np.sign(scores[y, None] - scores[~y]) + 1) / 2
    close(
        metrics.auc_interval(y, scores).variance,
        sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1)),
        1e-15,
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.sweep(np.array(Y8) + 1, S8), "pos_label is not specified"),
        (lambda: metrics.sweep([1, 1], [0, 1]), "Only one class"),
        (lambda: metrics.sweep(Y8, S8).at_fpr(5), "from 0 to 1"),
        (lambda: metrics.sweep(Y8, S8).min_cost(-1, 1), "false_positive"),
        (lambda: metrics.auc_interval([0, 1, 1], [1, 2, 3]), "at least 2 rows of each class"),
        (lambda: metrics.auc_interval(Y8, S8, 95), "between 0 and 1"),
        (lambda: metrics.compare_auc(Y8, S8, S8 * np.nan), "score_b contains NaN in row 0"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()
