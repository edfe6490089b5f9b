"""Saved models come back whole."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold

import bayesfast as bf
from bayesfast import _kernels
from tests.files.models import NUMBERS, RECORDS, Y, answers, fitted_models
from tests.support import LDA, QDA, close

MODELS = fitted_models()
VERSION_1 = Path(__file__).with_name("version_1")
every_model = pytest.mark.parametrize("name", MODELS)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.bf"


def reloaded(model, path):
    bf.save(model, path)
    return bf.load(path)


@every_model
def test_a_loaded_model_gives_the_same_bits_and_goes_on_learning(name, path):
    model, X, y = MODELS[name]
    loaded = reloaded(model, path)
    assert (repr(loaded), answers(loaded, X)) == (repr(model), answers(model, X))
    if hasattr(model, "partial_fit"):
        twin = pickle.loads(pickle.dumps(model))
        assert answers(loaded.partial_fit(X[:9], y[:9]), X) == answers(twin.partial_fit(X[:9], y[:9]), X)
    assert answers(loaded.fit(X, y), X) == answers(model, X)


def test_unusual_states_are_kept(path):
    frame = pd.DataFrame(NUMBERS, columns=list("abc"), dtype=np.float32)
    edited = bf.GaussianNB().fit(frame, Y)
    edited.theta_ = edited.theta_ + 1
    for model in (
        edited,
        bf.ComplementNB().fit(frame, Y).with_priors([0, 1, 2]),
        QDA.from_parameters(np.eye(3), [np.eye(3)] * 3, [1, 2, 3]),
    ):
        X = frame if hasattr(model, "feature_names_in_") else NUMBERS
        assert answers(reloaded(model, path), X) == answers(model, X)
    assert isinstance(reloaded(LDA().set_output(transform="pandas").fit(frame, Y), path).transform(frame), pd.DataFrame)
    assert reloaded(bf.MultinomialNB(alpha=3), path).get_params() == bf.MultinomialNB(alpha=3).get_params()
    waiting = reloaded(QDA().partial_fit(NUMBERS[:6], Y[:6], [0, 1, 2]), path)
    with pytest.raises(np.linalg.LinAlgError):
        waiting.predict(NUMBERS)
    close(waiting.partial_fit(NUMBERS[6:], Y[6:]).predict_proba(NUMBERS), QDA().fit(NUMBERS, Y).predict_proba(NUMBERS))


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    bf.save(MODELS["table"][0], path)
    with pytest.raises(TypeError, match="LogisticRegression"):
        bf.save(bf.CalibratedClassifier(LogisticRegression()).fit(NUMBERS, Y), path)
    monkeypatch.setattr("os.fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        bf.save(MODELS["text"][0], path)
    assert list(path.parent.iterdir()) == [path]
    assert answers(bf.load(path), RECORDS) == answers(MODELS["table"][0], RECORDS)


def test_a_file_does_not_depend_on_the_instruction_set(path):
    contents, chosen = set(), _kernels.isa
    for isa in _kernels.available_isas:
        _kernels.use(isa)
        bf.save(bf.load(VERSION_1 / "risk.bf"), path)
        contents.add(path.read_bytes())
    _kernels.use(chosen)
    assert len(contents) == 1


@pytest.mark.parametrize(
    ("model", "X", "n_numbers"),
    [
        (bf.BernoulliNB(), np.eye(6, 20_000), 3 * 20_000),
        (bf.ComplementNB(), np.eye(6, 20_000), 3 * 20_000),
        (LDA("lsqr", 0.5), np.sin(np.arange(6 * 300).reshape(6, 300)), (6 + 9) * 300),
        (QDA(reg_param=0.5, store_covariance=True), np.sin(np.arange(6 * 300).reshape(6, 300)), (6 + 9) * 300),
    ],
    ids=str,
)
def test_a_file_holds_the_statistics_and_no_table_that_follows_from_them(model, X, n_numbers, path):
    model = model.fit(X, Y[:6]).with_priors([1, 2, 3])
    assert answers(reloaded(model, path), X) == answers(model, X)
    assert path.stat().st_size < 8 * n_numbers + 8000


def test_hyperparameters_that_changed_after_the_fit_do_not_change_the_loaded_model(path):
    priors = [0.2, 0.3, 0.5]
    model = bf.MultinomialNB(class_prior=priors).fit(NUMBERS, Y)
    expected = answers(model, NUMBERS)
    priors.reverse()
    with pytest.raises(ValueError, match="alpha"):
        model.set_params(alpha=-1).fit(NUMBERS, Y)
    loaded = reloaded(model, path)
    assert (answers(loaded, NUMBERS), loaded.alpha) == (expected, -1)


def test_loading_does_not_repeat_the_warnings_of_the_fit(path):
    with pytest.warns(UserWarning, match="do not sum to 1"):
        model = LDA(priors=[1, 2, 3]).fit(NUMBERS, Y)
    assert answers(reloaded(model, path), NUMBERS) == answers(model, NUMBERS)


@pytest.mark.parametrize("names", [["a", "b", np.nan], [0.5, 1.5, np.nan]])
def test_a_column_may_be_named_nan(names, path):
    frame = pd.DataFrame(NUMBERS, columns=names)
    model = bf.NaiveBayes().fit(frame, Y)
    for twin in (reloaded(model, path), pickle.loads(pickle.dumps(model))):
        assert answers(twin, frame.iloc[:, ::-1]) == answers(model, frame)
        assert twin.partial_fit(frame, Y).n_features_in_ == 3


@pytest.mark.parametrize(
    "names",
    [
        pd.date_range("2024-01-01", periods=3),
        pd.date_range("2024-01-01", periods=3, tz="UTC"),
        pd.date_range("2024-01-01", periods=3).date,
        pd.interval_range(0.0, 1.5, 3),
        pd.interval_range(pd.Timestamp("2024-01-01"), periods=3),
    ],
)
def test_columns_may_be_named_by_dates_or_bins(names, path):
    frame = pd.DataFrame(NUMBERS, columns=names)
    model = bf.NaiveBayes().fit(frame, Y)
    assert answers(reloaded(model, path), frame.iloc[:, ::-1]) == answers(model, frame)


def test_assigned_scalings_give_the_same_bits_after_loading(path):
    X = np.random.default_rng(0).normal(size=(len(Y), 120))
    model = QDA(reg_param=0.3).fit(X, Y)
    model.scalings_ = [2 * values for values in model.scalings_]
    assert answers(reloaded(model, path), X) == answers(model, X)


def test_a_repeated_splitter_is_saved(path):
    cv = RepeatedStratifiedKFold(n_splits=2, n_repeats=3, random_state=0)
    model = bf.CalibratedClassifier(bf.GaussianNB(), cv=cv).fit(NUMBERS, Y)
    assert answers(reloaded(model, path).fit(NUMBERS, Y), NUMBERS) == answers(model, NUMBERS)


@pytest.mark.parametrize("generator", ["MT19937", "PCG64", "PCG64DXSM", "SFC64", "Philox"])
def test_a_random_state_goes_on_where_it_was(generator, path):
    random = np.random.RandomState(getattr(np.random, generator)(1))
    rule = bf.NeymanPearsonClassifier(LDA(), 0.3, random_state=random).fit(NUMBERS, Y == 1)
    assert reloaded(rule, path).random_state.randn(5).tolist() == random.randn(5).tolist()


def test_a_model_that_would_not_load_leaves_the_old_file(path):
    model = bf.GaussianNB().fit(NUMBERS, Y)
    expected = answers(reloaded(model, path), NUMBERS)
    model.var_ = -model.var_
    with pytest.raises(ValueError, match="would not load again.*var_"):
        bf.save(model, path)
    assert answers(bf.load(path), NUMBERS) == expected


def test_a_model_put_together_by_hand_is_saved_with_its_users_attributes(path):
    source, built = bf.MultinomialNB().fit(NUMBERS, Y), bf.MultinomialNB()
    for name in ("classes_", "class_log_prior_", "feature_log_prob_"):
        setattr(built, name, getattr(source, name))
    built.trained_on_ = {"year": 2020}
    loaded = reloaded(built, path)
    assert (answers(loaded, NUMBERS), loaded.trained_on_) == (answers(source, NUMBERS), {"year": 2020})
