"""Who may write to a model, what it keeps, and what it leaves to its user."""

import copy
import multiprocessing
import os
import pickle
import threading
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

import bayesfast as bf
from tests.files.models import CASES, TEXTS, Y
from tests.support import ALL, LDA, QDA, agree, blobs, close, counts


@contextmanager
def in_the_middle_of(write, X, y):
    """Hold another thread inside `write(X, y)`, as a large batch would."""
    entered, released = threading.Event(), threading.Event()

    class HeldLabels:
        def __array__(self, dtype=None, copy=None):
            entered.set()
            released.wait(30)
            return y

    writer = threading.Thread(target=write, args=(X, HeldLabels()))
    writer.start()
    assert entered.wait(30)
    try:
        yield
    finally:
        released.set()
        writer.join()


WRITES = {
    "fit": lambda model, X, y: model.fit(X[:12], y[:12]),
    "set_params": lambda model, X, y: model.set_params(var_smoothing=0.5),
    "a hyperparameter": lambda model, X, y: setattr(model, "var_smoothing", 0.5),
    "an attribute": lambda model, X, y: setattr(model, "class_prior_", [0.1, 0.2, 0.7]),
}


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_second_writer_waits_and_a_reader_does_not(first, write):
    X, y = counts()
    model, in_turn = bf.GaussianNB().fit(X[:30], y[:30]), bf.GaussianNB().fit(X[:30], y[:30])
    second = threading.Thread(target=write, args=(model, X, y))
    with in_the_middle_of(getattr(model, first), X, y):
        second.start()
        second.join(0.05)
        assert second.is_alive()
        agree(model.predict_proba(X), in_turn.predict_proba(X), 0)
    second.join()
    write(getattr(in_turn, first)(X, y), X, y)
    agree(model.predict_proba(X), in_turn.predict_proba(X), 0)


def test_writers_to_a_wrapper_take_turns_too():
    X, y = blobs(2, 3, 100)
    rule = bf.NeymanPearsonClassifier(LDA(), 0.2).fit(X, y)
    second = threading.Thread(target=setattr, args=(rule, "threshold_", 7.0))
    with in_the_middle_of(rule.fit, X, y):
        second.start()
        second.join(0.05)
    second.join()
    assert rule.threshold_ == 7


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_copy_or_a_forked_child_inherits_no_held_lock():
    X, y = counts()
    model = bf.MultinomialNB().fit(X, y)
    with in_the_middle_of(model.partial_fit, X, y):
        assert copy.copy(model).partial_fit(X, y).class_count_.sum() == 120
        child = multiprocessing.get_context("fork").Process(target=model.partial_fit, args=(X, y))
        child.start()
        child.join(20)
        child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize(
    "wrap",
    [
        lambda frozen: bf.NeymanPearsonClassifier(frozen, 0.2),
        lambda frozen: bf.MinimumRiskClassifier(frozen, [[0, 3], [1, 0]]),
        lambda frozen: bf.MinimaxClassifier(bf.CalibratedClassifier(frozen)),
    ],
)
@pytest.mark.parametrize("holder", ["bare", "pipeline", "calibrated"])
def test_a_wrapper_keeps_a_frozen_model_as_it_stood(wrap, holder):
    X, y = blobs(2, 3, 100)
    model = held = bf.GaussianNB().fit(X, y)
    if holder == "pipeline":
        held = make_pipeline(model)
    elif holder == "calibrated":
        held = bf.CalibratedClassifier(model).fit(X, y)
        model = held.estimator_
    wrapper = wrap(FrozenEstimator(held)).fit(X, y)
    before = wrapper.predict_proba(X)
    model.partial_fit(X - 1, np.ones(len(y), int))
    agree(wrapper.predict_proba(X), before, 0)
    assert np.abs(wrapper.fit(X, y).predict_proba(X) - before).max() > 0.1


def test_a_deep_copy_of_a_wrapper_has_an_estimator_of_its_own():
    X, y = blobs(2, 3, 100)
    wrapper = bf.CalibratedClassifier(bf.GaussianNB()).fit(X, y)
    before = wrapper.predict_proba(X)
    copy.deepcopy(wrapper).estimator_.class_prior_ = [0.99, 0.01]
    agree(wrapper.predict_proba(X), before, 0)


