"""The reasons for each row of a batch, which become Python objects only when they are read."""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, overload

from bayesfast._kernels.explain import strongest
from bayesfast._typing import Positions

# It gives the names and the cells at some rows and places.
type Describer = Callable[[Positions, Positions], tuple[list[Any], list[Any]]]

_BLOCK_ROWS = 4096  # read together, since looking up cells costs a call for each column
_SHOWN_ROWS = 10


class Reason(NamedTuple):
    """One part of a row that favours the target of an `Explanation`.

    Attributes
    ----------
    name : str or column label
        A column, a word, or a position in a sequence with its symbol, such as "4:G".
    value : object
        The cell as it was given, how often the word occurs, or the symbol or k-mer.
    contribution : float
        What it adds to the log-odds. Always positive.

    Examples
    --------
    >>> "{} is {}, which adds {:.1f}".format(*Reason("amount", 950, 2.31))
    'amount is 950, which adds 2.3'
    """

    name: Any
    value: Any
    contribution: float


class Reasons(Sequence[list[Reason]]):
    """A list of `Reason` for each row. It reads and compares as a list of those lists, and `list` makes it one."""

    __slots__ = ("_blocks", "_describe", "_selection")

    def __init__(self, selection: strongest.Selection, describe: Describer) -> None:
        self._selection = selection
        self._describe = describe
        self._blocks: dict[int, list[list[Reason]]] = {}  # those that were indexed, by their first row

    def _block_from(self, start: int) -> Iterable[list[Reason]]:
        return self._blocks.get(start) or self._selection.lists(Reason, self._describe, start, _BLOCK_ROWS)

    def __len__(self) -> int:
        return self._selection.n_rows

    @overload
    def __getitem__(self, row: int) -> list[Reason]: ...
    @overload
    def __getitem__(self, row: slice) -> list[list[Reason]]: ...
    def __getitem__(self, row: int | slice) -> list[Reason] | list[list[Reason]]:
        n_rows = self._selection.n_rows
        if isinstance(row, slice):
            return [self[each] for each in range(n_rows)[row]]
        if not -n_rows <= (row := operator.index(row)) < n_rows:
            raise IndexError(f"There is no row {row}; the reasons are for {n_rows}.")
        row %= n_rows
        start = row - row % _BLOCK_ROWS
        if (block := self._blocks.get(start)) is None:
            block = self._blocks[start] = list(self._selection.lists(Reason, self._describe, start, _BLOCK_ROWS))
        return block[row - start]

    def __iter__(self) -> Iterator[list[Reason]]:
        return itertools.chain.from_iterable(map(self._block_from, range(0, len(self), _BLOCK_ROWS)))

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, list | Reasons) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # without the rest of X

    def __repr__(self) -> str:
        lines = list(map(repr, self[:_SHOWN_ROWS]))
        if len(self) > _SHOWN_ROWS:
            lines.append(f"... and {len(self) - _SHOWN_ROWS} more rows")
        return "[" + ",\n ".join(lines) + "]"
