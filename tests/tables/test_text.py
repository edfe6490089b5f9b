"""Raw text gives the numbers of CountVectorizer and a discrete model."""

import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import bayesfast as bf
from bayesfast import TextClassifier
from tests import datasets
from tests.support import agree, close

WORDS = [
    "the",
    "Cash",
    "cash!",
    "a",
    "LUNCH",
    "café",
    "ΟΔΟΣ",
    "no_on",
    "x9",
    "extraordinarily",
    "extraordinariness",
    "and,",
    "\n",
]
RNG = np.random.default_rng(0)
TEXTS = [" ".join(RNG.choice(WORDS, length)) + f" w{length}" for length in RNG.integers(0, 30, 60)]
LABELS = np.arange(60) % 3
MODELS = [bf.MultinomialNB(alpha=0.5), bf.ComplementNB(norm=True), bf.BernoulliNB(), bf.BernoulliNB(binarize=1)]
FOLDINGS = [
    {"lowercase": lower, "strip_accents": strip} for lower in (True, False) for strip in (None, "ascii", "unicode")
]


def check_tokens(texts, form=list, **options):
    vectorizer = CountVectorizer(**options)
    counts = vectorizer.fit_transform(texts)
    model = TextClassifier(**options).fit(form(texts), [0] * len(texts))
    assert model.vocabulary_ == vectorizer.vocabulary_
    close(model.estimator_.feature_count_, counts.sum(axis=0))


@pytest.mark.parametrize("options", FOLDINGS, ids=str)
@settings(max_examples=100)
@given(
    st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from("ΣΣσİıßẞ'.\u0301\u0345ʰﬁ½_ aA1")), max_size=4),
    st.sampled_from([list, pl.Series]),
)
def test_tokens_equal_count_vectorizer(options, texts, form):
    check_tokens([*texts, "some words"], form, ngram_range=(1, 2), **options)


@pytest.mark.parametrize("options", [FOLDINGS[0], FOLDINGS[2]], ids=str)
def test_every_code_point_is_tokenised_like_count_vectorizer(options):
    pages = (range(start, start + 4096) for start in range(0, sys.maxunicode, 4096))
    check_tokens([" ".join(f"a{chr(point)}Σ{chr(point)}" for point in page) for page in pages], **options)


@pytest.mark.parametrize("estimator", MODELS, ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ngram_range": (2, 3), "min_df": 2},
        {"stop_words": "english", "ngram_range": (1, 2), "min_df": 0.1},
        {"stop_words": ["cash"]},
    ],
    ids=str,
)
def test_scores_equal_the_pipeline(estimator, options):
    pipeline = make_pipeline(CountVectorizer(**options), clone(estimator)).fit(TEXTS[:40], LABELS[:40])
    model = TextClassifier(estimator, **options).fit(TEXTS[:40], LABELS[:40])
    agree(model.predict_proba(TEXTS), pipeline.predict_proba(TEXTS))
    agree([model.predict_proba([text])[0] for text in TEXTS], pipeline.predict_proba(TEXTS))
    agree(model.predict_joint_log_proba(TEXTS), pipeline[-1].predict_joint_log_proba(pipeline[0].transform(TEXTS)))
    agree(
        model.with_priors([1, 2, 7]).predict_proba(TEXTS),
        pipeline[-1].with_priors([1, 2, 7]).predict_proba(pipeline[0].transform(TEXTS)),
    )


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        pd.Series,
        pl.Series,
        pa.array,
        iter,
        lambda X: pd.DataFrame({"text": X}),
        lambda X: [text.encode() for text in X],
        lambda X: pl.Series([text.encode() for text in X]),
    ],
)
def test_many_documents_in_any_form(form):
    texts, labels = TEXTS * 400, np.tile(LABELS, 400)
    expected = make_pipeline(CountVectorizer(), bf.MultinomialNB()).fit(TEXTS, LABELS, multinomialnb__sample_weight=400)
    agree(TextClassifier().fit(form(texts), labels).predict_proba(form(texts))[-60:], expected.predict_proba(TEXTS))


@pytest.mark.parametrize("estimator", MODELS, ids=str)
def test_batches_and_merges_grow_the_vocabulary(estimator):
    blank, weights = TextClassifier(estimator, min_df=2), np.arange(60) % 7
    expected = clone(blank).fit(
        [text for text, weight in zip(TEXTS, weights, strict=True) if weight], LABELS[weights > 0], weights[weights > 0]
    )
    streamed = clone(blank)
    for rows in (slice(1), slice(1, 2), slice(2, 60)):
        streamed.partial_fit(TEXTS[rows], LABELS[rows], [0, 1, 2], weights[rows])
    merged = (
        clone(blank)
        .fit(TEXTS[:30], LABELS[:30], weights[:30])
        .merge(clone(blank).fit(TEXTS[30:], LABELS[30:], weights[30:]))
    )
    for model in (streamed, pickle.loads(pickle.dumps(merged))):
        assert model.vocabulary_ == expected.vocabulary_
        agree(model.predict_proba(TEXTS), expected.predict_proba(TEXTS))


def test_an_assignment_to_the_inner_model_takes_effect():
    model = TextClassifier().fit(TEXTS, LABELS)
    model.estimator_.class_log_prior_ = np.log([0.1, 0.2, 0.7])
    close(model.predict_proba([""]), [[0.1, 0.2, 0.7]])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("cash", "single string"),
        (["cash", None], "Row 1 of X is None"),
        (pl.Series(["cash", None]), "Row 1 of X is None"),
        (["cash", ["a"]], "Row 1"),
        (np.ones((2, 2), int), "Row 0"),
        ([b"ok", b"\xff"], "Row 1 .* not UTF-8"),
    ],
)
def test_bad_documents_are_explained(X, message):
    model = TextClassifier().fit(TEXTS, LABELS)
    for call in (lambda: model.predict(X), lambda: model.fit(X, [0, 1])):
        with pytest.raises(ValueError, match=message):
            call()


def test_an_empty_vocabulary_is_explained():
    with pytest.raises(ValueError, match="empty vocabulary"):
        TextClassifier().fit(["a b", "!"], [0, 1])


def test_sms_spam_gives_the_errors_of_the_pipeline_and_its_reasons(data):
    (messages, labels), (new, truth) = datasets.sms_spam(data)
    model = TextClassifier().fit(messages, labels)
    assert (model.predict(new) != truth).sum() == 23
    assert {word for word, _ in model.explain(["You have a prize, call to claim it"]).top(0, 2)} == {"prize", "claim"}
    assert (
        cross_val_score(bf.NeymanPearsonClassifier(model, 0.01, pos_label="spam"), messages, labels, cv=2).mean() > 0.95
    )
