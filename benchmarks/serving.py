"""What a service needs: one-row latency, scaling over threads and rows, flat memory and a quick import.

python -m benchmarks.serving
"""

import subprocess
import sys
import threading
import time
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import bayesfast as bf

from . import data
from .peers import GAUSSIANS, in_onnx_runtime, sklearn_model
from .timing import best_times


def _percentiles(call: Callable[[], Any]) -> tuple[float, float]:
    times = []
    end = time.perf_counter() + 1
    while (start := time.perf_counter()) < end:
        call()
        times.append(time.perf_counter() - start)
    p50, p99 = np.percentile(times, [50, 99]) * 1e6
    return p50, p99


@contextmanager
def _two_busy_threads(call: Callable[[], Any]) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        while not done.is_set():
            call()

    with ThreadPoolExecutor(2) as pool:
        for _ in range(2):
            pool.submit(repeat)
        try:
            yield
        finally:
            done.set()


def latency() -> None:
    print(
        "| One row, 32 columns, 10 classes | Library | p50 µs | p99 µs | Beside two busy threads: "
        "p50 | p99 |\n|---|---|---|---|---|---|"
    )
    X, y = data.gaussian(20_000, 32, 10)
    row = X[:1]
    for label, name in GAUSSIANS.items():
        ours, theirs = getattr(bf, name)().fit(X, y), sklearn_model(name).fit(X, y)
        for library, score in [
            ("bayesfast", ours.predict_proba),
            ("scikit-learn", theirs.predict_proba),
            ("ONNX Runtime", in_onnx_runtime(theirs, X)),
        ]:
            alone = _percentiles(lambda score=score: score(row))
            with _two_busy_threads(lambda score=score: score(row)):
                beside = _percentiles(lambda score=score: score(row))
            print(f"| {label} | {library} |", " | ".join(f"{value:.3g}" for value in (*alone, *beside)), "|")


def scaling() -> None:
    print("\n| Two threads against one | Internal pool | Two callers |\n|---|---|---|")
    X, y = data.gaussian(100_000, 32, 50)
    for label, name in GAUSSIANS.items():
        model = getattr(bf, name)().fit(X, y)

        def on(n_threads: int, rows: Any = X, model: Any = model) -> None:
            with bf.threads(n_threads):
                model.predict(rows)

        with ThreadPoolExecutor(2) as pool:
            one, internal, callers = best_times(
                lambda: on(1), lambda: on(2), lambda: list(pool.map(on, [1, 1], np.split(X, 2))), rounds=5
            )
        print(f"| {label} | {one / internal:.2f} | {one / callers:.2f} |")


def _working_memory(call: Callable[[], Any]) -> int:
    tracemalloc.start()
    result = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak - np.asarray(result).nbytes


@bf.threads(1)
def growth() -> None:
    print("\n| Ten times the rows | Times the time | Working memory, kB | For a tenth of the rows |\n|---|---|---|---|")
    X, y = data.gaussian(4_000_000, 32, 10)
    jobs = {
        label: (getattr(bf, name)().fit(X[:20_000], y[:20_000]).predict_proba, X) for label, name in GAUSSIANS.items()
    }
    jobs["AUC"] = (bf.metrics.roc_auc_score, *data.scored(20_000_000))
    for label, (function, *arrays) in jobs.items():
        calls = partial(function, *arrays), partial(function, *(array[: len(array) // 10] for array in arrays))
        large, small = best_times(*calls)
        sizes = " | ".join(f"{_working_memory(call) / 1e3:,.0f}" for call in calls)
        print(f"| {label} | {large / small:.1f} | {sizes} |")


def memory() -> None:
    import psutil  # asv imports this module, in an environment without it

    X, y = data.gaussian(1000, 32, 10)
    model = bf.GaussianNB().fit(X, y)
    good, bad = X[:1], X[:1] * np.nan
    process = psutil.Process()
    for label, row, count in [("scored", good, 10_000_000), ("refused", bad, 1_000_000)]:
        for calls in (count // 100, count):  # the first pass warms up the allocator
            before = process.memory_info().rss
            for _ in range(calls):
                with suppress(ValueError):
                    model.predict_proba(row)
        print(
            f"\nResident memory grew by {(process.memory_info().rss - before) / 1e3:.0f} kB over {count:,} {label} "
            "rows."
        )


def importing() -> None:
    code = "import numpy, time; start = time.perf_counter(); import bayesfast; print(time.perf_counter() - start)"
    seconds = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))
    print(f"\nImporting bayesfast adds {seconds * 1e3:.0f} ms to NumPy's import.")


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in (latency, scaling, growth, memory, importing):
            part()
