"""What each analyser finds: scikit-learn's words and n-grams, and for "auto" the words of any language."""

# ruff: noqa: RUF001

import re
import string
import sys
import unicodedata
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from bayesfast import TextClassifier, _memory
from tests import datasets
from tests.support import close

AWKWARD = "ΣΣσİıßẞ'.\u0301\u0345ʰﬁ½¨ﷺ_aA1\0   \t\n\x1c\x85\xa0\u2028\u3000"
FOLDINGS = st.fixed_dictionaries(
    {"lowercase": st.booleans(), "strip_accents": st.sampled_from([None, "ascii", "unicode"])}
)
NGRAM_RANGES = st.sampled_from([(1, 1), (1, 2), (2, 2), (1, 4), (3, 5), (4, 4), (5, 7), (1, 16)])
PLAIN = "some words that are enough for the longest runs"
# Every kind of character that "auto" tells apart, and some that fold to several kinds.
UNSPACED = "中文𠮷のカー々ไทលາမ株"
SPACED = "aZé_7๓नक한ی"
OTHERS = "\u0301\u093e\u094d\u0e35\u3099\u200c\u200d\ufe0f\u200b。!  😀㈱İ"


def check_counts(texts, vectorizer, form=list, **options):
    counts = vectorizer.fit_transform(texts)
    model = TextClassifier(**options).fit(form(texts), np.arange(len(texts)))
    assert model.vocabulary_ == vectorizer.vocabulary_
    close(model.estimator_.feature_count_, counts.toarray())
    scores = model.predict_joint_log_proba(form(texts))
    np.testing.assert_allclose(scores, model.estimator_.predict_joint_log_proba(counts), rtol=1e-11)


def check_like_count_vectorizer(texts, form=list, **options):
    check_counts(texts, CountVectorizer(**options), form, **options)


def words_in(text, **options):
    return set(TextClassifier(**options).fit([text], [0]).vocabulary_)


def auto_words(text):
    """The rule of "auto" as a regular expression over a letter for each kind of character."""

    def kind(character):
        if character in "\u200c\u200d":
            return "j"
        if unicodedata.category(character)[0] == "M":
            return " " if character == "\ufe0f" else "m"
        return "u" if character in UNSPACED else "w" if re.match(r"\w", character) else " "

    words = []
    for match in re.finditer("w[wmj]*[wm]|u[um]*", "".join(map(kind, text))):
        run = text[match.start() : match.end()]
        words += map("".join, pairwise(run)) if match[0][0] == "u" and len(run) > 1 else [run]
    return words


@pytest.mark.parametrize("analyzer", ["word", "char", "char_wb"])
@settings(max_examples=120)
@given(
    st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from(AWKWARD)), max_size=4),
    st.sampled_from([list, pl.Series]),
    FOLDINGS,
    NGRAM_RANGES,
)
def test_any_text_is_analysed_like_count_vectorizer(analyzer, texts, form, folding, ngram_range):
    check_like_count_vectorizer([*texts, PLAIN], form, analyzer=analyzer, ngram_range=ngram_range, **folding)


@pytest.mark.parametrize("strip_accents", [None, "unicode"])
def test_every_code_point_is_tokenised_like_count_vectorizer(strip_accents):
    text = " ".join(f"a{chr(point)}Σ{chr(point)}" for point in range(sys.maxunicode + 1))
    check_like_count_vectorizer([text], analyzer="word", strip_accents=strip_accents)


@pytest.mark.parametrize("analyzer", ["char", "char_wb"])
def test_whitespace_is_what_python_says_it_is(analyzer):
    text = "".join(f"a{chr(point)}b{chr(point) * 2}" for point in range(0x3100))
    check_like_count_vectorizer([text, " a", "a\n", "\t\t"], analyzer=analyzer, ngram_range=(1, 2))


@pytest.mark.parametrize("analyzer", ["word", "char", "char_wb"])
def test_lone_surrogates_and_nul_are_characters_like_any_other(analyzer):
    texts = ["ab\ud83d\ude00cd \udfff", "ab\0\0cd \0", "😀 ab"]
    check_like_count_vectorizer(texts, analyzer=analyzer, ngram_range=(1, 3))


