"""Models from known parameters, other priors and assigned attributes."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import bayesfast as bf
from tests.support import ALL, LDA, QDA, agree, blobs, close, counts

MEANS, SHARED = np.array([[0.0, 1.0], [2.0, -1.0]]), np.array([[2.0, 0.5], [0.5, 1.0]])
KNOWN = [
    (bf.GaussianNB, [[1, 2], [3, 4]], [np.diag([1, 2]), np.diag([3, 4])]),
    (LDA, SHARED, [SHARED, SHARED]),
    (QDA, [SHARED, 3 * np.eye(2)], [SHARED, 3 * np.eye(2)]),
    (bf.NearestCentroid, 2.5, [2.5 * np.eye(2)] * 2),
]


@pytest.mark.parametrize(("kind", "given", "covariances"), KNOWN)
def test_known_parameters_give_normal_densities_and_distances(kind, given, covariances):
    X = blobs()[0]
    model = kind.from_parameters(MEANS, given, [0.3, 0.7], classes=["sick", "healthy"])
    assert model.classes_.tolist() == ["healthy", "sick"]
    for column, k in enumerate([1, 0]):
        close(
            model.predict_joint_log_proba(X)[:, column],
            multivariate_normal(MEANS[k], covariances[k]).logpdf(X) + np.log([0.3, 0.7][k]),
        )
        close(
            model.mahalanobis(X)[:, column], cdist(X, MEANS[[k]], "mahalanobis", VI=np.linalg.inv(covariances[k]))[:, 0]
        )
    with pytest.raises(ValueError, match="made from parameters"):
        model.partial_fit(X, ["sick"] * len(X))


@pytest.mark.parametrize(
    ("kind", "covariances"),
    [
        (bf.GaussianNB, [[1, 0], [1, 1]]),
        (bf.GaussianNB, [1, 1]),
        (LDA, [[1, 2], [2, 1]]),
        (LDA, [[1, 0.5], [0, 1]]),
        (QDA, np.ones((2, 2, 2))),
        (bf.NearestCentroid, -1),
    ],
)
def test_impossible_covariances_are_refused(kind, covariances):
    with pytest.raises(ValueError, match="ariance"):
        kind.from_parameters(MEANS, covariances, [0.5, 0.5])


@pytest.mark.parametrize("model", [getattr(bf, name)() for name in ALL] + [LDA("lsqr"), LDA("eigen", "auto")], ids=str)
def test_new_priors_multiply_the_posterior(model):
    X, y = counts()
    X, y = X[y + np.arange(60) % 4 > 0], y[y + np.arange(60) % 4 > 0]
    before = clone(model).fit(X, y)
    is_uniform = isinstance(model, bf.ComplementNB | bf.NearestCentroid)
    proba = before.predict_proba(X)
    expected = proba * [0.1, 0.7, 0.2] / (1 if is_uniform else np.bincount(y))
    for priors in ([1, 7, 2], {2: 0.2, 0: 0.1, 1: 0.7}):
        close(before.with_priors(priors).predict_proba(X), expected / expected.sum(axis=1, keepdims=True))
    assert np.array_equal(before.predict_proba(X), proba)
    assert not before.with_priors([0, 1, 1]).predict_proba(X)[:, 0].any()


@pytest.mark.parametrize("name", ALL)
def test_new_priors_last_through_more_batches(name):
    X, y = counts()
    streamed = getattr(bf, name)().fit(X[:30], y[:30]).with_priors([1, 7, 2]).partial_fit(X[30:], y[30:])
    agree(streamed.predict_proba(X), getattr(bf, name)().fit(X, y).with_priors([1, 7, 2]).predict_proba(X))


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (bf.GaussianNB(), ["theta_", "var_", "class_prior_"]),
        (bf.MultinomialNB(), ["feature_log_prob_", "class_log_prior_"]),
        (bf.MultinomialNB(), ["feature_count_", "class_count_"]),
        (bf.BernoulliNB(), ["feature_log_prob_", "class_log_prior_"]),
        (bf.CategoricalNB(), ["feature_log_prob_", "class_log_prior_"]),
        (bf.CategoricalNB(), ["category_count_", "class_count_"]),
        (LDA(), ["coef_", "intercept_"]),
        (LDA("lsqr"), ["means_", "covariance_", "priors_"]),
        (QDA(), ["means_", "scalings_", "rotations_", "priors_"]),
        (QDA(store_covariance=True), ["means_", "covariance_", "priors_"]),
        (bf.NearestCentroid(), ["centroids_", "within_class_std_dev_", "class_prior_"]),
    ],
    ids=str,
)
def test_assigned_attributes_take_effect_and_edits_in_place_raise(model, names):
    X, y = counts()
    source, target = clone(model).fit(X[:41], y[:41]), clone(model).fit(X[30:], y[30:])
    for name in names:
        setattr(target, name, getattr(source, name))
        with pytest.raises(ValueError, match="read-only"):
            getattr(target, name)[0] = 0
    agree(target.predict_proba(X), source.predict_proba(X))


def test_a_model_can_be_put_together_from_attributes():
    X, y = blobs()
    source, built = bf.GaussianNB().fit(X, y), bf.GaussianNB()
    built.classes_, built.theta_, built.var_ = source.classes_, source.theta_, source.var_
    with pytest.raises(NotFittedError, match="class_prior_"):
        built.predict(X)
    built.class_prior_ = source.class_prior_
    agree(built.predict_proba(X), source.predict_proba(X))


def test_an_assigned_array_is_the_models_own_copy():
    X, y = blobs()
    model, priors = bf.GaussianNB().fit(X, y), np.array([0.9, 0.1])
    model.class_prior_ = priors
    priors[:] = 0.5
    agree(model.predict_proba(X), bf.GaussianNB(priors=[0.9, 0.1]).fit(X, y).predict_proba(X))
