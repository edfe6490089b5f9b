"""A small model of every kind, with rows to score."""

import datetime

import numpy as np
from sklearn.base import clone
from sklearn.covariance import OAS
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedKFold

import bayesfast as bf
from tests.support import ALL, LDA, QDA

Y = np.arange(48) % 3
NUMBERS = (np.arange(144).reshape(48, 3) ** 2 % 7 + np.eye(3)[Y]).tolist()
READS = ["".join("ACGT"[(row * place**2 + place // (1 + row % 3)) % 4] for place in range(12)) for row in range(48)]
TEXTS = [f"{read[:3]} {read[3:5]} café {read[5:8]}" for read in READS]
RECORDS = [
    {"a": a, "b": b + 1, "c": c, "d": a + b, "e": read[1:3], "f": a > 1, "g": None}
    for (a, b, c), read in zip(NUMBERS, READS, strict=True)
]
NAMES = np.array(["ant", "bee", "cow"])[Y]

LOSS = {"go": {"ant": 0, "bee": 2, "cow": 5}, 0: {"ant": 1, "bee": 1, "cow": 1}}
# name -> (an unfitted model, X, y)
VERSION_1_CASES = {name: (getattr(bf, name)(), NUMBERS, NAMES) for name in ALL} | {
    "shrunk": (LDA("eigen", "auto", priors=np.array([0.2, 0.3, 0.5])), NUMBERS, Y),
    "estimated": (QDA(solver="eigen", covariance_estimator=OAS(), store_covariance=True), NUMBERS, Y),
    "medians": (bf.NearestCentroid("manhattan"), NUMBERS, Y == 1),
    "markov": (bf.MarkovClassifier(2, alphabet="dna", smoothing="interpolated", both_strands=True), READS, Y),
    "text": (bf.TextClassifier(bf.BernoulliNB(), ngram_range=(1, 2), stop_words={"aa"}, min_df=2), TEXTS, NAMES),
    "table": (bf.NaiveBayes({"b": "lognormal", "c": "poisson", "d": "bernoulli"}), RECORDS, NAMES),
    "kernel": (bf.NaiveBayes({"a": "kernel"}), RECORDS, Y == 1),
    "risk": (bf.MinimumRiskClassifier(bf.CalibratedClassifier(LDA(), cv=StratifiedKFold(3)), LOSS), NUMBERS, NAMES),
    "limit": (bf.NeymanPearsonClassifier(FrozenEstimator(LDA().fit(NUMBERS, Y == 1)), 0.3), NUMBERS, Y == 1),
    "minimax": (
        bf.MinimaxClassifier(bf.CalibratedClassifier(bf.GaussianNB(), method="isotonic", cv=2), cv=2),
        NUMBERS,
        Y,
    ),
}

DAYS = [datetime.date(2024, 1, 1 + label) for label in Y]
DATED_RECORDS = [record | {"h": day} for record, day in zip(RECORDS, DAYS, strict=True)]
CASES = VERSION_1_CASES | {
    "characters": (bf.TextClassifier(analyzer="char_wb", ngram_range=(1, 2), max_features=99, binary=True), TEXTS, Y),
    "tfidf": (bf.TextClassifier(bf.ComplementNB(), tfidf=True, max_df=0.9), TEXTS, NAMES),
    "scorecard": (bf.ScorecardClassifier(pairs=[("a", "e")], ignore=["d"]), DATED_RECORDS, NAMES),
    "taxonomy": (bf.TaxonomyClassifier(3), READS, NAMES),
    "named costs": (
        bf.MinimumRiskClassifier(bf.NaiveBayes(), LOSS | {1: dict.fromkeys(NAMES.tolist(), "a")}, priors=[1, 2, 3]),
        RECORDS,
        NAMES,
    ),
    "marker": (bf.NeymanPearsonClassifier(None, min_tpr=0.6, loss=[[0, 2], [1, 0]]), np.array(NUMBERS)[:, 1], Y == 1),
}


def fitted_models():
    return {name: (clone(model).fit(X, y), X, y) for name, (model, X, y) in CASES.items()}


def answers(model, X):
    return {
        "labels": model.predict(X).tolist(),
        "proba": model.predict_proba(X).tolist() if hasattr(model, "predict_proba") else [],
    }
