"""What a scorecard tells people: explanations, tables and importances."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SelectFromModel

import bayesfast as bf
from bayesfast._parameters.scorecard.features import Levels
from tests.scorecard.random_models import (
    COLUMNS,
    array_model,
    feature,
    intervals,
    mixed_features,
    mixed_model,
    mixed_records,
    model_of,
    random_parameters,
    reference_scores,
)
from tests.support import agree, close

RECORDS = mixed_records(200)


def labels_of(only_feature):
    model = model_of(random_parameters([only_feature], [only_feature.column]))
    return model.tables()["bin"][1:].tolist()


@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_contributions_add_up_to_the_log_odds(n_classes):
    model = mixed_model(n_classes)
    scores = reference_scores(model, RECORDS)
    rows = np.arange(len(RECORDS))
    for classes in ({}, {"target": 0}, {"target": rows % n_classes, "versus": 1}):
        explanation = model.explain(RECORDS, **classes)
        log_odds = scores[rows, explanation.target] - scores[rows, explanation.versus]
        agree(explanation.baseline + explanation.contributions.sum(axis=1), log_odds)
    assert explanation.names == COLUMNS


def test_a_pair_is_split_evenly_between_its_columns():
    contributions = mixed_model(terms=[(0, 4)]).explain(RECORDS, 1, 0).contributions
    amount, city = COLUMNS.index("amount"), COLUMNS.index("city")
    agree(contributions[:, amount], contributions[:, city], 0)
    close(np.delete(contributions, [amount, city], axis=1), 0, 0)


def test_an_explanation_is_shaped_like_the_frame():
    model = mixed_model(3)
    want = pd.DataFrame(model.explain(RECORDS).contributions, columns=COLUMNS)
    names = COLUMNS[-2::-1]
    frame = pd.concat([pd.DataFrame(RECORDS)[names]] * 100)
    explanation = model.explain(frame)
    assert explanation.names == names
    agree(explanation.contributions, np.tile(want[names], (100, 1)), 0)
    assert model.explain(frame[:0]).contributions.shape == (0, len(names))
    with pytest.raises(ValueError, match="'age' of X has infinity in row 0"):
        model.explain(frame.assign(age=np.inf))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_reader_can_add_up_a_row_from_the_tables(n_classes):
    model = mixed_model(n_classes, terms=[(1, -1), (3, -1), (4, -1), (6, -1), (7, -1), (1, 5), (6, 4)])
    row = {"age": 30, "shop": 5, "city": "Oslo", "flag": True, "when": pd.Timestamp("2024-01-03 09:30")}
    lines = [
        ("intercept", ""),
        ("age", "(20, 30]"),
        ("shop (exact)", "5"),
        ("city", "Bern, Oslo"),
        ("when (weekday)", "Wednesday"),
        ("when (hour)", "09:00-09:59"),
        ("age × flag", "(20, 30] × True"),
        ("when (weekday) × city", "Wednesday, Thursday × Oslo"),
    ]
    tables = pd.DataFrame(model.tables())
    assert list(tables) == ["term", "bin", "rows", "class", "weight"]
    scores = tables.set_index(["term", "bin"]).sort_index().loc[lines].groupby("class")["weight"].sum()
    assert scores.index.tolist() == ([1] if n_classes == 2 else [0, 1, 2])
    scores = scores.reindex(range(n_classes), fill_value=0).to_numpy()
    close(model.predict_proba(row)[0], np.exp(scores) / np.exp(scores).sum())
    close(tables.groupby(["term", "class"])["rows"].sum(), 1000)


def test_intervals_are_written_with_few_digits():
    assert labels_of(intervals("x", [-0.0, 12.5, 30, 100 / 3, 1234567])) == [
        "(-inf, 0]",
        "(0, 12.5]",
        "(12.5, 30]",
        "(30, 33.33]",
        "(33.33, 1234567]",
        "(1234567, inf)",
        "missing",
    ]
    assert labels_of(intervals("x", [], has_missing=False)) == ["(-inf, inf)"]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), unique=True, min_size=1).map(sorted))
def test_written_edges_stay_apart_and_near_their_values(edges):
    written = [float(re.split("[(,]", label)[1]) for label in labels_of(intervals("x", edges, False))[1:]]
    assert written == sorted(set(written))
    close(written, edges, atol=0, rtol=1e-3)


def test_categories_cannot_be_mistaken_for_each_other_or_for_missing_cells():
    assert labels_of(feature(Levels, "x", True, 4, ["", "a", "a, b", "missing"])) == [
        "''",
        "a",
        "'a, b'",
        "'missing'",
        "missing",
    ]
    merged_bins = np.array([0, 0, *[1] * 1999], np.int32)
    assert labels_of(feature(Levels, "x", True, 2000, list(range(2000)), merged_bins=merged_bins)) == [
        "0, 1",
        "the other 1,998 known values, missing",
    ]


def test_a_model_without_terms_lists_its_intercept():
    model = mixed_model(terms=[])
    tables = model.tables()
    assert tables["term"].tolist() == ["intercept"]
    close(tables["weight"], np.diff(model.predict_log_proba(RECORDS[0])[0]))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_importances_share_out_each_tables_spread(n_classes):
    model = array_model([[0, 1], [0], [5], [2]], n_classes, terms=[(0, -1), (0, 1), (2, -1)])
    spreads = {}
    for term, lines in pd.DataFrame(model.tables()).groupby("term"):
        weights = lines["weight"].to_numpy().reshape(-1, lines["class"].nunique())
        if term != "intercept":
            weights = weights if n_classes == 2 else weights - weights.mean(axis=1, keepdims=True)
            covariance = np.cov(weights.T, aweights=lines["rows"][:: weights.shape[1]], ddof=0)
            spreads[term] = np.sqrt(np.trace(np.atleast_2d(covariance)))
    want = np.array([spreads["0"] + spreads["0 × 1"] / 2, spreads["0 × 1"] / 2, spreads["2"], 0])
    close(model.feature_importances_, want / want.sum())


def test_without_terms_all_but_the_ignored_columns_matter_alike():
    close(mixed_model(terms=[]).feature_importances_, [1 / 7] * 7 + [0])
    close(model_of(random_parameters([], ["a"], terms=[], ignored=["a"])).feature_importances_, [1])


def test_importances_select_the_columns_that_matter():
    X = np.random.default_rng(0).normal(size=(600, 5))
    selector = SelectFromModel(bf.ScorecardClassifier()).fit(X, X[:, 1] + X[:, 3] > 0)
    assert selector.get_support(indices=True).tolist() == [1, 3]


def test_every_kind_of_feature_has_a_name_of_its_own():
    names = [each.name for each in mixed_features()]
    assert len(set(names)) == len(names)
