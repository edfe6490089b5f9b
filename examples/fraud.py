"""Made-up card payments: from a raw frame to a saved rule, and on to actions within a capacity, reasons and drift."""

import tempfile
from pathlib import Path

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

# A missed fraud costs its amount, a false alarm 10, and a review 3. The frame needs no encoding, scaling or filling.
loss = {"allow": {"fraud": "amount"}, "block": {"ok": 10}, "review": {"ok": 3, "fraud": 3}}
rule = bf.MinimumRiskClassifier(bf.ScorecardClassifier(ignore=["payment_id"]), loss).fit(X, y)
print(rule, bf.evaluate(rule, X_new, y_new), sep="\n\n")

with tempfile.TemporaryDirectory() as folder:
    bf.save(rule, Path(folder, "fraud.bf"))
    rule = bf.load(Path(folder, "fraud.bf"))  # all that production needs

capacity = {"review": 200}
actions = rule.predict(X_new, capacity=capacity)
print("\nWith room for 200 reviews:", pd.Series(actions).value_counts().to_dict())
print(f"The mean loss is {-rule.score(X_new, y_new, capacity=capacity):.2f} a payment.")

reasons = rule.explain(X_new, capacity=capacity).reasons(3)
for row in np.flatnonzero(actions == "block")[:3]:
    print(f"\nPayment {X_new['payment_id'].iloc[row]} is blocked:")
    for name, value, contribution in reasons[row]:
        print(f"  {name} = {value} adds {contribution:.2f} to the log-odds of fraud")

print("\nOne payment, as a service gets it:", rule.predict(X_new.iloc[0].to_dict())[0])

print("\nColumns that have drifted in the new payments:", bf.drift(rule, X_new).flagged)
broken_feed = X_new.assign(amount=100 * X_new["amount"], account_years=np.nan)  # cents, and a lookup that fails
print("\nAnd after the feed breaks:", bf.drift(rule, broken_feed), sep="\n")
