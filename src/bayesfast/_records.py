"""Records: the frozen dataclasses that a model file can hold.

A record's fields are its format, and their annotations say what a loaded value must look like::

    @dataclass(frozen=True)
    class Counts(Record, record="counts"):
        weight: ClassWeights
        per_class: Annotated[Floats, Shape("classes", "features")]

A named size, such as "classes", must be the same wherever it appears in one model.
"""

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from bayesfast._typing import Array, Floats

RECORD_TYPES: dict[str, type[Record]] = {}


def as_key(name: Any) -> Any:
    """A NaN equals nothing, so it can serve as a key only if it is always the same object."""
    return np.nan if isinstance(name, float) and name != name else name


class Record:
    """The base of records. Nothing changes one, or any array in it, once it is made."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    record_name: ClassVar[str | None] = None  # None for a class that no file may hold

    def __init_subclass__(cls, record: str | None = None, **others: Any) -> None:
        super().__init_subclass__(**others)
        cls.record_name = record
        if record is not None:
            RECORD_TYPES.setdefault(record, cls)

    def field_values(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def check(self) -> None:
        """Raise a ValueError if fields that are each well formed do not agree. Only loading calls this."""

    def __getstate__(self) -> dict[str, Any]:
        return self.field_values()  # without the tables that cached properties have derived

    def __setstate__(self, fields: dict[str, Any]) -> None:
        for name, value in fields.items():
            if type(value) is dict:  # pickle makes a new object of each NaN
                fields[name] = {as_key(key): item for key, item in value.items()}
        vars(self).update(fields)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class Shape:
    """An array without NaN. Each axis is a named size, a number, or None for any size."""

    def __init__(self, *axes: str | int | None, kinds: str = "iuf", non_negative: bool = False) -> None:
        self.axes = axes
        self.kinds = kinds  # NumPy's letters for the dtypes allowed
        self.non_negative = non_negative  # and finite


@dataclass(frozen=True)
class Length:
    """A collection whose length is a named size. With `distinct`, no item occurs twice."""

    size: str
    distinct: bool = False


@dataclass(frozen=True)
class OwnSizes:
    """A part whose sizes are its own, except for the classes. It has this many features, if they are given."""

    features: int | None = None


type ByClass = Annotated[Floats, Shape("classes")]
type ByFeature = Annotated[Floats, Shape("features")]
type ByClassAndFeature = Annotated[Floats, Shape("classes", "features")]
type ClassWeights = Annotated[Floats, Shape("classes", non_negative=True)]
type FeatureMatrix = Annotated[Floats, Shape("features", "features")]
type ClassLabels = Annotated[Array, Shape("classes", kinds="biufmMUO"), Length("classes", distinct=True)]
