"""The naive Bayes models rank their columns by what each says about the class."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import spearmanr
from sklearn.datasets import load_digits, load_wine
from sklearn.feature_selection import RFE, SelectFromModel, mutual_info_classif
from sklearn.metrics import mutual_info_score

import bayesfast as bf
from tests.support import NB, blobs, close

MODELS = [*NB, "NaiveBayes"]


def graded_counts(share=0.5):
    """Columns of noise, strong signal, a constant and weak signal."""
    rng = np.random.default_rng(0)
    y = rng.random(4000) < share
    return np.column_stack([rng.poisson(1, 4000), rng.poisson(0.3 + 2 * y), y | True, rng.poisson(1 - 0.6 * y)]), y


@pytest.mark.parametrize("share", [0.5, 0.05])
@pytest.mark.parametrize("name", MODELS)
def test_signal_outranks_noise_and_a_constant(name, share):
    noise, strong, constant, weak = getattr(bf, name)().fit(*graded_counts(share)).feature_importances_
    assert strong > weak > 5 * max(noise, constant)


@pytest.mark.parametrize("name", MODELS)
def test_scikit_learn_selects_the_signal(name):
    X, y = graded_counts()
    model = getattr(bf, name)()
    for selector in (SelectFromModel(model, max_features=2, threshold=0), RFE(model, n_features_to_select=2)):
        assert selector.fit(X, y).get_support().tolist() == [False, True, False, True]


@pytest.mark.parametrize("name", MODELS)
@given(X=arrays(np.int64, (6, 3), elements=st.integers(0, 3)), y=arrays(np.int64, 6, elements=st.integers(0, 2)))
def test_importances_are_shares(name, X, y):
    importances = getattr(bf, name)().partial_fit(X, y, classes=[0, 1, 2, 3]).feature_importances_
    assert importances.shape == (3,)
    assert (importances >= 0).all()
    close(importances.sum(), 1)


@pytest.mark.parametrize("name", MODELS)
def test_columns_share_equally_if_there_is_one_class(name):
    X, y = graded_counts()
    close(getattr(bf, name)().fit(X, y | True).feature_importances_, 1 / 4)


@pytest.mark.parametrize("model", [bf.GaussianNB(), bf.NaiveBayes(), bf.NaiveBayes({0: "kernel", 1: "kernel"})])
def test_units_do_not_matter(model):
    X, y = blobs(3, 3, 100)
    expected = model.fit(X, y).feature_importances_
    close(model.fit((X + 7) * [2.0**40, 2.0**-20, 1], y).feature_importances_, expected, 1e-6)


def test_a_difference_in_spread_alone_outranks_noise():
    y = np.arange(4000) % 2
    X = np.random.default_rng(0).normal(size=(4000, 5))
    X[:, 2] *= 1 + 2 * y
    assert bf.GaussianNB().fit(X, y).feature_importances_[2] > 0.7


@pytest.mark.parametrize("share", [0.5, 0.05])
@pytest.mark.parametrize(
    "model",
    [bf.CategoricalNB(), bf.CategoricalNB(alpha=0), bf.NaiveBayes(dict.fromkeys(range(3), "categorical"))],
    ids=repr,
)
def test_an_identifier_ranks_below_weak_signal(model, share):
    X, y = graded_counts(share)
    rows = np.arange(len(y))
    weak, *identifiers = model.fit(np.column_stack([X[:, 3], rows, rows // 3]), y).feature_importances_
    assert weak > 3 * max(identifiers)


def test_every_kind_of_column_is_measured_on_one_scale():
    rng = np.random.default_rng(0)
    y = rng.random(20_000) < 0.5
    normal = rng.normal(y)
    kinds = {"kernel": normal, "gaussian": normal, "lognormal": np.exp(normal), "ignore": normal}
    frame = pd.DataFrame(
        {**kinds, "bins": normal.round().astype(str), "holes": np.where(rng.random(len(y)) < 0.5, normal, np.nan)}
    )
    importances = bf.NaiveBayes({name: name for name in kinds}).fit(frame, y).feature_importances_
    close(importances, np.array([1, 1, 1, 0, 0.93, 0.5]) / 4.43, 0.01)


def test_large_tables_give_the_mutual_information():
    X, y = graded_counts()
    expected = np.array([mutual_info_score(column, y) for column in X.T])
    close(bf.CategoricalNB(alpha=0).fit(X, y).feature_importances_, expected / expected.sum(), 0.01)


@pytest.mark.parametrize("load", [load_wine, load_digits])
def test_real_columns_rank_as_by_mutual_information(load):
    X, y = load(return_X_y=True)
    expected = mutual_info_classif(X, y, discrete_features=load is load_digits, random_state=0)
    assert spearmanr(bf.GaussianNB().fit(X, y).feature_importances_, expected).statistic > 0.9


@pytest.mark.parametrize("name", MODELS)
def test_importances_follow_the_model_through_batches_and_files(name, tmp_path):
    X, y = graded_counts()
    model = getattr(bf, name)()
    assert not hasattr(model, "feature_importances_")
    early = model.fit(X[:50], y[:50]).feature_importances_
    bf.save(model.partial_fit(X[50:], y[50:]), tmp_path / "model.bf")
    assert np.abs(model.feature_importances_ - early).max() > 1e-4
    close(bf.load(tmp_path / "model.bf").feature_importances_, getattr(bf, name)().fit(X, y).feature_importances_)


def test_a_model_made_from_parameters_has_importances():
    model = bf.GaussianNB.from_parameters([[0, 5], [1, 5]], np.ones((2, 2)), [0.5, 0.5])
    close(model.feature_importances_, [1, 0])


def test_importances_that_a_user_assigns_are_kept(tmp_path):
    model = bf.GaussianNB().fit(*blobs())
    model.feature_importances_ = np.array([3.0, 4.0])
    bf.save(model, tmp_path / "model.bf")
    close(bf.load(tmp_path / "model.bf").feature_importances_, [3, 4])
