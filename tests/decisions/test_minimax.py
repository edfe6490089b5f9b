"""The least worst-class risk."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import norm
from sklearn.datasets import load_digits
from sklearn.frozen import FrozenEstimator

import bayesfast as bf
from tests.support import LDA, close


def normals(means, deviations, sizes):
    y = np.repeat(np.arange(len(means)), sizes)
    return np.random.default_rng(0).normal(np.take(means, y), np.take(deviations, y))[:, None], y


@pytest.mark.parametrize("miss_cost", [1, 5])
def test_two_gaussians_match_the_closed_form(miss_cost):
    X, y = normals([0, 2], [1, 1], [150_000, 30_000])
    rule = bf.MinimaxClassifier(LDA(), [[0, miss_cost], [1, 0]]).fit(X, y)
    cut = brentq(lambda x: norm.sf(x) - miss_cost * norm.cdf(x - 2), -5, 5)
    odds = norm.pdf(cut) / norm.pdf(cut - 2) / miss_cost
    close(rule.class_risks_, norm.sf(cut), 0.01)
    close(rule.priors_[1], odds / (1 + odds), 0.01)
    assert rule.predict([[cut - 0.03], [cut + 0.03]]).tolist() == [0, 1]


def test_three_gaussians_get_equal_risks_below_the_worst_of_uniform_priors():
    X, y = normals([0, 2, 4], [1, 1, 1], [40_000, 10_000, 20_000])
    rule = bf.MinimaxClassifier(bf.GaussianNB()).fit(X, y)
    half_width = brentq(lambda w: 2 * norm.sf(w) - norm.sf(2 - w), 0, 2)
    assert np.ptp(rule.class_risks_) < 1e-3
    close(rule.class_risks_, 2 * norm.sf(half_width), 0.006)
    assert -rule.score(X, y) < (rule.estimator_.with_priors([1, 1, 1]).predict(X[y == 1]) != 1).mean() - 0.05
    assert np.array_equal(rule.predict(X), rule.estimator_.with_priors(rule.priors_).predict(X))


@pytest.mark.parametrize("repeats", [1, 1000])
def test_any_loss_and_overconfident_scores_converge(repeats):
    X, y = normals([0, 2, 3, 6], [1, 0.5, 2, 1], [3000] * 4)
    model = bf.GaussianNB.from_parameters(
        [[0], [2], [3], [6]], np.array([[1], [0.25], [4], [1]]) / repeats, [1, 2, 3, 4]
    )
    rule = bf.MinimaxClassifier(FrozenEstimator(model), (1 - np.eye(4)) * [1, 3, 1, 2]).fit(X, y)
    assert np.ptp(rule.class_risks_) < 0.01


def test_ten_real_classes_are_levelled():
    X, y = load_digits(return_X_y=True)
    rule = bf.MinimaxClassifier(bf.MultinomialNB()).fit(X, y)
    assert np.ptp(rule.class_risks_) < 2 / np.bincount(y).min()  # within two rows of equal


def test_an_extra_action_caps_the_risk():
    X, y = normals([0, 1], [1, 1], [5000, 2000])
    rule = bf.MinimaxClassifier(LDA(), {0: {1: 1}, 1: {0: 1}, "review": {0: 0.25, 1: 0.25}}).fit(X, y)
    assert rule.class_risks_.max() < 0.25
    assert np.ptp(rule.class_risks_) < 0.005


@given(st.lists(st.tuples(st.integers(-3, 3), st.booleans()), max_size=20), st.integers(1, 4), st.integers(0, 2))
def test_two_classes_get_the_best_of_all_thresholds_even_with_ties(rows, miss_cost, fixed_cost):
    x, y = map(np.array, zip(*rows, (0, False), (1, True), strict=True))
    loss = np.array([[fixed_cost, miss_cost], [fixed_cost + 1, 0]])
    rule = bf.MinimaxClassifier(
        FrozenEstimator(LDA.from_parameters([[0], [1]], [[1]], [3, 1], [False, True])), loss
    ).fit(x[:, None], y)
    best = min(max(fixed_cost + (x[~y] >= cut).mean(), miss_cost * (x[y] < cut).mean()) for cut in range(-3, 5))
    close([rule.class_risks_.max(), -rule.score(x[:, None], y)], best)
