"""The timed jobs: for each shape, the same call on bayesfast and on its peers."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import sklearn.metrics
from hmmlearn.hmm import CategoricalHMM
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import bayesfast as bf
from bayesfast import reference
from bayesfast._typing import Array, Data

from . import data
from .peers import sklearn_model

Calls = dict[str, Callable[[], Any]]
OURS, SKLEARN, REFERENCE, BARE = "bayesfast", "scikit-learn", "reference", "bare predict_proba"


@dataclass(frozen=True)
class Job:
    name: str
    axes: str
    shapes: list[tuple[int, ...]]
    prepare: Callable[..., Calls]
    target: float  # times faster than the first peer, as a geometric mean over the shapes
    peers: tuple[str, ...] = (SKLEARN,)
    same_result: bool = True


def _reference_scores(model: Any, X: Data) -> Array:
    name = type(model).__name__
    if name == "GaussianNB":
        return reference.gaussian_diagonal(X, model.theta_, model.var_, model.class_prior_)
    if name == "LinearDiscriminantAnalysis":
        return reference.gaussian_linear(X, model.means_, model.covariance_, model.priors_)
    if name == "QuadraticDiscriminantAnalysis":
        return reference.gaussian_quadratic(X, model.means_, model.covariance_, model.priors_)
    if name == "NearestCentroid":
        covariance = np.mean(model.within_class_std_dev_**2) * np.eye(X.shape[1])
        return reference.gaussian_linear(X, model.centroids_, covariance, model.class_prior_)
    formula = {"BernoulliNB": reference.bernoulli, "CategoricalNB": reference.categorical}.get(
        name, reference.multinomial
    )
    priors = np.ones(len(model.classes_)) if name == "ComplementNB" else np.exp(model.class_log_prior_)
    return formula(X, model.feature_log_prob_, priors)


def scoring(name: str, make: Callable[..., tuple[Data, Array]], *shape: int) -> Calls:
    X, y = make(*shape)
    ours, theirs = getattr(bf, name)(), sklearn_model(name).fit(X, y)
    if "store_covariance" in ours.get_params():
        ours.set_params(store_covariance=True)
    ours.fit(X, y)
    return {
        OURS: lambda: ours.predict_proba(X),
        SKLEARN: lambda: theirs.predict_proba(X),
        REFERENCE: lambda: reference.softmax(_reference_scores(ours, X)),
    }


def fitting(name: str, make: Callable[..., tuple[Data, Array]], *shape: int, strings: bool = False) -> Calls:
    X, y = make(*shape)
    y = data.as_strings(y) if strings else y
    return {OURS: lambda: getattr(bf, name)().fit(X, y), SKLEARN: lambda: sklearn_model(name).fit(X, y)}


def ranking(name: str, rows: int, *, strings: bool = False) -> Calls:
    y, scores = data.scored(rows)
    labels = data.as_strings(y) if strings else y
    options = {"pos_label": "class 1"} if strings and name not in ("roc_auc_score", "confusion_matrix") else {}
    if name == "confusion_matrix":
        scores = np.clip(scores, 0, 4).astype(np.int64)
        scores = data.as_strings(scores) if strings else scores
    calls: Calls = {
        OURS: lambda: getattr(bf.metrics, name)(labels, scores, **options),
        SKLEARN: lambda: getattr(sklearn.metrics, name)(labels, scores, **options),
    }
    return calls | {REFERENCE: lambda: reference.roc_auc(y, scores)} if name == "roc_auc_score" else calls


def markov_scoring(rows: int, length: int, order: int, classes: int, *, strings: bool = False) -> Calls:
    codes, reads, y = data.reads(rows, length, classes)
    encoded = reference.encode(reads, "ACGT")
    model, chains = bf.MarkovClassifier(order, alphabet="dna").fit(reads, y), reference.markov_fit(encoded, y, 4, order)

    def in_numpy() -> Array:
        return reference.softmax(
            reference.markov(reference.encode(reads, "ACGT") if strings else encoded, chains, model.class_prior_)
        )

    return {OURS: lambda: model.predict_proba(reads if strings else codes), REFERENCE: in_numpy}


def markov_fitting(rows: int, length: int, order: int, classes: int) -> Calls:
    _, reads, y = data.reads(rows, length, classes)
    return {
        OURS: lambda: bf.MarkovClassifier(order).fit(reads, y),
        REFERENCE: lambda: reference.markov_fit(reference.encode(reads, "ACGT"), y, 4, order),
    }


def markov_read(length: int, order: int, classes: int) -> Calls:
    """One read. hmmlearn's form of a first-order chain is a hidden chain that emits its own state."""
    codes, reads, y = data.reads(1000, length, classes)
    model, read, column = bf.MarkovClassifier(order).fit(reads, y), reads[:1], codes[0][:, None].astype(np.intp)
    hidden = [CategoricalHMM(4, n_features=4) for _ in range(classes)]
    tables = np.exp(reference.markov_fit(reference.encode(reads, "ACGT"), y, 4, order).table)
    for chain, table in zip(hidden, tables, strict=True):
        chain.startprob_, chain.transmat_, chain.emissionprob_ = table[20:24], table[4:20].reshape(4, 4), np.eye(4)
    return {
        OURS: lambda: model.predict_joint_log_proba(read),
        "hmmlearn": lambda: np.log(model.class_prior_) + np.array([[chain.score(column) for chain in hidden]]),
    }


