"""The report on a model or a rule."""

import re
from collections import Counter

import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn import metrics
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
    close([report.precision, report.recall], metrics.precision_recall_fscore_support(y, predicted)[:2])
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
        [report.precision, report.recall], metrics.precision_recall_fscore_support(y, predicted, labels=[1, 2, 3])[:2]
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


def test_labels_that_are_all_unseen_are_refused_as_a_slip():
    X, y = blobs()
    with pytest.raises(ValueError, match="Check their spelling and their type"):
        bf.evaluate(bf.GaussianNB().fit(X, y), X, y.astype(str))
