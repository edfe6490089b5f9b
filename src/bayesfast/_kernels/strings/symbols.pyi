from collections.abc import Sequence
from typing import Self

from numpy.typing import ArrayLike

class Coder:
    def __new__(cls, size: int, maps: Sequence[tuple[ArrayLike, ArrayLike]]) -> Self: ...
    @property
    def size(self) -> int: ...
    @property
    def bits(self) -> int: ...
