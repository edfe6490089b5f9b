"""Calibration: exact optima on small inputs, and better probabilities on real ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayesfast as bf
from bayesfast._scoring.predictor import rescaling
from bayesfast.decision._scores import predictor_of_scores
from tests import datasets
from tests.exact import gauss_exact, platt_exact
from tests.support import S8, Y8, agree, blobs, close, proba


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
    agree(
        calibrated(changed, y, method).predict_proba(changed), calibrated(scores, y, method).predict_proba(scores), 1e-7
    )


@METHODS
@pytest.mark.parametrize("classes", [2, 4])
def test_weights_repeat_rows(method, classes):
    scores, y, _ = overconfident(classes, 300)
    weights = np.arange(300) % 3 * (1 + y)
    repeated = calibrated(scores.repeat(weights, 0), y.repeat(weights), method)
    agree(calibrated(scores, y, method, weights).predict_proba(scores), repeated.predict_proba(scores), 1e-7)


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
    assert log_loss(y, model.predict_proba(X)) < 0.95 * np.log(classes)  # better than a guess
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, model.estimator_.predict_proba(X)) / 1.5


def test_scores_that_trail_by_millions_do_not_flatten_the_rest():
    X, y = load_digits(return_X_y=True)
    ours, theirs = (
        kind(bf.GaussianNB()).fit(X[::2], y[::2]) for kind in (bf.CalibratedClassifier, CalibratedClassifierCV)
    )
    assert ours.score(X[1::2], y[1::2]) > 0.75
    assert log_loss(y[1::2], ours.predict_proba(X[1::2])) < log_loss(y[1::2], theirs.predict_proba(X[1::2]))


def test_sms_spam_log_loss_beats_the_raw_model_and_sklearn(data):
    (messages, labels), (new_messages, truth) = datasets.sms_spam(data)
    words = CountVectorizer().fit(messages)
    models = bf.CalibratedClassifier(bf.MultinomialNB()), bf.MultinomialNB(), CalibratedClassifierCV(MultinomialNB())
    losses = [
        log_loss(truth, model.fit(words.transform(messages), labels).predict_proba(words.transform(new_messages)))
        for model in models
    ]
    close(losses[:2], [0.056, 0.072], 1e-3)
    assert losses[2] > losses[0] + 0.009


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("floor", "scale"), [(np.inf, 3.0), (40.0, 1e-3), (1e300, 1e-200), (1e300, 1e200)])
def test_the_kernel_compresses_gaps_by_asinh(classes, floor, scale):
    rng = np.random.default_rng(0)
    scores = -(10.0 ** rng.uniform(-12, 12, (77, classes)))
    scores[0, 0], scores[1, 1] = -np.inf, -1e299
    gaps = np.maximum(scores - scores.max(axis=1, keepdims=True), -min(floor, 1e150 * scale))
    compressed = predictor_of_scores(scores).rescaled(rescaling(np.zeros(classes), 0.7, floor, scale))
    for rows in (1, 33, 77):
        close(compressed.run(scores[:rows], "scores"), 0.7 * scale * np.arcsinh(gaps[:rows] / scale), 0, 1e-14)


@METHODS
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("rows", [400, 8000])
@pytest.mark.parametrize("outlier", [1e10, 1e200, np.inf, -1e10])
def test_one_extreme_score_barely_moves_the_others(method, classes, rows, outlier):
    """A positive outlier is against the row's true class."""
    scores, y, _ = overconfident(classes, rows)
    spoilt = scores.copy()
    if classes == 2:
        spoilt[0] = -outlier if y[0] else outlier
    else:
        spoilt[0, y[0]] = -outlier
    clean, robust = (calibrated(each, y, method).predict_proba(scores) for each in (scores, spoilt))
    assert clean.std(axis=0).min() > 0.1
    assert np.abs(robust - clean).mean() < 0.02


@METHODS
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("factor", [5e-324, 2e-311, 1e-307, 1e-299, 1e-290, 2e284, 1e299])
@pytest.mark.parametrize("scaled_rows", [slice(None), slice(1, None), slice(40)], ids=["all", "all but one", "most"])
@pytest.mark.filterwarnings("error")
def test_scores_near_the_limits_of_a_float_are_calibrated(method, classes, factor, scaled_rows):
    scores, y, _ = overconfident(classes, 60)
    extreme = scores / np.abs(scores).max()
    extreme[scaled_rows] *= factor
    model = calibrated(extreme, y, method)
    close(model.predict_proba(np.vstack([extreme, 0.9 * extreme, scores])).sum(axis=1), 1)
    assert log_loss(y, model.predict_proba(extreme)) < np.log(classes) + 1e-3
    if scaled_rows == slice(None) and factor > 1e-300:
        agree(model.predict_proba(extreme), calibrated(scores, y, method).predict_proba(scores), 1e-5)