def markov_tokens(rows: int, length: int, vocabulary: int, order: int, classes: int) -> Calls:
    """Lists of words that the model was not fitted on, against dictionaries of counts."""
    lists, y = data.tokens(2 * rows, length, vocabulary, classes)
    train, test = lists[:rows], lists[rows:]
    words = [f"word{rank}" for rank in range(vocabulary)]
    model = bf.MarkovClassifier(order, alphabet=words).fit(train, y[:rows])
    counts: list[tuple[Counter[Any], Counter[Any]]] = [(Counter(), Counter()) for _ in range(classes)]

    def steps(tokens: list[str]) -> list[tuple[Any, ...]]:
        padded = (None,) * order + tuple(tokens)
        return [(padded[i : i + order], padded[i : i + order + 1]) for i in range(len(tokens))]

    for tokens, label in zip(train, y[:rows], strict=True):
        for counter, keys in zip(counts[label], zip(*steps(tokens), strict=True), strict=True):
            counter.update(keys)

    def by_dict() -> Array:
        scores = [
            [
                sum(
                    math.log((grams.get(gram, 0) + 1) / (contexts.get(context, 0) + vocabulary))
                    for context, gram in keys
                )
                for contexts, grams in counts
            ]
            for keys in map(steps, test)
        ]
        return reference.softmax(np.log(model.class_prior_) + scores)

    return {OURS: lambda: model.predict_proba(test), "dict": by_dict}


def text(method: str, rows: int, words: int, classes: int) -> Calls:
    messages, y = data.messages(max(rows, 4000), words, classes)
    models = {OURS: bf.TextClassifier(), SKLEARN: make_pipeline(CountVectorizer(), sklearn_model("MultinomialNB"))}
    arguments = (messages, y) if method == "fit" else (messages[:rows],)
    return {library: partial(getattr(model.fit(messages, y), method), *arguments) for library, model in models.items()}


class _Recipe:
    """What users of scikit-learn put together for a mixed table."""

    def fit(self, X: Data, y: Array) -> "_Recipe":
        textual = [name for name in X.columns if name.startswith("text")]
        self.columns, self.split = (
            ColumnTransformer([("text", OrdinalEncoder(), textual)], remainder="passthrough"),
            len(textual),
        )
        codes, numbers = np.hsplit(self.columns.fit_transform(X), [self.split])
        self.models = (
            sklearn_model("CategoricalNB").fit(codes, y),
            sklearn_model("GaussianNB").set_params(var_smoothing=0).fit(numbers, y),
        )
        return self

    def predict_proba(self, X: Data) -> Array:
        parts = zip(self.models, np.hsplit(self.columns.transform(X), [self.split]), strict=True)
        return reference.softmax(
            sum(model.predict_joint_log_proba(part) for model, part in parts) - self.models[0].class_log_prior_
        )


def table(frame: Callable[..., Data], method: str, rows: int, numeric: int, textual: int, classes: int) -> Calls:
    columns, y = data.census(max(rows, 5000), numeric, textual, classes)
    X = frame(columns)
    ours, theirs = bf.NaiveBayes().fit(X, y), _Recipe().fit(X, y)
    if method == "fit":
        return {OURS: lambda: ours.fit(X, y), SKLEARN: lambda: theirs.fit(X, y)}
    batch = X[:rows]
    given = batch if rows > 1 else [{name: column[0].item() for name, column in columns.items()}]
    return {OURS: lambda: ours.predict_proba(given), SKLEARN: lambda: theirs.predict_proba(batch)}


