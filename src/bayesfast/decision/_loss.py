"""A loss, from the forms in which users write one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np

from bayesfast._input.cells import as_array
from bayesfast._input.labels import as_column, positions_in, show_labels
from bayesfast._records import Length, Record, Shape
from bayesfast._scoring.predictor import Predictor
from bayesfast._text_table import TextTable
from bayesfast._typing import Array, Codes, Data, Floats, Positions
from bayesfast.decision._cost_columns import check_cost_column, names_a_column, read_cost_column
from bayesfast.decision._labelled_costs import LossFrame, as_floats, plain_loss

type Actions = Annotated[Array, Shape("actions", kinds="biufmMSUO"), Length("actions", distinct=True)]
type LossMatrix = Annotated[Floats, Shape("actions", "classes")]

_FORMS = "Write it as {action: {true class: cost}}, or as an array indexed [action, true class]."


def _label_array(labels: list[Any]) -> Array:
    """Labels of one type get its dtype. Mixed ones, such as 0, 1 and "review", stay as they are."""
    kinds = {np.asarray(label).dtype.kind if np.isscalar(label) else "O" for label in labels}
    return np.array(labels) if len(kinds) == 1 and kinds != {"O"} else np.fromiter(labels, object, len(labels))


def _row_of_mapping(costs: Any, classes: list[Any], action: Any) -> list[Any]:
    if not isinstance(costs, Mapping) or not costs:
        raise ValueError(f"The action {action!r} of the loss has no entry. Give it {{true class: cost}}, if only a 0.")
    if unknown := [label for label in costs if label not in classes]:
        raise ValueError(
            f"The loss of {action!r} names the unknown class {unknown[0]!r}; "
            f"the classes are {show_labels(classes)}. {_FORMS}"
        )
    missing = [label for label in classes if label not in costs and label != action]
    if missing and len(classes) > 2:
        raise ValueError(
            f"The loss of {action!r} lacks the classes {show_labels(missing)}. With more than two classes, "
            "give every cost except that of an action on its own class."
        )
    return [costs.get(label, 0) for label in classes]


def _rows_of_array(loss: Data, classes: list[Any], actions: list[Any]) -> list[list[Any]]:
    try:
        given = loss if isinstance(loss, list) else as_array(loss)
        rows: list[Any] = [row if isinstance(row, Mapping) else list(row) for row in given]
    except TypeError:
        raise ValueError(f"The loss {loss!r:.60} is not a table. {_FORMS}") from None
    if len(rows) != len(actions) or any(isinstance(row, list) and len(row) != len(classes) for row in rows):
        raise ValueError(
            f"The loss must have shape ({len(actions)}, {len(classes)}), "
            "a row for each action and a column for each true class, "
            f"but has {len(rows)} rows of lengths {sorted({len(row) for row in rows})}. "
            "If the actions are not the classes, name them with actions=."
        )
    return [
        row if isinstance(row, list) else _row_of_mapping(row, classes, action)
        for row, action in zip(rows, actions, strict=True)
    ]


def _checked_cost(cost: Any, where: str, per_row: bool) -> Floats:
    try:
        values = as_floats(cost)
    except TypeError, ValueError:
        raise ValueError(f"The cost of {where} is {cost!r:.40}. Give a number.") from None
    if values.ndim > per_row:
        remedy = (
            "Give a number, or one for each row."
            if per_row
            else "Name a column of X, or pass costs for each row to predict(X, loss=...)."
        )
        raise ValueError(f"The cost of {where} has shape {values.shape}. {remedy}")
    if not np.isfinite(values).all():
        row = f" in row {np.argmin(np.isfinite(values))}" if values.ndim else ""
        raise ValueError(f"The cost of {where} is NaN or infinite{row}. Give a finite number wherever one is missing.")
    return values


@dataclass(frozen=True)
class Loss(Record, record="loss"):
    """Costs that name columns must be read `for_rows` before the loss is applied."""

    actions: Actions
    matrix: LossMatrix  # [action, true class]
    # (action, true class, a cost for each row), added to the matrix
    row_costs: tuple[tuple[int, int, Any], ...] = ()
    # (action, true class, the name of a column of X). The matrix has 0 there
    column_costs: tuple[tuple[int, int, str], ...] = ()

    def check(self) -> None:
        n_actions, n_classes = self.matrix.shape
        if self.row_costs or not all(0 <= a < n_actions and 0 <= k < n_classes for a, k, _ in self.column_costs):
            raise ValueError("a cost is outside the loss")

    @classmethod
    def zero_one(cls, classes: Array) -> Self:
        return cls(classes, 1 - np.eye(len(classes)))

    @classmethod
    def read(cls, loss: Data, classes: Array, actions: Data = None, *, per_row: bool = False, X: Data = None) -> Self:
        """Check a user's loss. `actions` names an array's rows, or orders a mapping's keys.

        With `per_row`, a cost may have a value for each row. X, if at hand, tells a column called "5" from that number.
        """
        loss = plain_loss(loss)
        labels = classes.tolist()
        names = None if actions is None else as_column(np.fromiter(actions, object), "actions").tolist()
        if names is not None and len(set(names)) != len(names):
            raise ValueError(f"actions must name each action once; got {show_labels(names)}.")
        if isinstance(loss, LossFrame):
            loss = loss.resolved(labels, names)
        if isinstance(loss, Mapping):
            if names is not None and set(names) != set(loss):
                raise ValueError(
                    f"actions is {show_labels(names)}, but the loss has {show_labels(list(loss))}. Leave it out."
                )
            names = names or list(loss)
            if len(names) < 2:
                raise ValueError(
                    f"The loss has only the actions {show_labels(names)}, so there is nothing to decide. {_FORMS}"
                )
            rows = [_row_of_mapping(loss[action], labels, action) for action in names]
        else:
            rows = _rows_of_array(loss, labels, labels if names is None else names)
        chosen = classes if names is None else _label_array(names)
        matrix = np.zeros((len(rows), len(labels)))
        row_costs = []
        column_costs = []
        for a, (action, row) in enumerate(zip(chosen.tolist(), rows, strict=True)):
            for k, cost in enumerate(row):
                if names_a_column(cost, X):
                    column_costs.append((a, k, str(cost)))
                    continue
                if not (isinstance(cost, int | float) and abs(cost) < np.inf):
                    cost = _checked_cost(cost, f"action {action!r} on class {labels[k]!r}", per_row)
                if np.ndim(cost):
                    row_costs.append((a, k, cost))
                else:
                    matrix[a, k] = cost
        return cls(chosen, matrix, tuple(row_costs), tuple(column_costs))

    @property
    def columns(self) -> list[str]:
        """The columns of X that costs name, each once."""
        return list(dict.fromkeys(name for _, _, name in self.column_costs))

    def check_columns(self, X: Data) -> None:
        for name in self.columns:
            check_cost_column(X, name)

    def for_rows(self, X: Data) -> Self:
        """The loss with each column that it names read from X, which is `in_memory`."""
        if not self.column_costs:
            return self
        columns = {name: read_cost_column(X, name) for name in self.columns}
        read = tuple((action, true_class, columns[name]) for action, true_class, name in self.column_costs)
        return replace(self, row_costs=self.row_costs + read, column_costs=())

    def take(self, rows: Positions) -> Self:
        """The loss of some of the rows."""
        return replace(self, row_costs=tuple((a, k, costs[rows]) for a, k, costs in self.row_costs))

    def require_numbers(self) -> None:
        if self.column_costs:
            raise ValueError(
                f"A cost in the loss is {self.columns[0]!r}, but only a rule can read costs from a column. "
                "Give a number, or that column's values."
            )

    def numbered(self) -> Self:
        """The same loss, whose actions are their own positions."""
        return replace(self, actions=np.arange(len(self.actions), dtype=np.int32))

    def as_array(self) -> Array:
        """The matrix. If costs name columns, it holds objects, with each name in its place."""
        cells = self.matrix.astype(object) if self.column_costs else self.matrix
        for action, true_class, name in self.column_costs:
            cells[action, true_class] = name
        return cells

    def applied_to(self, posterior: Predictor) -> Predictor:
        self.require_numbers()
        return replace(posterior, labels=self.actions, loss=self.matrix, row_costs=self.row_costs)

    def incurred(self, actions: Codes, true_classes: Codes) -> Floats:
        """What each row's action cost."""
        self.require_numbers()
        costs = self.matrix[actions, true_classes]
        for action, true_class, by_row in self.row_costs:
            if len(by_row) != len(costs):
                raise ValueError(
                    f"A cost in the loss has {len(by_row)} values, but y has {len(costs)}. Give one for each row."
                )
            costs += np.where((actions == action) & (true_classes == true_class), by_row, 0)
        return costs

    def mean_matrix(self) -> Floats:
        """The matrix, with the mean of each cost that varies by row."""
        self.require_numbers()
        typical = self.matrix.copy()
        for action, true_class, by_row in self.row_costs:
            typical[action, true_class] += by_row.mean()
        return typical

    def right_actions(self, classes: Array) -> Codes:
        """For each class, the action of that name, or else its cheapest one."""
        named = positions_in(self.actions, classes)
        return np.where(named >= 0, named, self.mean_matrix().argmin(axis=0)).astype(np.int32)

    def table(self, classes: Array) -> TextTable:
        return TextTable.of("action \\ true class", classes.tolist(), self.actions.tolist(), self.as_array().tolist())
