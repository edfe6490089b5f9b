"""A scorecard as an estimator: its hyperparameters, priors, copies, files, wrappers and Dask."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

import bayesfast as bf
from bayesfast._parameters.scorecard.features import Levels
from tests.scorecard.random_models import (
    COLUMNS,
    feature,
    intervals,
    mixed_model,
    mixed_records,
    model_of,
    random_parameters,
)
from tests.support import agree, close

RECORDS = mixed_records(600)
FRAME = pd.DataFrame(RECORDS).astype({"city": "category"})
NOISE = np.random.default_rng(0).logistic(size=len(FRAME))
Y = (np.log(FRAME["amount"].fillna(1)) + 2 * (FRAME["city"] == "Oslo") + NOISE > 2).to_numpy()


@pytest.fixture(scope="module")
def fitted():
    return bf.ScorecardClassifier(ignore=["note"]).fit(FRAME, Y)


def test_it_has_no_methods_that_need_statistics():
    for name in ("partial_fit", "merge", "predict_joint_log_proba"):
        assert not hasattr(bf.ScorecardClassifier(), name)


def test_an_unfitted_model_says_so():
    model = bf.ScorecardClassifier()
    assert not hasattr(model, "feature_importances_")
    for job in (model.tables, lambda: model.predict(FRAME), lambda: model.explain(FRAME)):
        with pytest.raises(NotFittedError):
            job()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("pairs", [-1, 1.5, True, None, "all", ["ab"], [("age",)], ("age", "city"), np.array(3)]),
        ("discriminant", ["yes", None]),
        ("max_bins", [1, 256, 6.0, None]),
        ("categorical", ["shop", 3, [["shop"]]]),
        ("ignore", ["note", {"note": 1}]),
        ("monotone", [["age"], {"age": 0}, {"age": "up"}]),
        ("random_state", [-1, "seed", 0.5, np.random.default_rng(0)]),
    ],
)
def test_bad_hyperparameters_are_refused_and_the_model_stays(fitted, name, values):
    for value in values:
        model = copy.copy(fitted).set_params(**{name: value})
        with pytest.raises(ValueError, match=f"The '{name}' parameter of ScorecardClassifier must be"):
            model.fit(FRAME, ~Y)
        agree(model.predict_proba(FRAME), fitted.predict_proba(FRAME), 0)


def test_no_rows_are_refused():
    with pytest.raises(ValueError, match="0 sample"):
        bf.ScorecardClassifier().fit(FRAME[:0], Y[:0])


def test_other_priors_reweigh_the_posterior_until_the_next_fit(fitted):
    shifted = fitted.with_priors({True: 1, False: 9})
    want = fitted.predict_proba(FRAME) * [0.9, 0.1] / fitted.class_prior_
    agree(shifted.predict_proba(FRAME), want / want.sum(axis=1, keepdims=True))
    close(shifted.class_prior_, [0.9, 0.1])
    explanation = shifted.explain(FRAME, True, False)
    agree(explanation.baseline + explanation.contributions.sum(axis=1), np.log(want[:, 1] / want[:, 0]))
    assert not fitted.with_priors([1, 0]).predict(FRAME).any()
    agree(shifted.fit(FRAME, Y).predict_proba(FRAME), fitted.predict_proba(FRAME), 0)


def test_copies_and_files_give_the_same_bits(fitted, tmp_path):
    odd_names = model_of(random_parameters([intervals(np.nan, [0]), intervals(("a", 1), [1])], [("a", 1), np.nan]))
    odd_frame = pd.DataFrame([[0, 2], [1, 0]], columns=pd.Index([np.nan, ("a", 1)], tupleize_cols=False))
    for model, X in [
        (fitted, FRAME),
        (fitted.with_priors([1, 5]), FRAME),
        (mixed_model(3), FRAME),
        (odd_names, odd_frame),
    ]:
        bf.save(model, tmp_path / "model.bf")
        for twin in (bf.load(tmp_path / "model.bf"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
            agree(twin.predict_proba(X), model.predict_proba(X), 0)
            agree(twin.explain(X).contributions, model.explain(X).contributions, 0)
            pd.testing.assert_frame_equal(pd.DataFrame(twin.tables()), pd.DataFrame(model.tables()))


def with_feature(position, **changes):
    def damage(parameters):
        features = list(parameters.features)
        features[position] = replace(features[position], **changes)
        return replace(parameters, features=features)

    return damage


DAMAGES = {
    "a term of no feature": lambda old: replace(old, terms=old.terms + 1),
    "a term that wraps round": lambda old: replace(old, terms=old.terms + np.int64(2**32)),
    "a term without a first feature": lambda old: replace(old, terms=old.terms[:, ::-1]),
    "too few terms": lambda old: replace(old, terms=old.terms[1:]),
    "too few weights": lambda old: replace(old, weights=old.weights[1:], cell_rows=old.cell_rows[1:]),
    "too many outputs": lambda old: replace(old, weights=np.tile(old.weights, 2)),
    "an infinite weight": lambda old: replace(old, weights=old.weights * np.inf),
    "an infinite intercept": lambda old: replace(old, intercept=old.intercept * np.inf),
    "a used column ignored": lambda old: replace(old, ignored=["age"]),
    "a list as a name": lambda old: replace(old, ignored=[["note"]]),
    "a feature of no column": with_feature(0, column="other"),
    "falling edges": with_feature(1, edges=np.array([3.0, 2, 1])),
    "an infinite edge": with_feature(1, edges=np.array([1, 2, np.inf])),
    "too many edges": with_feature(1, edges=np.arange(9.0)),
    "a negative bin": with_feature(1, pair_bins=np.array([0, -1, 2, 3])),
    "a huge bin": with_feature(1, pair_bins=np.array([0, 1, 2, 2**31 - 3])),
    "a bin that wraps round": with_feature(1, pair_bins=np.array([0, 1, 2, 2**32 + 3])),
    "a repeated number": with_feature(3, values=np.zeros(5)),
    "mixed categories": with_feature(4, values=["a", "b", "c", "d", 5]),
    "too few merged bins": with_feature(4, merged_bins=np.array([0, 3])),
    "a missing cell without a bin": with_feature(5, has_missing=True),
}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_file_whose_parts_do_not_agree_is_refused(damage, tmp_path, monkeypatch):
    monkeypatch.setattr("bayesfast._persistence.archive._require_loadable", lambda *_: None)
    model = mixed_model()
    model._swap(model._state.with_parameters(damage(model._state.parameters)))
    bf.save(model, tmp_path / "model.bf")
    with pytest.raises(ValueError, match="model.bf"):
        bf.load(tmp_path / "model.bf")


def test_narrow_integers_in_a_file_are_read_alike(tmp_path):
    features = [feature(Levels, "city", False, 2, ["Bern", "Oslo"]), intervals("age", [30])]
    parameters = random_parameters(features, COLUMNS)
    narrow = [replace(each, pair_bins=each.pair_bins.astype(np.int8)) for each in features]
    bf.save(model_of(replace(parameters, features=narrow, terms=parameters.terms.astype(">i2"))), tmp_path / "model.bf")
    agree(bf.load(tmp_path / "model.bf").predict_proba(FRAME), model_of(parameters).predict_proba(FRAME), 0)


def test_a_rule_decides_by_the_scorecards_probabilities(fitted, isa):
    rule = bf.MinimumRiskClassifier(clone(fitted), {"allow": {True: 20}, "block": {False: 5}}).fit(FRAME, Y)
    proba = rule.estimator_.predict_proba(FRAME)
    agree(rule.predict_proba(FRAME), proba, 0)  # it is not calibrated, as naive Bayes would be
    want = np.where(proba[:, 1] * 20 > proba[:, 0] * 5, "block", "allow")
    agree(rule.predict(FRAME), want)
    agree(rule.predict(RECORDS[:50]), want[:50])


@pytest.mark.parametrize(
    "wrap",
    [
        bf.CalibratedClassifier,
        bf.MinimaxClassifier,
        lambda model: bf.NeymanPearsonClassifier(model, 0.2),
        lambda model: bf.MinimumRiskClassifier(model, [[0, 3], [1, 0]]),
    ],
)
def test_wrappers_take_it_fresh_or_frozen_and_can_be_saved(fitted, wrap, tmp_path):
    for inner in (clone(fitted), FrozenEstimator(fitted)):
        wrapper = wrap(inner).fit(FRAME, Y)
        assert np.mean(wrapper.predict(FRAME) == Y) > 0.65
        bf.save(wrapper, tmp_path / "model.bf")
        agree(bf.load(tmp_path / "model.bf").predict(RECORDS[:50]), wrapper.predict(FRAME)[:50])


def test_dask_scores_by_partitions_but_does_not_fit(fitted):
    partitions = pytest.importorskip("dask.dataframe").from_pandas(FRAME.astype({"flag": "boolean"}), 3)
    agree(bf.dask.predict_proba(fitted, partitions).compute(), fitted.predict_proba(FRAME), 0)
    agree(bf.dask.predict(fitted, partitions).compute(), fitted.predict(FRAME))
    with pytest.raises(TypeError, match="passes over all its rows many times"):
        bf.dask.fit(clone(fitted), partitions, Y)
