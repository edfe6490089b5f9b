"""The count models and text with thousands of classes, where their tables are sparse."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import bayesfast as bf

from .. import data
from ..peers import sklearn_model
from .case import OURS, SKLEARN, Case, Workload
from .models import BERNOULLI_NB, MULTINOMIAL_NB, SPARSE, Model, fitting

SHAPES = [(10_000, 100_000, 40, 300), (2_000, 5_000, 30, 1_000), (5_000, 10_000, 20, 5_000)]
# scikit-learn would need 800 GB for this. It has 2 million counts that are not zero.
HUGE = (55_000, 1_000_000, 40, 50_000)
TEXT = "{:,} messages of {} words, {:,} classes"


def predicting(model: Model, *shape: int) -> Workload:
    X, y = model.make_data(*shape)
    estimators = {OURS: getattr(bf, model.class_name)(), SKLEARN: sklearn_model(model.class_name)}
    return Workload({library: partial(each.fit(X, y).predict_proba, X[:2000]) for library, each in estimators.items()})


def classifying_text(*shape: int) -> Workload:
    texts, y = data.messages(*shape)
    estimators = {OURS: bf.TextClassifier(), SKLEARN: make_pipeline(CountVectorizer(), sklearn_model("MultinomialNB"))}
    return Workload(
        {library: lambda each=each: each.fit(texts, y).predict_proba(texts) for library, each in estimators.items()}
    )


def fitting_saving_and_scoring(_: int) -> Workload:
    """asv scales a case's rows down, but the size is the point of this one."""
    X, y = data.documents(*HUGE)

    def run() -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            bf.save(bf.MultinomialNB().fit(X, y), path := Path(folder, "model.bf"))
            return bf.load(path).predict(X[:100])

    return Workload({OURS: run})


CASES = [
    Case("ManyCounts.fit", SPARSE, SHAPES, partial(fitting, MULTINOMIAL_NB), 30, same_result=False),
    *(
        Case(f"ManyCounts.{model.label}", SPARSE, SHAPES, partial(predicting, model), 10)
        for model in (MULTINOMIAL_NB, BERNOULLI_NB)
    ),
    Case("ManyCounts.text", TEXT, [(2_000, 20, 1_000)], classifying_text, 5),
    Case(
        "ManyCounts.huge",
        "50,000 classes × 1,000,000 words: fit, save, load and score",
        [(1,)],
        fitting_saving_and_scoring,
        peers=(),
    ),
]
