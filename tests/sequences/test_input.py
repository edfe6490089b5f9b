"""Every way to hold sequences gives one answer, and bad ones are explained."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesfast import MarkovClassifier
from tests.support import agree, peak_mb

PADDING = ["padding"] * 3
TEXT_FORMS = {
    "tuple": tuple,
    "generator": iter,
    "tokens": lambda X: [list(text) for text in X],
    "token arrays": lambda X: [np.array(list(text), "U1") for text in X],
    "fixed width": np.array,
    "strided big-endian": lambda X: np.array(X, ">U40").repeat(2)[::2],
    "objects": lambda X: np.array(X, object),
    "variable width": lambda X: np.array(X, "T"),
    "pandas": pd.Series,
    "pandas objects": lambda X: pd.Series(X, dtype=object),
    "pandas categories": lambda X: pd.Series(X, dtype="category"),
    "pandas frame": lambda X: pd.DataFrame({"read": X}),
    "polars": lambda X: pl.Series(PADDING + X)[3:],
    "polars chunks": lambda X: pl.concat([pl.Series(X[:1]), pl.Series(X[1:])], rechunk=False),
    "polars categories": lambda X: pl.Series(X, dtype=pl.Categorical),
    "polars token lists": lambda X: pl.Series([list(text) for text in X]),
    "arrow": lambda X: pa.array([None, *PADDING, *X])[4:],
    "arrow chunks": lambda X: pa.chunked_array([X[:1], [], X[1:]], pa.large_string()),
    "arrow views": lambda X: pa.array(PADDING + X, pa.string_view())[3:],
    "encoded by another model": lambda X: MarkovClassifier(alphabet="😀zéaΩb").fit(["a"], [0]).encode(X),
}
INTEGER_FORMS = {
    "arrays": lambda X: [np.array(row, np.int64) for row in X],
    "tuples": lambda X: [tuple(map(np.int64, row)) for row in X],
    "pandas": pd.Series,
    "polars": pl.Series,
    "arrow": lambda X: pa.array([[5], *X])[1:],
    "encoded": lambda X: MarkovClassifier().fit(X, [0] * len(X)).encode(X),
}


def check_form(X, form):
    y = np.arange(len(X)) % 2
    expected, model = MarkovClassifier(2).fit(X, y), MarkovClassifier(2).fit(form(X), y)
    assert model.alphabet_.tolist() == expected.alphabet_.tolist()
    agree(model.predict_joint_log_proba(form(X)), expected.predict_joint_log_proba(X))


@pytest.mark.parametrize("form", TEXT_FORMS.values(), ids=TEXT_FORMS)
@given(st.lists(st.text("ab", max_size=30) | st.text("abéΩ😀", max_size=30), max_size=6))
def test_text_in_any_form(form, X):
    check_form(["ab", "", *X], form)


@pytest.mark.parametrize("form", INTEGER_FORMS.values(), ids=INTEGER_FORMS)
@given(st.lists(st.lists(st.sampled_from([0, 3, 255, 70_000, 2**40]), max_size=9), max_size=6))
def test_integers_in_any_form(form, X):
    check_form([[3, 0], [], *X], form)


@pytest.mark.parametrize("form", [list, np.array, pa.array, pl.Series])
def test_bytes_are_characters(form):
    check_form(["abca", "", "cb" * 20], lambda X: form([text.encode() for text in X]))


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, lambda X: pl.DataFrame(X, orient="row")])
def test_a_table_of_tokens_has_a_sequence_in_each_row(form):
    check_form([["school", "work", "work"], ["work", "none", "school"]], form)


@pytest.mark.parametrize("form", [pd.Series, pl.Series, lambda X: pa.chunked_array([X[:777], X[777:]])])
def test_arrow_strings_never_become_python_objects(form):
    X = ["ACGTTGCA" * 10 + "A" * (i % 5) for i in range(100_000)]
    model, column = MarkovClassifier().fit(X[:2], [0, 1]), form(X)
    assert peak_mb(lambda: model.predict(column)) < 3
    agree(model.predict_proba(column), model.predict_proba(X), 0)


def test_encoded_sequences_are_selected_like_an_array():
    X = ["ACGT", "GNG", "", "TTA"]
    model = MarkovClassifier(alphabet="dna").fit(X, [0, 1, 0, 1])
    encoded = model.encode(X)
    assert (len(encoded), encoded[1]) == (4, ["G", None, "G"])
    agree(model.predict_proba(encoded[[3, 1]]), model.predict_proba([X[3], X[1]]))
    assert model.predict_proba(encoded[:0]).shape == model.predict_proba([]).shape == (0, 2)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("AC", r"single string.*\[X\]"),
        (["AC", None], "Row 1 of X is None"),
        (pd.Series(["AC", None]), "Row 1 of X is None"),
        (pl.Series(["AC", None]), "Row 1 of X is None"),
        (np.array(["AC", np.nan], object), "Row 1 of X is nan"),
        ([0, 1], "Row 0 of X is 0"),
        ([["A"], ["C", None]], "Row 1 of X holds None"),
        ([[0], [1, 0.5]], "Row 1 of X holds 0.5"),
        ([[0, 1], [1, -3]], "Row 1 of X holds the negative code -3"),
        (np.array([[0, 1], [1, -1]], np.int8), "Row 1 of X holds the negative code -1"),
        (np.ones((2, 2)), "dtype float64"),
    ],
)
@pytest.mark.parametrize("alphabet", [None, "dna"])
def test_bad_sequences_are_explained(X, message, alphabet):
    model = MarkovClassifier(alphabet=alphabet).fit(["AC", "GT"], [0, 1])
    for call in (lambda: model.fit(X, [0, 1]), lambda: model.predict(X), lambda: model.encode(X)):
        with pytest.raises(ValueError, match=message):
            call()
    assert model.predict(["AC", "GT"]).tolist() == [0, 1]


def test_strings_are_refused_where_the_symbols_are_integers():
    with pytest.raises(ValueError, match="symbols are integers"):
        MarkovClassifier().fit([[0, 1], [1, 1]], [0, 1]).predict(["01"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 40}, r"10\^\d+ bytes"),
        ({"order": -1}, "'order' parameter"),
        ({"both_strands": True, "alphabet": "protein"}, "no complement"),
        ({"both_strands": True}, "no complement"),
        ({"alphabet": "aab"}, "each once"),
        ({"alphabet": 10**12}, "above the limit"),
    ],
)
def test_impossible_options_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        MarkovClassifier(**options).fit(["ab", "ba"], [0, 1])
