"""A frame is read the same at every size, whatever its library, its dtypes and its columns' names."""

import datetime
import re

import dask.dataframe
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import bayesfast as bf
from bayesfast._input import numeric, numeric_frames
from bayesfast.diagnostics import gaussian_report
from tests.input.containers import INTEGERS, ArrowStream, arrow_backed, categorical, dictionaries, frames_of, sparse
from tests.support import ALL, agree, close, counts

each = pytest.mark.parametrize
Y4 = [0, 0, 1, 1]
WHOLE = [1, 0, 1, 1]
HOLED = [1, 0, None, 1]
TENTHS = [0.1, 0.0, 0.3, 0.1]
DAYS = [datetime.date(2020, 1, day) for day in (1, 2, 3, 4)]

PANDAS_COLUMNS = [
    *(pd.Series(WHOLE, dtype=dtype) for dtype in ["?", "i1", "u2", "i2", "i4", "i8", "u8", "O", "complex"]),
    *(pd.Series(TENTHS, dtype=dtype) for dtype in ["f2", "f4", "f8", "Float32", "float[pyarrow]", "Sparse[float32]"]),
    *(
        column
        for values in (WHOLE, HOLED, [True, False, True, True], [True, False, None, True])
        for column in (
            pd.Series(pd.array(values)),
            pd.Series(categorical(values)),
            sparse(values),
            arrow_backed(pa.array(values)),
            arrow_backed(dictionaries(values)),
            arrow_backed(pa.array(values).dictionary_encode("encode")),
        )
    ),
    *(pd.Series(TENTHS).astype(pd.SparseDtype(dtype, 0)) for dtype in ["f4", "f8", "i1"]),
    pd.Series(TENTHS, dtype="f4").astype("category"),
    pd.Series(pd.to_datetime(DAYS)),
    pd.Series(pd.to_datetime(DAYS, utc=True)),
    pd.Series(["1", "2", "x", "1"]),
    pd.Series(pd.cut([1, 2, 3, 4], 2)),
]
POLARS_COLUMNS = [
    *(
        pl.Series(values).cast(dtype)
        for values in (WHOLE, HOLED)
        for dtype in [pl.Boolean, pl.Int8, pl.UInt16, pl.Int16, pl.Int64, pl.UInt64, pl.Int128, pl.Decimal(9, 2)]
    ),
    *(pl.Series(TENTHS, dtype=dtype) for dtype in [pl.Float32, pl.Float64]),
    pl.Series(DAYS),
    pl.Series([None] * 4),
    pl.Series(["1", "2", "x", "1"], dtype=pl.Categorical),
    pl.Series([[1]] * 4),
]


def outcome(job):
    try:
        result = job()
    except ValueError as error:
        if not re.search("[Cc]olumn '|Complex data", str(error)):
            raise  # only a refusal of the frame's content is an outcome
        return str(error)
    assert result.size
    return result.dtype, result.round(5).tolist()


def assert_read_alike_by_every_route(frame):
    names = list(frame.columns)
    train = pd.DataFrame(np.arange(4 * len(names), dtype="f4").reshape(4, -1) / 40, columns=names)
    models = [bf.GaussianNB(var_smoothing=1e3).fit(train, Y4), bf.BernoulliNB(binarize=0.1).fit(train, Y4)]

    def outcomes():
        scored = [outcome(lambda: model.predict_proba(X)) for model in models for X in (frame, frame[2:3])]  # noqa: B023
        return [*scored, outcome(lambda: bf.GaussianNB().fit(frame, Y4).theta_)]

    quick = outcomes()
    if not isinstance(quick[0], str):
        numbers = pd.DataFrame({name: [float(value) for value in frame[name]] for name in names})
        close(quick[0][1], models[0].predict_proba(numbers), 2e-5)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numeric, "_QUICK_FRAME", 0)
        assert outcomes() == quick
        patch.setattr(numeric_frames, "_SMALL_FRAME", 0)
        assert outcomes() == quick
        patch.setattr(numeric_frames, "whole_frame", lambda frame, library: None)
        assert outcomes() == quick


