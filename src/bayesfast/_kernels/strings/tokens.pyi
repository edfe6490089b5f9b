from collections.abc import Callable
from typing import Self

from bayesfast._kernels.input.batches import Batch
from bayesfast._kernels.strings.vocabulary import Vocabulary
from bayesfast._typing import Array, Codes, Floats

class Folding:
    def __new__(cls, fold: Callable[[str], tuple[bytes, bool, bool]], lowers: bool) -> Self: ...

class Tokenizer:
    def __new__(cls, folding: Folding, stop_words: Vocabulary, shortest: int, longest: int) -> Self: ...
    def count(self, batch: Batch, words: Vocabulary, grow: bool) -> tuple[Floats, Codes, Array]: ...
    def count_one(self, document: str, words: Vocabulary) -> tuple[Floats, Codes, Array]: ...
