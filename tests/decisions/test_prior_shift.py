"""Evidence apart from priors, and priors from unlabelled rows."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

import bayesfast as bf
from bayesfast import decision
from tests.support import ALL, agree, blobs, close, counts


@pytest.mark.parametrize("name", ALL)
def test_the_likelihood_ratio_does_not_depend_on_the_priors(name):
    X, y = counts()
    model = getattr(bf, name)().fit(X, y == 1)
    expected = np.diff(model.with_priors([1, 1]).predict_log_proba(X))[:, 0]
    for each in (model, model.with_priors([1, 99]), model.with_priors([0, 1])):
        agree(decision.log_likelihood_ratio(each, X), expected)


@pytest.mark.parametrize(("gap", "share"), [(2, 0.9), (0.1, 0.3), (0.5, 0.0)])
def test_estimated_priors_maximise_the_likelihood(gap, share):
    rng = np.random.default_rng(1)
    x = rng.normal(gap * (rng.random(20_000) < share))
    model = bf.GaussianNB.from_parameters([[0], [gap]], [[1], [1]], [0.8, 0.2])
    best = minimize_scalar(
        lambda p: -np.log((1 - p) * norm.pdf(x) + p * norm.pdf(x - gap)).sum(), bounds=(0, 1), options={"xatol": 1e-9}
    )
    close(decision.estimate_priors(model, x[:, None]), [1 - best.x, best.x], 1e-5)


def test_new_priors_of_three_classes_are_found_through_any_model():
    X, y = blobs(3, 4, 10_000)
    new = X[np.random.default_rng(0).random(len(y)) < np.array([0.7, 0.1, 0.2])[y]]
    for model in (bf.GaussianNB(), bf.CalibratedClassifier(bf.GaussianNB())):
        close(decision.estimate_priors(model.fit(X, y), new), [0.7, 0.1, 0.2], 0.02)
    foreign = LogisticRegression().fit(X, y)
    close(decision.estimate_priors(foreign, new, priors=[1, 1, 1]), [0.7, 0.1, 0.2], 0.02)
    with pytest.raises(ValueError, match="priors="):
        decision.estimate_priors(foreign, new)
