"""Classify handwritten digits, time the models beside scikit-learn's, and send doubtful digits to review."""

import timeit

import numpy as np
from sklearn import discriminant_analysis, naive_bayes
from sklearn.base import ClassifierMixin
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import bayesfast as bf

X, X_new, y, y_new = train_test_split(*load_digits(return_X_y=True), test_size=0.5, random_state=0)
batch = np.tile(X_new, (20, 1))


def seconds(model: ClassifierMixin) -> float:
    return min(timeit.repeat(lambda: model.predict_proba(batch), number=1, repeat=5))


print(f"Digits: {len(X)} to train and {len(X_new)} to test. Kernels: {bf.runtime_info()['isa']}.")
print(f"The speed-up is over scikit-learn's predict_proba on {len(batch):,} rows, with one thread each.\n")
print(f"{'model':30} accuracy  speed-up")
with bf.threads(1), threadpool_limits(1):
    for module, name, options in [
        (naive_bayes, "GaussianNB", {"var_smoothing": 0.01}),
        (naive_bayes, "MultinomialNB", {}),
        (discriminant_analysis, "LinearDiscriminantAnalysis", {}),
        (discriminant_analysis, "QuadraticDiscriminantAnalysis", {"reg_param": 0.5}),
    ]:
        ours, theirs = (getattr(library, name)(**options).fit(X, y) for library in (bf, module))
        print(f"{name:30} {ours.score(X_new, y_new):8.1%} {seconds(theirs) / seconds(ours):8.1f}×")

# A misread digit costs 20, and asking a person costs 1.
loss = np.vstack([20 * (1 - np.eye(10)), np.ones(10)])
rule = bf.MinimumRiskClassifier(
    bf.CalibratedClassifier(bf.LinearDiscriminantAnalysis()), loss, actions=[*range(10), "review"]
)
actions = rule.fit(X, y).predict(X_new)
read = actions != "review"
always_guess = 20 * np.mean(rule.estimator_.predict(X_new) != y_new)
print(f"\nDecision: a misread digit costs 20 and a review costs 1, so {np.sum(~read)} digits go to review.")
print(f"Accuracy on the other {np.sum(read)} is {np.mean(actions[read] == y_new[read]):.1%}.")
print(f"The mean cost falls from {always_guess:.2f} to {-rule.score(X_new, y_new):.2f}.")
