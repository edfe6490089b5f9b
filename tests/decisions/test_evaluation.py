"""The report on a model or a rule."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayesfast as bf
from bayesfast.decision import _rows
from tests.support import blobs, close, peak_mb


@pytest.mark.parametrize("classes", [2, 3])
def test_figures_equal_their_definitions(classes):
    X, y = blobs(classes, 2, 100)
    model = bf.GaussianNB().fit(X, y)
    report, proba, predicted, truth = (
        bf.evaluate(model, X, y),
        model.predict_proba(X),
        model.predict(X),
        np.eye(classes)[y],
    )
    close(report.confusion_matrix, metrics.confusion_matrix(y, predicted))
    close([report.precision, report.recall], metrics.precision_recall_fscore_support(y, predicted, average=None)[:2])
    close(report.auc, metrics.roc_auc_score(truth, proba, average=None))
    close(report.average_precision, metrics.average_precision_score(truth, proba, average=None))
    close([report.log_loss, report.mean_cost], [metrics.log_loss(y, proba), (predicted != y).mean()])
    close(report.brier_score, ((proba - truth) ** 2).sum(axis=1).mean() / (2 if classes == 2 else 1))


def test_saturated_probabilities_are_still_ranked_and_their_overconfidence_shows():
    model = bf.GaussianNB.from_parameters([[0], [1]], [[1e-6], [1e-6]], [1, 1])
    report = bf.evaluate(model, [[1], [2], [3], [4]], [0, 1, 1, 1])
    close([*report.auc, report.calibration_error], [1, 1, 0.25])


def test_a_rule_is_counted_by_action_and_costs_less_than_the_plain_model():
    X, y = blobs(2, 2, 100)
    y, loss = (
        np.array(["ok", "<b>fraud"])[y],
        {"allow": {"<b>fraud": 8}, "block": {"ok": 1}, "review": {"ok": 0.4, "<b>fraud": 0.4}},
    )
    rule = make_pipeline(StandardScaler(), bf.MinimumRiskClassifier(bf.GaussianNB(), loss)).fit(X, y)
    report, actions = bf.evaluate(rule, X, y), rule.predict(X)
    assert report.confusion_matrix.tolist() == [
        [((actions == a) & (y == c)).sum() for c in rule.classes_] for a in loss
    ]
    close([report.mean_cost, report.recall[0]], [-rule.score(X, y), (actions[y != "ok"] == "block").mean()])
    assert report.mean_cost < bf.evaluate(bf.GaussianNB().fit(X, y), X, y, loss).mean_cost
    assert str(report).splitlines()[0].split() == ["action", "\\", "true", "class", "<b>fraud", "ok"]
    assert "<th>&lt;b&gt;fraud</th>" in report._repr_html_()
    assert "<b>" not in report._repr_html_()


def test_what_is_undefined_is_a_dash():
    X, y = blobs(3)
    report = bf.evaluate(bf.NearestCentroid("manhattan").fit(X, y), X[y < 2], y[y < 2])
    assert np.isnan([report.log_loss, report.recall[2], *report.auc]).all()
    assert "nan" not in str(report)


def many_classes(n_classes=60, spread=1.0):
    """A model whose rounded rows tie often, and test rows that leave its last class out."""
    rng = np.random.default_rng(0)
    means, y = rng.normal(0, 2, (n_classes, 2)), rng.integers(0, n_classes - 1, 600)
    names = [f"<i>{'Bacteria;' * 12}genus {k:05}" for k in range(n_classes)]
    model = bf.GaussianNB.from_parameters(means, np.full((n_classes, 2), spread), np.ones(n_classes), names)
    return model, np.round(rng.normal(means[y])), model.classes_[y]


@pytest.mark.parametrize("spread", [1, 1e-4])
def test_blocks_of_rows_give_the_figures_of_all_at_once(monkeypatch, spread):
    model, X, y = many_classes(spread=spread)
    whole = bf.evaluate(model, X, y)
    monkeypatch.setattr(_rows, "_BLOCK_SCORES", 1)
    report, log_proba = bf.evaluate(model, X, y), model.predict_log_proba(X)
    log_odds = [column - logsumexp(np.delete(log_proba, k, 1), axis=1) for k, column in enumerate(log_proba.T)]
    for areas, formula in [
        (report.auc, metrics.roc_auc_score),
        (report.average_precision, metrics.average_precision_score),
    ]:
        close(areas[:-1], [formula(y == name, log_odds[k]) for k, name in enumerate(model.classes_[:-1])])
        assert np.isnan(areas[-1])
    for name in ("log_loss", "brier_score", "calibration_error", "mean_cost"):
        close(getattr(report, name), getattr(whole, name))
    close(report.confusion_matrix, metrics.confusion_matrix(y, model.predict(X), labels=model.classes_))


def test_many_classes_print_as_their_worst_and_the_commonest_confusions():
    model, X, y = many_classes()
    report, predicted = bf.evaluate(model, X, y), model.predict(X)
    lines = str(report).splitlines()
    assert len(lines) < 40
    assert max(map(len, lines)) < 120
    errors = [(truth[-11:], guess[-11:]) for truth, guess in zip(y, predicted, strict=True) if truth != guess]
    (truth, guess), count = Counter(sorted(errors)).most_common(1)[0]
    assert re.fullmatch(f".*{truth} .*{guess} +{count}", lines[3])
    worst = Counter(sorted(truth for truth, _ in errors)).most_common(1)[0][0]
    assert worst in lines[1 + next(i for i, line in enumerate(lines) if line.startswith("class "))]
    assert f"{np.nanmean(report.recall):.4f}" in next(line for line in lines if line.startswith("mean of all"))
    assert len(report._repr_html_()) < 6000
    assert "<i>" not in report._repr_html_()


def test_a_summary_without_errors_announces_no_list_of_them():
    model, X, _ = many_classes()
    weights = np.random.default_rng(0).random(len(X))
    text = str(bf.evaluate(model, X, model.predict(X), sample_weight=weights))
    assert "None of their rows was missed." in text
    assert "most missed" not in text


def test_memory_follows_neither_rows_by_classes_nor_classes_squared(monkeypatch):
    monkeypatch.setattr(_rows, "_BLOCK_SCORES", 50_000)
    model = bf.GaussianNB.from_parameters(np.arange(5000.0)[:, None], np.ones((5000, 1)), np.ones(5000))
    X, y = np.arange(1000.0)[:, None], np.arange(1000)
    assert peak_mb(lambda: str(bf.evaluate(model, X, y))) < 10  # those would be 40 and 200


def test_a_label_that_the_model_never_saw_is_an_error():
    X, y = blobs(4, 2, 50)
    model, known = bf.GaussianNB().fit(X[y > 0], y[y > 0]), y > 0
    report, predicted = bf.evaluate(model, X, y), model.predict(X)
    proba, truth = np.column_stack([np.zeros(len(y)), model.predict_proba(X)]), np.eye(4)[y]
    assert report.unseen_labels.tolist() == [0]
    close(report.confusion_matrix, metrics.confusion_matrix(y, predicted, labels=[1, 2, 3, 0])[:, :3])
    close(
        [report.precision, report.recall],
        metrics.precision_recall_fscore_support(y, predicted, labels=[1, 2, 3], average=None)[:2],
    )
    close(report.auc, metrics.roc_auc_score(truth[:, 1:], proba[:, 1:], average=None))
    close([report.mean_cost, report.brier_score], [(predicted != y).mean(), ((proba - truth) ** 2).sum(axis=1).mean()])
    close(report.log_loss, metrics.log_loss(y[known], proba[known, 1:]))
    assert report.calibration_error > bf.evaluate(model, X[known], y[known]).calibration_error
    assert "50 of the 200 rows have a label that the model never saw" in str(report)


def test_an_unseen_label_costs_the_most_that_its_action_can():
    model = bf.GaussianNB.from_parameters([[0], [10]], [[1], [1]], [1, 1], ["fraud", "ok"])
    loss = {"allow": {"fraud": [7, 8, 9]}, "block": {"ok": 2}}
    report = bf.evaluate(model, [[0], [10], [10]], ["new", "new", "ok"], loss)
    close(report.mean_cost, (2 + 8 + 0) / 3)
    assert report.confusion_matrix.tolist() == [[0, 1, 1], [0, 0, 1]]


def test_an_unseen_label_costs_the_highest_of_fixed_costs_and_those_by_row():
    model = bf.GaussianNB.from_parameters([[0], [10], [20]], [[1], [1], [1]], [1, 1, 1], ["a", "b", "c"])
    loss = {"a": {"a": [-9, 4, 0], "b": -3, "c": -2}, "b": {"a": 6, "c": 1}, "c": {"a": 1, "b": 1}}
    close(bf.evaluate(model, [[0], [0], [10]], ["new", "new", "b"], loss).mean_cost, (-2 + 4 + 0) / 3)


def test_labels_that_are_all_unseen_are_refused_as_a_slip():
    X, y = blobs()
    with pytest.raises(ValueError, match="Check their spelling and their type"):
        bf.evaluate(bf.GaussianNB().fit(X, y), X, y.astype(str))


FIGURES = ["confusion_matrix", "precision", "recall", "auc", "average_precision", "log_loss", "brier_score"]
FIGURES += ["calibration_error", "mean_cost", "minimum_risk_cost"]


def assert_same_figures(report, expected, names=FIGURES):
    for name in names:
        np.testing.assert_allclose(getattr(report, name), getattr(expected, name), atol=1e-12, err_msg=name)


@pytest.mark.parametrize(("n_classes", "block_scores"), [(3, 1 << 21), (60, 1 << 21), (60, 1)])
def test_integer_weights_equal_repeated_rows(monkeypatch, n_classes, block_scores):
    monkeypatch.setattr(_rows, "_BLOCK_SCORES", block_scores)
    model, X, y = many_classes(n_classes)
    weights = np.random.default_rng(1).integers(0, 4, len(y))
    y[:3], weights[:3] = ["new", "new", "left out"], [2, 1, 0]
    weights[y == model.classes_[0]] *= n_classes < 10
    loss = (1 - np.eye(n_classes)) * np.arange(1, n_classes + 1)
    report = bf.evaluate(model, X, y, loss, sample_weight=weights)
    repeated = bf.evaluate(model, X.repeat(weights, axis=0), y.repeat(weights), loss)
    assert_same_figures(report, repeated)
    assert str(report) == str(repeated)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_weighted_figures_are_those_of_scikit_learn(scale):
    X, y = blobs(3, 2, 100)
    model, weights = bf.GaussianNB().fit(X, y), np.random.default_rng(0).lognormal(0, 2, len(y))
    report, proba, truth = bf.evaluate(model, X, y, sample_weight=scale * weights), model.predict_proba(X), np.eye(3)[y]
    close(report.confusion_matrix / scale, metrics.confusion_matrix(y, model.predict(X), sample_weight=weights))
    close(report.auc, metrics.roc_auc_score(truth, proba, average=None, sample_weight=weights))
    close(report.average_precision, metrics.average_precision_score(truth, proba, average=None, sample_weight=weights))
    close(report.log_loss, metrics.log_loss(y, proba, sample_weight=weights))
    close(report.mean_cost, 1 - model.score(X, y, weights))


def test_large_sums_of_weights_print_as_whole_numbers():
    model = bf.GaussianNB.from_parameters([[0], [10]], [[1], [1]], [1, 1])
    lines = str(bf.evaluate(model, [[0], [10]], [0, 1], sample_weight=[123456.7, 2.5])).splitlines()
    assert [line.split()[1:] for line in lines[1:3]] == [["123457", "0"], ["0", "2.5"]]


def test_a_row_without_weight_is_left_out_even_if_its_class_is_impossible():
    model = bf.MultinomialNB(alpha=0).fit([[1, 0], [1, 1]], [0, 1])
    X, y = [[1, 0], [1, 1], [1, 1]], [0, 1, 0]
    assert_same_figures(bf.evaluate(model, X, y, sample_weight=[1, 1, 0]), bf.evaluate(model, X[:2], y[:2]))


@pytest.mark.parametrize("weights", [[1, 1], -np.ones(24), np.zeros(24), np.full(24, np.nan)])
def test_bad_weights_are_refused(weights):
    X, y = blobs()
    with pytest.raises(ValueError, match="weight"):
        bf.evaluate(bf.GaussianNB().fit(X, y), X, y, sample_weight=weights)


@pytest.mark.parametrize("kind", [bf.GaussianNB, LogisticRegression])
@pytest.mark.parametrize("miss", [8, np.arange(200.0) / 10])
def test_a_plain_model_under_a_loss_gets_the_minimum_risk_cost_too(monkeypatch, kind, miss):
    monkeypatch.setattr(_rows, "_BLOCK_SCORES", 1)
    X, y = blobs(4, 2, 50)
    model, weights = make_pipeline(StandardScaler(), kind()).fit(X, y), np.arange(200) % 3
    loss = {"pass": [0, 0, 9, miss], "check": [1, 1, 1, 1], "stop": [9, 9, 0, 0]}
    loss = {action: dict(enumerate(costs)) for action, costs in loss.items()}
    rule = bf.MinimumRiskClassifier(FrozenEstimator(model), np.ones((3, 4)), actions=list(loss)).fit(X, y)
    report = bf.evaluate(model, X, y, loss, sample_weight=weights)
    close(report.minimum_risk_cost, -rule.score(X, y, weights, loss))
    assert report.minimum_risk_cost < report.mean_cost
    assert re.search(
        f"likeliest class +{report.mean_cost:.4f}\n.*minimum risk +{report.minimum_risk_cost:.4f}", str(report)
    )


def test_a_rule_has_one_cost_and_so_has_a_model_without_a_loss_or_probabilities():
    X, y = blobs(2, 2, 200)
    loss = [[0, 8], [1, 0]]
    for model, given in [
        (bf.GaussianNB(), None),
        (bf.NearestCentroid("manhattan"), loss),
        (bf.MinimumRiskClassifier(bf.GaussianNB(), loss), loss),
        (bf.NeymanPearsonClassifier(bf.GaussianNB()), loss),
        (FixedThresholdClassifier(bf.GaussianNB(), threshold=0.2), loss),
    ]:
        report = bf.evaluate(model.fit(X, y), X, y, given)
        assert np.isnan(report.minimum_risk_cost)
        assert "likeliest" not in str(report)


def test_a_search_over_a_rule_is_counted_by_its_best_rule():
    X, y = blobs(2, 2, 50)
    rule = bf.MinimumRiskClassifier(bf.GaussianNB(), {"allow": {1: 8}, "block": {0: 1}}, calibrate=False)
    search = GridSearchCV(rule, {"estimator__var_smoothing": [1e-9, 1]}, cv=2).fit(X, y)
    close(bf.evaluate(search, X, y).mean_cost, -search.score(X, y))


def test_a_cost_can_name_a_column_for_a_rule_and_for_a_plain_pipeline():
    X, y = blobs(2, 2, 100)
    frame, weights = pd.DataFrame({"signal": X[:, 0], "amount": np.exp(X[:, 1] + 1)}), np.arange(200) % 3
    named, listed = ({"allow": {1: cost}, "block": {0: 2}} for cost in ("amount", frame["amount"]))
    plain = make_pipeline(StandardScaler(), bf.GaussianNB()).fit(frame, y)  # the costs are not scaled
    rule = bf.MinimumRiskClassifier(FrozenEstimator(plain), named).fit(frame, y)
    report = bf.evaluate(plain, frame, y, named, sample_weight=weights)
    assert_same_figures(report, bf.evaluate(plain, frame, y, listed, sample_weight=weights))
    close(report.minimum_risk_cost, -rule.score(frame, y, weights))
    close(report.minimum_risk_cost, bf.evaluate(rule, frame, y, sample_weight=weights).mean_cost)
    with pytest.raises(ValueError, match="price"):
        bf.evaluate(plain, frame, y, named | {"allow": {1: "price"}})
    with pytest.raises(ValueError, match="a cost in the loss"):
        bf.evaluate(plain, frame, y, named | {"allow": {1: [1, 2]}})


@pytest.mark.parametrize("estimator", [None, bf.GaussianNB()])
def test_a_threshold_with_a_loss_is_counted_by_its_actions(estimator):
    X, y = blobs(2, 1, 200)
    rule = bf.NeymanPearsonClassifier(estimator, 0.3, loss={"block": {0: 1}, "allow": {1: 3}}).fit(X, y)
    report, actions = bf.evaluate(rule, X, y), rule.predict(X)
    assert report.confusion_matrix.tolist() == [np.bincount(y[actions == each]).tolist() for each in report.actions]
    close([report.mean_cost, report.recall[1]], [-rule.score(X, y), (actions[y == 1] == "block").mean()])
    assert np.isnan(report.log_loss) == (estimator is None)
