"""`with_priors` on calibrated models and cost rules."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import bayesfast as bf
from tests.support import blobs, close

LOSS = [[0, 1, 4], [1, 0, 1], [2, 1, 0]]
WRAPPERS = {
    **{name: bf.CalibratedClassifier(bf.GaussianNB(), method=name) for name in ("sigmoid", "isotonic", "temperature")},
    "chosen priors": bf.CalibratedClassifier(bf.GaussianNB(priors=[0.6, 0.2, 0.2])),
    "no probabilities": bf.CalibratedClassifier(LinearSVC()),
    "textbook": bf.MinimumRiskClassifier(bf.GaussianNB(), LOSS, calibrate=False),
    "calibrated rule": bf.MinimumRiskClassifier(bf.GaussianNB(), LOSS, calibrate=True),
    "nested": bf.MinimumRiskClassifier(bf.CalibratedClassifier(bf.GaussianNB()), LOSS),
    "foreign": bf.MinimumRiskClassifier(LogisticRegression(), LOSS),
}


@pytest.mark.parametrize("wrapper", WRAPPERS.values(), ids=WRAPPERS)
def test_the_posterior_is_reweighted_by_the_ratio_of_the_priors(wrapper):
    X, y = blobs(3, 2, 60)
    X, y = X[(y > 0) | (np.arange(180) % 2 == 0)], y[(y > 0) | (np.arange(180) % 2 == 0)]
    model = clone(wrapper).fit(X, y)
    before = model.predict_proba(X)
    expected = before * [0.1, 0.2, 0.7] / model.class_prior_
    expected /= expected.sum(axis=1, keepdims=True)
    changed = model.with_priors(pd.Series({2: 7, 0: 1, 1: 2}))
    for each in (changed, clone(changed).fit(X, y), model.with_priors([1, 0, 0]).with_priors([1, 2, 7])):
        close(each.predict_proba(X), expected)
        close(each.class_prior_, [0.1, 0.2, 0.7])
    best = (expected @ np.transpose(LOSS)).argmin(axis=1) if hasattr(model, "risk") else expected.argmax(axis=1)
    assert np.array_equal(changed.predict(X), best)
    assert np.array_equal(model.predict_proba(X), before)


def test_new_priors_are_saved_and_an_outer_calibration_keeps_them(tmp_path):
    X, y = blobs(2, 2, 300)
    changed = bf.CalibratedClassifier(bf.GaussianNB()).fit(X, y).with_priors([0.9, 0.1])
    bf.save(changed, tmp_path / "model.bf")
    assert np.array_equal(bf.load(tmp_path / "model.bf").predict_proba(X), changed.predict_proba(X))
    close(bf.MinimumRiskClassifier(changed, [[0, 1], [1, 0]], calibrate=True).fit(X, y).class_prior_, [0.9, 0.1])


@pytest.mark.parametrize(
    "wrapper", [bf.CalibratedClassifier(bf.GaussianNB()), bf.MinimumRiskClassifier(bf.GaussianNB(), [[0, 1], [1, 0]])]
)
def test_estimated_priors_mend_an_overconfident_model(wrapper):
    rng = np.random.default_rng(0)
    y, later = rng.random(10_000) < 0.1, rng.random(10_000) < 0.7
    X, X_later = (rng.normal(1.5 * labels)[:, None].repeat(4, axis=1) for labels in (y, later))
    model = clone(wrapper).fit(X, y)
    changed = model.with_priors(priors := bf.decision.estimate_priors(model, X_later))
    close(priors, [0.3, 0.7], 0.03)
    close(bf.decision.estimate_priors(changed, X_later), priors, 1e-6)
    assert np.mean(changed.predict(X_later) != later) < 0.2 < 0.45 < np.mean(model.predict(X_later) != later)


def test_priors_that_cannot_be_exchanged_are_refused():
    X, y = blobs(3, 2, 60)
    with pytest.raises(ValueError, match="does not tell its priors"):
        bf.MinimumRiskClassifier(FrozenEstimator(LogisticRegression().fit(X, y)), LOSS).fit(X, y).with_priors([1, 1, 1])
    model = bf.CalibratedClassifier(bf.GaussianNB(priors=[0.5, 0.5, 0])).fit(X, y)
    with pytest.raises(ValueError, match=r"classes \[2\] had no rows or a prior of 0"):
        model.with_priors([1, 1, 1])
    with pytest.raises(ValueError, match="Number of priors"):
        model.with_priors([1, 1])
