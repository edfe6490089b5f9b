"""An illness becomes common after training: estimate the new priors, or be safe under any with minimax."""

import numpy as np

import bayesfast as bf

rng = np.random.default_rng(0)


def patients(share_ill: float) -> tuple[np.ndarray, np.ndarray]:
    is_ill = rng.random(20_000) < share_ill
    severity = rng.normal(1.8 * is_ill)  # three tests measure it, so naive Bayes counts its evidence three times
    return rng.normal(severity[:, None], 0.3, size=(len(is_ill), 3)), np.where(is_ill, "ill", "well")


(X, y), (X_later, y_later) = patients(0.05), patients(0.7)
model = bf.CalibratedClassifier(bf.GaussianNB()).fit(X, y)  # estimating priors needs calibrated probabilities

priors = bf.decision.estimate_priors(model, X_later)  # no labels needed
print("Estimated priors:", dict(zip(model.classes_.tolist(), priors.round(3).tolist(), strict=True)))

minimax = bf.MinimaxClassifier(model).fit(X, y)
for name, each in [("as trained", model), ("new priors", model.with_priors(priors)), ("minimax", minimax)]:
    print(
        f"{name:10}  error before {np.mean(each.predict(X) != y):5.1%}, "
        f"and later {np.mean(each.predict(X_later) != y_later):5.1%}"
    )
