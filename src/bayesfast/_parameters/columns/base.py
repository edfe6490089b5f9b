"""What every column's distribution does."""

from abc import ABC, abstractmethod
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, Self, TypeAlias

from bayesfast._input.cell_readers import CellReader, NumberReader
from bayesfast._records import Record
from bayesfast._statistics.columns import require_in_range
from bayesfast._typing import Array, Floats, Positions

Alpha: TypeAlias = float | Literal["auto"]


class Distribution(Record, ABC):
    """log p(x | class) = `log_likelihoods` + `log_shared`. A missing cell adds 0 to both."""

    name: ClassVar[str]

    @classmethod
    @abstractmethod
    def estimate(cls, statistics: Any, alpha: Alpha) -> Self | None:
        """None for a column that says nothing. A class that never had the column gets its overall distribution."""

    @cached_property
    def cell_reader(self) -> CellReader:
        """What gives the cells, as the kernel and the two methods below take them."""
        return NumberReader(partial(require_in_range, distribution=self.name))

    @abstractmethod
    def log_likelihoods(self, cells: Array, classes: Positions) -> Floats:
        """What each cell adds to the score of one class, given for each row."""

    def log_shared(self, cells: Array) -> Floats | None:
        """The rest of each cell's log-likelihood, which is the same for all classes. None if there is no rest."""
        return None
