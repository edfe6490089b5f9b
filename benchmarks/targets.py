"""Time each job beside its peer, on one thread, and print the speed-ups against their targets.

python -m benchmarks.targets [--shapes] [pattern]
"""

import argparse
import re
import statistics

from threadpoolctl import threadpool_limits

import bayesfast as bf

from .jobs import JOBS
from .jobs.job import OURS, Job
from .timing import best_times, require_same


def measure(job: Job, shape: tuple[int, ...]) -> list[float]:
    """The best seconds of bayesfast and of the peer, timed in turns once their results are seen to agree."""
    calls = job.prepare(*shape)
    ours, peer = calls[OURS], calls[job.peers[0]]
    if job.same_result:
        require_same(ours(), peer(), f"{job.name} {shape}")
    return best_times(ours, peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only the jobs whose names match")
    parser.add_argument("--shapes", action="store_true", help="also print each shape's times")
    arguments = parser.parse_args()
    print(f"Instruction set: {bf.runtime_info()['isa']}\n")
    print("| Job | Peer | Speed-up | Range | Target |\n|---|---|---|---|---|")
    with bf.threads(1), threadpool_limits(1):
        for job in JOBS:
            if job.target is None or not re.search(arguments.pattern, job.name):
                continue
            times = [measure(job, shape) for shape in job.shapes]
            ratios = [peer / ours for ours, peer in times]
            mean = statistics.geometric_mean(ratios)
            verdict = "" if mean >= job.target else " (missed)"
            cells = [
                job.name,
                job.peers[0],
                f"{mean:.3g}",
                f"{min(ratios):.3g} to {max(ratios):.3g}",
                f"{job.target:.3g}{verdict}",
            ]
            print("|", " | ".join(cells), "|", flush=True)
            for shape, (ours, peer) in zip(job.shapes, times, strict=True) if arguments.shapes else ():
                print(f"|   {shape} | {peer * 1e3:.4g} ms | {peer / ours:.3g} | {ours * 1e3:.4g} ms | |")


if __name__ == "__main__":
    main()
