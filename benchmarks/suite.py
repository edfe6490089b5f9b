"""The asv suite. Each job gets a class, on one shape that is small enough to run on every commit."""

import tracemalloc

from threadpoolctl import threadpool_limits

import bayesfast as bf

from .jobs import JOBS
from .jobs.job import OURS, Job
from .timing import best_times

_FEWEST_ROWS = 4000  # enough for a full-rank QDA on the widest shape
_WITH_SCALING = (
    "GaussianNB.predict_proba",
    "QDA.predict_proba",
    "QDA.fit",
    "MultinomialNB.predict_proba",
    "Markov.predict_proba",
    "Text.predict_proba",
)


def _benchmark(job: Job) -> type:
    rows, *others = job.shapes[len(job.shapes) // 2]
    shape = (min(rows, max(rows // 10, _FEWEST_ROWS)), *others)

    class Benchmark:
        repeat, rounds, warmup_time = (5, 20, 1.0), 3, 0.05

        def setup(self, *peer: str) -> None:
            bf.set_num_threads(1)
            threadpool_limits(1)
            self.calls = job.prepare(*shape)

        def time_bayesfast(self) -> None:
            self.calls[OURS]()

        def track_peak_memory(self) -> int:
            """What the call itself allocates. The process's own peak would be that of making the data."""
            self.calls[OURS]()
            tracemalloc.start()
            self.calls[OURS]()
            return max(tracemalloc.get_traced_memory()[1], 100_000)  # less is noise

        track_peak_memory.unit = "bytes"

        if job.peers:

            def time_peer(self, peer: str) -> None:
                self.calls[peer]()

            def track_speed_up(self, peer: str) -> float:
                ours, theirs = best_times(self.calls[OURS], self.calls[peer], seconds=0.01)
                return theirs / ours

            time_peer.params = track_speed_up.params = list(job.peers)
            time_peer.param_names = track_speed_up.param_names = ("peer",)
            track_speed_up.unit = "times faster"

        if job.name in _WITH_SCALING:

            def track_two_threads(self) -> float:
                call = job.prepare(rows, *others)[OURS]
                one, two = best_times(call, bf.threads(2)(call))
                return one / two

            track_two_threads.unit = "times faster than one"

    Benchmark.__name__ = Benchmark.__qualname__ = job.name.replace(".", "_")
    return Benchmark


globals().update({benchmark.__name__: benchmark for benchmark in map(_benchmark, JOBS)})
