"""The guarantee on the false-positive rate."""

import numpy as np
import pytest
from scipy.stats import binom, norm
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import bayesfast as bf
from tests.support import LDA, agree, blobs, close

GRID = norm.ppf((np.arange(100_000) + 0.5) / 100_000)[:, None]  # the negatives' distribution, by its quantiles


def broken_share(confidence, prepare, trials=400):
    rng, y = np.random.default_rng(0), np.r_[np.zeros(2000, int), np.ones(100, int)]
    rule = bf.NeymanPearsonClassifier(LDA(), 0.01, confidence=confidence)
    return np.mean(
        [rule.fit(prepare(rng.normal(2 * y)[:, None]), y).predict(prepare(GRID)).mean() > 0.01 for _ in range(trials)]
    )


def test_the_limit_holds_as_often_as_promised_and_the_empirical_point_does_not():
    assert 0.005 < broken_share(0.95, np.asarray) <= 0.05
    assert broken_share(None, np.asarray) > 0.4


def test_tied_scores_keep_the_guarantee():
    assert broken_share(0.95, lambda X: np.round(2 * X)) <= 0.05
    y = np.repeat([0, 1], [2000, 100])
    X = np.round(2 * np.random.default_rng(0).normal(2 * y))[:, None]
    rule = bf.NeymanPearsonClassifier(LDA(), 0.01).fit(X, y)
    assert rule.predict(X[y == 1]).mean() > 0.1  # flagging nothing would keep the guarantee too


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_the_threshold_lies_just_above_the_order_statistic(positive):
    X, y = blobs(2, 5, 1000)
    y = np.array(["no", "yes"])[y]
    model = bf.GaussianNB().fit(X[:100], y[:100])
    rule = bf.NeymanPearsonClassifier(FrozenEstimator(model), 0.05, pos_label=positive).fit(X, y)
    log_odds = np.diff(model.predict_log_proba(X))[:, 0] * (1 if positive == "yes" else -1)
    allowed = np.flatnonzero(binom.cdf(np.arange(1000), 1000, 0.05) <= 0.05)[-1]
    assert 1e-8 < rule.threshold_ - np.sort(log_odds[y != positive])[-allowed - 1] < 1e-4
    agree(rule.predict(X) == positive, log_odds > rule.threshold_)
    agree(rule.predict(X) == "yes", rule.decision_function(X) > 0)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize(("gap", "least_tpr"), [(0, 0), (20, 1)])
def test_infinite_log_odds_keep_the_guarantee(positive, gap, least_tpr):
    X, y = blobs(2, 1, 1000)
    X = X + gap * y[:, None]
    rule = bf.NeymanPearsonClassifier(KNeighborsClassifier(1), pos_label=positive).fit(X[:1000], y[:1000])
    flagged = rule.predict(X[1000:]) == positive
    assert (flagged[y[1000:] != positive].mean(), flagged[y[1000:] == positive].mean()) == (0, least_tpr)


@pytest.mark.parametrize("model", [bf.GaussianNB(), KNeighborsClassifier(100)], ids=str)
def test_holding_out_negatives_does_not_bias_the_probabilities(model):
    X, y = blobs(2, 1, 3000)
    proba = bf.NeymanPearsonClassifier(model).fit(X, y).predict_proba(X)
    close(proba.mean(axis=0), 0.5, 0.02)
    assert proba[y == 1, 1].mean() > 0.55


def test_a_decision_function_is_enough():
    X, y = blobs(2, 2, 1000)
    rule = bf.NeymanPearsonClassifier(LinearSVC()).fit(X, y)
    assert 0.02 < rule.predict(X[y == 0]).mean() < 0.05
    assert not hasattr(rule, "predict_proba")


def test_too_few_negatives_are_refused_with_the_number_needed():
    X, y = blobs(2, 2, 299)
    frozen = FrozenEstimator(bf.GaussianNB().fit(X, y))
    rule = bf.NeymanPearsonClassifier(frozen, 0.01).fit(X, y)
    assert rule.predict(X[y == 0]).tolist() == [0] * 299
    assert rule.predict(X[y == 1]).any()
    with pytest.raises(ValueError, match="needs 299 held-out negatives, but there are 298"):
        bf.NeymanPearsonClassifier(frozen, 0.01).fit(X[1:], y[1:])
    with pytest.raises(ValueError, match=r"needs 299 held-out negatives \(598 in all"):
        bf.NeymanPearsonClassifier(bf.GaussianNB(), 0.01).fit(X, y)


def test_the_positive_class_is_never_guessed():
    X, y = blobs(2, 2, 200)
    for labels, options, message in [
        (y + 1, {}, "pos_label is not specified"),
        (y, {"pos_label": 5}, "not a valid label"),
        (np.arange(400) % 3, {}, "3 classes"),
    ]:
        with pytest.raises(ValueError, match=message):
            bf.NeymanPearsonClassifier(bf.GaussianNB(), **options).fit(X, labels)
