"""Calibration: exact optima on small inputs, and better probabilities on real ones."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import MultinomialNB

import bayesfast as bf
from tests import datasets
from tests.exact import gauss_exact, platt_exact
from tests.support import S8, Y8, blobs, close, proba


class Score(ClassifierMixin, BaseEstimator):
    """A classifier whose decision function is its input."""

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), np.array(X)
        return self

    def decision_function(self, X):
        return np.asarray(X)[:, 0] if len(self.classes_) == 2 else np.asarray(X)

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


def platt(s, y, **kw):
    """Fit Platt scaling on (s, y); return the calibrated P(y=1) at s."""
    X = np.asarray(s)[:, None]
    model = bf.CalibratedClassifier(FrozenEstimator(Score().fit(X, y)), method="sigmoid")
    return model.fit(X, y, **kw).predict_proba(X)[:, 1]


@pytest.mark.parametrize(
    ("scale", "shift"), [(1, 0), (1e8, 0), (1e-8, 0), (1, 1e6)], ids=["plain", "huge", "tiny", "offset"]
)
def test_platt_ignores_an_affine_change_of_the_scores(scale, shift):
    close(platt(S8 * scale + shift, Y8), platt_exact(S8, Y8), 1e-5)


def test_platt_takes_float32_scores():
    close(platt(S8.astype(np.float32), Y8, sample_weight=np.ones(8)), platt_exact(S8, Y8), 1e-3)


def test_platt_is_finite_on_separable_scores():
    close(platt(S8, sorted(Y8)), platt_exact(S8, sorted(Y8)), 1e-5)


def test_platt_is_fitted_to_log_odds():
    X, y = blobs(2, 3, 30)
    nb = bf.GaussianNB().fit(X, y)
    want = platt_exact(np.diff(gauss_exact(X, y, X, "nb", log=True)).ravel(), y)
    close(proba(bf.CalibratedClassifier(FrozenEstimator(nb), method="sigmoid"), X, y)[:, 1], want, 1e-4)


METHODS = pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])


def overconfident(classes, rows=20_000):
    """Scores three times too large, labels drawn from the true probabilities, and those probabilities."""
    rng = np.random.default_rng(classes)
    scores = rng.normal(size=(rows, classes))
    truth = softmax(scores, axis=1)
    y = (rng.random((rows, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    return 3 * (np.diff(scores) if classes == 2 else scores), y, truth


def calibrated(scores, y, method, weights=None):
    return bf.CalibratedClassifier(FrozenEstimator(Score().fit(scores, y)), method=method).fit(scores, y, weights)


@METHODS
@pytest.mark.parametrize("classes", [2, 4])
def test_true_probabilities_are_recovered(method, classes):
    scores, y, truth = overconfident(classes)
    assert np.abs(calibrated(scores, y, method).predict_proba(scores) - truth).mean() < 0.02


@METHODS
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_an_affine_change_of_the_scores_changes_nothing(method, classes, scale):
    scores, y, _ = overconfident(classes, 500)
    changed = scale * (scores + (0 if (method, classes) == ("temperature", 2) else 50))
    close(
        calibrated(changed, y, method).predict_proba(changed), calibrated(scores, y, method).predict_proba(scores), 1e-7
    )


@METHODS
@pytest.mark.parametrize("classes", [2, 4])
def test_weights_repeat_rows(method, classes):
    scores, y, _ = overconfident(classes, 300)
    weights = np.arange(300) % 3 * (1 + y)
    repeated = calibrated(scores.repeat(weights, 0), y.repeat(weights), method)
    close(calibrated(scores, y, method, weights).predict_proba(scores), repeated.predict_proba(scores), 1e-7)


def test_isotonic_is_the_least_squares_rising_curve():
    scores, y, _ = overconfident(2, 500)
    expected = IsotonicRegression(out_of_bounds="clip").fit(scores, y).predict(scores + 0.1)
    close(calibrated(scores, y, "isotonic").predict_proba(scores + 0.1)[:, 1], expected)


@METHODS
@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_of_exactly_zero_and_one_are_calibrated(method, classes):
    X, y = blobs(classes, 2, 200)
    model = bf.CalibratedClassifier(RandomForestClassifier(3, random_state=0), method=method).fit(X[::5], y[::5])
    assert np.isfinite(model.predict_log_proba(X)).all()
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, model.estimator_.predict_proba(X)) / 1.5


def test_scores_that_trail_by_millions_do_not_flatten_the_rest():
    X, y = load_digits(return_X_y=True)
    ours, theirs = (
        kind(bf.GaussianNB()).fit(X[::2], y[::2]) for kind in (bf.CalibratedClassifier, CalibratedClassifierCV)
    )
    assert log_loss(y[1::2], ours.predict_proba(X[1::2])) < log_loss(y[1::2], theirs.predict_proba(X[1::2]))


def test_sms_spam_log_loss_beats_the_raw_model_and_calibration_on_probabilities(data):
    (messages, labels), (new_messages, truth) = datasets.sms_spam(data)
    words = CountVectorizer().fit(messages)
    models = bf.CalibratedClassifier(bf.MultinomialNB()), bf.MultinomialNB(), CalibratedClassifierCV(MultinomialNB())
    losses = [
        log_loss(truth, model.fit(words.transform(messages), labels).predict_proba(words.transform(new_messages)))
        for model in models
    ]
    close(losses, [0.060, 0.072, 0.066], 1e-3)