@each(("library", "columns"), [(pd, PANDAS_COLUMNS), (pl, POLARS_COLUMNS)], ids=["pandas", "polars"])
def test_each_dtype_is_read_alike_by_every_route(library, columns):
    companions = [library.Series(np.array(WHOLE, dtype)) for dtype in ("?", "i8", "f4")]
    for other in companions:
        frame = library.DataFrame({"a": other})
        close(bf.GaussianNB().fit(frame, Y4).theta_, [[0.5], [1]])
    for column in columns:
        assert_read_alike_by_every_route(library.DataFrame({"a": column}))
        for other in companions:
            assert_read_alike_by_every_route(library.DataFrame({"a": column, "b": other}))


@each(("library", "columns"), [(pd, PANDAS_COLUMNS), (pl, POLARS_COLUMNS)], ids=["pandas", "polars"])
@given(data=st.data())
def test_any_mix_of_dtypes_is_read_alike_by_every_route(library, columns, data):
    chosen = data.draw(st.lists(st.integers(0, len(columns) - 1), min_size=2, max_size=3))
    assert_read_alike_by_every_route(library.DataFrame({f"c{j}": columns[at] for j, at in enumerate(chosen)}))


@each("name", [name for name in INTEGERS if frames_of(a=INTEGERS[name]([1])) and name != "arrow decimal"])
@each("n_rows", [1, 5, 140_000])
def test_the_drop_ins_read_every_frame_and_refuse_its_nulls(name, n_rows):
    X = np.arange(2 * max(n_rows, 4)).reshape(-1, 2) % 7
    model = bf.GaussianNB().fit(pd.DataFrame(X[:4], columns=["a", "b"]), Y4)
    a, b = X[:n_rows].T
    expected = bf.GaussianNB().fit(X[:4], Y4).predict_proba(X[:n_rows])
    assert expected[0, 0] > 0.9
    for frame in frames_of(a=INTEGERS[name](a.tolist()), b=b):
        close(model.predict_proba(frame), expected)
    for frame in frames_of(a=INTEGERS[name]([*a.tolist(), None]), b=np.append(b, 0)):
        with pytest.raises(ValueError, match=f"NaN in row {n_rows}, column 'a'"):
            model.predict(frame)


TABULAR = {
    "batch": lambda table: table.to_batches()[0],
    "reader": lambda table: table.to_reader(),
    "structs": lambda table: table.to_struct_array(),
    "dataset": pyarrow.dataset.dataset,
    "stream": ArrowStream,
    "lazy": lambda table: pl.LazyFrame(table),
    "narwhals": nw.from_native,
    "dask": lambda table: dask.dataframe.from_pandas(table.to_pandas(), npartitions=2),
}


@each("form", TABULAR.values(), ids=TABULAR)
def test_every_tabular_object_keeps_its_column_names(form):
    X, y = counts()
    table = pa.table(dict(zip("abc", X.T, strict=True)))
    reordered = table.select(["c", "a", "b"])
    for name in ALL:
        model = getattr(bf, name)().fit(form(table), y)
        assert model.feature_names_in_.tolist() == ["a", "b", "c"]
        assert model.predict(form(table)).tolist() == getattr(bf, name)().fit(X, y).predict(X).tolist()
        with pytest.raises(ValueError, match="same order"):
            model.predict(form(reordered))
    model = bf.NaiveBayes().fit(form(table), y)
    agree(model.predict_proba(form(reordered)), model.predict_proba(table))
    assert str(gaussian_report(form(table), y)) == str(gaussian_report(table.to_pandas(), y))


