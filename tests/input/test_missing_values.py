"""A missing value stays missing in every container and in every role, and changes no other row."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesfast as bf
from bayesfast._input.frames import Frame
from bayesfast.diagnostics import gaussian_report
from tests.input.containers import INTEGERS, NUMBERS, STRINGS, frames_of
from tests.support import agree, close

each = pytest.mark.parametrize
X4 = np.arange(4.0)[:, None]
Y4 = [0, 0, 1, 1]
BIG = 2**60

KINDS = {
    "integers": (INTEGERS, st.integers(-3, 3) | st.integers(BIG, BIG + 3)),
    "floats": (NUMBERS, st.sampled_from([0.5, -1.25, 1e30])),
    "booleans": (NUMBERS, st.booleans()),
    "strings": (STRINGS, st.sampled_from(["", "a", "é", "longer than an inline view"])),
}


def cells(column):
    codes, values = column.distinct
    return [None if code < 0 or column.kinds[code] == "missing" else values[code] for code in codes]


@each("kind", KINDS)
@given(data=st.data())
def test_every_container_gives_back_its_cells(kind, data):
    containers, elements = KINDS[kind]
    values = data.draw(st.lists(st.none() | elements, max_size=12))
    values.insert(data.draw(st.integers(0, len(values))), data.draw(elements))
    start = data.draw(st.integers(0, len(values) - 1))
    for name, container in containers.items():
        for X in [{"c": container(values)}, *frames_of(c=container(values))]:
            frame = Frame(X)
            for first in (0, start):
                found = cells(frame.column("c", first))
                assert list(map(repr, found)) == list(map(repr, values[first:])), name
                if kind != "strings":
                    np.testing.assert_array_equal(frame.column("c", first).numbers(), np.array(values[first:], float))


@each("name", INTEGERS)
def test_a_null_rounds_no_identifier_in_a_table_of_several_blocks(name):
    model = bf.NaiveBayes({"c": "categorical"}, alpha=1.0)
    model.fit({"c": INTEGERS[name]([BIG + 1, BIG + 2] * 2 + [None] * 2)}, [0, 1] * 3)
    found = model.predict_proba({"c": INTEGERS[name]([BIG + 1, None, BIG + 2] * 22_000)})
    close(found[:, 0], [0.75, 0.5, 0.25] * 22_000)


@each("column", [pa.nulls(4), pa.nulls(4).dictionary_encode(), pl.Series([None] * 4), np.ma.masked_all(4)], ids=type)
def test_a_column_of_nothing_but_nulls_is_skipped(column):
    alone = bf.NaiveBayes().fit({"x": X4[:, 0]}, Y4).predict_proba({"x": X4[:, 0]})
    X = {"c": column, "x": X4[:, 0]}
    agree(bf.NaiveBayes().fit(X, Y4).predict_proba(X), alone)
    with pytest.raises(ValueError, match="missing label.*row 0"):
        bf.GaussianNB().fit(X4, column)


def test_masked_cells_are_skipped_in_arrays_rows_and_records():
    values = np.ma.array([[1, 7], [2, 9], [5, 8], [6, 1], [3, 2], [9, 3]], mask=np.arange(12).reshape(6, 2) % 5 == 0)
    y = [0, 0, 0, 1, 1, 1]
    holes = values.astype(float).filled(np.nan)
    expected = bf.NaiveBayes().fit(holes, y).predict_proba(holes)
    structured = np.ma.array(values.data.view("i8,i8")[:, 0], mask=values.mask.view("?,?")[:, 0])
    for X in (values, list(values), [list(row) for row in values], [{"a": a, "b": b} for a, b in values], structured):
        agree(bf.NaiveBayes().fit(X, y).predict_proba(X), expected)


@each("layout", [pa.string(), pa.string_view()])
def test_nothing_under_an_arrow_null_is_read(layout):
    if layout == pa.string():
        buffers = [np.array([0, 1, 3, 4], "i4"), b"a\xff\xfec"]
    else:
        buffers = [np.array([[1, ord("a"), 0, 0], [10**9, 0, 7, 10**9], [1, ord("c"), 0, 0]], "i4")]
    column = pa.Array.from_buffers(layout, 3, [pa.py_buffer(part) for part in [bytes([0b101]), *buffers]])
    wild_indices = pa.array(np.array([0, 10**6, 2]), mask=np.array([False, True, False]))
    for form in (column, pa.DictionaryArray.from_arrays(wild_indices, column)):
        assert cells(Frame({"c": form}).column("c")) == ["a", None, "c"]


LABELS = [(name, container, [BIG + 2, BIG + 1]) for name, container in INTEGERS.items()]
LABELS += [(name, container, ["b", "a"]) for name, container in STRINGS.items()]
LABELS += [(name, container, [True, False]) for name, container in NUMBERS.items()]


@each(("name", "container", "labels"), LABELS)
def test_labels_are_exact_and_a_missing_one_is_refused(name, container, labels):
    for repeats in (2, 600):
        X = np.arange(2.0 * repeats)[:, None] % 2
        for y in [container(labels * repeats), *frames_of(y=container(labels * repeats))]:
            assert bf.metrics.confusion_matrix(y, labels * repeats).tolist() == [[repeats, 0], [0, repeats]]
        assert bf.GaussianNB().fit(X, container(labels * repeats)).predict(X[:2]).tolist() == labels
        holed = container([*labels * (repeats - 1), None, labels[0]])
        for y in [holed, *frames_of(y=holed)]:
            with pytest.raises(ValueError, match=f"missing label.*row {2 * repeats - 2}"):
                bf.metrics.confusion_matrix(y, labels * repeats)
    with pytest.raises(ValueError, match="missing label"):
        bf.GaussianNB().partial_fit(X4, labels * 2, classes=container([*labels, None]))
    with pytest.raises(ValueError, match="missing label"):
        bf.metrics.confusion_matrix(labels, labels, labels=container([*labels, None]))
    model = bf.GaussianNB().fit(X4 % 2, labels * 2)
    assert model.score(X4 % 2, container([*labels, *labels[::-1]])) == 0.5
    with pytest.raises(ValueError, match="missing label"):
        model.score(X4, container([*labels, None, labels[0]]))


def test_an_unused_category_is_no_class():
    for y in (pd.Categorical(list("aacc"), list("cba")), pa.array(list("baacc")).dictionary_encode()[1:]):
        assert bf.GaussianNB().fit(X4, y).classes_.tolist() == ["a", "c"]


@each("labels", [[2**63 + 1, 2**63 + 2, 1, 1], [BIG + 1, BIG + 2, 1.0, 1]])
def test_a_list_of_large_labels_is_not_rounded(labels):
    assert bf.GaussianNB().fit(X4, labels).classes_.tolist() == sorted(set(labels))


def test_labels_that_no_integer_type_holds_are_refused():
    with pytest.raises(ValueError, match="Use strings"):
        bf.GaussianNB().fit(X4, [2**63 + 1, 2**63 + 2, -1, -1])


SCORE_METRICS = [
    "roc_curve",
    "roc_auc_score",
    "precision_recall_curve",
    "average_precision_score",
    "det_curve",
    "confusion_matrix_at_thresholds",
    "sweep",
    "auc_interval",
]


@each("name", INTEGERS)
def test_a_missing_weight_score_or_prior_is_refused(name):
    container = INTEGERS[name]
    close(bf.GaussianNB().fit(X4, Y4, container([1, 2, 3, 4])).class_count_, [3, 7])
    assert bf.metrics.roc_auc_score(Y4, container([1, 3, 2, 4])) == 0.75
    holed = container([1, 3, None, 4])
    with pytest.raises(ValueError, match="row 2"):
        bf.GaussianNB().fit(X4, Y4, holed)
    with pytest.raises(ValueError, match="row 2"):
        bf.GaussianNB().fit(X4, Y4).score(X4, Y4, holed)
    with pytest.raises(ValueError, match="row 2"):
        bf.metrics.confusion_matrix(Y4, Y4, sample_weight=holed)
    for metric in SCORE_METRICS:
        with pytest.raises(ValueError, match="NaN in row 2"):
            getattr(bf.metrics, metric)(Y4, holed)
    with pytest.raises(ValueError, match="NaN in row 2"):
        bf.metrics.compare_auc(Y4, [1, 2, 3, 4], holed)
    with pytest.raises(ValueError, match="priors"):
        bf.GaussianNB().fit(X4, Y4).with_priors(container([1, None]))


def test_masks_in_matrices_of_scores_and_labels_are_refused():
    truth = np.eye(3, dtype=int)
    mask = np.arange(9).reshape(3, 3) == 4
    for metric in (bf.metrics.roc_auc_score, bf.metrics.average_precision_score):
        with pytest.raises(ValueError, match="NaN"):
            metric(truth, np.ma.array(truth, mask=mask))
        with pytest.raises(ValueError, match="missing"):
            metric(np.ma.array(truth, mask=mask), truth)
    with pytest.raises(ValueError, match="NaN in row 1"):
        bf.metrics.roc_auc_score([0, 1, 2], np.ma.array(truth, mask=mask), multi_class="ovr")


def test_the_drop_ins_refuse_a_masked_cell():
    X = np.ma.array(np.arange(8).reshape(4, 2), mask=np.arange(8).reshape(4, 2) == 5)
    model = bf.GaussianNB().fit(X.data, Y4)
    for form in (X, list(X), tuple(X)):
        for use in (model.predict, lambda X: bf.MultinomialNB().fit(X, Y4), lambda X: gaussian_report(X, Y4)):
            with pytest.raises(ValueError, match="NaN in row 2, column 1"):
                use(form)


@each("name", STRINGS)
@each("kind", [bf.TextClassifier, bf.MarkovClassifier])
def test_a_missing_document_or_sequence_is_refused(kind, name):
    texts = ["aa bb", "aa aa", "cc bb", "cc cc"]
    model = kind().fit(texts, Y4)
    for X in [STRINGS[name](texts), *frames_of(text=STRINGS[name](texts))]:
        agree(kind().fit(X, Y4).predict_proba(X), model.predict_proba(texts))
    holed = STRINGS[name]([*texts[:2], None, texts[3]])
    for X in [holed, *frames_of(text=holed)]:
        with pytest.raises(ValueError, match="Row 2 .*null"):
            model.predict(X)
        with pytest.raises(ValueError, match="Row 2 .*null"):
            kind().fit(X, Y4)


def test_a_missing_symbol_is_refused():
    codes = np.ma.array([[0, 1], [1, 1], [1, 0], [0, 0]], mask=np.arange(8).reshape(4, 2) == 5)
    model = bf.MarkovClassifier().fit(codes.data, Y4)
    frame = pd.DataFrame({"a": codes.data[:, 0], "b": pd.Categorical(codes[:, 1].tolist())})
    for X in (codes, list(codes), pa.array(codes.tolist()), pl.Series(codes.tolist()), frame):
        with pytest.raises(ValueError, match="Row 2 of X holds None"):
            model.predict(X)
