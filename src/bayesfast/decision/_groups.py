"""Rows that belong together, such as one patient's visits, and folds that keep them together."""

import numpy as np

from bayesfast._input.cells import PlainCells
from bayesfast._input.labels import as_column, require_same_length
from bayesfast._input.scalars import kind_of
from bayesfast._kernels.input.labels import first_rows
from bayesfast._typing import Array, Codes, Data, Positions


def group_labels(groups: Data, n_rows: int) -> Array:
    """A label for each row, by position."""
    labels = as_column(groups, "groups")
    require_same_length(X=n_rows, groups=len(labels))
    return labels


def _are_missing(values: Array) -> Array:
    if values.dtype.kind in "fmM":
        return np.isnan(values)
    if values.dtype != object or set(map(type, values)) <= {str}:
        return np.zeros(len(values), bool)
    return np.array([kind_of(value) == "missing" for value in values], bool)


def group_codes(labels: Array) -> Codes:
    """Numbers in the order in which groups first appear, so that renaming them changes no split."""
    try:
        codes, values, _ = PlainCells(labels).coded()
    except TypeError as error:
        raise ValueError(f"groups must hold one number or string for each row: {error}") from None
    if (is_missing := _are_missing(values)).any():
        raise ValueError(
            f"groups has a missing value in row {np.argmax(is_missing[codes])}. "
            "Give that row a group, if only one of its own."
        )
    numbers = np.empty(len(values), np.int32)
    numbers[np.argsort(first_rows(codes, None, len(values)))] = np.arange(len(values))
    return numbers[codes]


def groups_per_class(groups: Codes, codes: Codes, n_classes: int) -> Array:
    """How many groups have rows of each class."""
    pairs = np.sort(groups.astype(np.int64) * n_classes + codes)  # several times quicker than np.unique
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % n_classes, minlength=n_classes)


def in_groups_of(groups: Codes, rows: Positions) -> Array:
    """Whether each row shares a group with any of these rows."""
    is_chosen = np.zeros(groups.max() + 1, bool)
    is_chosen[groups[rows]] = True
    return is_chosen[groups]


def group_folds(groups: Codes, codes: Codes, n_classes: int, n_folds: int) -> Positions:
    """Each row's fold. Whole groups are dealt out in turn: by their rarest class, then by size, then at random.

    `StratifiedGroupKFold` has the same aim, but loops over the groups in Python.
    """
    rarity = np.argsort(np.argsort(groups_per_class(groups, codes, n_classes), kind="stable"))
    sizes = np.bincount(groups)
    strata = np.full(len(sizes), n_classes)
    np.minimum.at(strata, groups, rarity[codes])
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(sizes))
    folds = np.zeros(len(sizes), np.intp)
    folds[shuffled[np.lexsort((-sizes[shuffled], strata[shuffled]))]] = np.arange(len(shuffled)) % n_folds
    return folds[groups]


def one_of_each_group(groups: Codes, rows: Positions, random: np.random.RandomState) -> Positions:
    """A random one of these rows from each of their groups."""
    shuffled = random.permutation(rows)
    firsts = first_rows(groups[shuffled], None, int(groups.max()) + 1)
    return np.sort(shuffled[firsts[firsts >= 0]])


def require_whole_groups(groups: Codes, train: Positions, test: Positions) -> None:
    if (is_shared := in_groups_of(groups, train)[test]).any():
        raise ValueError(
            f"cv puts the group of row {np.arange(len(groups))[test][np.argmax(is_shared)]} on both sides of a split. "
            "With groups, let cv be a number of folds or a splitter that takes groups, such as StratifiedGroupKFold."
        )
