from collections.abc import Callable, Iterator
from typing import Any, TypeVar, final

from bayesfast._typing import Floats, Positions

_Entry = TypeVar("_Entry")

@final
class Selection:
    @property
    def n_rows(self) -> int: ...
    def lists(
        self,
        kind: type[_Entry],
        describe: Callable[[Positions, Positions], tuple[list[Any], list[Any]]],
        start: int,
        count: int,
    ) -> Iterator[list[_Entry]]: ...

def of_matrix(contributions: Floats, k: int) -> Selection: ...
def of_runs(contributions: Floats, starts: Positions, k: int) -> Selection: ...
