"""The classic problems of Bayesian decision theory."""

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator

import bayesfast as bf
from bayesfast import decision
from tests.support import close


def test_switching_doors_doubles_the_chance():
    close(decision.posterior([1 / 3] * 3, [1 / 2, 1, 0]), [1 / 3, 2 / 3, 0], 1e-15)


def test_long_hair_in_the_cinema_and_in_the_queue():
    close(decision.posterior([0.5, 0.5], [0.04, 0.5]), [0.07, 0.93], 0.005)
    close(decision.posterior([0.98, 0.02], [4 / 98, 1 / 2]), [0.8, 0.2], 1e-15)


def test_a_prior_can_outweigh_a_likelihood():
    proba = decision.posterior([0.8, 0.2], [[0.15, 0.5], [0.2, 0.4]])
    close(proba, [[0.12 / 0.22, 0.10 / 0.22], [2 / 3, 1 / 3]], 1e-15)
    close(decision.error_probability(proba), [0.10 / 0.22, 1 / 3], 1e-15)


def test_a_positive_laboratory_test_leaves_illness_unlikely():
    close(decision.posterior([0.008, 0.992], [0.98, 0.03])[0], 0.2085, 5e-5)


def test_the_seven_row_example_from_its_likelihoods():
    close(decision.posterior([3 / 7, 4 / 7], [2 / 27, 3 / 16])[1], 27 / 35, 1e-15)


def test_an_18_percent_chance_of_fraud_is_blocked():
    loss = {"allow": {"fraud": 8}, "block": {"ok": 1}}
    assert decision.cost_threshold(1, 8) == 1 / 9
    close(decision.conditional_risk([0.18, 0.82], loss, classes=["fraud", "ok"]), [1.44, 0.82])
    for chance, action in [(0.18, "block"), (1 / 9 + 1e-9, "block"), (1 / 9 - 1e-9, "allow")]:
        model = bf.GaussianNB.from_parameters([[0], [0]], [[1], [1]], [chance, 1 - chance], ["fraud", "ok"])
        rule = bf.MinimumRiskClassifier(FrozenEstimator(model), loss).fit([[0]], ["ok"])
        assert (model.predict([[0]]).item(), rule.predict([[0]]).item()) == ("ok", action)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: decision.posterior([-0.1, 1.1], [1, 1]), r"priors\[0\] is -0.1"),
        (lambda: decision.posterior([0.5, 0.5], [1, 1, 1]), "2 priors but 3 likelihoods"),
        (lambda: decision.posterior([1, 0], [[1, 1], [0, 1]]), "Row 1 is impossible"),
        (lambda: decision.error_probability([0.2, 0.3]), "does not sum to 1"),
        (lambda: decision.conditional_risk([0.5, 0.5], np.ones((2, 3))), "shape"),
        (lambda: decision.cost_threshold(0, 0), "Both errors cost 0"),
        (lambda: decision.cost_threshold(1, np.nan), "false_negative is nan"),
    ],
)
def test_impossible_numbers_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