def deciding(rule: str, rows: int, columns: int, classes: int) -> Calls:
    X, y = data.gaussian(max(rows, 5000), columns, classes)
    bare = bf.GaussianNB().fit(X, y)
    loss = np.random.default_rng(0).uniform(1, 5, (classes, classes)) * (1 - np.eye(classes))
    wrapper = {
        "MinimumRisk": partial(bf.MinimumRiskClassifier, loss=loss),
        "NeymanPearson": bf.NeymanPearsonClassifier,
        "Minimax": bf.MinimaxClassifier,
        "Calibrated": bf.CalibratedClassifier,
    }[rule](FrozenEstimator(bare)).fit(X[:5000], y[:5000])
    call, batch = wrapper.predict_proba if rule == "Calibrated" else wrapper.predict, X[:rows]
    return {OURS: lambda: call(batch), BARE: lambda: bare.predict_proba(batch)}


def calibrated(rows: int, columns: int, classes: int) -> Calls:
    X, y = data.gaussian(max(rows, 5000), columns, classes)
    ours = bf.CalibratedClassifier(bf.GaussianNB()).fit(X[:5000], y[:5000])
    theirs, batch = CalibratedClassifierCV(sklearn_model("GaussianNB")).fit(X[:5000], y[:5000]), X[:rows]
    return {OURS: lambda: ours.predict_proba(batch), SKLEARN: lambda: theirs.predict_proba(batch)}


def operating_points(rows: int) -> Calls:
    y, scores = data.scored(rows)

    def all_four() -> tuple[Any, ...]:
        sweep = bf.metrics.sweep(y, scores)
        return sweep.at_fpr(0.01), sweep.at_tpr(0.9), sweep.min_cost(1, 8), sweep.minimax()

    return {OURS: all_four, SKLEARN: lambda: sklearn.metrics.roc_curve(y, scores)}


DENSE = "rows, columns, classes"
DENSE_SHAPES = [
    (500_000, 4, 2),
    (300_000, 8, 5),
    (200_000, 32, 10),
    (30_000, 32, 100),
    (20_000, 256, 2),
    (20_000, 256, 10),
    (5_000, 500, 100),
]
QDA_SHAPES = [(500_000, 4, 2), (300_000, 8, 5), (200_000, 32, 10), (30_000, 32, 100)]
WIDE_QDA_SHAPES = [(20_000, 256, 2), (20_000, 256, 10)]
CATEGORY_SHAPES = [(300_000, 8, 2), (100_000, 32, 10), (30_000, 32, 100), (20_000, 256, 5)]
SPARSE = "rows, vocabulary, words a row, classes"
SPARSE_SHAPES = [
    (300_000, 10_000, 15, 2),
    (100_000, 50_000, 130, 2),
    (100_000, 20_000, 60, 5),
    (80_000, 50_000, 130, 20),
    (20_000, 20_000, 100, 100),
]
READS = "reads, length, order, classes"
READ_SHAPES = [
    (100_000, 150, 1, 2),
    (100_000, 150, 2, 5),
    (100_000, 100, 3, 10),
    (50_000, 250, 4, 3),
    (100_000, 150, 5, 4),
]
SCORE_SHAPES = [(1_000,), (10_000,), (100_000,), (1_000_000,), (10_000_000,)]

LDA, QDA = "LinearDiscriminantAnalysis", "QuadraticDiscriminantAnalysis"
GAUSSIAN = (DENSE, DENSE_SHAPES, data.gaussian)
DOCUMENTS = (SPARSE, SPARSE_SHAPES, data.documents)
CATEGORIES = (DENSE, CATEGORY_SHAPES, data.categories)


def _model_jobs() -> list[Job]:
    jobs = [
        Job(
            f"{label}.predict_proba",
            axes,
            shapes,
            partial(scoring, name, make),
            target,
            (SKLEARN, REFERENCE),
            same_result=name != "NearestCentroid",
        )
        for label, name, (axes, shapes, make), target in [
            ("GaussianNB", "GaussianNB", GAUSSIAN, 25),
            ("QDA", QDA, (DENSE, QDA_SHAPES, data.gaussian), 10),
            ("QDA_wide", QDA, (DENSE, WIDE_QDA_SHAPES, data.gaussian), 4),
            ("LDA", LDA, GAUSSIAN, 3),
            ("MultinomialNB", "MultinomialNB", DOCUMENTS, 5),
            ("ComplementNB", "ComplementNB", DOCUMENTS, 5),
            ("BernoulliNB", "BernoulliNB", DOCUMENTS, 6),
            ("CategoricalNB", "CategoricalNB", CATEGORIES, 10),
            ("NearestCentroid", "NearestCentroid", GAUSSIAN, 10),
        ]
    ]
    for label, name, (axes, shapes, make), target in [
        ("GaussianNB", "GaussianNB", GAUSSIAN, 10),
        ("LDA", LDA, GAUSSIAN, 10),
        ("QDA", QDA, (DENSE, QDA_SHAPES + WIDE_QDA_SHAPES, data.gaussian), 5),
        ("CategoricalNB", "CategoricalNB", CATEGORIES, 10),
        ("MultinomialNB", "MultinomialNB", DOCUMENTS, 3),
        ("ComplementNB", "ComplementNB", DOCUMENTS, 3),
        ("BernoulliNB", "BernoulliNB", DOCUMENTS, 3),
    ]:
        for suffix in ("", "_string_labels"):
            prepare = partial(fitting, name, make, strings=bool(suffix))
            jobs.append(Job(f"{label}.fit{suffix}", axes, shapes, prepare, target, same_result=False))
    return jobs


