"""Threads change the speed and nothing else."""

import multiprocessing
import os
import sys
import sysconfig
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

import bayesfast as bf
from bayesfast._threads import map_all
from tests.files.models import fitted_models
from tests.support import ALL, agree, counts


@pytest.mark.parametrize("name", ALL)
def test_results_are_the_same_bits_for_every_thread_count(name):
    X, y = counts(600_000)
    X = X + np.random.default_rng(0).random(X.shape) * (X > 0)  # zeros stay, or BernoulliNB would see one row
    results = []
    for n in (1, 2, 5):
        with bf.threads(n):
            results.append(getattr(bf, name)().fit(X, y).predict_log_proba(X))
    for result in results[1:]:
        agree(result, results[0], 0)


def test_work_is_shared_with_the_pool():
    meeting = threading.Barrier(3, timeout=20)
    with bf.threads(3):
        assert sorted(map_all(lambda _: meeting.wait(), range(3))) == [0, 1, 2]


def test_a_reader_during_partial_fit_sees_a_whole_model():
    X, y = counts(600)
    batches = np.split(np.arange(600), 60)
    model, twin = bf.GaussianNB().fit(X[:9], y[:9]), bf.GaussianNB().fit(X[:9], y[:9])
    whole = {twin.predict_proba(X).tobytes()} | {
        twin.partial_fit(X[rows], y[rows]).predict_proba(X).tobytes() for rows in batches
    }
    assert len(whole) == 1 + len(batches)
    with ThreadPoolExecutor(2) as pool:
        readers = [pool.submit(lambda: {model.predict_proba(X).tobytes() for _ in range(1000)}) for _ in range(2)]
        for rows in batches:
            model.partial_fit(X[rows], y[rows])
        assert all(reader.result() <= whole for reader in readers)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_pool_works_in_a_forked_child():
    test_work_is_shared_with_the_pool()
    child = multiprocessing.get_context("fork").Process(target=test_work_is_shared_with_the_pool)
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


def test_limits_nest_and_are_checked():
    bf.set_num_threads(3)
    try:
        with bf.threads(7):
            assert bf.runtime_info()["threads"] == 7
        assert bf.runtime_info()["threads"] == 3
        with pytest.raises(ValueError, match="from 1 to"):
            bf.set_num_threads(0)
    finally:
        bf.set_num_threads(None)


@pytest.mark.parametrize("name", ["risk", "minimax", "markov", "text", "table", "QuadraticDiscriminantAnalysis"])
def test_many_callers_share_one_model(name):
    model, X, _ = fitted_models()[name]
    batches = [X[:1], X[:7], X * 400]
    with bf.threads(1):
        expected = [model.predict_proba(batch) for batch in batches]
    assert np.ptp(expected[-1], axis=0).all()
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda i: np.array_equal(model.predict_proba(batches[i % 3]), expected[i % 3]), range(60)))


def test_no_writer_loses_a_batch():
    (X, y), model = counts(), bf.MultinomialNB()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: model.partial_fit(X, y, [0, 1, 2]), range(200)))
    assert model.class_count_.sum() == 200 * len(y)


def test_busy_callers_get_no_helpers():
    meeting, workers = threading.Barrier(2, timeout=20), set()

    def inner(_):
        workers.add(threading.get_ident())
        time.sleep(0.002)

    def outer(_):
        meeting.wait()
        with bf.threads(2):
            map_all(inner, range(20))
        meeting.wait()

    with bf.threads(2):
        map_all(outer, range(2))
    assert len(workers) == 2


def test_joblib_workers_share_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)  # joblib would pass it on in place of each worker's share
    limits = joblib.Parallel(2)(joblib.delayed(bf.get_num_threads)() for _ in range(2))
    assert max(limits) <= max(joblib.cpu_count() // 2, 1)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded build")
def test_the_gil_stays_off():
    fitted_models()
    assert not sys._is_gil_enabled()
