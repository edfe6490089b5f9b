"""The scorecard's discriminant: its leave-one-out scores, and the data that it must withstand."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax
from scipy.stats import multivariate_t
from threadpoolctl import threadpool_limits

import bayesfast as bf
from bayesfast._persistence.validation import validate
from bayesfast._statistics.batch import LabelledBatch
from bayesfast.scorecard._discriminant import MAX_CLASSES, MAX_COLUMNS, fit_discriminant
from bayesfast.scorecard._discriminant_blend import fit_blend
from bayesfast.scorecard._discriminant_densities import PRIOR_ROWS, RIDGE
from tests.scorecard.random_models import discriminant_scores


def blobs(n_rows=300, n_columns=4, n_classes=3, seed=0):
    """Correlated classes that share part of their covariance."""
    random = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    shape = (n_columns, n_columns)
    mixing = np.eye(n_columns) + (random.normal(size=shape) + random.normal(size=(n_classes, *shape))) / n_columns
    X = random.normal(size=(n_rows, n_columns))
    for k in range(n_classes):
        X[y == k] = X[y == k] @ mixing[k] + random.normal(size=n_columns)
    return X, y


def fitted(X, y, weights=None, n_classes=None):
    columns = list(X.T) if isinstance(X, np.ndarray) else X
    batch = LabelledBatch(None, y.astype(np.int32), weights, n_classes or y.max() + 1)
    return fit_discriminant(list(range(len(columns))), columns, batch, 0)


def log_loss(offsets, y):
    scores = log_softmax(offsets + np.log(np.bincount(y)), axis=1)
    return -scores[np.arange(len(y)), y].mean()


def refitted_scores(discriminant, Z, y, weights, row):
    """A row's scores, up to a constant, from sums over the other rows. The pooled covariance keeps its prior."""
    members = y == np.arange(y.max() + 1)[:, None]
    sizes = members * weights
    sizes *= (sizes.sum(axis=1) / (sizes**2).sum(axis=1))[:, None]
    prior_rows = PRIOR_ROWS * Z.shape[1]
    free_rows = sizes.sum() - len(sizes)

    def scatters():
        return [np.cov(Z.T, aweights=own, bias=True) * own.sum() for own in sizes]

    prior = prior_rows * sum(scatters()).diagonal() / free_rows + (free_rows + prior_rows) * RIDGE * Z[weights > 0].var(
        0
    )
    sizes[:, row] = 0
    pooled = (sum(scatters()) + np.diag(prior)) / (free_rows + prior_rows)
    scores = []
    for own, scatter, whitening, bias in zip(
        sizes, scatters(), discriminant.class_whitenings, discriminant.bias, strict=True
    ):
        covariance = (scatter + prior_rows * pooled) / (own.sum() - 1 + prior_rows)
        mean = np.average(Z, axis=0, weights=own)
        scores.append(
            bias
            + discriminant.pooled_weight * multivariate_t(mean, pooled, df=5).logpdf(Z[row])
            + discriminant.class_weight
            * (multivariate_t(mean, covariance, df=5).logpdf(Z[row]) - np.log(whitening.diagonal()).sum())
        )
    return np.array(scores)


@pytest.mark.parametrize("weighted", [False, True])
def test_leave_one_out_scores_match_refitting_without_the_row(isa, weighted):
    X, y = blobs(75, 5, seed=1)
    X[::11, 2] = np.nan
    weights = np.random.default_rng(0).choice([0, 1, 1, 2, 3.5], len(y)) if weighted else np.ones(len(y))
    discriminant, offsets = fitted(X, y, weights if weighted else None)
    assert min(discriminant.pooled_weight, discriminant.class_weight) > 0.01
    Z = discriminant.scaling.apply(X)
    for row in range(0, len(y), 4):
        expected = refitted_scores(discriminant, Z, y, weights, row)
        np.testing.assert_allclose(offsets[row] - offsets[row, 0], expected - expected[0], atol=1e-5)


