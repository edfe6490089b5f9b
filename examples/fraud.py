"""Made-up card payments in a raw frame: fit a scorecard, read it, and decide by cost and under a false-alarm limit."""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import bayesfast as bf

N_PAYMENTS = 60_000
N_MERCHANTS = 2000

rng = np.random.default_rng(0)
merchant = rng.integers(N_MERCHANTS, size=N_PAYMENTS)
payments = pd.DataFrame(
    {
        "payment_id": [f"P{number:06}" for number in rng.permutation(N_PAYMENTS)],
        "merchant": [f"M{number:04}" for number in merchant],
        "time": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(90 * 86_400, size=N_PAYMENTS), unit="s"),
        "amount": np.where(rng.random(N_PAYMENTS) < 0.05, 0, rng.lognormal(3.5, 1.2, N_PAYMENTS).round(2)),
        "channel": rng.choice(["shop", "web", "phone"], N_PAYMENTS, p=[0.6, 0.3, 0.1]),
        "account_years": np.where(rng.random(N_PAYMENTS) < 0.1, np.nan, rng.gamma(2, 3, N_PAYMENTS)),
    }
)
log_odds = (
    -5.5
    + 3.0 * (merchant < 40)  # a few merchants attract fraud
    + 2.0 * (payments["time"].dt.hour < 5)
    + 2.5 * (payments["amount"] == 0)  # thieves try a card out
    + 3.5 * ((payments["amount"] > 150) & (payments["channel"] == "web"))
    + 2.0 * payments["account_years"].isna()
    + 2.0 * (payments["account_years"] < 1)
)
labels = np.where(rng.logistic(log_odds) > 0, "fraud", "ok")
X, X_new, y, y_new = train_test_split(payments, labels, test_size=1 / 3, random_state=0)

model = bf.ScorecardClassifier().fit(X, y)  # no encoding, scaling, filling or tuning
print("Each column's importance:", pd.Series(model.feature_importances_, X.columns).round(3).to_string(), sep="\n")
tables = pd.DataFrame(model.tables())
print("\nThe table of one column:", tables[tables["term"] == "channel"].round(2).to_string(index=False), sep="\n")

riskiest = X_new.iloc[[model.predict_proba(X_new)[:, 0].argmax()]]
print("\nThe riskiest new payment:", riskiest.to_string(index=False), sep="\n")
for name, contribution in model.explain(riskiest, target="fraud").top(0, 3):
    print(f"  {name} adds {contribution:+.2f} to the log-odds of fraud")

rule = bf.MinimumRiskClassifier(model, {"allow": {"fraud": 8}, "block": {"ok": 1}}).fit(X, y)
print("", rule, "", bf.evaluate(rule, X_new, y_new), sep="\n")

by_amount = {"allow": {"fraud": X_new["amount"]}, "block": {"ok": 10}}
print(
    "\nIf fraud costs its amount and a false alarm 10, "
    f"the mean loss is {-rule.score(X_new, y_new, loss=by_amount):.2f}."
)

guard = bf.NeymanPearsonClassifier(model, max_fpr=0.01, pos_label="fraud").fit(X, y)
flagged = guard.predict(X_new) == "fraud"
print(
    f"Under a 1% limit, {flagged[y_new == 'ok'].mean():.2%} of good payments and "
    f"{flagged[y_new == 'fraud'].mean():.0%} of fraud are flagged."
)
