"""The report on a model or a rule."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayesfast as bf
from tests.support import blobs, close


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