def test_the_record_scores_new_rows_as_the_fit_scores_rows_without_weight():
    X, y = blobs()
    X[:, 0] = np.exp(X[:, 0])
    discriminant, offsets = fitted(X, y, (np.arange(300) < 200) * 1.0)
    np.testing.assert_allclose(discriminant_scores(discriminant, X[200:]), offsets[200:], atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_spread_goes_to_the_useful_columns(n_classes):
    random = np.random.default_rng(0)
    y = np.arange(2000) % n_classes
    X = random.normal(size=(2000, 6))
    X[:, 0] += y
    X[:, 1] *= 1 + y
    X[:, 3] = X[:, 2] + 0.03 * X[:, 3]
    discriminant, offsets = fitted(X, y)
    spreads = discriminant.spreads
    assert spreads[:2].min() > 5 * spreads[2:].max()
    gaps = np.diff(offsets) if n_classes == 2 else offsets - offsets.mean(axis=1, keepdims=True)
    assert spreads.sum() == pytest.approx(np.sqrt(gaps.var(axis=0).sum()), rel=1e-4)


@pytest.mark.parametrize("second_sign", [1, -1])
def test_the_blend_is_the_best_with_no_negative_weight(second_sign):
    random = np.random.default_rng(0)
    y = random.integers(3, size=200).astype(np.int32)
    weights = random.uniform(size=200)
    densities = random.normal(size=(2, 200, 3)) + np.array([1, second_sign])[:, None, None] * np.eye(3)[y]

    def loss(point):
        scores = np.tensordot(point[:2], densities, 1) + point[2:] + np.log(np.bincount(y, weights))
        return point @ point / 2 - weights @ log_softmax(scores, axis=1)[np.arange(200), y]

    best = minimize(loss, np.zeros(5), bounds=[(0, None)] * 2 + [(None, None)] * 3)
    blend = fit_blend(densities, y, weights)
    np.testing.assert_allclose(np.append(blend.weights, blend.bias), best.x, atol=2e-3)
    assert blend.gain == pytest.approx(loss(np.zeros(5)) - best.fun, abs=1e-3)


@pytest.mark.parametrize("unit", [1e-310, 1e-200, 0.37, 1e200, 1e307])
def test_units_do_not_matter(unit):
    X, y = blobs()
    X[:, 1] = np.exp(X[:, 1])
    X *= 17 / np.abs(X).max(axis=0)
    np.testing.assert_allclose(fitted(X * unit, y)[1], fitted(X, y)[1], atol=1e-4)


def test_neither_do_offsets_or_dtypes():
    X, y = blobs()
    X = np.round(X * 10)
    columns = [X[:, 0].astype(np.int8), X[:, 1].astype(np.float32), X[:, 2].astype(np.int64) + 10**11, X[:, 3] - 1e9]
    np.testing.assert_allclose(fitted(columns, y)[1], fitted(X, y)[1], atol=1e-4)


@pytest.mark.parametrize("factor", [1e-300, 1e300])
def test_the_scale_of_the_weights_does_not_matter(factor):
    X, y = blobs()
    np.testing.assert_allclose(fitted(X, y, np.full(len(y), factor))[1], fitted(X, y)[1], atol=1e-5)


def test_rows_without_weight_change_nothing():
    X, y = blobs()
    X[200:] *= 100
    offsets = fitted(X, y, (np.arange(300) < 200) * 1.0)[1]
    np.testing.assert_allclose(offsets[:200], fitted(X[:200], y[:200])[1], atol=1e-5)


def test_any_number_of_threads_gives_the_same_bits():
    X, y = blobs(3000, MAX_COLUMNS, 2)
    results = []
    for n_threads in (1, 3):
        with bf.threads(n_threads), threadpool_limits(n_threads):
            results.append(fitted(X, y))
    np.testing.assert_array_equal(results[0][1], results[1][1])
    np.testing.assert_array_equal(results[0][0].spreads, results[1][0].spreads)
    np.testing.assert_array_equal(results[0][0].class_whitenings, results[1][0].class_whitenings)


def test_a_rare_class_at_the_end_of_sorted_rows_gets_its_share():
    random = np.random.default_rng(0)
    y = (np.arange(40_000) >= 39_900).astype(int)
    offsets = fitted(random.normal(size=(len(y), 3)) + 1.5 * y[:, None], y)[1]
    assert np.exp(log_softmax(offsets + np.log(np.bincount(y)), axis=1))[:, 1].sum() == pytest.approx(100, rel=0.2)
    assert log_loss(offsets, y) < 0.65 * log_loss(0 * offsets, y)


def test_a_sentinel_counts_as_a_missing_cell():
    X, y = blobs()
    is_missing = np.random.default_rng(0).uniform(size=X.shape) < 0.1
    with_sentinels = np.where(is_missing, [-999, 9999, -1.7e308, 1e30], X)
    np.testing.assert_array_equal(fitted(with_sentinels, y)[1], fitted(np.where(is_missing, np.nan, X), y)[1])


@pytest.mark.parametrize("flaw", ["outliers", "skew", "duplicates", "constants"])
def test_flawed_columns_cost_little(flaw):
    X, y = blobs(1500)
    flawed = {
        "outliers": np.vstack([[1e300, -1e20, 1e5, 1e9], X[1:]]),
        "skew": np.exp(X),
        "duplicates": np.hstack([X, X]),
        "constants": np.hstack([X, np.ones_like(X), np.full_like(X, np.nan)]),
    }[flaw]
    assert log_loss(fitted(flawed, y)[1], y) < log_loss(fitted(X, y)[1], y) + 0.03


@pytest.mark.parametrize("n_columns", [5, 60, 600])
def test_noise_gives_no_discriminant(n_columns):
    assert fitted(np.random.default_rng(0).normal(size=(100, n_columns)), np.arange(100) % 2) is None


def test_wide_data_keeps_the_columns_that_differ_in_mean_or_spread():
    y = np.arange(400) % 2
    X = np.random.default_rng(0).normal(size=(400, 300))
    X[:, 7] += y
    X[:, 250] *= 1 + 2 * y
    assert fitted(X, y)[0].columns == [7, 250]


def test_too_many_classes_give_no_discriminant():
    assert fitted(*blobs(2000, 2, MAX_CLASSES + 1)) is None


def test_a_class_of_one_or_two_rows_leaves_no_trace_of_them():
    X, y = blobs()
    y[:3] = [3, 4, 4]
    discriminant, offsets = fitted(X, y, n_classes=6)
    assert np.isfinite(offsets).all()
    for k in (3, 4, 5):
        np.testing.assert_array_equal(discriminant.means[k], discriminant.scaling.fills)
        np.testing.assert_allclose(discriminant.class_whitenings[k], discriminant.pooled_whitening, atol=1e-12)


@given(
    st.lists(st.tuples(st.integers(0, 239), st.floats(allow_infinity=False)), max_size=60),
    st.lists(st.sampled_from([0, 1e-300, 1e-9, 1, 1e9, 1e300]), min_size=3, max_size=3),
    st.integers(1, 60),
)
def test_any_cells_and_weights_give_a_valid_result(cells, class_weights, n_rows):
    X, y = blobs(60)
    for at, value in cells:
        X.flat[at] = value
    result = fitted(X[:n_rows], y[:n_rows], np.array(class_weights, float)[y[:n_rows]], 3)
    if result is not None:
        validate(result[0], {"classes": 3})
        assert np.isfinite(result[1]).all()


@pytest.mark.parametrize(
    "damage",
    [
        {"columns": [0, 1, 2]},
        {"columns": [0, 1, 2, 2]},
        {"degrees_of_freedom": 0.0},
        {"class_weight": -1.0},
        {"bias": np.full(3, np.inf)},
        {"pooled_whitening": np.ones((4, 4))},
    ],
)
def test_a_damaged_record_is_refused(damage):
    discriminant = fitted(*blobs())[0]
    validate(discriminant, {"classes": 3})
    with pytest.raises(ValueError, match=r"wrong type|discriminant|triangular"):
        validate(replace(discriminant, **damage), {"classes": 3})
