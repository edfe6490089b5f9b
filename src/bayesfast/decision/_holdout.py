"""One split of a two-class training set: rows to fit on, and rows to set a threshold."""

from dataclasses import replace

import numpy as np

from bayesfast._typing import Positions
from bayesfast.decision._training import TrainingSet


def hold_out(
    training: TrainingSet, guarded: int, share: float, random: np.random.RandomState, *, both_classes: bool
) -> tuple[TrainingSet, Positions]:
    """The rows left to fit on, and the positions of the others: this share of the guarded class's rows or groups.

    The classes must stay in proportion, so that probabilities keep their meaning. So the rows that are left get
    weights or, with `both_classes` or an estimator that takes none, the same share of the other class is held out.
    """
    codes = training.codes
    groups = np.arange(len(codes)) if training.groups is None else training.groups
    has_guarded_rows = np.bincount(groups, codes == guarded) > 0
    weights_argument = None if both_classes else training.metadata.own_weights_argument(training.estimator)
    is_held_out = np.zeros(len(has_guarded_rows), bool)
    for is_in_stratum in [has_guarded_rows] if weights_argument else [has_guarded_rows, ~has_guarded_rows]:
        stratum = np.flatnonzero(is_in_stratum)
        is_held_out[random.permutation(stratum)[: int(share * len(stratum))]] = True
    kept = training.take(np.flatnonzero(~is_held_out[groups]))
    sizes = np.bincount(kept.codes, minlength=2)
    if not sizes.all():
        raise ValueError(
            f"Class {training.classes.tolist()[sizes.argmin()]!r} has too few groups: all of them were held out. "
            "Add groups of that class, or lower holdout."
        )
    if weights_argument:
        arguments = kept.metadata.for_estimator | {weights_argument: (np.bincount(codes) / sizes)[kept.codes]}
        kept = replace(kept, metadata=kept.metadata._replace(for_estimator=arguments))
    return kept, np.flatnonzero(is_held_out[groups])
