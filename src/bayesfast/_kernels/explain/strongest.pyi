from collections.abc import Callable, Iterator
from typing import Any, final

from bayesfast._typing import Floats, Positions

@final
class Selection:
    @property
    def n_rows(self) -> int: ...
    def lists[Entry](
        self,
        kind: type[Entry],
        describe: Callable[[Positions, Positions], tuple[list[Any], list[Any]]],
        start: int,
        count: int,
    ) -> Iterator[list[Entry]]: ...

def of_matrix(contributions: Floats, k: int) -> Selection: ...
def of_runs(contributions: Floats, starts: Positions, k: int) -> Selection: ...
