"""Change the import, keep the program: the same pipeline gives the same probabilities, sooner."""

import time

import numpy as np
import sklearn.discriminant_analysis
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayesfast.discriminant_analysis

X, y = make_classification(100_000, 20, n_informative=10, n_redundant=0, n_classes=5, random_state=0)

results = []
for module in (sklearn.discriminant_analysis, bayesfast.discriminant_analysis):
    start = time.perf_counter()
    pipeline = make_pipeline(StandardScaler(), module.QuadraticDiscriminantAnalysis()).fit(X, y)
    results.append(pipeline.predict_proba(X))
    print(f"{module.__name__:34} fit and score in {time.perf_counter() - start:.3f} s")

print(f"The probabilities differ by at most {np.abs(results[0] - results[1]).max():.0e}.")
