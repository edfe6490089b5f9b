"""Small inputs on which LDA and QDA can go wrong, with their exact answers."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

import bayesfast as bf
from tests.exact import gauss_exact
from tests.support import ALL, LDA, QDA, SOLVERS, agree, big_float32, blobs, close, proba, with_col


@pytest.mark.parametrize("solver", SOLVERS)
def test_lda_gives_the_exact_posterior(solver):
    for k in (2, 3):
        X, y = blobs(k)
        close(proba(LDA(solver=solver), X[1:], y[1:]), gauss_exact(X[1:], y[1:], X[1:], "lda"))


def test_lda_classifies_classes_that_do_not_vary():
    X, y = [[2.0], [2.0], [5.0], [5.0]], [0, 0, 1, 1]
    m = LDA().fit(X, y)
    close(m.predict(X), y)


@pytest.mark.parametrize("k", [2, 3])
def test_lda_log_probabilities_are_exact_in_the_tails(k):
    (X, y), Q = blobs(k), [[40.0, 40.0], [2000.0, 2000.0]]
    close(LDA().fit(X, y).predict_log_proba(Q), gauss_exact(X, y, Q, "lda", log=True), 1e-9, 1e-9)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_collinear_column_changes_no_lda_posterior(solver):
    X, y = blobs(3)
    close(proba(LDA(solver=solver), with_col(X, X.sum(1)), y), gauss_exact(X, y, X, "lda"), 1e-7)


def test_lda_takes_more_columns_than_rows():
    X, y = blobs(2, 30, 4)
    mu = np.array([X[y == c].mean(0) for c in (0, 1)])
    sd = (X - mu[y]).std(0)
    Z = (X - mu[y]) / sd
    want = (X - mu.mean(0)) / sd @ np.linalg.pinv(Z.T @ Z / 8, 1e-10) @ ((mu[1] - mu[0]) / sd)
    close(LDA().fit(X, y).decision_function(X), want, 1e-7)


def test_lda_sums_float32_in_float64():
    X, y, means = big_float32()
    close(LDA().fit(X, y).means_, means, 2e-3)


@pytest.mark.parametrize("solver", SOLVERS[1:])
def test_lda_shrinks_toward_the_mean_variance(solver):
    X, y = blobs(2, 7, 3)
    close(proba(LDA(solver=solver, shrinkage=0.25), X, y), gauss_exact(X, y, X, "lda", shrink=0.25))


@pytest.mark.parametrize("name", ALL[5:])
def test_priors_of_the_wrong_length_are_refused(name):
    with pytest.raises(ValueError, match="Number of priors must match"):
        getattr(bf, name)(priors=[1.0]).fit(*blobs())


def test_qda_fits_columns_of_very_different_units():
    X, y = load_breast_cancer(return_X_y=True)
    agree(proba(QDA(), X, y), proba(QDA(tol=1e-12), X / X.std(0), y), 1e-6)


@pytest.mark.parametrize("scale", [1, 1e15], ids=["plain", "huge"])
def test_qda_refuses_a_singular_class_in_any_unit(scale):
    X, y = blobs()
    with pytest.raises(np.linalg.LinAlgError, match="class 0 is not full rank"):
        QDA().fit(with_col(X, X.sum(1)) * scale, y)


def test_regularised_qda_takes_more_columns_than_rows():
    X, y = blobs(2, 6, 3)
    d2 = [((X - X[y == c].mean(0)) ** 2).sum(1) for c in (0, 1)]
    close(QDA(reg_param=1.0).fit(X, y).decision_function(X), (d2[0] - d2[1]) / 2)


def test_qda_refuses_negative_priors():
    with pytest.raises(ValueError, match="class 0 has -0.5"):
        QDA(priors=[-0.5, 1.5]).fit(*blobs())


def test_qda_is_exact_when_ill_conditioned():
    X, y = blobs()
    X = np.c_[X[:, 0] * 2**23, X[:, 0] * 2**23 + X[:, 1]]
    close(proba(QDA(), X, y), gauss_exact(X, y, X, "qda"), 1e-6)


def test_qda_solvers_agree_under_regularisation():
    X, y = blobs()
    agree(proba(QDA(solver="eigen", reg_param=0.5), X, y), proba(QDA(reg_param=0.5), X, y))


@pytest.mark.parametrize("solver", SOLVERS)
def test_constant_columns_and_collinear_ones_at_an_offset_change_no_lda_posterior(solver):
    X, y = blobs(3)
    moved = X / 3 + 1e6
    close(proba(LDA(solver), with_col(with_col(moved, moved.sum(1)), 0.1), y), gauss_exact(X, y, X, "lda"), 1e-7)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float64, 1e6), (np.float32, 0)])
def test_qda_refuses_columns_that_are_collinear_but_for_rounding(dtype, offset):
    X, y = blobs()
    X = (X / 3 + offset).astype(dtype)
    with pytest.raises(np.linalg.LinAlgError, match="class 0"):
        QDA().fit(with_col(X, X.sum(1)), y)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("first_priors", [None, [0.6, 0.3, 0.1]])
def test_new_priors_before_or_after_a_batch_give_one_model(solver, first_priors):
    X, y = blobs(3, 2, 20)
    X, model, priors = X * (1 + y[:, None]), LDA(solver, priors=first_priors, store_covariance=True), [0.1, 0.2, 0.7]
    streamed = model.fit(X[:31], y[:31]).with_priors(priors).partial_fit(X[31:], y[31:])
    expected = model.fit(X, y).with_priors(priors)
    agree(streamed.predict_proba(X), expected.predict_proba(X))
    close(streamed.covariance_, expected.covariance_)


@pytest.mark.parametrize("options", [{"shrinkage": "auto"}, {"priors": [0.01, 0.01, 0.98]}])
@pytest.mark.parametrize("seed", range(5))
def test_explained_variance_ratios_are_shares(options, seed):
    rng, y = np.random.default_rng(seed), np.arange(21) % 3
    X = (rng.normal(size=(21, 9)) + 2 * rng.normal(size=(21, 1))) * (1 + 3 * y[:, None])
    ratios = LDA("eigen", **options).fit(X, y).explained_variance_ratio_
    assert ratios.min() >= 0
    assert 0 < ratios.sum() <= 1 + 1e-12
