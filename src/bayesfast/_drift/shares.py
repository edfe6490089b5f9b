"""When a share has changed: by enough to matter, and by more than chance would move it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from bayesfast._typing import Array, Floats

# Effects are Cohen's h, the difference of 2 arcsin √share.
_LEAST_FAULT = 0.2  # for missing, unseen and out-of-range cells: from 0 to 1%, from 5% to 10%, or from 50% to 60%
_LEAST_SHIFT = 0.3  # for a category or a stretch of numbers: from 10% to 21%, or from 50% to 65%
_LEAST_INDEX = 0.1  # the usual limit of the population stability index
# Split among the columns, and then among each one's shares. The bound that uses it is loose, so false alarms are rarer.
_FALSE_ALARMS = 0.005
_FEWEST_SHARES = 10


def percent(share: float) -> str:
    """With enough digits to tell a share from none and from all."""
    if np.isnan(share):
        return "-"
    if share < 1e-9 or share > 1 - 1e-9:
        return f"{abs(share):.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def _effects(old: Floats, new: Floats) -> Floats:
    return 2 * np.abs(np.arcsin(np.sqrt(new.clip(0, 1))) - np.arcsin(np.sqrt(old.clip(0, 1))))


class Samples(NamedTuple):
    """The effective sizes of the training sample and the new one, and the number of columns that are compared."""

    old: float
    new: float
    n_columns: int

    def critical_value(self, n_shares: int = 1) -> float:
        """What a squared number of standard errors must exceed, by Chernoff's and Bonferroni's bounds."""
        return 2 * np.log(self.n_columns * max(n_shares, _FEWEST_SHARES) / _FALSE_ALARMS)

    def pooled(self, old: Floats, new: Floats) -> Floats:
        return (self.old * old + self.new * new) / (self.old + self.new)

    def beyond_chance(self, old: Floats, new: Floats) -> Array:
        """Which shares differ by the likelihood-ratio test, which still holds where one sample has few cases."""
        if not (self.old > 0 and self.new > 0):
            return np.zeros(len(old), bool)
        old, new = old.clip(0, 1), new.clip(0, 1)
        statistic = np.zeros(len(old))
        for first, second in ((old, new), (1 - old, 1 - new)):
            pooled = np.maximum(self.pooled(first, second), 1e-300)
            statistic += 2 * (self.old * rel_entr(first, pooled) + self.new * rel_entr(second, pooled))
        return statistic > self.critical_value(len(old))

    def fault_differs(self, old: float, new: float) -> bool:
        """Whether a share of missing, unseen or out-of-range cells has changed."""
        shares = np.array([old]), np.array([new])
        return bool(_effects(*shares)[0] >= _LEAST_FAULT and self.beyond_chance(*shares)[0])

    def stability_index(self, old: Floats, new: Floats) -> float:
        """Σ (new - old) log(new / old) over bins that divide the cells, less its mean when nothing has changed."""
        is_used = (old > 1e-12) | (new > 1e-12)
        old, new = old[is_used], new[is_used]
        # An empty bin counts as half a row, unless that would be more than the other sample has.
        larger: Floats = np.maximum(old, new)
        old = np.maximum(old, np.minimum(0.5 / self.old, larger))
        new = np.maximum(new, np.minimum(0.5 / self.new, larger))
        chance = (len(old) - 1) * (1 / self.old + 1 / self.new)
        return max(float(((new - old) * np.log(new / old)).sum() - chance), 0.0)


class Shape(NamedTuple):
    """How the cells that are present compare with training. NaN stands for what does not apply."""

    stability_index: float = np.nan
    findings: tuple[str, ...] = ()
    unseen: float = np.nan
    out_of_range: float = np.nan


def largest_change(
    old: Floats, new: Floats, differs: Array, index: float, describe: Callable[[int], str], *, is_constant: bool
) -> tuple[str, ...]:
    """A finding about the share that has changed most of those that `differs` marks, if the change matters."""
    if not differs.any():
        return ()
    effects = np.where(differs, _effects(old, new), -1)
    most = int(effects.argmax())
    if effects[most] < _LEAST_SHIFT and index < _LEAST_INDEX and not is_constant:
        return ()
    return (f"{percent(new[most])} of values are {describe(most)}, against {percent(old[most])} in training",)
