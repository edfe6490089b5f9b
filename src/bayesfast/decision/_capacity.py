"""The actions of least total risk when one action can go to only so many rows."""

import numbers
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from bayesfast._input.alignment import labelled_values
from bayesfast._input.labels import show_labels
from bayesfast._scoring.predictor import Predictor
from bayesfast._threads import row_blocks
from bayesfast._typing import Array, Codes, Data, Floats, Positions
from bayesfast.decision._loss import Loss
from bayesfast.decision._rows import take_rows

_BLOCK_RISKS = 1 << 16
_FEWEST_BLOCK_ROWS = 1024


class Capacity(NamedTuple):
    action: int  # its position
    n_rows: float  # a whole number, or infinity


def read_capacity(capacity: Data, actions: Array) -> Capacity | None:
    if capacity is None:
        return None
    if (labelled := labelled_values(capacity)) is None:
        raise ValueError(
            f"capacity must map an action to a number of rows, as in {{'review': 50}}. Got {capacity!r:.40}."
        )
    (names, _), limits = labelled
    known = actions.tolist()
    for name, limit in zip(names, limits, strict=True):
        if name not in known:
            raise ValueError(f"capacity names the action {name!r}, but the rule's actions are {show_labels(known)}.")
        is_number = isinstance(limit, numbers.Real) and not isinstance(limit, bool)
        if not (is_number and limit >= 0 and (limit == np.inf or limit % 1 == 0)):
            raise ValueError(f"The capacity of {name!r} must be a whole number of rows, from 0 up. Got {limit!r:.40}.")
    if len(names) > 1:
        raise ValueError(f"capacity can limit only one action, but names {show_labels(names)}. Keep the scarcest.")
    return Capacity(known.index(names[0]), limits[0]) if names else None


def _best_other(risk: Floats, action: int) -> tuple[Codes, Floats]:
    """Each row's first action of least risk apart from this one, and how much more that risks."""
    first, *others = (other for other in range(risk.shape[1]) if other != action)
    best = np.full(len(risk), first, np.int32)
    savings = np.empty(len(risk))
    # NumPy reduces short rows slowly, so this goes by column, in blocks that stay in the cache.
    for start, stop in row_blocks(len(risk), max(_BLOCK_RISKS // risk.shape[1], _FEWEST_BLOCK_ROWS)):
        by_action = risk[start:stop].T.copy()
        least = by_action[first]
        for other in others:
            np.maximum(best[start:stop], (by_action[other] < least) * np.int32(other), out=best[start:stop])
            np.minimum(least, by_action[other], out=least)
        np.subtract(least, by_action[action], out=savings[start:stop])
    return best, savings


def _by_exact_saving(
    rows: Positions, log_proba: Floats, loss: Loss, action: int, fallbacks: Codes, rounded_saving: float
) -> Positions:
    """Rows whose savings round to one number, the largest saving first and then in their order.

    Probabilities round to 1 long before the evidence stops growing, so the remainder is summed in log space.
    """
    by_class = loss.matrix[fallbacks] - loss.matrix[action]
    for other, true_class, costs in loss.row_costs:
        by_class[:, true_class] += costs[rows] * (-1 if other == action else fallbacks == other)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_size, sign = logsumexp(log_proba, axis=1, b=by_class - rounded_saving, return_sign=True)
    sign = np.where(np.isfinite(log_size), sign, 0)
    return rows[np.lexsort((-sign * np.where(sign == 0, 0, log_size), -sign))]


def actions_within(capacity: Capacity, loss: Loss, posterior: Predictor, X: Data) -> Codes:
    """The position of each row's action. The scarce one goes to the rows where it saves the most over the next best."""
    action = capacity.action
    risk = loss.applied_to(posterior).run(X, "risk")
    chosen, savings = _best_other(risk, action)
    rows = np.flatnonzero((savings > 0) | ((savings == 0) & (action < chosen)))
    if not capacity.n_rows:
        return chosen
    if len(rows) > capacity.n_rows:
        n_places = int(capacity.n_rows)
        savings = savings[rows]
        cutoff = np.partition(savings, -n_places)[-n_places]
        tied = rows[savings == cutoff]
        rows = rows[savings > cutoff]
        if len(rows) + len(tied) > n_places:
            log_proba = posterior.run(take_rows(X, tied), "log_proba")
            tied = _by_exact_saving(tied, log_proba, loss, action, chosen[tied], cutoff)
        chosen[tied[: n_places - len(rows)]] = action
    chosen[rows] = action
    return chosen
