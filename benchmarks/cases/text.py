"""Raw text, against a pipeline of scikit-learn's vectoriser and MultinomialNB."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline

import bayesfast as bf
from bayesfast._typing import Array

from .. import data
from ..peers import sklearn_model
from .case import OURS, SKLEARN, Case, Workload

TEXTS = "{:,} documents of {} words, {} classes"
WORD_SHAPES = [(4000, 15, 2), (50_000, 15, 2), (5000, 300, 20)]
SMALL_SHAPES = [(4000, 15, 2), (1000, 100, 20)]
LANGUAGE_SHAPES = [(3000, 15, 75), (3000, 15, 2)]
ONE_MESSAGE = [(1, 15, 2), (1, 60, 5)]

Corpus = Callable[[int, int, int], tuple[list[str], Array]]


def text(corpus: Corpus, options: dict[str, Any], method: str, rows: int, words: int, classes: int) -> Workload:
    messages, y = corpus(max(rows, 1000 if options else 4000), words, classes)
    shared = {name: value for name, value in options.items() if name != "tfidf"}
    vectorizer = TfidfVectorizer(**shared) if "tfidf" in options else CountVectorizer(**shared)
    models = {OURS: bf.TextClassifier(**options), SKLEARN: make_pipeline(vectorizer, sklearn_model("MultinomialNB"))}
    if method == "fit":
        return Workload({library: partial(model.fit, messages, y) for library, model in models.items()})
    return Workload(
        {library: partial(model.fit(messages, y).predict_proba, messages[:rows]) for library, model in models.items()}
    )


words = partial(text, data.messages, {})
bigrams = partial(text, data.messages, {"ngram_range": (1, 2)})
tfidf = partial(text, data.messages, {"tfidf": True})
characters = partial(text, data.sentences, {"analyzer": "char_wb", "ngram_range": (1, 4), "min_df": 2})

CASES = [
    Case("Text.one_message", TEXTS, ONE_MESSAGE, partial(words, "predict_proba"), target=40),
    Case("Text.fit", TEXTS, WORD_SHAPES, partial(words, "fit"), target=10, same_result=False),
    Case("Text.predict_proba", TEXTS, WORD_SHAPES, partial(words, "predict_proba"), target=10),
    Case("Text.bigrams", TEXTS, SMALL_SHAPES, partial(bigrams, "predict_proba"), target=10),
    Case("Text.tfidf_one_message", TEXTS, ONE_MESSAGE, partial(tfidf, "predict_proba"), target=50),
    Case("Text.tfidf_fit", TEXTS, SMALL_SHAPES, partial(tfidf, "fit"), target=10, same_result=False),
    Case("Text.tfidf_predict_proba", TEXTS, SMALL_SHAPES, partial(tfidf, "predict_proba"), target=10),
    Case("Text.characters_fit", TEXTS, LANGUAGE_SHAPES, partial(characters, "fit"), target=10, same_result=False),
    Case("Text.characters_predict_proba", TEXTS, LANGUAGE_SHAPES, partial(characters, "predict_proba"), target=15),
]
