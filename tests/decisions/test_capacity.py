"""An action that only so many rows can get."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.frozen import FrozenEstimator

import bayesfast as bf
from tests.support import blobs, close

LOSS = {"allow": {1: 8}, "block": {0: 3}, "review": {0: 0.5, 1: 0.5}}


def fitted(loss=LOSS):
    model = bf.GaussianNB.from_parameters([[0], [1]], [[1], [1]], priors=[0.5, 0.5])
    return bf.MinimumRiskClassifier(FrozenEstimator(model), loss).fit([[0], [1]], [0, 1])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**32 - 1), st.integers(2, 4), st.integers(0, 6))
def test_no_other_choice_within_the_capacity_has_less_total_risk(seed, n_actions, places):
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 3, (5, 1))
    loss = {action: dict(enumerate(rng.integers(4, size=2))) for action in range(n_actions)}
    rule, scarce = fitted(loss), int(rng.integers(n_actions))
    loss[0][1] = rng.integers(4, size=5)
    risk, chosen = rule.risk(X, loss), rule.predict(X, loss, {scarce: places})
    choices = np.array(list(itertools.product(range(n_actions), repeat=5)))
    allowed = choices[(choices == scarce).sum(axis=1) <= places]
    assert (chosen == scarce).sum() <= places
    close(risk[range(5), chosen].sum(), risk[range(5), allowed].sum(axis=1).min())


def test_a_capacity_that_is_not_reached_changes_nothing():
    X, _ = blobs(2, 1, 200)
    rule = fitted()
    free = rule.predict(X)
    for capacity in ({"review": (free == "review").sum()}, {"review": np.inf}, {}, pd.Series({"block": 400.0})):
        assert np.array_equal(rule.predict(X, capacity=capacity), free)


def test_earlier_rows_win_ties():
    assert fitted().predict(np.zeros((100, 1)), capacity={"review": 3}).tolist() == 3 * ["review"] + 97 * ["block"]


def test_rows_whose_probability_rounds_to_one_are_still_ranked():
    X = np.array([[50.0], [900.0], [60.0], [800.0]])
    rule = fitted({"allow": {1: 8}, "block": {0: 3}})
    assert (rule.predict_proba(X)[:, 1] == 1).all()
    assert rule.predict(X, capacity={"block": 2}).tolist() == ["allow", "block", "allow", "block"]
    assert rule.predict(-X, capacity={"allow": 3}).tolist() == ["block", "allow", "allow", "allow"]


def test_the_score_can_keep_to_a_capacity():
    assert fitted().score(np.zeros((4, 1)), [0, 0, 0, 1], capacity={"review": 1}) == -(0.5 + 3 + 3) / 4


@pytest.mark.parametrize(
    ("capacity", "message"),
    [
        ({"review": -1}, "capacity of 'review' must be a whole number of rows, from 0 up. Got -1"),
        ({"review": 0.1}, "whole number"),
        ({"review": np.nan}, "whole number"),
        ({"review": "5"}, "whole number"),
        ({"reveiw": 5}, "capacity names the action 'reveiw', but the rule's actions are"),
        ({"review": 5, "block": 5}, "only one action"),
        (50, "capacity must map an action"),
    ],
)
def test_a_bad_capacity_is_named(capacity, message):
    with pytest.raises(ValueError, match=message):
        fitted().predict([[0]], capacity=capacity)
