"""`predict_top`, and scoring when the classes are many."""

import itertools

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier

import bayesfast as bf
from bayesfast import reference
from bayesfast._kernels.input import batches
from bayesfast._kernels.score import precomputed
from bayesfast._kernels.score.output_plan import OutputPlan
from bayesfast._scoring import scorers
from bayesfast.decision import _rows
from tests.files.models import CASES
from tests.support import ALL, blobs, close, peak_mb


def check_top(model, X, k):
    labels, probabilities = model.predict_top(X, k)
    order = np.argsort(-model.predict_log_proba(X), axis=1, kind="stable")[:, :k]
    assert labels.tolist() == model.classes_[order].tolist()
    assert labels[:, 0].tolist() == model.predict(X).tolist()
    close(probabilities, np.take_along_axis(model.predict_proba(X), order, axis=1), 1e-12)


def many_classes(n_classes, columns=5, rows_each=8):
    rng = np.random.default_rng(n_classes)
    y = np.arange(rows_each * n_classes) % n_classes
    return rng.poisson(rng.uniform(0.3, 4, (n_classes, columns))[y]).astype(float), y


@pytest.mark.parametrize("name", [name for name, (model, _, _) in CASES.items() if hasattr(model, "predict_top")])
def test_every_model_gives_the_likeliest_classes_of_predict_proba(name):
    model, X, y = CASES[name]
    model = type(model)(**model.get_params(deep=False)).fit(X, y)
    for k in (1, 2, 5):
        check_top(model, X, k)
    assert model.predict_top(X[:1])[0].shape == (1, len(model.classes_))


@given(st.integers(1, 70), st.sampled_from([1, 2, 7, 40, 127, 128, 129, 1000]), st.integers(1, 200), st.integers(1, 99))
def test_ties_go_to_the_first_class_and_impossible_classes_come_last(isa, rows, n_classes, k, n_levels):
    rng, k = np.random.default_rng(rows), min(k, n_classes)
    scores = rng.choice([-np.inf, *(-100.0 * np.arange(n_levels))], (rows, n_classes))
    scores[np.arange(rows), rng.integers(n_classes, size=rows)] = 0
    out = np.empty((rows, 2 * k))
    plan = OutputPlan("top", n_classes, n_top=k)
    precomputed.PrecomputedScorer(n_classes).score(batches.from_matrix(scores), plan, out, scores.size)
    order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    assert np.array_equal(out[:, k:], order)
    close(out[:, :k], np.take_along_axis(reference.softmax(scores), order, axis=1), 1e-14)


@pytest.mark.parametrize("name", ALL)
def test_among_many_classes_a_row_gives_the_same_bits_alone_and_in_any_batch(isa, name):
    X, y = many_classes(203)
    model = getattr(bf, name)(**({"reg_param": 0.1} if name.startswith("Quadratic") else {})).fit(X, y)
    close(model.predict_proba(X[:70]), reference.softmax(model.predict_joint_log_proba(X[:70])))
    for method, rows in itertools.product(
        [model.predict, model.predict_proba, model.predict_log_proba], [1, 3, 6, 9, 37]
    ):
        parts = [method(X[:70][row : row + rows]) for row in range(0, 70, rows)]
        assert np.array_equal(method(X[:70]), np.concatenate(parts))
    check_top(model, X[:70], 5)
    X[41, 2] = np.nan
    with pytest.raises(ValueError, match="NaN in row 41, column 2"):
        model.predict_top(X[:70])


def test_groups_of_rows_equal_the_reference_where_a_tile_would_be_too_large(isa):
    rng, n_classes = np.random.default_rng(0), 16_411
    means, X, bias = rng.normal(size=(n_classes, 3)), rng.normal(size=(39, 3)), np.zeros(n_classes)
    gaps = X[:, None] - means
    for scorer, expected in [
        (scorers.linear(means, bias, centre=np.ones(3)), (X - 1) @ means.T),
        (scorers.diagonal(means, 2.0, bias), -(gaps**2).sum(axis=2)),
        (scorers.manhattan(means, bias), -np.abs(gaps).sum(axis=2)),
        (scorers.quadratic(means, [np.eye(3)] * n_classes, bias), -(gaps**2).sum(axis=2) / 2),
    ]:
        scores = scorers.scores_of(scorer, X)
        close(scores, expected)
        assert np.array_equal(scores[5:6], scorers.scores_of(scorer, X[5:6]))


