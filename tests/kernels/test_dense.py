"""The dense kernels against the reference, on every instruction set and at awkward sizes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesfast as bf
from bayesfast import reference
from bayesfast._kernels.input import batches, dense_tiles
from bayesfast._kernels.score import precomputed
from bayesfast._kernels.score.output_plan import OutputPlan
from tests.support import LDA, QDA, close

pytestmark = pytest.mark.usefixtures("isa")

ROWS = [1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 39, 40, 41, 63, 64, 65, 137]
SHAPES = [
    (1, 1),
    (1, 2),
    (2, 3),
    (3, 4),
    (5, 5),
    (7, 9),
    (8, 2),
    (9, 25),
    (63, 7),
    (64, 8),
    (65, 49),
    (129, 3),
    (4, 1000),
]


def diagonal(rng, columns, classes):
    parameters = (
        rng.normal(size=(classes, columns)),
        rng.uniform(0.5, 2, (classes, columns)),
        rng.dirichlet(np.ones(classes)),
    )
    return bf.GaussianNB.from_parameters(*parameters), lambda X: reference.gaussian_diagonal(X, *parameters)


def covariances(rng, count, columns):
    mixing = rng.normal(size=(count, columns, 2 * columns))
    return mixing @ mixing.transpose(0, 2, 1) / (2 * columns) + 0.1 * np.eye(columns)


def linear(rng, columns, classes):
    means, shared, priors = (
        rng.normal(size=(classes, columns)),
        covariances(rng, 1, columns)[0],
        rng.dirichlet(np.ones(classes)),
    )
    return LDA.from_parameters(means, shared, priors), lambda X: reference.gaussian_quadratic(
        X, means, [shared] * classes, priors
    )


def quadratic(rng, columns, classes):
    parameters = (
        rng.normal(size=(classes, columns)),
        covariances(rng, classes, columns),
        rng.dirichlet(np.ones(classes)),
    )
    return QDA.from_parameters(*parameters), lambda X: reference.gaussian_quadratic(X, *parameters)


def check_outputs(model, X, joint):
    close(model.predict_joint_log_proba(X), joint, 1e-9, 1e-12)
    close(model.predict_proba(X), reference.softmax(joint))
    close(model.predict_log_proba(X), reference.log_softmax(joint), 1e-9, 1e-12)
    assert np.array_equal(model.predict(X), joint.argmax(axis=1))


@pytest.mark.parametrize("make", [diagonal, linear, quadratic])
@pytest.mark.parametrize(("columns", "classes"), SHAPES)
def test_gaussian_scores_equal_the_reference(make, columns, classes):
    rng = np.random.default_rng(columns * classes)
    model, expected = make(rng, columns, classes)
    X = rng.normal(size=(max(ROWS), columns))
    joint = expected(X)
    for rows in ROWS:
        check_outputs(model, X[:rows].copy(), joint[:rows])


@pytest.mark.parametrize(("columns", "classes"), SHAPES)
def test_counts_and_categories_equal_the_reference(columns, classes):
    rng = np.random.default_rng(columns)
    train, y = rng.integers(0, 4, (3 * classes, columns)), np.arange(3 * classes) % classes
    X = rng.integers(0, 6, (max(ROWS), columns))
    for kind, formula in [
        (bf.MultinomialNB, reference.multinomial),
        (bf.BernoulliNB, reference.bernoulli),
        (bf.CategoricalNB, reference.categorical),
    ]:
        model = kind().fit(train, y, sample_weight=rng.random(len(y)))
        joint = formula(X, model.feature_log_prob_, np.exp(model.class_log_prior_))
        for rows in ROWS:
            check_outputs(model, X[:rows], joint[:rows])


def test_a_hundred_thousand_columns_are_scored():
    rng = np.random.default_rng(0)
    X, y = rng.random((45, 100_000)), np.arange(45) % 3
    gaussian, multinomial = bf.GaussianNB().fit(X, y), bf.MultinomialNB().fit(X, y)
    close(gaussian.var_[1], X[y == 1].var(axis=0) + gaussian.epsilon_, 0, 1e-12)
    close(
        gaussian.predict_joint_log_proba(X),
        reference.gaussian_diagonal(X, gaussian.theta_, gaussian.var_, gaussian.class_prior_),
        0,
        1e-11,
    )
    close(
        multinomial.predict_joint_log_proba(X),
        reference.multinomial(X, multinomial.feature_log_prob_, np.full(3, 1 / 3)),
        0,
        1e-11,
    )
    lda = LDA().fit(X, y)
    close(lda.decision_function(X), X @ lda.coef_.T + lda.intercept_, 1e-8)


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda X: np.repeat(np.repeat(X, 2, 0), 3, 1)[::2, ::3],
    "window": lambda X: np.pad(X, 3)[3:-3, 3:-3],
    "columns": lambda X: batches.from_columns(tuple(X.T.copy()), len(X)),
}


@given(st.integers(1, 80), st.integers(1, 140), st.sampled_from(list("dflihbLIHB?")), st.sampled_from(list(LAYOUTS)))
def test_every_dtype_and_layout_loads_the_same_values(rows, columns, dtype, layout):
    X = np.random.default_rng(rows).integers(0, 100, (rows, columns)).astype(dtype)
    held = LAYOUTS[layout](X)
    batch = held if layout == "columns" else batches.from_matrix(held)
    out = np.empty((rows, columns))
    precomputed.PrecomputedScorer(columns).score(batch, OutputPlan("scores", columns), out, X.size)
    assert np.array_equal(out, X)
    assert np.array_equal(dense_tiles.read_rows(batch, np.arange(rows)), X)


def test_integers_beyond_32_bits_load_exactly():
    X = np.array([[2**40, -(2**52), 2**31, -(2**31) - 1]] * 50)
    assert np.array_equal(dense_tiles.read_rows(batches.from_matrix(X), np.arange(50)), X)


@pytest.mark.parametrize("make", [diagonal, linear, quadratic])
@pytest.mark.parametrize("classes", [2, 3, 4, 6, 8, 11, 20])
def test_a_row_gives_the_same_bits_alone_and_in_any_batch(make, classes):
    rng = np.random.default_rng(0)
    model, expected = make(rng, 70, classes)
    X = rng.normal(size=(100, 70)).astype(np.float32).astype(float)
    check_outputs(model, X, expected(X))
    for method in (model.predict_proba, model.predict_log_proba):
        whole = method(X)
        for rows in (1, 4, 7, 13):
            assert np.array_equal(whole, np.vstack([method(X[row : row + rows]) for row in range(0, 100, rows)]))
        for form in (pd.DataFrame, np.asfortranarray, np.float32, LAYOUTS["window"]):
            assert np.array_equal(whole, method(form(X)))


@pytest.mark.parametrize("make", [diagonal, linear, quadratic])
@pytest.mark.parametrize(("rows", "bad"), [(5, 4), (7, 1), (100, 1), (100, 99)])
def test_a_bad_value_is_not_blamed_on_the_row_before(make, rows, bad):
    model, X = make(np.random.default_rng(0), 17, 2)[0], np.ones((rows, 17))
    X[bad, 0] = np.nan
    with pytest.raises(ValueError, match=f"NaN in row {bad}, column 0"):
        model.predict(X)
    assert len(model.predict(X[:bad])) == bad


def test_an_empty_batch_writes_nothing():
    X, out = np.ones((5, 3)), np.full((1, 3), 7.0)
    precomputed.PrecomputedScorer(3).score(batches.from_matrix(X).rows(2, 2), OutputPlan("proba", 3), out[:0], 0)
    assert (out == 7).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_exp_and_log_are_exact_to_rounding(classes):
    gaps = np.concatenate([np.linspace(0, 700, 20_001), np.logspace(-300, 0, 500)])
    scores = np.column_stack([np.zeros(len(gaps)), -gaps, np.full(len(gaps), -np.inf)])[:, :classes].copy()
    scorer, odds = precomputed.PrecomputedScorer(classes), np.exp(-gaps)
    for output, expected in [
        ("proba", [1 / (1 + odds), odds / (1 + odds)]),
        ("log_proba", [-np.log1p(odds), -gaps - np.log1p(odds)]),
    ]:
        out = np.empty(scores.shape)
        scorer.score(batches.from_matrix(scores), OutputPlan(output, classes), out, scores.size)
        close(out[:, :2].T, expected, 0, 1e-15)


@given(st.integers(1, 400), st.integers(1, 70), st.integers(1, 6), st.booleans(), st.sampled_from("CF"))
def test_fitted_sums_equal_numpy(rows, columns, classes, weighted, order):
    rng = np.random.default_rng(rows)
    X, y = np.asarray(rng.random((rows, columns)), order=order), rng.integers(0, classes, rows)
    weights = rng.random(rows) + 0.1 if weighted else np.ones(rows)
    given_weights = weights if weighted else None
    gaussian = bf.GaussianNB(var_smoothing=0).fit(X, y, given_weights)
    multinomial = bf.MultinomialNB().fit(X, y, given_weights)
    quadratic = QDA(reg_param=0.5, store_covariance=True)
    has_covariances = len(gaussian.classes_) > 1 and np.bincount(y)[gaussian.classes_].min() > 1
    if has_covariances:
        quadratic.fit(X, y, given_weights)
    for k, label in enumerate(gaussian.classes_):
        own, own_weights = X[y == label], weights[y == label]
        covariance = (
            np.atleast_2d(np.cov(own.T, aweights=own_weights, ddof=0)) if len(own) > 1 else np.zeros((columns, columns))
        )
        close(gaussian.theta_[k], np.average(own, axis=0, weights=own_weights), 1e-13)
        close(gaussian.var_[k], covariance.diagonal(), 1e-13)
        close(multinomial.feature_count_[k], own_weights @ own, 1e-11)
        if has_covariances:
            close(quadratic.covariance_[k], (covariance + np.eye(columns)) / 2, 1e-13)


@pytest.mark.parametrize("alpha", [0.0, 0.3, np.linspace(0.1, 2, 3000)])
def test_smoothed_logarithms_are_right_for_repeated_and_distinct_counts(alpha):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 3, (6, 3000)) * np.where(np.arange(3000) % 2, 1, rng.random((6, 3000))), np.arange(6) % 2
    smoothed = np.array([X[y == k].sum(axis=0) for k in (0, 1)]) + alpha
    close(
        np.exp(bf.MultinomialNB(alpha=alpha).fit(X, y).feature_log_prob_), smoothed / smoothed.sum(1)[:, None], 0, 1e-13
    )
