from collections.abc import Sequence
from typing import Literal

from bayesfast._kernels.batches import Batch
from bayesfast._kernels.rules import Rule
from bayesfast._kernels.symbols import Coder
from bayesfast._kernels.trie import Trie
from bayesfast._typing import Array, Codes, Floats

class Scorer:
    @property
    def n_features(self) -> int: ...
    @property
    def n_classes(self) -> int: ...
    def cost(self, count: float, cells: float) -> float: ...
    def score(self, batch: Batch, rule: Rule, out: Array, cells: float) -> None: ...
    def score_plain(self, X: object, rule: Rule, keep_single_precision: bool) -> Array | None: ...

class TermScorer(Scorer):
    def __init__(
        self,
        name: Literal["product", "square", "distance"],
        a: Floats,
        bias: Floats,
        *,
        b: Floats | float = 0.0,
        centre: Floats | None = None,
        threshold: float | None = None,
        absent: Floats | None = None,
        vetoes: tuple[Array, Array] | None = None,
        relative: bool = False,
        reads_sparse: bool = True,
    ) -> None: ...

class GivenScorer(Scorer):
    def __init__(self, n_classes: int) -> None: ...

class QuadraticScorer(Scorer):
    def __init__(self, means: Floats, whitening: Sequence[Floats], bias: Floats) -> None: ...

class CategoryScorer(Scorer):
    def __init__(self, entries: Floats, starts: Codes, bias: Floats) -> None: ...

class MarkovScorer(Scorer):
    def __init__(
        self,
        trie: Trie,
        log_probabilities: Floats,
        log_escapes: Floats,
        bias: Floats,
        coder: Coder,
        reverse: Coder | None,
        from_start: bool,
        interpolated: bool,
        step: int,
    ) -> None: ...

class MixedScorer(Scorer):
    def __init__(
        self,
        counts: Sequence[int],
        a: Floats,
        b: Floats,
        constants: Floats,
        tail_slopes: Floats,
        tail_offsets: Floats,
        curves: Sequence[tuple[Floats, Floats, Floats, float, float]],
        categories: object,
        bias: Floats,
    ) -> None: ...
