"""The asv suite. Each case gets a class, on one shape that is small enough to run on every commit."""

import tracemalloc

from threadpoolctl import threadpool_limits

import bayesfast as bf

from .cases import CASES
from .cases.case import OURS, Case
from .timing import best_times

_MIN_ROWS = 4000  # enough for a full-rank QDA on the widest shape
_TRACKED_ON_TWO_THREADS = (
    "GaussianNB.predict_proba",
    "QDA.predict_proba",
    "QDA.fit",
    "MultinomialNB.predict_proba",
    "Markov.predict_proba",
    "Text.predict_proba",
    "Scorecard.fit_large",
    "Taxonomy.classify",
)
# asv starts a new history when a method's version changes, and by default that is a hash of its source.
# Change one of these only when its method comes to measure something else.
_VERSIONS = {
    "time_bayesfast": "95e566ea6a4f18aee7c3db09b54847c365038761a0dac6436ad7eca17010be95",
    "time_peer": "cdbe18af38843bcb43bff96ba1633c34574c1560a0fb9194a611689d34ea074f",
    "track_peak_memory": "d9743c782da5976a26c21ec89547984ce7a0973caece722705183bc321ade635",
    "track_speed_up": "2d6ca899c264b2a7c79b8dc35841be6173efe2ecd859fa3f411e64f69dac5a9a",
    "track_two_threads": "e42970fc6f8478cbac372be5d884cb7a2eb48a3940b6a1850d0d1f46a4e38e0f",
}


def _benchmark(case: Case) -> type:
    rows, *others = case.shapes[len(case.shapes) // 2]
    shape = (min(rows, max(rows // 10, _MIN_ROWS)), *others)

    class Benchmark:
        repeat = (5, 20, 1.0)  # 5 to 20 samples, in about a second
        rounds = 3
        warmup_time = 0.05

        def setup(self, *peer: str) -> None:
            bf.set_num_threads(1)
            threadpool_limits(1)
            self.calls = case.prepare(*shape).calls

        def time_bayesfast(self) -> None:
            self.calls[OURS]()

        def track_peak_memory(self) -> int:
            """The call's own allocations. The process's peak memory would measure making the data instead."""
            self.calls[OURS]()
            tracemalloc.start()
            self.calls[OURS]()
            return max(tracemalloc.get_traced_memory()[1], 100_000)  # less is noise

        track_peak_memory.unit = "bytes"

        if case.peers:

            def time_peer(self, peer: str) -> None:
                self.calls[peer]()

            def track_speed_up(self, peer: str) -> float:
                ours, theirs = best_times(self.calls[OURS], self.calls[peer], seconds=0.01)
                return theirs / ours

            time_peer.params = track_speed_up.params = list(case.peers)
            time_peer.param_names = track_speed_up.param_names = ("peer",)
            track_speed_up.unit = "times faster"

        if case.name in _TRACKED_ON_TWO_THREADS:

            def track_two_threads(self) -> float:
                call = case.prepare(rows, *others).calls[OURS]
                one, two = best_times(call, bf.threads(2)(call))
                return one / two

            track_two_threads.unit = "times faster than one"

    for method, version in _VERSIONS.items():
        if hasattr(Benchmark, method):
            getattr(Benchmark, method).version = version
    Benchmark.__name__ = Benchmark.__qualname__ = case.name.replace(".", "_")
    return Benchmark


globals().update({benchmark.__name__: benchmark for benchmark in map(_benchmark, CASES)})
