"""What every column's distribution does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, Self

from bayesfast._input.cell_readers import CellReader, NumberReader
from bayesfast._records import Record
from bayesfast._statistics.columns import require_in_range
from bayesfast._typing import Array, Floats

type Alpha = float | Literal["auto"]
type Line = tuple[str, Any, Floats]  # a parameter, the cell that it is for or None, and its value in each class


class Distribution(Record, ABC):
    """log p(x | class) = the kernel's term + `log_shared`. A missing cell adds 0 to both."""

    name: ClassVar[str]

    @classmethod
    @abstractmethod
    def estimate(cls, statistics: Any, alpha: Alpha) -> Self | None:
        """None for a column that says nothing. A class that never had the column gets its overall distribution."""

    @cached_property
    def cell_reader(self) -> CellReader:
        """What gives the cells, as the kernel and `log_shared` take them."""
        return NumberReader(partial(require_in_range, distribution=self.name))

    @abstractmethod
    def listed(self) -> Iterator[Line]:
        """The parameters, as people read them."""

    def log_shared(self, cells: Array) -> Floats | None:
        """The part of each cell's log-likelihood that is the same for all classes. None if there is none."""
        return None