@METHODS
@pytest.mark.parametrize("classes", [2, 3])
@settings(max_examples=25)
@given(data=st.data())
def test_a_probability_never_falls_as_its_score_rises(method, classes, data):
    y = np.arange(12) % classes
    values = st.floats(-5, 5) | st.floats(allow_nan=False)
    model = calibrated(data.draw(arrays(float, (12, 1 if classes == 2 else 3), elements=values)), y, method)
    rising = np.zeros((201, 1 if classes == 2 else 3))
    rising[:, -1] = np.sinh(np.linspace(-30, 30, 201))
    assert (np.diff(model.predict_proba(rising)[:, -1]) > -1e-12).all()
    assert method == "isotonic" or model.slope_ > 0


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("factor", [-1, 0])
def test_misleading_or_constant_scores_give_the_base_rates(classes, factor):
    scores, y, _ = overconfident(classes, 1000)
    scores = factor * scores
    close(calibrated(scores, y, "sigmoid").predict_proba(scores), [np.bincount(y) / 1000] * 1000, 2e-3)
    tempered = calibrated(scores, y, "temperature")
    close(tempered.predict_proba(scores), 1 / classes, 1e-4)
    assert np.array_equal(tempered.predict(scores), scores[:, 0] > 0 if classes == 2 else scores.argmax(axis=1))


@pytest.mark.parametrize("method", ["sigmoid", "temperature"])
def test_a_mistyped_cell_leaves_calibration_sound(method):
    rng = np.random.default_rng(1)
    for _ in range(15):
        X, y = load_breast_cancer(return_X_y=True)
        X[2 * rng.integers(285), rng.integers(30)] *= 100
        benign = proba(bf.CalibratedClassifier(bf.GaussianNB(), method=method), X[::2], y[::2], X[1::2])[:, 1]
        assert log_loss(y[1::2], benign) < 0.28
        assert roc_auc_score(y[1::2], benign) > 0.96


def test_skewed_columns_are_calibrated_better_on_average_than_by_one_model_of_sklearn():
    y, losses = np.arange(3000) // 2 % 2, []
    models = bf.CalibratedClassifier(bf.GaussianNB()), CalibratedClassifierCV(bf.GaussianNB(), ensemble=False)
    for rng in map(np.random.default_rng, range(8)):
        rates = rng.beta(0.5, 3, (2, 12))
        rates[0, :2] = rates[1, 2:4] = 1e-3
        X = (rng.random((3000, 12)) < rates[y]) * rng.lognormal(0, 1.3, (3000, 12))
        losses.append([log_loss(y[1::2], proba(model, X[::2], y[::2], X[1::2])) for model in models])
    ours, theirs = np.mean(losses, axis=0)
    assert ours < min(theirs, 0.435)


@METHODS
def test_small_weights_are_not_taken_for_fewer_rows(method):
    scores, y, _ = overconfident(2, 300)
    weights = np.arange(300) % 3 / 1.5  # the positive ones have a mean of 1
    small, plain = (calibrated(scores, y, method, each).predict_proba(scores) for each in (weights * 1e-9, weights))
    agree(small, plain, 1e-7)


def imbalanced(classes):
    """Evidence that naive Bayes counts three times, and a last class with a tenth of the rows."""
    rng = np.random.default_rng(0)
    y = np.where(rng.random(4000) < 0.1, classes - 1, rng.integers(0, classes - 1, 4000))
    return rng.normal(1.5 * y)[:, None].repeat(3, axis=1), y


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "make",
    [
        lambda priors, X, y: bf.GaussianNB(priors=priors),
        lambda priors, X, y: GaussianNB(priors=priors),
        lambda priors, X, y: make_pipeline(StandardScaler(), bf.GaussianNB(priors=priors)),
        lambda priors, X, y: GridSearchCV(bf.GaussianNB(priors=priors), {"var_smoothing": [1e-9]}, cv=2),
        lambda priors, X, y: bf.CalibratedClassifier(bf.GaussianNB(priors=priors)),
        lambda priors, X, y: FrozenEstimator(bf.GaussianNB().fit(X, y).with_priors(priors or np.bincount(y))),
    ],
    ids=["ours", "sklearn", "pipeline", "search", "nested", "frozen"],
)
def test_given_priors_are_kept(method, classes, make):
    X, y = imbalanced(classes)
    priors = [1 / classes] * classes
    plain, even = (bf.CalibratedClassifier(make(each, X, y), method=method).fit(X, y) for each in (None, priors))
    expected = softmax(plain.predict_log_proba(X) - np.log(np.bincount(y)), axis=1)
    assert np.abs(even.predict_proba(X) - expected).mean() < 0.01
    close(even.class_prior_, priors)


def test_a_temperature_is_right_for_the_given_priors_and_keeps_every_prediction():
    X, y = imbalanced(2)
    model = bf.CalibratedClassifier(bf.GaussianNB(priors=[0.5, 0.5]), method="temperature").fit(X, y)
    close(model.predict_proba(X)[:, 1], 1 / (1 + np.exp(1.125 - 1.5 * X[:, 0])), 0.06)
    assert np.array_equal(model.predict(X), model.estimator_.predict(X))


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("priors", [[0, 1], [0.5, 0, 0.5]])
def test_a_class_with_a_prior_of_zero_stays_impossible(method, priors):
    X, y = imbalanced(len(priors))
    chances = proba(bf.CalibratedClassifier(bf.GaussianNB(priors=priors), method=method), X, y)
    close(chances[:, priors.index(0)], 0)
    close(chances.sum(axis=1), 1)
