"""Losses, costs and probabilities that have labels are read by them, and masked ones are missing."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayesfast as bf
from bayesfast import decision
from tests.support import agree, blobs, close

X, Y = blobs(2, 2, 30)
NAMES = np.array(["fraud", "ok"])[Y]
LOSS = {"block": {0: 1, 1: 0}, "allow": {0: 0, 1: 8}}
SAME_LOSS = {
    "numbered": pd.DataFrame([[1, 0], [0, 8]], index=["block", "allow"]),
    "reordered": pd.DataFrame([[0, 1], [8, 0]], index=["block", "allow"], columns=[1, 0]),
    "falling_range": pd.DataFrame([[0, 1], [8, 0]], index=["block", "allow"], columns=range(1, -1, -1)),
    "dict_of_series": {"block": pd.Series([0, 1], index=[1, 0]), "allow": pd.Series([0, 8])},
    "polars": pl.DataFrame({"1": [0, 8], "do": ["block", "allow"], "0": [1, 0]}),
    "arrow": pa.record_batch({"action": ["block", "allow"], "1": [0, 8], "0": [1, 0]}),
}
every_form = pytest.mark.parametrize("loss", SAME_LOSS.values(), ids=SAME_LOSS)


def rule_of(loss, y=Y, **options):
    return bf.MinimumRiskClassifier(bf.GaussianNB(), loss, **options).fit(X, y)


@every_form
def test_every_form_of_a_loss_gives_the_same_rule(loss, tmp_path):
    bf.save(rule_of(loss), tmp_path / "rule.bf")
    for rule in (rule_of(loss), clone(bf.load(tmp_path / "rule.bf")).fit(X, Y)):
        assert rule.actions_.tolist() == ["block", "allow"]
        close(rule.loss_, [[1, 0], [0, 8]])
        assert "\nblock" in repr(clone(rule))


@every_form
def test_every_form_of_a_loss_serves_a_single_call(loss):
    other, expected = rule_of({"allow": {1: 1}, "block": {0: 1}}), rule_of(LOSS)
    close(other.risk(X, loss), expected.risk(X)[:, ::-1])
    assert bf.evaluate(other, X, Y, loss).mean_cost == -expected.score(X, Y)
    close(decision.conditional_risk([0.75, 0.25], loss), [0.75, 2])
    close(decision.conditional_risk(pd.Series({1: 0.25, 0: 0.75}), loss), [0.75, 2])
    other.loss_ = loss
    close(other.loss_, [[0, 8], [1, 0]])


def test_a_frame_whose_actions_are_the_classes_in_another_order():
    rule = rule_of(pd.DataFrame([[1, 0], [0, 8]], index=[1, 0]))
    expected = rule_of([[0, 8], [1, 0]]).predict(X)
    agree(rule.predict(X), expected)
    agree(rule.predict(X, pd.DataFrame([[0, 8], [1, 0]])), expected)


@pytest.mark.parametrize("frame", [pd.DataFrame([[0, 1], [8, 0]]), pl.DataFrame(np.array([[0, 1], [8, 0]]))])
def test_a_frame_without_labels_is_read_by_position(frame):
    for rule in (rule_of(frame, NAMES), rule_of(frame, NAMES, actions=["block", "allow"])):
        close(rule.loss_, [[0, 1], [8, 0]])


def test_labelled_columns_need_labelled_rows_where_their_order_is_not_that_of_the_classes():
    frame = pl.DataFrame({"ok": [0, 1], "fraud": [8, 0]})
    close(rule_of(frame, NAMES, actions=["allow", "block"]).loss_, [[8, 0], [0, 1]])
    close(rule_of([{"ok": 0, "fraud": 8}, pd.Series({"ok": 1, "fraud": 0})], NAMES).loss_, [[8, 0], [0, 1]])
    with pytest.raises(ValueError, match="order is unclear"):
        rule_of(frame, NAMES)
    with pytest.raises(ValueError, match="a label twice"):
        rule_of(pd.DataFrame(np.eye(2), columns=["ok", "ok"]), NAMES)


def test_costs_with_another_index_than_the_rows_are_refused():
    frame = pd.DataFrame(X, columns=["a", "b"]).sample(frac=1, random_state=0)
    amounts = pd.Series(np.arange(60.0))
    rule = bf.MinimumRiskClassifier(bf.GaussianNB(), LOSS).fit(frame, Y)
    for call in [
        lambda loss: rule.predict(frame, loss),
        lambda loss: rule.risk(frame, loss),
        lambda loss: rule.score(frame, Y, loss=loss),
        lambda loss: bf.evaluate(make_pipeline(StandardScaler(), bf.GaussianNB()).fit(frame, Y), frame, Y, loss),
        lambda loss: decision.conditional_risk(pd.DataFrame(rule.predict_proba(frame), frame.index), loss),
    ]:
        aligned = amounts.loc[frame.index]
        by_label, by_position = ({"block": {0: 1}, "allow": {1: each}} for each in (aligned, aligned.to_numpy()))
        assert repr(call(by_label)) == repr(call(by_position))
        for loss in ({"block": {0: 1}, "allow": {1: amounts}}, [[1, 0], [0, amounts]]):
            with pytest.raises(ValueError, match="another index"):
                call(loss)


@pytest.mark.parametrize(
    "likelihoods",
    [
        pd.Series({"ill": 0.98, "well": 0.03}),
        {"ill": 0.98, "well": 0.03},
        pd.DataFrame({"ill": [0.98], "well": [0.03]}),
        pl.DataFrame({"ill": [0.98], "well": [0.03]}),
    ],
)
def test_priors_meet_likelihoods_by_label(likelihoods):
    expected = [[0.2085, 0.7915]] if hasattr(likelihoods, "columns") else [0.2085, 0.7915]
    close(decision.posterior(pd.Series({"well": 0.992, "ill": 0.008}), likelihoods), expected, 1e-4)
    with pytest.raises(ValueError, match="name different classes"):
        decision.log_posterior({"sick": 0.008, "well": 0.992}, likelihoods)


def test_priors_of_numbered_classes_meet_an_array_by_number():
    close(decision.posterior(pd.Series([1, 1, 1, 0]).value_counts(), [1, 1]), [0.25, 0.75])


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("classes", [None, ["fraud", "ok"]])
def test_probabilities_meet_a_loss_by_label(library, classes):
    proba, loss = library.DataFrame({"ok": [0.82], "fraud": [0.18]}), {"allow": {"fraud": 8}, "block": {"ok": 1}}
    close(decision.conditional_risk(proba, loss, classes=classes), [[1.44, 0.82]])


def test_masked_costs_and_probabilities_are_refused():
    half = np.ma.array([0.5, 0.5], mask=[False, True])
    for call in [
        lambda: rule_of(np.ma.masked_equal([[0, 8], [1, 0]], 8)),
        lambda: rule_of(LOSS).predict(X[:2], {"block": {0: 1}, "allow": {1: half}}),
        lambda: decision.posterior(half, [1, 1]),
        lambda: decision.posterior([1, 1], [half, half]),
        lambda: decision.conditional_risk(half, LOSS),
        lambda: decision.error_probability(half),
        lambda: decision.cost_threshold(half, 1),
    ]:
        with pytest.raises(ValueError, match="(?i)is nan"):
            call()
