"""Small inputs on which nearest centroids can go wrong, with their exact answers."""

import numpy as np
import pytest
import scipy.sparse as sp

import bayesfast as bf
from tests.support import agree, big_float32, blobs, close, counts, peak_mb, proba


def test_labels_agree_with_probabilities():
    m = bf.NearestCentroid().fit([[-9, -0.1], [9, 0.1], [-5, 0.9], [13, 1.1]], [0, 0, 1, 1])
    close(m.predict([[4, 0]]), m.predict_proba([[4, 0]]).argmax(1))


@pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")
def test_a_sparse_fit_stays_sparse():
    X, m = sp.csr_array(sp.eye(1000, 2000)), bf.NearestCentroid()
    mb = peak_mb(lambda: m.fit(X, np.arange(1000) % 2))
    assert mb < 4, f"peak {mb:.0f} MB"


@pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")
def test_shrinking_keeps_constant_columns():
    m = bf.NearestCentroid(shrink_threshold=0.1).fit([[0, 0, 0], [1, 0, 0], [8, 0, 0], [9, 0, 0]], [0, 0, 1, 1])
    close(m.centroids_[:, 1:], 0)
    close(m.predict([[1, 0, 0], [8, 0, 0]]), [0, 1])


@pytest.mark.parametrize("fmt", [np.array, sp.csr_array], ids=["dense", "csr"])
def test_manhattan_centroids_are_medians(fmt):
    X = fmt(np.array([[0.0], [0], [3], [50], [-4], [0], [-1]]))
    close(bf.NearestCentroid(metric="manhattan").fit(X, [0, 0, 0, 0, 1, 1, 1]).centroids_, [[1.5], [-1]])


def test_shrinking_moves_centroids_by_standard_errors():
    m = bf.NearestCentroid(shrink_threshold=1).fit([[-6], [-4], [4], [6]], [0, 0, 1, 1])
    close(m.centroids_.ravel(), [-5 + 2**0.5, 5 - 2**0.5])


def test_priors_may_be_an_array():
    close(bf.NearestCentroid(priors=np.array([0.25, 0.75])).fit(*blobs()).class_prior_, [0.25, 0.75])


def test_float32_data_is_summed_in_float64():
    X, y, means = big_float32()
    close(bf.NearestCentroid().fit(X, y).centroids_, means, 2e-3)


def test_sparse_rows_give_the_dense_probabilities():
    X, y = counts()
    agree(proba(bf.NearestCentroid(), sp.csr_array(X), y), proba(bf.NearestCentroid(), X, y))


def test_midway_the_posterior_is_the_prior():
    close(proba(bf.NearestCentroid(priors=[0.2, 0.8]), [[-3], [-1], [1], [3]], [0, 0, 1, 1], [[0]]), [[0.2, 0.8]])


def test_every_point_on_the_bisector_goes_to_the_first_class():
    model = bf.NearestCentroid().fit([[-1.5, -1], [-0.5, -1], [1, 0.25], [1, 1.75]], [0, 0, 1, 1])
    steps = np.arange(-50, 50)
    assert model.predict(np.c_[steps, -steps]).tolist() == [0] * 100
    assert model.predict(np.c_[steps + 1e-6, -steps]).tolist() == [1] * 100


@pytest.mark.parametrize("options", [{}, {"shrink_threshold": 0.5}])
def test_weights_that_sum_to_one_are_not_taken_for_one_row(options):
    X, y = blobs(3, 2, 20)
    weights = np.arange(60) % 4.0
    weights *= np.count_nonzero(weights) / weights.sum()
    expected = bf.NearestCentroid(**options).fit(X, y, weights).predict_proba(X)
    shares, streamed = weights / weights.sum(), bf.NearestCentroid(**options)
    for rows in (slice(25), slice(25, 60)):
        streamed.partial_fit(X[rows], y[rows], [0, 1, 2], shares[rows])
    for model in (bf.NearestCentroid(**options).fit(X, y, shares), streamed):
        agree(model.predict_proba(X), expected)
