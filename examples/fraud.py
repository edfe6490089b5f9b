"""Made-up card payments with mixed columns and holes: decide by cost, by amount, and under a false-alarm limit."""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import bayesfast as bf

rng = np.random.default_rng(0)
is_fraud = rng.random(40_000) < 0.03
payments = pd.DataFrame(
    {
        "amount": rng.lognormal(3.5 + is_fraud),
        "tries": rng.poisson(0.2 + 1.5 * is_fraud),
        "channel": np.where(rng.random(len(is_fraud)) < 0.3 + 0.6 * is_fraud, "web", "shop"),
        "account_years": np.where(rng.random(len(is_fraud)) < 0.2, np.nan, rng.normal(6 - 3 * is_fraud, 2)),
    }
)
X, X_new, y, y_new = train_test_split(payments, np.where(is_fraud, "fraud", "ok"), test_size=0.5, random_state=0)
model = bf.NaiveBayes({"amount": "lognormal", "tries": "poisson"})

rule = bf.MinimumRiskClassifier(model, {"allow": {"fraud": 8}, "block": {"ok": 1}}).fit(X, y)
print(rule, bf.evaluate(rule, X_new, y_new), sep="\n\n")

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
