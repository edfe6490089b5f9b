"""A wrapper explains its own log-odds, and a rule aims the explanation at its action."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayesfast as bf
from bayesfast import plot
from tests.models.test_explanations import totals
from tests.sequences.test_model import LABELS, TRAIN
from tests.support import blobs, close, peak_mb

COSTS = {"allow": {"fraud": 20}, "block": {"ok": 1}}
THREE_WAYS = {"allow": {"fraud": "amount"}, "review": {"ok": 2, "fraud": 2}, "block": {"ok": 10}}


def payments(n=2500):
    """Naive Bayes counts the speed three times, so it needs calibrating."""
    rng = np.random.default_rng(0)
    is_fraud = rng.random(n) < 0.15
    speed = rng.normal(1.5 * is_fraud)
    columns = {f"speed {i}": speed + rng.normal(0, 0.1, n) for i in range(3)}
    columns["amount"] = rng.lognormal(3 + is_fraud)
    columns["card"] = np.where(rng.random(n) < 0.2 + 0.4 * is_fraud, "web", "chip")
    return pd.DataFrame(columns), np.where(is_fraud, "fraud", "ok")


X, Y = payments()
MODEL = bf.NaiveBayes().fit(X, Y)
METHODS = ("sigmoid", "isotonic", "temperature")
WRAPPERS = [
    *(bf.CalibratedClassifier(bf.NaiveBayes(), method=method) for method in METHODS),
    bf.CalibratedClassifier(bf.CalibratedClassifier(FrozenEstimator(MODEL), method="isotonic")),
    bf.MinimumRiskClassifier(bf.NaiveBayes(), COSTS),
    bf.MinimumRiskClassifier(FrozenEstimator(MODEL), COSTS),
    bf.MinimumRiskClassifier(bf.CalibratedClassifier(bf.NaiveBayes(), method="isotonic"), THREE_WAYS),
    bf.MinimumRiskClassifier(GridSearchCV(bf.NaiveBayes(), {"alpha": ["auto"]}, cv=2), COSTS),
    bf.MinimaxClassifier(bf.CalibratedClassifier(FrozenEstimator(MODEL))),
    bf.NeymanPearsonClassifier(FrozenEstimator(MODEL), 0.3, pos_label="fraud"),
]


def assert_sums_to_own_log_odds(wrapper, rows, **options):
    explanation = wrapper.explain(rows, **options)
    log_proba = wrapper.predict_log_proba(rows)
    target, versus = (
        log_proba[np.arange(len(log_proba)), np.searchsorted(wrapper.classes_, labels)]
        for labels in (explanation.target, explanation.versus)
    )
    close(totals(explanation), target - versus, rtol=1e-9)
    assert (explanation.target != explanation.versus).all()
    return explanation


@pytest.mark.parametrize("wrapper", WRAPPERS, ids=lambda wrapper: type(wrapper).__name__)
def test_a_wrapper_scales_each_row_by_one_positive_factor_to_its_own_log_odds(wrapper):
    wrapper.fit(X, Y)
    assert_sums_to_own_log_odds(wrapper, X)
    explanation = assert_sums_to_own_log_odds(wrapper, X, target="fraud")
    factors = explanation.contributions / MODEL.explain(X, "fraud").contributions
    assert (factors > 0).all()
    close(factors, factors[:, :1].repeat(5, axis=1), rtol=1e-9)
    assert np.abs(explanation.baseline).max() < 5 + np.abs(totals(explanation)).max() / 2  # the columns do the work
    one = wrapper.explain(X.to_dict("records")[7], "fraud")
    assert [reason[:2] for reason in one.reasons()[0]] == [reason[:2] for reason in explanation.reasons()[7]]
    assert wrapper.explain(X[:0]).reasons() == []


def test_a_straight_calibration_scales_by_its_slope():
    calibrated = bf.CalibratedClassifier(FrozenEstimator(MODEL)).fit(X, Y)
    calibrated.explain(X)
    calibrated.scale_ = calibrated.floor_ = np.inf
    explanation = assert_sums_to_own_log_odds(calibrated, X, target="fraud")
    close(explanation.contributions, calibrated.slope_ * MODEL.explain(X, "fraud").contributions)
    assert np.ptp(explanation.baseline) == 0


@pytest.mark.parametrize("method", METHODS)
def test_several_classes_text_and_sequences_sum_to_the_calibrated_log_odds(method):
    rows, y = blobs(4, 3, 60)
    texts = [" ".join(f"w{int(3 * cell) + 20}" for cell in row) for row in rows]
    cases = [(bf.GaussianNB(), rows, y), (bf.TextClassifier(), texts, y)]
    for model, given, labels in [*cases, (bf.MarkovClassifier(), 5 * list(TRAIN), 5 * list(LABELS))]:
        calibrated = bf.CalibratedClassifier(model, method=method).fit(given, labels)
        assert np.array_equal(assert_sums_to_own_log_odds(calibrated, given).target, calibrated.predict(given))


def test_the_reasons_for_blocking_are_reasons_for_fraud_even_where_it_is_unlikely():
    rule = bf.MinimumRiskClassifier(bf.NaiveBayes(), COSTS).fit(X, Y)
    is_blocked = rule.predict(X) == "block"
    assert rule.calibration_ is not None
    assert (rule.predict_proba(X)[is_blocked, 0] < 0.5).mean() > 0.5
    assert np.array_equal(rule.explain(X).target == "fraud", is_blocked)


def test_a_threshold_rule_aims_at_the_class_that_it_gives():
    for rule in (
        bf.NeymanPearsonClassifier(bf.NaiveBayes(), 0.3, pos_label="fraud"),
        bf.MinimaxClassifier(bf.NaiveBayes()),
    ):
        labels = rule.fit(X, Y).predict(X)
        assert (labels != MODEL.predict(X)).sum() > 50
        assert np.array_equal(rule.explain(X).target, labels)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"capacity": {"review": 30}},
        {"capacity": {"block": 0}},
        {"loss": THREE_WAYS | {"block": {"ok": np.linspace(1, 30, len(X))}}},
    ],
)
def test_the_target_favours_the_action_taken_over_the_next_best(options):
    rule = bf.MinimumRiskClassifier(bf.NaiveBayes(), THREE_WAYS).fit(X, Y)
    rows = np.arange(len(X))
    taken = np.argmax(rule.predict(X, **options)[:, None] == rule.actions_, axis=1)
    risks = rule.risk(X, options.get("loss"))
    risks[rows, taken] = np.inf
    other = risks.argmin(axis=1)
    extra_on_fraud = np.column_stack(  # what each action costs more on fraud than on an honest payment
        [X["amount"], np.zeros(len(X)), -np.broadcast_to(options.get("loss", THREE_WAYS)["block"]["ok"], len(X))]
    )
    want = np.where(extra_on_fraud[rows, taken] < extra_on_fraud[rows, other], "fraud", "ok")
    assert np.array_equal(assert_sums_to_own_log_odds(rule, X, **options).target, want)
    assert (want != rule.explain(X).target).any() == bool(options)


def test_a_cost_from_a_dict_chooses_the_same_classes_as_in_a_batch():
    rule = bf.MinimumRiskClassifier(bf.ScorecardClassifier(), THREE_WAYS).fit(X, Y)
    records = X[:300].to_dict("records")
    assert [rule.explain(record).target[0] for record in records] == rule.explain(X[:300]).target.tolist()
    with pytest.raises(ValueError, match="cost column 'amount' of X is missing"):
        rule.explain(records[0] | {"amount": None})


def test_new_priors_move_only_the_baseline():
    calibrated = bf.CalibratedClassifier(FrozenEstimator(MODEL)).fit(X, Y)
    moved = assert_sums_to_own_log_odds(calibrated.with_priors([0.6, 0.4]), X, target="fraud")
    close(moved.contributions, calibrated.explain(X, "fraud").contributions, 1e-6)


def test_a_threshold_with_a_loss_aims_at_the_class_behind_its_action():
    rule = bf.NeymanPearsonClassifier(bf.NaiveBayes(), 0.3, loss=COSTS, pos_label="fraud").fit(X, Y)
    assert np.array_equal(rule.explain(X).target == "fraud", rule.predict(X) == "block")
    marker = bf.NeymanPearsonClassifier(None, pos_label="fraud").fit(X[["amount"]], Y)
    with pytest.raises(TypeError, match="it has no estimator"):
        marker.explain(X[["amount"]])


def test_of_several_classes_that_favour_an_action_the_likely_one_is_the_target():
    means = [[0, 0], [0, 5], [5, 0]]
    model = bf.GaussianNB.from_parameters(means, np.ones((3, 2)), [1, 1, 1], ["ok", "stolen", "takeover"])
    loss = {"allow": {"ok": 0, "stolen": 90, "takeover": 50}, "block": {"ok": 1, "stolen": 0, "takeover": 0}}
    rule = bf.MinimumRiskClassifier(FrozenEstimator(model), loss).fit(means, model.classes_)
    explanation = rule.explain([[0, 2], [2, 0], [0, -1]])
    assert explanation.target.tolist() == ["stolen", "takeover", "ok"]
    assert explanation.versus.tolist() == ["ok", "ok", "takeover"]


def test_under_equal_costs_a_rule_compares_what_its_model_does_however_sure_that_is():
    rows, y = blobs(5, 2, 40)
    model = bf.GaussianNB.from_parameters(np.arange(5.0).repeat(2).reshape(5, 2), np.full((5, 2), 1e-3), np.ones(5))
    rows += np.random.default_rng(0).normal(0, 1e-3, rows.shape)  # no ties
    ours, bare = (
        bf.MinimumRiskClassifier(FrozenEstimator(model), 1 - np.eye(5)).fit(rows, y).explain(rows),
        model.explain(rows),
    )
    assert (ours.target.tolist(), ours.versus.tolist()) == (bare.target.tolist(), bare.versus.tolist())


@pytest.mark.parametrize("wrap", [bf.CalibratedClassifier, bf.MinimaxClassifier])
def test_a_cell_that_rules_a_class_out_stays_the_first_reason(wrap):
    frame = X.assign(card=np.where((Y == "fraud") & (X["amount"] > 100), "stolen", X["card"]))
    wrapper = wrap(FrozenEstimator(bf.NaiveBayes(alpha=0).fit(frame, Y))).fit(frame, Y)
    explanation = assert_sums_to_own_log_odds(wrapper, frame[frame["card"] == "stolen"])
    assert {row[0][:2] for row in explanation.reasons()} == {("card", "stolen")}


def test_an_explanation_follows_an_assignment_to_the_inner_model():
    rows, y = blobs(n=60)
    rule = bf.MinimaxClassifier(bf.GaussianNB()).fit(rows, y)
    before = rule.explain(rows, 1).contributions
    rule.estimator_.theta_ = rule.estimator_.theta_ + 1
    assert not np.allclose(assert_sums_to_own_log_odds(rule, rows, target=1).contributions, before)


def test_many_classes_need_no_array_of_all_the_scores():
    rng = np.random.default_rng(0)
    model = bf.GaussianNB.from_parameters(rng.normal(size=(250, 2)), np.ones((250, 2)), np.ones(250))
    calibrated = bf.CalibratedClassifier(FrozenEstimator(model), method="temperature").fit(model.theta_, range(250))
    rows = rng.normal(size=(64_000, 2))  # their scores would take 128 MB
    with bf.threads(2):
        assert peak_mb(lambda: calibrated.explain(rows)) < 30


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LogisticRegression(), "its estimator is a LogisticRegression"),
        (bf.CalibratedClassifier(LogisticRegression()), "its estimator is a LogisticRegression"),
        (make_pipeline(StandardScaler(), bf.GaussianNB()), "Make the MinimaxClassifier the last step"),
    ],
)
def test_another_librarys_model_cannot_be_explained(estimator, message):
    rows, y = blobs()
    with pytest.raises(TypeError, match=f"only the scores of a bayesfast model.*{message}"):
        bf.MinimaxClassifier(estimator).fit(rows, y).explain(rows)


def test_the_plot_shows_a_rules_log_odds():
    rule = bf.MinimumRiskClassifier(bf.NaiveBayes(), COSTS).fit(X, Y)
    ax = plot.explanation(rule.explain(X, "fraud"), 3, k=2)
    close(sum(bar.get_width() for bar in ax.patches), -np.diff(rule.predict_log_proba(X)[3])[0])
    plt.close(ax.figure)
