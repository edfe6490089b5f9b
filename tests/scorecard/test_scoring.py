"""A scorecard's scores equal the reference's, whatever the container, the batch or the instruction set."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesfast as bf
from bayesfast import reference
from bayesfast._parameters.scorecard.features import ExactNumbers, Levels
from tests.scorecard.random_models import (
    CITIES,
    COLUMNS,
    array_model,
    feature,
    intervals,
    mixed_model,
    mixed_records,
    model_of,
    random_parameters,
    reference_scores,
)
from tests.support import agree, close

RECORDS = mixed_records(600)
FINITE = st.floats(allow_nan=False, allow_infinity=False)


def expected(model, rows):
    return reference.log_softmax(reference_scores(model, rows))


@pytest.mark.parametrize("n_classes", [2, 3, 4, 5, 9, 32, 1100])
def test_scores_equal_the_reference(isa, n_classes):
    model = mixed_model(n_classes)
    records = RECORDS[: 70 if n_classes > 100 else None]
    want = expected(model, records)
    agree(model.predict_log_proba(records), want, 1e-12)
    agree(model.predict(records), want.argmax(axis=1))


@pytest.mark.parametrize("n_classes", [2, 3, 11])
def test_a_row_has_the_same_bits_in_any_batch_and_on_any_number_of_threads(isa, n_classes):
    model = mixed_model(n_classes)
    frame = pd.DataFrame(RECORDS)
    want = model.predict_proba(frame)
    agree([model.predict_proba(record)[0] for record in RECORDS[:100]], want[:100], 0)
    agree(model.predict_proba(frame[7:40]), want[7:40], 0)
    with bf.threads(3):
        agree(model.predict_proba(pd.concat([frame] * 30)), np.tile(want, (30, 1)), 0)


def test_every_container_gives_the_same_scores():
    model = mixed_model(3)
    want = model.predict_proba(RECORDS)
    frame = pd.DataFrame(RECORDS)
    for X in [
        frame,
        frame[COLUMNS[::-1]].drop(columns="note").assign(extra=1),
        frame.astype(dict.fromkeys(["shop", "city", "flag", "when"], "category")),
        frame.convert_dtypes(),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.assign(when=frame["when"].dt.tz_localize("Asia/Tokyo")),
        frame.assign(city=frame["city"].str.upper().astype("category")),
        frame.to_dict("list"),
        pl.DataFrame(RECORDS),
        pa.Table.from_pylist(RECORDS),
    ]:
        agree(model.predict_proba(X), want, 0)
    with pytest.warns(UserWarning, match="matched by position"):
        agree(model.predict_proba(frame.to_numpy()), want, 0)


def test_frames_with_other_categories_take_turns():
    model = mixed_model()
    frame = pd.DataFrame(RECORDS)
    want = model.predict_proba(frame)
    frames = [
        frame.assign(city=frame["city"].astype(pd.CategoricalDtype(cities)))
        for cities in ([*CITIES, "Graz"], ["Graz", *CITIES[::-1]], ["Graz", 5, *CITIES])
    ]
    for position in (0, 0, 1, 2, 2, 0):
        agree(model.predict_proba(frames[position]), want, 0)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.int64, np.int8, ">f8", object])
@pytest.mark.parametrize("n_rows", [2, 33, 3000])
def test_arrays_of_any_type_and_layout_are_read(isa, dtype, n_rows):
    X = np.random.default_rng(0).normal(0, 9, (n_rows, 12)).astype(dtype)
    edges = np.linspace(-20, 20, 50)
    every_column = array_model([edges] * 12)
    some_columns = model_of(random_parameters([intervals(column, edges) for column in (7, 2)], range(12)))
    for model in (every_column, some_columns):
        for layout in (X, np.asfortranarray(X), X[::-1, ::-1]):
            agree(model.predict_log_proba(layout), expected(model, layout), 1e-12)


@given(st.lists(FINITE | st.floats(-9, 9), unique=True, max_size=40).map(sorted), st.lists(FINITE, max_size=9))
def test_numbers_at_and_beside_any_edges_find_their_bins(isa, edges, others):
    with np.errstate(over="ignore"):
        x = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), others, [np.nan, -0.0]])
    X = x[~np.isinf(x), None]
    features = [intervals(0, edges), feature(ExactNumbers, 0, True, len(edges), np.array(edges))]
    model = model_of(random_parameters(features, [0]))
    want = expected(model, X)
    close(model.predict_log_proba(X), want, 1e-12)
    explanation = model.explain(X, 1, 0)
    close(explanation.baseline + explanation.contributions[:, 0], want[:, 1] - want[:, 0], 1e-12)


def test_identifiers_may_have_a_hundred_thousand_values(isa):
    numbers = np.arange(100_000) * 3.0
    names = sorted(f"u{number:.0f}" for number in numbers)
    features = [
        feature(ExactNumbers, "id", False, len(numbers), numbers),
        feature(Levels, "user", True, len(names), names),
    ]
    model = model_of(random_parameters(features, ["id", "user"]))
    records = [{"id": number, "user": f"u{number}"} for number in range(-5, 300_100, 1001)]
    agree(model.predict_log_proba(pd.DataFrame(records).astype({"user": "category"})), expected(model, records), 1e-12)


@pytest.mark.parametrize("n_classes", [1, 2, 3])
def test_a_model_without_terms_gives_the_same_answer_to_every_row(isa, n_classes):
    for model in (mixed_model(n_classes, terms=[]), model_of(random_parameters([], COLUMNS, n_classes, terms=[]))):
        for records in (RECORDS[:1], RECORDS):
            close(model.predict_log_proba(records), expected(model, records))


def test_one_class_is_certain(isa):
    close(mixed_model(1).predict_proba(RECORDS), 1)


def test_a_feature_without_values_tells_only_whether_the_cell_is_missing():
    features = [feature(Levels, "city", True, 0, []), feature(ExactNumbers, "shop", False, 0, np.empty(0))]
    model = model_of(random_parameters(features, COLUMNS))
    agree(model.predict_log_proba(RECORDS), expected(model, RECORDS))
    assert not model.explain(RECORDS).contributions[:, COLUMNS.index("shop")].any()


def test_no_rows_give_no_scores():
    assert mixed_model(3).predict_proba(pd.DataFrame(RECORDS)[:0]).shape == (0, 3)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("amount", np.inf, "infinity"),
        ("shop", -np.inf, "infinity"),
        ("age", "old", "'old'"),
        ("age", 10**400, "10000"),
        ("age", datetime.date(2024, 1, 1), "datetime.date"),
        ("city", 3, "3"),
        ("flag", "yes", "'yes'"),
        ("when", "2024-01-01", "'2024-01-01'"),
        ("when", 1.5, "1.5"),
    ],
    ids=lambda value: str(value)[:10],
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_bad_cell_is_refused_by_column_and_row(isa, n_classes, column, value, message):
    model = mixed_model(n_classes)
    for row in (0, 555):
        with pytest.raises(ValueError, match=f"Column '{column}' of X has {message}.* in row {row}"):
            model.predict([*RECORDS[:row], RECORDS[row] | {column: value}])


def test_categories_of_the_wrong_type_are_refused():
    frame = pd.DataFrame(RECORDS).assign(city=pd.Categorical(np.arange(len(RECORDS))))
    with pytest.raises(ValueError, match="'city' of X has 0 in row 0. Its categories are like 'Bern'"):
        mixed_model().predict(frame)


def test_wrong_columns_are_refused():
    with pytest.raises(ValueError, match="X has 3 features, but ScorecardClassifier is expecting 2"):
        array_model([[0], [0]]).predict(np.ones((1, 3)))
    with pytest.raises(ValueError, match="lacks the column 'age'"):
        mixed_model().predict(pd.DataFrame(RECORDS).drop(columns="age"))
    with pytest.raises(ValueError, match="Is 'age' meant"):
        mixed_model().predict({"Age": 3})
