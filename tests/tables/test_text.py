"""Raw text gives the numbers of CountVectorizer and a discrete model."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import naive_bayes
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline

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


def sklearn_pipeline(estimator, *, tfidf=False, **options):
    vectorizer = (TfidfVectorizer if tfidf else CountVectorizer)(**options)
    return Pipeline(
        [("words", vectorizer), ("model", getattr(naive_bayes, type(estimator).__name__)(**estimator.get_params()))]
    )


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


@pytest.mark.parametrize("estimator", [*MODELS[:3], bf.BernoulliNB(binarize=0.21)], ids=str)
@pytest.mark.parametrize("tfidf", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"analyzer": "word", "stop_words": "english", "max_df": 0.5},
        {"analyzer": "word", "ngram_range": (1, 2), "binary": True, "min_df": 0.05, "max_df": 22},
        {"analyzer": "char", "ngram_range": (2, 5), "min_df": 2, "strip_accents": "unicode"},
        {"analyzer": "char_wb", "ngram_range": (1, 4), "binary": True, "lowercase": False},
    ],
    ids=str,
)
def test_options_and_weights_give_scikit_learns_numbers(estimator, tfidf, options):
    weights = 0.5 + np.arange(40) % 7
    pipeline = sklearn_pipeline(estimator, tfidf=tfidf, **options)
    pipeline.fit(TEXTS[:40], LABELS[:40], model__sample_weight=weights)
    model = TextClassifier(estimator, tfidf=tfidf, **options).fit(TEXTS[:40], LABELS[:40], weights)
    new = [*TEXTS, "", "qq"]
    assert model.vocabulary_ == pipeline[0].vocabulary_
    assert hasattr(model, "idf_") == tfidf
    if tfidf:
        close(model.idf_, pipeline[0].idf_)
    for each in (model, pickle.loads(pickle.dumps(model))):
        agree(each.predict_proba(new), pipeline.predict_proba(new))
    agree([model.predict_proba([text])[0] for text in new], pipeline.predict_proba(new))
    explanation = model.explain(new, target=0, versus=1)
    scores = pipeline[-1].predict_joint_log_proba(pipeline[0].transform(new))
    agree(explanation.baseline + explanation.contributions.sum(axis=1), scores[:, 0] - scores[:, 1])


@pytest.mark.parametrize("tfidf", [False, True])
@pytest.mark.parametrize(("binary", "expected"), [(False, ["bb", "dd"]), (True, ["cc", "dd"])])
def test_max_features_keeps_the_commonest_words_within_the_other_limits(tfidf, binary, expected):
    texts = ["aa bb bb bb bb cc dd dd dd", "aa bb cc dd", "aa cc dd", "aa ee ee ee ee ee ee ee"]
    options = {"max_features": 2, "min_df": 2, "max_df": 3, "binary": binary, "tfidf": tfidf}
    model = TextClassifier(**options).fit(texts, [0, 1, 0, 1], [1, 1, 9, 1])
    pipeline = sklearn_pipeline(bf.MultinomialNB(), **options).fit(
        texts, [0, 1, 0, 1], model__sample_weight=[1, 1, 9, 1]
    )
    assert list(model.vocabulary_) == expected
    agree(model.predict_proba(texts), pipeline.predict_proba(texts))


@pytest.mark.parametrize("tfidf", [False, True])
def test_a_document_of_weight_zero_is_left_out(tfidf):
    blank = TextClassifier(tfidf=tfidf, max_df=0.6, max_features=20)
    model = clone(blank).fit(TEXTS, LABELS, np.arange(60) % 2)
    expected = clone(blank).fit(TEXTS[1::2], LABELS[1::2])
    assert model.vocabulary_ == expected.vocabulary_
    agree(model.predict_proba(TEXTS), expected.predict_proba(TEXTS))


@pytest.mark.parametrize("tfidf", [False, True])
def test_many_blocks_and_classes_give_scikit_learns_numbers_on_any_threads(tfidf):
    rng = np.random.default_rng(0)
    texts = ["".join(row) for row in rng.choice(list("abcdefghijklmnoéя中   "), (1500, 60))]
    labels, options = np.arange(1500) % 70, {"analyzer": "char_wb", "ngram_range": (1, 4), "min_df": 2, "tfidf": tfidf}
    expected = sklearn_pipeline(bf.MultinomialNB(), **options).fit(texts, labels).predict_proba(texts[-50:])
    results = []
    for n_threads in (1, 3):
        with bf.threads(n_threads):
            model = TextClassifier(**options).fit(texts, labels)
            results.append(model.predict_proba(texts))
    agree(results[0][-50:], expected)
    np.testing.assert_array_equal(*results)
    agree(model.predict_top(texts, 2)[1], np.sort(results[0])[:, :-3:-1])


def test_tfidf_refuses_to_stream_by_name():
    model = TextClassifier(tfidf=True).fit(TEXTS, LABELS)
    for name in ("partial_fit", "merge", "decay"):
        assert not hasattr(model, name)
        with pytest.raises(ValueError, match="tfidf=True"):
            getattr(model, name)
    with pytest.raises(ValueError, match="tfidf=True"):
        model.set_params(tfidf=False).partial_fit(TEXTS, LABELS)


def test_dask_refuses_tfidf_by_name():
    bag = pytest.importorskip("dask.bag")
    with pytest.raises(ValueError, match="by partitions: tfidf=True"):
        bf.dask.fit(TextClassifier(tfidf=True), bag.from_sequence(TEXTS), LABELS)


def test_max_features_cannot_begin_in_the_middle_of_a_stream():
    model = TextClassifier().fit(TEXTS, LABELS).set_params(max_features=3)
    with pytest.raises(ValueError, match="max_features must be set from the first batch"):
        model.partial_fit(TEXTS, LABELS)


def test_explanations_name_the_character_ngrams():
    model = TextClassifier(analyzer="char_wb", ngram_range=(3, 3)).fit(["the thing", "der ding"], ["en", "de"])
    assert [name for name, _ in model.explain(["This"]).top(0, 5)] == [" th", "thi"]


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


@pytest.mark.parametrize(
    "blank",
    [
        *(TextClassifier(estimator, min_df=2) for estimator in MODELS),
        TextClassifier(max_df=0.6, max_features=20, ngram_range=(1, 2)),
        TextClassifier(analyzer="char", ngram_range=(1, 3), binary=True, max_df=30, max_features=150),
    ],
    ids=str,
)
def test_batches_merges_and_decay_equal_one_fit(blank):
    weights = np.arange(60) % 7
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
    decayed = clone(blank).fit(TEXTS[:30], LABELS[:30], 4 * weights[:30]).decay(0.25)
    decayed.partial_fit(TEXTS[30:], LABELS[30:], sample_weight=weights[30:])
    for model in (streamed, decayed, pickle.loads(pickle.dumps(merged))):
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


@pytest.mark.parametrize("tfidf", [False, True])
@pytest.mark.parametrize(
    ("texts", "options", "cause"),
    [
        (["a b", "!"], {}, "single letters"),
        (["", " "], {"analyzer": "char_wb"}, "are empty"),
        (["aa", "bb"], {"min_df": 2}, "lower min_df"),
        (["aa", "aa"], {"max_df": 1}, "above max_df=1"),
        (["aa", "aa bb"], {"min_df": 2, "max_df": 0.5}, "below min_df=2 or above max_df=0.5"),
    ],
)
def test_an_empty_vocabulary_is_explained(texts, options, cause, tfidf):
    with pytest.raises(ValueError, match=f"empty vocabulary.*{cause}"):
        TextClassifier(tfidf=tfidf, **options).fit(texts, [0, 1])


def test_languages_are_told_apart_with_or_without_spaces(data):
    (sentences, languages), (new, truth) = datasets.languages(data)
    is_right = TextClassifier(bf.MultinomialNB(alpha=0.01)).fit(sentences, languages).predict(new) == truth
    assert is_right.mean() > 0.96
    assert min(is_right[truth == language].mean() for language in ("zh", "ja", "th", "hi", "ta")) > 0.9


def test_sms_spam_gives_the_errors_of_the_pipeline_and_its_reasons(data):
    (messages, labels), (new, truth) = datasets.sms_spam(data)
    model = TextClassifier().fit(messages, labels)
    assert (model.predict(new) != truth).sum() == 23
    assert {word for word, _ in model.explain(["You have a prize, call to claim it"]).top(0, 2)} == {"prize", "claim"}
    assert (
        cross_val_score(bf.NeymanPearsonClassifier(model, 0.01, pos_label="spam"), messages, labels, cv=2).mean() > 0.95
    )
