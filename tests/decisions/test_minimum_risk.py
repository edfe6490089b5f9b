"""The least expected loss, in the kernel's finishing step."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import bayesfast as bf
from tests.support import blobs, close

FRAUD = {"allow": {"fraud": 8}, "block": {"ok": 1}}


def payments():
    X, y = blobs(2, 2, 100)
    return X, np.array(["ok", "fraud"])[y]


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("model", [bf.GaussianNB(), LogisticRegression(max_iter=1000)], ids=str)
@pytest.mark.parametrize(("classes", "actions"), [(2, 2), (2, 3), (3, 2), (5, 5), (9, 13)])
def test_risks_are_the_loss_times_the_posterior(model, classes, actions):
    (X, y), rng = blobs(classes, 2, 35), np.random.default_rng(0)
    loss = rng.normal(size=(actions, classes))
    rule = bf.MinimumRiskClassifier(model, loss, actions=[f"do {a}" for a in range(actions)], calibrate=False).fit(X, y)
    expected = rule.estimator_.predict_proba(X) @ loss.T
    for rows in (1, 3, 31, 33, len(X)):
        close(rule.risk(X[:rows]), expected[:rows])
        assert np.array_equal(rule.predict(X[:rows]), rule.actions_[expected[:rows].argmin(axis=1)])
    close(rule.score(X, y), -loss[expected.argmin(axis=1), y].mean())


@pytest.mark.usefixtures("isa")
def test_each_row_may_have_its_own_cost():
    X, y = payments()
    rule, X, y = bf.MinimumRiskClassifier(bf.GaussianNB(), FRAUD).fit(X, y), np.tile(X, (700, 1)), np.tile(y, 700)
    amounts = pd.Series(np.random.default_rng(0).integers(0, 20, len(X)), index=np.arange(len(X))[::-1])
    loss, fraud = {"block": {"ok": 3}, "allow": {"fraud": amounts}}, rule.predict_proba(X)[:, 0]
    close(rule.risk(X, loss), np.c_[amounts.to_numpy() * fraud, 3 * (1 - fraud)])
    blocked = rule.predict(X, loss) == "block"
    assert np.array_equal(blocked, amounts.to_numpy() * fraud > 3 * (1 - fraud))
    close(rule.score(X, y, loss=loss), -np.where(blocked, 3 * (y == "ok"), amounts * (y == "fraud")).mean())
    with pytest.raises(ValueError, match="140000 values, but X has 5 rows"):
        rule.predict(X[:5], loss)


def test_an_extra_action_keeps_the_type_of_the_classes():
    X, y = blobs(3)
    loss = {k: {other: 1 for other in range(3) if other != k} for k in range(3)} | {
        "review": dict.fromkeys(range(3), 0.3)
    }
    rule = bf.MinimumRiskClassifier(bf.GaussianNB(), loss).fit(X, y)
    assert set(rule.predict(X)) == {0, 1, 2, "review"}
    assert rule.predict(X).tolist() == [
        int(row.argmax()) if row.max() > 0.7 else "review" for row in rule.predict_proba(X)
    ]


def test_equal_risks_go_to_the_first_action():
    X, y = payments()
    assert set(
        bf.MinimumRiskClassifier(bf.GaussianNB(), np.ones((3, 2)), actions=list("cab")).fit(X, y).predict(X)
    ) == {"c"}


def test_the_repr_labels_the_loss_before_and_after_fit():
    table = "action \\ true class  fraud  ok\nallow                    8   0\nblock                    0   1"
    rule = bf.MinimumRiskClassifier(bf.GaussianNB(), FRAUD)
    assert repr(rule).endswith(table)
    assert repr(rule.fit(*payments())).endswith(table)


@pytest.mark.parametrize(
    ("loss", "classes", "message"),
    [
        ({"a": {7: 1}, "b": {0: 1}}, 2, "unknown class 7"),
        ({"a": {0: 1}}, 2, "nothing to decide"),
        ({"a": {0: 1}, "b": {}}, 2, "'b' of the loss has no entry"),
        ({0: {1: 1}, 1: {0: 1, 2: 1}}, 3, r"lacks the classes \[2\]"),
        (np.ones((3, 2)), 2, r"shape \(2, 2\).*actions="),
        ([0, 1], 2, "not a table"),
        ([[0, np.nan], [1, 0]], 2, "action 0 on class 1 is NaN"),
        ({"a": {0: "high"}, "b": {1: 1}}, 2, "Give a number"),
        ({"a": {0: [1, 2]}, "b": {1: 1}}, 2, "for each row to predict"),
    ],
)
def test_a_bad_loss_is_explained(loss, classes, message):
    with pytest.raises(ValueError, match=message):
        bf.MinimumRiskClassifier(bf.GaussianNB(), loss).fit(*blobs(classes))
