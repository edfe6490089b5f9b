"""Every model gives one answer, whatever holds the data."""

from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayesfast as bf
from tests.support import ALL, agree, close, counts, proba


@pytest.mark.parametrize("name", ALL)
def test_memory_layouts_agree(name, tmp_path):
    X, y = counts()
    want = proba(getattr(bf, name)(), X, y)
    np.save(tmp_path / "x.npy", X)
    y.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)
    for V in (
        np.load(tmp_path / "x.npy", mmap_mode="r"),
        np.asfortranarray(X),
        X[::-1].copy()[::-1],
        np.repeat(X, 2, 1)[:, ::2],
        X.astype(">f8"),
        X.astype(np.uint8),
        unaligned,
    ):
        agree(proba(getattr(bf, name)(), V, y), want)


@pytest.mark.parametrize("name", ALL)
def test_nullable_frames_equal_arrays(name):
    X, y = counts()
    df = pd.DataFrame(X, columns=list("abc")).astype({"a": "Int64", "b": "Float64"})
    m = getattr(bf, name)().fit(df, pd.Series(y == 1, dtype="boolean"))
    agree(m.predict_proba(df), proba(getattr(bf, name)(), X, y == 1))
    with pytest.raises(ValueError, match="same order"):
        m.predict(df[list("cba")])
    df.loc[3, "a"] = pd.NA
    with pytest.raises(ValueError, match="NaN in row 3, column 'a'"):
        m.predict(df)


@pytest.mark.parametrize("name", ALL)
def test_nan_and_infinity_are_refused(name):
    X, y = counts()
    m = getattr(bf, name)().fit(X, y)
    for bad in (np.nan, np.inf):
        X[-1, -1] = bad
        with pytest.raises(ValueError, match="(NaN|infinity) in row 59, column 2"):
            m.predict(X)
        with pytest.raises(ValueError, match="(NaN|infinity) in row 59, column 2"):
            getattr(bf, name)().fit(X, y)


@pytest.mark.parametrize("name", ALL)
def test_labels_round_trip_and_ties_go_to_the_first_class(name):
    X = np.repeat(counts(12)[0], 2, axis=0)
    for labels in ([2**62, -7], ["zebra", "ant"], [True, False]):
        got = getattr(bf, name)().fit(X, labels * 12).predict(X)
        assert got.tolist() == [min(labels)] * 24


@pytest.mark.parametrize("name", ALL)
def test_a_memory_mapped_model_scores_from_threads(name, tmp_path):
    X, y = counts()
    m = getattr(bf, name)().fit(X, y)
    joblib.dump(m, tmp_path / "m")
    with ThreadPoolExecutor(2) as pool:
        parts = list(pool.map(joblib.load(tmp_path / "m", mmap_mode="r").predict_proba, np.split(X, 6)))
    close(np.vstack(parts), m.predict_proba(X))


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("rows", [1, 50, 20_000])
def test_frames_of_any_size_are_checked_alike(library, rows):
    X = np.random.default_rng(0).normal(size=(20_000, 3)).round(2)
    columns, y = dict(zip("abc", X.T, strict=True)), (X[:, 0] > 0).astype(int)
    frame = library.DataFrame(columns)
    model = bf.GaussianNB().fit(frame, y)
    expected = bf.GaussianNB().fit(X, y).predict_proba(X)
    assert (expected.argmax(axis=1) == y).mean() > 0.9
    close(model.predict_proba(frame[:rows]), expected[:rows])
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "c"]][:rows])
    with pytest.raises(ValueError, match="NaN in row 0, column 'b'"):
        model.predict(library.DataFrame(columns | {"b": np.full(len(X), np.nan)})[:rows])
    with pytest.warns(UserWarning, match="fitted without feature names"):
        bf.GaussianNB().fit(X, y).predict(frame[:rows])
