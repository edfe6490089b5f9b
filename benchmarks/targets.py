"""Time each job beside its peer, on one thread, and print the speed-ups against their targets.

python -m benchmarks.targets [--shapes] [pattern]
"""

import argparse
import re
import statistics

from threadpoolctl import threadpool_limits

import bayesfast as bf

from .cases import CASES
from .cases.case import OURS, Case, Shape
from .timing import best_times, require_same


def measure(case: Case, shape: Shape) -> list[float]:
    """Check that bayesfast and the first peer agree, and return the best time of each in seconds."""
    calls = case.prepare(*shape).calls
    ours, peer = calls[OURS], calls[case.peers[0]]
    if case.same_result:
        require_same(ours(), peer(), f"{case.name} {case.describe(shape)}", case.tolerance)
    return best_times(ours, peer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only the jobs whose names match")
    parser.add_argument("--shapes", action="store_true", help="also print each shape's times")
    arguments = parser.parse_args()
    print(f"Instruction set: {bf.runtime_info()['isa']}\n")
    print("| Job | Peer | Speed-up | Range | Target |\n|---|---|---|---|---|")
    with bf.threads(1), threadpool_limits(1):
        for case in CASES:
            if case.target is None or not re.search(arguments.pattern, case.name):
                continue
            times = [measure(case, shape) for shape in case.shapes]
            ratios = [peer / ours for ours, peer in times]
            mean = statistics.geometric_mean(ratios)
            verdict = "" if mean >= case.target else " (missed)"
            columns = [
                case.name,
                case.peers[0],
                f"{mean:.3g}",
                f"{min(ratios):.3g} to {max(ratios):.3g}",
                f"{case.target:.3g}{verdict}",
            ]
            print("|", " | ".join(columns), "|", flush=True)
            if arguments.shapes:
                for shape, (ours, peer) in zip(case.shapes, times, strict=True):
                    figures = f"{peer * 1e3:.4g} ms | {peer / ours:.3g} | {ours * 1e3:.4g} ms"
                    print(f"|   {case.describe(shape)} | {figures} | |")


if __name__ == "__main__":
    main()
