"""The one route from a user's input to an output: read it, split it between threads, score it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from bayesfast._input.numeric import NumericReader
from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.score.output_plan import OutputPlan
from bayesfast._scoring.scorers import Scorer
from bayesfast._threads import get_num_threads, map_all, row_blocks
from bayesfast._typing import Array, Data, Floats, Output

type Request = Output | int  # a number asks for that many of the likeliest classes

# Nanoseconds of work in a block. A hand-off costs about 60 µs, and Ctrl-C waits for the block to end.
_SHORTEST_BLOCK = 250_000
_LONGEST_BLOCK = 25_000_000
_BLOCKS_PER_THREAD = 4
_TILE_ROWS = 32
_VISITED_SCORES = 1 << 19  # 4 MB


class Input(Protocol):
    n_rows: int
    size: int
    single_precision: bool
    max_block_rows: int

    def rows(self, start: int, stop: int) -> Batch: ...
    def run_checked[Result](self, job: Callable[[Self], Result]) -> Result: ...


class Reader(Protocol):
    @property
    def takes_plain_arrays(self) -> bool: ...
    def read(self, X: Data) -> Input: ...


def rescaling(shift: Floats, slope: float = 1.0, floor: float = np.inf, scale: float = np.inf) -> Floats:
    """The step scores -> slope × gaps + shift, as an `OutputPlan` takes it.

    The gaps are max(scores - top score, -floor). A finite scale compresses them to scale × asinh(gaps / scale).
    """
    return np.concatenate([[slope, floor, scale], shift])


class Scoring(NamedTuple):
    """How a model's parameters turn rows into a score for each class."""

    scorer: Scorer
    rescalings: tuple[Floats, ...] = ()
    # A function of the checked rows that gives a number for each, to add to all its scores. Only joint scores have one.
    shared_term: Callable[[Any], Floats] | None = None


def _checked_k(k: Any) -> int:
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise ValueError(f"k is the number of classes to give for each row, so it must be an int from 1 up. Got {k!r}.")
    return int(k)


def _blocks(n_rows: int, cost: float, max_rows: int) -> list[tuple[int, int]]:
    if cost < 2 * _SHORTEST_BLOCK:
        return row_blocks(n_rows, max_rows)
    n_threads = get_num_threads()
    share = cost / (n_threads * _BLOCKS_PER_THREAD) if n_threads > 1 else cost
    rows = n_rows * min(max(share, _SHORTEST_BLOCK), _LONGEST_BLOCK) / cost
    return row_blocks(n_rows, min(-(-rows // _TILE_ROWS) * _TILE_ROWS if rows > 4 else rows, max_rows))


def for_each_block(
    job: Callable[[tuple[int, int]], None], rows: Input, scorer: Scorer, max_rows: int = 1 << 30
) -> None:
    """Share (start, stop) of the rows out among the threads, in blocks that suit the scorer's cost."""
    if rows.n_rows == 1:
        job((0, 1))
    else:
        map_all(job, _blocks(rows.n_rows, scorer.cost(rows.n_rows, rows.size), min(rows.max_block_rows, max_rows)))


@dataclass(frozen=True, slots=True)
class Predictor:
    """Everything that scoring needs. It never changes, so threads share it freely."""

    reader: Reader
    scorer: Scorer
    labels: Array  # what "likeliest" or "least_risk" chooses from
    single_precision: bool = False  # whether float32 input gives float32 output
    rescalings: tuple[Floats, ...] = ()
    loss: Floats | None = None
    row_costs: Sequence[tuple[int, int, Floats]] = ()
    shared_term: Callable[[Any], Floats] | None = None  # as in `Scoring`
    _plans: dict[Request, tuple[OutputPlan, Any]] = field(init=False, default_factory=dict)

    def rescaled(self, step: Floats) -> Self:
        return replace(self, rescalings=(*self.rescalings, step))

    def _prepare(self, output: Request) -> tuple[OutputPlan, Any]:
        """The plan for this output, and the fast path if it applies."""
        name: Output = "top" if isinstance(output, int) else output
        n_top = output if isinstance(output, int) else 0
        # Kernels run without the GIL and cannot write objects, so they write those labels' positions.
        labels = np.arange(len(self.labels)) if self.labels.dtype.hasobject else self.labels
        plan = OutputPlan(name, self.scorer.n_classes, self.rescalings, labels, self.loss, self.row_costs, n_top)
        return self._plans.setdefault(
            output, (plan, self.scorer.score_plain if self.reader.takes_plain_arrays else None)
        )

    def plan_for(self, output: Request) -> OutputPlan:
        return (self._plans.get(output) or self._prepare(output))[0]

    def run(self, X: Data, output: Request) -> Array:
        plan, fast_path = self._plans.get(output) or self._prepare(output)
        out = None if fast_path is None else fast_path(X, plan, self.single_precision)
        if (
            out is None
            and isinstance(self.reader, NumericReader)
            and (values := self.reader.quick_values(X)) is not None
        ):
            out = self.scorer.score_plain(values, plan, self.single_precision)
        if out is None:
            return self.reader.read(X).run_checked(lambda rows: self.score_rows(rows, output))
        return self.labels[out] if plan.chooses and self.labels.dtype.hasobject else out

    def top(self, X: Data, k: int) -> tuple[Array, Floats]:
        """The labels and the probabilities of each row's k likeliest classes."""
        k = min(_checked_k(k), self.scorer.n_classes)
        out = self.run(X, k)
        return self.labels.take(out[:, k:].astype(np.intp)), out[:, :k].copy()

    def scores(self, X: Data) -> Floats:
        """The scores, with any term that the classes share."""
        shared_term = self.shared_term
        if shared_term is None:
            return self.run(X, "scores")

        def with_shared_term(rows: Input) -> Floats:
            scores = self.score_rows(rows, "scores")
            scores += shared_term(rows)[:, None]
            return scores

        return self.reader.read(X).run_checked(with_shared_term)

    def visit_scores(self, rows: Input, visit: Callable[[Floats, int], None]) -> None:
        """Call `visit(scores, first row)` on each block of rows, so that no array has every row's scores."""
        plan = self.plan_for("scores")

        def visit_block(block: tuple[int, int]) -> None:
            start, stop = block
            scores = plan.new_output(stop - start, False)
            self.scorer.score(rows.rows(start, stop), plan, scores, rows.size * (stop - start) / rows.n_rows)
            visit(scores, start)

        for_each_block(visit_block, rows, self.scorer, max(_TILE_ROWS, _VISITED_SCORES // self.scorer.n_classes))

    def score_rows(self, rows: Input, output: Request) -> Array:
        plan = self.plan_for(output)
        for _, _, costs in self.row_costs:
            if len(costs) != rows.n_rows:
                raise ValueError(
                    f"A cost in the loss has {len(costs)} values, but X has {rows.n_rows} rows. Give one for each row."
                )
        as_objects = plan.chooses and self.labels.dtype.hasobject
        single = self.single_precision and rows.single_precision
        out = np.empty(rows.n_rows, self.labels.dtype) if as_objects else plan.new_output(rows.n_rows, single)

        def score_block(block: tuple[int, int]) -> None:
            start, stop = block
            part = plan.new_output(stop - start, False) if as_objects else out[start:stop]
            self.scorer.score(rows.rows(start, stop), plan, part, rows.size * (stop - start) / rows.n_rows)
            if as_objects:
                self.labels.take(part, out=out[start:stop], mode="clip")

        for_each_block(score_block, rows, self.scorer)
        return out
