"""Exact additive explanations. Every model's log-odds are a baseline plus one term for each part of a row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from bayesfast._input.constraints import integer_from, require_valid
from bayesfast._input.labels import as_column, positions_in, read_labels, show_labels
from bayesfast._parameters.contributions import ClassPair
from bayesfast._typing import Array, Floats, Positions


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why a model prefers one class to another: baseline + a row's contributions = its log-odds.

    Attributes
    ----------
    baseline : ndarray of shape (n_samples,)
        What the priors and other constants contribute.
    contributions : ndarray, sparse array or list of ndarray
        Shaped like X; for text, a column for each word; for sequences, one array each. Positive favours `target`.
    target, versus : ndarray of shape (n_samples,)
        The classes compared in each row.
    names : sequence
        The name of each column or, for sequences, each row's symbols.

    Examples
    --------
    >>> from bayesfast import TextClassifier
    >>> model = TextClassifier().fit(["win cash now", "lunch now"], ["spam", "ham"])
    >>> [word for word, _ in model.explain(["Cash for lunch? Cash!"]).top(0, 2)]
    ['cash', 'lunch']
    """

    baseline: Floats
    contributions: Any
    target: Array
    versus: Array
    names: Any

    def top(self, row: int = 0, k: int = 5) -> list[tuple[Any, float]]:
        """One row's largest contributions, whether for the target or against it.

        Parameters
        ----------
        row : int, default=0
            The position of the row.
        k : int, default=5
            The most contributions to return.

        Returns
        -------
        list of (name, float)
            Each contribution with the name of its column, word or position, the largest in size first.
        """
        require_valid("top", "k", k, integer_from(0))
        if not -len(self.baseline) <= row < len(self.baseline):
            raise IndexError(f"There is no row {row}; the explanation has {len(self.baseline)}.")
        if isinstance(self.contributions, csr_array):
            entries = self.contributions[[row]]
            columns, values = entries.indices, entries.data
        else:
            columns, values = np.arange(len(self.contributions[row])), self.contributions[row]
        order = np.argsort(-np.abs(values), kind="stable")[:k]
        if isinstance(self.contributions, list):
            symbols = self.names[row]
            return [(f"{i}:{'?' if symbols[i] is None else symbols[i]}", float(values[i])) for i in order]
        return [(self.names[columns[i]], float(values[i])) for i in order]

    def __repr__(self) -> str:
        lines = [f"Explanation of {len(self.baseline)} rows"]
        for row in range(min(len(self.baseline), 5)):
            reasons = "".join(f", {name!r} {value:+.3g}" for name, value in self.top(row, 3))
            lines.append(f"  {self.target[row]} over {self.versus[row]}: baseline {self.baseline[row]:+.3g}{reasons}")
        return "\n".join(lines)


def _named_classes(labels: Any, classes: Array, n_rows: int, name: str) -> Positions:
    present, codes = read_labels(as_column([labels] if np.ndim(labels) == 0 else labels, name), name)
    positions = positions_in(classes, present)
    if (positions < 0).any():
        raise ValueError(
            f"{name} names {show_labels(present[positions < 0])}, but the classes are {show_labels(classes)}."
        )
    if len(codes) not in (1, n_rows):
        raise ValueError(f"{name} has {len(codes)} labels for {n_rows} rows. Give one label, or one for each row.")
    return np.resize(positions[codes].astype(np.intp), n_rows)


def compared_classes(scores: Floats, classes: Array, target: Any, versus: Any) -> ClassPair:
    if len(classes) < 2:
        raise ValueError("An explanation compares two classes, but the model has only one.")
    first = scores.argmax(axis=1) if target is None else _named_classes(target, classes, len(scores), "target")
    if versus is not None:
        return ClassPair(first, _named_classes(versus, classes, len(scores), "versus"))
    rivals = np.nan_to_num(scores, copy=False)
    rivals[np.arange(len(scores)), first] = -np.inf
    return ClassPair(first, rivals.argmax(axis=1))
