"""Costs that name a column of X."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import bayesfast as bf
from tests.support import close

LOSS = {"allow": {"fraud": "amount"}, "block": {"ok": 5}, "review": {"ok": "fee", "fraud": "fee"}}
IGNORING = bf.NaiveBayes({"amount": "ignore", "fee": "ignore"})


def payments(n_rows=300):
    rng = np.random.default_rng(0)
    is_fraud = rng.random(n_rows) < 0.3
    columns = {
        "x": rng.normal(is_fraud),
        "amount": rng.lognormal(2, size=n_rows),
        "fee": rng.integers(1, 5, n_rows),
    }
    return pd.DataFrame(columns, rng.permutation(n_rows)), np.where(is_fraud, "fraud", "ok")


def true_risks(rule, X):
    fraud = rule.predict_proba(X)[:, 0]
    return np.c_[X["amount"] * fraud, 5 * (1 - fraud), X["fee"]]


CONTAINERS = {
    "pandas": lambda X: X,
    "nullable": pd.DataFrame.convert_dtypes,
    "polars": pl.from_pandas,
    "lazy": lambda X: pl.from_pandas(X).lazy(),
    "arrow": lambda X: pa.table(X.to_dict("list")),
    "lists": lambda X: X.to_dict("list"),
    "records": lambda X: X.to_dict("records"),
    "decimals": lambda X: X.assign(amount=X["amount"].map(Decimal)).to_dict("records"),
    "structured": lambda X: X.to_records(index=False),
}


@pytest.mark.parametrize("hold", CONTAINERS.values(), ids=CONTAINERS)
def test_costs_are_read_from_every_kind_of_table(hold):
    X, y = payments()
    rule = bf.MinimumRiskClassifier(IGNORING, LOSS, calibrate=True).fit(hold(X), y)
    risks = true_risks(rule, X)
    best = risks.argmin(axis=1)
    assert set(best) == {0, 1, 2}
    for n_rows in (1, 5, 300):
        close(rule.risk(hold(X[:n_rows])), risks[:n_rows])
        assert rule.predict(hold(X[:n_rows])).tolist() == rule.actions_[best[:n_rows]].tolist()
    cost = np.choose(best, [X["amount"] * (y == "fraud"), 5 * (y == "ok"), X["fee"]]).mean()
    close([-rule.score(hold(X), y), bf.evaluate(rule, hold(X), y).mean_cost], cost)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("model", [bf.NaiveBayes(), bf.CalibratedClassifier(IGNORING, method="isotonic")], ids=str)
def test_one_dict_gets_what_its_batch_gets(model):
    X, y = payments()
    rule = bf.MinimumRiskClassifier(model, {**LOSS, 0: {"ok": 3.0, "fraud": 1.0}}).fit(X, y)
    records = X[:50].to_dict("records")
    close(np.concatenate([rule.risk(record) for record in records]), rule.risk(X[:50]))
    assert [rule.predict(record)[0] for record in records] == rule.predict(records).tolist()
    assert rule.predict(records).tolist() == rule.predict(X[:50]).tolist()


def test_a_foreign_pipeline_may_drop_the_cost_columns():
    X, y = payments()
    model = make_pipeline(make_column_transformer(("passthrough", ["x"])), LogisticRegression())
    rule = bf.MinimumRiskClassifier(model, LOSS).fit(X, y)
    close(rule.risk(X), true_risks(rule, X))
    assert cross_val_score(rule, X, y, cv=2).max() < 0


def test_the_names_are_saved_shown_and_assigned(tmp_path):
    X, y = payments()
    rule = bf.MinimumRiskClassifier(IGNORING, LOSS).fit(X, y)
    bf.save(rule, tmp_path / "rule.bf")
    for copy in (bf.load(tmp_path / "rule.bf"), pickle.loads(pickle.dumps(rule))):
        assert np.array_equal(copy.risk(X), rule.risk(X))
        assert copy.loss_.tolist() == [["amount", 0], [0, 5], ["fee", "fee"]]
        assert repr(copy).endswith("fee  fee")
    before = rule.risk(X)
    rule.loss_ = np.ones((3, 2))
    close(rule.risk(X), 1)
    close(rule.risk(X, LOSS), before)
    rule.loss_ = copy.loss_
    close(rule.risk(X), before)


def test_a_loss_from_a_csv_file_may_mix_names_and_numbers():
    X, y = payments()
    loss = pl.DataFrame({"fraud": ["amount", "0", "fee"], "ok": ["0", "5", "fee"], "action": list(LOSS)})
    rule = bf.MinimumRiskClassifier(IGNORING, loss).fit(X, y)
    close(rule.risk(X), true_risks(rule, X))
    digits = X.rename(columns={"amount": "7"})
    rule = bf.MinimumRiskClassifier(bf.NaiveBayes(), {"allow": {"fraud": "7"}, "block": {"ok": 5}}).fit(digits, y)
    assert rule.loss_[0, 0] == "7"


def test_minimax_evens_out_the_risks_of_named_costs():
    X, y = payments(4000)
    rule = bf.MinimaxClassifier(IGNORING, {"allow": {"fraud": "amount"}, "block": {"ok": 5}}).fit(X, y)
    blocked = rule.predict(X) == "block"
    risks = [(X["amount"] * ~blocked)[y == "fraud"].mean(), 5 * blocked[y == "ok"].mean()]
    close(risks, rule.class_risks_.mean(), 0.08)
    close(rule.score(X, y), -max(risks))


@pytest.mark.parametrize("form", ["frame", "records", "dict"])
@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (None, "'amount' of X is missing in row {row}"),
        (np.nan, "'amount' of X is missing in row {row}"),
        (np.inf, "'amount' of X is infinite in row {row}"),
        ("12 EUR", "'amount' of X is not numeric: it has '12 EUR' in row {row}"),
        (pd.Timestamp("2020"), "'amount' of X is not numeric"),
        (10**400, "'amount' of X is not numeric"),
    ],
    ids=["None", "NaN", "infinity", "string", "date", "huge"],
)
def test_a_bad_cost_is_named(form, cell, message):
    X, y = payments()
    rule = bf.MinimumRiskClassifier(IGNORING, LOSS).fit(X, y)
    records = X[:4].to_dict("records")
    records[3]["amount"] = cell
    held = {"frame": pd.DataFrame(records, dtype=object), "records": records, "dict": records[3]}[form]
    with pytest.raises(ValueError, match=message.format(row=0 if form == "dict" else 3)):
        rule.predict(held)


def test_an_absent_column_is_named_at_fit_and_later():
    X, y = payments()
    rule = bf.MinimumRiskClassifier(IGNORING, LOSS).fit(X.assign(amount=X["amount"].where(X["x"] > 0)), y)
    for held in (X.drop(columns="amount"), {"x": 1.0, "fee": 2}, [{"x": 1.0, "fee": 2}] * 2):
        with pytest.raises(ValueError, match="loss names 'amount', which is not among the columns"):
            rule.predict(held)
    unfitted = bf.MinimumRiskClassifier(bf.NaiveBayes(), LOSS)
    with pytest.raises(ValueError, match="Is 'Amount' meant"):
        unfitted.fit(X.rename(columns={"amount": "Amount"}), y)
    with pytest.raises(ValueError, match="'amount' of X is not numeric"):
        unfitted.fit(X.astype({"amount": str}), y)
    with pytest.raises(ValueError, match="'amount', but X has no column names"):
        unfitted.fit(X.to_numpy(), y)
    with pytest.raises(ValueError, match="'amount', but only a rule"):
        bf.decision.conditional_risk({"fraud": 0.5, "ok": 0.5}, LOSS)
