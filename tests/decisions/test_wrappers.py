"""The rules and the calibrator as scikit-learn estimators, over any model and any input."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import bayesfast as bf
from tests.support import blobs, close

LOSS = [[0, 3], [1, 0]]
WRAPPERS = {
    "risk": lambda model: bf.MinimumRiskClassifier(model, LOSS),
    "limit": lambda model: bf.NeymanPearsonClassifier(model, 0.2),
    "minimax": bf.MinimaxClassifier,
    "calibrated": bf.CalibratedClassifier,
    "nested": lambda model: bf.MinimumRiskClassifier(bf.CalibratedClassifier(model, method="isotonic"), LOSS),
}
every_wrapper = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


@parametrize_with_checks(
    [
        *(bf.CalibratedClassifier(bf.GaussianNB(), method=method, cv=2) for method in ("sigmoid", "isotonic")),
        bf.MinimaxClassifier(bf.GaussianNB(), cv=2),
    ]
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


@every_wrapper
def test_a_pipeline_gives_what_the_kernel_gives(wrap):
    X, y = blobs(2, 3, 100)
    assert np.array_equal(
        wrap(make_pipeline(bf.GaussianNB())).fit(X, y).predict(X), wrap(bf.GaussianNB()).fit(X, y).predict(X)
    )


@every_wrapper
@pytest.mark.parametrize(
    "model", [LogisticRegression(), make_pipeline(StandardScaler(), bf.NearestCentroid())], ids=["foreign", "pipeline"]
)
@pytest.mark.parametrize("holder", [np.ndarray.tolist, pd.DataFrame, pl.DataFrame])
def test_other_classifiers_and_frames_are_taken(wrap, model, holder):
    X, y = blobs(2, 3, 100)
    rule = wrap(model).fit(holder(X), y)
    assert np.array_equal(rule.predict(holder(X)), wrap(model).fit(X, y).predict(X))
    assert (rule.predict(holder(X)) == y).mean() > 0.65


@every_wrapper
def test_sparse_rows_and_strings_are_taken(wrap):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.poisson([[1, 2, 1], [2, 1, 1]], (100, 2, 3)).reshape(200, 3)
    assert np.array_equal(
        wrap(bf.MultinomialNB()).fit(sp.coo_array(X), y).predict(sp.csc_array(X)),
        wrap(bf.MultinomialNB()).fit(X, y).predict(X),
    )
    texts, chain = ["a" * a + "b" * b + "c" for a, b, _ in X], bf.MarkovClassifier()
    expected = wrap(chain).fit(texts, y).predict(texts)
    for held in (
        np.array(texts),
        pd.Series(texts),
        pl.Series(texts),
        pa.array(texts),
        [list(text) for text in texts],
        clone(chain).fit(texts, y).encode(texts),
    ):
        assert np.array_equal(wrap(chain).fit(held, y).predict(held), expected)


@every_wrapper
def test_wrappers_clone_pickle_and_search(wrap):
    X, y = blobs(2, 3, 100)
    rule = wrap(bf.GaussianNB())
    with pytest.raises(NotFittedError):
        rule.predict(X)
    (smoothing,) = (name for name in rule.get_params() if name.endswith("var_smoothing"))
    best = GridSearchCV(rule, {smoothing: [1e-9, 1e-3]}, cv=2).fit(X, y).best_estimator_
    assert np.array_equal(pickle.loads(pickle.dumps(best)).predict_proba(X), best.predict_proba(X))
    assert best.n_features_in_ == 3
    assert not hasattr(rule.estimator, "classes_")


@every_wrapper
def test_a_refused_fit_changes_nothing(wrap):
    X, y = blobs(2, 3, 100)
    rule = wrap(bf.GaussianNB()).fit(X, y)
    before = pickle.dumps(rule)
    with pytest.raises(ValueError, match="NaN"):
        rule.fit(np.where(X > 3, np.nan, X), y)
    assert pickle.dumps(rule) == before


def test_a_rule_follows_its_frozen_model_and_assigned_attributes():
    X, y = blobs(2, 3, 100)
    model = bf.GaussianNB().fit(X[:10], y[:10])
    rule = bf.MinimumRiskClassifier(FrozenEstimator(model), LOSS).fit(X, y)
    model.partial_fit(X, y)
    rule.loss_ = [[0, 1], [1, 0]]
    close(rule.risk(X), model.predict_proba(X)[:, ::-1])


def test_weights_reach_the_last_step_of_a_pipeline():
    X, y = blobs(2, 3, 100)
    rule = bf.MinimumRiskClassifier(make_pipeline(StandardScaler(), bf.GaussianNB()), LOSS).fit(X, y, 1 + 2 * y)
    close(rule.class_prior_, [0.25, 0.75])


def test_what_cannot_be_fitted_is_explained():
    X, y = blobs(2, 3, 4)
    with pytest.raises(ValueError, match="Class 0 has 4 sample.*Lower cv"):
        bf.CalibratedClassifier(bf.GaussianNB()).fit(X, y)
    with pytest.raises(TypeError, match="wrap it in CalibratedClassifier"):
        bf.MinimumRiskClassifier(LinearSVC(), LOSS).fit(X, y)
    with pytest.raises(ValueError, match=r"y has the labels \[2\]"):
        bf.MinimaxClassifier(FrozenEstimator(bf.GaussianNB().fit(X, y))).fit(X, y + 1)
