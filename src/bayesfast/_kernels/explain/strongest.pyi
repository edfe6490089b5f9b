from collections.abc import Iterator
from typing import Any, TypeAlias, TypeVar, final

from bayesfast._typing import Floats, Positions

_Entry = TypeVar("_Entry")
_Arrays: TypeAlias = tuple[Positions, Positions, Positions, Floats]

@final
class Selection: ...

def of_matrix(contributions: Floats, k: int) -> _Arrays: ...
def of_runs(contributions: Floats, starts: Positions, k: int) -> _Arrays: ...
def as_lists(
    kind: type[_Entry],
    names: list[Any],
    cells: list[Any],
    contributions: Floats,
    starts: Positions,
    start: int,
    stop: int,
) -> Iterator[list[_Entry]]: ...