@pytest.mark.parametrize("name", [*ALL[:5], "markov", "text", "table"])
def test_assigned_class_counts_last_through_the_next_batch(name):
    blank, X, y = CASES[name]
    model = clone(blank).fit(X, y)
    counted = (lambda: model.estimator_) if name == "text" else (lambda: model)
    counted().class_count_ = [16, 16, 168]
    model.partial_fit(X[:3], y[:3])
    close(counted().class_count_, [17, 17, 169])
    priors = counted().class_prior_ if hasattr(counted(), "class_prior_") else np.exp(counted().class_log_prior_)
    close(priors, np.array([17, 17, 169]) / 203)


def test_word_counts_assigned_to_a_text_models_estimator_stream_on():
    model = bf.TextClassifier(min_df=3).fit(TEXTS, Y)
    twin, doubled = copy.copy(model), bf.TextClassifier(min_df=3).fit(TEXTS, Y, np.full(48, 2))
    inner = model.estimator_
    inner.feature_count_, inner.class_count_ = 2 * inner.feature_count_, 2 * inner.class_count_
    agree(*(each.partial_fit(["café"], [0]).predict_proba(TEXTS) for each in (model, doubled)))
    close(twin.estimator_.class_count_, 16)
    with pytest.raises(ValueError, match="a column for each"):
        model.estimator_.feature_log_prob_ = np.zeros((3, 2))


@pytest.mark.parametrize("counts_given", [[1, 2], [1, -1, 1], [1, np.nan, 1], [0, 0, 0]])
@pytest.mark.parametrize("name", ["GaussianNB", "MultinomialNB", "markov", "table"])
def test_impossible_counts_are_refused_and_change_nothing(name, counts_given):
    blank, X, y = CASES[name]
    model = clone(blank).fit(X, y)
    with pytest.raises(ValueError, match="class_count_|priors|weight 0"):
        model.class_count_ = counts_given
    close(model.class_count_, 16)


@pytest.mark.parametrize("name", CASES)
def test_a_users_attributes_are_left_alone(name):
    blank, X, y = CASES[name]
    model, notes = clone(blank), [1, "two"]
    model.notes_ = notes
    assert model.fit(X, y).fit(X, y).notes_ is notes
    assert pickle.loads(pickle.dumps(model)).notes_ == notes


@pytest.mark.parametrize(
    ("kind", "hook"),
    [(bf.MultinomialNB, "_update_feature_log_prob"), (LDA, "_solve_svd"), (QDA, "_decision_function")],
)
def test_overriding_a_private_hook_of_scikit_learn_is_refused_by_name(kind, hook):
    mixin = type("Mixin", (), {hook: print})
    for bases, members in [((kind,), {hook: print}), ((mixin, kind), {})]:
        with pytest.raises(TypeError, match=f"Mine overrides {hook}"):
            type("Mine", bases, members)


@pytest.mark.parametrize("model", [LDA(), bf.NaiveBayes(), bf.CalibratedClassifier(bf.GaussianNB())], ids=str)
def test_a_shallow_copy_can_forget_its_feature_names(model):
    X, y = blobs(2, 3, 20)
    frame = pd.DataFrame(X, columns=list("abc"))
    unnamed = copy.copy(model.fit(frame, y))
    unnamed.feature_names_in_ = None
    agree(unnamed.predict_proba(X), model.predict_proba(frame))
    assert (unnamed.feature_names_in_, model.feature_names_in_.tolist()) == (None, ["a", "b", "c"])


def test_a_model_with_too_few_rows_can_be_inspected():
    model = LDA().partial_fit([[0], [1]], [0, 1], [0, 1])
    assert "classes_" in dir(model)
    assert not hasattr(model, "coef_")


def test_new_priors_shift_assigned_coefficients():
    X, y = blobs(2, 3, 20)
    model = LDA().fit(X, y)
    model.coef_ = 2 * model.coef_
    agree(model.with_priors([1, 3]).decision_function(X), model.decision_function(X) + np.log(3))
