"""Intervals and tests of AUC: against pROC's figures, and by seeded simulation."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from bayesfast import metrics
from tests.support import S8, Y8, close


def binormal(y, noise, auc, spread=1):
    """Scores of this true AUC, whose positives vary `spread` times as much as the negatives."""
    return np.where(y, norm.ppf(auc) * math.hypot(1, spread) + spread * noise, noise)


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
    close(metrics.auc_interval(patients["outcome"], patients[marker], pos_label="Poor", method="wald"), expected, 1e-10)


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


def test_the_interval_of_an_asah_difference_matches_proc(data):
    patients = pd.read_csv(data / "asah.csv")
    found = metrics.compare_auc(patients["outcome"], patients["wfns"], patients["s100b"], pos_label="Poor")
    close([found.low, found.high], [0.0104061769564846, 0.174214419249478], 1e-10)


@pytest.mark.parametrize(
    ("positives", "negatives", "auc", "spread", "widest"),
    [
        (20, 1000, 0.98, 1, 0.11),
        (1000, 20, 0.02, 1, 0.11),
        (20, 20, 0.99, 1, 0.13),
        (5, 300, 0.75, 3, 0.6),
        (20, 600, 0.9, 3, 0.25),
        (300, 300, 0.75, 1, 0.08),
    ],
)
def test_an_interval_covers_without_being_wide(positives, negatives, auc, spread, widest):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [negatives, positives])
    found = [metrics.auc_interval(y, binormal(y, rng.normal(size=len(y)), auc, spread)) for _ in range(500)]
    assert np.mean([one.low <= auc <= one.high for one in found]) > 0.91
    assert np.mean([one.high - one.low for one in found]) < widest


def test_an_interval_covers_for_a_yes_or_no_score():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [200, 12])
    found = [metrics.auc_interval(y, rng.random(len(y)) < np.where(y, 0.9, 0.1)) for _ in range(500)]
    assert np.mean([one.low <= 0.9 <= one.high for one in found]) > 0.93


def test_a_large_sample_gets_the_wald_interval():
    y = np.repeat([0, 1], [50_000, 5000])
    scores = binormal(y, np.random.default_rng(0).normal(size=len(y)), 0.9, spread=0.3)
    auto, wald = (metrics.auc_interval(y, scores, method=method) for method in ("auto", "wald"))
    assert auto.high - auto.low == pytest.approx(wald.high - wald.low, rel=0.03)


def comparisons(positives, negatives, aucs, spreads, correlation):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [negatives, positives])
    noises = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], (300, len(y)))
    return [metrics.compare_auc(y, *map(binormal, (y, y), noise.T, aucs, spreads, strict=True)) for noise in noises]


@pytest.mark.parametrize(
    ("positives", "negatives", "auc", "spreads"),
    [(4, 200, 0.7, (1, 1)), (10, 300, 0.85, (3, 0.5)), (20, 400, 0.95, (3, 1)), (60, 100, 0.7, (1, 1))],
)
def test_equal_areas_are_seldom_called_different(positives, negatives, auc, spreads):
    found = comparisons(positives, negatives, (auc, auc), spreads, 0.5)
    assert np.mean([one.pvalue < 0.05 for one in found]) < 0.075


@pytest.mark.parametrize(
    ("positives", "negatives", "aucs", "power"), [(10, 300, (0.99, 0.6), 0.9), (20, 400, (0.98, 0.9), 0.25)]
)
def test_a_difference_is_covered_and_found(positives, negatives, aucs, power):
    found = comparisons(positives, negatives, aucs, (1, 1), 0.5)
    assert np.mean([one.low <= aucs[0] - aucs[1] <= one.high for one in found]) > 0.93
    assert np.mean([one.pvalue < 0.05 for one in found]) > power


def test_four_rows_prove_nothing():
    found = metrics.compare_auc([0, 0, 1, 1], [1, 2, 3, 4], [4, 3, 2, 1])
    assert found.pvalue == pytest.approx(0.5)
    assert 0 < found.statistic < 1
    assert (found.difference, found.low, found.high) == (1, 0, 1)


def test_a_p_value_is_never_zero():
    y = np.arange(20_000) % 2
    assert 0 < metrics.compare_auc(y, y, -y).pvalue < 1e-300


@given(
    st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(0, 5)), max_size=30),
    st.integers(0, 6),
    st.sampled_from([0.5, 0.9, 0.999]),
)
def test_intervals_and_tests_agree_and_mirror(rows, lift, confidence):
    y, a, b = map(np.array, zip(*rows, *[(True, 1, 1), (False, 1, 1)] * 2, strict=True))
    a = a + lift * y
    one, mirrored = metrics.auc_interval(y, a, confidence), metrics.auc_interval(y, -a, confidence)
    assert 0 <= one.low <= one.auc <= one.high <= 1
    close([one.low, one.high], [1 - mirrored.high, 1 - mirrored.low])
    found, swapped = (metrics.compare_auc(y, *pair, confidence=confidence) for pair in [(a, b), (b, a)])
    close([found.pvalue, found.low, found.statistic], [swapped.pvalue, -swapped.high, -swapped.statistic])
    assert found.low <= found.difference <= found.high
    assert (found.pvalue < 1 - confidence) == (found.low > 0 or found.high < 0)


def test_a_comparison_unpacks_as_a_pair_and_pickles_whole():
    statistic, pvalue = found = metrics.compare_auc(Y8, S8, S8[::-1])
    assert (statistic, pvalue) == (found.statistic, found.pvalue)
    assert f"high={found.high}" in repr(pickle.loads(pickle.dumps(found)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.auc_interval([0, 1, 1], [1, 2, 3]), "at least 2 rows of each class"),
        (lambda: metrics.auc_interval(Y8, S8, 95), "between 0 and 1"),
        (lambda: metrics.compare_auc(Y8, S8, S8 * np.nan), "score_b contains NaN in row 0"),
        (lambda: metrics.auc_interval(Y8, S8, method="exact"), "'auto' or 'wald'"),
        (lambda: metrics.compare_auc(Y8, S8, S8, confidence=95), "between 0 and 1"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call()
