"""Rows that belong together, and scikit-learn's metadata routing."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy.stats import norm
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedGroupKFold, StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bayesfast as bf
from tests.support import blobs, close

LOSS = [[0, 3], [1, 0]]
WRAPPERS = {
    "calibrated": bf.CalibratedClassifier,
    "splitter": lambda model: bf.CalibratedClassifier(model, cv=GroupKFold(3)),
    "minimax": bf.MinimaxClassifier,
    "risk": lambda model: bf.MinimumRiskClassifier(model, LOSS, calibrate=True),
    "limit": lambda model: bf.NeymanPearsonClassifier(model, 0.3),
    "limit with a loss": lambda model: bf.NeymanPearsonClassifier(model, min_tpr=0.7, loss=LOSS),
    "nested": lambda model: bf.MinimumRiskClassifier(bf.CalibratedClassifier(model), LOSS),
    "nested pipeline": lambda model: bf.NeymanPearsonClassifier(make_pipeline(bf.CalibratedClassifier(model)), 0.3),
    "search": lambda model: bf.CalibratedClassifier(GridSearchCV(model, {}, cv=GroupKFold(2), error_score="raise")),
}
every_wrapper = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


class Suspicious(bf.GaussianNB):
    """Refuses to score a group that it was fitted on. X's first column is the group."""

    def fit(self, X, y, sample_weight=None):
        self.seen_ = np.unique(X[:, 0])
        return super().fit(X, y, sample_weight)

    def predict_proba(self, X):
        assert not np.isin(X[:, 0], self.seen_).any(), "a group leaked"
        return super().predict_proba(X)


def visits(n_groups=120):
    """Groups of unequal sizes, some with both classes, in no order."""
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.arange(n_groups).repeat(rng.integers(1, 6, n_groups)))
    y = (groups % 2) ^ (rng.random(len(groups)) < 0.1)
    return np.c_[groups, rng.normal(2 * y)], y, groups


def messages(rng, labels):
    """Counts of mostly rare words, which a model learns by heart."""
    words = np.c_[rng.integers(400, size=(len(labels), 3)), 400 + (rng.random(len(labels)) < 0.3 + 0.4 * labels)]
    X = np.zeros((len(labels), 402))
    np.put_along_axis(X, words, 1, axis=1)
    return X


@every_wrapper
@pytest.mark.parametrize("is_routed", [False, True])
def test_no_split_parts_a_group(wrap, is_routed):
    X, y, groups = visits()
    with sklearn.config_context(enable_metadata_routing=is_routed):
        assert wrap(Suspicious()).fit(X, y, groups=groups).classes_.tolist() == [0, 1]


@pytest.mark.parametrize("name", ["calibrated", "limit", "nested"])
def test_without_groups_they_leak(name):
    with pytest.raises(AssertionError, match="a group leaked"):
        WRAPPERS[name](Suspicious()).fit(*visits()[:2])


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("name", ["calibrated", "limit", "nested"])
def test_groups_are_routed_through_pipelines_and_searches(name):
    X, y, groups = visits(200)
    pipeline = make_pipeline(FunctionTransformer(), WRAPPERS[name](Suspicious()))
    scores = cross_validate(pipeline, X, y, cv=GroupKFold(2), params={"groups": groups}, error_score="raise")
    search = GridSearchCV(pipeline, {}, cv=GroupKFold(2), error_score="raise").fit(X, y, groups=groups)
    close(search.best_score_, scores["test_score"].mean())
    pipeline[-1].set_fit_request(groups="patient")
    clone(pipeline).fit(X, y, patient=groups)


def test_a_pipeline_passes_groups_by_its_step_without_routing():
    X, y, groups = visits()
    pipeline = make_pipeline(FunctionTransformer(), bf.CalibratedClassifier(Suspicious()))
    assert pipeline.fit(X, y, calibratedclassifier__groups=groups)[-1].slope_ > 0
    with pytest.raises(TypeError, match="unexpected argument 'group'.*enable_metadata_routing"):
        pipeline[-1].fit(X, y, group=groups)


@pytest.mark.parametrize("name", ["calibrated", "minimax", "risk"])
def test_routed_weights_reach_an_estimator_that_asks_for_them(name):
    X, y = blobs(2, 2, 50)
    weights = pd.Series(1.0 + 2 * y, np.arange(100)[::-1])
    expected = WRAPPERS[name](bf.GaussianNB()).fit(X, y, weights)
    with sklearn.config_context(enable_metadata_routing=True):

        def asking(request):
            return WRAPPERS[name](bf.GaussianNB().set_fit_request(sample_weight=request))

        routed = make_pipeline(asking(True)).fit(X, y, sample_weight=weights)
        close(routed.predict_proba(X), expected.predict_proba(X))
        aliased = make_pipeline(asking("inner")).fit(X, y, inner=weights, sample_weight=weights)
        close(aliased.predict_proba(X), expected.predict_proba(X))
        close(asking(False).fit(X, y, weights).estimator_.class_prior_, 0.5)
        with pytest.raises(UnsetMetadataPassedError, match="GaussianNB"):
            asking(None).fit(X, y, weights)


