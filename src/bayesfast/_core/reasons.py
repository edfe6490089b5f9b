"""The reasons for each row of a batch, which become Python objects only when they are read."""

import itertools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, overload

from bayesfast._kernels.explain import strongest
from bayesfast._typing import Floats, Positions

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

    __slots__ = ("_blocks", "_contributions", "_describe", "_n_rows", "_places", "_rows", "_starts")

    def __init__(
        self,
        selection: tuple[Positions, Positions, Positions, Floats],
        describe: Callable[[Positions, Positions], tuple[list[Any], list[Any]]],
    ) -> None:
        """`describe` gives the names and the cells at some rows and places of a selection from `strongest`."""
        self._starts, self._rows, self._places, self._contributions = selection
        self._describe = describe
        self._n_rows = len(self._starts) - 1
        self._blocks: dict[int, list[list[Reason]]] = {}  # those that were indexed, by their first row

    def _block_from(self, start: int) -> Iterable[list[Reason]]:
        if start in self._blocks:
            return self._blocks[start]
        stop = min(start + _BLOCK_ROWS, self._n_rows)
        entries = slice(self._starts.item(start), self._starts.item(stop))
        names, cells = self._describe(self._rows[entries], self._places[entries])
        return strongest.as_lists(Reason, names, cells, self._contributions, self._starts, start, stop)

    def __len__(self) -> int:
        return self._n_rows

    @overload
    def __getitem__(self, row: int) -> list[Reason]: ...
    @overload
    def __getitem__(self, row: slice) -> list[list[Reason]]: ...
    def __getitem__(self, row: int | slice) -> list[Reason] | list[list[Reason]]:
        if isinstance(row, slice):
            return [self[each] for each in range(self._n_rows)[row]]
        if not -self._n_rows <= (row := operator.index(row)) < self._n_rows:
            raise IndexError(f"There is no row {row}; the reasons are for {self._n_rows}.")
        row %= self._n_rows
        start = row - row % _BLOCK_ROWS
        block = self._blocks.get(start) or self._blocks.setdefault(start, list(self._block_from(start)))
        return block[row - start]

    def __iter__(self) -> Iterator[list[Reason]]:
        return itertools.chain.from_iterable(map(self._block_from, range(0, self._n_rows, _BLOCK_ROWS)))

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, list | Reasons) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # without the rest of X

    def __repr__(self) -> str:
        lines = list(map(repr, self[:_SHOWN_ROWS]))
        if self._n_rows > _SHOWN_ROWS:
            lines.append(f"... and {self._n_rows - _SHOWN_ROWS} more rows")
        return "[" + ",\n ".join(lines) + "]"
