"""`decay` gives the model that smaller weights would have given."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import bayesfast as bf
from tests.files.models import CASES, NUMBERS, READS, Y

STREAMING = {name: case for name, case in CASES.items() if hasattr(case[0], "partial_fit")} | {
    "additive": (bf.MarkovClassifier(2), READS, Y),
    "sparse counts": (bf.MultinomialNB(), scipy.sparse.eye_array(160, 7000, format="csr"), np.arange(160) % 80),
}
every_model = pytest.mark.parametrize(("blank", "X", "y"), STREAMING.values(), ids=STREAMING)


def weights_of(y):
    return 1.0 + np.arange(len(y)) % 5


def assert_same_scores(model, expected, X):
    assert_allclose(model.predict_joint_log_proba(X), expected.predict_joint_log_proba(X), rtol=1e-8, atol=1e-8)


@every_model
def test_decay_multiplies_every_weight_and_leaves_the_original(blank, X, y):
    model = clone(blank).fit(X, y, weights_of(y))
    assert_same_scores(model.decay(0.1), clone(blank).fit(X, y, weights_of(y) / 10), X)
    assert_same_scores(model.decay(1), clone(blank).fit(X, y, weights_of(y)), X)


@every_model
def test_later_rows_keep_their_full_weight(blank, X, y):
    old = clone(blank).fit(X[:30], y[:30]).decay(0.5).decay(0.5)
    expected = clone(blank).fit(X, y, np.where(np.arange(len(y)) < 30, 0.25, 1))
    assert_same_scores(old.merge(clone(blank).fit(X[30:], y[30:])), expected, X)
    old = clone(blank).partial_fit(X[:30], y[:30], classes=np.unique(y)).decay(0.25)
    assert_same_scores(old.partial_fit(X[30:], y[30:]), expected, X)


@every_model
def test_decay_commutes_with_saving_and_with_new_priors(blank, X, y, tmp_path):
    model = clone(blank).fit(X, y)
    priors = 1.0 + np.arange(len(model.classes_))
    bf.save(model.with_priors(priors).decay(0.5), tmp_path / "model")
    assert_same_scores(bf.load(tmp_path / "model").decay(0.5), model.decay(0.25).with_priors(priors), X)


@every_model
def test_weights_too_small_for_float64_leave_a_working_model(blank, X, y, tmp_path):
    model = clone(blank).fit(X, y, weights_of(y))
    for _ in range(4):
        model = model.decay(1e-100)
    bf.save(model, tmp_path / "model")
    model = bf.load(tmp_path / "model")
    assert_allclose(model.predict_proba(X), clone(blank).fit(X, y, weights_of(y) * 1e-100).predict_proba(X), atol=1e-8)
    expected = clone(blank).fit(X, y, weights_of(y) * 1e-100).partial_fit(X, y)
    assert_same_scores(model.partial_fit(X, y), expected, X)


@every_model
def test_a_class_that_stops_coming_fades_without_breaking_the_model(blank, X, y, tmp_path):
    model = expected = clone(blank).fit(X, y)
    weights = (np.asarray(y) != y[0]).astype(float)
    for _ in range(4):
        model = model.decay(1e-100).partial_fit(X, y, sample_weight=weights)
        expected = expected.decay(1e-20).partial_fit(X, y, sample_weight=weights)
    bf.save(model, tmp_path / "model")
    assert_allclose(bf.load(tmp_path / "model").predict_proba(X), expected.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("factor", [0, -0.5, 1.01, np.nan, np.inf, "0.5", None, True, [0.5]])
def test_a_bad_factor_is_named(factor):
    with pytest.raises(ValueError, match="'factor' parameter of decay must be a number above 0 and at most 1"):
        bf.GaussianNB().fit(NUMBERS, Y).decay(factor)


@pytest.mark.parametrize(
    ("case", "option"),
    [("shrunk", "shrinkage"), ("estimated", "covariance_estimator"), ("medians", "manhattan"), ("kernel", "kernel")],
)
def test_an_option_that_needs_all_the_rows_is_named(case, option):
    blank, X, y = CASES[case]
    with pytest.raises(AttributeError, match=option):
        clone(blank).fit(X, y).decay(0.5)


def test_a_model_without_statistics_cannot_decay():
    with pytest.raises(NotFittedError):
        bf.GaussianNB().decay(0.5)
    with pytest.raises(ValueError, match="made from parameters"):
        bf.GaussianNB.from_parameters([[0], [1]], [[1], [1]], [0.5, 0.5]).decay(0.5)