@each("name", ["format", "tocsr", "toarray", "sparse", "dtype", "shape", "keys", "data", "collect_schema", "to_pylist"])
def test_a_column_may_be_named_like_an_attribute(name, monkeypatch):
    X, y = counts()
    frame = pd.DataFrame(X, columns=[name, "b", "c"]).astype({"b": int})
    for limit in (1 << 18, 0):
        monkeypatch.setattr(numeric_frames, "_SMALL_FRAME", limit)
        for kind in (bf.MultinomialNB, bf.GaussianNB, bf.NaiveBayes):
            close(kind().fit(frame, y).predict_proba(frame), kind().fit(X, y).predict_proba(X))
    with pytest.warns(UserWarning, match="without feature names"):
        bf.MultinomialNB().fit(X, y).predict(frame)
    texts = pd.DataFrame({name: [b"aa", b"aa", b"bb", b"bb"]})
    assert bf.TextClassifier().fit(texts, Y4).predict(texts).tolist() == Y4
    single = pd.DataFrame({name: Y4})
    assert bf.metrics.roc_auc_score(single, single, sample_weight=single + 1) == 1


@each("dtype", ["bool", "int8", "int64", "float32", "float64"])
def test_sparse_columns_equal_dense_ones(dtype):
    X, y = counts()
    dense = pd.DataFrame(X, columns=list("abc")).astype(dtype)
    stored = dense.astype(pd.SparseDtype(dtype, np.zeros(1, dtype).item()))
    for frame in (stored, stored.assign(a=dense.a), dense.astype(pd.SparseDtype(dtype, np.ones(1, dtype).item()))):
        for kind in (bf.MultinomialNB, bf.GaussianNB, bf.NaiveBayes):
            agree(kind().fit(frame, y).predict_proba(frame), kind().fit(dense, y).predict_proba(dense))
    assert scipy.sparse.issparse(bf.MultinomialNB().fit(stored, y).explain(stored).contributions)


@each("edges", [[0, 2, 9], [0.0, 2.0, 9.0], [0.5, 2, 9]])
def test_bins_are_categories_in_frames_records_and_files(edges, tmp_path):
    def binned(values):
        return pd.DataFrame({"bin": pd.cut(values, edges)})

    bf.save(bf.NaiveBayes(alpha=1.0).fit(binned([1, 2, 3, 4]), Y4), tmp_path / "model")
    model = bf.load(tmp_path / "model")
    whole, holed = binned([1, 4]), binned([1, 4, np.nan])
    for X in (whole, holed, whole.astype(whole.bin.cat.categories.dtype), holed.astype(object)):
        close(model.predict_proba(X)[:2, 0], [0.75, 0.25])
        close(model.predict_proba(X.to_dict("records")[0])[:, 0], [0.75])


def test_series_in_a_dict_must_share_their_index():
    column = pd.Series([1.0, 2, 3, 4])
    with pytest.raises(ValueError, match="'a' and 'b' of X have different indexes"):
        bf.NaiveBayes().fit({"a": column, "b": column[::-1]}, Y4)


def test_an_integer_beyond_any_float_is_refused_by_row():
    with pytest.raises(ValueError, match="Column 'a' .* in row 1"):
        bf.NaiveBayes({"a": "gaussian"}).fit({"a": [1, 10**400, 2, 3]}, Y4)


def test_two_columns_of_one_name_are_refused():
    with pytest.raises(ValueError, match="two columns named 'a'"):
        bf.NaiveBayes().fit(pa.table([Y4, Y4], names=["a", "a"]), Y4)


def test_polars_categories_are_not_asked_for_as_arrow(monkeypatch):
    """polars before 1.34 fails to export them."""
    column = pl.Series(["aa", "aa", "bb", "bb"], dtype=pl.Categorical)
    monkeypatch.setattr(pl.Series, "__arrow_c_stream__", lambda *args: pytest.fail("exported"))
    for model, X in [
        (bf.NaiveBayes(), column.to_frame()),
        (bf.TextClassifier(), column),
        (bf.MarkovClassifier(), column),
    ]:
        assert model.fit(X, column).predict(X).tolist() == column.to_list()
