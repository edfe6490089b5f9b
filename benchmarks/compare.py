"""Time a grid of shapes and input forms beside every peer and the hardware's limit, worst cell first.

python -m benchmarks.compare [--threads N] [--chart FILE] [pattern]

BAYESFAST_ISA chooses the instruction set.
"""

import argparse
import re
import statistics
import sys
import warnings
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import bayesfast as bf

from .cases import GRID
from .cases.case import OURS, REFERENCE, SKLEARN, Case, Shape
from .timing import best_times, require_same

GOAL = 2.0  # times faster than the fastest peer
NEAR_LIMIT = 1.5  # times the hardware's limit; a cell this quick need not reach the goal


class Result(NamedTuple):
    """One cell of the grid: a case at one shape."""

    job: str
    shape: str
    seconds: dict[str, float]  # by library
    limit: float  # the fewest seconds that memory and arithmetic allow

    @property
    def fastest_peer(self) -> str:
        return min((name for name in self.seconds if name != OURS), key=self.seconds.__getitem__)

    def speed_up(self, peer: str | None = None) -> float:
        return self.seconds[peer or self.fastest_peer] / self.seconds[OURS]

    @property
    def is_short(self) -> bool:
        return self.speed_up() < GOAL and self.seconds[OURS] > NEAR_LIMIT * self.limit


def hardware(threads: int) -> tuple[float, float]:
    """Bytes a second read from memory, and floating-point operations a second in a large matrix product."""
    parts = np.ones((threads, 40_000_000 // threads))
    left, right, product = np.ones((3, 960, 960))
    with ThreadPoolExecutor(threads) as pool:
        read, multiply = best_times(
            lambda: list(pool.map(np.max, parts)), lambda: np.matmul(left, right, product), rounds=20
        )
    return parts.nbytes / read, 2 * len(left) ** 3 / multiply


def measure(case: Case, shape: Shape, bandwidth: float, peak: float) -> Result:
    """Time bayesfast and each peer that agrees with it. Disagreeing with the reference is an error."""
    workload = case.prepare(*shape)
    cell = f"{case.name} {case.describe(shape)}"
    calls = {library: call for library, call in workload.calls.items() if library in (OURS, *case.peers)}
    ours = calls[OURS]()
    for peer in set(calls) - {OURS}:
        try:
            if case.same_result:
                require_same(ours, calls[peer](), f"{cell} against {peer}", case.tolerance)
        except AssertionError:
            if peer == REFERENCE:
                raise
            print(f"Left out, since its result differs from ours: {peer} on {cell}", file=sys.stderr)
            del calls[peer]
    seconds = dict(zip(calls, best_times(*calls.values(), rounds=3, seconds=0.01), strict=True))
    limit = max((workload.n_bytes + np.asarray(ours).nbytes) / bandwidth, workload.n_operations / peak)
    return Result(case.name, case.describe(shape), seconds, limit)


def print_table(results: list[Result]) -> None:
    print(
        "| Job | Shape | µs | Fastest peer | Speed-up | Over scikit-learn | Times the limit | "
        "|\n|---|---|---|---|---|---|---|---|"
    )
    for each in sorted(results, key=Result.speed_up):
        over_sklearn = f"{each.speed_up(SKLEARN):.1f}" if SKLEARN in each.seconds else "-"
        figures = [
            f"{each.seconds[OURS] * 1e6:,.1f}",
            each.fastest_peer,
            f"{each.speed_up():.1f}",
            over_sklearn,
            f"{each.seconds[OURS] / each.limit:.1f}",
        ]
        print("|", " | ".join([each.job, each.shape, *figures, "short" * each.is_short]), "|")


def print_summary(by_job: dict[str, list[Result]]) -> None:
    print(
        "\n| Job | Cells | Speed-up over the fastest peer: mean | least | Over scikit-learn: "
        "mean | least | Cells short |\n|---|---|---|---|---|---|---|"
    )
    for job, results in by_job.items():
        ratios = (
            [each.speed_up() for each in results],
            [each.speed_up(SKLEARN) for each in results if SKLEARN in each.seconds],
        )
        figures = [
            f"{summary(values):.1f}" if values else "-"
            for values in ratios
            for summary in (statistics.geometric_mean, min)
        ]
        print("|", " | ".join([job, str(len(results)), *figures, str(sum(each.is_short for each in results))]), "|")


def draw_chart(by_job: dict[str, list[Result]], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(7.5, 3.8), layout="constrained")
    for row, results in enumerate(by_job.values()):
        ratios = [each.speed_up() for each in results]
        ax.plot(
            ratios,
            row + np.linspace(-0.25, 0.25, len(ratios)),
            ".",
            color="C0",
            alpha=0.5,
            label=None if row else "One cell",
        )
        ax.plot(
            statistics.geometric_mean(ratios),
            row,
            "|",
            color="C3",
            markersize=20,
            markeredgewidth=3,
            label=None if row else "Geometric mean",
        )
    ax.axvline(GOAL, color="0.4", linestyle="--", label="Goal")
    ax.set(
        xscale="log",
        xlabel=f"Times faster than the fastest peer ({bf.runtime_info()['isa']})",
        yticks=range(len(by_job)),
        yticklabels=list(by_job),
    )
    ticks = [1, 2, 5, 10, 20, 50, 100, 1000, 10_000]
    ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run only the cells whose job and shape match")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with bf.threads(arguments.threads), threadpool_limits(arguments.threads):
        bandwidth, peak = hardware(arguments.threads)
        print(f"{bf.runtime_info()}; {bandwidth / 1e9:.0f} GB/s from memory, {peak / 1e9:.0f} GFLOP/s at peak.\n")
        results = [
            measure(case, shape, bandwidth, peak)
            for case in GRID
            for shape in case.shapes
            if re.search(arguments.pattern, f"{case.name} {case.describe(shape)}")
        ]
    by_job = defaultdict(list)
    for each in results:
        by_job[each.job].append(each)
    print_table(results)
    print_summary(by_job)
    if arguments.chart:
        draw_chart(by_job, arguments.chart)


if __name__ == "__main__":
    main()
