"""When `MinimumRiskClassifier` calibrates by itself, and when it leaves a model alone."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import bayesfast as bf
from tests.support import LDA, QDA, agree, close
from tests.taxonomy.references import evolved


def sample(sizes, copies=4, seed=0):
    """Rows sorted by class. Naive Bayes counts their evidence `copies` times."""
    y = np.arange(len(sizes)).repeat(sizes)
    return np.random.default_rng(seed).normal(y[:, None] * 0.8, size=(len(y), 2)).repeat(copies, axis=1), y


def fitted(model, X, y, weights=None, **options):
    return bf.MinimumRiskClassifier(model, 1 - np.eye(len(set(y))), **options).fit(X, y, weights)


@pytest.mark.parametrize("model", [bf.GaussianNB(), bf.NaiveBayes(), make_pipeline(StandardScaler(), bf.GaussianNB())])
@pytest.mark.parametrize("sizes", [(1500, 500), (700, 700, 700), (30_000, 20_000)])
def test_an_overconfident_model_is_calibrated_for_every_output(model, sizes):
    (X, y), (new_rows, truth) = sample(sizes), sample(sizes, seed=1)
    rule = fitted(model, X, y)
    chances = rule.predict_proba(new_rows)
    assert np.abs(chances - bf.GaussianNB().fit(X[:, ::4], y).predict_proba(new_rows[:, ::4])).mean() < 0.02
    close(rule.risk(new_rows), 1 - chances)
    assert np.array_equal(rule.predict(new_rows), chances.argmax(axis=1))
    close(bf.evaluate(rule, new_rows, truth).log_loss, log_loss(truth, chances))
    close(rule.estimator_.predict_proba(X), clone(model).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("model", [bf.GaussianNB(), LDA(), QDA()], ids=str)
@pytest.mark.parametrize("sizes", [(60, 60), (900, 30), (200, 200, 200), (40_000, 4000)])
@pytest.mark.parametrize("weight", [None, 1e-4, 1000])
def test_a_well_specified_model_is_left_alone(model, sizes, weight):
    for seed in range(3):
        X, y = sample(sizes, 1, seed)
        rule = fitted(model, X, y, weight)
        assert rule.calibration_ is None
        agree(rule.predict_proba(X), clone(model).fit(X, y, weight).predict_proba(X))


def test_frozen_calibrated_foreign_and_barely_trained_models_are_left_alone():
    X, y = sample((500, 500))
    frozen = FrozenEstimator(bf.GaussianNB().fit(X, y))
    for model in (frozen, make_pipeline(frozen), bf.CalibratedClassifier(bf.GaussianNB()), GaussianNB()):
        assert fitted(model, X, y).calibration_ is None
    assert fitted(bf.GaussianNB(), *sample((30, 30))).calibration_ is None
    assert fitted(bf.GaussianNB(), *sample((500, 4))).calibration_ is None


def test_true_always_calibrates_and_false_never_does():
    X, y = sample((500, 500))
    for model in (GaussianNB(), FrozenEstimator(bf.GaussianNB().fit(X, y))):
        expected = bf.CalibratedClassifier(model).fit(X, y).predict_proba(X)
        agree(fitted(model, X, y, calibrate=True).predict_proba(X), expected)
    agree(fitted(bf.GaussianNB(), X, y, calibrate=False).predict_proba(X), bf.GaussianNB().fit(X, y).predict_proba(X))
    with pytest.raises(ValueError, match="'calibrate' parameter"):
        fitted(bf.GaussianNB(), X, y, calibrate="sigmoid")


@pytest.mark.parametrize("rare", [1, 3, 11])
def test_a_rare_class_does_not_stop_calibration(rare):
    X, y = sample((1000, 1000, rare))
    rule = fitted(bf.GaussianNB(), X, y)
    new_rows, truth = sample((1000, 1000), seed=1)
    assert log_loss(truth, rule.predict_proba(new_rows), labels=[0, 1, 2]) < 0.56  # at best 0.55


def test_a_class_too_small_for_qda_in_a_fold_does_not_stop_calibration():
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [1000, 1000, 12])
    X = rng.standard_t(2, (len(y), 11)) + y[:, None]
    assert fitted(QDA(), X, y).calibration_ is not None


@pytest.mark.parametrize(
    "model", [bf.NaiveBayes(alpha=0), make_pipeline(OneHotEncoder(), bf.BernoulliNB())], ids=["impossible", "unknown"]
)
def test_rows_that_a_fold_refuses_do_not_stop_calibration(model):
    X, y = sample((1000, 1000))
    X = np.where(X > 0.4, "high", "low")
    # Without smoothing, each of these rows is impossible unless the model has seen it.
    for row in range(0, 1000, 100):
        X[[row, row + 1001], 0] = f"rare {row}"
        X[[row, row + 2], 1] = f"rare {row}"
        X[row, 2] = f"unique {row}"
    assert fitted(model, X, y).calibration_ is not None


def test_given_priors_are_kept_and_are_no_sign_of_miscalibration():
    even = bf.GaussianNB(priors=[0.5, 0.5])
    assert fitted(even, *sample((4500, 500), 1)).calibration_ is None
    X, y = sample((4500, 500))
    rule = fitted(even, X, y)
    assert np.abs(rule.predict_proba(X) - even.fit(X[:, ::4], y).predict_proba(X[:, ::4])).mean() < 0.02
    close(rule.class_prior_, 0.5)


def test_small_weights_count_as_rows_and_a_class_without_weight_stays_impossible():
    X, y = sample((500, 500, 50))
    small, plain = (fitted(bf.GaussianNB(), X, y, (y < 2) * factor) for factor in (1e-6, 1))
    assert small.calibration_ is not None
    close(small.predict_proba(X), plain.predict_proba(X), 1e-6)
    close(small.predict_proba(X)[:, 2], 0)


def test_many_classes_get_a_temperature():
    X, y = sample([12] * 120)
    rule = fitted(bf.GaussianNB(), X, y)
    assert log_loss(y, rule.predict_proba(X)) < log_loss(y, rule.estimator_.predict_proba(X))
    assert np.array_equal(rule.predict(X), rule.estimator_.predict(X))


def test_the_calibration_is_saved_and_pickled(tmp_path):
    X, y = load_breast_cancer(return_X_y=True)
    rule = fitted(bf.GaussianNB(), X[::2], y[::2])
    assert rule.calibration_.scale < np.inf
    bf.save(rule, tmp_path / "rule.bf")
    for copy in (bf.load(tmp_path / "rule.bf"), pickle.loads(pickle.dumps(rule))):
        assert np.array_equal(copy.risk(X), rule.risk(X))
        with pytest.raises(ValueError, match="read-only"):
            copy.calibration_.intercepts[0] = 1


def test_on_adult_the_promised_risk_is_the_cost(data):
    train, test = (pd.read_csv(data / f"adult_{part}.csv.gz") for part in ("train", "test"))
    y, truth = train.pop("class"), test.pop("class").str.rstrip(".")
    rule = bf.MinimumRiskClassifier(bf.NaiveBayes(), {"no": {">50K": 10}, "yes": {"<=50K": 1}}).fit(train, y)
    cost = -rule.score(test, truth)
    assert cost < 0.5
    assert rule.risk(test).min(axis=1).mean() == pytest.approx(cost, rel=0.1)


@pytest.mark.parametrize("model", [bf.TaxonomyClassifier(), bf.MarkovClassifier(5, alphabet="dna", start="anywhere")])
def test_a_model_of_references_is_not_calibrated_on_them(model):
    sequences, lineages = evolved(branches=(2, 10, 8), rates=(0.2, 0.3, 0.03), length=300)
    y = np.array([lineage[:2] for lineage in lineages])
    y[::10] = "t0"  # so that the held-out scores are plainly too sure
    reads = [sequence[:30] for sequence in sequences]
    close(fitted(model, sequences, y).risk(reads), fitted(model, sequences, y, calibrate=False).risk(reads))
