"""Each row's reasons: its strongest positive contributions, with the cells as they were given."""

import datetime
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp

import bayesfast as bf
from tests.input.containers import INTEGERS, STRINGS, frames_of
from tests.models.test_explanations import CASES, CLASSES, FRAME
from tests.support import ALL, close, counts, peak_mb
from tests.taxonomy.references import evolved, reads_from


def by_sorting(explanation, k):
    rows = (explanation.top(row, 10**9) for row in range(len(explanation.baseline)))
    return [[(name, value) for name, value in row if value > 0][:k] for row in rows]


def without_cells(reasons):
    return [[(reason.name, reason.contribution) for reason in row] for row in reasons]


@pytest.mark.parametrize(("model", "rows"), CASES, ids=lambda value: type(value).__name__)
def test_reasons_are_the_strongest_contributions_for_the_target(model, rows):
    explanation = model.explain(rows)
    assert any(explanation.reasons())
    for k in (0, 1, 2, 10**30):
        assert without_cells(explanation.reasons(k)) == by_sorting(explanation, k)


@pytest.mark.filterwarnings("ignore:self.within_class_std_dev_")
@pytest.mark.parametrize(("n_rows", "n_columns"), [(1, 70), (7, 3), (4100, 3), (45, 70), (9, 1100)])
def test_ties_go_to_the_earlier_column_at_any_shape(isa, n_rows, n_columns):
    X = np.random.default_rng(0).integers(-3, 4, (n_rows, n_columns))
    model = bf.NearestCentroid().fit(np.outer([-0.5, -0.5, 0.5, 0.5], np.ones(n_columns)), [0, 0, 1, 1])  # weights of 1
    for k in (3, 40):
        want = [[(f"x{j}", row[j]) for j in np.argsort(-row, kind="stable")[:k] if row[j] > 0] for row in X]
        for given in (X, sp.csr_array(X)):
            assert [[reason[:2] for reason in row] for row in model.explain(given, 1, 0).reasons(k)] == want


@pytest.mark.parametrize("name", ALL)
def test_a_numeric_model_quotes_the_cells_of_any_container(name):
    X, y = counts()
    X = X.astype(int)
    model = getattr(bf, name)().fit(pd.DataFrame(X, columns=list("abc")), y)
    for library in (pd.DataFrame, pl.DataFrame, pa.table):
        reasons = model.explain(library(dict(zip("abc", X.T, strict=True)))).reasons()
        assert any(reasons)
        assert all(each.value == X[i, "abc".index(each.name)] for i, row in enumerate(reasons) for each in row)


def test_a_sparse_cell_that_is_stored_twice_is_one_reason():
    model = bf.MultinomialNB().fit([[5, 0, 1], [0, 5, 1]], ["a", "b"])
    twice = sp.csr_array(([1, 2, 4], [1, 0, 1], [0, 3]), shape=(1, 3))
    unsorted = sp.csr_array(([5, 2], [1, 0], [0, 2]), shape=(1, 3))
    for X in (twice, unsorted):
        assert model.explain(X).reasons() == [[("x1", 5, pytest.approx(5 * np.log(6)))]]


def payments(n=3000):
    rng = np.random.default_rng(0)
    y = rng.random(n) < 0.4
    start = datetime.datetime(2024, 3, 4)
    columns = {
        "card": np.where(rng.random(n) < 0.2 + 0.6 * y, "web", "chip").tolist(),
        "count": rng.poisson(2 + 3 * y).tolist(),
        "age": [None if is_missing else 0.5 + i % 7 for i, is_missing in enumerate(rng.random(n) < 0.1 + 0.6 * y)],
        "time": [start + datetime.timedelta(hours=int(hour)) for hour in rng.integers(0, 24 - 16 * y)],
    }
    return columns, y