def _metric_jobs() -> list[Job]:
    targets = {
        "roc_auc_score": 20,
        "roc_curve": 10,
        "precision_recall_curve": 10,
        "average_precision_score": 15,
        "confusion_matrix": 10,
    }
    return [
        Job(
            f"{name}{suffix}",
            "scores",
            SCORE_SHAPES[:-1] if suffix else SCORE_SHAPES,
            partial(ranking, name, strings=bool(suffix)),
            target,
            (SKLEARN, REFERENCE) if name == "roc_auc_score" else (SKLEARN,),
        )
        for name, target in targets.items()
        for suffix in ("", "_string_labels")
    ]


def _table_jobs() -> list[Job]:
    texts, tables = (
        [(4000, 15, 2), (50_000, 15, 2), (5000, 300, 20)],
        [(16_000, 6, 8, 2), (200_000, 6, 8, 2), (50_000, 20, 3, 10)],
    )
    text_axes, table_axes = "documents, words each, classes", "rows, numeric columns, string columns, classes"
    jobs = [
        Job("Text.one_message", text_axes, [(1, 15, 2), (1, 60, 5)], partial(text, "predict_proba"), 40),
        Job("NaiveBayes.one_dict", table_axes, [(1, 6, 8, 2)], partial(table, pd.DataFrame, "predict_proba"), 200),
    ]
    for method in ("fit", "predict_proba"):
        jobs.append(Job(f"Text.{method}", text_axes, texts, partial(text, method), 10, same_result=method != "fit"))
        for library in (pd, pl):
            prepare = partial(table, library.DataFrame, method)
            jobs.append(
                Job(
                    f"NaiveBayes.{method}_{library.__name__}",
                    table_axes,
                    tables,
                    prepare,
                    10,
                    same_result=method != "fit",
                )
            )
    return jobs


def _decision_jobs() -> list[Job]:
    batches = [(500_000, 4, 2), (100_000, 32, 2), (200_000, 8, 5), (50_000, 32, 10), (10_000, 256, 10)]
    one_row = [(1, columns, classes) for _, columns, classes in batches]
    jobs = [
        Job(
            f"{rule}{suffix}",
            DENSE,
            [shape for shape in shapes if rule != "NeymanPearson" or shape[2] == 2],
            partial(deciding, rule),
            target,
            (BARE,),
            same_result=False,
        )
        for rule in ("MinimumRisk", "NeymanPearson", "Minimax", "Calibrated")
        for suffix, shapes, target in [(".batch", batches, 1 / 1.3), (".one_row", one_row, 1 / 2)]
    ]
    return [
        *jobs,
        Job("Calibrated.predict_proba", DENSE, batches, calibrated, 20, same_result=False),
        Job("Calibrated.predict_proba_one_row", DENSE, one_row, calibrated, 100, same_result=False),
        Job("sweep", "scores", [(1_000_000,)], operating_points, 10, same_result=False),
    ]


JOBS = [
    *_model_jobs(),
    Job("Markov.predict_proba", READS, READ_SHAPES, markov_scoring, 25, (REFERENCE,)),
    Job("Markov.predict_proba_strings", READS, READ_SHAPES, partial(markov_scoring, strings=True), 25, (REFERENCE,)),
    Job("Markov.fit", READS, READ_SHAPES, markov_fitting, 20, (REFERENCE,), same_result=False),
    Job("Markov.one_read", "length, order, classes", [(150, 1, 2), (150, 1, 5)], markov_read, 200, ("hmmlearn",)),
    Job(
        "Markov.tokens",
        "lists, length, vocabulary, order, classes",
        [(5000, 50, 17, 1, 2), (5000, 50, 1000, 2, 5), (5000, 100, 100_000, 1, 3), (5000, 100, 100_000, 3, 2)],
        markov_tokens,
        10,
        ("dict",),
    ),
    *_metric_jobs(),
    *_decision_jobs(),
    *_table_jobs(),
]