@settings(max_examples=200)
@given(
    st.lists(st.text(UNSPACED + SPACED + OTHERS), max_size=4),
    st.sampled_from([list, pl.Series]),
    st.sampled_from([(1, 1), (1, 3)]),
)
def test_auto_follows_its_rule(texts, form, ngram_range):
    options = {"ngram_range": ngram_range, "stop_words": ["の", "中文"]}
    check_counts([*texts, PLAIN], CountVectorizer(tokenizer=auto_words, token_pattern=None, **options), form, **options)


@given(st.lists(st.text(string.printable + "éÉñ’“—£😀\ufe0f"), max_size=4), FOLDINGS)
def test_auto_is_word_on_english(texts, folding):
    texts = [*(text.replace("\ufe0f", "❤\ufe0f") for text in texts), PLAIN]
    check_counts(texts, CountVectorizer(ngram_range=(1, 2), **folding), ngram_range=(1, 2), **folding)


def test_auto_finds_the_words_of_count_vectorizer_in_english_sentences(data):
    (sentences, languages), _ = datasets.languages(data)
    check_counts([text for text, code in zip(sentences, languages, strict=True) if code == "en"], CountVectorizer())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("नमस्ते दुनिया है।", "नमस्ते दुनिया है"),
        ("வணக்கம் உலகம்", "வணக்கம் உலகம்"),
        ("می\u200cخواهم \u200cکتاب\u200c", "می\u200cخواهم کتاب"),
        ("cafe\u0301 \u0301a", "cafe\u0301"),
        ("我爱北京。猫", "我爱 爱北 北京 猫"),
        ("新iPhone15を買う", "新 iphone15 を買 買う"),
        ("コーヒー 人々", "コー ーヒ ヒー 人々"),
        ("กินข้าว ๒๕๖๐", "กิ ิน นข ข้ ้า าว ๒๕๖๐"),
        ("ລາວ ខ្មែ မြန", "ລາ າວ ខ្ ្ម មែ မြ ြန"),
        ("안녕하세요 세계", "안녕하세요 세계"),
        ("love❤\ufe0fyou 1\ufe0f\u20e3 hi👨\u200d👩 ab\ud800cd\0ef", "love you hi ab cd ef"),
    ],
)
def test_auto_keeps_marks_in_their_words_and_pairs_unspaced_characters(text, words):
    assert words_in(text) == set(words.split())


def test_auto_tells_apart_the_parts_that_one_character_folds_to():
    assert words_in("㈱ ㍿ ｶﾞｽ", strip_accents="unicode") == {"株", "株式", "式会", "会社", "カス"}


def test_character_analysers_warn_that_they_ignore_stop_words():
    with pytest.warns(UserWarning, match="stop_words has no effect"):
        assert words_in("an", analyzer="char", ngram_range=(2, 2), stop_words="english") == {"an"}


@pytest.mark.parametrize(("analyzer", "n_words"), [("auto", 1), ("word", 1), ("char", 4), ("char_wb", 7)])
def test_one_unbroken_word_of_megabytes_is_counted(analyzer, n_words):
    word = "ab" * 1_000_000
    model = TextClassifier(analyzer=analyzer, ngram_range=(1, 2)).fit([word, ""], ["long", "none"])
    assert len(model.vocabulary_) == n_words
    assert model.explain([word]).contributions.nnz == n_words


def test_the_length_of_ngrams_is_limited():
    with pytest.raises(ValueError, match="longest <= 16"):
        words_in("text", analyzer="char", ngram_range=(1, 17))


def test_a_vocabulary_that_outgrows_memory_is_refused(monkeypatch):
    monkeypatch.setattr(_memory, "free_memory", lambda: _memory.Room(1e8, "this machine"))
    text = np.random.default_rng(0).integers(97, 123, 200_000, np.uint8).tobytes()
    with pytest.raises(ValueError, match="more memory.*shorter n-grams"):
        words_in(text, analyzer="char", ngram_range=(1, 16))
