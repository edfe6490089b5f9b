"""What every column's distribution does."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, Self, TypeAlias

from bayesfast._input.columns import Column
from bayesfast._records import Record
from bayesfast._typing import Array, Floats, Positions

Alpha: TypeAlias = float | Literal["auto"]


class Distribution(Record, ABC):
    """log p(x | class) = `log_likelihoods` + `log_shared`. A missing cell adds 0 to both."""

    name: ClassVar[str]

    @classmethod
    @abstractmethod
    def estimate(cls, statistics: Any, alpha: Alpha) -> Self | None:
        """None for a column that says nothing. A class that never had the column gets its overall distribution."""

    def read(self, column: Column) -> Array:
        """The cells, as the kernel and the two methods below take them."""
        return column.numbers()

    @abstractmethod
    def log_likelihoods(self, cells: Array, classes: Positions) -> Floats:
        """What each cell adds to the score of one class, given for each row."""

    def log_shared(self, cells: Array) -> Floats | None:
        """The rest of each cell's log-likelihood, which is the same for all classes. None if there is no rest."""
        return None