@pytest.mark.parametrize(
    "container",
    [
        dict,
        lambda columns: pd.DataFrame(columns, index=np.arange(len(columns["card"]))[::-1]),
        lambda columns: pd.DataFrame(columns).astype({"card": "category", "time": "datetime64[ns]"}),
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: dict(pd.DataFrame(columns).items()),
        lambda columns: columns | {"time": np.array(columns["time"], "datetime64[ns]")},
        lambda columns: pl.DataFrame(columns).lazy(),
        pa.table,
        lambda columns: [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
    ],
)
def test_strings_numbers_holes_and_times_are_quoted_as_given(container):
    columns, y = payments()
    model = bf.ScorecardClassifier().fit(pd.DataFrame(columns), y)
    columns["card"][0] = " WEB"
    reasons = model.explain(container(columns), target=True).reasons(4)
    assert {reason.name for row in reasons for reason in row} == set(columns)
    assert ("card", " WEB") in [reason[:2] for reason in reasons[0]]
    for i, row in enumerate(reasons):
        for name, value, _ in row:
            given = columns[name][i]
            assert pd.isna(value) if given is None else (pd.Timestamp(value) if name == "time" else value) == given
            assert name != "count" or type(value) is int


@pytest.mark.parametrize(
    ("values", "container"),
    [
        *((["Oslo", "Lima", "Oslo", "Lima", None, "Lima", "Oslo", "Oslo"], each) for each in STRINGS.values()),
        *(([3, 8, 3, 8, None, 8, 3, 3], each) for each in INTEGERS.values()),
    ],
)
def test_every_kind_of_column_is_quoted(values, container):
    model = bf.NaiveBayes(alpha=1).fit({"x": values}, np.arange(8) % 2)
    for X in [{"x": container(values)}, *frames_of(x=container(values))]:
        quoted = [[reason.value for reason in row] for row in model.explain(X).reasons()]
        assert quoted == [[] if value is None else [value] for value in values]


@pytest.mark.parametrize("kind", [bf.NaiveBayes, bf.ScorecardClassifier])
def test_one_dict_gets_the_reasons_of_its_row_in_a_batch(isa, kind):
    model = kind().fit(FRAME, CLASSES)
    records = [{name: cell for name, cell in row.items() if cell == cell} for row in FRAME.to_dict("records")]
    assert [model.explain(record).reasons()[0] for record in records] == model.explain(records).reasons()
    assert without_cells(model.explain(records).reasons()) == without_cells(model.explain(FRAME).reasons())
    with pytest.raises(ValueError, match="'age' of X has infinity in row 1"):
        model.explain([records[0], records[1] | {"age": np.inf}])


def test_later_edits_of_x_do_not_reach_the_reasons():
    X, y = counts()
    frame = pd.DataFrame(X, columns=list("abc"))
    record, stored = dict(frame.iloc[0]), sp.csr_array(X)
    cases = [(bf.NaiveBayes().fit(frame, y), rows) for rows in (frame, record)]
    cases += [(bf.NaiveBayes().fit(X, y), X), (bf.GaussianNB().fit(X, y), X), (bf.MultinomialNB().fit(X, y), stored)]
    before = [list(model.explain(rows).reasons()) for model, rows in cases]
    explanations = [model.explain(rows) for model, rows in cases]
    X[:] = stored.data[:] = frame.iloc[:, :] = -1
    record.clear()
    assert [explanation.reasons() for explanation in explanations] == before


@pytest.mark.parametrize("options", [{}, {"tfidf": True}, {"binary": True}, {"estimator": bf.BernoulliNB()}])
@pytest.mark.parametrize("padding", [0, 400])
def test_a_word_is_quoted_by_its_count(options, padding):
    others = " ".join(f"w{i}" for i in range(padding, 0, -1))  # enough of them are sorted in another way
    text = bf.TextClassifier(**options).fit([f"win cash now {others}", f"lunch now {others}"], ["spam", "ham"])
    reasons = text.explain([f"Win {others} cash, Cash! lunch", ""], "spam").reasons(2)
    assert [sorted(repr(reason[:2]) for reason in row) for row in reasons] == [["('cash', 2)", "('win', 1)"], []]


def test_a_position_is_quoted_by_its_symbol():
    chain = bf.MarkovClassifier(0).fit([["up", "up", "down"], ["down", "down"]], ["rise", "fall"])
    assert [reason[:2] for reason in chain.explain([["down", "odd", "up"]], "rise").reasons()[0]] == [("2:up", "up")]


def test_a_read_is_quoted_by_its_kmers():
    sequences, lineages = evolved()[:2]
    reads = reads_from(sequences)
    explanation = bf.TaxonomyClassifier().fit(sequences, lineages).explain(reads)
    assert without_cells(explanation.reasons()) == by_sorting(explanation, 3)
    assert any(explanation.reasons())
    for read, row in zip(reads, explanation.reasons(), strict=True):
        assert all(read[int(name.split(":")[0]) :][:8].upper() == kmer for name, kmer, _ in row)


def test_the_result_reads_as_a_list_of_lists():
    X, y = counts(5000)
    explanation = bf.GaussianNB().fit(X, y).explain(X)
    reasons = explanation.reasons(2)
    plain = list(reasons)
    assert [reasons[row] for row in np.arange(-5000, 5000)] == 2 * plain
    assert plain == reasons == pickle.loads(pickle.dumps(reasons)) == pickle.loads(pickle.dumps(explanation)).reasons(2)
    assert (len(reasons), reasons[4090:10:-7]) == (5000, plain[4090:10:-7])
    assert reasons != plain[::-1]
    assert pd.DataFrame(X).assign(why=reasons)["why"].tolist() == plain
    assert json.loads(json.dumps(plain[0][0]._asdict())).keys() == {"name", "value", "contribution"}
    assert repr(reasons).startswith("[[Reason(name='x")
    with pytest.raises(IndexError, match="no row 5000"):
        reasons[5000]
    for k in (-1, 1.5, "3"):
        with pytest.raises(ValueError, match="'k' parameter of reasons"):
            explanation.reasons(k)


def test_memory_follows_neither_the_classes_nor_the_empty_columns():
    rng = np.random.default_rng(0)
    many = bf.GaussianNB.from_parameters(rng.normal(size=(3000, 2)), np.ones((3000, 2)), np.ones(3000))
    X = rng.normal(size=(5000, 2))  # their scores would take 120 MB
    with bf.threads(2):
        assert peak_mb(lambda: many.explain(X).reasons()) < 15
    close(many.explain(X[:400]).versus, many.predict_top(X[:400], 2)[0][:, 1])
    wide = sp.csr_array(([1, 2], [5, 999_999], [0, 1, 2]), shape=(2, 10**6))
    model = bf.MultinomialNB().fit(wide, [0, 1])
    assert peak_mb(lambda: model.explain(wide).reasons()[1]) < 1
    assert model.explain(wide).reasons()[1][0].name == "x999999"
