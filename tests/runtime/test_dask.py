"""Fitting and scoring by partitions, on a real cluster of two processes."""

import os
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import bayesfast as bf
from tests.files.models import NAMES, NUMBERS, READS, RECORDS, TEXTS
from tests.support import ALL, LDA, close

da, dd, db, distributed = map(pytest.importorskip, ["dask.array", "dask.dataframe", "dask.bag", "distributed"])
pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.xdist_group("cluster")]

ORDER = np.argsort(NAMES, kind="stable")  # so that partitions lack classes
X, Y = np.array(NUMBERS)[ORDER], NAMES[ORDER]
CHUNKS = (1, 0, 14, 20, 0, 13)


@pytest.fixture(scope="module", autouse=True)
def client():
    with distributed.Client(n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as client:
        yield client


@pytest.mark.parametrize(
    "model", [*(getattr(bf, name)() for name in ALL), LDA("lsqr", priors=[0.2, 0.3, 0.5])], ids=str
)
def test_arrays_give_the_model_of_one_fit(model):
    rows, weights = da.from_array(X, chunks=(CHUNKS, 2)), np.arange(48) % 5
    fitted, expected = bf.dask.fit(model, rows, da.from_array(Y, chunks=7), weights), clone(model).fit(X, Y, weights)
    close(bf.dask.predict_proba(fitted, rows).compute(), expected.predict_proba(X))
    assert np.array_equal(bf.dask.predict(fitted, rows).compute(), fitted.predict(X))
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("model", "columns"),
    [
        (bf.NaiveBayes(), list("abefg")),
        (LDA(), list("abc")),
        (bf.TextClassifier(min_df=2), "text"),
        (bf.TextClassifier(analyzer="char", ngram_range=(1, 3), max_df=0.9, max_features=40), "text"),
        (bf.MarkovClassifier(2), "read"),
    ],
    ids=str,
)
def test_dataframes_give_the_model_of_one_fit(model, columns):
    frame = pd.DataFrame(RECORDS).assign(text=TEXTS, read=READS, y=NAMES, g=np.nan).iloc[ORDER].reset_index(drop=True)
    kept = dd.from_pandas(frame, npartitions=6).query("index < 8 or index >= 16")
    frame = frame.query("index < 8 or index >= 16")
    fitted = bf.dask.fit(model, kept[columns], kept["y"])
    close(
        bf.dask.predict_proba(fitted, kept[columns]).compute(),
        clone(model).fit(frame[columns], frame["y"]).predict_proba(frame[columns]),
    )


def test_partitions_with_sparse_tables_give_the_model_of_one_fit():
    frame = pd.DataFrame({"text": [f"w{row} w{row // 3} w{row % 7}" for row in range(6000)], "y": np.arange(6000) // 4})
    parts = dd.from_pandas(frame, npartitions=3)
    fitted, expected = (
        bf.dask.fit(bf.TextClassifier(), parts.text, parts.y),
        bf.TextClassifier().fit(frame.text, frame.y),
    )
    close(fitted.predict_log_proba(frame.text[::500]), expected.predict_log_proba(frame.text[::500]))
    assert len(pickle.dumps(fitted)) < 1e6  # a dense table would take 72 MB


def test_a_partition_of_a_bag_may_lack_a_key():
    records = [{"size": row % 7 + 0.5} | ({"shop": "xy"[row % 2]} if row >= 16 else {}) for row in range(48)]
    records[32:] = [{"shop": record["shop"]} for record in records[32:]]
    fitted = bf.dask.fit(bf.NaiveBayes(), db.from_sequence(records, npartitions=3), NAMES)
    close(fitted.predict_proba(records), bf.NaiveBayes().fit(records, NAMES).predict_proba(records))


def test_a_rule_decides_on_a_bag():
    rule = bf.MinimumRiskClassifier(bf.TextClassifier(), np.eye(2, 3), actions=["this", "another"]).fit(TEXTS, NAMES)
    assert np.array_equal(bf.dask.predict(rule, db.from_sequence(TEXTS, npartitions=5)).compute(), rule.predict(TEXTS))


def test_what_cannot_be_fitted_is_explained():
    rows = da.from_array(np.where(np.arange(48)[:, None] == 17, np.nan, X), chunks=(CHUNKS, 3))
    with pytest.raises(ValueError, match="partition 3.*NaN in row 2"):
        bf.dask.fit(LDA(), rows, Y)
    with pytest.raises(ValueError, match="shrinkage='auto'"):
        bf.dask.fit(LDA("lsqr", "auto"), rows, Y)
    with pytest.raises(ValueError, match="48 rows, but y has 47"):
        bf.dask.fit(LDA(), rows, Y[1:])


def test_a_worker_lost_in_the_middle_changes_nothing(client, tmp_path):
    marker = tmp_path / "died"

    def die_once(block, block_id=None):
        if block_id[0] == 3 and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    rows = da.from_array(X, chunks=(6, 3)).map_blocks(die_once, meta=X[:0])
    fitted = client.compute(bf.dask.fit(LDA(), rows, Y, compute=False)).result(timeout=120)
    assert marker.exists()
    close(fitted.predict_proba(X), LDA().fit(X, Y).predict_proba(X))
