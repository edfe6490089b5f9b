from collections.abc import Callable
from typing import Self

class Folding:
    def __new__(cls, fold: Callable[[str], tuple[bytes, bool, bool]], lowers: bool) -> Self: ...
