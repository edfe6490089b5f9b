"""However rows are weighted, cut into batches or merged, the model is the same."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.covariance import OAS

import bayesfast as bf
from tests.support import ALL, LDA, QDA, agree, blobs, close, counts

MERGEABLE = [getattr(bf, name)() for name in ALL] + [
    LDA("eigen", 0.2),
    QDA(reg_param=0.1),
    bf.NearestCentroid(shrink_threshold=0.2),
]
WHOLE_ONLY = {
    "shrinkage": LDA("lsqr", "auto"),
    "covariance_estimator": QDA(solver="eigen", covariance_estimator=OAS()),
    "manhattan": bf.NearestCentroid("manhattan"),
}
GAUSSIAN = [bf.GaussianNB(), LDA(), LDA("lsqr"), LDA("eigen"), QDA(), bf.NearestCentroid()]

pytestmark = pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")


def same_model(first, second, X, atol=1e-9):
    assert np.array_equal(first.classes_, second.classes_)
    if hasattr(first, "predict_proba"):
        agree(first.predict_proba(X), second.predict_proba(X), atol)
    else:
        close(first.centroids_, second.centroids_)


@pytest.mark.parametrize("model", [*MERGEABLE, LDA("lsqr", priors=[0.2, 0.3, 0.5])], ids=str)
@given(st.sets(st.integers(1, 59), max_size=6), st.booleans())
def test_any_batches_equal_one_fit(model, cuts, by_class):
    X, y = counts()
    weights = np.where(np.arange(60) % 7, np.linspace(0.5, 2, 60), 0)
    batches = np.split(np.argsort(y, kind="stable") if by_class else np.arange(60), sorted(cuts))
    streamed = clone(model)
    for rows in batches:
        streamed.partial_fit(X[rows], y[rows], classes=[0, 1, 2], sample_weight=weights[rows])
    same_model(streamed, clone(model).fit(X, y, weights), X)


@pytest.mark.parametrize("model", MERGEABLE, ids=str)
def test_models_with_different_classes_merge(model):
    X, y = counts()
    labels = np.array(["a", "bb", "c"])[y]
    shards = [
        np.flatnonzero(y == 2)[:1],
        np.flatnonzero(y == 2)[1:],
        np.flatnonzero(y < 2)[:11],
        np.flatnonzero(y < 2)[11:],
    ]
    parts = [clone(model).partial_fit(X[rows], labels[rows], classes=np.unique(labels[rows])) for rows in shards]
    same_model(parts[0].merge(parts[2]).merge(parts[3].merge(parts[1])), clone(model).fit(X, labels), X)
    assert parts[0].classes_.tolist() == ["c"]


@pytest.mark.parametrize("model", [*MERGEABLE, *WHOLE_ONLY.values()], ids=str)
def test_whole_weights_repeat_rows_and_zero_weights_drop_them(model):
    X, y = counts()
    weights = np.arange(60) % 4
    X[weights == 0] = 1e6
    same_model(
        clone(model).fit(X, y, weights), clone(model).fit(X.repeat(weights, 0), y.repeat(weights)), X[weights > 0]
    )


@pytest.mark.parametrize("model", MERGEABLE, ids=str)
def test_a_class_without_rows_has_no_chance(model):
    X, y = counts()
    proba = clone(model).partial_fit(X, y, classes=[0, 1, 2, 3]).predict_proba(X)
    close(proba, np.c_[clone(model).fit(X, y).predict_proba(X), np.zeros(60)])


@pytest.mark.parametrize("model", GAUSSIAN[:-1], ids=str)
@pytest.mark.parametrize("unit", [1e-300, 1e-20, 1e200])
def test_the_unit_of_the_weights_does_not_matter(model, unit):
    (X, y), weights = blobs(3), np.linspace(1, 2, 36)
    same_model(clone(model).fit(X, y, weights * unit), clone(model).fit(X, y, weights), X)


@pytest.mark.parametrize("model", GAUSSIAN[:-1], ids=str)
def test_a_far_first_row_of_tiny_weight_costs_no_digits(model):
    X, y = blobs(3)
    far = clone(model).fit(np.r_[[[1e9, -1e9]], X], np.r_[0, y], np.r_[1e-40, np.ones(36)])
    same_model(far, clone(model).fit(X, y), X)


@pytest.mark.parametrize("model", GAUSSIAN, ids=str)
def test_row_by_row_at_a_large_offset_equals_one_fit_without_it(model):
    X, y = blobs(3)
    streamed = clone(model)
    for row in range(36):
        streamed.partial_fit(X[row : row + 1] + 1e9, y[row : row + 1], classes=[0, 1, 2])
    agree(streamed.predict_proba(X + 1e9), clone(model).fit(X, y).predict_proba(X), 1e-6)


@pytest.mark.parametrize("model", GAUSSIAN[1:-1], ids=str)
def test_the_units_of_columns_do_not_matter(model):
    (X, y), units = blobs(3, 3), [1e-12, 1, 1e15]
    agree(clone(model).fit(X * units, y).predict_proba(X * units), clone(model).fit(X, y).predict_proba(X))


def test_too_few_rows_so_far_is_an_error_only_when_scoring():
    X, y = blobs()
    model = QDA().partial_fit(X[:4], y[:4], classes=[0, 1])
    with pytest.raises(np.linalg.LinAlgError, match="not full rank"):
        model.predict(X)
    same_model(model.partial_fit(X[4:], y[4:]), QDA().fit(X, y), X)


@pytest.mark.parametrize(("option", "model"), WHOLE_ONLY.items())
def test_an_option_that_needs_all_rows_is_named(option, model):
    X, y = blobs()
    model = clone(model).fit(X, y)
    assert not hasattr(model, "partial_fit")
    with pytest.raises(ValueError, match=option):
        model.partial_fit(X, y)
    with pytest.raises(ValueError, match=option):
        model.merge(model)


def test_unlike_models_do_not_merge():
    X, y = counts()
    model = bf.BernoulliNB().fit(X, y)
    with pytest.raises(ValueError, match="binarize"):
        model.merge(bf.BernoulliNB(binarize=1).fit(X, y))
    with pytest.raises(ValueError, match="n_features_in_"):
        model.merge(bf.BernoulliNB().fit(X[:, :1], y))
    with pytest.raises(ValueError, match="string and number"):
        model.merge(bf.BernoulliNB().fit(X, y.astype(str)))
    with pytest.raises(TypeError, match="MultinomialNB"):
        model.merge(bf.MultinomialNB().fit(X, y))
