"""The guarantees on the false-positive rate and on sensitivity."""

import numpy as np
import pandas as pd
import polars as pl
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


@pytest.mark.parametrize("model", [LDA(), None], ids=["model", "marker"])
@pytest.mark.parametrize("prepare", [np.asarray, np.round], ids=["distinct", "tied"])
def test_sensitivity_holds_as_often_as_promised(model, prepare):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [50, 400])
    rule, positives = bf.NeymanPearsonClassifier(model, min_tpr=0.9), prepare(GRID[50::100] + 2)
    found = [rule.fit(prepare(rng.normal(2 * y))[:, None], y).predict(positives).mean() for _ in range(200)]
    assert np.mean(np.less(found, 0.9)) <= 0.06
    assert np.mean(found) < 0.98  # flagging everything would keep the guarantee too


@pytest.mark.parametrize("positive", [0, 1])
def test_infinite_log_odds_keep_the_sensitivity(positive):
    X, y = blobs(2, 1, 500)
    rule = bf.NeymanPearsonClassifier(KNeighborsClassifier(1), min_tpr=0.95, pos_label=positive)
    assert (rule.fit(X, y).predict(X) == positive).all()
    X = X + 20 * y[:, None]
    assert np.array_equal(rule.fit(X, y).predict(X), y)


def test_too_few_positives_are_refused_with_the_number_needed():
    with pytest.raises(ValueError, match=r"min_tpr=0.9 with confidence=0.95 needs 29 held-out positives, but .* 28"):
        bf.NeymanPearsonClassifier(None, min_tpr=0.9).fit(np.arange(56.0), np.arange(56) % 2)


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-12, 0), (1, 1e9), (1, -5)])
@pytest.mark.parametrize("positive", ["ill", "well"])
def test_a_marker_is_cut_in_its_own_units(unit, offset, positive):
    is_positive = np.repeat([False, True], 10)
    y = np.where(is_positive == (positive == "ill"), "ill", "well")
    marker = np.r_[0:10, 5:15] * unit + offset
    for options, cut, lowest_flagged in [({"max_fpr": 0.2}, 7, 8), ({"min_tpr": 0.9}, 6, 6)]:
        rule = bf.NeymanPearsonClassifier(None, confidence=None, pos_label=positive, **options).fit(marker, y)
        assert 0 < abs(rule.threshold_ - (cut * unit + offset)) <= unit / 2
        assert np.array_equal(rule.predict(marker) == positive, marker >= lowest_flagged * unit + offset)


def test_a_marker_comes_in_any_column_and_is_found_by_name(tmp_path):
    X, y = blobs(2, 1, 100)
    marker = np.r_[-np.inf, X[1:-1, 0], np.inf]
    expected = bf.NeymanPearsonClassifier(None).fit(marker, y)
    for held in (marker.tolist(), marker[:, None], pd.Series(marker), pl.Series(marker), pd.DataFrame({"m": marker})):
        rule = bf.NeymanPearsonClassifier(None).fit(held, y)
        assert np.array_equal(rule.predict(held), marker > expected.threshold_)
    bf.save(rule, tmp_path / "rule.bf")
    rule = bf.load(tmp_path / "rule.bf")
    assert rule.predict([{"age": 60, "m": 9.0}, {"age": 60, "m": -9.0}]).tolist() == [1, 0]
    close(rule.decision_function([9.0]), 9 - rule.threshold_)
    close(bf.evaluate(rule, marker, y).auc[1], bf.metrics.roc_auc_score(y, marker))
    assert not hasattr(rule, "predict_proba")
    for bad, message in [
        ({"age": [60]}, "names 'm', which is not among the columns"),
        (np.ones((3, 2)), r"one column of scores, but it has shape \(3, 2\)"),
        ([1.0, None], "marker is missing in row 1"),
        (["<0.1"], "not numeric: it has '<0.1' in row 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            rule.predict(bad)


@pytest.mark.parametrize("options", [{"max_fpr": 0.2}, {"min_tpr": 0.7}], ids=str)
@pytest.mark.parametrize("miss", [0.1, 1, 20, "amount"])
def test_a_loss_takes_the_cheapest_threshold_that_keeps_the_guarantee(options, miss):
    rng, y = np.random.default_rng(0), np.arange(600) % 3 == 0
    X = pd.DataFrame({"m": rng.normal(2 * y).round(1), "amount": rng.lognormal(size=600)})
    held, missed = (X, X["amount"]) if miss == "amount" else (X["m"], miss)
    limit = bf.NeymanPearsonClassifier(None, **options).fit(X["m"], y).threshold_
    loss = {"block": {False: 1}, "allow": {True: miss}}
    rule = bf.NeymanPearsonClassifier(None, loss=loss, **options).fit(held, y)

    def cost(threshold):
        return np.where(X["m"] > threshold, ~y, missed * y).mean()

    def is_allowed(threshold):
        return threshold >= limit if "max_fpr" in options else threshold <= limit

    assert is_allowed(rule.threshold_)
    close(-rule.score(held, y), min(map(cost, filter(is_allowed, [limit, *np.arange(-5.05, 7, 0.1)]))))
    assert np.array_equal(rule.predict(held), np.where(X["m"] > rule.threshold_, "block", "allow"))


def test_a_model_with_a_loss_nears_the_bayes_cost_or_stops_at_the_limit(tmp_path):
    y = np.arange(40_000) % 2
    X = np.random.default_rng(0).normal(2 * y)[:, None]
    cautious, eager = (
        bf.NeymanPearsonClassifier(LDA(), 0.1, loss=loss).fit(X, y) for loss in ([[0, 1], [5, 0]], [[0, 5], [1, 0]])
    )
    bayes = 1 + np.log(5) / 2  # where the likelihood ratio is 5
    cost = 5 * cautious.predict(GRID).mean() + 1 - cautious.predict(GRID + 2).mean()
    assert cost < 1.02 * (5 * norm.sf(bayes) + norm.cdf(bayes - 2))
    assert 0.09 < eager.predict(GRID).mean() < 0.1
    bf.save(cautious, tmp_path / "rule.bf")
    assert bf.load(tmp_path / "rule.bf").score(X, y) == cautious.score(X, y) < 0


@pytest.mark.parametrize(
    ("loss", "message"),
    [(np.array([[0, 0], [1, 1]]), "each must be the cheaper"), ({name: {0: 1} for name in "abc"}, "two actions")],
)
def test_a_loss_that_no_threshold_serves_is_refused(loss, message):
    with pytest.raises(ValueError, match=message):
        bf.NeymanPearsonClassifier(LDA(), loss=loss).fit(*blobs(2, 1, 200))
