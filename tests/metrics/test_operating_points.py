"""Operating points against a search of every threshold."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm
from sklearn.metrics import roc_curve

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


ROWS = st.lists(st.tuples(st.booleans(), st.integers(-4, 4), st.integers(0, 3)), max_size=25)


def weighted_and_repeated(rows):
    y, scores, weights = map(np.array, zip(*rows, (True, 0, 1), (False, 1, 1), strict=True))
    return metrics.sweep(y, scores, sample_weight=weights), y.repeat(weights), scores.repeat(weights)


@given(ROWS)
def test_youden_is_the_highest_threshold_with_the_largest_j(rows):
    sweep, y, scores = weighted_and_repeated(rows)

    def j(threshold):
        tpr, fpr = (Fraction(int((own >= threshold).sum()), len(own)) for own in (scores[y], scores[~y]))
        return tpr - fpr

    assert sweep.youden().threshold == max([np.inf, *np.unique(scores)[::-1]], key=j)


@pytest.mark.parametrize("weight", [1e-200, 1e200])
def test_youden_ignores_the_scale_of_the_weights(weight):
    y, scores = [0, 0, 1, 0, 1, 1, 1], range(7)
    assert metrics.sweep(y, scores, sample_weight=weight).youden().threshold == 4


@pytest.mark.parametrize(("marker", "cut"), [("s100b", 0.22), ("wfns", 4)])
def test_youden_on_asah_agrees_with_scikit_learns_curve(data, marker, cut):
    patients = pd.read_csv(data / "asah.csv")
    fpr, tpr, thresholds = roc_curve(patients["outcome"], patients[marker], pos_label="Poor")
    point = metrics.sweep(patients["outcome"], patients[marker], pos_label="Poor").youden()
    assert point.threshold == thresholds[np.argmax(tpr - fpr)] == cut


@given(ROWS, st.integers(0, 40))
def test_a_count_flags_the_most_rows_that_fit_and_splits_no_tie(rows, n):
    sweep, y, scores = weighted_and_repeated(rows)
    point = sweep.at_count(n)
    flagged = scores >= point.threshold
    assert flagged.sum() == max(count for count in ((scores >= cut).sum() for cut in range(-4, 6)) if count <= n)
    assert (point.fpr, point.tpr) == (flagged[~y].mean(), flagged[y].mean())


@given(ROWS, st.sampled_from([-np.inf, -2, 0.5, 1, 4, 9]), st.sampled_from([0.5, 0.95, 0.999]))
def test_intervals_are_wilsons_and_whole_weights_are_repeated_rows(rows, threshold, confidence):
    sweep, y, scores = weighted_and_repeated(rows)
    point, flagged = sweep.at_threshold(threshold), scores >= threshold
    assert point[:3] == (threshold, flagged[~y].mean(), flagged[y].mean())
    found = sweep.intervals(point, confidence)
    assert list(found) == ["fpr", "tpr", "precision"]
    for interval, hits in zip(found.values(), [flagged[~y], flagged[y], y[flagged]], strict=True):
        test = binomtest(hits.sum(), len(hits)) if len(hits) else None
        close(interval, test.proportion_ci(confidence, "wilson") if test else [0, 1])


@pytest.mark.parametrize("weight", [1e-200, 1 / 8, 1000.5])
@pytest.mark.parametrize("n", [0, 3, 8])
def test_equal_sampling_weights_of_any_size_change_no_interval(weight, n):
    plain, weighted = metrics.sweep(Y8, S8), metrics.sweep(Y8, S8, sample_weight=weight)
    point = plain.at_count(n)
    close(list(weighted.intervals(point).values()), list(plain.intervals(point).values()))


@pytest.mark.parametrize("threshold", [1, 2.3])
def test_intervals_cover_when_the_negatives_are_a_weighted_sample(threshold):
    rng = np.random.default_rng(0)
    fpr, tpr = norm.sf(threshold), norm.sf(threshold - 2)
    truth = [fpr, tpr, tpr / (tpr + 30 * fpr)]
    covered = []
    for _ in range(400):
        y = rng.random(400) < 0.25
        weights = np.where(y, 1, 10) * rng.gamma(4, size=len(y))
        sweep = metrics.sweep(y, rng.normal(2 * y), sample_weight=weights)
        low, high = np.transpose(list(sweep.intervals(sweep.at_threshold(threshold)).values()))
        covered.append((low <= truth) & (truth <= high))
    close(np.mean(covered, axis=0), 0.955, 0.035)


def test_flagging_nothing_holds_for_infinite_scores_too():
    sweep = metrics.sweep([0, 1], [np.inf, 0])
    point = sweep.at_fpr(0)
    assert sweep.intervals(point)["precision"] == (0, 1)
    assert (point.fpr, np.inf >= point.threshold) == (0, False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.sweep(np.array(Y8) + 1, S8), "pos_label is not specified"),
        (lambda: metrics.sweep([1, 1], [0, 1]), "Only one class"),
        (lambda: metrics.sweep(Y8, S8).at_fpr(5), "from 0 to 1"),
        (lambda: metrics.sweep(Y8, S8).min_cost(-1, 1), "false_positive"),
        (lambda: metrics.sweep(Y8, S8).at_count(-1), "'n'"),
        (lambda: metrics.sweep(Y8, S8).at_threshold(np.nan), "other than NaN"),
        (lambda: metrics.sweep(Y8, S8).intervals(metrics.sweep(Y8, S8).youden(), 95), "between 0 and 1"),
        (lambda: metrics.sweep(Y8, S8).intervals(metrics.sweep(Y8, S8 + 1).youden()), "another sweep"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()
