"""Small inputs on which Gaussian naive Bayes can go wrong, with their exact answers."""

import numpy as np
import pytest

import bayesfast as bf
from tests.exact import gauss_exact
from tests.support import big_float32, blobs, close, peak_mb, proba, with_col


def test_constant_data_gives_the_prior():
    close(proba(bf.GaussianNB(), [[3.0, 7.0]] * 4, [0, 1, 1, 1]), [[0.25, 0.75]] * 4)


def test_scaling_all_columns_changes_no_posterior():
    X, y = blobs()
    for f in (1e-12, 1e12):
        close(proba(bf.GaussianNB(), X * f, y), gauss_exact(X, y, X, "nb"))


def test_chunks_give_the_smoothing_of_one_fit():
    (X, y), m = blobs(), bf.GaussianNB()
    X[:, 0] += 1e5 * y
    for c in (0, 1):
        m.partial_fit(X[y == c], y[y == c], classes=[0, 1])
    close(m.var_[:, 1], bf.GaussianNB().fit(X, y).var_[:, 1], 0, 1e-9)


def test_a_zero_weight_outlier_is_an_absent_row():
    X, y = blobs()
    got = proba(bf.GaussianNB(), np.r_[X, [[1e7, 0]]], np.r_[y, 0], X, sample_weight=[1] * 24 + [0])
    close(got, gauss_exact(X, y, X, "nb"))


def test_float32_data_is_summed_in_float64():
    X, y, means = big_float32()
    m = bf.GaussianNB().fit(X, y)
    close(m.var_, 1, 0.02)
    close(m.theta_, means, 2e-3)


def test_a_large_offset_changes_no_posterior():
    X, y = blobs()
    close(proba(bf.GaussianNB(), X + 1e9, y), gauss_exact(X, y, X, "nb"), 1e-5)


def test_rows_sum_to_one_when_a_constant_column_moves():
    X, y = blobs(3)
    close(proba(bf.GaussianNB(), with_col(X, 0), y, with_col(X, 1e5)).sum(1), 1, 1e-12)


def test_a_class_without_rows_so_far_has_no_chance():
    X, y = blobs()
    p = bf.GaussianNB().partial_fit(X, y, classes=[0, 1, 2]).predict_proba(X)
    close(p, with_col(gauss_exact(X, y, X, "nb"), 0))


def test_priors_may_miss_one_by_rounding_only():
    X, y = blobs(3)
    assert 0.7 + 0.2 + 0.1 != 1
    close(proba(bf.GaussianNB(priors=[0.7, 0.2, 0.1]), X, y), gauss_exact(X, y, X, "nb", [0.7, 0.2, 0.1]))
    with pytest.raises(ValueError, match="sum of the priors should be 1"):
        bf.GaussianNB(priors=[0.7, 0.2, 0.2]).fit(X, y)


def test_a_class_of_zero_weight_has_no_chance():
    X, y = blobs(3)
    want = with_col(gauss_exact(X[y < 2], y[y < 2], X, "nb"), 0)
    close(proba(bf.GaussianNB(), X, y, sample_weight=1.0 * (y < 2)), want, 1e-7)


def test_thousands_of_neutral_columns_change_nothing():
    X, y = blobs()
    noise = np.repeat(np.random.default_rng(0).normal(0, 1e-2, (12, 3000)), 2, axis=0)
    close(proba(bf.GaussianNB(), np.c_[X, noise], y), gauss_exact(X, y, X, "nb"), 1e-8)


def test_a_refused_batch_changes_nothing():
    X, y = blobs()
    m = bf.GaussianNB().partial_fit(X, y, classes=[0, 1])
    before = m.var_.copy()
    with pytest.raises(ValueError, match="do not exist in the initial classes"):
        m.partial_fit([[0, 0], [1e5, 0]], [0, 9])
    close(m.var_, before, 0)


def test_far_away_the_wider_class_wins():
    m = bf.GaussianNB().fit(np.float32([[-1], [1], [-5], [5]]), [0, 0, 1, 1])
    p = m.predict_proba(np.float32([[1e30]]))
    close(p, [[0, 1]])


def test_fit_makes_no_copy_of_x():
    X, y, m = np.random.default_rng(0).random((10_000, 100)), np.arange(10_000) % 2, bf.GaussianNB()
    mb = peak_mb(lambda: m.fit(X, y))
    assert mb < 4, f"peak {mb:.0f} MB"


def test_edited_priors_are_never_ignored():
    X, y = blobs()
    m = bf.GaussianNB().fit(X, y)
    m.predict_proba(X)
    m.class_prior_ = np.array([0.9, 0.1])
    close(m.predict_proba(X), gauss_exact(X, y, X, "nb", [0.9, 0.1]))
    with pytest.raises(ValueError, match="read-only"):
        m.class_prior_[:] = [0.3, 0.7]


def test_a_column_constant_in_training_says_nothing_however_far_it_moves():
    X, y = blobs(3)
    close(proba(bf.GaussianNB(), with_col(X, 0.1), y, with_col(X, 1e9)), gauss_exact(X, y, X, "nb"))


def test_one_row_classes_without_smoothing_go_by_distance():
    model = bf.GaussianNB(var_smoothing=0).fit([[0.0], [10.0]], [0, 1])
    close(model.predict_proba([[0], [4], [5], [6]]), [[1, 0], [1, 0], [0.5, 0.5], [0, 1]])
