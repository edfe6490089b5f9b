"""Saved models come back whole."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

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