@pytest.mark.parametrize("kind", [bf.MultinomialNB, bf.BernoulliNB])
@pytest.mark.parametrize(("alpha", "n_classes"), [(0, 261), (1, 261), (1, 1031)])
def test_sparse_rows_among_many_classes_equal_the_formula(isa, kind, alpha, n_classes):
    X, y = many_classes(n_classes, columns=20, rows_each=3)
    model = kind(alpha=alpha).fit(X, y)
    rows, chances = X[:40, None], np.exp(model.feature_log_prob_)
    terms = xlogy(rows, chances) if kind is bf.MultinomialNB else xlogy(1, np.where(rows > 0, chances, 1 - chances))
    expected = reference.softmax(terms.sum(axis=2) + model.class_log_prior_)
    for form in (np.array, scipy.sparse.csr_array, scipy.sparse.csc_array):
        close(model.predict_proba(form(X[:40])), expected)
        check_top(model, form(X[:40]), 3)


@pytest.mark.parametrize("scale", [np.inf, 2.0])
@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_calibration_and_a_loss_apply_to_many_classes(isa, form, scale):
    X, y = many_classes(131, rows_each=2)
    X = form(X)
    model = bf.CalibratedClassifier(FrozenEstimator(bf.MultinomialNB().fit(X, y)), method="temperature").fit(X, y)
    model.scale_, model.intercepts_ = scale, np.linspace(-1, 1, 131)
    scores = model.estimator_.predict_log_proba(X[:40]) + model.offsets_
    gaps = np.maximum(scores - scores.max(axis=1, keepdims=True), -model.floor_)
    curve = gaps if model.scale_ == np.inf else model.scale_ * np.arcsinh(gaps / model.scale_)
    proba = reference.softmax(model.slope_ * curve + model.intercepts_)
    close(model.predict_proba(X[:40]), proba)
    check_top(model, X[:40], 4)
    loss = np.random.default_rng(0).random((3, 131))
    rule = bf.MinimumRiskClassifier(FrozenEstimator(model), loss, actions=list("abc"), calibrate=False).fit(X, y)
    close(rule.risk(X[:40]), proba @ loss.T)
    assert rule.predict(X[:40]).tolist() == ["abc"[action] for action in (proba @ loss.T).argmin(axis=1)]


@pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])
@pytest.mark.parametrize("estimator", [bf.GaussianNB(), LogisticRegression(), RidgeClassifier()], ids=repr)
def test_a_calibrated_model_has_it_over_any_estimator(estimator, method, monkeypatch):
    monkeypatch.setattr(_rows, "_BLOCK_SCORES", 1)
    X, y = blobs(6, 2, 20)
    model = bf.CalibratedClassifier(estimator, method=method, cv=2).fit(X, np.array(list("abcdef"), object)[y])
    check_top(model, X, 3)


def test_an_error_in_a_later_block_says_which_row_it_means(monkeypatch):
    monkeypatch.setattr(_rows, "_BLOCK_SCORES", 1)
    X, y = blobs(6, 2, 20)
    model = bf.CalibratedClassifier(bf.GaussianNB(), method="isotonic", cv=2).fit(X, y)
    X[83, 1] = np.nan
    with pytest.raises(ValueError, match=r"Counting row 80 of X as row 0: .*NaN in row 3, column 1"):
        model.predict_top(X)


def test_memory_follows_the_classes_and_not_the_rows():
    rng = np.random.default_rng(0)
    model = bf.GaussianNB.from_parameters(rng.normal(size=(100_000, 2)), np.ones((100_000, 2)), np.ones(100_000))
    X = rng.normal(size=(300, 2))
    check_top(model, X[:2], 5)
    for method in (model.predict, model.predict_proba, model.predict_top):
        assert peak_mb(lambda method=method: method(X[:1])) < 3
    with bf.threads(1):
        assert peak_mb(lambda: model.predict_top(X)) < 20  # predict_proba's result alone has 240


def test_float32_rows_give_the_dtype_of_predict_proba():
    X, y = blobs(3)
    model = bf.LinearDiscriminantAnalysis().fit(X := X.astype(np.float32), y)
    assert model.predict_top(X)[1].dtype == model.predict_proba(X).dtype == np.float32
    assert np.array_equal(model.predict_top(X, np.int8(1))[0][:, 0], model.predict(X))


@pytest.mark.parametrize("k", [0, -1, 2.0, "3", None, True])
def test_a_k_that_is_no_count_is_refused(k):
    X, y = blobs()
    with pytest.raises(ValueError, match="must be an int from 1 up"):
        bf.GaussianNB().fit(X, y).predict_top(X, k)


def test_a_model_without_probabilities_lacks_it():
    assert not hasattr(bf.NearestCentroid("manhattan"), "predict_top")
