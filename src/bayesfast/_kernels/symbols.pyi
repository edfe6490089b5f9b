from collections.abc import Sequence

from numpy.typing import ArrayLike

class Coder:
    def __init__(self, size: int, maps: Sequence[tuple[ArrayLike, ArrayLike]]) -> None: ...
    @property
    def size(self) -> int: ...
    @property
    def bits(self) -> int: ...
