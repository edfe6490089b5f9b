"""Threads change the speed and nothing else."""

import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import bayesfast as bf
from bayesfast._threads import map_all
from tests.support import ALL, counts


@pytest.mark.parametrize("name", ALL)
def test_results_are_the_same_bits_for_every_thread_count(name):
    X, y = counts(600_000)
    X = X + np.random.default_rng(0).random(X.shape)
    results = []
    for n in (1, 2, 5):
        with bf.threads(n):
            results.append(getattr(bf, name)().fit(X, y).predict_log_proba(X))
    assert all(np.array_equal(result, results[0]) for result in results)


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
