"""What a model holds. A writer replaces it as a whole, so a reader needs no lock."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from bayesfast._errors import TooLittleData
from bayesfast._records import ClassLabels, ClassWeights, Length, Record, Shape
from bayesfast._typing import Array

# The names that lead to a field through nested records, such as ("priors", "logs").
type FieldPath = tuple[str, ...]


@dataclass(frozen=True)
class Schema(Record, record="schema"):
    """The classes and columns of a model's input."""

    classes: ClassLabels
    n_features: Annotated[int, Length("features")] | None = None  # None where rows have no columns, as in text
    feature_names: Annotated[Array, Shape("features", kinds="OU")] | None = None
    single_precision: bool = False  # whether every batch was float32
    classes_may_repeat: bool = False  # in partial_fit's `classes`, because they did on the first call

    def check(self) -> None:
        if not len(self.classes):
            raise ValueError("there are no classes")

    def with_columns(self, names: list[Any]) -> Self:
        """With a mixed table's columns. As in scikit-learn, only strings count as feature names."""
        are_strings = names and all(isinstance(name, str) for name in names)
        return replace(self, n_features=len(names), feature_names=np.array(names, object) if are_strings else None)


@dataclass(frozen=True)
class PriorChange(Record, record="prior_change"):
    """What `with_priors` did, for the models whose later batches must know that the likelihoods came first."""

    before: ClassWeights | None  # the priors that the user had chosen for fitting, if any
    after: ClassWeights


@dataclass(frozen=True)
class Summary[S]:
    """All that a model keeps of its training rows."""

    schema: Schema
    statistics: S
    prior_change: PriorChange | None = None


@dataclass(frozen=True)
class Derivation:
    """How the parameters follow from the statistics, so that a file can leave them out."""

    hyperparameters: Mapping[str, Any]  # as they were in fitting
    changed_fields: frozenset[FieldPath] = frozenset()  # since then


@dataclass(frozen=True, eq=False)
class FittedState[S, P: Record]:
    schema: Schema
    parameters: P | None  # None while there is a pending error
    statistics: S | None = None  # None for a wrapper, and for a model made from parameters
    pending_error: TooLittleData | None = None  # raised on scoring, until enough rows have been seen
    prior_change: PriorChange | None = None
    derivation: Derivation | None = None  # None if the parameters do not follow from the statistics
    # Filled on first use. Packed tables belong to one instruction set, so no copy or pickle takes them along.
    predictors: dict[str, Any] = field(init=False, default_factory=dict)
    shown_attributes: dict[str, Any] = field(init=False, default_factory=dict)

    @property
    def usable_parameters(self) -> P:
        if self.parameters is None:
            raise copy.copy(self.pending_error) or NotFittedError()
        return self.parameters

    def with_parameters(self, parameters: P) -> Self:
        derivation = self.derivation
        if derivation is not None:
            changed = derivation.changed_fields.union(_changed_fields(self.parameters, parameters))
            # A field that is changed as a whole covers those inside it.
            outermost = {path for path in changed if not any(path[:end] in changed for end in range(len(path)))}
            derivation = replace(derivation, changed_fields=frozenset(outermost))
        return replace(self, parameters=parameters, derivation=derivation)

    def with_fields(self, **changes: Any) -> Self:
        """With other values in some fields of the parameters."""
        return self.with_parameters(replace(self.usable_parameters, **changes))

    def with_statistics(self, statistics: S | None) -> Self:
        """With other statistics for the next `partial_fit`, and the same parameters until then."""
        return replace(self, statistics=statistics, derivation=None)

    def with_schema(self, **changes: Any) -> Self:
        """Hyperparameters may refer to the old labels, so the parameters can no longer be derived."""
        return replace(self, schema=replace(self.schema, **changes), derivation=None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"predictors": {}, "shown_attributes": {}}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        parameters = copy.deepcopy(self.parameters, memo)  # itself, unless it holds an estimator
        return self if parameters is self.parameters else replace(self, parameters=parameters)


@dataclass(frozen=True, eq=False)
class Draft:
    """The attributes that a user has assigned to a model that was never fitted. An unfitted model has none."""

    attributes: Mapping[str, Any]
    predictors: dict[str, Any] = field(init=False, default_factory=dict)

    def require(self, name: str) -> Any:
        if name not in self.attributes:
            raise NotFittedError(f"This model has no {name!r}. Call 'fit', or assign it.")
        return self.attributes[name]

    @property
    def has_rows(self) -> Array:
        """Every class of such a model is possible."""
        return np.ones(len(self.require("classes_")), bool)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"predictors": {}}


def _changed_fields(old: Any, new: Any) -> Iterator[FieldPath]:
    if old is new:
        return
    if not isinstance(old, Record) or type(old) is not type(new):
        yield ()
        return
    for name, value in old.field_values().items():
        yield from ((name, *path) for path in _changed_fields(value, getattr(new, name)))