def test_routing_neither_moves_a_threshold_nor_lets_it_drop_weights():
    X, y, groups = visits()
    rule = bf.NeymanPearsonClassifier(bf.GaussianNB(), 0.3)
    expected = clone(rule).fit(X, y, groups=groups).threshold_
    with sklearn.config_context(enable_metadata_routing=True):
        assert make_pipeline(rule).fit(X, y, groups=groups)[-1].threshold_ == expected
        with pytest.raises((TypeError, UnsetMetadataPassedError), match="sample_weight"):
            make_pipeline(rule).fit(X, y, sample_weight=np.ones(len(y)))


def test_the_limit_holds_for_repeated_messages_only_with_groups():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3 == 0
    fresh, rule = messages(rng, np.zeros(2000)), bf.NeymanPearsonClassifier(bf.MultinomialNB(), 0.05)
    broken = []
    for _ in range(40):
        X, y = messages(rng, labels).repeat(3, axis=0), labels.repeat(3)
        broken.append([rule.fit(X, y, groups=g).predict(fresh).mean() > 0.05 for g in (None, np.arange(900) // 3)])
    without, with_groups = np.sum(broken, axis=0)
    assert without >= 30
    assert with_groups <= 4


def test_one_row_of_each_group_counts_toward_a_frozen_guarantee():
    rng, y = np.random.default_rng(0), np.arange(110).repeat(5) >= 100
    rule, groups = bf.NeymanPearsonClassifier(None, 0.1), np.arange(110).repeat(5)
    thresholds = [rule.fit(rng.normal(size=110).repeat(5), y, groups=groups).threshold_ for _ in range(400)]
    assert 0.005 < np.mean(norm.sf(thresholds) > 0.1) <= 0.05
    frozen = FrozenEstimator(bf.GaussianNB().fit(groups[:, None], y))
    with pytest.raises(ValueError, match="needs 299 held-out groups with negatives, but there are 100"):
        bf.NeymanPearsonClassifier(frozen, 0.01).fit(groups[:, None], y, groups=groups)


def test_automatic_calibration_is_not_fooled_by_repeats():
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    X, y, groups = messages(rng, labels).repeat(3, axis=0), labels.repeat(3), np.arange(1800) // 3
    fresh, rule = messages(rng, labels), bf.MinimumRiskClassifier(bf.MultinomialNB(), LOSS)
    assert bf.evaluate(rule.fit(X, y), fresh, labels).log_loss > 0.9
    assert bf.evaluate(rule.fit(X, y, groups=groups), fresh, labels).log_loss < np.log(2)
    assert rule.fit(X, y, groups=groups // 200).calibration_ is not None  # three groups are enough


def test_repeats_are_no_evidence_of_miscalibration():
    rng, y = np.random.default_rng(0), np.arange(60).repeat(30) % 2
    rule = bf.MinimumRiskClassifier(bf.GaussianNB(), LOSS)
    samples = [rng.normal(y[::30, None], size=(60, 2)).repeat(30, axis=0) for _ in range(10)]
    assert all(rule.fit(X, y, groups=np.arange(1800) // 30).calibration_ is None for X in samples)


@pytest.mark.parametrize("name", ["calibrated", "limit"])
def test_groups_go_by_position_in_any_container(name):
    X, y, groups = visits()
    rule, names = WRAPPERS[name](bf.GaussianNB()), [f"patient {group}" for group in groups]
    expected = rule.fit(X, y, groups=groups).predict_proba(X)
    for held in (
        names,
        groups / 7,
        groups.astype("M8[D]"),
        pd.Series(names, np.arange(len(y))[::-1], "category"),
        pl.Series(names),
    ):
        assert np.array_equal(rule.fit(pd.DataFrame(X), y, groups=held).predict_proba(X), expected)


def test_a_group_splitter_is_saved(tmp_path):
    X, y, groups = visits()
    model = bf.CalibratedClassifier(bf.GaussianNB(), cv=StratifiedGroupKFold(3)).fit(X, y, groups=groups)
    bf.save(model, tmp_path / "model.bf")
    assert bf.load(tmp_path / "model.bf").fit(X, y, groups=groups).slope_ == model.slope_


@pytest.mark.parametrize(
    "rule",
    [
        *(WRAPPERS[name](bf.GaussianNB()) for name in ("calibrated", "minimax", "limit", "nested")),
        bf.MinimumRiskClassifier(bf.GaussianNB(), LOSS),
    ],
    ids=["calibrated", "minimax", "limit", "nested", "auto"],
)
def test_bad_groups_are_named(rule):
    X, y, groups = visits()
    for bad, message in [
        (groups[1:], f"groups has {len(y) - 1}"),
        (np.zeros(len(y)), "group"),
        (np.where(np.arange(len(y)) == 7, np.nan, groups), "groups has a missing value in row 7"),
        (pl.Series([None, *map(str, groups[1:])]), "groups has a missing value in row 0"),
        (np.c_[groups, groups], "groups should be a 1d array"),
        ("patient", "array-like .* for groups"),
    ]:
        with pytest.raises(ValueError, match=message):
            rule.fit(X, y, groups=bad)


def test_a_splitter_that_parts_a_group_is_refused():
    X, y, groups = visits()
    with pytest.raises(ValueError, match="on both sides of a split"):
        bf.CalibratedClassifier(KNeighborsClassifier(), cv=StratifiedKFold(3)).fit(X, y, groups=groups)
