"""The asv suite: one class for each job, timing bayesfast beside its peers on one thread."""

from threadpoolctl import threadpool_limits

import bayesfast as bf

from .jobs import JOBS, OURS, Job


def _benchmark(job: Job) -> type:
    class Benchmark:
        params = (job.shapes, [OURS, *job.peers])
        param_names = (job.axes, "library")
        timeout = 300

        def setup(self, shape: tuple[int, ...], library: str) -> None:
            bf.set_num_threads(1)
            threadpool_limits(1)
            self.call = job.prepare(*shape)[library]

        def time_call(self, shape: tuple[int, ...], library: str) -> None:
            self.call()

    Benchmark.__name__ = Benchmark.__qualname__ = job.name.replace(".", "_")
    return Benchmark


globals().update({benchmark.__name__: benchmark for benchmark in map(_benchmark, JOBS)})
